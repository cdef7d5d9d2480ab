/* The main loop: rounds of draining the stream, until something ends the trace. */
#include "session/selection.h"
#include "session/stop.h"

#include <sys/ioctl.h>

/* An event is stamped a little before it can be read, so the newest ones wait for a round. */
#define HOLD_BACK (2 * MILLISECOND)
#define CLEAR_SCREEN "\033[H\033[2J"

struct run {
	struct session *session;
	const struct tool *tool;
	uint64_t next_report, rows_reported;
	bool warned_of_loss, hinted_at_children;
};

static void describe_ids(struct buffer *line, const char *title, const struct ids *ids)
{
	for (size_t i = 0; i < MIN(ids->count, 8); i++)
		buffer_printf(line, "%s%d", i ? "," : title, ids->items[i]);
	if (ids->count > 8)
		buffer_printf(line, " and %zu more", ids->count - 8);
}

static bool share_a_file(int a, int b)
{
	struct stat first, second;

	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && same_inode(&first, &second);
}

static void give_hints(struct run *run)
{
	const struct session *session = run->session;

	if (session->tasks.left_child_out && session->options->scope.pids.count &&
	    !run->hinted_at_children) {
		run->hinted_at_children = true;
		notice("the target has child processes, which are not shown; add --children for "
		       "them");
	}
	if (session->stream.blind_until && !run->warned_of_loss) {
		run->warned_of_loss = true;
		notice("some events are missing here; the total follows at the end");
	}
}

static void write_compat_banner(const struct run *run)
{
	const char *subject = run->tool->compat_subject,
		   *seconds = run->session->options->duration_text;
	struct buffer *out = &run->session->table.out.pending;

	buffer_add_text(out, "Tracing ");
	escape(out, subject, strlen(subject), 0);
	if (seconds)
		buffer_printf(out, " for %s seconds (buffered)...\n", seconds);
	else
		buffer_add_text(out, ". Ctrl-C to end.\n");
	if (run->session->compat_header)
		buffer_add_text(out, run->session->compat_header);
}

static void begin(struct run *run)
{
	struct session *session = run->session;
	const struct session_options *options = session->options;
	struct writer *out = &session->table.out;
	AUTO_BUFFER struct buffer line = { 0 };
	struct stat file;

	if (options->output_file && fstat(out->fd, &file) == 0 && S_ISREG(file.st_mode) &&
	    ftruncate(out->fd, 0) != 0)
		out->failure = errno;
	buffer_printf(&line, "Tracing %s", run->tool->subject);
	describe_ids(&line, " for PID ", &options->scope.pids);
	describe_ids(&line, " for TID ", &options->scope.tids);
	describe_ids(&line, " in the namespace of PID ", &options->scope.containers);
	buffer_add_text(&line, ". Ctrl-C to end.");
	give_hints(run);
	stop_arm(openat(session->instance.directory, "events/enable", O_WRONLY | O_CLOEXEC),
		 options->duration);
	session->running = true;
	run->next_report =
		options->interval ? stream_now(&session->stream) + options->interval : UINT64_MAX;

	/* perf-tools says this on stdout, and nobody needs it twice in one place. */
	notices_release(options->compat && share_a_file(out->fd, STDERR_FILENO) ? NULL : line.data);
	if (options->compat)
		write_compat_banner(run);
	if (!options->count && !run->tool->summarize)
		table_header(&session->table);
	writer_flush(out);
	if (!options->scope.command || stop_time())
		return;
	command_release(&session->command);
	if (run->tool->after_release)
		run->tool->after_release(run->tool->context);
}

static void report(struct run *run)
{
	struct session *session = run->session;
	struct table *table = &session->table;
	struct winsize screen = { 0 };
	bool redraw = session->options->interval && !table->json &&
		      ioctl(table->out.fd, TIOCGWINSZ, &screen) == 0;

	session->reports += session->options->interval != 0;
	run->rows_reported = session->rows;
	if (redraw)
		buffer_add_text(&table->out.pending, CLEAR_SCREEN);
	if (run->tool->summarize)
		run->tool->summarize(run->tool->context);
	else if (session->options->count)
		tally_print_table(&session->tally, table,
				  screen.ws_row > 2 ? screen.ws_row - 2U : SIZE_MAX,
				  session->reports);
}

/* A task may have forked just before it ended, so the table must be up to date to say so. */
static bool targets_are_gone(struct session *session, struct error *error)
{
	const struct scope *scope = &session->options->scope;
	uint64_t births = session->tasks.births;

	if (scope->command)
		return command_finished(&session->command);
	if ((!session->roots.count && !scope->containers.count) || selection_is_alive(session))
		return false;
	return session_catch_up(session, error) && births == session->tasks.births;
}

/* Returns false after the last round. */
static bool do_round(struct run *run, struct error *error)
{
	struct session *session = run->session;
	struct stream *stream = &session->stream;
	uint64_t delivered = stream->delivered, stopped = stop_time();

	session->round++;
	bool last = stopped || targets_are_gone(session, error);
	uint64_t horizon = stopped ? stopped - stream->clock_offset
			   : last  ? stream_now(stream) + MICROSECOND
				   : MIN(stream_now(stream) - HOLD_BACK, run->next_report);

	last |= !stream_drain(stream, horizon, error);
	if (run->tool->after_round)
		run->tool->after_round(run->tool->context, last ? UINT64_MAX : horizon);
	last |= session->options->most_rows && session->rows == session->options->most_rows;
	if (!last && horizon == run->next_report) {
		report(run);
		while (run->next_report <= stream_now(stream))
			run->next_report += session->options->interval;
	}
	writer_flush(&session->table.out);
	give_hints(run);
	if (last || session->table.out.failure)
		return false;

	bool busy = stream->delivered != delivered || session->tool_is_waiting ||
		    run->next_report - MIN(run->next_report, stream_now(stream)) < SECOND / 4;

	return stop_time() || stream_wait(stream, session->table.out.fd, busy);
}

bool session_run(struct session *session, const struct tool *tool, struct error *error)
{
	struct run run = { .session = session, .tool = tool };

	begin(&run);
	while (do_round(&run, error))
		continue;
	/* A last interval with nothing in it would only wipe the one before off the screen. */
	if (!session->reports || session->rows != run.rows_reported)
		report(&run);
	if (session->options->compat)
		buffer_add_text(&session->table.out.pending, "\nEnding tracing...\n");
	writer_flush(&session->table.out);
	return !error->status;
}
