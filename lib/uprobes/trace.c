/* Carries a file plan out. */
#include "uprobes/persistent.h"
#include "uprobes/pieces.h"

#include <sys/mman.h>

enum { MAX_SHARED_FUNCTIONS = 100, MAX_NAMED_FILES = 3, MAX_COMPARISONS = 9 };

struct file_follower {
	struct site_follower follower;
	const struct file_plan *plan;
	struct plan with_pieces; /* what is armed: the plan, and the pieces of its stacks */
	struct stitcher stitcher;
	const struct uprobes_options *options;
	const struct uprobes_style *style;
	struct stacks *stacks; /* NULL unless stacks are shown */
	pid_t without_file;    /* a traced process that mapped none of the probed files */
	struct trace *trace;
	struct session *session;
	struct userfault_watch userfaults;
	uint64_t comparisons, compare_at;
	char *other_file_hint; /* for a command that was last seen with another copy of a library */
};

static struct cell decode_stack(struct site_follower *follower, const struct site_hit *hit,
				const struct origin *origin)
{
	return stacks_decode(((struct file_follower *)follower)->stacks, hit, origin);
}

static bool stitch(struct site_follower *follower, struct site_hit *hit, pid_t kernel_tid)
{
	struct file_follower *files = (struct file_follower *)follower;

	return pieces_stitch(&files->stitcher, hit, kernel_tid, session_last_loss(files->session));
}

static void after_release(struct site_follower *follower)
{
	struct stacks *stacks = ((struct file_follower *)follower)->stacks;

	if (stacks)
		stacks_after_release(stacks);
}

/* We only predicted which libraries a command would load. It is looked at less and less often. It
 * may be a launcher with libraries of its own, so the hint waits for a silence. */
static void compare_with_mapped(struct file_follower *files)
{
	const struct binaries *binaries = &files->plan->binaries;
	pid_t pid = session_command_pid(files->session);

	if (!pid || files->comparisons >= MAX_COMPARISONS || monotonic_now() < files->compare_at ||
	    !session_can_read_proc(files->session))
		return;
	files->compare_at = monotonic_now() + (10 * MILLISECOND << files->comparisons++);
	if (!process_is_alive(pid))
		return;
	free(files->other_file_hint);
	files->other_file_hint = NULL;
	for (size_t i = 0; i < binaries->count && !files->other_file_hint; i++) {
		AUTO_FREE char *other = process_maps_instead(pid, binaries->items[i]);

		if (other)
			files->other_file_hint = text_format(
				"the command has loaded %s, and not %s; name that file to probe it",
				other, binaries->items[i]->elf.path);
	}
	if (files->other_file_hint && files->comparisons == MAX_COMPARISONS &&
	    !session_counts(files->session).rows)
		notice("no probe has fired so far: %s", files->other_file_hint);
}

static void after_round(struct site_follower *follower)
{
	struct file_follower *files = (struct file_follower *)follower;

	userfaults_keep_watch(&files->userfaults, files->trace);
	compare_with_mapped(files);
	if (files->stacks)
		stacks_after_round(files->stacks);
}

static void explain_silence(struct site_follower *follower)
{
	const struct file_follower *files = (const struct file_follower *)follower;
	const char *path = file_site_of(files->plan->plan.sites[0])->path;

	if (files->other_file_hint)
		notice("no probe fired: %s", files->other_file_hint);
	else if (files->without_file)
		notice("no probe fired: process %d had not loaded %s; list its files with: nsmap "
		       "maps -p %d",
		       files->without_file, path, files->without_file);
	else
		notice("no probe fired: %s", files->style->silence);
}

static pid_t find_process_without_file(const struct file_plan *plan,
				       const struct uprobes_options *options)
{
	FOR_EACH(const struct file_search *, search, options->searches, options->search_count)
		for (size_t i = 0; i < search->processes.count; i++)
			if (process_maps_any(search->processes.items[i], &plan->binaries))
				return 0;
	return plan->binaries.count ? options->searches[0].root.pid : 0;
}

/* A probe traps in every process that maps the file, whoever is being traced. */
static bool spares_bystanders(const struct file_plan *plan, const struct uprobes_options *options,
			      size_t bystanders, struct error *error)
{
	const struct selection *selection = &options->probes.session.selection;
	bool has_target = selection_has_roots(selection) || selection->containers.count;

	return plan->function_count <= MAX_SHARED_FUNCTIONS || bystanders <= !has_target ||
	       options->probes.unsafe ||
	       fail(error,
		    "refusing %zu functions, above %d, in a file that %zu other process%s: each "
		    "would pay for every hit; use a narrower glob, or --unsafe",
		    plan->function_count, MAX_SHARED_FUNCTIONS, bystanders,
		    bystanders == 1 ? " maps" : "es map");
}

static char *describe(const char *subject, const struct binaries *binaries, size_t bystanders)
{
	struct buffer text = { 0 };

	buffer_add_text(&text, subject);
	if (!binaries->count)
		return text.data;
	for (size_t i = 0; i < MIN(binaries->count, MAX_NAMED_FILES); i++)
		buffer_printf(&text, "%s%s", i ? ", " : " in ", binaries->items[i]->elf.path);
	if (binaries->count > MAX_NAMED_FILES)
		buffer_printf(&text, " and %zu more", binaries->count - MAX_NAMED_FILES);
	buffer_printf(&text, " (%zu other process%s %s%s)", bystanders,
		      bystanders == 1 ? " maps" : "es map", binaries->count == 1 ? "it" : "them",
		      bystanders ? ", and each hit costs them too" : "");
	return text.data;
}

/*
 * The kernel looks at an instruction only when some process maps it, and if that is later, a
 * refusal is silent. So we map the files while we arm them. But the kernel would decode the code of
 * a 32-bit program in our 64-bit mode, and keep that reading, so such a file is not mapped.
 */
static bool arm(struct trace *trace, const struct binaries *binaries, struct error *error)
{
	AUTO_FREE void **mappings = allocate(binaries->count, sizeof(*mappings));

	for (size_t i = 0; i < binaries->count; i++) {
		const struct elf *elf = &binaries->items[i]->elf;

		mappings[i] = elf->machine == OWN_MACHINE ? mmap(NULL, (size_t)elf->file.st_size,
								 PROT_READ, MAP_PRIVATE, elf->fd, 0)
							  : MAP_FAILED;
	}
	bool armed = trace_arm(trace, error);

	for (size_t i = 0; i < binaries->count; i++)
		if (mappings[i] != MAP_FAILED)
			munmap(mappings[i], (size_t)binaries->items[i]->elf.file.st_size);
	return armed;
}

/* The tool's own plan is left as it is, since the tool counts and checks its sites. */
static bool add_pieces(struct file_follower *files, struct error *error)
{
	const struct plan *plan = &files->plan->plan;

	files->follower.complete = stitch;
	files->with_pieces = (struct plan){ .kind = plan->kind };
	for (size_t i = 0; i < plan->count; i++)
		*APPEND(files->with_pieces.sites, files->with_pieces.count) = plan->sites[i];
	return pieces_add(&files->with_pieces, (size_t)files->options->unwind_kb * 1024, error);
}

static void run(struct trace *trace, struct file_follower *files, struct error *error)
{
	const struct file_plan *plan = files->plan;
	const struct uprobes_options *options = files->options;
	size_t bystanders = count_bystanders(&plan->binaries, options);
	AUTO_FREE char *subject = describe(files->style->subject, &plan->binaries, bystanders);

	if (!spares_bystanders(plan, options, bystanders, error) ||
	    !session_open(trace_session(trace), false, error))
		return;
	if (files->style->only_formats) {
		trace_print_formats(trace, error);
		return;
	}
	if (session_instance(trace_session(trace))->shares_settings) {
		fail(error, "this kernel's uprobes write to the top-level buffer, which belongs to "
			    "other tracers; Linux 4.4 or later is needed");
		return;
	}
	if (!userfaults_check(&files->userfaults, plan, &options->probes, error) ||
	    !watch_for_overwriting(trace, plan, error) || !arm(trace, &plan->binaries, error))
		return;
	if (files->style->check)
		files->style->check(plan, options);
	if (probe_wants_stack(&options->probes))
		files->stacks =
			stacks_open(options, trace_session(trace), !files->style->trace.printer);
	files->trace = trace;
	files->session = trace_session(trace);
	files->stitcher.armed_at = session_now(files->session);
	files->without_file = find_process_without_file(plan, options);
	trace_run(trace, subject, &files->follower, error);
	free(files->other_file_hint);
}

/* A 32-bit pointer can be followed only from a register. */
static void warn_of_narrow_pointers(const struct plan *plan)
{
	for (size_t i = 0; i < plan->layout_count; i++) {
		const struct record_layout *layout = plan->layouts[i];

		FOR_EACH(const struct value *, value, layout->values, layout->value_count) {
			if (layout->machine->word < OWN_MACHINE->word && value->place.depth > 1) {
				notice("the kernel reads pointers in memory as 64 bits, so in a "
				       "32-bit program what they point to mostly shows as ?");
				return;
			}
		}
	}
}

int uprobes_carry_out(const struct file_plan *plan, const struct uprobes_options *options,
		      const struct uprobes_style *style)
{
	static struct file_follower files;
	static struct trace *trace;
	struct error error = { 0 };

	files = (struct file_follower){ { decode_stack, after_release, after_round,
					  .explain_silence = explain_silence },
					.plan = plan,
					.with_pieces = plan->plan,
					.options = options,
					.style = style };
	plan_print_warnings(&plan->plan);
	if (options->mode == KEY_ADD) {
		persistent_add(options, &plan->plan, &error);
		return error_report(&error);
	}
	warn_of_narrow_pointers(&plan->plan);
	trace = trace_new(&files.with_pieces, &options->probes, &style->trace, &error);
	if (!trace || (options->unwind_kb && !add_pieces(&files, &error)))
		return trace_close(trace, &error);
	if (uprobes_is_dry(options))
		plan_write_lines(&files.with_pieces,
				 &session_output(trace_session(trace))->pending);
	else
		run(trace, &files, &error);
	return trace_close(trace, &error);
}
