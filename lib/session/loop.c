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

	if (session->tasks.left_child_out && session->options->selection.pids.count &&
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
	describe_ids(&line, " for PID ", &options->selection.pids);
	describe_ids(&line, " for TID ", &options->selection.tids);
	describe_ids(&line, " in the namespace of PID ", &options->selection.containers);
	buffer_add_text(&line, ". Ctrl-C to end.");
	give_hints(run);
	stop_arm(openat(session->instance.directory, "events/enable", O_WRONLY | O_CLOEXEC),
		 options->duration);
	session->running = true;
	run->next_report =
		options->interval ? stream_now(&session->stream) + options->interval : UINT64_MAX;

	bool is_repeat = run->tool->has_banner && share_a_file(out->fd, STDERR_FILENO);

	notices_release(is_repeat ? NULL : line.data);
	if (run->tool->begin)
		run->tool->begin(run->tool->context);
	if (!options->count && !run->tool->summarize)
		table_header(&session->table);
	writer_flush(out);
	if (!options->selection.command || stop_time())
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

	session->counts.intervals += session->options->interval != 0;
	run->rows_reported = session->counts.rows;
	if (redraw)
		buffer_add_text(&table->out.pending, CLEAR_SCREEN);
	if (run->tool->summarize)
		run->tool->summarize(run->tool->context);
	else if (session->options->count)
		tally_print_table(&session->tally, table,
				  screen.ws_row > 2 ? screen.ws_row - 2U : SIZE_MAX,
				  session->counts.intervals);
}

/* A task may have forked just before it ended, so the table must be up to date to say so. */
static bool targets_are_gone(struct session *session, struct error *error)
{
	const struct selection *selection = &session->options->selection;
	uint64_t births = session->tasks.births;

	if (selection->command)
		return command_finished(&session->command);
	if ((!session->roots.count && !selection->containers.count) || selection_is_alive(session))
		return false;
	return session_catch_up(session, error) && births == session->tasks.births;
}

/* Returns false if the output has been closed. */
static bool wait_for_more(struct session *session, bool busy)
{
	size_t count = session->watch_count;
	AUTO_FREE struct pollfd *polled = allocate(count + 1, sizeof(*polled));

	for (size_t i = 0; i < count; i++)
		polled[i] = (struct pollfd){ .fd = session->watches[i].fd, .events = POLLIN };
	polled[count].fd = session->table.out.fd;
	stream_wait(&session->stream, polled, count + 1, busy);
	for (size_t i = 0; i < count; i++)
		if (polled[i].revents & POLLIN)
			session->watches[i].ready(session->watches[i].context);
	return !(polled[count].revents & (POLLERR | POLLHUP));
}

/* Returns false after the last round. */
static bool do_round(struct run *run, struct error *error)
{
	struct session *session = run->session;
	struct stream *stream = &session->stream;
	uint64_t delivered = stream->delivered, stopped = stop_time();

	session->round++;
	session->hurried = false;
	bool last = stopped || targets_are_gone(session, error);
	uint64_t horizon = stopped ? stopped - stream->clock_offset
			   : last  ? stream_now(stream) + MICROSECOND
				   : MIN(stream_now(stream) - HOLD_BACK, run->next_report);

	last |= !stream_drain(stream, horizon, error);
	if (run->tool->after_round)
		run->tool->after_round(run->tool->context, last ? UINT64_MAX : horizon);
	last |= session->options->most_rows && session->counts.rows == session->options->most_rows;
	if (!last && horizon == run->next_report) {
		report(run);
		while (run->next_report <= stream_now(stream))
			run->next_report += session->options->interval;
	}
	writer_flush(&session->table.out);
	give_hints(run);
	if (last || session->table.out.failure)
		return false;

	bool busy = stream->delivered != delivered || session->hurried ||
		    run->next_report - MIN(run->next_report, stream_now(stream)) < SECOND / 4;

	return stop_time() || wait_for_more(session, busy);
}

bool session_run(struct session *session, const struct tool *tool, struct error *error)
{
	struct run run = { .session = session, .tool = tool };

	begin(&run);
	while (do_round(&run, error))
		continue;
	/* A last interval with nothing in it would only wipe the one before off the screen. */
	if (!session->counts.intervals || session->counts.rows != run.rows_reported)
		report(&run);
	if (tool->end)
		tool->end(tool->context);
	writer_flush(&session->table.out);
	return !error->status;
}

void session_watch(struct session *session, int fd, void (*ready)(void *context), void *context)
{
	*APPEND(session->watches, session->watch_count) = (struct watch){ fd, ready, context };
}

void session_hurry(struct session *session)
{
	session->hurried = true;
}

uint64_t session_round(const struct session *session)
{
	return session->round;
}

void session_end(struct session *session, int status, const char *format, ...)
{
	AUTO_BUFFER struct buffer message = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&message, format, arguments);
	va_end(arguments);
	stop_now();
	notice("%s", message.data);
	if (!session->end_status)
		session->end_status = status;
}

bool session_is_ending(const struct session *session)
{
	return session->end_status || stop_time();
}
