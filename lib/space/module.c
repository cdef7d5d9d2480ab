/*
 * A file with code is opened at once, while its process lives, and its symbols are read only when
 * needed. A process may map more files than we may have descriptors, so once those get scarce a
 * file is closed after its headers are read, and opened again for its symbols.
 */
#include "space/module.h"
#include "proc/process.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { MAX_VDSO = MIB };

/*
 * The kernel hands out the lowest free descriptor. Files may fill a third of them, and their debug
 * files another, which leaves the rest to the caller.
 */
static bool is_scarce(int fd)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd >= limit.rlim_cur / 3;
}

static struct binary *open_mapped(const struct root *root, const struct mapping *mapping,
				  const char *path)
{
	int fd = mapping_open(root, mapping);

	if (fd < 0 && (errno == EMFILE || errno == ENFILE))
		notice("%s cannot be opened, so its addresses have no names: %s; raise ulimit -n",
		       path, strerror(errno));
	return fd < 0 ? NULL : binary_adopt(fd, path, root, NULL);
}

/* cp writes a new library into the old one's inode. */
static bool was_rewritten(const struct module *module)
{
	const struct elf *elf = &module->binary->elf;
	struct stat now;

	return fstat(elf->fd, &now) == 0 && !is_same_version(&now, &elf->file);
}

static struct module *add_module(struct map *modules, uint64_t key, struct binary *binary)
{
	struct module *module = allocate(1, sizeof(*module)), *former = map_get(modules, key);

	/* Regions may still point to the former one, so it stays until it is pruned. */
	if (former)
		map_put(modules, (uintptr_t)former, former);
	module->binary = binary;
	module->file = binary->elf.file;
	module->is_closed = is_scarce(binary->elf.fd);
	module_release(module);
	map_put(modules, key, module);
	return module;
}

struct module *module_find(struct map *modules, const struct root *root,
			   const struct mapping *mapping, const char *path, bool open_if_new)
{
	uint64_t key = hash_bytes(hash_text(mapping->device, path), &mapping->inode,
				  sizeof(mapping->inode));
	struct module *module = map_get(modules, key);

	/* The key is only a hash. */
	if (module &&
	    (module->mapping.device != mapping->device || module->mapping.inode != mapping->inode))
		module = NULL;
	if (!open_if_new)
		return module;
	/* Only a descriptor of the file itself keeps its inode number from being reused. */
	if (!module || module->is_closed || module->from_cache || was_rewritten(module)) {
		struct binary *binary = open_mapped(root, mapping, path);

		if (!binary)
			return NULL;
		if (module && is_same_version(&binary->elf.file, &module->file))
			binary_free(binary);
		else
			module = add_module(modules, key, binary);
	}
	module->pid = root->pid;
	module->mapping = *mapping;
	module->mapping.path = NULL;
	return module;
}

/* All 64-bit processes share one vDSO, so ours can stand in for that of one that has just ended. */
struct module *module_find_vdso(struct map *modules, pid_t pid, const struct mapping *mapping)
{
	size_t size = (size_t)MIN(mapping->end - mapping->start, MAX_VDSO);
	AUTO_FREE char *image = allocate(size, 1);

	if (mapping->start > UINT32_MAX)
		size = process_read_memory(getpid(), getauxval(AT_SYSINFO_EHDR), image, size);
	else
		size = process_read_memory(pid, mapping->start, image, size);
	uint64_t key = hash_bytes(0, image, size);
	struct module *module = map_get(modules, key);

	if (module)
		return module;
	AUTO_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd < 0 || !write_all(fd, image, size))
		return NULL;
	struct binary *binary =
		binary_adopt(fcntl(fd, F_DUPFD_CLOEXEC, 0), mapping->path, &OWN_ROOT, NULL);

	if (!binary)
		return NULL;
	module = allocate(1, sizeof(*module));
	*module = (struct module){ .binary = binary, .looked_in_cache = true };
	map_put(modules, key, module);
	return module;
}

struct binary *module_open(struct module *module)
{
	if (!module->is_closed)
		return module->binary;
	AUTO_FREE char *path = text_copy(module->binary->elf.path);
	AUTO_ROOT struct root root = OWN_ROOT;
	struct mapping mapping = module->mapping;

	/* The files of a process that has ended may still be found by their paths. */
	if (!root_open(&root, module->pid, NULL))
		root = (struct root){ .pid = module->pid, .fd = -1 };
	mapping.path = path;
	struct binary *binary = open_mapped(&root, &mapping, path);

	if (!binary || !is_same_version(&binary->elf.file, &module->file)) {
		binary_free(binary);
		return NULL;
	}
	binary_free(module->binary);
	module->binary = binary;
	return binary;
}

void module_release(struct module *module)
{
	if (module->is_closed)
		binary_close_files(module->binary);
}

static void look_in_cache(struct module *module, const struct cache *cache)
{
	struct binary *richer = cache->fd < 0 ? NULL : copy_find_richer(cache, module->binary);

	if (richer) {
		binary_free(module->binary);
		module->binary = richer;
		module->from_cache = true;
	}
}

struct binary *module_symbols(struct module *module, const struct cache *cache)
{
	if (!module || !module->binary || module->is_lost)
		return NULL;
	if (module->looked_in_cache)
		return module->binary;
	module->looked_in_cache = true;
	module->is_lost = !module_open(module) || was_rewritten(module);
	if (module->is_lost) {
		notice("%s changed or vanished before it was read, so its addresses have no names",
		       module->binary->elf.path);
		return NULL;
	}
	look_in_cache(module, cache);
	if (module->is_closed)
		binary_read_index(module->binary);
	module_release(module);
	return module->binary;
}

void modules_prune(struct map *modules)
{
	struct map kept = { 0 };

	FOR_EACH(const struct map_slot *, slot, modules->slots, modules->capacity) {
		struct module *module = slot->value;

		if (module && module->pid && !module->users) {
			binary_free(module->binary);
			free(module);
		} else if (module) {
			map_put(&kept, slot->key, module);
		}
	}
	map_free(modules);
	*modules = kept;
}
