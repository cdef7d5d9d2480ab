#include "symbols/history.h"
#include "proc/process.h"

enum { MAX_READINGS = 64 };

/* While changes may go unreported, the mappings are read again this often. */
#define BLIND_INTERVAL (100 * MILLISECOND)

/* The times between which a region is known to have been mapped. */
struct lifetime {
	uint64_t from, until;
};

struct reading {
	struct address_space *space;
	struct lifetime *lifetimes; /* one for each region */
};

struct process {
	struct reading *readings; /* the oldest first */
	size_t count;
	struct address_space *jit; /* has no regions */
	struct pace pace;
	uint64_t tried_at, changed_at;
	uint64_t gone_at;   /* when it was found to have ended, or 0 */
	bool replaces_code; /* it has been seen to unmap code of a file */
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
	struct lifetime *lifetimes = allocate(space->count, sizeof(*lifetimes));

	for (size_t i = 0; i < space->count; i++)
		lifetimes[i] = (struct lifetime){ process->changed_at, UINT64_MAX };
	*APPEND(process->readings, process->count) = (struct reading){ space, lifetimes };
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

/* Returns whether the change ended code of a file. One during the reading leaves no lifetime. */
static bool shorten_lifetimes(const struct reading *reading, uint64_t start, uint64_t end,
			      uint64_t time)
{
	const struct address_space *space = reading->space;
	bool ended_code = false;

	for (size_t i = space_first_above(space, start);
	     i < space->count && space->regions[i].start < end; i++) {
		struct lifetime *lifetime = &reading->lifetimes[i];

		if (time <= space->mapped_until)
			lifetime->from = MAX(lifetime->from, time);
		if (time >= space->mapped_at && time < lifetime->until) {
			lifetime->until = time;
			ended_code |= is_code_of_file(&space->regions[i]);
		}
	}
	return ended_code;
}

void history_note_change(struct history *history, pid_t pid, uint64_t start, uint64_t end,
			 uint64_t time)
{
	struct process *process = map_get(&history->processes, pid);

	if (!process)
		return;
	process->changed_at = time;
	FOR_EACH(const struct reading *, reading, process->readings, process->count)
		process->replaces_code |= shorten_lifetimes(reading, start, end, time);
}

void history_note_program(struct history *history, pid_t pid, uint64_t time)
{
	struct process *process = map_get(&history->processes, pid);

	if (!process)
		return;
	history_note_change(history, pid, 0, UINT64_MAX, time);
	process->replaces_code = false;
	process->pace = (struct pace){ 0 };
	process->gone_at = 0;
}

/* Memory grows only with a new process, so only then are the others looked for in /proc. */
void history_advance(struct history *history, uint64_t time)
{
	uint64_t now = monotonic_now();
	bool searches = history->has_grown && history->search_at <= now;
	struct ids gone = { 0 };

	history->symbolizer.now = now;
	history->passed = time;
	if (!searches && (!history->forget_at || time < history->forget_at))
		return;
	history->forget_at = 0;
	FOR_EACH(const struct map_slot *, slot, history->processes.slots,
		 history->processes.capacity) {
		struct process *process = slot->value;

		if (process && searches && !process->gone_at &&
		    !process_is_running(process->jit->pid, process->jit->start))
			process->gone_at = monotonic_now();
		if (process && process->gone_at > time)
			history->forget_at = process->gone_at;
		else if (process && process->gone_at)
			*APPEND(gone.items, gone.count) = process->jit->pid;
	}
	for (size_t i = 0; i < gone.count; i++)
		free_process(map_remove(&history->processes, gone.items[i]));
	free(gone.items);
	if (searches) {
		history->has_grown = false;
		history->search_at = now + 20 * (monotonic_now() - now);
	}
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

/* Finds the oldest reading that has code at the address, which needs the shortest wait. */
static const struct address_space *search(const struct history *history,
					  const struct process *process, struct moment *moment,
					  uint64_t runtime_address, const struct region **region)
{
	FOR_EACH(const struct reading *, reading, process->readings, process->count) {
		const struct address_space *space = reading->space;

		*region = space_find(space, runtime_address);
		if (*region && (*region)->executable &&
		    counts(history, process, reading, *region - space->regions, moment->time)) {
			moment->settled_at = MAX(moment->settled_at, space->mapped_until);
			return space;
		}
	}
	*region = NULL;
	return NULL;
}

static bool may_read(const struct history *history, const struct process *process,
		     const struct moment *moment)
{
	return !moment->is_repeated && process->tried_at <= moment->time &&
	       pace_allows(&process->pace, history->symbolizer.now);
}

static const struct address_space *find(struct history *history, struct process *process,
					struct moment *moment, uint64_t runtime_address,
					const struct region **region)
{
	if (process->tried_at < history->blind_until &&
	    process->tried_at + BLIND_INTERVAL < moment->time && may_read(history, process, moment))
		add_reading(history, process, 0);
	const struct address_space *space =
		search(history, process, moment, runtime_address, region);

	if (space || !may_read(history, process, moment))
		return space;
	add_reading(history, process, 0);
	return search(history, process, moment, runtime_address, region);
}

const struct region *history_region(struct history *history, struct moment *moment,
				    uint64_t runtime_address)
{
	struct process *process = process_of(history, moment->pid);
	const struct region *region;

	/* A reading from before every event that may still be asked about supersedes older ones. */
	while (process->count > 1 && process->readings[1].space->mapped_until <= history->passed)
		drop_oldest_reading(process);
	find(history, process, moment, runtime_address, &region);
	return region;
}

/* Code at the address would show in a later reading, unless it was unmapped in between. */
static bool is_surely_not_code(const struct process *process, const struct moment *moment,
			       uint64_t runtime_address)
{
	if (!process->count || process->replaces_code)
		return false;
	const struct address_space *latest = process->readings[process->count - 1].space;
	const struct region *region = space_find(latest, runtime_address);

	return latest->mapped_at > moment->time && !(region && region->executable);
}

struct location history_locate(struct history *history, struct moment *moment,
			       uint64_t runtime_address)
{
	struct process *process = process_of(history, moment->pid);
	const struct region *region;
	const struct address_space *space =
		find(history, process, moment, runtime_address, &region);
	struct location location = { 0 };

	if (space)
		location =
			space_locate_in_files(&history->symbolizer, space, region, runtime_address);
	else
		location.is_code = !is_surely_not_code(process, moment, runtime_address);
	if (!location.symbol)
		space_locate_in_jit(&history->symbolizer, process->jit, runtime_address, &location);
	return location;
}
