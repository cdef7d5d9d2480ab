/* nsmap sym --annotate: copies any text, and names the addresses in it. */
#include "sym.h"

#include <ctype.h>

enum { SHORTEST_BARE_ADDRESS = 6 };

size_t word_length(const char *at)
{
	size_t length = 0;

	while (isalnum((unsigned char)at[length]) || at[length] == '_')
		length++;
	return length;
}

bool looks_like_address(const char *word, size_t length, uint64_t *runtime_address)
{
	const char *end = word;

	return length >= SHORTEST_BARE_ADDRESS && scan_number(&end, 16, runtime_address) &&
	       end == word + length;
}

/* Copies the line up to `end`, and adds the name if there is one. */
static void annotate(struct namer *naming, struct buffer *out, const char **copied, const char *end,
		     const struct location *location)
{
	if (!location->symbol)
		return;
	const struct cell name = symbol_cell(naming, location);

	buffer_add(out, *copied, end - *copied);
	buffer_add_text(out, " <");
	escape(out, name.text, name.length, ESCAPE_BACKSLASH);
	buffer_printf(out, "+0x%" PRIx64 ">", location->offset);
	*copied = end;
}

/* In other text than perf's, a line's process is its first number. */
static void take_first_number(const char *line, struct sample *sample)
{
	for (const char *at = line + strspn(line, " \t"); *at; at += strspn(at, " \t")) {
		const char *end = at;
		pid_t pid;

		if (scan_pid(&end, &pid) && strchr(SEPARATORS, *end)) {
			sample->pid = pid;
			sample->pid_word = at;
			return;
		}
		at += strcspn(at, " \t");
	}
}

/* A line that has no PID, or starts with a tab, belongs to the process of the line above. */
static struct sample read_sample(struct namer *naming, const char *line)
{
	struct sample sample = script_sample(line);
	pid_t chosen = chosen_process(naming->nsmap);

	if (*line != '\t')
		naming->chain_pid = sample.pid;
	if (!sample.is_perf && (!chosen || sample.pid != chosen)) {
		sample = (struct sample){ 0 };
		if (!chosen && *line != '\t')
			take_first_number(line, &sample);
	}
	if (sample.pid && *line != '\t')
		naming->sample_pid = sample.pid;
	return sample;
}

void annotate_line(struct namer *naming, const char *line, size_t length)
{
	struct buffer *out = &naming->nsmap->table.out.pending;
	const struct sample sample = read_sample(naming, line);
	pid_t chosen = chosen_process(naming->nsmap), pid = chosen ? chosen : naming->sample_pid;
	const char *copied = line, *at = line, *end = line + length;
	struct frame frame;
	uint64_t runtime_address;

	if (script_frame(line, &frame) && frame.is_padded) {
		struct sample_place place = place_of_frame(
			naming, chosen || !naming->chain_pid ? pid : naming->chain_pid, &frame);

		annotate(naming, out, &copied, frame.number_end, &place.location);
		at = end;
	}
	for (size_t step; at < end; at += step) {
		step = MAX(word_length(at), 1);
		if (at == sample.pid_word || at == sample.time_word || at == sample.period_word) {
			step = strcspn(at, SEPARATORS);
		} else if (*at == '+') {
			/* What follows is an offset, as in "main+0x401136". */
			step += word_length(at + 1);
		} else if (looks_like_address(at, step, &runtime_address)) {
			struct sample_place place = place_of_address(naming, pid, runtime_address);

			annotate(naming, out, &copied, at + step, &place.location);
		}
	}
	buffer_add(out, copied, end - copied);
}
