/* Enabling events, finding their fields, and proving that they fire. */
#include "execsnoop.h"
#include "tracefs/tracefs.h"

static bool is_dry_run(const struct snoop *snoop)
{
	return snoop->options->session.dry_run;
}

/* The session keeps a hook for as long as the program runs. */
static struct hook *keep(const struct hook *hook, const char *event)
{
	struct hook *kept = allocate(1, sizeof(*kept));

	*kept = *hook;
	kept->event = event;
	return kept;
}

static const struct hook *enable(const char *event, struct hook hook, struct error *error)
{
	struct session *session = hook.snoop->session;
	struct hook *kept = keep(&hook, event);
	const struct format *format = session_subscribe(session, event, hook.handle, kept, error);

	for (size_t i = 0; format && i < LENGTH(hook.names) && hook.names[i]; i++) {
		kept->fields[i] = format_field(format, hook.names[i]);
		if (!kept->fields[i])
			return NULL;
	}
	return format && session_enable(session, event, hook.filter, error) ? kept : NULL;
}

/* A dry run touches no tracefs, so it only needs to say that the step would work. */
static const struct hook pretended;

const struct hook *hook_tracepoint(const char *event, struct hook hook, struct error *error)
{
	struct session *session = hook.snoop->session;
	AUTO_FREE char *path = text_format("events/%s", event);

	if (is_dry_run(hook.snoop)) {
		buffer_printf(&session_output(session)->pending, "%.*s:%s\n",
			      (int)strcspn(event, "/"), event, base_name(event));
		return &pretended;
	}
	if (!tracefs_has(session_instance(session)->directory, path))
		return NULL;
	return enable(event, hook, error);
}

/* Without trying the kernel, the best guess comes from the functions that it lists. */
static bool seems_to_have(const char *function)
{
	AUTO_FREE char *symbols = read_file(AT_FDCWD, "/proc/kallsyms");
	AUTO_FREE char *line_end = text_format(" %s\n", function);

	return !symbols || (strstr(symbols, " register_kprobe\n") && strstr(symbols, line_end));
}

const struct hook *hook_kprobe(const struct kprobe *probe, struct hook hook, struct error *error)
{
	if (!is_dry_run(hook.snoop)) {
		const char *event = kprobe_add(session_instance(hook.snoop->session),
					       &hook.snoop->kprobes, probe, error);

		return event ? enable(event, hook, error) : NULL;
	}
	if (!seems_to_have(probe->function))
		return NULL;
	kprobe_print(&session_output(hook.snoop->session)->pending, probe);
	return &pretended;
}

void hook_disable(const struct hook *hook, struct error *error)
{
	if (hook && hook != &pretended)
		kprobe_retire(session_instance(hook->snoop->session), hook->event, error);
}

bool hooks_name_fields(const struct snoop *snoop)
{
	return is_dry_run(snoop) || snoop->options->session.reader != READER_TEXT ||
	       tracefs_write(session_instance(snoop->session)->directory, "options/fields", "1");
}

bool hooks_prove(struct snoop *snoop, void (*provoke)(void), const bool *proven,
		 struct error *error)
{
	if (is_dry_run(snoop))
		return true;
	/* On a busy machine with a small buffer, the proof itself can be lost. */
	for (int tries = 0; !*proven && tries < (session_last_loss(snoop->session) ? 100 : 2);
	     tries++) {
		provoke();
		if (!session_catch_up(snoop->session, error))
			return false;
	}
	return *proven;
}
