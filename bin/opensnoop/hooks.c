/*
 * Turns a route and our needs into hooks. Every event and every word that it fetches slows the
 * traced program, so nothing is planned that no column needs.
 */
#include "hooks.h"
#include "arch/arch.h"
#include "tracefs/probes.h"
#include "tracefs/sweep.h"
#include "tracefs/tracefs.h"

enum { COMPACT_HEAD_BYTES = 48, PLAIN_HEAD_BYTES = 64 };

/* Beside the one for opens, these follow changes of directories, renames and mounts. */
enum { KRETPROBES_FOR_FULL_PATHS = 9 };

static const struct system_call system_calls[] = {
	{ "openat", NULL, OPEN },	{ "open", NULL, OPEN },
	{ "creat", NULL, OPEN },	{ "openat2", NULL, OPEN },
	{ "stat", "newstat", LOOKUP },	{ "lstat", "newlstat", LOOKUP },
	{ "newfstatat", NULL, LOOKUP }, { "stat64", NULL, LOOKUP },
	{ "lstat64", NULL, LOOKUP },	{ "fstatat64", NULL, LOOKUP },
	{ "statx", NULL, LOOKUP },	{ "access", NULL, LOOKUP },
	{ "faccessat", NULL, LOOKUP },	{ "faccessat2", NULL, LOOKUP },
	{ "readlink", NULL, LOOKUP },	{ "readlinkat", NULL, LOOKUP },
	{ "chdir", NULL, LOOKUP },	{ "execve", NULL, EXEC },
	{ "execveat", NULL, EXEC },
};

/* The hook takes the text of `place`, and lasts until the next one is added. */
static struct hook *add_kprobe(struct hooks *hooks, enum role role, const char *kind, char *place)
{
	struct hook *hook = APPEND(hooks->items, hooks->count);

	*hook = (struct hook){ .role = role, .kind = kind, .place = place };
	return hook;
}

static void add_tracepoint(struct hooks *hooks, enum role role, const struct system_call *call)
{
	*APPEND(hooks->items, hooks->count) = (struct hook){
		.role = role,
		.system_call = call,
		.event = text_format("syscalls/sys_%s_%s", role == CALL_RETURN ? "exit" : "enter",
				     call->event ? call->event : call->name),
	};
}

/* The machines that need this have no other open calls. openat2's flags stay unknown. */
static void add_eprobe(struct hooks *hooks, const struct system_call *call)
{
	if (!starts_with(call->name, "openat"))
		return;
	const char *flags = ends_with(call->name, "2") ? "" : " flags=$flags:u32 mode=$mode:u16";
	char *place =
		text_format("syscalls.sys_enter_%s dfd=$dfd:s32%s user_path=+0($filename):ustring",
			    call->name, flags);

	add_kprobe(hooks, CALL_ENTRY, EPROBE, place)->system_call = call;
}

static struct hook *add_entry(struct hooks *hooks, const struct route *route,
			      const struct needs *needs)
{
	const char *third = argument_register(3);
	struct buffer place = { 0 };

	buffer_printf(&place, "%s dfd=%%%s:s32", route->call, argument_register(1));
	if (needs->flags && strcmp(route->call, "do_sys_open") == 0)
		buffer_printf(&place, " flags=%%%s:u32 mode=%%%s:u16", third, argument_register(4));
	else if (needs->flags)
		buffer_printf(&place, " flags=+0(%%%s):u64 mode=+8(%%%s):u32", third, third);
	if (needs->full_path && strcmp(route->call, "do_sys_openat2") == 0)
		buffer_printf(&place, " resolve=+16(%%%s):u8", third);
	return add_kprobe(hooks, CALL_ENTRY, "p", place.data);
}

static size_t head_bytes(const struct route *route)
{
	return route->is_compact ? COMPACT_HEAD_BYTES : PLAIN_HEAD_BYTES;
}

static void add_head(struct hooks *hooks, const struct route *route, const char *function,
		     bool with_caller)
{
	const char *name = argument_register(2);
	struct buffer place = { 0 };

	buffer_printf(&place, "%s%s", function, route->offset ? route->offset : "");
	if (with_caller && OWN_MACHINE->link_register)
		buffer_printf(&place, " caller=%%%s", OWN_MACHINE->link_register);
	else if (with_caller)
		buffer_add_text(&place, " caller=$stack0");
	/* The other functions may be handed an error number in place of the pointer. */
	if (strcmp(function, "do_filp_open") != 0)
		buffer_printf(&place, " name=%%%s", name);
	if (route->is_compact)
		buffer_printf(&place, " at0=+0(+0(%%%s)):u64[%zu]", name, head_bytes(route) / 8);
	for (size_t at = 0; !route->is_compact && at < head_bytes(route); at += 8)
		buffer_printf(&place, " at%zu=+%zu(+0(%%%s)):u64", at, at, name);
	add_kprobe(hooks, PATH_HEAD, "p", place.data);
}

/* The kernel drops empty tails for us. Linux 4.4 refuses "" in a filter, so it tests a byte. */
static void add_tail(struct hooks *hooks, const struct route *route, const char *function)
{
	const char *name = argument_register(2);
	size_t start = head_bytes(route) - 1;
	struct buffer place = { 0 };

	buffer_printf(&place, "%s%s", function, route->offset ? route->offset : "");
	if (!route->is_compact)
		buffer_printf(&place, " more=+%zu(+0(%%%s)):u8", start, name);
	buffer_printf(&place, " tail=+%zu(+0(%%%s)):string", start, name);
	struct hook *hook = add_kprobe(hooks, PATH_TAIL, "p", place.data);

	hook->filter = route->is_compact ? "tail != \"\"" : "more != 0";
	hook->tail_start = start;
}

/*
 * The function's second argument is a struct filename, which starts with a pointer to the path.
 * The kernel silently drops a record that does not fit a page, as the longest paths would not. So
 * a path comes in two: a head of fixed size, and a tail that starts at the head's last byte.
 * A larger buffer_subbuf_size_kb does not help, as it leaves the limit on a record where it was.
 */
static void add_path(struct hooks *hooks, const struct route *route, const char *function,
		     bool with_caller)
{
	add_head(hooks, route, function, with_caller);
	add_tail(hooks, route, function);
}

static void add_tracepoints(struct hooks *hooks, const struct route *route,
			    const struct needs *needs)
{
	FOR_EACH(const struct system_call *, call, system_calls, LENGTH(system_calls)) {
		if (call->kind == OPEN ? !route->call : needs->lookups) {
			add_tracepoint(hooks, CALL_RETURN, call);
			if (route->has_eprobes)
				add_eprobe(hooks, call);
			else
				add_tracepoint(hooks, CALL_ENTRY, call);
		} else if (call->kind == OPEN && needs->name) {
			add_tracepoint(hooks, CALL_NAME, call);
		}
	}
}

uint32_t hooks_maxactive(const struct needs *needs)
{
	return kretprobe_maxactive(needs->full_path ? 1 + KRETPROBES_FOR_FULL_PATHS : 1);
}

const char *hooks_many_slots(const struct needs *needs)
{
	static char kind[16];

	snprintf(kind, sizeof(kind), "r%" PRIu32, hooks_maxactive(needs));
	return kind;
}

/* Returns come first, so that no call is seen to begin whose end could not be seen. */
struct hooks hooks_plan(const struct route *route, const struct needs *needs, bool has_few_slots)
{
	struct hooks hooks = { 0 };

	/*
	 * The path's function also serves exec and the kernel's own opens. Without an entry event,
	 * its caller tells those apart. But where returns are often missed, only an entry event
	 * keeps a path from being joined with the result of a later call.
	 */
	bool has_entry =
		!route->call || needs->flags || needs->beginning || needs->name || has_few_slots;

	if (route->call)
		add_kprobe(&hooks, CALL_RETURN, has_few_slots ? FEW_SLOTS : hooks_many_slots(needs),
			   text_format("%s ret=$retval:s32", route->call));
	if (route->path)
		add_path(&hooks, route, route->path, !has_entry);
	if (route->path && needs->lookups)
		add_path(&hooks, route, needs->lookup_function, false);
	add_tracepoints(&hooks, route, needs);
	if (route->call)
		add_entry(&hooks, route, needs)->is_reserve = !has_entry;
	return hooks;
}

void hooks_free(struct hooks *hooks)
{
	FOR_EACH(struct hook *, hook, hooks->items, hooks->count) {
		free(hook->place);
		free(hook->event);
	}
	free(hooks->items);
}

size_t tracepoints_record_paths(const struct instance *instance, enum reader reader,
				struct error *error)
{
	/* The kernel lowers what we ask for to its own limit. */
	if (!tracefs_has(instance->directory, "syscall_user_buf_size") ||
	    !instance_set(instance, "syscall_user_buf_size", "4000", error))
		return 0;
	/* trace_pipe then prints the path as a field, as it does any other event's text. */
	if (reader == READER_TEXT && !instance_set(instance, "options/fields", "1", error))
		return 0;
	AUTO_FREE char *limit = read_file(instance->directory, "syscall_user_buf_size");

	return limit ? strtoul(limit, NULL, 10) : 0;
}
