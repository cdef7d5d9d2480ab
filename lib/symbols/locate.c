#include "symbols/locate.h"
#include "base/map.h"
#include "proc/maps.h"

bool file_search_open(struct file_search *search, pid_t pid, bool whole_namespace, char **command,
		      struct error *error)
{
	*search = (struct file_search){ .command = pid ? NULL : command };
	if (!root_open(&search->root, pid, error))
		return false;
	if (pid)
		*APPEND(search->processes.items, search->processes.count) = pid;

	struct ids all = whole_namespace ? process_list() : (struct ids){ 0 };
	uint64_t namespace = all.count ? process_namespace(pid, "ns/mnt") : 0;

	for (size_t i = 0; i < all.count; i++)
		if (all.items[i] != pid && process_namespace(all.items[i], "ns/mnt") == namespace)
			*APPEND(search->processes.items, search->processes.count) = all.items[i];
	free(all.items);
	return true;
}

void file_search_close(struct file_search *search)
{
	root_close(&search->root);
	free(search->processes.items);
	search->processes = (struct ids){ 0 };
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

static size_t add_mapped(const struct file_search *search, const char *name, struct binaries *found)
{
	struct map seen = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < search->processes.count; i++) {
		AUTO_ROOT struct root root = OWN_ROOT;
		AUTO_MAPS struct maps maps = root_open(&root, search->processes.items[i], NULL)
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

static size_t add_loaded(const struct file_search *search, const char *name, struct binaries *found)
{
	struct binaries loaded = { 0 };
	size_t count = 0;

	if (!search->command)
		return add_mapped(search, name, found);
	add_command_files(*search->command, &loaded);
	for (size_t i = 0; i < loaded.count; i++) {
		if (path_fits(loaded.items[i]->elf.path, name) && ++count)
			binaries_add(found, loaded.items[i]);
		else
			binary_free(loaded.items[i]);
	}
	free(loaded.items);
	return count;
}

void file_search_add_loaded(const struct file_search *search, struct binaries *found)
{
	add_loaded(search, NULL, found);
}

static bool locate_path(const struct file_search *search, const struct root *root, const char *path,
			struct binaries *found, struct error *error)
{
	AUTO_FREE char *canonical = root_former_path(root, path);

	return add_mapped(search, canonical, found) ||
	       binaries_add(found, binary_open(root, path, error));
}

bool file_search_locate(const struct file_search *search, const char *name, struct binaries *found,
			struct error *error)
{
	const struct root *root = &search->root;
	struct error failure = { 0 };

	/* A relative path is the process's; failing that it is ours, if we see the same files. */
	if (strchr(name, '/') && *name != '/' && root->pid && root->fd < 0)
		return locate_path(search, root, name, found, NULL) ||
		       locate_path(search, &OWN_ROOT, name, found, error);
	if (strchr(name, '/'))
		return locate_path(search, root, name, found, error);
	if (add_loaded(search, name, found))
		return true;

	struct binary *binary = find_program(root, name, &failure);

	if (!binary)
		binary = find_library(root, name, &failure);
	if (!binary && !failure.status && root->fd < 0 && access(name, F_OK) == 0)
		binary = binary_open(&OWN_ROOT, name, &failure);
	if (!binary && failure.status)
		return error_adopt(error, &failure);
	if (!binary)
		return fail(error, "no program or library is called \"%s\"%s; give its path", name,
			    root->fd >= 0 ? " in the target's root" : "");
	/* The name may be a symlink to what is mapped, as python3 is. */
	if (add_mapped(search, binary->elf.path, found))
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
