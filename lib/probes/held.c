/*
 * Rows that wait for their stack's names to be confirmed. A process's mappings are read after the
 * hit, and what changed them in between is still in the buffer. Later rows wait behind, in order.
 */
#include "probes/trace.h"

struct held_row {
	struct held_row *next;
	struct site_hit beginning, end;
	struct origin origin;
	uint64_t until;
	uint8_t records[];
};

void held_add(struct held_rows *held, const struct site_hit *beginning, const struct site_hit *end,
	      const struct origin *origin, uint64_t until)
{
	struct held_row *row = allocate(1, sizeof(*row) + beginning->size + (end ? end->size : 0));

	*row = (struct held_row){ .beginning = *beginning, .origin = *origin, .until = until };
	row->beginning.hit.record = memcpy(row->records, beginning->hit.record, beginning->size);
	row->beginning.is_repeated = true;
	if (end) {
		row->end = *end;
		row->end.hit.record =
			memcpy(row->records + beginning->size, end->hit.record, end->size);
	}
	*(held->first ? &held->last->next : &held->first) = row;
	held->last = row;
}

void held_release(struct held_rows *held, struct report *report, uint64_t time)
{
	while (held->first && held->first->until < time) {
		struct held_row *row = held->first;

		held->first = row->next;
		report_held_row(report, &row->beginning, row->end.site ? &row->end : NULL,
				&row->origin);
		free(row);
	}
}

uint64_t held_since(const struct held_rows *held)
{
	return held->first ? held->first->origin.time : UINT64_MAX;
}
