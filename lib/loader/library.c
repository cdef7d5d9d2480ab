/* From a short name, such as libc, c or libssl.so.3, to the one library that it can mean. */
#include "loader/loader.h"

#include <ctype.h>

enum { MAX_CANDIDATES = 256 };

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
	return fits(file_name, name) ||
	       (starts_with(file_name, "lib") && fits(file_name + strlen("lib"), name));
}

char *library_soname(const struct binary *binary)
{
	AUTO_STRINGS struct strings soname = elf_dynamic_strings(&binary->elf, DT_SONAME);

	return text_copy(soname.count ? soname.items[0] : base_name(binary->elf.path));
}

bool library_answers_to(const struct binary *binary, const char *name)
{
	if (!name)
		return true;
	if (strchr(name, '/'))
		return strcmp(binary->elf.path, name) == 0;
	AUTO_FREE char *soname = library_soname(binary);
	const char *file_name = base_name(binary->elf.path);

	skip(&file_name, "memfd:");
	return strcmp(base_name(binary->elf.path), name) == 0 || strcmp(file_name, name) == 0 ||
	       is_library_name(file_name, name) || is_library_name(soname, name);
}

struct candidates {
	struct loader *loader;
	const char *name;
	struct strings tried, sonames;
	struct binaries found;
};

/* Files that answer to one soname are one library, and the first of them stands for it. */
static void add_candidate(struct candidates *candidates, struct binary *binary)
{
	if (!binary)
		return;
	AUTO_FREE char *soname = library_soname(binary);

	if (strings_contain(&candidates->sonames, soname)) {
		binary_free(binary);
	} else {
		strings_take(&candidates->sonames, text_copy(soname));
		binaries_add(&candidates->found, binary);
	}
}

/* Programs ask for libz.so.1, which may lie elsewhere than the libz.so that is there to link. */
static void ask_loader(struct candidates *candidates, const char *file_name)
{
	/* Where musl is installed beside glibc, it is not what a glibc program means by libc. */
	bool is_other_libc =
		starts_with(file_name, "ld-musl-") && !starts_with(candidates->name, "ld-musl");

	if (is_other_libc || !is_library_name(file_name, candidates->name) ||
	    candidates->tried.count >= MAX_CANDIDATES ||
	    strings_contain(&candidates->tried, file_name))
		return;
	strings_take(&candidates->tried, text_copy(file_name));
	struct binary *binary = loader_find(candidates->loader, file_name);
	AUTO_FREE char *soname = binary ? library_soname(binary) : NULL;

	if (soname && strcmp(soname, file_name) != 0 && is_library_name(soname, candidates->name))
		add_candidate(candidates, loader_find(candidates->loader, soname));
	add_candidate(candidates, binary);
}

static void search_folders(struct candidates *candidates, const struct strings *folders,
			   bool by_loader)
{
	struct dictionary listed = { 0 };

	for (size_t i = 0; i < folders->count && loader_may_attempt(candidates->loader); i++) {
		AUTO_CLOSE int fd = root_resolve(candidates->loader->root, folders->items[i], NULL);
		struct stat folder;

		if (fstat(fd, &folder) != 0 ||
		    !dictionary_add(&listed, NUMBERS_KEY(folder.st_dev, folder.st_ino)))
			continue;
		AUTO_STRINGS struct strings files = list_directory(fd, ".");

		strings_sort(&files);
		for (size_t j = 0; j < files.count && candidates->found.count < MAX_CANDIDATES;
		     j++) {
			if (!is_library_name(files.items[j], candidates->name))
				continue;
			AUTO_FREE char *path =
				text_format("%s/%s", folders->items[i], files.items[j]);

			if (by_loader)
				ask_loader(candidates, files.items[j]);
			else
				add_candidate(candidates, loader_try(candidates->loader, path));
		}
	}
	dictionary_free(&listed);
}

static void search_as_loader(struct candidates *candidates)
{
	struct loader *loader = candidates->loader;
	const struct ld_cache *cache = &loader->config.cache;

	search_folders(candidates, &loader->files[0].rpath, true);
	search_folders(candidates, &loader->library_path, true);
	search_folders(candidates, &loader->files[0].runpath, true);
	for (size_t i = 0; i < cache->count; i++)
		ask_loader(candidates, cache->items[i].name);
	search_folders(candidates, &loader->system_path, true);
}

/* A program may load a library by its path, and ld.so.cache may be out of date. */
static void search_elsewhere(struct candidates *candidates)
{
	const struct root *root = candidates->loader->root;
	AUTO_STRINGS struct strings folders = { 0 };

	if (root->fd < 0)
		add_words(&folders, getenv("LD_LIBRARY_PATH"), ":");
	add_usual_folders(&folders, root);
	search_folders(candidates, &folders, false);
}

static bool means_musl(const char *name)
{
	AUTO_FREE char *file_name =
		text_format("%s%s.", starts_with(name, "lib") ? "" : "lib", name);

	return musl_provides(file_name);
}

struct binary *find_library(struct loader *loader, const char *name, struct error *error)
{
	struct candidates candidates = { .loader = loader, .name = name };
	struct binaries *found = &candidates.found;
	AUTO_BUFFER struct buffer paths = { 0 };
	struct binary *only = NULL;

	if (loader->config.is_musl && means_musl(name))
		return loader_try(loader, loader->interpreter_path);
	search_as_loader(&candidates);
	/* On a host with both, what lies in the usual folders is glibc's, and not for musl. */
	if (!found->count && !loader->config.is_musl)
		search_elsewhere(&candidates);
	for (size_t i = 0; i < found->count; i++)
		buffer_printf(&paths, " %s", found->items[i]->elf.path);
	if (found->count == 1)
		only = found->items[--found->count];
	else if (found->count)
		fail(error, "\"%s\" could be several libraries; name one of:%s", name, paths.data);
	binaries_free(found);
	strings_free(&candidates.tried);
	strings_free(&candidates.sonames);
	return only;
}
