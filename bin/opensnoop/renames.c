/*
 * A rename's paths may be relative to anything, so only their last parts are compared. Renaming
 * one "a" thus casts doubt on every path through any "a", but on no other.
 */
#include "renames.h"
#include "changes.h"
#include "repair.h"

enum { BUFFER_KB = 2048 };

/* An event is stamped a little before it can be read. */
#define SETTLING MILLISECOND

/* A function's paths are in a struct filename. Without any paths, all is in doubt. */
struct function {
	const char *name, *fetches;
	bool is_removal;
};

#define OLD_PATH "old=+0(+0(%2)):string"
#define BOTH_PATHS OLD_PATH " new=+0(+0(%4)):string"

/* The first set that works is taken. In each, only the first function must exist. */
static const struct function function_sets[][3] = {
	{ { "do_renameat2", BOTH_PATHS, false },
	  { "do_rmdir", OLD_PATH, true },
	  { "do_unlinkat", OLD_PATH, true } },
	{ { "filename_renameat2", BOTH_PATHS, false },
	  { "filename_rmdir", OLD_PATH, true },
	  { "filename_unlinkat", OLD_PATH, true } },
};

/*
 * Before Linux 5.11 those functions have no copy of the paths. No harmless call can prove
 * these, but the callers of the first two lie in other files, so they are not inlined.
 */
static const char *const nameless_functions[] = { "d_move", "d_exchange", "vfs_rmdir" };

/* A mount can move or cover any directory, by way of a symbolic link, so it has no useful name. */
static const char *const mount_functions[] = { "attach_recursive_mnt", "umount_tree" };

static const char *const system_calls[] = { "rename",	  "renameat",  "renameat2", "rmdir",
					    "unlink",	  "unlinkat",  "mount",	    "umount",
					    "move_mount", "pivot_root" };

#define PATH_FIELDS "old|__oldname_val|__pathname_val? new|__newname_val?"

/* We rename this, which cannot exist, as a proof. */
#define ABSENT "absent"

/* The beginning or the end of a change, which the session's stream may not have reached yet. */
struct step {
	uint64_t time, keys[KEYS_PER_CHANGE];
	pid_t kernel_tid;
	bool is_end, is_removal;
};

struct renames {
	struct instance instance;
	struct stream stream;
	struct hooks hooks;
	size_t path_limit;
	uint64_t drained_until, garbled;
	struct step *steps;
	size_t step_count, steps_taken;
	struct changes changes;
};

static uint64_t key_of(const char *name, size_t length)
{
	char recorded[NAME_MAX];

	length = MIN(length, sizeof(recorded));
	for (size_t i = 0; i < length; i++)
		recorded[i] = as_recorded(name[i]);
	return hash_bytes(0, recorded, length);
}

static uint64_t key_of_last_part(const struct renames *renames, const struct event *event,
				 const struct field *field)
{
	size_t length;
	const char *path = event_text(event, field, &length);

	if (!path || length > renames->path_limit)
		return EVERYTHING;
	while (length && path[length - 1] == '/')
		length--;
	const char *slash = memrchr(path, '/', length), *name = slash ? slash + 1 : path;

	return key_of(name, path + length - name);
}

static void on_beginning(const struct hook *hook, const struct event *event)
{
	struct renames *renames = hook->owner;
	struct step step = { event->time,
			     { EVERYTHING, EVERYTHING },
			     .kernel_tid = event_tid(event) };

	for (size_t i = 0; hook->field[0] && i < KEYS_PER_CHANGE; i++)
		step.keys[i] =
			key_of_last_part(renames, event, hook->field[hook->field[i] ? i : 0]);
	*APPEND(renames->steps, renames->step_count) = step;
	renames->hooks.saw_proof |=
		step.keys[0] == step.keys[1] && step.keys[0] == key_of(ABSENT, strlen(ABSENT));
}

/* The hook's number says whether its beginning has just one path. */
static void on_end(const struct hook *hook, const struct event *event)
{
	struct renames *renames = hook->owner;

	*APPEND(renames->steps, renames->step_count) =
		(struct step){ event->time, .kernel_tid = event_tid(event), .is_end = true,
			       .is_removal = hook->number };
}

static bool rename_nothing(void *owner)
{
	(void)owner;
	return rename("/proc/self/" ABSENT, "/proc/self/" ABSENT) != 0;
}

static bool follow_function(struct renames *renames, struct function function, bool is_proved,
			    struct error *error)
{
	const struct hook rows[] = {
		{ KRETPROBE, function.name, on_end, .number = function.is_removal },
		{ KPROBE, function.name, on_beginning, PATH_FIELDS, .fetches = function.fetches },
	};

	if (is_proved)
		return hooks_prove(
			hooks_define(&renames->hooks, rows, LENGTH(rows), renames, error),
			rename_nothing, error);
	return hooks_add(&renames->hooks, rows, LENGTH(rows), renames, error);
}

static bool follow_kprobes(struct renames *renames, struct error *error)
{
	bool has_names = false, works = false;

	renames->path_limit = PATH_MAX;
	for (size_t i = 0; !has_names && i < LENGTH(function_sets); i++) {
		works = has_names = follow_function(renames, function_sets[i][0], true, error);
		for (size_t k = 1; has_names && k < LENGTH(*function_sets); k++)
			follow_function(renames, function_sets[i][k], false, error);
	}
	for (size_t i = 0; !has_names && i < LENGTH(nameless_functions); i++)
		works |= follow_function(
			renames, (struct function){ .name = nameless_functions[i] }, false, error);
	for (size_t i = 0; works && i < LENGTH(mount_functions); i++)
		follow_function(renames, (struct function){ .name = mount_functions[i] }, false,
				error);
	return works;
}

static bool follow_tracepoints(struct renames *renames, struct error *error)
{
	bool works = false;

	renames->path_limit = hooks_record_paths(&renames->hooks);
	FOR_EACH(const char *const *, name, system_calls, LENGTH(system_calls)) {
		AUTO_FREE char *enter = text_format("syscalls/sys_enter_%s", *name),
			       *exit = text_format("syscalls/sys_exit_%s", *name);
		const struct hook rows[] = {
			{ TRACEPOINT, exit, on_end,
			  .number =
				  renames->path_limit && has_word("rmdir unlink unlinkat", *name) },
			{ TRACEPOINT, enter, on_beginning, .fields = PATH_FIELDS },
		};

		/* Without its name, each file that anyone removes would put every path in doubt. */
		if (renames->path_limit || !starts_with(*name, "unlink"))
			works |= hooks_add(&renames->hooks, rows, LENGTH(rows), renames, error) &&
				 starts_with(*name, "rename");
	}
	return works;
}

/* Old kernels remove no instance while any is being read, so this waits for the session's end. */
static void close_renames(void *context, struct error *error)
{
	struct renames *renames = context;

	stream_close(&renames->stream);
	instance_destroy(&renames->instance, error);
}

struct renames *renames_open(const struct snoop *snoop, struct error *error)
{
	struct renames *renames = allocate(1, sizeof(*renames));

	renames->hooks = (struct hooks){ &renames->instance, &renames->stream,
					 .kretprobe_count = snoop->session->hooks.kretprobe_count };
	session_observe(snoop->session, (struct session_observer){ renames, renames_advance,
								   .close = close_renames });
	if (instance_create(&renames->instance, BUFFER_KB, error) &&
	    stream_open(&renames->stream, renames->instance.directory,
			snoop->options->session.reader, error) &&
	    !(snoop->has_kprobes && follow_kprobes(renames, error)) &&
	    !follow_tracepoints(renames, error))
		fail(error, "-F needs to trace renames, which this kernel cannot do");
	return renames;
}

static void drain(struct renames *renames)
{
	struct stream *stream = &renames->stream;
	uint64_t now = stream_now(stream);
	struct error error = { 0 };

	if (renames->steps_taken) {
		renames->step_count -= renames->steps_taken;
		memmove(renames->steps, renames->steps + renames->steps_taken,
			renames->step_count * sizeof(*renames->steps));
		renames->steps_taken = 0;
	}
	stream_drain(stream, now, &error);
	bool is_incomplete = error.status || stream->garbled != renames->garbled;

	changes_note_loss(&renames->changes, is_incomplete ? now : stream->last_loss);
	renames->garbled = stream->garbled;
	renames->drained_until = now - SETTLING;
}

void renames_advance(void *context, uint64_t time)
{
	struct renames *renames = context;

	if (time > renames->drained_until)
		drain(renames);
	for (; renames->steps_taken < renames->step_count; renames->steps_taken++) {
		const struct step *step = &renames->steps[renames->steps_taken];

		if (step->time > time)
			break;
		if (step->time < renames->changes.last_loss)
			continue;
		/* A rename's beginning vanishes if its two paths do not fit one record. */
		if (!step->is_end)
			changes_begin(&renames->changes, step->kernel_tid, step->keys, step->time);
		else if (!changes_end(&renames->changes, step->kernel_tid, step->time) &&
			 !step->is_removal)
			changes_note(&renames->changes, EVERYTHING, step->time);
	}
}

bool renamed_since(const struct renames *renames, const char *path, uint64_t time)
{
	while (*path) {
		size_t length = strcspn(path, "/");

		if (length && changed_since(&renames->changes, key_of(path, length), time))
			return true;
		path += MAX(length, 1);
	}
	return false;
}
