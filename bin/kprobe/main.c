#include "base/shell.h"
#include "kprobe.h"
#include "tracefs/probes.h"
#include "tracefs/tracefs.h"

#include <fnmatch.h>

enum { MAX_FRAMES = 128 };

struct options {
	struct probe_options probes;
	bool lists, shows_format;
};

static const struct column name_column = {
	"FUNC", 24, "the function or tracepoint; a return shows as FUNC%return"
};

static const struct flag flags[] = {
	{ 'l', "list", NULL, "list functions, or tracepoints if the glob has a colon" },
	{ 'v', "format", NULL, "print the kernel's format of the events, and exit" },
	{ 'H', NULL, NULL, "accepted and ignored" },
	{ 'F', NULL, NULL, "accepted and ignored" },
	{ 0 },
};

static void print_columns(void)
{
	trace_print_columns(&name_column);
}

static const struct cli cli = {
	.synopsis = "usage: kprobe [options] DEFINITION... [FILTER] [-- command...]\n"
		    "       kprobe -l [GLOB]\n\n"
		    "Trace kernel functions and tracepoints.\n\n"
		    "  DEFINITION = [{p|r}:[ALIAS ]]FUNCTION[%return] [[LABEL=]FETCH[:TYPE]]...\n"
		    "             | [t:]SYSTEM:EVENT\n"
		    "  FETCH      = $argN | $retval | @VARIABLE | %REGISTER | $stackN | "
		    "+OFFSET(FETCH)\n"
		    "  TYPE       = u8..u64 | s8..s64 | x8..x64 | string | ustring | bytes[LENGTH] "
		    "| TYPE[N]\n",
	.examples = "  kprobe signal:signal_generate 'sig == 9'       who sends SIGKILL\n"
		    "  kprobe -p 181 --latency vfs_read\n"
		    "  kprobe -c -d 5 'syscalls:sys_enter_*'          which system calls are made "
		    "most\n"
		    "  kprobe -s 'vfs_write n=$arg3:u64 ret=$retval:s64' 'ret < 0'\n",
	.tables = { flags, probe_flags, session_flags, table_flags },
	.print_more_help = print_columns,
};

static bool parse_options(struct options *options, int argc, char **argv, struct error *error)
{
	struct probe_options *probes = &options->probes;

	probes->cli = cli;
	for (int key; (key = cli_next(&probes->cli, argc, argv, error));) {
		switch (key) {
		case 'l': options->lists = true; break;
		case 'v': options->shows_format = true; break;
		case 'H':
		case 'F': break;
		default: probe_option(probes, key, optarg, error);
		}
	}
	if (!probe_options_finish(probes, !options->lists, error))
		return false;
	if (options->lists)
		return (probes->cli.operands.count <= 1 && !probes->cli.command) ||
		       fail_usage(error, "-l takes one glob at most, and no command");
	return probes->cli.operands.count || probes->session.cleanup ||
	       fail_usage(error,
			  "nothing to trace; give a function such as vfs_read, or see --help");
}

static bool list(struct kernel_plan *plan, const struct strings *operands, struct error *error)
{
	const char *glob = operands->count ? operands->items[0] : "*";
	AUTO_STRINGS struct strings names = { 0 };
	struct writer out = { .fd = STDOUT_FILENO };
	bool wants_tracepoints = strchr(glob, ':');

	skip(&glob, "t:");
	if (!(wants_tracepoints ? tracepoints_list(plan, glob, &names, error)
				: functions_list(plan, glob, &names, error)))
		return false;
	for (size_t i = 0; i < names.count; i++) {
		escape(&out.pending, names.items[i], strlen(names.items[i]), ESCAPE_BACKSLASH);
		writer_end_line(&out);
	}
	return writer_finish(&out, error) &&
	       (names.count || fail(error, "no %s matches \"%s\"",
				    wants_tracepoints ? "tracepoint" : "function", glob));
}

static bool check_kprobes(const struct kernel_plan *plan, struct error *error)
{
	if (plan->tracefs < 0 || plan->options->session.dry_run)
		return true;
	if (!tracefs_has(plan->tracefs, KPROBES))
		return fail(error, "%s", kernel_sites.missing);
	return !ftrace_is_off() || fail(error, KPROBES_ARE_OFF);
}

static bool refuse_arguments(struct kernel_plan *plan, const struct definition *definition,
			     const char *text, struct error *error)
{
	AUTO_FREE char *as_function = text_format("p:%s", text);
	AUTO_FREE char *command = SHELL_COMMAND("kprobe", as_function);

	kallsyms_read(&plan->symbols, NULL);
	FOR_EACH(const struct kernel_symbol *, symbol, plan->symbols.items, plan->symbols.count)
		if (definition->target && definition->symbol && symbol->is_code &&
		    *symbol->module && fnmatch(definition->target, symbol->module, 0) == 0 &&
		    fnmatch(definition->symbol, symbol->name, 0) == 0)
			return fail_usage(
				error,
				"a tracepoint takes no arguments; for the module's function, "
				"run: %s",
				command);
	return fail_usage(error,
			  "a tracepoint takes no arguments, as its fields are all shown; only a "
			  "probe on a function can read the memory behind a pointer");
}

/* Without p: or r:, "A:B" is a tracepoint. With one, A is a module. */
static bool add_operand(struct kernel_plan *plan, const char *text, struct error *error)
{
	struct definition definition;
	bool is_tracepoint = skip(&text, "t:");

	if (!definition_parse(&definition, text, SHORT_READING, error)) {
		definition_free(&definition);
		return false;
	}
	if (is_tracepoint || (definition.target && !definition.has_kind && !definition.is_return)) {
		if (*definition.arguments)
			refuse_arguments(plan, &definition, text, error);
		definition_free(&definition);
		return !error->status && tracepoints_add(plan, text, error);
	}
	/* This comes first, so that nobody corrects a name in vain. */
	if (check_kprobes(plan, error))
		return functions_request(plan, &definition, error);
	definition_free(&definition);
	return false;
}

static bool make_plan(struct kernel_plan *plan, struct error *error)
{
	const struct strings *operands = &plan->options->cli.operands;

	if (probe_wants_stack(plan->options) && OWN_MACHINE->stacks_may_crash &&
	    !plan->options->unsafe)
		return fail(error,
			    "on %s the kernel can crash as it records a stack that has a return "
			    "probe in it, even another tracer's; --unsafe takes that risk",
			    OWN_MACHINE->name);
	for (size_t i = 0; i < operands->count; i++)
		if (!add_operand(plan, operands->items[i], error))
			return false;
	return sites_add(plan, error);
}

struct kernel_follower {
	struct site_follower follower;
	struct kallsyms symbols;
	struct cell frames[MAX_FRAMES];
	bool has_functions;
};

/* A tracepoint's stack starts inside the code that records it. */
static bool is_tracing_code(const char *name)
{
	return name && (starts_with(name, "trace_event_") || starts_with(name, "__traceiter_") ||
			starts_with(name, "ftrace_syscall_"));
}

/*
 * After a call that never returns, the next address belongs to another function. But a return probe
 * puts the very start of its trampoline in the caller's place.
 */
static const char *name_frame(const struct kallsyms *symbols, uint64_t address,
			      bool is_return_address)
{
	const char *name = kallsyms_function_at(symbols, address);

	if (!is_return_address || (name && ends_with(name, "_trampoline")))
		return name;
	return kallsyms_function_at(symbols, address - 1);
}

static struct cell name_stack(struct site_follower *follower, const struct site_hit *hit,
			      const struct origin *origin)
{
	struct kernel_follower *own = (struct kernel_follower *)follower;
	struct cell stack = { .kind = CELL_STACK, .items = own->frames };

	(void)origin;
	for (size_t i = 0; i < hit->depth && !stack.cut; i++) {
		uint64_t address = load_unsigned(hit->hit.record + hit->hit.size + i * 8, 8);
		const char *name = name_frame(&own->symbols, address, i > 0);

		stack.cut = stack.length == MAX_FRAMES;
		if (!stack.cut && (stack.length || !hit->site->existing || !is_tracing_code(name)))
			own->frames[stack.length++] =
				name ? text_cell(name) : number_cell(CELL_HEX, address);
	}
	return stack.length ? stack : UNKNOWN_CELL;
}

static void explain_silence(struct site_follower *follower)
{
	notice("no probe fired%s",
	       ((const struct kernel_follower *)follower)->has_functions
		       ? ": there was no call during the trace, or the compiler inlined the calls"
		       : " during the trace");
}

static char *describe(const struct kernel_plan *plan)
{
	size_t functions = plan->function_count, tracepoints = plan->tracepoint_count;
	struct buffer text = { 0 };

	if (functions + tracepoints == 1)
		return text_copy(plan->plan.sites[0]->name);
	if (functions)
		buffer_printf(&text, "%zu function%s%s", functions, PLURAL(functions),
			      tracepoints ? " and " : "");
	if (tracepoints)
		buffer_printf(&text, "%zu tracepoint%s", tracepoints, PLURAL(tracepoints));
	return text.data;
}

static void run(struct trace *trace, const struct kernel_plan *plan, struct error *error)
{
	static struct kernel_follower own = { .follower = { .stack = name_stack,
							    .explain_silence = explain_silence } };
	AUTO_FREE char *subject = describe(plan);

	own.has_functions = plan->function_count;
	if (probe_wants_stack(plan->options)) {
		kallsyms_read(&own.symbols, NULL);
		kallsyms_sort(&own.symbols);
		if (!own.symbols.count || !own.symbols.items[own.symbols.count - 1].address)
			notice("/proc/kallsyms shows us no addresses, so stacks have no names; see "
			       "kernel.kptr_restrict");
	}
	if (trace_arm(trace, error))
		trace_run(trace, subject, &own.follower, error);
}

static void write_dry_run(const struct plan *plan, struct buffer *out)
{
	plan_write_lines(plan, out);
	for (size_t i = 0; i < plan->count; i++)
		if (plan->sites[i]->existing)
			buffer_printf(out, "# %s\n", plan->sites[i]->name);
}

static int carry_out(const struct kernel_plan *plan, const struct options *options,
		     struct error *error)
{
	static const struct trace_style style = {
		.name_column = &name_column,
		.nests = true,
		.unfinished = "still running, ended with their task, or lost",
	};
	static struct trace *trace;

	plan_print_warnings(&plan->plan);
	trace = trace_new(&plan->plan, &options->probes, &style, error);
	if (trace && options->probes.session.dry_run) {
		write_dry_run(&plan->plan, &session_output(trace_session(trace))->pending);
	} else if (trace && session_open(trace_session(trace), false, error)) {
		if (options->shows_format)
			trace_print_formats(trace, error);
		else
			run(trace, plan, error);
	}
	return trace_close(trace, error);
}

int main(int argc, char **argv)
{
	static struct options options;
	static struct kernel_plan plan = { .plan.kind = &kernel_sites, .options = &options.probes };
	struct error error = { 0 };

	/* Scripts wait for the "Tracing" line, so it must be the first on stderr. */
	notices_hold();
	if (!parse_options(&options, argc, argv, &error))
		return error_report(&error);
	plan.tracefs = tracefs_open(&plan.why_no_tracefs);
	if (options.probes.session.cleanup)
		session_cleanup(&error);
	else if (options.lists)
		list(&plan, &options.probes.cli.operands, &error);
	else if (make_plan(&plan, &error))
		return carry_out(&plan, &options, &error);
	return error_report(&error);
}
