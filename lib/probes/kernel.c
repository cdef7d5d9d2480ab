/*
 * What is particular to sites in the kernel. A hit may come from an interrupt or from the idle
 * task, and its stack is a second record. Our own system calls pass these sites too.
 */
#include "probes/trace.h"
#include "tracefs/probes.h"
#include "tracefs/tracefs.h"

#define STACK_PATIENCE (100 * MILLISECOND)

enum context { IN_TASK, IDLING, SERVING_SOFTIRQ, SERVING_HARDIRQ, SERVING_NMI, CONTEXTS };

struct waiting_hit {
	struct site_hit hit; /* its site is NULL if none waits */
	struct event event;
	struct buffer record;
};

/*
 * A kprobe that the kernel could not turn into a call or a jump is a trap, which some machines
 * account as an NMI. So there the flag tells nothing, and hides whether it was a hardirq. A uprobe
 * fires only in a task, though its record may have every flag set.
 */
static enum context context_of(const struct event *event, const struct existing_event *existing)
{
	uint8_t flags = existing && existing->is_uprobe ? 0 : event->data[EVENT_FLAGS_OFFSET];
	bool may_be_trap = !existing || existing->is_kprobe;

	if ((flags & IN_NMI) && !may_be_trap)
		return SERVING_NMI;
	if ((flags & (IN_NMI | IN_HARDIRQ)) == IN_HARDIRQ)
		return SERVING_HARDIRQ;
	if (flags & IN_SOFTIRQ)
		return SERVING_SOFTIRQ;
	return event_tid(event) ? IN_TASK : IDLING;
}

/* An interrupt counts as the task's that it fell on only to decide whether it is shown. */
static void deliver(struct trace *trace, const struct site_hit *hit, const struct event *event)
{
	static const uint8_t idle_header[EVENT_HEADER_SIZE];
	const struct event idle = { event->time, event->cpu, sizeof(idle_header), idle_header };
	bool is_nobodys = hit->context && !trace->kernel.is_narrowed;

	if (trace->kernel.is_narrowed && !event_tid(event))
		return;
	const struct task *task = session_task(trace_session(trace), is_nobodys ? &idle : event);

	if (is_nobodys || !readers_include(&trace->readers, task))
		report_hit(&trace->report, hit, event, task);
}

/* A stack comes next after its event on that CPU, apart from the records of interrupts. */
static struct waiting_hit *waiting_at(struct trace *trace, const struct event *event)
{
	uint64_t key = (uint64_t)event->cpu << 8 |
		       (event->data[EVENT_FLAGS_OFFSET] & (IN_NMI | IN_HARDIRQ | IN_SOFTIRQ));
	struct waiting_hit *waiting = map_get(&trace->kernel.waiting, key);

	if (!waiting) {
		waiting = allocate(1, sizeof(*waiting));
		map_put(&trace->kernel.waiting, key, waiting);
	}
	return waiting;
}

static void release(struct trace *trace, struct waiting_hit *waiting)
{
	if (!waiting->hit.site)
		return;
	waiting->event.data = waiting->hit.hit.record = (const uint8_t *)waiting->record.data;
	waiting->hit.size = (uint32_t)waiting->record.length;
	deliver(trace, &waiting->hit, &waiting->event);
	waiting->hit.site = NULL;
}

/* After a loss, the stack may be that of a later event. */
static void on_stack(void *context, const struct event *event)
{
	struct trace *trace = context;
	const struct field *frames = trace->kernel.frames_field;
	struct waiting_hit *waiting = waiting_at(trace, event);
	uint64_t depth = MIN(event_number(event, trace->kernel.depth_field),
			     (event->size - frames->offset) / frames->item_size);

	if (!waiting->hit.site || waiting->hit.time < session_last_loss(trace_session(trace)) ||
	    event_tid(event) !=
		    (pid_t)load_unsigned((const uint8_t *)waiting->record.data + EVENT_TID_OFFSET,
					 4))
		depth = 0;
	for (size_t i = 0; i < depth; i++) {
		uint64_t address = load_unsigned(
			event->data + frames->offset + i * frames->item_size, frames->item_size);

		/* Linux 4.4 counts the word of all ones that ends a stack. */
		if (address == low_bits(UINT64_MAX, frames->item_size * 8))
			depth = i;
		else
			buffer_add(&waiting->record, &address, sizeof(address));
	}
	waiting->hit.depth = (uint32_t)depth;
	release(trace, waiting);
}

void kernel_hit(struct trace *trace, struct site_hit *hit, const struct event *event)
{
	static const char *const names[CONTEXTS] = { NULL, "<idle>", "<softirq>", "<hardirq>",
						     "<nmi>" };
	enum context context = context_of(event, hit->site->existing);

	hit->size = hit->hit.size = event->size;
	hit->hit.has_primer = trace->installed.dialect == DIALECT_MODERN;
	hit->context = names[context];
	hit->owner =
		context == IN_TASK ? event_tid(event) : -(pid_t)(event->cpu * CONTEXTS + context);
	if (!trace->kernel.has_stacks) {
		deliver(trace, hit, event);
		return;
	}
	struct waiting_hit *waiting = waiting_at(trace, event);

	release(trace, waiting);
	waiting->hit = *hit;
	waiting->event = *event;
	waiting->record.length = 0;
	buffer_add(&waiting->record, event->data, event->size);
}

void kernel_end_round(struct trace *trace, uint64_t horizon)
{
	size_t position = 0;

	for (struct waiting_hit *waiting; (waiting = map_next(&trace->kernel.waiting, &position));)
		if (waiting->hit.time + STACK_PATIENCE < horizon)
			release(trace, waiting);
}

/* The trigger `stacktrace` would spare the other events, but older kernels send it to the top
 * level. */
static bool ask_for_stacks(struct trace *trace, struct error *error)
{
	struct kernel_side *kernel = &trace->kernel;
	struct session *session = trace_session(trace);
	const struct format *format =
		session_subscribe(session, "ftrace/" STACK_EVENT, on_stack, trace, error);

	if (!format)
		return false;
	kernel->depth_field = format_field(format, "size");
	kernel->frames_field = format_field(format, "caller");
	kernel->has_stacks = kernel->depth_field && kernel->frames_field;
	if (!kernel->has_stacks)
		return fail(error, "cannot understand the format of this kernel's stacks");
	return instance_set(session_instance(session), "trace_options", "sym-addr", error) &&
	       instance_set(session_instance(session), "trace_options", "stacktrace", error);
}

bool kernel_prepare(struct trace *trace, struct error *error)
{
	const struct probe_options *options = trace->report.options;
	const struct selection *selection = &options->session.selection;
	struct session *session = trace_session(trace);
	size_t position = 0;

	session_expect_events_after_exit(session);
	trace->kernel.is_narrowed = session_roots(session)->count || selection->containers.count ||
				    selection->name_count;
	for (const struct task *task; (task = session_next_task(session, &position));)
		if (task->ours && task->tid == getpid())
			trace->kernel.own_tid = task->kernel_tid;
	return instance_set(session_instance(session), "trace_options", "irq-info", error) &&
	       (!probe_wants_stack(options) || ask_for_stacks(trace, error));
}

static bool enable_with(const struct instance *instance, const char *event, const char *filter)
{
	return instance_set_event(instance, event, "filter", filter, NULL) &&
	       instance_set_event(instance, event, "enable", "1", NULL);
}

/*
 * The interrupts that fall on us are not our work. Linux 3.10 has no & and no ! in a filter, so
 * this lists the ranges of flags that have IN_HARDIRQ or IN_SOFTIRQ, and not IN_NMI.
 */
static char *all_but_own_work(pid_t own_tid)
{
	struct buffer filter = { 0 };

	buffer_printf(&filter, "common_pid != %d", own_tid);
	for (int high = 0; high <= UINT8_MAX; high += 2 * IN_SOFTIRQ)
		if (!(high & IN_NMI))
			buffer_printf(&filter, " || (common_flags >= %d && common_flags < %d)",
				      high + IN_HARDIRQ, high + 2 * IN_SOFTIRQ);
	return filter.data;
}

/* An event is put together where its primer has been only if both have a filter. */
bool kernel_enable(struct trace *trace, const char *event, bool has_primer)
{
	const struct instance *instance = session_instance(trace_session(trace));
	AUTO_FREE char *path = text_format("events/%s/enable", event);
	AUTO_FREE char *state = read_file(instance->directory, path);
	AUTO_FREE char *primer = text_format("%s" PRIMER_SUFFIX, event);

	/* The session follows tasks by this event, and a filter would hide some of them from it. */
	if (state && *state == '1')
		return true;
	if (has_primer && !enable_with(instance, primer, "common_pid < 0"))
		return false;
	if (trace->kernel.is_narrowed || !trace->kernel.own_tid ||
	    !instance_can_filter(instance, event))
		return session_enable(trace_session(trace), event,
				      has_primer ? "common_pid >= 0" : NULL, NULL);

	AUTO_FREE char *filter = all_but_own_work(trace->kernel.own_tid);

	return enable_with(instance, event, filter);
}

/* kprobe_profile has a line for each line of the list, but names the events without their group. */
static uint64_t count_misses(const struct instance *instance)
{
	AUTO_PROBE_LIST struct probe_list probes = probes_list(instance->tracefs, KPROBES);
	AUTO_FREE char *profile = read_file(instance->tracefs, "kprobe_profile");
	char *rest = profile, *line;
	uint64_t total = 0, missed;

	for (size_t i = 0; i < probes.count && (line = next_line(&rest)); i++) {
		const struct defined_probe *probe = &probes.items[i];
		const char *last_word = strrchr(line, ' ');

		if (strcmp(probe->group, instance->name) == 0 &&
		    !ends_with(probe->event, PRIMER_SUFFIX) && strstr(line, probe->event) &&
		    last_word && parse_number(last_word + 1, 10, &missed))
			total += missed;
	}
	return total;
}

void kernel_finish(const struct trace *trace)
{
	uint64_t missed = count_misses(session_instance(trace_session(trace)));
	bool reads_memory = false;

	for (size_t i = 0; i < trace->plan->layout_count; i++)
		reads_memory |= trace->plan->layouts[i]->needs_primer;
	if (reads_memory && trace->installed.dialect == DIALECT_OLD)
		notice("before Linux 5.4 a failed read cannot be told, so a value behind a bad "
		       "pointer may have been an earlier hit's");
	if (missed)
		notice("the kernel missed %" PRIu64
		       " hit%s or return%s, by any task: too many calls were open at once, or one "
		       "probe fired inside another%s",
		       missed, PLURAL(missed), PLURAL(missed),
		       reads_memory ? "; older kernels also count here our reads that fail, though "
				      "those lose no row"
				    : "");
}
