/* --scan: imports the markers of files, and of whole trees, into the cache. */
#include "proc/given.h"
#include "sdtprobe.h"

#include <sys/vfs.h>

enum { MAX_DEPTH_OF_TREE = 128 };

struct scanning {
	const char *cache_directory;
	const struct root *root;
	struct imports written;
	size_t sites;
	struct error *error;
};

/* The cache is locked for one file at a time, so a long scan holds up no other tool. */
static bool import(struct scanning *scanning, const struct binary *binary, struct error *problem)
{
	const struct elf *elf = &binary->elf;
	struct sdt_notes notes = { 0 };
	struct cache cache = { 0 };
	bool has_markers = elf->segment_count && !elf_is_debug_file(elf) &&
			   elf_read_sdt_notes(elf, &notes, problem) && notes.count;

	if (has_markers && cache_open(&cache, scanning->cache_directory, true, scanning->error) &&
	    cache_write_markers(&cache, binary, &notes, &scanning->written, scanning->error))
		scanning->sites += notes.count;
	cache_close(&cache);
	sdt_notes_free(&notes);
	return has_markers;
}

static void scan_entry(struct scanning *scanning, int directory, const char *name, const char *path)
{
	AUTO_CLOSE int path_fd = openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	int fd = reopen_regular(path_fd);
	struct binary *binary = fd < 0 ? NULL : binary_adopt(fd, path, scanning->root, NULL);
	struct error problem = { 0 };

	if (binary)
		import(scanning, binary, &problem);
	else if (errno == EMFILE || errno == ENFILE)
		fail_errno(scanning->error, "cannot open %s", path);
	if (problem.status)
		notice("%s", problem.text);
	binary_free(binary);
}

/* Symlinks are not followed, and file systems without blocks, such as /proc, are not entered. */
static void scan_tree(struct scanning *scanning, int directory, const char *path, int depth)
{
	struct statfs system;

	if (depth > MAX_DEPTH_OF_TREE || fstatfs(directory, &system) != 0 ||
	    (depth && !system.f_blocks))
		return;
	AUTO_STRINGS struct strings names = list_directory(directory, ".");

	for (size_t i = 0; i < names.count && !scanning->error->status; i++) {
		const char *name = names.items[i];
		struct stat file;

		if (fstatat(directory, name, &file, AT_SYMLINK_NOFOLLOW) != 0)
			continue;
		AUTO_FREE char *inner = text_format("%s/%s", path[1] ? path : "", name);
		AUTO_CLOSE int below =
			S_ISDIR(file.st_mode)
				? openat(directory, name,
					 O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
				: -1;

		if (below >= 0)
			scan_tree(scanning, below, inner, depth + 1);
		else if (S_ISREG(file.st_mode) && ((file.st_mode & 0111) || strstr(name, ".so") ||
						   !strchr(name, '.') || ends_with(name, ".node")))
			scan_entry(scanning, directory, name, inner);
	}
}

static void scan_operand(struct scanning *scanning, const struct uprobes_options *options,
			 const char *operand, struct error *problem)
{
	const struct root *target = &options->searches[0].root;
	AUTO_GIVEN_PATH struct given_path path = given_path_resolve(target, operand);
	struct binaries files = { 0 };
	struct stat file;

	scanning->root = &path.root;
	if (path.fd >= 0 && fstat(path.fd, &file) == 0 && S_ISDIR(file.st_mode))
		scan_tree(scanning, path.fd, path.canonical, 0);
	else if (path.fd >= 0)
		binaries_add(&files, binary_open_given(target, operand, problem));
	else
		uprobes_locate(options, operand, &files, problem);
	scanning->root = NULL;
	for (size_t i = 0; i < files.count; i++)
		if (!import(scanning, files.items[i], problem) && !problem->status)
			notice("%s has no markers", files.items[i]->elf.path);
	binaries_free(&files);
}

bool scan(const struct uprobes_options *options, struct error *error)
{
	const struct strings *operands = &options->probes.session.cli.operands;
	struct scanning scanning = { options->cache_directory, .error = error };
	struct error problem = { 0 };
	struct cache cache = { 0 };

	for (size_t i = 0; i < operands->count && !error->status; i++)
		scan_operand(&scanning, options, operands->items[i], &problem);
	size_t files = scanning.written.count;

	if (files && cache_open(&cache, options->cache_directory, true, error))
		cache_drop_earlier_builds(&cache, &scanning.written, error);
	cache_close(&cache);
	FOR_EACH(struct import *, import, scanning.written.items, files) {
		free(import->entry_name);
		free(import->path);
	}
	free(scanning.written.items);
	if (!error->status)
		notice("imported %zu site%s from %zu file%s", scanning.sites,
		       PLURAL(scanning.sites), files, PLURAL(files));
	return !error->status && error_adopt(error, &problem);
}
