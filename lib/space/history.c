#include "space/history.h"
#include "proc/process.h"

enum { MAX_READINGS = 8, MAX_ANCESTORS = 8 };

/* While changes may go unreported, the mappings are read again this often. */
#define BLIND_INTERVAL (100 * MILLISECOND)

/* The times between which a region is known to have been mapped. */
struct lifetime {
	uint64_t from, until;
};

struct reading {
	struct address_space *space;
	struct lifetime *lifetimes; /* one for each region */
	struct ranges unsure;	    /* what changed between the event in hand and the reading */
};

struct process {
	struct reading *readings; /* the oldest first */
	size_t count;
	struct address_space *jit; /* has no regions */
	struct pace pace;
	uint64_t tried_at, changed_at;
	uint64_t gone_at;   /* when it was found to have ended, or 0 */
	bool replaces_code; /* it has been seen to unmap code of a file */

	/* Until it execs or unmaps anything of that, a child has the code that its parent had. */
	pid_t parent;
	uint64_t forked_at;
	struct range changed; /* spans all of its changes since */
};

static struct process *process_of(struct history *history, pid_t pid)
{
	struct process *process = map_get(&history->processes, pid);

	if (!process) {
		process = allocate(1, sizeof(*process));
		process->jit = allocate(1, sizeof(*process->jit));
		process->jit->pid = pid;
		map_put(&history->processes, pid, process);
		history->has_grown = true;
	}
	return process;
}

static void drop_oldest_reading(struct process *process)
{
	space_free(process->readings[0].space);
	free(process->readings[0].lifetimes);
	ranges_free(&process->readings[0].unsure);
	process->count--;
	memmove(process->readings, process->readings + 1,
		process->count * sizeof(*process->readings));
}

static void free_process(struct process *process)
{
	while (process->count)
		drop_oldest_reading(process);
	free(process->readings);
	space_free(process->jit);
	free(process);
}

static bool is_code_of_file(const struct region *region)
{
	return region->executable && region->module;
}

/* Whether code that no reported change has ended is missing from a later reading. */
static bool lost_code(const struct reading *earlier, const struct address_space *later)
{
	for (size_t i = 0; i < earlier->space->count; i++) {
		const struct region *was = &earlier->space->regions[i],
				    *is = space_find(later, was->start);

		if (is_code_of_file(was) && earlier->lifetimes[i].until == UINT64_MAX &&
		    (!is || is->module != was->module))
			return true;
	}
	return false;
}

/* Returns whether the change ended code of a file. One during the reading leaves no lifetime. */
static bool shorten_lifetimes(const struct reading *reading, struct change change)
{
	const struct address_space *space = reading->space;
	bool ended_code = false;

	for (size_t i = space_first_above(space, change.start);
	     i < space->count && space->regions[i].start < change.end; i++) {
		struct lifetime *lifetime = &reading->lifetimes[i];

		if (change.time <= space->mapped_until)
			lifetime->from = MAX(lifetime->from, change.time);
		if (change.time >= space->mapped_at && change.time < lifetime->until) {
			lifetime->until = change.time;
			ended_code |= is_code_of_file(&space->regions[i]);
		}
	}
	return ended_code;
}

/* A region of a new reading was there since the process's last change, unless one lies ahead. */
static struct reading date_regions(struct history *history, const struct process *process,
				   struct address_space *space)
{
	struct reading reading = { .space = space,
				   .lifetimes = allocate(space->count, sizeof(struct lifetime)) };

	for (size_t i = 0; i < space->count; i++)
		reading.lifetimes[i] = (struct lifetime){ process->changed_at, UINT64_MAX };
	history->look_ahead(history->context);
	FOR_EACH(const struct change *, change, history->expected, history->expected_count) {
		if (change->time > space->mapped_until || change->time <= process->changed_at)
			continue;
		shorten_lifetimes(&reading, *change);
		*APPEND(reading.unsure.items, reading.unsure.count) =
			(struct range){ change->start, change->end, 0 };
	}
	ranges_flatten(&reading.unsure);
	return reading;
}

/* With a `duration`, the process is watched for that long. */
static void add_reading(struct history *history, struct process *process, uint64_t duration)
{
	struct address_space *space = allocate(1, sizeof(*space));
	pid_t pid = process->jit->pid;

	space->pid = pid;
	process->tried_at = monotonic_now();
	if (duration)
		space_watch_maps(&history->symbolizer, space, duration);
	else
		space_read_maps(&history->symbolizer, space);
	process->pace = space->maps_pace;
	if (!space->count) {
		space_free(space);
		return;
	}
	if (process->jit->start != space->start) {
		space_free(process->jit);
		process->jit = allocate(1, sizeof(*process->jit));
		*process->jit = (struct address_space){ .pid = pid, .start = space->start };
	}
	if (process->count && lost_code(&process->readings[process->count - 1], space))
		process->replaces_code = true;
	if (process->count == MAX_READINGS)
		drop_oldest_reading(process);
	*APPEND(process->readings, process->count) = date_regions(history, process, space);
	process->gone_at = 0;
}

void history_read(struct history *history, pid_t pid)
{
	struct process *process = process_of(history, pid);

	add_reading(history, process, 0);
	space_read_jit(&history->symbolizer, process->jit);
}

void history_watch(struct history *history, pid_t pid, uint64_t duration)
{
	add_reading(history, process_of(history, pid), duration);
}

void history_note_change(struct history *history, pid_t pid, struct change change)
{
	struct process *process = map_get(&history->processes, pid);

	if (!process)
		return;
	process->changed_at = change.time;
	process->changed.start = MIN(process->changed.start, change.start);
	process->changed.end = MAX(process->changed.end, change.end);
	if (change.may_add_code)
		process->pace = (struct pace){ 0 };
	FOR_EACH(const struct reading *, reading, process->readings, process->count)
		process->replaces_code |= shorten_lifetimes(reading, change);
}

void history_expect_change(struct history *history, struct change change)
{
	*APPEND(history->expected, history->expected_count) = change;
}

void history_note_loss(struct history *history, uint64_t time)
{
	history->blind_until = MAX(history->blind_until, time);
}

void history_note_program(struct history *history, pid_t pid, uint64_t time)
{
	struct process *process = map_get(&history->processes, pid);

	if (!process)
		return;
	history_note_change(history, pid, (struct change){ 0, UINT64_MAX, time, true });
	process->replaces_code = false;
	process->gone_at = 0;
}

void history_note_fork(struct history *history, pid_t parent, pid_t pid, uint64_t time)
{
	struct process *child = process_of(history, pid);

	process_of(history, parent);
	history_note_program(history, pid, time);
	child->parent = parent;
	child->forked_at = time;
	child->changed = (struct range){ UINT64_MAX, 0, 0 };
}

/* Memory grows only with a new process, so only then are the others looked for in /proc. */
static void search_for_ended(struct history *history)
{
	const struct map *processes = &history->processes;
	uint64_t began = monotonic_now();

	if (!history->has_grown || began < history->search_at)
		return;
	FOR_EACH(const struct map_slot *, slot, processes->slots, processes->capacity) {
		struct process *process = slot->value;

		if (process && !process->gone_at &&
		    !process_is_running(process->jit->pid, process->jit->start)) {
			process->gone_at = monotonic_now();
			history->has_ended = true;
		}
	}
	history->has_grown = false;
	history->search_at = began + 20 * (monotonic_now() - began);
}

/* A process is kept until the events have caught up with its end. */
static void forget_ended(struct history *history, uint64_t time)
{
	struct map all = history->processes;

	history->processes = (struct map){ 0 };
	history->has_ended = false;
	FOR_EACH(const struct map_slot *, slot, all.slots, all.capacity) {
		struct process *process = slot->value;

		if (process && process->gone_at && process->gone_at <= time) {
			free_process(process);
		} else if (process) {
			map_put(&history->processes, slot->key, process);
			history->has_ended |= process->gone_at != 0;
		}
	}
	map_free(&all);
}

void history_advance(struct history *history, uint64_t time)
{
	size_t kept = 0;

	history->symbolizer.now = monotonic_now();
	FOR_EACH(const struct change *, change, history->expected, history->expected_count)
		if (change->time > time)
			history->expected[kept++] = *change;
	history->expected_count = kept;
	search_for_ended(history);
	if (history->has_ended)
		forget_ended(history, time);
}

/*
 * Where changes may have been missed, a reading still counts unless the process is known to
 * replace code. Otherwise a busy trace would name nothing.
 */
static bool counts(const struct history *history, const struct process *process,
		   const struct reading *reading, size_t index, uint64_t time)
{
	const struct lifetime *lifetime = &reading->lifetimes[index];

	return lifetime->from <= time && time < lifetime->until &&
	       (!process->replaces_code ||
		history->blind_until <= MIN(time, reading->space->mapped_at));
}

/* A region with code, and the reading that it is from. Both are NULL if there is none. */
struct sighting {
	const struct address_space *space;
	const struct region *region;
};

static struct sighting search(const struct history *history, const struct process *process,
			      uint64_t time, uint64_t runtime_address)
{
	for (size_t i = process->count; i > 0; i--) {
		const struct reading *reading = &process->readings[i - 1];
		const struct region *region = space_find(reading->space, runtime_address);

		if (region && region->executable &&
		    counts(history, process, reading, region - reading->space->regions, time))
			return (struct sighting){ reading->space, region };
	}
	return (struct sighting){ 0 };
}

static struct sighting find_own(struct history *history, struct process *process, uint64_t time,
				uint64_t runtime_address)
{
	struct sighting found = search(history, process, time, runtime_address);
	bool is_stale = process->tried_at < history->blind_until &&
			process->tried_at + BLIND_INTERVAL < time;

	if ((found.region && !is_stale) || process->tried_at > time ||
	    !pace_allows(&process->pace, monotonic_now()))
		return found;
	add_reading(history, process, 0);
	return search(history, process, time, runtime_address);
}

static struct sighting find(struct history *history, struct process *process, uint64_t time,
			    uint64_t runtime_address)
{
	struct sighting found = find_own(history, process, time, runtime_address);

	for (int i = 0; !found.region && i < MAX_ANCESTORS; i++) {
		if (time < process->forked_at || history->blind_until > process->forked_at ||
		    (runtime_address >= process->changed.start &&
		     runtime_address < process->changed.end))
			break;
		time = process->forked_at;
		process = map_get(&history->processes, process->parent);
		if (!process)
			break;
		found = find_own(history, process, time, runtime_address);
	}
	return found;
}

const struct region *history_region(struct history *history, pid_t pid, uint64_t time,
				    uint64_t runtime_address)
{
	return find(history, process_of(history, pid), time, runtime_address).region;
}

/* Code at the address would show in a later reading, unless it was unmapped in between. */
static bool is_surely_not_code(const struct process *process, uint64_t time,
			       uint64_t runtime_address)
{
	if (!process->count)
		return false;
	const struct reading *latest = &process->readings[process->count - 1];
	const struct region *region = space_find(latest->space, runtime_address);

	return latest->space->mapped_at > time && !(region && region->executable) &&
	       !ranges_find(&latest->unsure, runtime_address);
}

struct location history_locate(struct history *history, pid_t pid, uint64_t time,
			       uint64_t runtime_address)
{
	struct process *process = process_of(history, pid);
	struct sighting found = find(history, process, time, runtime_address);
	struct location location = { 0 };

	if (found.region)
		location = space_locate_in_files(&history->symbolizer, found.space, found.region,
						 runtime_address);
	else
		location.is_code = !is_surely_not_code(process, time, runtime_address);
	if (!location.symbol)
		space_locate_in_jit(&history->symbolizer, process->jit, runtime_address, &location);
	return location;
}
