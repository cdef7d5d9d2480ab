/*
 * Chooses where opens are caught. Kernel functions get renamed and inlined, and a probe on an
 * inlined one is accepted but never fires. So we try each route in turn, with opens of our own.
 */
#include "arch/arch.h"
#include "opens.h"
#include "tracefs/probes.h"
#include "tracefs/tracefs.h"

#include <sys/syscall.h>

/* Beside the one for opens, these follow changes of directories, renames and mounts. */
enum { KRETPROBES_FOR_FULL_PATHS = 9 };

/* Routes that see every open come before those that do not, and among equals the cheapest. */
static const struct route routes[] = {
	{ .call = "do_sys_openat2", .path = "do_filp_open", .is_compact = true }, /* from 5.6 */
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

/* Each of these calls takes a directory and a path, and fails as the path does not exist. */
static bool make_call(struct snoop *snoop, long number, uintptr_t third, size_t fourth)
{
	syscall(number, AT_FDCWD, opens_new_proof(snoop), third, fourth);
	/* The kernel may be older than the call, or seccomp may keep it from us. */
	return errno != ENOSYS && errno != EPERM;
}

static bool call_openat(void *snoop)
{
	return make_call(snoop, SYS_openat, O_RDONLY, 0);
}

static bool call_openat2(void *snoop)
{
	const uint64_t open_how[3] = { O_RDONLY };

	return make_call(snoop, SYS_openat2, (uintptr_t)open_how, sizeof(open_how));
}

static bool call_faccessat(void *snoop)
{
	return make_call(snoop, SYS_faccessat, F_OK, 0);
}

static bool try_route(struct snoop *snoop, const struct route *route, struct error *error)
{
	if (!route->path && !route->has_eprobes) {
		snoop->path_limit = hooks_record_paths(&snoop->session->hooks);
		if (!snoop->path_limit)
			return false;
	}
	struct hook_set *set = plan_route(snoop, route, error);

	/* A function may be inlined into one system call, and be called by another. */
	return hooks_prove(set, call_openat, error) &&
	       (!route->call || hooks_prove(set, call_openat2, error)) &&
	       (!snoop->needs.lookups || hooks_prove(set, call_faccessat, error));
}

static char *describe(const struct options *options, const struct route *route)
{
	struct buffer text = { 0 };

	buffer_add_text(&text, options->lookups ? "opens and lookups " : "opens ");
	if (route->call)
		buffer_printf(&text, "(kprobes on %s and %s)", route->call, route->path);
	else if (route->path)
		buffer_printf(&text, "(syscall tracepoints and kprobes on %s)", route->path);
	else
		buffer_printf(&text, "(%ssyscall tracepoints)",
			      route->has_eprobes ? "event probes on " : "");
	if (options->regex_text)
		buffer_printf(&text, " matching \"%s\"", options->regex_text);
	return text.data;
}

static void tell_limits(const struct snoop *snoop, const struct route *route)
{
	if (!route->call && snoop->options->session.dry_run)
		notice("this kernel has no kprobe for the open call, so its own tracepoints would "
		       "be enabled");
	else if (route->has_eprobes)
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
static char *name_lookup_function(void)
{
	AUTO_KALLSYMS struct kallsyms symbols = { 0 };

	kallsyms_read(&symbols, NULL);
	const char *name = kallsyms_function(&symbols, "filename_lookup");

	return text_copy(name ? name : "filename_lookup");
}

void routes_add_entry(struct snoop *snoop)
{
	struct hook_set *set = snoop->lacks_entry ? plan_entry(snoop) : NULL;

	if (set)
		hooks_enable(set, NULL);
	snoop->lacks_entry = false;
}

static void take_route(struct snoop *snoop, const struct route *route)
{
	snoop->route = route;
	snoop->has_kprobes = route->path;
	snoop->missed = 0; /* those of the routes that failed */
	snoop->session->subject = describe(snoop->options, route);
	tell_limits(snoop, route);
	/* Where returns are often missed, a path could get the result of a later call. */
	if (snoop->session->hooks.has_few_slots)
		routes_add_entry(snoop);
}

bool routes_choose(struct snoop *snoop, struct error *error)
{
	struct session *session = snoop->session;
	bool has_kprobes =
		session->hooks.dry_run || tracefs_has(session->instance.tracefs, KPROBES);

	session->hooks.kretprobe_count = snoop->needs.full_path ? 1 + KRETPROBES_FOR_FULL_PATHS : 1;
	if (has_kprobes && snoop->needs.lookups)
		snoop->needs.lookup_function = name_lookup_function();
	if (!opens_start(snoop, error))
		return false;
	for (const struct route *route = routes; route < routes + LENGTH(routes) && !error->status;
	     route++) {
		if ((has_kprobes || !route->path) &&
		    (!route->has_eprobes || OWN_MACHINE->may_drop_kprobes) &&
		    try_route(snoop, route, error)) {
			take_route(snoop, route);
			return true;
		}
	}
	return explain_failure(snoop, has_kprobes, error);
}

/* The kernel counts the misses of every process, where it counts them. We count our own tasks'. */
void routes_report_misses(const struct snoop *snoop)
{
	const struct hooks *hooks = &snoop->session->hooks;
	uint64_t counted = hooks_count_misses(hooks), missed = MAX(counted, snoop->missed);
	AUTO_FREE char *most =
		text_format("at most %" PRIu32, kretprobe_maxactive(hooks->kretprobe_count));

	if (missed && snoop->has_kprobes)
		notice("missed %" PRIu64 " open%s%s: the kernel follows %s at once", missed,
		       PLURAL(missed), counted > snoop->missed ? ", by any process" : "",
		       hooks->has_few_slots ? "only a few" : most);
}
