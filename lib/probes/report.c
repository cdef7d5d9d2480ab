/* From hits to rows. */
#include "probes/trace.h"

static struct hit complete(struct report *report, struct hit hit, const struct origin *origin)
{
	hit.tid = origin->tid;
	hit.comm = origin->has_comm ? origin->comm : NULL;
	hit.page_check = &report->page_check;
	return hit;
}

/* A call's arguments come from its beginning, and its result from its end. */
static void set_arguments(struct report *report, const struct site_hit *beginning,
			  const struct site_hit *end, const struct origin *origin)
{
	const struct site_hit *latest = end ? end : beginning;
	const struct record_layout *layout = beginning->site->layout,
				   *last_layout = latest->site->layout;
	const struct hit first = complete(report, beginning->hit, origin),
			 last = complete(report, latest->hit, origin);
	struct cell *cells = session_cells(report->session), *item = report->arguments;
	size_t column_count = session_table(report->session)->column_count;

	for (size_t i = FIRST_LABEL_COLUMN; i < column_count; i++)
		cells[i].kind = CELL_NONE;
	for (size_t i = 0; i < layout->value_count; i++) {
		const struct value *value = &layout->values[i];
		const struct record_layout *own = value->at_end ? last_layout : layout;
		const struct cell cell =
			value_decode(own, &own->values[i], value->at_end ? &last : &first);

		cells[value->column] = cell;
		*item++ = (struct cell){ .kind = CELL_TEXT,
					 .length = value->label_length,
					 .text = value->label };
		*item++ = cell;
	}
	cells[COLUMN_ARGS] = (struct cell){ .kind = CELL_ARGUMENTS,
					    .length = (uint32_t)(item - report->arguments),
					    .items = report->arguments };
}

static bool passes_filter(struct report *report, const struct origin *origin)
{
	if (!report->filter.count)
		return true;
	session_set_task_cells(report->session, origin);
	enum verdict verdict = filter_judge(&report->filter, session_cells(report->session));

	if (verdict == UNSURE)
		session_count_unjudged(report->session);
	report->filtered += verdict != YES;
	return verdict == YES;
}

static void fold(struct report *report, const struct origin *origin)
{
	const struct cell *stack = &session_cells(report->session)[COLUMN_STACK];
	const struct cell comm = text_cell(origin->has_comm ? origin->comm : NULL);
	struct buffer *line = &report->folded_line;

	line->length = 0;
	cell_write_text(line, &comm, ESCAPE_SEMICOLON);
	if (stack->cut)
		buffer_add_text(line, ";" CUT_MARK);
	for (size_t i = stack->length; i--;) {
		buffer_add_char(line, ';');
		cell_write_text(line, &stack->items[i], ESCAPE_SEMICOLON);
	}
	session_fold(report->session, origin, line);
}

/* Whether a call that has ended makes a row, as far as its times tell. */
static bool is_wanted_pair(struct report *report, const struct site_hit *beginning,
			   const struct site_hit *end)
{
	if (beginning->time < session_last_loss(report->session) || beginning->time > end->time) {
		if (!probe_is_timed(report->options))
			session_count_unpaired(report->session);
		return false;
	}
	bool is_slow = end->time - beginning->time >= report->options->threshold;

	report->finished++;
	report->too_fast += !is_slow;
	return is_slow;
}

static struct cell latency_cell(const struct report *report, const struct site_hit *beginning,
				const struct site_hit *end)
{
	if (!probe_is_timed(report->options))
		return NONE_CELL;
	return end ? number_cell(CELL_MICROSECONDS, end->time - beginning->time) : UNKNOWN_CELL;
}

/* The row's arguments and its stack are in the cells. */
static void put_out(struct report *report, const struct site_hit *beginning,
		    const struct site_hit *end, const struct origin *origin)
{
	const struct row_printer *printer = report->style->printer;
	struct cell *cells = session_cells(report->session);

	cells[COLUMN_NAME] = text_cell(beginning->site->name);
	cells[COLUMN_LAT] = latency_cell(report, beginning, end);
	if (report->options->folded)
		fold(report, origin);
	else if (!printer)
		session_emit(report->session, origin);
	else if (session_take_row(report->session))
		printer->row(printer, report->session, beginning, end, origin);
}

/* An interrupt has nothing to do with the task that it fell on. */
static void disown(struct origin *origin, const char *context)
{
	*origin = (struct origin){ .time = origin->time, .cpu = origin->cpu, .has_comm = true };
	snprintf(origin->comm, sizeof(origin->comm), "%s", context);
}

static void make_row(struct calls *calls, const struct site_hit *beginning,
		     const struct site_hit *end)
{
	struct report *report = (struct report *)calls;
	struct origin origin;

	if ((end && !is_wanted_pair(report, beginning, end)) ||
	    !session_admit(report->session, report->task, report->event, &origin))
		return;
	if (beginning->context)
		disown(&origin, beginning->context);
	set_arguments(report, beginning, end, &origin);
	if (!passes_filter(report, &origin))
		return;
	if (report->wants_stack)
		session_cells(report->session)[COLUMN_STACK] =
			report->follower->stack(report->follower, beginning, &origin);
	put_out(report, beginning, end, &origin);
}

void report_end_round(struct report *report)
{
	report->page_check = (struct page_check){ 0 };
	if (report->follower->after_round)
		report->follower->after_round(report->follower);
}

void report_hit(struct report *report, const struct site_hit *hit, const struct event *event,
		const struct task *task)
{
	bool is_traced = session_judge(report->session, task, event->time) != NO;

	report->event = event;
	report->task = task;
	report->calls.last_loss = session_last_loss(report->session);
	report->hits += is_traced;
	report->other_tasks_hits += !is_traced && !task->ours && !task->before_exec;
	bool may_begin = is_traced && event->time >= report->armed_at;

	if (!hit->site->pairing)
		make_row(&report->calls, hit, NULL);
	else if (hit->owner)
		calls_handle(&report->calls, hit, (struct hitter){ hit->owner, 0, may_begin });
	else
		calls_handle(&report->calls, hit,
			     (struct hitter){ task->kernel_tid, task->kernel_pid, may_begin });
}

/* A call that is open when its thread forks returns in the child too, as fork() itself does. */
static void on_fork(void *context, const struct task *parent, const struct task *child,
		    uint64_t time)
{
	struct report *report = context;

	(void)time;
	if (child->is_leader && task_is_selected(child) != NO && !probe_is_timed(report->options))
		calls_inherit(&report->calls,
			      (struct hitter){ parent->kernel_tid, parent->kernel_pid, true },
			      child->kernel_tid);
}

static void on_forgotten(void *context, const struct task *task)
{
	calls_forget(&((struct report *)context)->calls, task->kernel_tid);
}

static void on_exec(void *context, const struct task *task, pid_t old_kernel_tid, uint64_t time)
{
	(void)old_kernel_tid;
	(void)time;
	on_forgotten(context, task);
}

void report_start(struct report *report, bool in_kernel)
{
	report->calls.report = make_row;
	report->calls.nests = report->style->nests;
	report->wants_stack = probe_wants_stack(report->options);
	/* A call in the kernel outlasts an exec, and a child does not return from its parent's. */
	session_observe(report->session,
			&(struct task_observer){ .context = report,
						 .forked = in_kernel ? NULL : on_fork,
						 .execed = in_kernel ? NULL : on_exec,
						 .forgotten = on_forgotten });
}

static void explain_no_rows(const struct report *report)
{
	if (report->filtered)
		notice("there are no rows: none of %" PRIu64 " hit%s passed the filter",
		       report->filtered, PLURAL(report->filtered));
	else if (report->too_fast)
		notice("there are no rows: %" PRIu64 " finished, but all faster than --slower asks",
		       report->too_fast);
	else if (report->hits && !probe_is_timed(report->options))
		notice("there are no rows: the probes fired, but no call was seen both to begin "
		       "and to return");
	else if (!report->hits && report->other_tasks_hits)
		notice("there are no rows: the probes fired %" PRIu64
		       " time%s, but only in tasks that are not selected",
		       report->other_tasks_hits, PLURAL(report->other_tasks_hits));
	else if (!report->hits && report->follower->explain_silence)
		report->follower->explain_silence(report->follower);
}

void report_finish(const struct report *report)
{
	const struct calls *calls = &report->calls;
	bool is_timed = probe_is_timed(report->options);
	uint64_t accounted =
		(is_timed ? report->finished : calls->ended) + calls->escaped + calls->overflow;

	if (calls->escaped)
		notice("%" PRIu64 " call%s left unseen, with no result or time%s", calls->escaped,
		       PLURAL(calls->escaped),
		       report->options->unsafe ? "" : "; --unsafe follows more of them, at a risk");
	if (calls->overflow)
		notice("left out %" PRIu64 " call%s, as too many were open at once",
		       calls->overflow, PLURAL(calls->overflow));
	if (calls->retries)
		notice("%" PRIu64
		       " start%s came after a fault in the first instruction, and passed "
		       "for the same call resumed",
		       calls->retries, PLURAL(calls->retries));
	if (calls->late_returns)
		notice("%" PRIu64 " return%s came late, as from coroutines that share a stack; an "
		       "earlier row may pair a call with another's return",
		       calls->late_returns, PLURAL(calls->late_returns));
	if (is_timed && calls->begun > accounted)
		notice("%" PRIu64 " of %" PRIu64 " were unfinished, and not timed: %s",
		       calls->begun - accounted, calls->begun, report->style->unfinished);
	else if (calls->begun > accounted)
		notice("%" PRIu64 " of %" PRIu64 " were unfinished, and have no row: %s",
		       calls->begun - accounted, calls->begun, report->style->unfinished);
	if (!session_counts(report->session).rows && !session_output_was_closed(report->session))
		explain_no_rows(report);
}
