/* From hits to rows. */
#include "probes/rows.h"

static struct hit complete(struct trace *trace, struct hit hit, const struct origin *origin)
{
	hit.tid = origin->tid;
	hit.comm = origin->has_comm ? origin->comm : NULL;
	hit.page_check = &trace->page_check;
	return hit;
}

void row_clear_arguments(struct trace *trace)
{
	for (size_t i = FIRST_LABEL_COLUMN; i < trace->session->table.column_count; i++)
		trace->session->cells[i].kind = CELL_NONE;
}

void row_set_arguments(struct trace *trace, const struct site_hit *beginning,
		       const struct site_hit *end, const struct origin *origin)
{
	const struct site_hit *latest = end ? end : beginning;
	const struct record_layout *layout = beginning->site->layout,
				   *last_layout = latest->site->layout;
	const struct hit first = complete(trace, beginning->hit, origin),
			 last = complete(trace, latest->hit, origin);
	struct cell *cells = trace->session->cells, *item = trace->arguments;

	trace->address_names.hit = latest;
	trace->address_names.origin = origin;
	row_clear_arguments(trace);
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
					    .length = (uint32_t)(item - trace->arguments),
					    .items = trace->arguments };
}

bool row_passes_filter(struct trace *trace, const struct origin *origin)
{
	if (!trace->filter.count)
		return true;
	session_set_task_cells(trace->session, origin);
	enum verdict verdict = filter_judge(&trace->filter, trace->session->cells);

	if (verdict == UNSURE)
		trace->session->counts.unjudged++;
	trace->filtered += verdict != YES;
	return verdict == YES;
}

void row_name_stack(struct trace *trace, struct row *row)
{
	if (trace->wants_stack && row->beginning)
		row->stack = trace->plan->kind->name_stack(trace, row->beginning, &row->origin);
}

void row_put_out(struct trace *trace, const struct row *row)
{
	static const char *const states[] = { "ended", "running", "abandoned" };
	struct cell *cells = trace->session->cells;

	cells[COLUMN_NAME] = text_cell(row->site->name);
	cells[COLUMN_LAT] = row->latency;
	cells[COLUMN_STACK] = row->stack;
	cells[COLUMN_STATE] =
		row->latency.kind <= CELL_NONE ? row->latency : text_cell(states[row->state]);
	if (trace->options->folded)
		session_fold(trace->session, &row->origin, &row->stack);
	else if (!trace->print_row)
		session_emit(trace->session, &row->origin);
	else if (session_take_row(trace->session))
		trace->print_row(trace, row->beginning, row->end, &row->origin);
}

/* An interrupt has nothing to do with the task that it fell on. */
bool row_admit(struct trace *trace, const struct site_hit *hit, struct origin *origin)
{
	if (!session_admit(trace->session, trace->task, trace->event, origin))
		return false;
	if (hit->context) {
		*origin = (struct origin){ .time = origin->time,
					   .cpu = origin->cpu,
					   .has_comm = true };
		snprintf(origin->comm, sizeof(origin->comm), "%s", hit->context);
	}
	return true;
}

/* If the call's row comes only when its process has ended, the mappings must be known by then. */
static bool admit_call(void *context, const struct site_hit *hit, struct origin *origin)
{
	struct trace *trace = context;

	if (!row_admit(trace, hit, origin))
		return false;
	if (trace->wants_stack && trace->options->unfinished && origin->pid != trace->last_named)
		trace->plan->kind->name_stack(trace, hit, origin);
	trace->last_named = origin->pid;
	return true;
}

static bool shares_stack(void *context, enum sharing_sign sign)
{
	struct trace *trace = context;

	return trace->plan->kind->shares_stack(trace, sign);
}

static struct cell latency_cell(const struct trace *trace, const struct site_hit *beginning,
				const struct site_hit *end)
{
	if (!probe_is_timed(trace->options))
		return NONE_CELL;
	return end ? number_cell(CELL_MICROSECONDS, end->time - beginning->time) : UNKNOWN_CELL;
}

static void make_row(void *context, const struct site_hit *beginning, const struct site_hit *end,
		     struct call *call)
{
	struct trace *trace = context;
	struct row row;

	if (beginning->site->span) {
		spans_take(trace, beginning, end);
		return;
	}
	if (end ? !unfinished_allows_row(trace, call)
		: trace->is_over || (trace->options->unfinished && !trace->options->slower))
		return;
	bool is_too_fast = end && end->time - beginning->time < trace->options->threshold;

	trace->too_fast += is_too_fast;
	if (is_too_fast || !row_admit(trace, beginning, &row.origin))
		return;
	row_set_arguments(trace, beginning, end, &row.origin);
	if (!row_passes_filter(trace, &row.origin))
		return;
	row.site = beginning->site;
	row.state = STATE_ENDED;
	row.latency = latency_cell(trace, beginning, end);
	row.stack = UNKNOWN_CELL;
	row.beginning = beginning;
	row.end = end;
	row_name_stack(trace, &row);
	row_put_out(trace, &row);
}

void trace_hit(struct trace *trace, const struct site_hit *hit, const struct event *event,
	       const struct task *task, struct frames *frames)
{
	struct pairing *pairing = &trace->pairing;
	bool is_traced = session_judge(trace->session, task) != NO;
	bool is_shared = hit->site->frame.has_stack_pointer && trace->plan->kind->has_shared_stacks;

	trace->event = event;
	trace->task = task;
	trace->now = event->time;
	trace->hits += is_traced && hit->site->span != SPAN_ENDS;
	trace->other_tasks_hits += !is_traced && !task->ours && !task->before_exec;
	if (!hit->site->pairing) {
		make_row(trace, hit, NULL, NULL);
		return;
	}
	if (!frames)
		frames = task_state(task, is_shared ? &pairing->of_process : &pairing->of_thread);
	frames_handle(pairing, frames, hit, task->kernel_tid,
		      (is_traced || hit->site->span == SPAN_ENDS) &&
			      event->time >= trace->armed_at && !trace->is_over);
}

static void explain_no_rows(const struct trace *trace)
{
	if (trace->filtered)
		notice("there are no rows: none of %" PRIu64 " hit%s passed the filter",
		       trace->filtered, PLURAL(trace->filtered));
	else if (trace->too_fast)
		notice("there are no rows: %" PRIu64 " finished, but all faster than --slower asks",
		       trace->too_fast);
	else if (trace->hits && !probe_is_timed(trace->options))
		notice("there are no rows: the probes fired, but no call was seen both to begin "
		       "and to return");
	else if (!trace->hits && trace->other_tasks_hits)
		notice("there are no rows: the probes fired %" PRIu64
		       " time%s, but only in tasks that are not selected",
		       trace->other_tasks_hits, PLURAL(trace->other_tasks_hits));
	else if (!trace->hits)
		trace->plan->kind->explain_silence(trace);
}

static void report_end(void *context)
{
	struct trace *trace = context;
	const struct pairing *pairing = &trace->pairing;

	unfinished_report(trace);
	if (pairing->retries)
		notice("%" PRIu64 " start%s came after a fault in the first instruction, and "
		       "passed for the same call resumed",
		       pairing->retries, PLURAL(pairing->retries));
	if (pairing->has_learned_late)
		notice("a return came late, as from coroutines that share a stack; an earlier row "
		       "may pair a call with another's return");
	if (session_is_empty(trace->session) && !trace->pause_count &&
	    !(trace->options->unfinished && trace->hits))
		explain_no_rows(trace);
}

static void after_round(void *context, uint64_t horizon)
{
	struct trace *trace = context;

	(void)horizon;
	trace->page_check = (struct page_check){ 0 };
	if (trace->session->counts.rows)
		pipeline_find(&trace->pipeline, trace->session);
}

void report_start(struct trace *trace)
{
	trace->wants_stack = probe_wants_stack(trace->options);
	trace->pairing.report = make_row;
	trace->pairing.admit = admit_call;
	trace->pairing.shares_stack = trace->plan->kind->shares_stack ? shares_stack : NULL;
	trace->pairing.context = trace;
	pairing_start(&trace->pairing, &trace->session->tasks.table);
	if (trace->options->until.count)
		spans_start(trace);
	if (probe_is_timed(trace->options))
		unfinished_start(trace);
	pipeline_find(&trace->pipeline, trace->session);
	session_observe(trace->session,
			(struct session_observer){ trace, after_round, .end = report_end });
}
