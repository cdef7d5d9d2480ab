#include "opensnoop.h"

enum { COLUMN_FD = COMMON_COLUMNS, COLUMN_ERR, COLUMN_FLAGS, COLUMN_MODE, COLUMN_LAT, COLUMN_FILE };

static const struct column columns[] = {
	{ "FD", -4, "the new descriptor, or -1" },
	{ "ERR", 8, "why the open failed" },
	{ "FLAGS", 26, "such as O_WRONLY|O_CREAT" },
	{ "MODE", 4, "of a file that may be created, in octal" },
	{ "LAT", -8, "the call's time, in microseconds" },
	{ "FILE", 32, "the path" },
};

void rows_print_help(void)
{
	columns_print_help("Columns", common_columns, COMMON_COLUMNS);
	columns_print_help(NULL, columns, LENGTH(columns));
}

bool rows_prepare(struct snoop *snoop, struct error *error)
{
	const struct options *options = snoop->options;
	const char *extended = options->extended ? "ERR,FLAGS,MODE," : "";
	AUTO_FREE char *defaults =
		text_format("COMM,%s,FD,%sFILE", options->compat ? "TID" : "PID", extended);
	AUTO_FREE char *key = text_format("%sFILE", extended);

	snoop->session =
		session_new(&options->session,
			    &(struct layout){ columns, LENGTH(columns), defaults, key }, error);
	if (!snoop->session)
		return false;
	struct table *table = session_table(snoop->session);

	if (options->uid_count)
		session_need_column(snoop->session, COLUMN_UID);
	snoop->wants_flags = table_shows(table, COLUMN_ERR) || table_shows(table, COLUMN_FLAGS) ||
			     table_shows(table, COLUMN_MODE);
	/* What perf-tools calls PID is the thread. */
	for (size_t i = 0; options->compat && i < table->count; i++)
		if (table->shown[i].index == COLUMN_TID)
			table->shown[i].column = (struct column){ "PID", 6, "" };
	return true;
}

static enum verdict judge_user(const struct options *options, const struct origin *origin)
{
	for (size_t i = 0; origin->has_uid && i < options->uid_count; i++)
		if (options->uids[i] == origin->uid)
			return YES;
	return !options->uid_count ? YES : origin->has_uid ? NO : UNSURE;
}

static enum verdict judge_texts(const struct strings *texts, const struct open_call *call)
{
	enum verdict verdict = !texts->count ? YES : !call->has_path || call->cut ? UNSURE : NO;

	for (size_t i = 0; call->has_path && i < texts->count; i++) {
		if (strstr(call->path, texts->items[i]))
			return YES;
		if (could_contain(call, texts->items[i]))
			verdict = UNSURE;
	}
	return verdict;
}

static enum verdict judge_regex(const struct options *options, const struct open_call *call)
{
	if (!options->regex_text || (call->has_path && regexec(&options->regex, call->path, 0, NULL,
							       call->cut ? REG_NOTEOL : 0) == 0))
		return YES;
	return !call->has_path || call->cut || call->damaged ? UNSURE : NO;
}

static bool is_wanted(struct snoop *snoop, const struct origin *origin,
		      const struct open_call *call)
{
	const struct options *options = snoop->options;
	enum verdict user, text, regex;

	if ((options->failures_only && call->result >= 0) ||
	    (user = judge_user(options, origin)) == NO ||
	    (text = judge_texts(&options->texts, call)) == NO ||
	    (regex = judge_regex(options, call)) == NO)
		return false;
	bool sure = user == YES && text == YES && regex == YES;

	if (!sure)
		session_count_unjudged(snoop->session);
	return sure;
}

struct extended_text {
	char flags[256], mode[8], error[16];
};

static void set_extended(struct cell *cells, const struct open_call *call,
			 struct extended_text *text)
{
	bool creates = (call->flags & O_CREAT) || (call->flags & O_TMPFILE) == O_TMPFILE;
	const char *error = call->result < 0 ? errno_name(-call->result) : NULL;

	if (call->result < 0 && !error)
		snprintf(text->error, sizeof(text->error), "%d", -call->result);
	if (creates)
		snprintf(text->mode, sizeof(text->mode), "%04" PRIo32, call->mode & 07777);
	format_flags(text->flags, call->flags);
	cells[COLUMN_ERR] = call->result >= 0 ? NONE_CELL : text_cell(error ? error : text->error);
	cells[COLUMN_FLAGS] = text_cell(call->has_flags ? text->flags : NULL);
	cells[COLUMN_MODE] = !call->has_flags ? UNKNOWN_CELL
			     : creates	      ? text_cell(text->mode)
					      : NONE_CELL;
}

void rows_print(struct snoop *snoop, const struct origin *origin, const struct open_call *call)
{
	struct cell *cells = session_cells(snoop->session);
	bool in_hex = snoop->options->compat && call->result >= 0;
	struct extended_text text;

	if (!is_wanted(snoop, origin, call))
		return;
	snoop->damaged += call->damaged;
	cells[COLUMN_FD] = number_cell(in_hex ? CELL_HEX : CELL_SIGNED, MAX(call->result, -1));
	cells[COLUMN_LAT] = number_cell(call->began ? CELL_UNSIGNED : CELL_UNKNOWN,
					(origin->time - call->began) / MICROSECOND);
	cells[COLUMN_FILE] =
		bytes_cell(call->has_path ? call->path : NULL, call->length, call->cut);
	if (snoop->wants_flags)
		set_extended(cells, call, &text);
	session_emit(snoop->session, origin);
}
