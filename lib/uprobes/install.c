/* Writes a plan's definitions, and arms them. */
#include "tracefs/probes.h"
#include "tracefs/tracefs.h"
#include "uprobes/tracer.h"

#include <sys/mman.h>

/* The kernel's own number for an instruction that it cannot probe; libc has no name for it. */
enum { INSTRUCTION_REFUSED = 524, MAX_SEPARATE_EVENTS = 256 };

static bool define_site(struct tracer *tracer, const struct batch *batch, size_t index,
			const char *event, bool with_semaphore, struct error *error)
{
	const struct site *site = batch->sites[index];
	/* The kernel's parser has no quoting, and this is the very file that we examined. */
	AUTO_FREE char *path = descriptor_path(site->binary->elf.fd);
	AUTO_BUFFER struct buffer line = { 0 };

	site_write_head(&line, site, event, path, with_semaphore);
	batch_write_fetches(&line, batch, index, tracer->dialect);
	if (probe_define(session_instance(tracer->session)->tracefs, UPROBES, line.data, error))
		return true;
	if (errno != EINVAL || !with_semaphore || !site->semaphore_offset ||
	    !define_site(tracer, batch, index, event, false, NULL))
		return false;
	*error = (struct error){ 0 };
	notice("the semaphore of %s cannot be raised, so it may never fire: the kernel is older "
	       "than 4.20, or another probe is defined there without one",
	       site->name);
	return true;
}

static struct probe_event *subscribe(struct tracer *tracer, const struct batch *batch,
				     const char *event, struct error *error)
{
	const struct site *site = batch->sites[0];
	const struct recipe *recipe = site->recipe;
	struct probe_event *probe =
		allocate(1, sizeof(*probe) + recipe->slot_count * sizeof(*probe->bindings));
	const struct format *format =
		session_subscribe(tracer->session, event, on_hit, probe, error);

	if (!format) {
		free(probe);
		return NULL;
	}
	*probe = (struct probe_event){
		.tracer = tracer,
		.sites = allocate(batch->count, sizeof(const struct site *)),
		.count = batch->count,
		.site_field = batch->count > 1 ? format_field(format, SITE_FIELD) : NULL,
		.address_field =
			format_field(format, site->is_return ? "__probe_func" : "__probe_ip"),
		.caller_field = format_field(format, "__probe_ret_ip"),
		.size = format->size,
	};
	memcpy(probe->sites, batch->sites, batch->count * sizeof(const struct site *));
	bool complete = probe->address_field;

	for (size_t i = 0; i < recipe->slot_count; i++) {
		bool borrowed = site->existing && strcmp(site->existing, event) == 0;
		const char *name = borrowed ? site->existing_fields[i] : recipe->slots[i].name;
		const struct field *field = name ? format_field(format, name) : NULL;

		if (field)
			probe->bindings[i] =
				(struct binding){ field->offset,
						  borrowed ? field->size : recipe->slots[i].size };
		/* Older kernels drop fetches past their limit without a word. */
		complete &=
			!name || (field && field->offset + probe->bindings[i].size <= format->size);
	}
	return complete || fail(error, "this kernel cannot record so many arguments; fetch fewer, "
				       "or lower --string-size")
		       ? probe
		       : NULL;
}

/*
 * The kernel looks at an instruction only when some process maps it, and if that is later, a
 * refusal is silent. So we map the files while we arm them.
 */
static bool arm(struct tracer *tracer, const char *event)
{
	const struct binaries *binaries = &tracer->plan.binaries;
	struct session *session = tracer->session;
	AUTO_FREE void **views = allocate(binaries->count, sizeof(*views));

	for (size_t i = 0; i < binaries->count; i++)
		views[i] = mmap(NULL, binaries->items[i]->elf.file.st_size, PROT_READ, MAP_PRIVATE,
				binaries->items[i]->elf.fd, 0);
	bool armed = session_enable(session, event, NULL, NULL);
	int cause = errno;

	for (size_t i = 0; i < binaries->count; i++)
		if (views[i] != MAP_FAILED)
			munmap(views[i], binaries->items[i]->elf.file.st_size);
	errno = cause;
	return armed;
}

static bool install(struct tracer *tracer, struct batch batch, bool enable, struct error *error);

static bool install_separately(struct tracer *tracer, struct batch batch, bool enable,
			       struct error *error)
{
	if (tracer->plan.count > MAX_SEPARATE_EVENTS)
		return fail(error,
			    "this kernel cannot put several sites in one event (Linux 5.4), so the "
			    "limit is %d sites",
			    MAX_SEPARATE_EVENTS);
	for (size_t i = 0; i < batch.count; i++)
		if (!install(tracer, (struct batch){ batch.sites + i, 1 }, enable, error))
			return false;
	return true;
}

/* One refused instruction fails the whole event. Halving finds it. */
static bool handle_refusal(struct tracer *tracer, struct batch batch, struct error *error)
{
	const struct site *site = batch.sites[0];
	size_t half = batch.count / 2;

	if (errno == EINVAL && site->semaphore_offset)
		return fail(error, "cannot arm %s: another tracer probes it without its semaphore",
			    site->name);
	if (errno != INSTRUCTION_REFUSED)
		return fail_errno(error, "the kernel cannot arm %s in %s", site->name,
				  site->binary->elf.path);
	if (half)
		return install(tracer, (struct batch){ batch.sites, half }, true, error) &&
		       install(tracer, (struct batch){ batch.sites + half, batch.count - half },
			       true, error);
	if (!site->is_optional || ++tracer->skipped == tracer->plan.count)
		return fail(error,
			    "cannot probe %s: the kernel refuses its first instruction (error "
			    "524), as it does one with a lock prefix; probe a caller instead",
			    site->name);
	notice("skipped %s: the kernel refuses to probe its first instruction", site->name);
	return true;
}

static bool install(struct tracer *tracer, struct batch batch, bool enable, struct error *error)
{
	if (tracer->dialect == DIALECT_OLD && batch.count > 1)
		return install_separately(tracer, batch, enable, error);

	AUTO_FREE char *suffix = text_format("_%zu", tracer->event_count++);
	AUTO_FREE char *name = event_name(batch.sites[0]->name, suffix);
	AUTO_FREE char *event = text_format("%s/%s", session_instance(tracer->session)->name, name);
	struct error refusal = { 0 };

	for (size_t i = 0; i < batch.count && !session_is_ending(tracer->session); i++) {
		if (define_site(tracer, &batch, i, event, true, &refusal))
			continue;
		if (i || errno != EINVAL || tracer->dialect == DIALECT_OLD)
			return error_adopt(error, &refusal);
		tracer->dialect = DIALECT_OLD;
		return install(tracer, batch, enable, error);
	}
	return session_is_ending(tracer->session) || !enable ||
	       (subscribe(tracer, &batch, event, error) &&
		(arm(tracer, event) || handle_refusal(tracer, batch, error)));
}

static bool borrow(struct tracer *tracer, const struct batch *batch)
{
	const struct site *site = batch->sites[0];

	if (!site->existing)
		return false;
	if (subscribe(tracer, batch, site->existing, NULL) && arm(tracer, site->existing))
		return true;
	notice("%s cannot be shared now, as when perf is recording it; defining our own beside it",
	       site->existing);
	return false;
}

bool tracer_install(struct tracer *tracer, bool enable, struct error *error)
{
	if (!tracefs_has(session_instance(tracer->session)->tracefs, UPROBES))
		return fail(
			error,
			"this kernel has no uprobes; it must be built with CONFIG_UPROBE_EVENTS");
	struct batch *batches = plan_batches(&tracer->plan);

	for (const struct batch *batch = batches; batch->count; batch++)
		if (!borrow(tracer, batch) && !install(tracer, *batch, enable, error))
			break;
	batches_free(batches);
	return !error->status;
}
