/*
 * The calls and spans that have not ended: rows for them with --unfinished, and otherwise a notice
 * of the longest. With --until only the spans count, and not the calls that begin or end them.
 */
#include "probes/beginning.h"
#include "probes/rows.h"

/* A call may be on a fiber, which can go on in another thread when its own has exited. */
#define FIBER_GRACE SECOND

/* What has been printed of a call. It is kept even when abandoned, if it could yet come back. */
enum told { TOLD_NOTHING, TOLD_RUNNING, TOLD_ABANDONED };

static bool is_of_spans(const struct trace *trace)
{
	return trace->options->until.count;
}

static struct calls *timed_calls(struct trace *trace)
{
	return is_of_spans(trace) ? &trace->spans.calls : &trace->pairing.calls;
}

static uint64_t gone_at(const struct trace *trace, struct call *call)
{
	return is_of_spans(trace) ? 0 : beginning_of(call)->gone_at;
}

static void recall(struct trace *trace, struct call *call, struct row *row)
{
	if (is_of_spans(trace)) {
		row_clear_arguments(trace);
		spans_recall(trace, call, row);
		return;
	}
	const struct site_hit *hit = &beginning_of(call)->hit;

	*row = (struct row){ hit->site, beginning_origin(&trace->pairing, call), .beginning = hit };
	row_set_arguments(trace, hit, NULL, &row->origin);
}

static void keep_if_long(struct trace *trace, const struct row *row)
{
	struct long_call *longest = trace->longest;
	size_t place = LONGEST_NAMED - 1;
	struct buffer text = { 0 };

	buffer_printf(&text, "%s ", row->site->name);
	cell_write_text(&text, &trace->session->cells[COLUMN_ARGS], 0);
	buffer_printf(&text, "%s(thread %d, %.3g s)", ends_with(text.data, " ") ? "" : " ",
		      row->origin.tid, (double)row->latency.number / (double)SECOND);
	free(longest[place].text);
	for (; place && longest[place - 1].age < row->latency.number; place--)
		longest[place] = longest[place - 1];
	longest[place] = (struct long_call){ row->latency.number, text.data };
}

static void tell(struct trace *trace, struct call *call, enum state state, uint64_t now)
{
	const struct probe_options *options = trace->options;
	uint64_t known_at = state == STATE_ABANDONED && gone_at(trace, call)
				    ? MIN(gone_at(trace, call), now)
				    : now;
	uint64_t age = known_at - MIN(call->began, known_at);
	enum told told = state == STATE_RUNNING ? TOLD_RUNNING : TOLD_ABANDONED;
	struct row row;

	if (call->told >= told)
		return;
	call->told = (uint8_t)told;
	if (age < options->threshold ||
	    (!options->unfinished && age <= trace->longest[LONGEST_NAMED - 1].age))
		return;
	recall(trace, call, &row);
	row.state = state;
	row.latency = number_cell(CELL_MICROSECONDS, age);
	if (!row_passes_filter(trace, &row.origin))
		return;
	if (!options->unfinished) {
		keep_if_long(trace, &row);
		return;
	}
	/* The callers of an abandoned call may be long gone. */
	row.origin.time = state == STATE_RUNNING ? now : call->began;
	row_name_stack(trace, &row);
	row.origin.time = now;
	row_put_out(trace, &row);
}

/* What is settled only after the end was still running at the end. */
static void on_abandoned(void *context, struct call *call)
{
	struct trace *trace = context;

	if (trace->is_over)
		tell(trace, call, STATE_RUNNING, trace->ended_at);
	else
		tell(trace, call, STATE_ABANDONED, trace->now);
	trace->running += trace->is_over && call->told == TOLD_RUNNING;
}

bool unfinished_allows_row(struct trace *trace, struct call *call)
{
	const struct probe_options *options = trace->options;

	if (trace->is_over) {
		tell(trace, call, STATE_RUNNING, trace->ended_at);
		trace->running++;
		trace->returned_late++;
		return false;
	}
	return !options->unfinished || (options->slower && !(options->session.count && call->told));
}

static bool can_be_judged(struct trace *trace, const struct call *call)
{
	return !call->may_have_escaped && !calls_is_lost(timed_calls(trace), call);
}

/* A kretprobe that had no slot leaves its call open for good, and we cannot tell which. */
static void check_for_misses(struct trace *trace)
{
	uint64_t misses =
		trace->plan->kind->in_kernel && trace->options->unfinished && !trace->is_over
			? hooks_count_misses(&trace->session->hooks)
			: 0;

	if (misses > trace->misses)
		trace->pairing.calls.blind_until = trace->spans.calls.blind_until =
			stream_now(&trace->session->stream);
	trace->misses = MAX(trace->misses, misses);
}

/*
 * An exception leaves a call without an event, so the process is asked whether it is still there.
 * If not, it may also have returned a moment ago, which the events up to now will show.
 */
static void look_for(struct trace *trace, struct call *call)
{
	const struct site_kind *kind = trace->plan->kind;

	if (is_of_spans(trace) || !kind->has_left || !trace->options->unfinished ||
	    beginning_of(call)->gone_at)
		return;
	const struct origin origin = beginning_origin(&trace->pairing, call);

	if (kind->has_left(trace, &beginning_of(call)->hit, &origin))
		beginning_of(call)->gone_at = stream_now(&trace->session->stream);
}

/* The open calls are in the order of their beginnings, so only those that are due are looked at. */
static void tell_of_slow_calls(struct trace *trace, uint64_t horizon)
{
	struct calls *calls = timed_calls(trace);
	uint64_t limit = trace->options->threshold;
	struct call *first_unsettled = NULL, *call = calls->next_due;

	if (call && call->began + limit <= horizon)
		check_for_misses(trace);
	for (; call && call->began + limit <= horizon; call = call->newer) {
		if (call->told || !can_be_judged(trace, call))
			continue;
		look_for(trace, call);
		if (gone_at(trace, call) <= horizon)
			tell(trace, call, gone_at(trace, call) ? STATE_ABANDONED : STATE_RUNNING,
			     horizon);
		else if (!first_unsettled)
			first_unsettled = call;
	}
	calls->next_due = first_unsettled ? first_unsettled : call;
	if (calls->next_due && calls->next_due->began + limit < horizon + SECOND / 4)
		trace->session->is_hurried = true;
}

static void tell_of_orphans(struct trace *trace, uint64_t horizon)
{
	trace->orphans_due = 0;
	for (struct call *call = trace->pairing.calls.oldest; call; call = call->newer) {
		uint64_t time = gone_at(trace, call);

		if (time && time + FIBER_GRACE > horizon)
			trace->orphans_due = horizon + FIBER_GRACE;
		else if (time && can_be_judged(trace, call))
			tell(trace, call, STATE_ABANDONED, horizon);
	}
}

static void after_round(void *context, uint64_t horizon)
{
	struct trace *trace = context;
	const struct probe_options *options = trace->options;
	uint64_t paused_at = trace->paused_at ? *trace->paused_at : 0;

	trace->now = MAX(trace->now, trace->session->horizon);
	if (horizon != UINT64_MAX && options->unfinished && options->slower &&
	    !options->session.count && !paused_at)
		tell_of_slow_calls(trace, horizon);
	if (trace->orphans_due && trace->orphans_due <= trace->now)
		tell_of_orphans(trace, trace->now);
}

static void after_last_round(void *context)
{
	struct trace *trace = context;
	struct calls *calls = timed_calls(trace);
	bool has_doubts = false;

	task_table_tidy(&trace->session->tasks.table, NEVER);
	check_for_misses(trace);
	for (struct call *call = calls->oldest; call; call = call->newer) {
		if (can_be_judged(trace, call))
			look_for(trace, call);
		has_doubts |= gone_at(trace, call) > trace->session->horizon;
	}
	trace->ended_at = trace->session->horizon;
	trace->is_over = true;
	/* If our output has held us up, the probes are off by now, and a return would go unseen. */
	bool sees_returns = has_doubts && trace_is_armed(trace);

	if (sees_returns)
		stream_catch_up(&trace->session->stream, &(struct error){ 0 });
	for (struct call *call = calls->oldest; call; call = call->newer) {
		bool is_gone = call->told == TOLD_ABANDONED ||
			       (gone_at(trace, call) && (sees_returns || !has_doubts));

		if (!can_be_judged(trace, call))
			continue;
		tell(trace, call, is_gone ? STATE_ABANDONED : STATE_RUNNING, trace->ended_at);
		trace->running += !is_gone;
	}
}

/* A goroutine is no thread's. */
static void on_thread_exit(void *context, const struct task *task, uint64_t time)
{
	struct trace *trace = context;
	const struct frames *frames = task_state(task, &trace->pairing.of_process);
	size_t position = 0;

	for (struct call *newest; (newest = calls_next(&frames->calls, &position));) {
		for (struct call *call = newest; call; call = call->outer) {
			struct beginning *beginning = beginning_of(call);

			if (call->kernel_tid != task->kernel_tid || beginning->gone_at ||
			    trace->is_over || beginning->hit.site->frame.has_goroutine)
				continue;
			beginning->gone_at = time;
			trace->orphans_due =
				trace->orphans_due ? trace->orphans_due : time + FIBER_GRACE;
		}
	}
}

static void on_program_end(void *context, const struct task *task, uint64_t time)
{
	struct trace *trace = context;

	trace->now = time;
	frames_clear(&trace->pairing, task_state(task, &trace->pairing.of_process));
}

void unfinished_start(struct trace *trace)
{
	struct calls *calls = timed_calls(trace);

	calls->abandoned = on_abandoned;
	calls->context = trace;
	if (!is_of_spans(trace))
		trace->pairing.origin_size = origin_size(trace->session);
	if (!is_of_spans(trace) && trace->plan->kind->has_shared_stacks)
		task_table_observe(&trace->session->tasks.table,
				   (struct task_observer){ trace, .execed = on_program_end,
							   .exited = on_thread_exit,
							   .ended = on_program_end });
	session_observe(trace->session, (struct session_observer){ trace, after_round,
								   .finish = after_last_round });
}

static void name_the_longest(const struct trace *trace)
{
	AUTO_BUFFER struct buffer list = { 0 };

	FOR_EACH(const struct long_call *, call, trace->longest, LONGEST_NAMED)
		if (call->text)
			buffer_printf(&list, "%s%s", list.length ? "; " : "", call->text);
	if (list.length)
		notice("the longest of those: %s; --unfinished gives each a row", list.data);
}

/* A return whose call was lost is a missing row, unless only the time of the call was wanted. */
void unfinished_report(struct trace *trace)
{
	const struct calls *calls = timed_calls(trace);
	bool is_timed = probe_is_timed(trace->options);
	uint64_t ended = calls->counts[RETURNED] - trace->returned_late,
		 escaped = calls->counts[ESCAPED], lost = calls->counts[LOST],
		 unpaired = is_timed ? 0 : trace->pairing.unpaired;

	for (const struct call *call = calls->newest; call; call = call->older) {
		escaped += call->may_have_escaped;
		lost += !call->may_have_escaped && calls_is_lost(calls, call);
	}
	uint64_t unfinished = calls->begun - ended - escaped - calls->overflow - unpaired;
	uint64_t given_up = is_of_spans(trace) ? 0 : trace->pairing.given_up;

	trace->session->counts.unpaired += unpaired;
	if (escaped > given_up)
		notice("%" PRIu64 " call%s left unseen, with no result or time%s",
		       escaped - given_up, PLURAL(escaped - given_up),
		       trace->options->unsafe ? "" : "; --unsafe follows more of them, at a risk");
	if (given_up)
		notice("%" PRIu64 " call%s left unseen, with no result or time, as coroutines take "
		       "turns on one stack",
		       given_up, PLURAL(given_up));
	if (calls->overflow)
		notice("left out %" PRIu64 " call%s, as too many were open at once",
		       calls->overflow, PLURAL(calls->overflow));
	if (trace->spans.keyless)
		notice("%" PRIu64
		       " hit%s paired with nothing, as a value of --by was unknown or cut",
		       trace->spans.keyless, PLURAL(trace->spans.keyless));
	if (trace->options->unfinished)
		notice("%" PRIu64 " began: %" PRIu64 " ended, %" PRIu64 " abandoned, %" PRIu64
		       " running, %" PRIu64 " unseen, %" PRIu64 " lost",
		       calls->begun, ended, calls->begun - ended - trace->running - escaped - lost,
		       trace->running, escaped, lost);
	else if (unfinished)
		notice("%" PRIu64 " of %" PRIu64 " were unfinished, and %s: %s", unfinished,
		       calls->begun, is_timed ? "not timed" : "have no row",
		       is_of_spans(trace) ? "still running, begun again, or lost"
					  : trace->unfinished);
	name_the_longest(trace);
}
