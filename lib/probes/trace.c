/* A trace from its start to its end, and the way from each event to its site. */
#include "probes/trace.h"

struct trace *trace_new(const struct plan *plan, const struct probe_options *options,
			const struct trace_style *style, struct error *error)
{
	struct trace *trace = allocate(1, sizeof(*trace));

	trace->plan = plan;
	trace->report = (struct report){ .options = options, .style = style };
	if (columns_open_session(&trace->report, plan, error))
		return trace;
	filter_free(&trace->report.filter);
	strings_free(&trace->report.column_names);
	free(trace);
	return NULL;
}

struct session *trace_session(const struct trace *trace)
{
	return trace->report.session;
}

void on_site_event(void *context, const struct event *event)
{
	const struct site_event *source = context;
	struct trace *trace = source->trace;
	uint64_t index = source->site_field ? event_number(event, source->site_field) : 0;

	if (index >= source->count)
		return;
	struct site_hit hit = {
		.site = source->sites[index],
		.hit = { .record = event->data,
			 .bindings = source->bindings,
			 .size = source->size },
		.size = source->size,
		.time = event->time,
	};

	if (trace->plan->kind->in_kernel) {
		kernel_hit(trace, &hit, event);
		return;
	}
	const struct task *task = session_task(trace_session(trace), event);

	if (readers_include(&trace->readers, task))
		return;
	hit.hit.cuts_last_word =
		OWN_MACHINE->cuts_last_word || trace->installed.dialect == DIALECT_OLD;
	if (source->address_field)
		hit.runtime_address = event_number(event, source->address_field);
	if (source->caller_field)
		hit.caller = event_number(event, source->caller_field);
	else if (hit.site->frame.has_caller)
		hit.caller = hit_number(&hit.hit, hit.site->frame.caller);
	struct site_follower *follower = trace->report.follower;

	if (!follower->complete || follower->complete(follower, &hit, event_tid(event)))
		report_hit(&trace->report, &hit, event, task);
}

static void begin(void *context)
{
	const struct report *report = &((const struct trace *)context)->report;

	report->style->printer->begin(report->style->printer, report->session);
}

static void end(void *context)
{
	const struct report *report = &((const struct trace *)context)->report;

	report->style->printer->end(report->session);
}

static void after_release(void *context)
{
	struct site_follower *follower = ((struct trace *)context)->report.follower;

	if (follower->after_release)
		follower->after_release(follower);
}

static void after_round(void *context, uint64_t horizon)
{
	struct trace *trace = context;
	struct report *report = &trace->report;

	kernel_end_round(trace, horizon);
	report_end_round(report);
	if (session_counts(report->session).rows)
		readers_find(&trace->readers, report->session);
}

bool trace_run(struct trace *trace, const char *subject, struct site_follower *follower,
	       struct error *error)
{
	struct report *report = &trace->report;
	bool has_printer = report->style->printer;
	const struct tool tool = {
		.subject = subject,
		.context = trace,
		.begin = has_printer ? begin : NULL,
		.end = has_printer ? end : NULL,
		.has_banner = has_printer,
		.after_release = after_release,
		.after_round = after_round,
	};

	report->follower = follower;
	report_start(report, trace->plan->kind->in_kernel);
	readers_find(&trace->readers, report->session);
	if (!session_run(report->session, &tool, error))
		return false;
	calls_forget_all(&report->calls);
	report_finish(report);
	if (trace->plan->kind->in_kernel)
		kernel_finish(trace);
	return true;
}

int trace_close(struct trace *trace, struct error *error)
{
	return session_close(trace ? trace_session(trace) : NULL, error);
}
