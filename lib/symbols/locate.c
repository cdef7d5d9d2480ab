#include "symbols/locate.h"
#include "base/map.h"
#include "proc/maps.h"

bool view_open(struct view *view, pid_t pid, bool whole_namespace, char **command,
	       struct error *error)
{
	*view = (struct view){ .command = pid ? NULL : command };
	if (!root_open(&view->root, pid, error))
		return false;
	if (pid)
		*APPEND(view->processes.items, view->processes.count) = pid;

	struct ids all = whole_namespace ? process_list() : (struct ids){ 0 };
	uint64_t namespace = all.count ? process_namespace(pid, "ns/mnt") : 0;

	for (size_t i = 0; i < all.count; i++)
		if (all.items[i] != pid && process_namespace(all.items[i], "ns/mnt") == namespace)
			*APPEND(view->processes.items, view->processes.count) = all.items[i];
	free(all.items);
	return true;
}

void view_close(struct view *view)
{
	root_close(&view->root);
	free(view->processes.items);
	view->processes = (struct ids){ 0 };
}

/* A `name` of NULL fits everything, and one with a slash only that canonical path. */
static bool path_fits(const char *path, const char *name)
{
	const char *file_name = base_name(path);

	if (!name || strchr(name, '/'))
		return !name || strcmp(path, name) == 0;
	return strcmp(file_name, name) == 0 ||
	       (skip(&file_name, "memfd:") && strcmp(file_name, name) == 0) ||
	       is_library_name(file_name, name);
}

static size_t add_mapped(const struct view *view, const char *name, struct binaries *found)
{
	struct map seen = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < view->processes.count; i++) {
		AUTO_ROOT struct root root = OWN_ROOT;
		AUTO_MAPS struct maps maps = root_open(&root, view->processes.items[i], NULL)
						     ? maps_read(root.pid)
						     : (struct maps){ 0 };

		for (size_t j = 0; j < maps.count; j++) {
			const struct mapping *mapping = &maps.items[j];
			uint64_t key = hash_bytes(mapping->device, &mapping->inode,
						  sizeof(mapping->inode));

			if (!mapping->executable || !mapping->inode || map_get(&seen, key))
				continue;
			AUTO_FREE char *path = mapping_path(&root, mapping);
			int fd = path_fits(path, name) ? mapping_open(&root, mapping) : -1;

			if (fd < 0)
				continue;
			set_add(&seen, key);
			if (binaries_add(found, binary_adopt(fd, path, &root, NULL)))
				count++;
		}
	}
	map_free(&seen);
	return count;
}

static size_t add_loaded(const struct view *view, const char *name, struct binaries *found)
{
	struct binaries loaded = { 0 };
	size_t count = 0;

	if (!view->command)
		return add_mapped(view, name, found);
	add_command_files(*view->command, &loaded);
	for (size_t i = 0; i < loaded.count; i++) {
		if (path_fits(loaded.items[i]->elf.path, name) && ++count)
			binaries_add(found, loaded.items[i]);
		else
			binary_free(loaded.items[i]);
	}
	free(loaded.items);
	return count;
}

void view_add_loaded(const struct view *view, struct binaries *found)
{
	add_loaded(view, NULL, found);
}

static bool locate_path(const struct view *view, const struct root *root, const char *path,
			struct binaries *found, struct error *error)
{
	AUTO_FREE char *canonical = root_former_path(root, path);

	return add_mapped(view, canonical, found) ||
	       binaries_add(found, binary_open(root, path, error));
}

bool view_locate(const struct view *view, const char *name, struct binaries *found,
		 struct error *error)
{
	const struct root *root = &view->root;
	struct error search = { 0 };

	/* A relative path is the process's; failing that it is ours, if we see the same files. */
	if (strchr(name, '/') && *name != '/' && root->pid && root->fd < 0)
		return locate_path(view, root, name, found, NULL) ||
		       locate_path(view, &OWN_ROOT, name, found, error);
	if (strchr(name, '/'))
		return locate_path(view, root, name, found, error);
	if (add_loaded(view, name, found))
		return true;

	struct binary *binary = find_program(root, name, &search);

	if (!binary)
		binary = find_library(root, name, &search);
	if (!binary && !search.status && root->fd < 0 && access(name, F_OK) == 0)
		binary = binary_open(&OWN_ROOT, name, &search);
	if (!binary && search.status)
		return error_adopt(error, &search);
	if (!binary)
		return fail(error, "no program or library is called \"%s\"%s; give its path", name,
			    root->fd >= 0 ? " in the target's root" : "");
	/* The name may be a symlink to what is mapped, as python3 is. */
	if (add_mapped(view, binary->elf.path, found))
		binary_free(binary);
	else
		binaries_add(found, binary);
	return true;
}

bool binary_load_bias(const struct binary *binary, const struct root *root, uint64_t *bias)
{
	AUTO_MAPS struct maps maps = maps_read(root->pid);

	FOR_EACH(const struct mapping *, mapping, maps.items, maps.count) {
		if (!mapping->executable ||
		    (uint32_t)mapping->inode != (uint32_t)binary->elf.file.st_ino)
			continue;
		for (size_t i = 0; i < binary->elf.segment_count; i++) {
			const Elf64_Phdr *segment = &binary->elf.segments[i];
			uint64_t inside = segment->p_offset - mapping->file_offset;

			*bias = mapping->start + inside - segment->p_vaddr;
			if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
			    inside < mapping->end - mapping->start)
				return true;
		}
	}
	return false;
}
