/* Setting a run up, and tearing it down. */
#include "session/selection.h"
#include "session/stop.h"
#include "tracefs/sweep.h"
#include "tracefs/tracefs.h"

enum { MAX_FILTERED_THREADS = 32 };

/* The file is emptied only once the trace begins, so a failed start destroys nothing. */
static bool open_output(struct session *session, struct error *error)
{
	const char *path = session->options->output_file;
	struct writer *out = &session->table.out;

	out->impatient = &stop_signalled;
	if (path && (out->fd = open(path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, 0666)) < 0)
		return fail_errno(error, "cannot write to %s", path);
	return fcntl(out->fd, F_GETFD) >= 0 || fail_errno(error, "cannot write the output");
}

bool session_open(struct session *session, bool own_events, struct error *error)
{
	const struct session_options *options = session->options;
	struct instance *instance = &session->instance;

	/* First, so that the command inherits nothing of what follows. */
	if (!open_output(session, error) ||
	    (options->selection.command &&
	     !command_fork(&session->command, options->selection.command, options->output_file,
			   error)))
		return false;
	stop_catch_signals();
	raise_file_limit();

	session->opened = true;
	session->own_events = own_events;
	session->tasks.can_read_proc = proc_is_ours();
	if (!instance_create(instance, options->buffer_kb, error) ||
	    !stream_open(&session->stream, instance->directory, options->reader, error))
		return false;
	session->tasks.stream = &session->stream;
	session->tasks.tracefs = instance->tracefs;
	session->tasks.same_numbers = in_initial_pid_namespace();
	if (!session->tasks.same_numbers && !selection_has_roots(&options->selection))
		notice("we are inside a PID namespace: tasks outside it have no PID here, and show "
		       "?");
	return selection_start(session, own_events, error);
}

bool session_catch_up(struct session *session, struct error *error)
{
	/* trace_pipe rounds times to the nearest microsecond. */
	return stream_drain(&session->stream, stream_now(&session->stream) + MICROSECOND, error);
}

bool session_enable(struct session *session, const char *event, const char *filter,
		    struct error *error)
{
	const struct ids *tids = &session->options->selection.tids;
	AUTO_BUFFER struct buffer whole = { 0 };

	/* The PID list holds whole processes, for any thread can rename another. */
	if (tids->count && tids->count <= MAX_FILTERED_THREADS && session->tasks.same_numbers) {
		buffer_printf(&whole, "(common_pid == %d", session->own_kernel_tid);
		for (size_t i = 0; i < tids->count; i++)
			buffer_printf(&whole, " || common_pid == %d", tids->items[i]);
		buffer_add_char(&whole, ')');
	}
	/* A probe on libc would otherwise feed on our own calls. */
	if (!session->own_events && !(session->kernel_filters && session->tasks.same_numbers))
		buffer_printf(&whole, "%scommon_pid != %d", whole.length ? " && " : "",
			      session->own_kernel_tid);
	if (filter)
		buffer_printf(&whole, whole.length ? " && (%s)" : "%s", filter);
	return (!whole.length ||
		instance_set_event(&session->instance, event, "filter", whole.data, error)) &&
	       instance_set_event(&session->instance, event, "enable", "1", error);
}

bool session_watch_syscall(struct session *session, const char *name, event_handler *handle,
			   struct error *error)
{
	AUTO_FREE char *event = text_format("syscalls/sys_exit_%s", name);
	struct syscall_watch *watch = allocate(1, sizeof(*watch));
	const struct format *format =
		stream_subscribe(&session->stream, event, handle, watch, NULL);

	if (!format) {
		free(watch);
		return false;
	}
	*watch = (struct syscall_watch){ session, name, format_field(format, "ret") };
	return watch->result && instance_set_event(&session->instance, event, "enable", "1", error);
}

static void report_unknowns(const struct session *session)
{
	uint64_t lost = instance_losses(session->instance.directory).count;

	if (lost)
		notice("lost %" PRIu64
		       " event%s; a larger buffer (-b) or a narrower trace would help",
		       lost, PLURAL(lost));
	if (session->counts.unpaired)
		notice("left out %" PRIu64 " call%s whose beginning may have been lost",
		       session->counts.unpaired, PLURAL(session->counts.unpaired));
	if (session->stream.garbled)
		notice("lost %" PRIu64
		       " line%s of trace_pipe that could not be parsed; use --reader raw",
		       session->stream.garbled, PLURAL(session->stream.garbled));
	if (session->counts.unjudged)
		notice("left out %" PRIu64 " row%s that a filter could not judge: the task was "
		       "gone, or a value was unknown or cut",
		       session->counts.unjudged, PLURAL(session->counts.unjudged));
}

int session_close(struct session *session, struct error *error)
{
	if (!session)
		return error_report(error);
	if (session->running)
		report_unknowns(session);
	if (session->opened) {
		stop_disarm();
		stream_close(&session->stream);
		instance_destroy(&session->instance, error);
	}
	command_abandon(&session->command);
	table_close(&session->table, error);
	if (error_report(error))
		return error->status;
	if (session->end_status)
		return session->end_status;
	return stop_signalled ? 0 : session->command.status;
}

bool session_cleanup(struct error *error)
{
	AUTO_CLOSE int tracefs = tracefs_open(error);

	if (tracefs < 0)
		return false;
	size_t count = sweep(tracefs, error);

	notice("removed what %zu dead run%s had left", count, PLURAL(count));
	return !error->status;
}
