/*
 * Each distribution builds its own folders into glibc's loader, and each release has its own
 * rules for subfolders. We read both from the strings in the loader's file.
 */
#include "arch/arch.h"
#include "loader/loader.h"

#define MUSL_FOLDERS "/lib:/usr/local/lib:/usr/lib"
#define USUAL_FOLDERS "/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib"

enum { MAX_WORDS = 1024, MAX_CONF_FILES = 128, MAX_LOADER_MIB = 4, MAX_CACHE_MIB = 8 };

/* Minor versions of glibc 2. The first of them is also the first to state its version. */
enum { FIRST_WITH_LEVELS = 33, FIRST_WITHOUT_FEATURES = 37 };

void add_words(struct strings *words, const char *list, const char *separators)
{
	AUTO_FREE char *copy = list ? text_copy(list) : NULL;

	for (char *rest = copy, *word;
	     words->count < MAX_WORDS && (word = strsep(&rest, separators));)
		if (*word && strlen(word) < PATH_MAX)
			strings_take(words, text_copy(word));
}

static void add_common_folders(struct strings *folders)
{
	add_words(folders, USUAL_FOLDERS, ":");
	for (const struct machine *const *machine = machines; *machine; machine++) {
		strings_take(folders, text_format("/lib/%s", (*machine)->library_folder));
		strings_take(folders, text_format("/usr/lib/%s", (*machine)->library_folder));
	}
}

static struct buffer read_inside(const struct root *root, const char *path, size_t limit)
{
	AUTO_CLOSE int fd = root_open_file(root, path, NULL);
	struct buffer bytes = { 0 };

	bytes.data = read_all(fd, limit, &bytes.length);
	return bytes;
}

/* The loader PREFIX/lib/ld-musl-ARCH.so.1 reads PREFIX/etc/ld-musl-ARCH.path. */
static void read_musl(struct loader_config *config, const struct root *root, const char *path)
{
	const char *name = base_name(path);
	AUTO_FREE char *folder = text_slice(path, MAX(name - path, 1) - 1);
	AUTO_FREE char *prefix = directory_name(folder);
	AUTO_FREE char *list_path = text_format("%setc/%.*s.path", *prefix == '/' ? prefix : "/",
						(int)strcspn(name, "."), name);
	AUTO_BUFFER struct buffer list = read_inside(root, list_path, MIB);

	add_words(&config->system_folders, list.data ? list.data : MUSL_FOLDERS, ":\n");
}

static const char *find_text(const struct buffer *bytes, const char *text)
{
	return bytes->length ? memmem(bytes->data, bytes->length, text, strlen(text)) : NULL;
}

static bool is_library_folder(const char *text)
{
	return *text == '/' && ends_with(text, "/") && strstr(text, "/lib");
}

/* The system folders are adjacent strings, such as "/lib64/" and "/usr/lib64/". */
static void add_built_in_folders(struct strings *folders, const struct buffer *bytes)
{
	for (size_t at = 0; at < bytes->length; at += strlen(bytes->data + at) + 1) {
		if (is_library_folder(bytes->data + at))
			add_words(folders, bytes->data + at, "");
		else if (folders->count)
			break;
	}
}

/* Adds each selection of the parts, in their order: a/b/, a/, b/. */
static void add_combinations(struct strings *subfolders, const struct strings *parts)
{
	for (size_t chosen = ((size_t)1 << parts->count) - 1; chosen; chosen--) {
		struct buffer path = { 0 };

		for (size_t i = 0; i < parts->count; i++)
			if (chosen >> (parts->count - 1 - i) & 1)
				buffer_printf(&path, "%s/", parts->items[i]);
		strings_take(subfolders, path.data);
	}
}

static void add_subfolders(struct loader_config *config, uint16_t elf_machine, uint64_t version,
			   const char *tunables)
{
	AUTO_STRINGS struct strings levels = hwcaps_list(elf_machine, HWCAP_LEVEL, tunables);
	AUTO_STRINGS struct strings features = hwcaps_list(elf_machine, HWCAP_FEATURE, tunables);
	AUTO_STRINGS struct strings parts = { 0 };

	for (size_t i = 0; version >= FIRST_WITH_LEVELS && i < levels.count; i++)
		strings_take(&config->subfolders, text_format("glibc-hwcaps/%s/", levels.items[i]));
	if (version >= FIRST_WITHOUT_FEATURES)
		return;
	strings_take(&parts, text_copy("tls"));
	add_words(&parts, config->platform, "");
	for (size_t i = 0; i < features.count; i++)
		strings_take(&parts, text_copy(features.items[i]));
	add_combinations(&config->subfolders, &parts);
}

/* The last name is the kernel's. A loader uses a better one only if it knows that name. */
static char *choose_platform(uint16_t elf_machine, const struct buffer *bytes, const char *tunables)
{
	AUTO_STRINGS struct strings names = hwcaps_list(elf_machine, HWCAP_PLATFORM, tunables);

	for (size_t i = 0; i < names.count; i++)
		if (i == names.count - 1 || find_text(bytes, names.items[i]))
			return text_copy(names.items[i]);
	return NULL;
}

static void read_glibc(struct loader_config *config, const struct elf *elf, const char *tunables)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	uint64_t version = 0;

	elf_read(elf, 0, MIN((uint64_t)elf->file.st_size, MAX_LOADER_MIB * MIB), &bytes, NULL);
	const char *stated = find_text(&bytes, "release version 2.");

	if (stated) {
		stated = strchr(stated, '.') + 1;
		scan_number(&stated, 10, &version);
	}
	add_built_in_folders(&config->system_folders, &bytes);
	if (config->system_folders.count) {
		const char *lib = strstr(config->system_folders.items[0], "/lib") + 1;

		config->lib = text_slice(lib, strlen(lib) - 1);
	}
	config->platform = choose_platform(elf->header.e_machine, &bytes, tunables);
	add_subfolders(config, elf->header.e_machine, version, tunables);
}

void loader_config_read(struct loader_config *config, const struct root *root,
			const struct binary *interpreter, const char *path, const char *tunables)
{
	*config = (struct loader_config){ .is_musl = starts_with(base_name(path), "ld-musl-") };
	if (config->is_musl) {
		read_musl(config, root, path);
	} else {
		if (interpreter)
			read_glibc(config, &interpreter->elf, tunables);
		config->cache =
			ld_cache_parse(read_inside(root, "/etc/ld.so.cache", MAX_CACHE_MIB * MIB));
		config->preloads = read_inside(root, "/etc/ld.so.preload", MIB).data;
	}
	if (!config->system_folders.count && !config->is_musl)
		add_common_folders(&config->system_folders);
	strings_take(&config->subfolders, text_copy(""));
}

void loader_config_free(struct loader_config *config)
{
	strings_free(&config->system_folders);
	strings_free(&config->subfolders);
	ld_cache_free(&config->cache);
	free(config->lib);
	free(config->platform);
	free(config->preloads);
	*config = (struct loader_config){ 0 };
}

static void add_listed_folders(struct strings *folders, const struct root *root, const char *path)
{
	AUTO_BUFFER struct buffer text = read_inside(root, path, MIB / 16);

	for (char *rest = text.data, *line; (line = next_line(&rest));)
		if (*line == '/')
			add_words(folders, line, "\r");
}

void add_usual_folders(struct strings *folders, const struct root *root)
{
	AUTO_STRINGS struct strings files = root_list_directory(root, "/etc/ld.so.conf.d");

	add_listed_folders(folders, root, "/etc/ld.so.conf");
	for (size_t i = 0; i < MIN(files.count, MAX_CONF_FILES); i++) {
		AUTO_FREE char *path = text_format("/etc/ld.so.conf.d/%s", files.items[i]);

		if (ends_with(path, ".conf"))
			add_listed_folders(folders, root, path);
	}
	add_common_folders(folders);
}
