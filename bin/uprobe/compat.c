/* perf-tools' output is the kernel's text. We make it from our own rows, so it is escaped. */
#include "uprobe.h"

struct compat {
	struct session *session;
	const struct options *options;
	const struct match *match; /* the first */
	const struct file_site *site;
};

static void begin(void *context)
{
	const struct compat *compat = context;
	struct session *session = compat->session;
	const struct file_site *site = compat->site;
	const char *seconds = compat->options->shared.probes.session.duration_text,
		   *arguments = compat->match->definition->arguments;
	struct buffer *out = &session->table.out.pending;
	AUTO_BUFFER struct buffer line = { 0 };

	buffer_printf(&line, "Tracing uprobe %s", site->site.name);
	if (seconds)
		buffer_printf(&line, " for %s seconds (buffered)...", seconds);
	else
		buffer_printf(&line, " (%c:%s %s:0x%" PRIx64 "%s%s). Ctrl-C to end.",
			      compat->match->is_return ? 'r' : 'p', site->site.name, site->path,
			      site->file_offset, *arguments ? " " : "", arguments);
	escape(out, line.data, line.length, 0);
	buffer_add_char(out, '\n');
	if (compat->options->compat_header)
		buffer_add_text(out, "# tracer: nop\n#\n"
				     "#           TASK-PID     CPU#  ||||    TIMESTAMP  FUNCTION\n"
				     "#              | |         |   ||||       |         |\n");
	session->table.no_header = true;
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

static void print_row(struct trace *trace, const struct site_hit *beginning,
		      const struct site_hit *end, const struct origin *origin)
{
	struct session *session = trace->session;
	const struct file_site *site = file_site_of(beginning->site);
	const struct cell *cells = session->cells;
	struct buffer *out = &session->table.out.pending;
	uint64_t caller = end && end->site->is_return ? end->caller : beginning->caller;

	begin_line(out, origin);
	cell_write_text(out, &cells[COLUMN_NAME], ESCAPE_SPACE);
	buffer_add_text(out, ": (");
	if (caller)
		buffer_printf(out, "0x%" PRIx64 " <- ", caller);
	buffer_printf(out, "0x%" PRIx64 ")%s",
		      beginning->runtime_address - (site->vaddr - site->function_vaddr),
		      cells[COLUMN_ARGS].length ? " " : "");
	cell_write_text(out, &cells[COLUMN_ARGS], 0);
	if (trace->wants_stack) {
		buffer_add_char(out, '\n');
		begin_line(out, origin);
		buffer_add_text(out, "<user stack trace>");
		for (size_t i = 0; i < cells[COLUMN_STACK].length; i++)
			buffer_printf(out, "\n =>  <%016" PRIx64 ">",
				      cells[COLUMN_STACK].items[i].number);
	}
	writer_end_line(&session->table.out);
}

static void end(void *context)
{
	const struct compat *compat = context;

	buffer_add_text(&compat->session->table.out.pending, "\nEnding tracing...\n");
}

void compat_start(struct file_trace *files, struct session *session, const struct options *options,
		  const struct match *match)
{
	static struct compat compat;

	compat = (struct compat){ session, options, match,
				  file_site_of(files->plan->plan.sites[0]) };
	files->trace.print_row = print_row;
	session_observe(session,
			(struct session_observer){ &compat, .print_banner = begin, .end = end });
}
