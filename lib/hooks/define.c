/* From a hook to an event of the kernel's, or for a dry run to a line of text. */
#include "arch/arch.h"
#include "hooks/hooks.h"
#include "tracefs/probes.h"
#include "tracefs/sweep.h"
#include "tracefs/tracefs.h"

/* `is_fallback` asks for the form that an older kernel may take instead of the usual one. */
static char *definition_of(const struct hooks *hooks, const struct hook *row, const char *event,
			   bool is_fallback)
{
	struct buffer line = { 0 };

	buffer_add_char(&line, row->kind == KPROBE ? 'p' : row->kind == KRETPROBE ? 'r' : 'e');
	if (row->kind == KRETPROBE && !is_fallback)
		buffer_printf(&line, "%" PRIu32,
			      kretprobe_maxactive(MAX(hooks->kretprobe_count, 1)));
	/* Some kernels refuse a function's first instruction, a nop that ftrace has reserved. */
	buffer_printf(&line, ":%s %s%s%s", event, row->name,
		      row->kind == KPROBE && is_fallback ? "+4" : "", row->fetches ? " " : "");
	for (const char *at = row->fetches; at && *at; at++) {
		buffer_add_char(&line, *at);
		if (*at == '%' && at[1] >= '1' && at[1] <= '6')
			buffer_add_text(&line, OWN_MACHINE->c_calls.arguments[*++at - '1']);
	}
	return line.data;
}

/* The kernel's count of misses names events without their group, so the name repeats it. */
static char *name_probe(struct hooks *hooks, const struct hook *row, const char *group)
{
	return text_format("%s/%.*s_%zu_%s", group, (int)MIN(strcspn(row->name, ".+"), 24),
			   row->name, hooks->probe_count++, group + strlen(SESSION_PREFIX));
}

/* The function is missing, ambiguous or forbidden, the syntax is too new, or ftrace is off. */
static bool is_refusal(int cause)
{
	return cause == ENOENT || cause == EADDRNOTAVAIL || cause == EINVAL || cause == EILSEQ ||
	       cause == EPERM;
}

static char *define_probe(struct hooks *hooks, const struct hook *row, bool is_fallback,
			  struct error *error)
{
	char *event = name_probe(hooks, row, hooks->instance->name);
	AUTO_FREE char *definition = definition_of(hooks, row, event, is_fallback);
	struct error refusal = { 0 };

	if (probe_define(hooks->instance->tracefs, row->kind == EPROBE ? EPROBES : KPROBES,
			 definition, &refusal)) {
		hooks->has_few_slots |= row->kind == KRETPROBE && is_fallback;
		return event;
	}
	int cause = errno;

	free(event);
	if (!is_refusal(cause))
		error_adopt(error, &refusal);
	else if (!is_fallback && cause != ENOENT && row->kind != EPROBE)
		return define_probe(hooks, row, true, error);
	return NULL;
}

char *define_event(struct hooks *hooks, const struct hook *row, struct error *error)
{
	if (row->kind != TRACEPOINT)
		return define_probe(hooks, row, false, error);
	AUTO_FREE char *path = text_format("events/%s", row->name);

	return tracefs_has(hooks->instance->directory, path) ? text_copy(row->name) : NULL;
}

/* Without trying the kernel, the best guess comes from the functions that it lists. */
static bool seems_to_work(struct hooks *hooks, const struct hook *row)
{
	AUTO_FREE char *function = text_slice(row->name, strcspn(row->name, "+"));

	if (row->kind == TRACEPOINT || !kallsyms_read(&hooks->symbols, NULL))
		return true;
	const char *listed = kallsyms_function(&hooks->symbols, function);

	return listed && strcmp(listed, function) == 0 &&
	       kallsyms_function(&hooks->symbols, "register_kprobe");
}

bool print_events(struct hooks *hooks, const struct hook *rows, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!seems_to_work(hooks, &rows[i]))
			return false;
	FOR_EACH(const struct hook *, row, rows, count) {
		AUTO_FREE char *event = name_probe(hooks, row, SESSION_PREFIX "RUN");
		AUTO_FREE char *line =
			row->kind == TRACEPOINT
				? text_format("%.*s:%s", (int)strcspn(row->name, "/"), row->name,
					      base_name(row->name))
				: definition_of(hooks, row, event, false);

		buffer_printf(hooks->dry_run, "%s\n", line);
	}
	return true;
}

bool hooks_name_fields(const struct hooks *hooks)
{
	return !hooks->stream->text ||
	       tracefs_write(hooks->instance->directory, "options/fields", "1");
}

/* The kernel lowers what we ask for to its own limit. */
size_t hooks_record_paths(const struct hooks *hooks)
{
	if (hooks->dry_run)
		return PATH_MAX;
	if (!tracefs_write(hooks->instance->directory, "syscall_user_buf_size", "4000") ||
	    !hooks_name_fields(hooks))
		return 0;
	AUTO_FREE char *limit = read_file(hooks->instance->directory, "syscall_user_buf_size");

	return limit ? strtoul(limit, NULL, 10) : 0;
}
