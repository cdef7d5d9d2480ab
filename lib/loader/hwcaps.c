#include "loader/loader.h"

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
	AUTO_STRINGS struct strings needed = split_words(needs, SPACES);

	for (size_t i = 0; i < needed.count; i++)
		if (!strings_contain(words, needed.items[i]) ||
		    is_switched_off(needed.items[i], tunables))
			return false;
	return true;
}

struct strings hwcaps_list(uint16_t elf_machine, enum hwcap_kind kind, const char *tunables)
{
	AUTO_CLOSE int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	const struct machine *machine = machine_find(elf_machine);
	const struct hwcap *hwcap = machine ? machine->hwcaps : NULL;
	struct strings names = { 0 };
	char first_cpus[8192] = "";

	if (read(fd, first_cpus, sizeof(first_cpus) - 1) < 0)
		*first_cpus = '\0';
	AUTO_STRINGS struct strings words = split_words(first_cpus, SPACES);

	for (; hwcap && hwcap->name; hwcap++)
		if (hwcap->kind == kind && has_all(&words, hwcap->needs, tunables))
			strings_take(&names, text_copy(hwcap->name));
	return names;
}
