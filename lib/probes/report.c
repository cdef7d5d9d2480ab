/* From hits to rows, histograms and folded stacks. */
#include "output/histogram.h"
#include "probes/trace.h"

/* A call's arguments come from its beginning, and its result from its end. */
static struct cell decode(struct report *report, const struct site_hit *from, size_t index,
			  const struct origin *origin)
{
	const struct record_layout *layout = from->site->layout;
	struct hit hit = from->hit;

	hit.tid = origin->tid;
	hit.comm = origin->has_comm ? origin->comm : NULL;
	hit.page_check = &report->page_check;
	return value_decode(layout, &layout->values[index], &hit);
}

static void set_arguments(struct report *report, const struct site_hit *beginning,
			  const struct site_hit *end, const struct origin *origin)
{
	const struct record_layout *layout = beginning->site->layout;
	struct cell *cells = session_cells(report->session), *item = report->arguments;
	size_t column_count = session_table(report->session)->column_count;

	for (size_t i = FIRST_LABEL_COLUMN; i < column_count; i++)
		cells[i].kind = CELL_NONE;
	for (size_t i = 0; i < layout->value_count; i++) {
		const struct value *value = &layout->values[i];

		cells[value->column] =
			decode(report, value->at_end && end ? end : beginning, i, origin);
		*item++ = (struct cell){ .kind = CELL_TEXT, .text = value->label };
		*item++ = cells[value->column];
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

static void add_to_histogram(struct report *report, const char *name, uint64_t elapsed)
{
	uint64_t key = hash_text(0, name);
	struct histogram *histogram = map_get(&report->histograms, key);

	if (!histogram) {
		histogram = allocate(1, sizeof(*histogram));
		histogram->name = name;
		map_put(&report->histograms, key, histogram);
	}
	histogram_add(histogram, elapsed);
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
	tally_add(&report->folded, line->data, line->length);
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
	return end ? number_cell(CELL_UNSIGNED, (end->time - beginning->time) / MICROSECOND)
		   : UNKNOWN_CELL;
}

/* The row's arguments and its stack are in the cells. */
static void put_out(struct report *report, const struct site_hit *beginning,
		    const struct site_hit *end, const struct origin *origin)
{
	const struct probe_options *options = report->options;
	const struct row_printer *printer = report->style->printer;
	struct cell *cells = session_cells(report->session);

	cells[COLUMN_NAME] = text_cell(beginning->site->name);
	cells[COLUMN_LAT] = latency_cell(report, beginning, end);
	if (!options->latency && !options->folded && !printer)
		session_emit(report->session, origin);
	else if (!session_take_row(report->session))
		return;
	else if (printer)
		printer->row(printer, report->session, beginning, end, origin);
	else if (options->folded)
		fold(report, origin);
	else if (end)
		add_to_histogram(report, beginning->site->name, end->time - beginning->time);
}

/* Returns the time until which the stack's names are not sure, or 0. */
static uint64_t set_stack(struct report *report, const struct site_hit *beginning,
			  const struct origin *origin)
{
	struct site_follower *follower = report->follower;

	follower->stack_settles_at = 0;
	session_cells(report->session)[COLUMN_STACK] = follower->stack(follower, beginning, origin);
	return follower->stack_settles_at;
}

void report_held_row(struct report *report, const struct site_hit *beginning,
		     const struct site_hit *end, const struct origin *origin)
{
	set_arguments(report, beginning, end, origin);
	set_stack(report, beginning, origin);
	put_out(report, beginning, end, origin);
}

static void make_row(struct calls *calls, const struct site_hit *beginning,
		     const struct site_hit *end)
{
	struct report *report = (struct report *)calls;
	struct origin origin;

	if ((end ? !is_wanted_pair(report, beginning, end) : report->options->latency) ||
	    !session_admit(report->session, report->task, report->event, &origin))
		return;
	set_arguments(report, beginning, end, &origin);
	if (!passes_filter(report, &origin))
		return;
	uint64_t settles_at = report->wants_stack ? set_stack(report, beginning, &origin) : 0;

	if (report->held.first || settles_at > origin.time)
		held_add(&report->held, beginning, end, &origin, settles_at);
	else
		put_out(report, beginning, end, &origin);
}

void report_end_round(struct report *report, uint64_t horizon)
{
	struct site_follower *follower = report->follower;

	held_release(&report->held, report, horizon);
	if (report->held.first)
		session_hurry(report->session);
	report->page_check = (struct page_check){ 0 };
	follower->rows_made_until = MIN(horizon, held_since(&report->held) - 1);
	if (follower->after_round)
		follower->after_round(follower);
}

void report_hit(struct report *report, const struct site_hit *hit, const struct event *event,
		const struct task *task)
{
	bool is_traced = session_judge(report->session, task, event->time) != NO;

	held_release(&report->held, report, event->time);
	report->event = event;
	report->task = task;
	report->hits += is_traced;
	report->other_tasks_hits += !is_traced && !task->ours && !task->before_exec;
	if (!hit->site->pairing)
		make_row(&report->calls, hit, NULL);
	else
		calls_handle(&report->calls, hit,
			     (struct hitter){ task->kernel_tid, task->kernel_pid,
					      is_traced && event->time >= report->armed_at });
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

void report_start(struct report *report)
{
	report->calls.report = make_row;
	report->calls.nests = report->style->nests;
	report->wants_stack = probe_wants_stack(report->options);
	session_observe(report->session, &(struct task_observer){ .context = report,
								  .forked = on_fork,
								  .execed = on_exec,
								  .forgotten = on_forgotten });
}

static int busiest_first(const void *left, const void *right)
{
	const struct histogram *a = *(struct histogram *const *)left,
			       *b = *(struct histogram *const *)right;

	return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

static void print_histograms(struct report *report)
{
	struct table *table = session_table(report->session);
	uint64_t intervals = session_counts(report->session).intervals;
	AUTO_FREE struct histogram **all =
		allocate(report->histograms.count + 1, sizeof(struct histogram *));
	size_t position = 0, count = 0;

	while ((all[count] = map_next(&report->histograms, &position)))
		count++;
	map_free(&report->histograms);
	sort(all, count, sizeof(struct histogram *), busiest_first);
	for (size_t i = 0; i < count; i++) {
		if (table->json)
			histogram_write_json(all[i], report->style->name_column->name, intervals,
					     &table->out);
		else
			histogram_draw(all[i], &table->out);
		histogram_free(all[i]);
	}
	if (!count && !intervals)
		notice("nothing was seen to finish, so there is no histogram");
}

void report_summarize(struct report *report)
{
	if (report->options->folded)
		tally_print_folded(&report->folded, session_output(report->session));
	else
		print_histograms(report);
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
		       "and "
		       "to return");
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
	uint64_t accounted = report->finished + calls->escaped + calls->overflow;

	if (calls->escaped)
		notice("%" PRIu64 " call%s left unseen, with no result or time%s", calls->escaped,
		       PLURAL(calls->escaped),
		       report->options->unsafe ? "" : "; --unsafe follows more of them, at a risk");
	if (calls->overflow)
		notice("left out %" PRIu64 " call%s, as too many were open at once",
		       calls->overflow, PLURAL(calls->overflow));
	if (probe_is_timed(report->options) && calls->begun > accounted)
		notice("%" PRIu64 " of %" PRIu64 " were unfinished, and not timed: %s",
		       calls->begun - accounted, calls->begun, report->style->unfinished);
	if (!session_counts(report->session).rows)
		explain_no_rows(report);
}
