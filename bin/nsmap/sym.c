/* nsmap sym: names for addresses, given as operands or streamed through. */
#include "nsmap.h"

#include <ctype.h>

/* What shells, perf and spreadsheets put between and around two numbers. */
#define SEPARATORS " \t\r,;\""

enum { READ_SIZE = 65536, MAX_LINE = MIB, MAX_COMPLAINTS = 10, SHORTEST_BARE_ADDRESS = 6 };

static const struct column columns[] = {
	{ "ADDR", 14, "the address" },
	{ "SYMBOL", 32, "the function or variable that holds it" },
	{ "OFFSET", 8, "into the symbol; without one, into the file" },
	{ "FILE", 32, "the mapped file, or the JIT map" },
	{ "PID", 7, "the process" },
};

struct naming {
	struct nsmap *nsmap;
	pid_t sample_pid; /* of the call chain that perf script is printing */
	uint64_t line, lone_pid_line, complaints;
	bool has_rows, has_title;

	/* Addresses of one process that wait to be named together. */
	pid_t batch_pid;
	uint64_t batch[PREFETCH_BATCH];
	size_t batch_count;
};

static void print_batch(struct naming *naming)
{
	struct nsmap *nsmap = naming->nsmap;
	pid_t pid = naming->batch_pid;
	struct address_space *space = naming->batch_count && pid > 0 ? space_of(nsmap, pid) : NULL;

	if (space)
		space_prefetch(space, naming->batch, naming->batch_count);
	FOR_EACH(const uint64_t *, address, &naming->batch[0], naming->batch_count) {
		struct location location = space ? space_locate(&nsmap->symbolizer, space, *address)
						 : (struct location){ 0 };
		const struct cell cells[] = {
			number_cell(CELL_HEX, *address),
			bytes_cell(location.symbol, location.symbol_length, false),
			number_cell(location.file ? CELL_HEX : CELL_UNKNOWN, location.offset),
			text_cell(location.file),
			id_cell(MAX(pid, 0)),
		};

		table_row(&nsmap->table, cells);
	}
	naming->batch_count = 0;
}

static void add_address(struct naming *naming, pid_t pid, uint64_t runtime_address)
{
	if (pid != naming->batch_pid || naming->batch_count == PREFETCH_BATCH)
		print_batch(naming);
	naming->batch_pid = pid;
	naming->batch[naming->batch_count++] = runtime_address;
}

static void complain(struct naming *naming, uint64_t line, const char *problem)
{
	if (naming->complaints++ < MAX_COMPLAINTS)
		notice("line %" PRIu64 " %s", line, problem);
	naming->nsmap->failed = true;
}

/* strspn() builds a table at each call, and mostly there is nothing to skip. */
static const char *after_separators(const char *at)
{
	return !*at || isdigit((unsigned char)*at) ? at : at + strspn(at, SEPARATORS);
}

/* "181", or perf's "181/185". It gives -1 for a sample of no process. */
static bool scan_pid(const char **cursor, pid_t *pid)
{
	const char *at = *cursor;
	int64_t number, thread;

	if (strncasecmp(at, "0x", 2) == 0 || !scan_signed(&at, &number) || number < -1 ||
	    number > INT32_MAX || (skip(&at, "/") && !scan_signed(&at, &thread)) ||
	    !strchr(SEPARATORS, *at))
		return false;
	*pid = number ? (pid_t)number : -1;
	*cursor = after_separators(at);
	return true;
}

static bool is_last_address(const char *at, uint64_t *runtime_address)
{
	return scan_number(&at, 16, runtime_address) && !*after_separators(at);
}

static void name_line(struct naming *naming, const char *line)
{
	const char *at = after_separators(line), *after_pid = at;
	pid_t pid = *line == '\t' && naming->sample_pid ? naming->sample_pid
							: chosen_process(naming->nsmap),
	      given;
	bool has_pid = false;
	uint64_t runtime_address;

	if (naming->lone_pid_line && *line != '\t' && *at)
		complain(naming, naming->lone_pid_line,
			 "has an address and no PID; give -p, or lines of PID ADDR");
	naming->lone_pid_line = 0;
	if (!*at || *at == '#')
		return;
	if (pid && is_last_address(at, &runtime_address)) {
		add_address(naming, pid, runtime_address);
	} else if ((has_pid = scan_pid(&after_pid, &given)) &&
		   is_last_address(after_pid, &runtime_address)) {
		add_address(naming, given, runtime_address);
	} else if (has_pid && !*after_pid) {
		naming->sample_pid = given;
		naming->lone_pid_line = naming->line;
	} else if (is_last_address(at, &runtime_address)) {
		complain(naming, naming->line,
			 "has an address and no PID; give -p, or lines of PID ADDR");
	} else if (naming->has_rows || isdigit((unsigned char)*at)) {
		complain(naming, naming->line,
			 "is neither ADDR nor PID ADDR; for any other text, use --annotate");
	} else {
		/* A title, before the first address. */
		naming->has_title = true;
		return;
	}
	naming->has_rows = true;
}

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/*
 * Without -p, a line's process is its first number; a call chain's lines have that of the line
 * above.
 */
static pid_t pid_of_line(struct naming *naming, const char *line)
{
	for (const char *at = line; *line != '\t' && *at; at += strcspn(at, " \t")) {
		at += strspn(at, " \t");
		if (scan_pid(&at, &naming->sample_pid))
			break;
	}
	return naming->sample_pid;
}

static void annotate_line(struct naming *naming, const char *line, size_t length)
{
	struct nsmap *nsmap = naming->nsmap;
	struct buffer *out = &nsmap->table.out.pending;
	pid_t pid = chosen_process(nsmap) ? chosen_process(nsmap) : pid_of_line(naming, line);
	const char *copied = line;

	for (const char *at = line; at < line + length;) {
		const char *word = at, *end = at;
		uint64_t runtime_address;

		for (at += !is_word_character(*at);
		     at == word || (is_word_character(*word) && is_word_character(*at));)
			at++;
		if (pid <= 0 || !scan_number(&end, 16, &runtime_address) || end != at ||
		    at - word < SHORTEST_BARE_ADDRESS)
			continue;
		struct location location =
			space_locate(&nsmap->symbolizer, space_of(nsmap, pid), runtime_address);

		if (!location.symbol)
			continue;
		buffer_add(out, copied, at - copied);
		buffer_add_text(out, " <");
		escape(out, location.symbol, location.symbol_length, ESCAPE_BACKSLASH);
		buffer_printf(out, "+0x%" PRIx64 ">", location.offset);
		copied = at;
	}
	buffer_add(out, copied, line + length - copied);
}

static void take_line(struct naming *naming, char *line, size_t length, bool ended)
{
	struct writer *out = &naming->nsmap->table.out;

	line[length] = '\0';
	const char *stop = strchrnul(line, '\r');

	naming->line++;
	if (naming->nsmap->annotate)
		annotate_line(naming, line, length);
	else if (stop < line + length && !*stop)
		complain(naming, naming->line, "has a NUL byte; the input must be ASCII or UTF-8");
	else if (stop + 1 < line + length)
		complain(naming, naming->line,
			 "has a carriage return inside; lines must end in LF or CRLF");
	else
		name_line(naming, line + (naming->line == 1 && starts_with(line, BYTE_ORDER_MARK)
						  ? strlen(BYTE_ORDER_MARK)
						  : 0));
	if (naming->nsmap->annotate && ended)
		writer_end_line(out);
}

/* Whatever has come is answered before we wait for more. */
static bool stream_lines(struct naming *naming, struct error *error)
{
	struct writer *out = &naming->nsmap->table.out;
	AUTO_BUFFER struct buffer input = { 0 };

	for (ssize_t got = 1; got > 0 && !out->failure;) {
		writer_flush(out);
		got = read(STDIN_FILENO, buffer_reserve(&input, READ_SIZE), READ_SIZE);
		if (got < 0)
			return fail_errno(error, "cannot read the input");
		char *line = input.data, *limit = input.data + input.length + got;

		naming->nsmap->symbolizer.now = monotonic_now();
		for (char *end; (end = memchr(line, '\n', limit - line)); line = end + 1)
			take_line(naming, line, end - line, true);
		input.length = limit - line;
		memmove(input.data, line, input.length);
		if (!got && input.length)
			take_line(naming, input.data, input.length, false);
		print_batch(naming);
		if (input.length > MAX_LINE)
			return fail(error, "line %" PRIu64 " is above the limit of %d bytes",
				    naming->line + 1, MAX_LINE);
	}
	if (naming->lone_pid_line)
		complain(naming, naming->lone_pid_line,
			 "has an address and no PID; give -p, or lines of PID ADDR");
	if (naming->complaints > MAX_COMPLAINTS)
		notice("%" PRIu64 " lines in all were not understood", naming->complaints);
	return naming->has_rows || !naming->has_title ||
	       fail(error, "no line is ADDR or PID ADDR; for any other text, use --annotate");
}

static bool run_sym(struct nsmap *nsmap, struct error *error)
{
	struct naming naming = { .nsmap = nsmap };
	pid_t pid = chosen_process(nsmap);
	uint64_t runtime_address;

	if (nsmap->annotate && (nsmap->count || nsmap->layout.json || nsmap->layout.columns.data))
		return fail_usage(error, "--annotate copies its input, so it cannot go with "
					 "addresses, -o or --json");
	for (size_t i = 0; i < nsmap->count; i++)
		if (!is_last_address(nsmap->operands[i], &runtime_address))
			return fail_usage(error, "\"%s\" is not an address in hexadecimal",
					  nsmap->operands[i]);
	if (nsmap->count && !pid)
		return fail_usage(error,
				  "an address means something only in a process: give -p PID");
	if (!spaces_open(nsmap, error) ||
	    (pid && !space_of(nsmap, pid)->count && !explain_no_space(pid, error)))
		return false;
	nsmap->warns_of_missing = true;
	if (!nsmap->annotate)
		table_header(&nsmap->table);
	for (size_t i = 0;
	     i < nsmap->count && is_last_address(nsmap->operands[i], &runtime_address); i++)
		add_address(&naming, pid, runtime_address);
	print_batch(&naming);
	return nsmap->count || stream_lines(&naming, error);
}

const struct command sym_command = {
	.name = "sym",
	.run = run_sym,
	.columns = columns,
	.column_count = LENGTH(columns),
	.defaults = "ADDR,SYMBOL,OFFSET,FILE",
	.operands = MAY_HAVE_OPERANDS,
};
