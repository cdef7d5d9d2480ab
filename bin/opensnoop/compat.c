/* The lines that perf-tools' opensnoop prints around its rows. */
#include "opensnoop.h"

void compat_begin(void *context)
{
	struct snoop *snoop = context;
	const struct options *options = snoop->options;
	const struct selection *selection = &options->session.selection;
	struct writer *out = &snoop->session->table.out;
	AUTO_BUFFER struct buffer line = { 0 };

	buffer_add_text(&line, "Tracing open()s");
	if (selection->pids.count)
		buffer_printf(&line, " issued by PID %d", selection->pids.items[0]);
	else if (selection->tids.count)
		buffer_printf(&line, " issued by TID %d", selection->tids.items[0]);
	else if (selection->name)
		buffer_printf(&line, " issued by process name \"%s\"", selection->name);
	if (options->regex_text)
		buffer_printf(&line, " for filenames containing \"%s\"", options->regex_text);
	if (options->session.duration)
		buffer_printf(&line, " for %s seconds (buffered)...",
			      options->session.duration_text);
	else
		buffer_add_text(&line, ". Ctrl-C to end.");
	escape(&out->pending, line.data, line.length, 0);
	writer_end_line(out);
}

void compat_end(void *context)
{
	struct snoop *snoop = context;

	buffer_add_text(&snoop->session->table.out.pending, "\nEnding tracing...\n");
}
