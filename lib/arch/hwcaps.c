#include "arch/hwcaps.h"

#include <elf.h>

#define X86_V2 "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3"
#define X86_V3 X86_V2 " avx avx2 bmi1 bmi2 f16c fma abm movbe xsave"
#define X86_V4 X86_V3 " avx512f avx512bw avx512cd avx512dq avx512vl"

static const struct hwcap {
	uint16_t elf_machine;
	enum hwcap_kind kind;
	const char *name;
	const char *needs; /* words of /proc/cpuinfo */
} hwcaps[] = {
	{ EM_X86_64, HWCAP_LEVEL, "x86-64-v4", X86_V4 },
	{ EM_X86_64, HWCAP_LEVEL, "x86-64-v3", X86_V3 },
	{ EM_X86_64, HWCAP_LEVEL, "x86-64-v2", X86_V2 },
	{ EM_X86_64, HWCAP_PLATFORM, "haswell", "GenuineIntel " X86_V3 },
	{ EM_X86_64, HWCAP_PLATFORM, "x86_64", "" },
	{ EM_X86_64, HWCAP_FEATURE, "avx512_1", "GenuineIntel " X86_V4 },
	{ EM_X86_64, HWCAP_FEATURE, "x86_64", "" },
	{ EM_386, HWCAP_PLATFORM, "i686", "" },
	{ EM_386, HWCAP_FEATURE, "sse2", "sse2" },
	{ EM_AARCH64, HWCAP_PLATFORM, "aarch64", "" },
	{ EM_AARCH64, HWCAP_FEATURE, "atomics", "atomics" },
};

static struct strings split_words(char *text)
{
	struct strings words = { 0 };

	for (const char *word; (word = strsep(&text, SPACES));)
		if (*word)
			strings_take(&words, text_copy(word));
	return words;
}

/* The tunable is a list such as glibc.cpu.hwcaps=-AVX2,-FMA. */
static bool is_switched_off(const char *feature, const char *tunables)
{
	const char *start = tunables ? strstr(tunables, "glibc.cpu.hwcaps=") : NULL;

	if (!start)
		return false;
	AUTO_FREE char *list = text_slice(start, strcspn(start, ":"));
	const char *name = strcmp(feature, "abm") == 0 ? "lzcnt" : feature;

	for (char *rest = list, *word; (word = strsep(&rest, "=,"));)
		if (*word == '-' && strcasecmp(word + 1, name) == 0)
			return true;
	return false;
}

static bool has_all(const struct strings *words, const char *needs, const char *tunables)
{
	AUTO_FREE char *copy = text_copy(needs);
	AUTO_STRINGS struct strings needed = split_words(copy);

	for (size_t i = 0; i < needed.count; i++)
		if (!strings_contain(words, needed.items[i]) ||
		    is_switched_off(needed.items[i], tunables))
			return false;
	return true;
}

struct strings hwcaps_list(uint16_t elf_machine, enum hwcap_kind kind, const char *tunables)
{
	AUTO_CLOSE int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	struct strings names = { 0 };
	char first_cpus[8192] = "";

	if (read(fd, first_cpus, sizeof(first_cpus) - 1) < 0)
		*first_cpus = '\0';
	AUTO_STRINGS struct strings words = split_words(first_cpus);

	for (size_t i = 0; i < LENGTH(hwcaps); i++)
		if (hwcaps[i].elf_machine == elf_machine && hwcaps[i].kind == kind &&
		    has_all(&words, hwcaps[i].needs, tunables))
			strings_take(&names, text_copy(hwcaps[i].name));
	return names;
}
