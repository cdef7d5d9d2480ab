/*
 * Chooses where opens are caught. Kernel functions get renamed and inlined, and a probe on an
 * inlined one is accepted but never fires. So we try each route in turn, with opens of our own.
 */
#include "arch/arch.h"
#include "calls.h"
#include "tracefs/probes.h"
#include "tracefs/sweep.h"
#include "tracefs/tracefs.h"

#include <sys/syscall.h>

/* The largest record that fits a page of 4 KiB. */
enum { MAX_RECORD_BYTES = 4072 };

/* Routes that see every open come before those that do not, and among equals the cheapest. */
static const struct route routes[] = {
	{ .call = "do_sys_openat2",
	  .path = "do_filp_open",
	  .is_compact = true }, /* from Linux 5.6 */
	{ .call = "do_sys_openat2", .path = "do_file_open", .is_compact = true }, /* from 7.0 */
	{ .call = "do_sys_open", .path = "do_filp_open", .is_compact = true },
	{ .call = "do_sys_openat2", .path = "do_filp_open" },
	{ .call = "do_sys_open", .path = "do_filp_open" },
	{ .path = "do_filp_open" },
	{ .path = "do_file_open" },
	/* riscv64 keeps a function's first 8 bytes for ftrace. */
	{ .path = "do_filp_open", .offset = "+8" },
	{ 0 }, /* from 6.19 */
	{ .has_eprobes = true },
};

static const char *const role_labels[] = {
	[CALL_RETURN] = "return",
	[PATH_HEAD] = "head",
	[PATH_TAIL] = "tail",
	[CALL_ENTRY] = "entry",
};

/* Some kernels add fields to every record, which leaves less room for a tail. */
static bool tail_always_fits(const struct instance *instance, const struct hook *hook)
{
	struct format format = { 0 };
	bool known = format_read(&format, instance->directory, hook->event, NULL);

	free(format.fields);
	return known && format.size + PATH_MAX - hook->tail_start <= MAX_RECORD_BYTES;
}

/* Returns the first hook that the kernel will not have, or NULL. */
static const struct hook *define_kprobes(struct snoop *snoop, struct hooks *hooks,
					 struct error *error)
{
	const struct instance *instance = session_instance(snoop->session);

	FOR_EACH(struct hook *, hook, hooks->items, hooks->count) {
		if (!hook->place)
			continue;
		const char *event = kprobe_define(instance, &snoop->kprobes, hook->kind,
						  role_labels[hook->role], hook->place, error);

		if (!event)
			return hook;
		hook->event = text_copy(event);
		if (hook->role == PATH_TAIL && !tail_always_fits(instance, hook))
			return hook;
	}
	return NULL;
}

static bool exists(const struct snoop *snoop, const struct hook *hook)
{
	AUTO_FREE char *path = text_format("events/%s", hook->event);

	return hook->place || tracefs_has(session_instance(snoop->session)->directory, path);
}

/*
 * After a short path, the tail is whatever the kernel's memory held before. A newline there would
 * break a line of trace_pipe, which counts as a loss. A real path with one is shown as cut.
 */
static bool enable(struct snoop *snoop, const struct hook *hook, struct error *error)
{
	if (hook->role != PATH_TAIL || snoop->options->session.reader != READER_TEXT)
		return session_enable(snoop->session, hook->event, hook->filter, error);
	AUTO_FREE char *filter = text_format("%s && tail ~ \"!*\n*\"", hook->filter);

	return session_enable(snoop->session, hook->event, filter, error);
}

static bool arm(struct snoop *snoop, const struct hooks *hooks, struct error *error)
{
	FOR_EACH(const struct hook *, hook, hooks->items, hooks->count) {
		if (!exists(snoop, hook))
			continue;
		if (!calls_subscribe(snoop, hook, error) ||
		    (!hook->is_reserve && !enable(snoop, hook, error)))
			return false;
	}
	return true;
}

static void disarm(struct snoop *snoop, const struct hooks *hooks, struct error *error)
{
	const struct instance *instance = session_instance(snoop->session);

	FOR_EACH(const struct hook *, hook, hooks->items, hooks->count) {
		if (hook->place && hook->event)
			kprobe_retire(instance, hook->event, error);
		else if (exists(snoop, hook))
			instance_set_event(instance, hook->event, "enable", "0", error);
	}
}

/* Each of these calls takes a directory and a path, and fails as the path does not exist. */
static bool is_seen(struct snoop *snoop, long number, uintptr_t third, size_t fourth,
		    struct error *error)
{
	/* On a busy machine with a small buffer, the proof itself can be lost. */
	for (int tries = 0; tries < (session_last_loss(snoop->session) ? 1000 : 2); tries++) {
		syscall(number, AT_FDCWD, calls_new_proof(snoop), third, fourth);
		/* The kernel is older than the call, or seccomp keeps it from us. */
		if (errno == ENOSYS || errno == EPERM)
			return true;
		if (!session_catch_up(snoop->session, error))
			return false;
		if (calls_saw_proof(snoop))
			return true;
	}
	return false;
}

static bool prove(struct snoop *snoop, const struct route *route, struct error *error)
{
	const uint64_t open_how[3] = { O_RDONLY };

	if (!is_seen(snoop, SYS_openat, O_RDONLY, 0, error))
		return false;
	/* A function may be inlined into one system call, and be called by another. */
	if (route->call &&
	    !is_seen(snoop, SYS_openat2, (uintptr_t)open_how, sizeof(open_how), error))
		return false;
	return !snoop->needs.lookups || is_seen(snoop, SYS_faccessat, F_OK, 0, error);
}

static bool try_route(struct snoop *snoop, const struct route *route, struct error *error)
{
	AUTO_HOOKS struct hooks hooks = hooks_plan(route, &snoop->needs, false);
	const struct hook *refused = define_kprobes(snoop, &hooks, error);

	/* Before Linux 4.12, the number of slots cannot be chosen. */
	snoop->has_few_slots = refused && refused->role == CALL_RETURN;
	if (snoop->has_few_slots) {
		hooks_free(&hooks);
		hooks = hooks_plan(route, &snoop->needs, true);
		refused = define_kprobes(snoop, &hooks, error);
	}
	if (refused || error->status)
		return false;
	snoop->has_kprobes = route->path;
	if (!snoop->has_kprobes && !route->has_eprobes) {
		snoop->path_limit = tracepoints_record_paths(session_instance(snoop->session),
							     snoop->options->session.reader, error);
		if (!snoop->path_limit)
			return false;
	}
	if (arm(snoop, &hooks, error) && prove(snoop, route, error))
		return true;
	disarm(snoop, &hooks, error);
	return false;
}

static char *describe(const struct route *route)
{
	if (route->call)
		return text_format("kprobes on %s and %s", route->call, route->path);
	if (route->path)
		return text_format("syscall tracepoints and kprobes on %s", route->path);
	return text_copy(route->has_eprobes ? "event probes on syscall tracepoints"
					    : "syscall tracepoints");
}

static void tell_limits(const struct snoop *snoop, const struct route *route)
{
	if (route->has_eprobes)
		notice("this kernel drops the records of kprobes, so a path shows as ? if its "
		       "page was not yet in memory or it has over 4000 bytes, and openat2's flags "
		       "are unknown");
	else if (!route->call && route->path)
		notice("this kernel's open function cannot be probed, so 32-bit programs are not "
		       "seen");
	else if (!route->call)
		notice("without kprobes, paths are cut at %zu bytes, some bytes of a name may show "
		       "as dots, openat2's flags are unknown, and 32-bit programs are not seen",
		       snoop->path_limit);
}

static bool explain_failure(const struct snoop *snoop, bool has_kprobes, struct error *error)
{
	if (has_kprobes && ftrace_is_off())
		return fail(error, KPROBES_ARE_OFF);
	if (has_kprobes && snoop->needs.lookups)
		return fail(error, "--lookups needs syscall tracepoints and a kprobe on "
				   "filename_lookup, which this kernel lacks; try without it");
	return fail(error,
		    "this kernel has neither %s nor syscall tracepoints that carry the path (Linux "
		    "6.19)",
		    has_kprobes ? "kprobes that fire on its open functions"
				: "kprobes (CONFIG_KPROBE_EVENTS)");
}

/*
 * The compiler may have moved the check for an error pointer into the callers. The rest of the
 * function takes the same arguments, under a name such as filename_lookup.part.58.
 */
static void name_lookup_function(struct needs *needs, const char *symbols)
{
	static char name[64] = "filename_lookup";
	const char *part = symbols ? strstr(symbols, " filename_lookup.part.") : NULL;

	if (part && !strstr(symbols, " filename_lookup\n"))
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(part + 1, "\n"), part + 1);
	needs->lookup_function = name;
}

bool routes_choose(struct snoop *snoop, struct error *error)
{
	bool has_kprobes = tracefs_has(session_instance(snoop->session)->tracefs, KPROBES);
	AUTO_FREE char *symbols =
		has_kprobes && snoop->needs.lookups ? read_file(AT_FDCWD, "/proc/kallsyms") : NULL;

	name_lookup_function(&snoop->needs, symbols);
	if (!calls_start(snoop, error))
		return false;
	FOR_EACH(const struct route *, route, routes, LENGTH(routes)) {
		if (route->has_eprobes && !OWN_MACHINE->may_drop_kprobes)
			continue;
		if ((has_kprobes || !route->path) && try_route(snoop, route, error)) {
			snoop->route = describe(route);
			snoop->missed = 0; /* those of the routes that failed */
			tell_limits(snoop, route);
			return true;
		}
		if (error->status)
			return false;
	}
	return explain_failure(snoop, has_kprobes, error);
}

static bool has_symbol(const char *symbols, const char *name)
{
	AUTO_FREE char *line_end = text_format(" %s\n", name);

	return !symbols || strstr(symbols, line_end);
}

static bool looks_possible(const struct route *route, const char *symbols)
{
	return !route->path ||
	       (has_symbol(symbols, "register_kprobe") && has_symbol(symbols, route->path) &&
		(!route->call || has_symbol(symbols, route->call)));
}

/* Without trying the kernel, the best guess is the first route whose functions it lists. */
void routes_print(struct snoop *snoop)
{
	AUTO_FREE char *symbols = read_file(AT_FDCWD, "/proc/kallsyms");
	struct buffer *out = &session_output(snoop->session)->pending;
	const struct route *route = routes;

	name_lookup_function(&snoop->needs, symbols);
	while (!looks_possible(route, symbols))
		route++;
	AUTO_HOOKS struct hooks hooks = hooks_plan(route, &snoop->needs, false);

	for (size_t i = 0; i < hooks.count; i++) {
		const struct hook *hook = &hooks.items[i];

		if (hook->is_reserve)
			continue;
		if (hook->place)
			buffer_printf(out, "%s:" SESSION_PREFIX "RUN/%s%zu %s\n", hook->kind,
				      role_labels[hook->role], i, hook->place);
		else
			buffer_printf(out, "syscalls:%s\n", base_name(hook->event));
	}
	if (!route->call)
		notice("this kernel has no kprobe for the open call, so its own tracepoints would "
		       "be enabled");
}

/* The kernel counts the misses of every process, where it counts them. We count our own tasks'. */
void routes_report_misses(const struct snoop *snoop)
{
	uint64_t counted = kprobes_missed(session_instance(snoop->session), &snoop->kprobes);
	uint64_t missed = MAX(counted, snoop->missed);
	AUTO_FREE char *most = text_format("at most %" PRIu32, hooks_maxactive(&snoop->needs));

	if (missed && snoop->has_kprobes)
		notice("missed %" PRIu64 " open%s%s: the kernel follows %s at once", missed,
		       PLURAL(missed), counted > snoop->missed ? ", by any process" : "",
		       snoop->has_few_slots ? "only a few" : most);
}
