/*
 * What we read from a process is some milliseconds newer than the call that it is meant for. A row
 * that rests on such a reading waits here until the stream has reached the moment of the reading,
 * which shows whether anything changed in between. Later rows wait behind it, to stay in order.
 */
#include "absolute.h"
#include "repair.h"

struct held_row {
	struct held_row *next;
	struct origin origin;
	struct open_call call;
	struct repair repair;
	struct prefix prefix;
};

static uint64_t due_time(const struct held_row *row)
{
	return MAX(row->repair.confirm_at, row->prefix.confirm_at);
}

static void print(struct snoop *snoop, struct held_row *row)
{
	repair_apply(snoop, &row->repair, &row->call);
	absolute_apply(snoop, &row->prefix, &row->call);
	rows_print(snoop, &row->origin, &row->call);
	buffer_free(&row->call.path);
	free(row);
}

void held_release(void *context, uint64_t time)
{
	struct snoop *snoop = context;

	while (snoop->first_held && due_time(snoop->first_held) < time) {
		struct held_row *row = snoop->first_held;

		snoop->first_held = row->next;
		print(snoop, row);
	}
	if (snoop->first_held)
		snoop->session->is_hurried = true;
}

void held_add(struct snoop *snoop, const struct task *task, const struct origin *origin,
	      struct open_call *call)
{
	held_release(snoop, origin->time);
	const struct repair repair = repair_propose(snoop, task, call);
	const struct prefix prefix = absolute_propose(snoop, task, call, origin->time);

	if (!snoop->first_held && !repair.path && !prefix.path) {
		rows_print(snoop, origin, call);
		return;
	}
	struct held_row *row = allocate(1, sizeof(*row));

	*row = (struct held_row){ NULL, *origin, *call, repair, prefix };
	call->path = (struct buffer){ 0 };
	if (snoop->first_held)
		snoop->last_held->next = row;
	else
		snoop->first_held = row;
	snoop->last_held = row;
	held_release(snoop, origin->time);
}
