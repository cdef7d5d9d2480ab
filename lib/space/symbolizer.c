/* Names addresses by what each process has mapped now. */
#include "space/symbolizer.h"

/* Past this many processes, all are forgotten, and read again as needed. */
enum { MAX_SPACES = 4096 };

/* A library may have been unloaded, and another put in its place, so mappings get this old. */
#define MAX_AGE (100 * MILLISECOND)

static void forget_all(struct symbolizer *symbolizer)
{
	FOR_EACH(const struct map_slot *, slot, symbolizer->spaces.slots,
		 symbolizer->spaces.capacity)
		space_free(slot->value);
	map_free(&symbolizer->spaces);
}

static bool may_read_maps(const struct symbolizer *symbolizer, const struct address_space *space)
{
	return !space->saved && pace_allows(&space->maps_pace, symbolizer->now);
}

struct address_space *symbolizer_space(struct symbolizer *symbolizer, pid_t pid)
{
	struct address_space *space = map_get(&symbolizer->spaces, pid);

	if (!space) {
		if (symbolizer->spaces.count >= MAX_SPACES)
			forget_all(symbolizer);
		space = allocate(1, sizeof(*space));
		space->pid = pid;
		map_put(&symbolizer->spaces, pid, space);
		space_read_maps(symbolizer, space);
	} else if (space->maps_pace.read_at + MAX_AGE < symbolizer->now &&
		   may_read_maps(symbolizer, space)) {
		space_read_maps(symbolizer, space);
	}
	return space;
}

struct binary *module_binary(const struct symbolizer *symbolizer, struct module *module)
{
	return module_symbols(module, &symbolizer->cache);
}

struct location space_locate(struct symbolizer *symbolizer, struct address_space *space,
			     uint64_t runtime_address)
{
	const struct region *region = space_find(space, runtime_address);
	struct location location = { 0 };

	if (!region && may_read_maps(symbolizer, space)) {
		space_read_maps(symbolizer, space);
		region = space_find(space, runtime_address);
	}
	if (region)
		location = space_locate_in_files(symbolizer, space, region, runtime_address);
	if (!location.symbol)
		space_locate_in_jit(symbolizer, space, runtime_address, &location);
	return location;
}
