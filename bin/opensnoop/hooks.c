/*
 * Where opens are caught. Kernel functions get renamed and inlined, and a probe on an inlined
 * one is accepted but never fires. So we try each route in turn, with an open of our own.
 *
 * With kprobes the path comes from the kernel's copy, which needs no user page to be present.
 * That function also serves exec, so its events count only between a call's entry and return.
 */
#include "opensnoop.h"
#include "tracefs/probes.h"
#include "tracefs/sweep.h"
#include "tracefs/tracefs.h"

/* Kernel functions; NULL means the system call tracepoints. */
static const struct route {
	const char *call, *path;
} routes[] = {
	{ "do_sys_openat2", "do_filp_open" }, /* 5.6 on */
	{ "do_sys_openat2", "do_file_open" }, /* 7.0 on */
	{ "do_sys_open", "do_filp_open" },
	{ NULL, "do_filp_open" },
	{ NULL, "do_file_open" },
	{ NULL, NULL }, /* 6.19 on */
};

static const char *const system_calls[] = { "openat", "open", "creat", "openat2" };
static const char *const role_names[] = { "entry", "head", "tail", "return" };

/* A sleeping open holds one of these slots, and the default is only a few. */
#define RETURN_KIND "r4096"

const char *argument_register(int number)
{
#ifdef __aarch64__
	return (const char *[]){ "%x0", "%x1", "%x2", "%x3" }[number - 1];
#else
	return (const char *[]){ "%di", "%si", "%dx", "%cx" }[number - 1];
#endif
}

/*
 * The kernel silently drops a record that does not fit a page, as one with a 4,095-byte path
 * would not. So the path comes in two: a fixed head, and a tail if the head has no end.
 */
static char *describe_probe(const struct route *route, enum role role)
{
	const char *name = argument_register(2), *third = argument_register(3);
	struct buffer text = { 0 };

	buffer_add_text(&text,
			role == CALL_ENTRY || role == CALL_RETURN ? route->call : route->path);
	if (role == CALL_RETURN) {
		buffer_add_text(&text, " ret=$retval:s32");
	} else if (role == CALL_ENTRY) {
		buffer_printf(&text, " dfd=%s:s32", argument_register(1));
		if (strcmp(route->call, "do_sys_open") == 0)
			buffer_printf(&text, " flags=%s:u32 mode=%s:u16", third,
				      argument_register(4));
		else
			buffer_printf(&text, " flags=+0(%s):u64 mode=+8(%s):u32", third, third);
	} else if (role == PATH_HEAD) {
		buffer_printf(&text, " name=%s:s64", name);
		for (int offset = 0; offset < HEAD_BYTES; offset += 8)
			buffer_printf(&text, " at%d=+%d(+0(%s)):u64", offset, offset, name);
	} else {
		buffer_printf(&text, " more=+%d(+0(%s)):u8 tail=+%d(+0(%s)):string", HEAD_BYTES - 1,
			      name, HEAD_BYTES, name);
	}
	return text.data;
}

static bool uses_kprobe(const struct route *route, enum role role)
{
	return role == CALL_ENTRY || role == CALL_RETURN ? route->call : route->path;
}

const char *hooks_define(struct snoop *snoop, const char *kind, const char *role, const char *place,
			 struct error *error)
{
	const struct instance *instance = session_instance(snoop->session);
	/* The kernel's count of misses names events without their group. */
	char *event = text_format("%s/%s%zu_%s", instance->name, role, snoop->kprobe_events.count,
				  instance->name + strlen(RUN_PREFIX));
	AUTO_FREE char *definition = text_format("%s:%s %s", kind, event, place);
	struct error refusal = { 0 };

	strings_take(&snoop->kprobe_events, event);
	if (probe_define(instance->tracefs, KPROBES, definition, &refusal))
		return event;
	/* The function is missing, exists twice, or cannot be probed. */
	if (errno != ENOENT && errno != EADDRNOTAVAIL && errno != EINVAL && errno != EILSEQ &&
	    errno != EPERM)
		error_adopt(error, &refusal);
	return NULL;
}

struct attempt {
	struct snoop *snoop;
	struct strings events[LENGTH(role_names)];
	struct error *error;
};

static bool add_kprobe(struct attempt *attempt, const struct route *route, enum role role)
{
	AUTO_FREE char *place = describe_probe(route, role);
	const char *name = role_names[role];
	const char *event = hooks_define(attempt->snoop, role == CALL_RETURN ? RETURN_KIND : "p",
					 name, place, attempt->error);

	/* Before 4.12 the number of slots could not be chosen. */
	if (!event && role == CALL_RETURN)
		event = hooks_define(attempt->snoop, "r", name, place, attempt->error);
	if (event)
		strings_take(&attempt->events[role], text_copy(event));
	return event;
}

static bool add_tracepoints(struct attempt *attempt, enum role role)
{
	for (size_t i = 0; i < LENGTH(system_calls); i++) {
		AUTO_FREE char *path =
			text_format("events/syscalls/sys_%s_%s",
				    role == CALL_ENTRY ? "enter" : "exit", system_calls[i]);

		if (tracefs_has(session_instance(attempt->snoop->session)->directory, path))
			strings_take(&attempt->events[role], text_copy(path + strlen("events/")));
	}
	return attempt->events[role].count;
}

/* The kernel lowers what we ask for to its own limit. */
static bool record_paths_in_tracepoints(struct snoop *snoop, struct error *error)
{
	const struct instance *instance = session_instance(snoop->session);

	if (!tracefs_has(instance->directory, "syscall_user_buf_size") ||
	    !instance_set(instance, "syscall_user_buf_size", "4000", error))
		return false;
	AUTO_FREE char *limit = read_file(instance->directory, "syscall_user_buf_size");

	snoop->syscall_path_limit = limit ? strtoul(limit, NULL, 10) : 0;
	return snoop->syscall_path_limit;
}

static bool gather_events(struct attempt *attempt, const struct route *route)
{
	struct snoop *snoop = attempt->snoop;

	if (route->path ? !snoop->has_kprobes || !add_kprobe(attempt, route, PATH_HEAD) ||
				  !add_kprobe(attempt, route, PATH_TAIL)
			: !record_paths_in_tracepoints(snoop, attempt->error))
		return false;
	if (route->call)
		return add_kprobe(attempt, route, CALL_ENTRY) &&
		       add_kprobe(attempt, route, CALL_RETURN);
	/* trace_pipe then prints a system call's fields as it does any other event's. */
	if (snoop->options->session.reader == READER_TEXT &&
	    !tracefs_write(session_instance(snoop->session)->directory, "options/fields", "1"))
		return false;
	return add_tracepoints(attempt, CALL_ENTRY) && add_tracepoints(attempt, CALL_RETURN);
}

/*
 * Dropping successes in the kernel is safe only if every return follows an entry of its own.
 * With tracepoints, a call that seccomp refuses has a return and no entry.
 */
static const char *kernel_filter(const struct options *options, const struct route *route,
				 enum role role)
{
	if (role == CALL_RETURN && route->call && options->failures_only && !options->absolute)
		return "ret < 0";
	return role == PATH_TAIL ? "more != 0" : NULL;
}

/* Several routes use the same tracepoints, and a second handler would double every row. */
static bool subscribe_once(struct snoop *snoop, const char *event, enum role role,
			   struct error *error)
{
	if (strings_contain(&snoop->subscribed, event))
		return true;
	strings_take(&snoop->subscribed, text_copy(event));
	return calls_subscribe(snoop, event, role, error);
}

static bool prove(struct attempt *attempt, const struct route *route)
{
	struct snoop *snoop = attempt->snoop;

	snoop->path_from_syscall = !route->path;
	for (enum role role = CALL_ENTRY; role <= CALL_RETURN; role++)
		for (size_t i = 0; i < attempt->events[role].count; i++)
			if (!subscribe_once(snoop, attempt->events[role].items[i], role,
					    attempt->error) ||
			    !session_enable(snoop->session, attempt->events[role].items[i],
					    kernel_filter(snoop->options, route, role),
					    attempt->error))
				return false;

	/* On a busy machine with a small buffer, the proof itself can be lost. */
	for (int tries = 0;
	     !snoop->proven && tries < (session_last_loss(snoop->session) ? 1000 : 2); tries++) {
		AUTO_CLOSE int fd = openat(AT_FDCWD, snoop->proof, O_RDONLY | O_CLOEXEC);

		if (!session_catch_up(snoop->session, attempt->error))
			return false;
	}
	return snoop->proven;
}

/* Probes that did not work stay defined until the end: deleting one would empty the buffer. */
static bool try_route(struct snoop *snoop, const struct route *route, struct error *error)
{
	struct attempt attempt = { .snoop = snoop, .error = error };
	bool gathered = gather_events(&attempt, route), works = gathered && prove(&attempt, route);

	for (enum role role = CALL_ENTRY; role <= CALL_RETURN; role++) {
		for (size_t i = 0; gathered && !works && i < attempt.events[role].count; i++)
			instance_set_event(session_instance(snoop->session),
					   attempt.events[role].items[i], "enable", "0", error);
		strings_free(&attempt.events[role]);
	}
	return works;
}

static void describe_route(struct snoop *snoop, const struct route *route)
{
	if (route->call) {
		snoop->subject =
			text_format("opens (kprobes on %s and %s)", route->call, route->path);
	} else if (route->path) {
		snoop->subject =
			text_format("opens (syscall tracepoints and kprobes on %s)", route->path);
		notice("this kernel's open function cannot be probed, so 32-bit programs are not "
		       "seen");
	} else {
		snoop->subject = text_copy("opens (syscall tracepoints)");
		notice("without kprobes, paths are cut at %zu bytes, some bytes of a name may show "
		       "as dots, openat2's flags are unknown, and 32-bit programs are not seen",
		       snoop->syscall_path_limit);
	}
}

bool hooks_attach(struct snoop *snoop, struct error *error)
{
	snoop->has_kprobes = tracefs_has(session_instance(snoop->session)->tracefs, KPROBES);
	/* Long enough to have a tail. */
	snprintf(snoop->proof, sizeof(snoop->proof), "/proc/self/%064" PRIx64, random_number());
	for (const struct route *route = routes; route < routes + LENGTH(routes) && !error->status;
	     route++) {
		if (try_route(snoop, route, error)) {
			snoop->has_kprobes = route->path;
			describe_route(snoop, route);
			return true;
		}
	}
	AUTO_FREE char *enabled = read_file(AT_FDCWD, "/proc/sys/kernel/ftrace_enabled");

	if (snoop->has_kprobes && enabled && *enabled == '0')
		return fail(error, "kprobes are switched off; turn them on with: sysctl "
				   "kernel.ftrace_enabled=1");
	return fail(error,
		    "this kernel has neither %s nor syscall tracepoints that carry the path (Linux "
		    "6.19)",
		    snoop->has_kprobes ? "kprobes that fire on its open functions"
				       : "kprobes (CONFIG_KPROBE_EVENTS)");
}

static bool has_symbol(const char *symbols, const char *name)
{
	AUTO_FREE char *line_end = text_format(" %s\n", name);

	return !symbols || strstr(symbols, line_end);
}

/* Without trying the kernel, the best guess is the first route whose functions it lists. */
void hooks_print(struct writer *out)
{
	AUTO_FREE char *symbols = read_file(AT_FDCWD, "/proc/kallsyms");
	const struct route *route = routes;

	while (route->path &&
	       !(has_symbol(symbols, "register_kprobe") && has_symbol(symbols, route->path) &&
		 (!route->call || has_symbol(symbols, route->call))))
		route++;
	for (enum role role = CALL_ENTRY; role <= CALL_RETURN; role++) {
		AUTO_FREE char *place =
			uses_kprobe(route, role) ? describe_probe(route, role) : NULL;

		if (place)
			buffer_printf(&out->pending, "%s:" RUN_PREFIX "RUN/%s %s\n",
				      role == CALL_RETURN ? RETURN_KIND : "p", role_names[role],
				      place);
	}
	for (size_t i = 0; !route->call && i < LENGTH(system_calls); i++)
		buffer_printf(&out->pending, "syscalls:sys_enter_%s\nsyscalls:sys_exit_%s\n",
			      system_calls[i], system_calls[i]);
	if (!route->call)
		notice("this kernel has no kprobe for the open call, so its own tracepoints would "
		       "be enabled");
}

void hooks_report_misses(const struct snoop *snoop)
{
	uint64_t missed = 0;

	for (size_t i = 0; i < snoop->kprobe_events.count; i++)
		missed += kprobe_misses(session_instance(snoop->session)->tracefs,
					base_name(snoop->kprobe_events.items[i]));
	if (missed)
		notice("missed %" PRIu64
		       " open%s, by any process: the kernel follows at most 4096 at once",
		       missed, PLURAL(missed));
}
