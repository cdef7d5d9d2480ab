/*
 * Pairs beginnings with ends, in each thread. A task's state is a stack of open calls. They are
 * matched by stack pointer, not by order, for longjmp leaves calls that never return.
 */
#include "output/histogram.h"
#include "uprobes/tracer.h"

/* The kernel follows only the outermost 64 returns of a thread. */
enum { MAX_OPEN_CALLS = 128 };

/* In the task's state, each of these follows a copy of its record. */
struct open_call {
	const struct probe_event *probe;
	const struct site *site;
	uint64_t time, stack_pointer;
	size_t below, depth; /* the state's length without it, and how many calls that holds */
};

static const struct open_call *call_ending_at(const struct buffer *state, size_t length)
{
	return length ? (const struct open_call *)(const void *)(state->data + length) - 1 : NULL;
}

/* Calls that were deeper than this one are over, and so is an earlier one in its very place. */
static void drop_abandoned(struct buffer *state, const struct open_call *call)
{
	const struct open_call *old = call_ending_at(state, state->length);

	for (; old && old->stack_pointer <= call->stack_pointer;
	     old = call_ending_at(state, old->below))
		if (old->stack_pointer < call->stack_pointer || old->site->pair == call->site->pair)
			state->length = old->below;
}

static void begin(struct buffer *state, struct open_call call, const struct event *event)
{
	drop_abandoned(state, &call);
	const struct open_call *outer = call_ending_at(state, state->length);
	size_t padded = (call.probe->size + 7) & ~7U;

	call.below = state->length;
	call.depth = outer ? outer->depth + 1 : 0;
	if (call.depth == MAX_OPEN_CALLS)
		return;
	memcpy(buffer_reserve(state, padded), event->data, call.probe->size);
	state->length += padded;
	buffer_add(state, &call, sizeof(call));
}

/* On x86 the return has popped its address, and in 32 bits perhaps one word more. */
static bool belongs_to(const struct open_call *call, const struct site *site,
		       uint64_t stack_pointer)
{
	uint64_t popped = stack_pointer - call->stack_pointer;
	bool pops = site->is_return && site->binary->elf.header.e_machine != EM_AARCH64;

	return call->site->pair == site->pair && (pops ? popped > 0 && popped <= 8 : popped == 0);
}

void timing_handle(const struct probe_event *probe, const struct site *site,
		   const struct event *event, const struct task *task)
{
	struct tracer *tracer = probe->tracer;
	struct session *session = tracer->session;
	const struct hit hit = { .record = event->data, .bindings = probe->bindings };
	/* Markers have none. They all stand in one place, so each beginning replaces the last. */
	uint64_t stack_pointer = tracer->nests ? hit_number(&hit, site->recipe->stack_pointer) : 0;
	struct buffer *state = map_get(&tracer->open_calls, task->kernel_tid);
	struct origin origin;

	if (!state) {
		state = allocate(1, sizeof(*state));
		map_put(&tracer->open_calls, task->kernel_tid, state);
	}

	if (site->timing == BEGINS) {
		if (session_judge(session, task, event->time) != NO && ++tracer->begun)
			begin(state,
			      (struct open_call){ probe, site, event->time, stack_pointer, 0, 0 },
			      event);
		return;
	}
	const struct open_call *call = call_ending_at(state, state->length);

	while (call && !belongs_to(call, site, stack_pointer))
		call = call_ending_at(state, call->below);
	if (!call)
		return;
	state->length = call->below;
	if (call->time < session_last_loss(session) || call->time > event->time)
		return;
	tracer->finished++;

	uint64_t elapsed = event->time - call->time;

	if (elapsed < tracer->options->threshold || !session_admit(session, task, event, &origin))
		return;
	if (site->shows_values)
		hit_report(probe, site, event->data, &origin, elapsed);
	else
		hit_report(call->probe, call->site, (const uint8_t *)state->data + call->below,
			   &origin, elapsed);
}

static void forget_calls(void *context, const struct task *task)
{
	struct buffer *state = map_remove(context, task->kernel_tid);

	if (state)
		buffer_free(state);
	free(state);
}

static void on_exec(void *context, const struct task *task, pid_t old_kernel_tid, uint64_t time)
{
	(void)old_kernel_tid;
	(void)time;
	forget_calls(context, task);
}

void timing_start(struct tracer *tracer)
{
	session_observe(tracer->session, &(struct task_observer){ .context = &tracer->open_calls,
								  .execed = on_exec,
								  .forgotten = forget_calls });
}

void timing_count(struct tracer *tracer, const char *name, uint64_t elapsed)
{
	uint64_t key = hash_text(0, name);
	struct histogram *histogram = map_get(&tracer->histograms, key);

	if (!histogram) {
		histogram = allocate(1, sizeof(*histogram));
		histogram->name = name;
		map_put(&tracer->histograms, key, histogram);
	}
	histogram_add(histogram, elapsed);
}

static int busiest_first(const void *left, const void *right)
{
	const struct histogram *a = *(struct histogram *const *)left,
			       *b = *(struct histogram *const *)right;

	return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

void timing_summarize(struct tracer *tracer)
{
	struct table *table = session_table(tracer->session);
	AUTO_FREE struct histogram **all =
		allocate(tracer->histograms.count + 1, sizeof(struct histogram *));
	size_t position = 0, count = 0;

	while ((all[count] = map_next(&tracer->histograms, &position)))
		count++;
	map_free(&tracer->histograms);
	sort(all, count, sizeof(struct histogram *), busiest_first);
	for (size_t i = 0; i < count; i++) {
		if (table->json)
			histogram_write_json(all[i], tracer->name_column->name,
					     session_counts(tracer->session).intervals,
					     &table->out);
		else
			histogram_draw(all[i], &table->out);
		histogram_free(all[i]);
	}
	if (!count && !session_counts(tracer->session).intervals)
		notice("nothing was seen to finish, so there is no histogram");
}
