/*
 * For a name without a slash, the loaders search in this order:
 *
 *   glibc  the RPATH of the file that needs it and of those that led to it, unless that file has a
 *          RUNPATH; LD_LIBRARY_PATH; that RUNPATH; ld.so.cache; the system folders
 *   musl   LD_LIBRARY_PATH; the RUNPATH or RPATH of that file and of those that led to it; the
 *          folders in its path file
 */
#include "loader/loader.h"

#include <ctype.h>

enum {
	MAX_FILES = 4096,
	MAX_ATTEMPTS = 200000,
	MAX_SECONDS = 3,
	MAX_NAMESAKES = 64,
	MAX_DYNAMIC_SIZE = 65536
};

bool musl_provides(const char *file_name)
{
	static const char *const names[] = { "libc.",  "libpthread.", "librt.",	  "libm.",
					     "libdl.", "libutil.",    "libxnet.", "ld-musl-" };

	for (size_t i = 0; i < LENGTH(names); i++)
		if (starts_with(file_name, names[i]))
			return true;
	return false;
}

bool loader_may_attempt(struct loader *loader)
{
	loader->attempts++;
	loader->is_incomplete |=
		loader->attempts > MAX_ATTEMPTS ||
		(loader->root->fd >= 0 && monotonic_now() - loader->began > MAX_SECONDS * SECOND);
	return !loader->is_incomplete;
}

struct binary *loader_try(struct loader *loader, const char *path)
{
	if (!loader_may_attempt(loader))
		return NULL;
	struct binary *binary = binary_open(loader->root, path, NULL);

	loader->is_incomplete |= !binary && (errno == EMFILE || errno == ENFILE);
	if (binary && binary->elf.word == loader->word &&
	    binary->elf.header.e_machine == loader->elf_machine)
		return binary;
	binary_free(binary);
	return NULL;
}

static bool skip_variable(const char **cursor, const char *name)
{
	const char *at = *cursor;
	bool has_braces = at[0] == '$' && at[1] == '{';

	if (!skip(&at, has_braces ? "${" : "$") || !skip(&at, name))
		return false;
	if (has_braces ? *at != '}' : isalnum((unsigned char)*at) || *at == '_')
		return false;
	*cursor = at + has_braces;
	return true;
}

/* Replaces $ORIGIN, $LIB and $PLATFORM. NULL if one has no value, which voids the path. */
static char *expand(const struct loader *loader, const char *path, const char *origin)
{
	AUTO_BUFFER struct buffer out = { 0 };

	buffer_add_text(&out, *path ? "" : ".");
	while (*path) {
		char letter[] = { *path, '\0' };
		const char *value = letter;

		if (skip_variable(&path, "ORIGIN"))
			value = origin;
		else if (skip_variable(&path, "LIB"))
			value = loader->config.lib;
		else if (skip_variable(&path, "PLATFORM"))
			value = loader->config.platform;
		else
			path++;
		if (!value || out.length >= PATH_MAX)
			return NULL;
		buffer_add_text(&out, value);
	}
	return text_copy(out.data);
}

/* Adds those of a folder's subfolders that exist, and then the folder, each with a final slash. */
static void add_folder(struct loader *loader, struct strings *folders, const char *folder)
{
	const struct strings *subfolders = &loader->config.subfolders;

	for (size_t i = 0; i < subfolders->count && loader_may_attempt(loader); i++) {
		AUTO_FREE char *path = text_format(
			"%s%s%s", folder, ends_with(folder, "/") ? "" : "/", subfolders->items[i]);
		AUTO_CLOSE int fd = root_resolve(loader->root, path, NULL);

		loader->is_incomplete |= fd < 0 && (errno == EMFILE || errno == ENFILE);
		if (fd >= 0)
			strings_take(folders, text_copy(path));
	}
}

/* To glibc, an empty part of the list is the current folder. musl passes over it. */
static void add_folders(struct loader *loader, struct strings *folders, const char *list,
			const char *separators, const char *origin)
{
	AUTO_FREE char *copy = list && *list ? text_copy(list) : NULL;

	for (char *rest = copy, *part;
	     !loader->is_incomplete && (part = strsep(&rest, separators));) {
		AUTO_FREE char *folder = expand(loader, part, origin);

		if (folder && (*part || !loader->config.is_musl))
			add_folder(loader, folders, folder);
	}
}

static bool is_in_system_folder(const struct loader *loader, const char *path)
{
	const struct strings *folders = &loader->config.system_folders;

	for (size_t i = 0; i < folders->count; i++)
		if (starts_with(path, folders->items[i]))
			return true;
	return false;
}

/* musl knows only $ORIGIN, and drops the whole list if it meets another variable. */
static bool musl_accepts(const char *list, const char *origin)
{
	for (const char *at = list; (at = strchr(at, '$'));)
		if (!origin || !skip_variable(&at, "ORIGIN"))
			return false;
	return true;
}

static bool has_no_default_flag(const struct elf *elf)
{
	AUTO_BUFFER struct buffer entries = { 0 };

	FOR_EACH(const Elf64_Phdr *, segment, elf->segments, elf->segment_count)
		if (segment->p_type == PT_DYNAMIC)
			elf_read(elf, segment->p_offset, MIN(segment->p_filesz, MAX_DYNAMIC_SIZE),
				 &entries, NULL);
	return dynamic_value(&entries, elf->word, DT_FLAGS_1) & DF_1_NODEFLIB;
}

static void read_own_folders(struct loader *loader, struct loaded_file *file)
{
	const struct elf *elf = &file->binary->elf;
	AUTO_STRINGS struct strings runpath = elf_dynamic_strings(elf, DT_RUNPATH);
	AUTO_STRINGS struct strings rpath = elf_dynamic_strings(elf, DT_RPATH);
	const struct strings *lists = runpath.count ? &runpath : &rpath;
	bool is_musl = loader->config.is_musl;

	file->has_runpath = runpath.count && !is_musl;
	file->shuns_system_folders = !is_musl && has_no_default_flag(elf);
	if (lists->count && (!is_musl || musl_accepts(lists->items[0], file->origin)))
		add_folders(loader, file->has_runpath ? &file->runpath : &file->rpath,
			    lists->items[0], ":", file->origin);
}

/* A library's $ORIGIN is the folder where it was found, even if that holds only a symlink. */
static void add_file(struct loader *loader, struct binary *binary, const char *name,
		     const char *path, size_t parent)
{
	/* Anyone could give a setuid program another origin, with a hard link. */
	bool has_origin = loader->count || !loader->is_secure ||
			  (!loader->config.is_musl && is_in_system_folder(loader, path));
	struct loaded_file *file = APPEND(loader->files, loader->count);

	*file = (struct loaded_file){ .binary = binary, .name = text_copy(name), .parent = parent };
	if (!binary)
		return;
	AUTO_STRINGS struct strings soname = elf_dynamic_strings(&binary->elf, DT_SONAME);

	if (has_origin)
		file->origin = text_slice(path, MAX(base_name(path) - path, 2) - 1);
	if (soname.count && !loader->config.is_musl)
		dictionary_add(&loader->known_names, text_key(soname.items[0]));
	read_own_folders(loader, file);
}

/* A search for one name. It ends with the first file that suits the program. */
struct lookup {
	const char *name;
	struct binary *binary;
	char *path;
};

static void try_path(struct loader *loader, struct lookup *lookup, const char *path)
{
	if (lookup->binary)
		return;
	lookup->binary = loader_try(loader, path);
	if (lookup->binary)
		lookup->path = text_copy(path);
}

static void try_folders(struct loader *loader, struct lookup *lookup, const struct strings *folders)
{
	for (size_t i = 0; i < folders->count && !lookup->binary && !loader->is_incomplete; i++) {
		AUTO_FREE char *path = text_format("%s%s", folders->items[i], lookup->name);

		try_path(loader, lookup, path);
	}
}

static void try_rpaths(struct loader *loader, struct lookup *lookup, size_t user)
{
	for (; user; user = loader->files[user].parent)
		try_folders(loader, lookup, &loader->files[user].rpath);
	try_folders(loader, lookup, &loader->files[0].rpath);
}

static bool lies_in_subfolder(const struct ld_cache_entry *entry, const char *subfolder)
{
	AUTO_FREE char *folder = directory_name(entry->path);
	AUTO_FREE char *ending = text_format("/%s", subfolder);

	return *subfolder ? entry->needs_hwcaps && ends_with(folder, ending) : !entry->needs_hwcaps;
}

static void try_cache(struct loader *loader, struct lookup *lookup, bool shuns_system_folders)
{
	const struct ld_cache *cache = &loader->config.cache;
	const struct strings *subfolders = &loader->config.subfolders;
	size_t first = ld_cache_find(cache, lookup->name), end = first;

	while (end < MIN(cache->count, first + MAX_NAMESAKES) &&
	       strcmp(cache->items[end].name, lookup->name) == 0)
		end++;
	for (size_t i = 0; i < subfolders->count; i++)
		for (size_t j = first; j < end; j++)
			if (lies_in_subfolder(&cache->items[j], subfolders->items[i]) &&
			    !(shuns_system_folders &&
			      is_in_system_folder(loader, cache->items[j].path)))
				try_path(loader, lookup, cache->items[j].path);
}

static bool means_interpreter(const struct loader *loader, const char *name)
{
	if (loader->config.is_musl)
		return musl_provides(name);
	return strcmp(name, loader->interpreter_soname) == 0;
}

/* `user` is the index of the file that needs the name. */
static struct lookup look_up(struct loader *loader, const char *name, size_t user)
{
	const struct loaded_file *file = &loader->files[user];
	struct lookup lookup = { .name = name };

	if (means_interpreter(loader, name)) {
		try_path(loader, &lookup, loader->interpreter_path);
	} else if (strchr(name, '/')) {
		AUTO_FREE char *path = expand(loader, name, file->origin);

		try_path(loader, &lookup, path && !loader->config.is_musl ? path : name);
	} else if (loader->config.is_musl) {
		try_folders(loader, &lookup, &loader->library_path);
		try_rpaths(loader, &lookup, user);
		try_folders(loader, &lookup, &loader->system_path);
	} else {
		if (!file->has_runpath)
			try_rpaths(loader, &lookup, user);
		try_folders(loader, &lookup, &loader->library_path);
		try_folders(loader, &lookup, &file->runpath);
		try_cache(loader, &lookup, file->shuns_system_folders);
		if (!file->shuns_system_folders)
			try_folders(loader, &lookup, &loader->system_path);
	}
	return lookup;
}

struct binary *loader_find(struct loader *loader, const char *name)
{
	struct lookup lookup = look_up(loader, name, 0);

	free(lookup.path);
	return lookup.binary;
}

/* A file is loaded once, under however many names it is needed. */
static void load(struct loader *loader, const char *name, size_t user)
{
	loader->is_incomplete |= loader->count >= MAX_FILES;
	if (loader->is_incomplete || dictionary_get(&loader->known_names, text_key(name)))
		return;
	struct lookup lookup = look_up(loader, name, user);

	if (!lookup.binary)
		return;
	const struct stat *file = &lookup.binary->elf.file;

	dictionary_add(&loader->known_names, text_key(name));
	if (dictionary_add(&loader->known_files, NUMBERS_KEY(file->st_dev, file->st_ino)))
		add_file(loader, lookup.binary, name, lookup.path, user);
	else
		binary_free(lookup.binary);
	free(lookup.path);
}

void loader_load_all(struct loader *loader)
{
	if (!loader->is_dynamic)
		return;
	for (size_t i = 0; i < loader->preloads.count; i++)
		load(loader, loader->preloads.items[i], 0);
	for (size_t i = 0; i < loader->count; i++) {
		AUTO_STRINGS struct strings needed =
			elf_dynamic_strings(&loader->files[i].binary->elf, DT_NEEDED);

		for (size_t j = 0; j < needed.count; j++)
			load(loader, needed.items[j], i);
	}
	load(loader, loader->interpreter_path, 0);
}

static void read_environment(struct loader *loader, const struct strings *environment)
{
	const char *list = environment_get(environment, "LD_LIBRARY_PATH");

	if (!loader->is_secure) {
		add_folders(loader, &loader->library_path, list,
			    loader->config.is_musl ? ":\n" : ":;", loader->files[0].origin);
		add_words(&loader->preloads, environment_get(environment, "LD_PRELOAD"), ": ");
	}
	for (char *rest = loader->config.preloads, *line; (line = next_line(&rest));)
		add_words(&loader->preloads, strsep(&line, "#"), ": \t");
}

/* Also learns the class and the machine that libraries must have. */
static char *choose_interpreter(struct loader *loader, const struct binary *program)
{
	char *path = program ? program_interpreter(&program->elf) : NULL;

	loader->is_dynamic = path != NULL;
	loader->word = path ? program->elf.word : OWN_MACHINE->word;
	loader->elf_machine = path ? program->elf.header.e_machine : OWN_MACHINE->elf_machine;
	if (path)
		return path;
	struct binary *shell = loader_try(loader, "/bin/sh");

	path = shell ? program_interpreter(&shell->elf) : NULL;
	binary_free(shell);
	return path ? path : text_copy("");
}

void loader_open(struct loader *loader, const struct root *root, struct binary *program,
		 const struct strings *environment)
{
	const char *path = program ? program->elf.path : "";

	*loader = (struct loader){ .root = root, .began = monotonic_now() };
	loader->is_secure = program && program_is_secure(&program->elf, root->pid);
	loader->interpreter_path = choose_interpreter(loader, program);
	struct binary *interpreter = loader_try(loader, loader->interpreter_path);

	loader_config_read(&loader->config, root, interpreter, loader->interpreter_path,
			   loader->is_secure ? NULL
					     : environment_get(environment, "GLIBC_TUNABLES"));
	loader->interpreter_soname = interpreter ? library_soname(interpreter) : text_copy("");
	binary_free(interpreter);
	for (size_t i = 0; i < loader->config.system_folders.count; i++)
		add_folder(loader, &loader->system_path, loader->config.system_folders.items[i]);
	add_file(loader, program, base_name(path), path, 0);
	read_environment(loader, environment);
}

void loader_close(struct loader *loader)
{
	FOR_EACH(struct loaded_file *, file, loader->files, loader->count) {
		binary_free(file->binary);
		free(file->name);
		free(file->origin);
		strings_free(&file->rpath);
		strings_free(&file->runpath);
	}
	free(loader->files);
	free(loader->interpreter_path);
	free(loader->interpreter_soname);
	loader_config_free(&loader->config);
	strings_free(&loader->library_path);
	strings_free(&loader->system_path);
	strings_free(&loader->preloads);
	dictionary_free(&loader->known_names);
	dictionary_free(&loader->known_files);
	*loader = (struct loader){ 0 };
}
