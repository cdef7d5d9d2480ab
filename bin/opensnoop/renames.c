/*
 * A rename's paths may be relative to anything, so only their last parts are compared. Renaming
 * one "a" thus casts doubt on every path through any "a", but on no other.
 */
#include "renames.h"
#include "changes.h"
#include "hooks.h"
#include "repair.h"

enum { BUFFER_KB = 2048 };

/* An event is stamped a little before it can be read. */
#define SETTLING MILLISECOND

/* The numbers are those of the arguments with a struct filename. Without any, all is in doubt. */
struct function {
	const char *name;
	size_t paths[KEYS_PER_CHANGE];
};

/* The first set that works is taken. In each, only the first function must exist. */
static const struct function function_sets[][3] = {
	{ { "do_renameat2", { 2, 4 } }, { "do_rmdir", { 2 } }, { "do_unlinkat", { 2 } } },
	{ { "filename_renameat2", { 2, 4 } },
	  { "filename_rmdir", { 2 } },
	  { "filename_unlinkat", { 2 } } },
};

/*
 * Before Linux 5.11 those functions have no copy of the paths. No harmless call can prove
 * these, but the callers of the first two lie in other files, so they are not inlined.
 */
static const struct function nameless_functions[] = { { .name = "d_move" },
						      { .name = "d_exchange" },
						      { .name = "vfs_rmdir" } };

/* A mount can move or cover any directory, by way of a symbolic link, so it has no useful name. */
static const struct function mount_functions[] = { { .name = "attach_recursive_mnt" },
						   { .name = "umount_tree" } };
static const char *const mount_calls[] = { "mount", "umount", "move_mount", "pivot_root" };

static const char *const system_calls[] = { "rename", "renameat", "renameat2",
					    "rmdir",  "unlink",	  "unlinkat" };

/* The beginning or the end of a change, which the session's stream may not have reached yet. */
struct step {
	uint64_t time, keys[KEYS_PER_CHANGE];
	pid_t kernel_tid;
	bool is_end, is_removal;
};

struct renames {
	struct instance instance;
	struct stream stream;
	struct strings kprobes;
	const char *many_slots;
	size_t path_limit;
	uint64_t drained_until, garbled;
	struct step *steps;
	size_t step_count, steps_taken;
	struct changes changes;
};

struct listener {
	struct renames *renames;
	const struct field *paths[KEYS_PER_CHANGE];
	size_t count;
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

static void on_beginning(void *context, const struct event *event)
{
	const struct listener *listener = context;
	struct renames *renames = listener->renames;
	struct step step = { .time = event->time,
			     .keys = { EVERYTHING, EVERYTHING },
			     .kernel_tid = event_tid(event) };

	for (size_t i = 0; listener->count && i < KEYS_PER_CHANGE; i++)
		step.keys[i] =
			key_of_last_part(renames, event, listener->paths[i % listener->count]);
	*APPEND(renames->steps, renames->step_count) = step;
}

static void on_end(void *context, const struct event *event)
{
	const struct listener *listener = context;
	struct renames *renames = listener->renames;

	*APPEND(renames->steps, renames->step_count) =
		(struct step){ .time = event->time,
			       .kernel_tid = event_tid(event),
			       .is_end = true,
			       .is_removal = listener->count == 1 };
}

static bool enable(struct renames *renames, const char *event, struct error *error)
{
	return instance_set_event(&renames->instance, event, "enable", "1", error);
}

/* Returns false, but no error, if the kernel lacks the events. */
static bool follow(struct renames *renames, const char *beginning, const char *end,
		   size_t most_paths, struct error *error)
{
	struct listener *listener = allocate(1, sizeof(*listener));
	const struct format *format =
		stream_subscribe(&renames->stream, beginning, on_beginning, listener, NULL);

	if (!format) {
		free(listener);
		return false;
	}
	listener->renames = renames;
	FOR_EACH(const struct field *, field, format->fields, format->count)
		if (field->kind == FIELD_STRING && listener->count < most_paths)
			listener->paths[listener->count++] = field;
	return stream_subscribe(&renames->stream, end, on_end, listener, error) &&
	       enable(renames, end, error) && enable(renames, beginning, error);
}

static const char *define(struct renames *renames, const char *kind, const char *place,
			  struct error *error)
{
	return kprobe_define(&renames->instance, &renames->kprobes, kind, "rename", place, error);
}

static bool follow_function(struct renames *renames, const struct function *function,
			    struct error *error)
{
	AUTO_BUFFER struct buffer place = { 0 };
	const char *end = define(renames, renames->many_slots, function->name, error);

	if (!end)
		end = define(renames, FEW_SLOTS, function->name, error);
	buffer_add_text(&place, function->name);
	for (size_t i = 0; i < KEYS_PER_CHANGE && function->paths[i]; i++)
		buffer_printf(&place, " path%zu=+0(+0(%%%s)):string", i,
			      argument_register(function->paths[i]));
	const char *beginning = end ? define(renames, "p", place.data, error) : NULL;

	return beginning && follow(renames, beginning, end, KEYS_PER_CHANGE, error);
}

/* We rename a file that cannot exist, and look for its name among the events. */
static bool sees_names(struct renames *renames, struct error *error)
{
	const uint64_t key = key_of("absent", strlen("absent"));

	if (rename("/proc/self/absent", "/proc/self/absent") == 0 ||
	    !stream_drain(&renames->stream, stream_now(&renames->stream) + MICROSECOND, error))
		return false;
	FOR_EACH(const struct step *, step, renames->steps, renames->step_count)
		if (step->keys[0] == key && step->keys[1] == key)
			return true;
	return false;
}

static bool follow_set(struct renames *renames, const struct function set[static 3],
		       struct error *error)
{
	if (!follow_function(renames, &set[0], error))
		return false;
	if (!sees_names(renames, error)) {
		instance_set(&renames->instance, "events/enable", "0", error);
		return false;
	}
	follow_function(renames, &set[1], error);
	follow_function(renames, &set[2], error);
	return true;
}

static bool follow_kprobes(struct renames *renames, struct error *error)
{
	bool works = false;

	renames->path_limit = PATH_MAX;
	for (size_t i = 0; !works && i < LENGTH(function_sets); i++)
		works = follow_set(renames, function_sets[i], error);
	bool has_names = works;

	for (size_t i = 0; !has_names && i < LENGTH(nameless_functions); i++)
		works |= follow_function(renames, &nameless_functions[i], error);
	for (size_t i = 0; works && i < LENGTH(mount_functions); i++)
		follow_function(renames, &mount_functions[i], error);
	return works;
}

static bool follow_call(struct renames *renames, const char *name, size_t most_paths,
			struct error *error)
{
	AUTO_FREE char *beginning = text_format("syscalls/sys_enter_%s", name);
	AUTO_FREE char *end = text_format("syscalls/sys_exit_%s", name);

	return follow(renames, beginning, end, most_paths, error);
}

static bool follow_tracepoints(struct renames *renames, enum reader reader, struct error *error)
{
	bool works = false;

	renames->path_limit = tracepoints_record_paths(&renames->instance, reader, error);
	/* Without its name, each file that anyone removes would put every path in doubt. */
	for (size_t i = 0; i < LENGTH(system_calls); i++)
		if (renames->path_limit || !starts_with(system_calls[i], "unlink"))
			works |= follow_call(renames, system_calls[i], KEYS_PER_CHANGE, error);
	for (size_t i = 0; i < LENGTH(mount_calls); i++)
		follow_call(renames, mount_calls[i], 0, error);
	return works;
}

struct renames *renames_open(const struct snoop *snoop, struct error *error)
{
	struct renames *renames = allocate(1, sizeof(*renames));
	enum reader reader = snoop->options->session.reader;

	renames->many_slots = hooks_many_slots(&snoop->needs);
	if (!instance_create(&renames->instance, BUFFER_KB, error) ||
	    !stream_open(&renames->stream, renames->instance.directory, reader, error))
		return renames;
	if (!(snoop->has_kprobes && follow_kprobes(renames, error)) &&
	    !follow_tracepoints(renames, reader, error))
		fail(error, "-F needs to trace renames, which this kernel cannot do");
	return renames;
}

void renames_stop(struct renames *renames)
{
	stream_close(&renames->stream);
}

void renames_close(struct renames *renames, struct error *error)
{
	instance_destroy(&renames->instance, error);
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

void renames_advance(struct renames *renames, uint64_t time)
{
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
