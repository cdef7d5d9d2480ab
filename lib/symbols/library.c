/*
 * Searching for programs and libraries as the shell and the loader would, without running either.
 */
#include "symbols/locate.h"

#include <ctype.h>

#define USUAL_PROGRAMS "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define USUAL_LIBRARIES                                                                            \
	"/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib:/lib/x86_64-linux-gnu:"                    \
	"/usr/lib/x86_64-linux-gnu:/lib/aarch64-linux-gnu:/usr/lib/aarch64-linux-gnu"

enum { MAX_DIRECTORIES = 256, MAX_LIBRARIES = 2048 };

/* "libc" fits libc.so.6 and libc-2.17.so, but not libcap.so or libc-client.so. */
static bool fits(const char *file_name, const char *name)
{
	const char *rest = file_name;

	if (!skip(&rest, name))
		return false;
	if (strstr(name, ".so"))
		return !*rest || *rest == '.';
	return starts_with(rest, ".so") || starts_with(rest, ".musl-") ||
	       (*rest == '-' && isdigit((unsigned char)rest[1]) && strstr(rest, ".so"));
}

bool is_library_name(const char *file_name, const char *name)
{
	/* musl's C library is its loader. */
	if (starts_with(file_name, "ld-musl-") && is_library_name("libc.so", name))
		return true;
	return fits(file_name, name) || (skip(&file_name, "lib") && fits(file_name, name));
}

static void add_directories(struct strings *directories, const char *list, const char *separators)
{
	AUTO_FREE char *copy = text_copy(list ? list : "");

	for (char *rest = copy, *word;
	     directories->count < MAX_DIRECTORIES && (word = strsep(&rest, separators));)
		if (*word && *word != '#' && !starts_with(word, "include") &&
		    !strings_contain(directories, word))
			strings_take(directories, text_copy(word));
}

static void add_variable(struct strings *directories, const struct root *root, const char *name)
{
	AUTO_CLOSE int fd =
		root->pid ? open(PROC_PATH(root->pid, "environ"), O_RDONLY | O_CLOEXEC) : -1;
	size_t length = 0;
	AUTO_FREE char *environment = read_all(fd, 16 * MIB, &length);

	for (size_t at = 0; at < length; at += strlen(environment + at) + 1) {
		const char *entry = environment + at;

		if (skip(&entry, name) && skip(&entry, "="))
			add_directories(directories, entry, ":");
	}
	if (root->fd < 0)
		add_directories(directories, getenv(name), ":");
}

static char *find_on_path(const struct root *root, const char *name)
{
	AUTO_STRINGS struct strings directories = { 0 };

	add_variable(&directories, root, "PATH");
	add_directories(&directories, USUAL_PROGRAMS, ":");
	for (size_t i = 0; i < directories.count; i++) {
		char *path = text_format("%s/%s", directories.items[i], name);
		AUTO_CLOSE int fd = root_resolve(root, path, NULL);
		struct stat file;

		if (fd >= 0 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode) &&
		    (file.st_mode & 0111))
			return path;
		free(path);
	}
	return NULL;
}

struct binary *find_program(const struct root *root, const char *name, struct error *error)
{
	AUTO_FREE char *path = find_on_path(root, name);

	return path ? binary_open(root, path, error) : NULL;
}

static void add_configured(struct strings *directories, const struct root *root, const char *path)
{
	AUTO_CLOSE int fd = root_open_file(root, path, NULL);
	AUTO_FREE char *text = read_all(fd, MIB, NULL);

	add_directories(directories, text, "\r\n");
}

/* The folders behind ld.so.cache, which musl does not have and which may be out of date. */
static void add_library_directories(struct strings *directories, const struct root *root)
{
	AUTO_STRINGS struct strings files = root_list_directory(root, "/etc/ld.so.conf.d");

	add_variable(directories, root, "LD_LIBRARY_PATH");
	add_configured(directories, root, "/etc/ld.so.conf");
	for (size_t i = 0; i < MIN(files.count, MAX_DIRECTORIES); i++) {
		AUTO_FREE char *path = text_format("/etc/ld.so.conf.d/%s", files.items[i]);

		if (ends_with(path, ".conf"))
			add_configured(directories, root, path);
	}
	add_directories(directories, USUAL_LIBRARIES, ":");
}

static struct binary *open_for_machine(const struct root *root, const char *directory,
				       const char *name, const struct elf *like)
{
	AUTO_FREE char *path = text_format("%s/%s", directory, name);
	struct binary *binary = binary_open(root, path, NULL);

	if (binary && binary->elf.word == like->word &&
	    binary->elf.header.e_machine == like->header.e_machine)
		return binary;
	binary_free(binary);
	return NULL;
}

/* Files that answer to one soname are the same library to the loader, which takes the first. */
static void add_candidate(struct binaries *found, struct strings *sonames, struct binary *binary)
{
	AUTO_STRINGS struct strings soname = elf_dynamic_strings(&binary->elf, DT_SONAME);
	const char *key = soname.count ? soname.items[0] : base_name(binary->elf.path);

	if (strings_contain(sonames, key)) {
		binary_free(binary);
	} else {
		strings_take(sonames, text_copy(key));
		binaries_add(found, binary);
	}
}

struct binary *find_library(const struct root *root, const char *name, struct error *error)
{
	const struct elf native = { .word = OWN_MACHINE->word,
				    .header.e_machine = OWN_MACHINE->elf_machine };
	AUTO_STRINGS struct strings directories = { 0 };
	AUTO_STRINGS struct strings sonames = { 0 };
	AUTO_BUFFER struct buffer paths = { 0 };
	struct binaries found = { 0 };

	add_library_directories(&directories, root);
	for (size_t i = 0; i < directories.count; i++) {
		AUTO_STRINGS struct strings files = root_list_directory(root, directories.items[i]);

		for (size_t j = 0; j < files.count && found.count < MAX_DIRECTORIES; j++) {
			/* Beside another C library, musl is only a guest. */
			bool is_guest = found.count && starts_with(files.items[j], "ld-musl-") &&
					!starts_with(name, "ld-musl");
			struct binary *binary =
				!is_guest && is_library_name(files.items[j], name)
					? open_for_machine(root, directories.items[i],
							   files.items[j], &native)
					: NULL;

			if (binary)
				add_candidate(&found, &sonames, binary);
		}
	}
	for (size_t i = 0; i < found.count; i++)
		buffer_printf(&paths, " %s", found.items[i]->elf.path);
	struct binary *only = found.count == 1 ? found.items[--found.count] : NULL;

	if (found.count)
		fail(error, "\"%s\" could be several libraries; name one of:%s", name, paths.data);
	binaries_free(&found);
	return only;
}

static void add_own_directories(struct strings *directories, const struct elf *elf, uint64_t tag)
{
	AUTO_STRINGS struct strings lists = elf_dynamic_strings(elf, tag);
	AUTO_STRINGS struct strings entries = { 0 };
	AUTO_FREE char *origin = directory_name(elf->path);

	add_directories(&entries, lists.count ? lists.items[0] : NULL, ":");
	for (size_t i = 0; i < entries.count; i++) {
		const char *rest = entries.items[i];
		bool relative = skip(&rest, "$ORIGIN") || skip(&rest, "${ORIGIN}");

		strings_take(directories, text_format("%s%s", relative ? origin : "", rest));
	}
}

static void add_needed(const struct elf *elf, const struct strings *system, struct strings *seen,
		       struct binaries *found)
{
	AUTO_STRINGS struct strings needed = elf_dynamic_strings(elf, DT_NEEDED);
	AUTO_STRINGS struct strings directories = { 0 };

	add_own_directories(&directories, elf, DT_RPATH);
	add_own_directories(&directories, &found->items[0]->elf, DT_RPATH);
	add_variable(&directories, &OWN_ROOT, "LD_LIBRARY_PATH");
	add_own_directories(&directories, elf, DT_RUNPATH);
	for (size_t i = 0; i < needed.count && seen->count < MAX_LIBRARIES; i++) {
		const char *name = needed.items[i];

		if (strings_contain(seen, name))
			continue;
		struct binary *binary =
			strchr(name, '/') ? binary_open(&OWN_ROOT, name, NULL) : NULL;

		strings_take(seen, text_copy(name));
		for (size_t j = 0; !binary && j < directories.count + system->count; j++)
			binary = open_for_machine(&OWN_ROOT,
						  j < directories.count
							  ? directories.items[j]
							  : system->items[j - directories.count],
						  name, elf);
		binaries_add(found, binary);
	}
}

/* Follows "#!/bin/sh" and "#!/usr/bin/env python3" to the program that will really run. */
static struct binary *open_command(const char *command, int depth)
{
	AUTO_FREE char *path =
		strchr(command, '/') ? text_copy(command) : find_on_path(&OWN_ROOT, command);
	AUTO_CLOSE int fd = path ? root_open_file(&OWN_ROOT, path, NULL) : -1;
	char line[256] = "", *rest;

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 2 || !starts_with(line, "#!") || !depth)
		return path ? binary_open(&OWN_ROOT, path, NULL) : NULL;
	const char *word = strtok_r(line + 2, SPACES, &rest);

	while (word && (ends_with(word, "/env") || *word == '-'))
		word = strtok_r(NULL, SPACES, &rest);
	return word ? open_command(word, depth - 1) : NULL;
}

void add_command_files(const char *command, struct binaries *found)
{
	AUTO_STRINGS struct strings system = { 0 };
	AUTO_STRINGS struct strings seen = { 0 };
	struct binaries loaded = { 0 };

	add_library_directories(&system, &OWN_ROOT);
	binaries_add(&loaded, open_command(command, 4));
	for (size_t i = 0; i < loaded.count; i++)
		add_needed(&loaded.items[i]->elf, &system, &seen, &loaded);
	for (size_t i = 0; i < loaded.count; i++)
		binaries_add(found, loaded.items[i]);
	free(loaded.items);
}
