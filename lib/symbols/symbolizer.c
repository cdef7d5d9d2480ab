#include "symbols/symbolizer.h"
#include "proc/maps.h"
#include "proc/process.h"

/* Past these, all is forgotten and read again as needed. */
enum { MAX_SPACES = 4096, MAX_MODULES = 4096 };

static bool is_due(const struct symbolizer *symbolizer, const struct pace *pace)
{
	return !pace->read_at ||
	       (pace->read_at < symbolizer->now && pace->again_at <= symbolizer->now);
}

static void set_pace(struct pace *pace, uint64_t began)
{
	pace->read_at = monotonic_now();
	pace->again_at = pace->read_at + 4 * (pace->read_at - began);
}

void space_clear(struct address_space *space)
{
	for (size_t i = 0; i < space->count; i++)
		free(space->regions[i].path);
	free(space->regions);
	space->regions = NULL;
	space->count = 0;
}

static void free_space(struct address_space *space)
{
	if (!space)
		return;
	space_clear(space);
	perfmap_free(&space->jit);
	free(space->jit_path);
	free(space);
}

void symbolizer_forget(struct symbolizer *symbolizer, pid_t pid)
{
	free_space(map_remove(&symbolizer->spaces, pid));
}

static void make_room(struct symbolizer *symbolizer)
{
	bool modules_too = symbolizer->modules.count > MAX_MODULES;
	size_t position = 0;

	if (symbolizer->spaces.count < MAX_SPACES && !modules_too)
		return;
	for (struct address_space *space; (space = map_next(&symbolizer->spaces, &position));)
		free_space(space);
	map_free(&symbolizer->spaces);
	if (!modules_too)
		return;
	position = 0;
	for (struct module *module; (module = map_next(&symbolizer->modules, &position));
	     free(module))
		binary_free(module->binary);
	map_free(&symbolizer->modules);
}

/*
 * Files with code are opened at once, while the process lives; their symbols are read later.
 * Holding one open also keeps its inode number from being reused.
 */
static struct module *module_of(struct symbolizer *symbolizer, const struct root *root,
				const struct mapping *mapping, const char *path, bool open_if_new)
{
	uint64_t key = hash_bytes(hash_text(mapping->device, path), &mapping->inode,
				  sizeof(mapping->inode));
	struct module *module = map_get(&symbolizer->modules, key);
	int fd = !module && open_if_new ? mapping_open(root, mapping) : -1;
	struct binary *binary = fd < 0 ? NULL : binary_adopt(fd, path, root, NULL);

	if (binary) {
		module = allocate(1, sizeof(*module));
		module->binary = binary;
		map_put(&symbolizer->modules, key, module);
	}
	return module;
}

static void set_regions(struct symbolizer *symbolizer, struct address_space *space,
			const struct root *root, const struct maps *maps)
{
	space_clear(space);
	FOR_EACH(const struct mapping *, mapping, maps->items, maps->count) {
		bool is_named = mapping->inode || strcmp(mapping->path, "[vdso]") == 0;
		struct region *region = APPEND(space->regions, space->count);

		*region = (struct region){ mapping->start,	mapping->end, mapping->file_offset,
					   mapping->executable, NULL,	      NULL };
		if (is_named)
			region->path = mapping_path(root, mapping);
		if (mapping->inode && mapping->executable)
			region->module = module_of(symbolizer, root, mapping, region->path, true);
	}
	for (size_t i = 0; i < space->count; i++)
		if (maps->items[i].inode && !maps->items[i].executable)
			space->regions[i].module = module_of(symbolizer, root, &maps->items[i],
							     space->regions[i].path, false);
}

/* What was last read stays, once the process is gone or another has its PID. */
static void read_regions(struct symbolizer *symbolizer, struct address_space *space)
{
	uint64_t began = monotonic_now();
	AUTO_ROOT struct root root = OWN_ROOT;
	struct process_stat stat;
	bool same =
		process_stat(space->pid, &stat) && (!space->count || stat.start == space->start);
	AUTO_MAPS struct maps maps = same && root_open(&root, space->pid, NULL)
					     ? maps_read(root.pid)
					     : (struct maps){ 0 };

	if (maps.count) {
		set_regions(symbolizer, space, &root, &maps);
		space->start = stat.start;
		space->mapped_at = began;
	}
	set_pace(&space->maps_pace, began);
}

struct address_space *symbolizer_space(struct symbolizer *symbolizer, pid_t pid)
{
	struct address_space *space = map_get(&symbolizer->spaces, pid);

	if (!space) {
		make_room(symbolizer);
		space = allocate(1, sizeof(*space));
		space->pid = pid;
		map_put(&symbolizer->spaces, pid, space);
	}
	/* A library may have been unloaded, and another put in its place. */
	if (!space->saved && is_due(symbolizer, &space->maps_pace) &&
	    (!space->maps_pace.read_at || space->maps_pace.read_at + SECOND / 10 < symbolizer->now))
		read_regions(symbolizer, space);
	return space;
}

/* Files are opened only afterwards, by their paths if need be, so that each reading is brief. */
void symbolizer_watch(struct symbolizer *symbolizer, pid_t pid, uint64_t duration)
{
	struct address_space *space = symbolizer_space(symbolizer, pid);
	AUTO_MAPS struct maps latest = { 0 };
	AUTO_ROOT struct root root = OWN_ROOT;

	for (uint64_t began, end = monotonic_now() + duration; (began = monotonic_now()) < end;) {
		struct maps maps = maps_read(pid);

		if (maps.count) {
			maps_free(&latest);
			latest = maps;
			space->mapped_at = began;
		} else {
			maps_free(&maps);
			if (!process_is_alive(pid))
				break;
		}
		/* If we share a CPU, it runs while we sleep, and our waking interrupts it. */
		usleep(50);
	}
	if (!root_open(&root, pid, NULL))
		root = (struct root){ .pid = pid, .fd = -1 };
	set_regions(symbolizer, space, &root, &latest);
}

static int holds_address(const void *address, const void *item)
{
	const struct region *region = item;

	return *(const uint64_t *)address < region->start
		       ? -1
		       : *(const uint64_t *)address >= region->end;
}

static const struct region *find_region(const struct address_space *space, uint64_t runtime_address)
{
	return space->count ? bsearch(&runtime_address, space->regions, space->count,
				      sizeof(*space->regions), holds_address)
			    : NULL;
}

const struct region *space_region(struct symbolizer *symbolizer, struct address_space *space,
				  uint64_t runtime_address)
{
	const struct region *region = find_region(space, runtime_address);

	if (region || space->saved || !is_due(symbolizer, &space->maps_pace))
		return region;
	read_regions(symbolizer, space);
	return find_region(space, runtime_address);
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
	return same_inode(a, b) && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* node appends to its map and Java rewrites it, so any change means reading it again. */
void space_read_jit(const struct symbolizer *symbolizer, struct address_space *space)
{
	if (space->saved || !is_due(symbolizer, &space->jit_pace))
		return;
	uint64_t began = monotonic_now();
	AUTO_ROOT struct root root = OWN_ROOT;
	AUTO_FREE char *path = NULL;
	struct error error = { 0 };
	bool running =
		process_is_running(space->pid, space->start) && root_open(&root, space->pid, NULL);
	AUTO_CLOSE int fd = running ? perfmap_open(&root, &path, &error) : -1;
	struct stat file;

	if (fd >= 0 && fstat(fd, &file) == 0 && !is_unchanged(&file, &space->jit_file)) {
		space->jit_file = file;
		if (perfmap_read(&space->jit, fd, path, &error) && space->jit.bad_lines)
			fail(&error, "skipped %zu bad or unfinished line%s of %s",
			     space->jit.bad_lines, PLURAL(space->jit.bad_lines), path);
		if (!space->jit_path)
			space->jit_path = text_copy(path);
	}
	if (error.status && !space->warned_of_jit)
		notice("%s", error.text);
	space->warned_of_jit |= error.status != 0;
	set_pace(&space->jit_pace, began);
}

struct binary *module_binary(const struct symbolizer *symbolizer, struct module *module)
{
	if (!module || !module->binary)
		return NULL;
	struct binary *richer = module->looked_in_cache || symbolizer->cache.fd < 0
					? NULL
					: store_find_richer(&symbolizer->cache, module->binary);

	module->looked_in_cache = true;
	if (richer) {
		binary_free(module->binary);
		module->binary = richer;
		module->from_cache = true;
	}
	return module->binary;
}

/* A page of the file can be mapped twice, as the end of one segment and the start of the next. */
static const struct symbol *symbol_in(struct binary *binary, const struct region *region,
				      uint64_t file_offset, uint64_t *vaddr)
{
	bool is_code = elf_vaddr(&binary->elf, file_offset, PF_X, vaddr);

	if (is_code != region->executable ||
	    (!is_code && !elf_vaddr(&binary->elf, file_offset, 0, vaddr)))
		return NULL;
	return binary_symbol_at(binary, *vaddr);
}

struct location space_locate(struct symbolizer *symbolizer, struct address_space *space,
			     uint64_t runtime_address)
{
	const struct region *region = space_region(symbolizer, space, runtime_address);
	struct location location = { .is_code = region && region->executable };
	uint64_t vaddr;

	if (region && region->path) {
		location.file = region->path;
		location.offset = runtime_address - region->start + region->file_offset;
		struct binary *binary = module_binary(symbolizer, region->module);
		const struct symbol *symbol =
			binary ? symbol_in(binary, region, location.offset, &vaddr) : NULL;

		if (symbol)
			return (struct location){ symbol->name, region->path, symbol->length,
						  vaddr - symbol->vaddr, location.is_code };
	}
	space_read_jit(symbolizer, space);
	const struct jit_symbol *compiled = perfmap_find(&space->jit, runtime_address);

	return compiled
		       ? (struct location){ compiled->name, space->jit_path, strlen(compiled->name),
					    runtime_address - compiled->start, true }
		       : location;
}

/* Only in the file of the first address: where many files share a batch, each is small or hot. */
void space_prefetch(const struct address_space *space, const uint64_t *runtime_addresses,
		    size_t count)
{
	const struct region *region = find_region(space, runtime_addresses[0]);
	const struct binary *binary = region && region->module ? region->module->binary : NULL;
	uint64_t vaddrs[PREFETCH_BATCH];
	size_t inside = 0;

	for (size_t i = 0; binary && i < count; i++)
		inside += elf_vaddr(&binary->elf,
				    runtime_addresses[i] - region->start + region->file_offset, 0,
				    &vaddrs[inside]);
	if (inside)
		binary_prefetch(binary, vaddrs, inside);
}
