/* Writes a plan's definitions into the kernel, and enables them. */
#include "probes/trace.h"
#include "tracefs/probes.h"
#include "tracefs/tracefs.h"

/* Each event takes the kernel a grace period to disable, so this many take most of a minute. */
enum { MAX_SEPARATE_EVENTS = 512 };

static const struct instance *instance_of(const struct trace *trace)
{
	return session_instance(trace_session(trace));
}

static char *new_event(struct trace *trace, const struct batch *batch)
{
	return batch_event(batch, instance_of(trace)->name, trace->installed.numbered++);
}

static bool has_primer(const struct trace *trace, const struct site *site)
{
	return site->layout->needs_primer && trace->installed.dialect == DIALECT_MODERN;
}

/* On failure, errno is the kernel's. */
static bool define_line(const struct trace *trace, const struct batch *batch, size_t index,
			const char *event, bool is_primer, struct error *error)
{
	const struct site_kind *kind = trace->plan->kind;
	struct line_style style = { kind, trace->installed.dialect, LOCATION_FULL, is_primer };
	AUTO_FREE char *full = batch_line(batch, index, event, style);
	struct error refusal = { 0 };

	if (probe_define(instance_of(trace)->tracefs, kind->list, full, &refusal))
		return true;
	int cause = errno;

	style.form = LOCATION_PLAIN;
	AUTO_FREE char *plain = batch_line(batch, index, event, style);

	if (cause == EINVAL && strcmp(plain, full) != 0 &&
	    probe_define(instance_of(trace)->tracefs, kind->list, plain, NULL)) {
		kind->warn_of_plain(batch->sites[index]);
		return true;
	}
	errno = cause;
	return error_adopt(error, &refusal);
}

/* A primer must fire just before its site. The newest entry probe fires first, and the oldest
 * return. */
static bool define_site(const struct trace *trace, const struct batch *batch, size_t index,
			const char *event, struct error *error)
{
	const struct site *site = batch->sites[index];

	if (!has_primer(trace, site))
		return define_line(trace, batch, index, event, false, error);
	return define_line(trace, batch, index, event, site->is_return, error) &&
	       define_line(trace, batch, index, event, !site->is_return, error);
}

/* The kernel is an old one if it refuses a definition, but takes the same in the old dialect. */
static bool needs_old_dialect(struct trace *trace, const struct site **site)
{
	const struct batch one = { site, 1 };
	AUTO_FREE char *event = new_event(trace, &one);
	AUTO_FREE char *line = batch_line(
		&one, 0, event,
		(struct line_style){ trace->plan->kind, DIALECT_OLD, LOCATION_PLAIN, false });

	return probe_define(instance_of(trace)->tracefs, trace->plan->kind->list, line, NULL);
}

static bool bind_slots(struct site_event *source, const struct format *format, bool is_borrowed)
{
	const struct site *site = source->sites[0];

	for (size_t i = 0; i < site->layout->slot_count; i++) {
		const struct slot *slot = &site->layout->slots[i];
		const char *name = is_borrowed ? site->existing->fields[i] : slot->name;
		const struct field *field = name ? format_field(format, name) : NULL;

		if (field)
			source->bindings[i] =
				(struct binding){ field->offset,
						  is_borrowed ? field->size : slot->size };
		/* Older kernels drop the fetches past their limit without a word. */
		if (name && (!field || field->offset + source->bindings[i].size > format->size))
			return false;
	}
	return true;
}

static bool subscribe(struct trace *trace, const struct batch *batch, const char *event,
		      bool is_borrowed, struct error *error)
{
	const struct site *site = batch->sites[0];
	struct site_event *source =
		allocate(1, sizeof(*source) + site->layout->slot_count * sizeof(*source->bindings));
	const struct format *format =
		session_subscribe(trace_session(trace), event, on_site_event, source, error);

	if (!format) {
		free(source);
		return false;
	}
	*source = (struct site_event){
		.trace = trace,
		.sites = allocate(batch->count, sizeof(const struct site *)),
		.count = batch->count,
		.site_field = batch->count > 1 ? format_field(format, SITE_FIELD) : NULL,
		.address_field =
			format_field(format, site->is_return ? "__probe_func" : "__probe_ip"),
		.caller_field = format_field(format, "__probe_ret_ip"),
		.size = format->size,
	};
	memcpy(source->sites, batch->sites, batch->count * sizeof(const struct site *));
	return bind_slots(source, format, is_borrowed) ||
	       fail(error, "this kernel cannot record so many arguments; fetch fewer, or lower "
			   "--string-size");
}

/*
 * A goroutine moves between threads in mid-call. If the kernel kept its events to the threads that
 * -L names, we could miss that a call has ended, and pair its beginning with a later return. So
 * its events lose their filter; the kernel's list of processes still applies.
 */
static bool enable(struct trace *trace, const struct site *site, const char *event)
{
	bool enabled = trace->plan->kind->in_kernel
			       ? kernel_enable(trace, event, has_primer(trace, site))
			       : session_enable(trace_session(trace), event, NULL, NULL);

	if (enabled && site->frame.has_goroutine)
		enabled = instance_set_event(instance_of(trace), event, "filter", "0", NULL);
	if (enabled)
		strings_take(&trace->installed.events, text_copy(event));
	return enabled;
}

static bool install(struct trace *trace, struct batch batch, bool arms, struct error *error);

static bool install_separately(struct trace *trace, struct batch batch, bool arms,
			       struct error *error)
{
	size_t needed = 0;

	for (size_t i = 0; i < trace->plan->count; i++)
		needed += !(trace->plan->sites[i]->roles & ROLES_IN_CALLER);
	if (needed > MAX_SEPARATE_EVENTS)
		return fail(error,
			    "this kernel cannot put several sites in one event (Linux 5.4), so the "
			    "limit is %d sites",
			    MAX_SEPARATE_EVENTS);
	for (size_t i = 0; i < batch.count; i++) {
		bool is_left_out = trace->plan->count > MAX_SEPARATE_EVENTS &&
				   (batch.sites[i]->roles & ROLES_IN_CALLER);

		if (!is_left_out &&
		    !install(trace, (struct batch){ batch.sites + i, 1 }, arms, error))
			return false;
	}
	return true;
}

static bool skip_site(struct trace *trace, const struct site *site, const char *reason,
		      struct error *error)
{
	trace->installed.skipped++;
	if (!site->is_optional || trace->installed.skipped == trace->plan->count)
		return fail(error, "cannot probe %s: %s", site->name, reason);
	if (!site->is_auxiliary)
		notice("skipped %s: %s", site->name, reason);
	return true;
}

/* One site that the kernel refuses fails its whole event. Halving the batch finds it. */
static bool handle_refusal(struct trace *trace, struct batch batch, int cause, struct error *error)
{
	const struct site *site = batch.sites[0];
	const char *reason = trace->plan->kind->explain_refusal(site, cause, error);
	size_t half = batch.count / 2;

	if (!reason)
		return false;
	if (half)
		return install(trace, (struct batch){ batch.sites, half }, true, error) &&
		       install(trace, (struct batch){ batch.sites + half, batch.count - half },
			       true, error);
	return skip_site(trace, site, reason, error);
}

static bool install(struct trace *trace, struct batch batch, bool arms, struct error *error)
{
	enum dialect dialect = trace->installed.dialect;

	if (dialect == DIALECT_OLD && batch.count > 1)
		return install_separately(trace, batch, arms, error);

	const struct site_kind *kind = trace->plan->kind;
	AUTO_FREE char *event = new_event(trace, &batch);
	size_t defined = 0;

	for (size_t i = 0; i < batch.count && !session_is_ending(trace_session(trace)); i++) {
		struct error refusal = { 0 };

		if (define_site(trace, &batch, i, event, &refusal)) {
			defined++;
			continue;
		}
		int cause = errno;

		if (!defined && cause == EINVAL && dialect == DIALECT_MODERN &&
		    needs_old_dialect(trace, &batch.sites[i])) {
			trace->installed.dialect = DIALECT_OLD;
			return install(trace, (struct batch){ batch.sites + i, batch.count - i },
				       arms, error);
		}
		const char *reason = kind->in_kernel
					     ? kind->explain_refusal(batch.sites[i], cause, error)
					     : NULL;

		if (!reason || !skip_site(trace, batch.sites[i], reason, error))
			return error_adopt(error, &refusal);
	}
	if (!arms || !defined || session_is_ending(trace_session(trace)))
		return true;
	return subscribe(trace, &batch, event, false, error) &&
	       (enable(trace, batch.sites[0], event) || handle_refusal(trace, batch, errno, error));
}

static bool borrow_or_install(struct trace *trace, const struct batch *batch, bool arms,
			      struct error *error)
{
	const struct site *site = batch->sites[0];
	const struct existing_event *existing = site->existing;

	if (existing && trace->plan->kind->in_kernel)
		return !arms || (subscribe(trace, batch, existing->name, true, error) &&
				 (enable(trace, site, existing->name) ||
				  fail_errno(error, "cannot enable %s", site->name)));
	if (existing && subscribe(trace, batch, existing->name, true, NULL) &&
	    enable(trace, site, existing->name))
		return true;
	if (existing && existing->is_only_way)
		return fail(error, "%s cannot be shared now, as when perf is recording it",
			    existing->name);
	if (existing)
		notice("%s cannot be shared now, as when perf is recording it; defining our own "
		       "beside it",
		       existing->name);
	return install(trace, *batch, arms, error);
}

static bool install_plan(struct trace *trace, bool arms, struct error *error)
{
	const struct site_kind *kind = trace->plan->kind;
	struct batch *batches = plan_batches(trace->plan);
	bool has_list = tracefs_has(instance_of(trace)->tracefs, kind->list);

	for (const struct batch *batch = batches; batch->count && !error->status; batch++) {
		if (has_list || batch->sites[0]->existing)
			borrow_or_install(trace, batch, arms, error);
		else
			fail(error, "%s", kind->missing);
	}
	batches_free(batches);
	return !error->status;
}

bool trace_arm(struct trace *trace, struct error *error)
{
	bool armed = (!trace->plan->kind->in_kernel || kernel_prepare(trace, error)) &&
		     install_plan(trace, true, error);

	trace->report.armed_at = session_now(trace_session(trace));
	return armed;
}

void trace_disarm(struct trace *trace)
{
	for (size_t i = 0; i < trace->installed.events.count; i++)
		instance_set_event(instance_of(trace), trace->installed.events.items[i], "enable",
				   "0", NULL);
}

static void print_format(struct trace *trace, const char *event)
{
	AUTO_FREE char *path = text_format("events/%s/format", event);
	AUTO_FREE char *format = read_file(instance_of(trace)->directory, path);

	if (format)
		buffer_add_text(&session_output(trace_session(trace))->pending, format);
}

bool trace_print_formats(struct trace *trace, struct error *error)
{
	if (!install_plan(trace, false, error))
		return false;
	const struct instance *instance = instance_of(trace);
	AUTO_FREE char *group = text_format("events/%s", instance->name);
	AUTO_STRINGS struct strings names = list_directory(instance->directory, group);

	strings_sort(&names);
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *event = text_format("%s/%s", instance->name, names.items[i]);

		if (!trace->plan->kind->in_kernel || !ends_with(event, PRIMER_SUFFIX))
			print_format(trace, event);
	}
	for (size_t i = 0; i < trace->plan->count; i++)
		if (trace->plan->sites[i]->existing)
			print_format(trace, trace->plan->sites[i]->existing->name);
	return true;
}
