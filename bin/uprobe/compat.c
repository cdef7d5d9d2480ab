/*
 * perf-tools' output, which is the kernel's text. We make it from our own rows, so it is escaped.
 */
#include "uprobe.h"

static char *compat_subject(const struct uprobe *uprobe)
{
	const struct site *site = &uprobe->tracer.plan.sites[0];
	const char *arguments = uprobe->definitions[0].arguments;

	if (uprobe->options.probes.session.duration)
		return text_format("uprobe %s", site->name);
	return text_format("uprobe %s (%c:%s %s:0x%" PRIx64 "%s%s)", site->name,
			   site->is_return ? 'r' : 'p', site->name, site->binary->elf.path,
			   site->file_offset, *arguments ? " " : "", arguments);
}

static void begin_line(struct buffer *out, const struct origin *origin)
{
	AUTO_BUFFER struct buffer comm = { 0 };
	const struct cell cell = text_cell(origin->has_comm ? origin->comm : NULL);

	cell_write_text(&comm, &cell, ESCAPE_SPACE);
	buffer_printf(out, "%16s-%-7d [%03" PRIu32 "] .... %5" PRIu64 ".%06" PRIu64 ": ", comm.data,
		      origin->tid, origin->cpu, origin->time / SECOND,
		      origin->time % SECOND / MICROSECOND);
}

static void print_hit(struct tracer *tracer, const struct site *site, const struct origin *origin,
		      uint64_t runtime_address, uint64_t caller)
{
	const struct cell *cells = session_cells(tracer->session);
	struct writer *writer = session_output(tracer->session);
	struct buffer *out = &writer->pending;

	begin_line(out, origin);
	cell_write_text(out, &cells[COLUMN_NAME], ESCAPE_SPACE);
	buffer_add_text(out, ": (");
	if (site->is_return)
		buffer_printf(out, "0x%" PRIx64 " <- ", caller);
	buffer_printf(out, "0x%" PRIx64 ")%s", runtime_address,
		      cells[COLUMN_ARGS].length ? " " : "");
	cell_write_text(out, &cells[COLUMN_ARGS], 0);
	if (tracer->wants_stack) {
		buffer_add_char(out, '\n');
		begin_line(out, origin);
		buffer_add_text(out, "<user stack trace>");
		for (size_t i = 0; i < cells[COLUMN_STACK].length; i++)
			buffer_printf(out, "\n =>  <%016" PRIx64 ">",
				      cells[COLUMN_STACK].items[i].number);
	}
	writer_end_line(writer);
}

char *compat_start(struct uprobe *uprobe)
{
	AUTO_FREE char *subject = compat_subject(uprobe);
	const char *seconds = uprobe->options.probes.session.duration_text;
	struct buffer banner = { 0 };

	uprobe->tracer.print = print_hit;
	session_table(uprobe->tracer.session)->no_header = true;
	buffer_add_text(&banner, "Tracing ");
	escape(&banner, subject, strlen(subject), 0);
	if (seconds)
		buffer_printf(&banner, " for %s seconds (buffered)...\n", seconds);
	else
		buffer_add_text(&banner, ". Ctrl-C to end.\n");
	if (uprobe->options.compat_header)
		buffer_add_text(&banner,
				"# tracer: nop\n#\n"
				"#           TASK-PID     CPU#  ||||    TIMESTAMP  FUNCTION\n"
				"#              | |         |   ||||       |         |\n");
	return banner.data;
}

void print_formats(struct uprobe *uprobe)
{
	struct session *session = uprobe->tracer.session;
	AUTO_FREE char *group = text_format("events/%s", session_instance(session)->name);
	AUTO_STRINGS struct strings events =
		list_directory(session_instance(session)->directory, group);

	strings_sort(&events);
	for (size_t i = 0; i < events.count; i++) {
		AUTO_FREE char *path = text_format("%s/%s/format", group, events.items[i]);
		AUTO_FREE char *format = read_file(session_instance(session)->directory, path);

		if (format)
			buffer_add_text(&session_output(session)->pending, format);
	}
}
