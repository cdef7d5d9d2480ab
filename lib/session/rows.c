/* From an event to a row: who caused it, and the columns that every tracer has. */
#include "session/selection.h"

#include <time.h>

enum { WALL_SIZE = 96 };

const struct column common_columns[COMMON_COLUMNS] = {
	[COLUMN_TIME] = { "TIME", 16, "seconds on the monotonic clock" },
	[COLUMN_WALL] = { "WALL", 31, "local date and time, in ISO 8601" },
	[COLUMN_COMM] = { "COMM", 16, "the task's name" },
	[COLUMN_PID] = { "PID", 7, "the process" },
	[COLUMN_TID] = { "TID", 7, "the thread" },
	[COLUMN_NSPID] = { "NSPID", 7, "the process, as its own PID namespace numbers it" },
	[COLUMN_UID] = { "UID", 6, "the real user id" },
	[COLUMN_CPU] = { "CPU", 3, "the processor" },
	[COLUMN_CONTAINER] = { "CONTAINER", 12, "the container's short id or hostname" },
};

bool session_prepare(struct session *session, const struct session_options *options,
		     const struct column *columns, size_t count, const char *defaults,
		     const char *count_key, struct error *error)
{
	struct table *table = &session->table;
	struct table_options asked = options->table;
	const char *list = asked.columns.data ? asked.columns.data : "+";

	session->options = options;
	session->columns = allocate(COMMON_COLUMNS + count, sizeof(*columns));
	session->cells = allocate(COMMON_COLUMNS + count, sizeof(*session->cells));
	memcpy(session->columns, common_columns, sizeof(common_columns));
	memcpy(session->columns + COMMON_COLUMNS, columns, count * sizeof(*columns));

	asked.columns = (struct buffer){ 0 };
	buffer_printf(&asked.columns, "%s,%s,%s", options->timestamps ? "TIMEs" : "",
		      *list != '+'     ? ""
		      : options->count ? count_key
				       : defaults,
		      list);
	table_open(table, session->columns, COMMON_COLUMNS + count, "", &asked, error);
	buffer_free(&asked.columns);
	session->wants_wall = table_shows(table, COLUMN_WALL);
	session->wants_details = table_shows(table, COLUMN_UID) || table_shows(table, COLUMN_NSPID);
	session->wants_container = table_shows(table, COLUMN_CONTAINER);
	return !error->status;
}

/* No event tells of these, so they are read from /proc: once a round for each busy task. */
static void read_details(const struct session *session, struct task *task)
{
	struct process_status status;

	task->details_round = session->round;
	if (!session->tasks.can_read_proc || !task->tid)
		return;
	task->has_details = session->wants_details && process_status(task->tid, &status);
	if (task->has_details) {
		task->uid = status.uid;
		task->ns_pid = status.ns_pids[status.levels - 1];
	}
	char name[CONTAINER_SIZE];

	if (session->wants_container && container_name(task->tid, name)) {
		memcpy(task->container, name, sizeof(name));
		task->has_container = true;
	}
}

bool session_admit(struct session *session, struct task *task, const struct event *event,
		   struct origin *origin)
{
	enum verdict verdict = session->running ? selection_judge(session, task, event->time) : NO;

	session->unjudged += verdict == UNSURE;
	if (verdict != YES)
		return false;
	if ((session->wants_details || session->wants_container) &&
	    task->details_round != session->round)
		read_details(session, task);
	origin->time = event->time;
	origin->cpu = event->cpu;
	origin->pid = task->pid;
	origin->tid = task->tid;
	origin->ns_pid = task->ns_pid;
	origin->uid = task->uid;
	origin->has_uid = task->has_details;
	origin->has_comm = task->named_from <= event->time;
	origin->has_container = task->has_container;
	memcpy(origin->comm, task->comm, COMM_SIZE);
	if (task->has_container)
		memcpy(origin->container, task->container, CONTAINER_SIZE);
	return true;
}

static void format_wall(const struct session *session, uint64_t time, char text[static WALL_SIZE])
{
	struct timespec now;
	struct tm local;

	clock_gettime(CLOCK_REALTIME, &now);
	uint64_t wall = now.tv_sec * SECOND + now.tv_nsec - (stream_now(&session->stream) - time);

	localtime_r(&(time_t){ (time_t)(wall / SECOND) }, &local);
	int zone = (int)(local.tm_gmtoff / 60);

	snprintf(text, WALL_SIZE, "%d-%02d-%02dT%02d:%02d:%02d.%06" PRIu64 "%c%02d:%02d",
		 local.tm_year + 1900, local.tm_mon + 1, local.tm_mday, local.tm_hour, local.tm_min,
		 local.tm_sec, wall % SECOND / MICROSECOND, zone < 0 ? '-' : '+', abs(zone) / 60,
		 abs(zone) % 60);
}

bool session_take_row(struct session *session)
{
	if (session->options->most_rows && session->rows == session->options->most_rows)
		return false;
	session->rows++;
	return true;
}

void session_set_task_cells(struct session *session, const struct origin *origin)
{
	session->cells[COLUMN_COMM] = text_cell(origin->has_comm ? origin->comm : NULL);
	session->cells[COLUMN_PID] = id_cell(origin->pid);
	session->cells[COLUMN_TID] = id_cell(origin->tid);
	session->cells[COLUMN_CPU] = number_cell(CELL_UNSIGNED, origin->cpu);
}

void session_emit(struct session *session, const struct origin *origin)
{
	struct cell *cells = session->cells;
	char wall[WALL_SIZE];

	if (!session_take_row(session))
		return;
	cells[COLUMN_TIME] = number_cell(CELL_SECONDS, origin->time);
	session_set_task_cells(session, origin);
	if (session->wants_details) {
		cells[COLUMN_NSPID] = id_cell(origin->ns_pid);
		cells[COLUMN_UID] =
			number_cell(origin->has_uid ? CELL_UNSIGNED : CELL_UNKNOWN, origin->uid);
	}
	if (session->wants_container)
		cells[COLUMN_CONTAINER] = !origin->has_container ? UNKNOWN_CELL
					  : *origin->container	 ? text_cell(origin->container)
								 : NONE_CELL;
	if (session->wants_wall) {
		format_wall(session, origin->time, wall);
		cells[COLUMN_WALL] = text_cell(wall);
	}
	if (session->options->count) {
		session->key.length = 0;
		table_format(&session->table, cells, &session->key);
		tally_add(&session->tally, session->key.data, session->key.length);
	} else {
		table_row(&session->table, cells);
	}
}
