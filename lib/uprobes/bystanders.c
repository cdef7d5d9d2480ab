/* Processes that a probe touches although nobody asked about them. */
#include "proc/maps.h"
#include "uprobes/uprobes.h"

enum { MAX_ANCESTORS = 256 };

bool process_maps_any(pid_t pid, const struct binaries *binaries)
{
	pid_t thread = process_live_thread(pid);
	AUTO_MAPS struct maps maps = maps_read(thread);

	FOR_EACH(const struct mapping *, mapping, maps.items, maps.count)
		for (size_t i = 0; mapping->executable && i < binaries->count; i++)
			if (mapping_is_of(thread, mapping, &binaries->items[i]->elf.file))
				return true;
	return false;
}

struct ids processes_mapping(const struct binaries *binaries)
{
	struct ids all = process_list();
	size_t kept = 0;

	for (size_t i = 0; i < all.count; i++)
		if (all.items[i] != getpid() && process_maps_any(all.items[i], binaries))
			all.items[kept++] = all.items[i];
	all.count = kept;
	return all;
}

static bool is_traced(const struct uprobes_options *options, pid_t pid)
{
	const struct selection *selection = &options->probes.session.selection;
	struct process_stat stat = { .parent = pid };

	for (size_t i = 0; i < options->search_count; i++)
		if (ids_contain(&options->searches[i].processes, pid))
			return true;
	for (int steps = 0; selection->children && steps < MAX_ANCESTORS; steps++) {
		if (!process_stat(stat.parent, &stat))
			break;
		if (ids_contain(&selection->pids, stat.parent))
			return true;
	}
	return false;
}

size_t count_bystanders(const struct binaries *binaries, const struct uprobes_options *options)
{
	struct ids mapping = processes_mapping(binaries);
	size_t count = 0;

	for (size_t i = 0; i < mapping.count; i++)
		count += !is_traced(options, mapping.items[i]);
	free(mapping.items);
	return count;
}
