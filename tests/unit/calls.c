/* The pairer against a model: a plain list of what is open, in the order of the stacks. */
#include "calls/calls.h"
#include "check.h"

enum { OWNERS = 3, KEYS = 4, STEPS = 200000, MOST_OPEN = 64 };

static struct modelled {
	size_t owner;
	uint64_t key, began;
	bool may_have_escaped;
} open_calls[MOST_OPEN];
static size_t open_count;
static uint64_t last_loss, now, counts[ENDINGS];

static struct calls calls = { .last_loss = &last_loss };
static struct call_owner owners[OWNERS];

static struct modelled take_out(size_t index)
{
	struct modelled call = open_calls[index];

	open_count--;
	memmove(open_calls + index, open_calls + index + 1, (open_count - index) * sizeof(call));
	return call;
}

static void begin(size_t owner, uint64_t key)
{
	struct call *call = calls_begin(&calls, &owners[owner], key, 1, now, 8 * (1 + below(2)));

	CHECK(call);
	call->record[0] = now;
	call->may_have_escaped = below(4) == 0;
	open_calls[open_count++] = (struct modelled){ owner, key, now, call->may_have_escaped };
}

static void end(size_t owner, uint64_t key, enum ending ending)
{
	const struct call *call = calls_end(&calls, &owners[owner], key, ending, now);

	for (size_t i = open_count; i--;) {
		if (open_calls[i].owner != owner || open_calls[i].key != key)
			continue;
		uint64_t began = take_out(i).began;

		counts[began < last_loss ? LOST : ending]++;
		CHECK(began < last_loss ? !call : call && call->record[0] == began);
		return;
	}
	CHECK(!call);
}

static void abandon(size_t owner, uint64_t key, bool is_any_key)
{
	if (is_any_key)
		calls_abandon_all(&calls, &owners[owner]);
	else
		calls_abandon(&calls, &owners[owner], key);
	for (size_t i = open_count; i--;) {
		if (open_calls[i].owner != owner || (!is_any_key && open_calls[i].key != key))
			continue;
		const struct modelled call = take_out(i);

		counts[call.began < last_loss  ? LOST
		       : call.may_have_escaped ? ESCAPED
					       : ABANDONED]++;
	}
}

static void move(size_t owner, uint64_t from, uint64_t to)
{
	calls_move(&owners[owner], from, to);
	for (size_t i = 0, left = open_count; left--;) {
		if (open_calls[i].owner != owner || open_calls[i].key != from) {
			i++;
			continue;
		}
		struct modelled call = take_out(i);

		call.key = to;
		open_calls[open_count++] = call;
	}
}

static void check_counts(void)
{
	uint64_t sum = 0, times = 0;

	counts[STILL_OPEN] = open_count;
	for (size_t i = 0; i < ENDINGS; i++) {
		CHECK(calls.counts[i] == counts[i]);
		sum += counts[i];
	}
	CHECK(sum == calls.begun);
	for (const struct call *call = calls.newest; call; call = call->older)
		times += call->began;
	for (size_t i = 0; i < open_count; i++)
		times -= open_calls[i].began;
	CHECK(times == 0);
}

int main(void)
{
	for (now = 1; now < STEPS; now++) {
		size_t owner = (size_t)below(OWNERS);
		uint64_t key = below(KEYS), choice = below(100);

		if (choice < 50 && open_count < MOST_OPEN)
			begin(owner, key);
		else if (choice < 90)
			end(owner, key, (enum ending)below(LOST));
		else if (choice < 95)
			abandon(owner, key, choice == 90);
		else if (choice < 99)
			move(owner, key, (key + 1) % KEYS);
		else
			last_loss = now;
		check_counts();
	}
	CHECK(counts[RETURNED] && counts[ESCAPED] && counts[ABANDONED] && counts[LOST]);
	/* A call that finds no room, or whose end is older than it, is lost. */
	CHECK(!calls_begin(&calls, owners, 0, 1, now, 1024 * MIB) && calls.overflow == 1);
	CHECK(calls_begin(&calls, owners, 0, 1, now, 0) &&
	      !calls_end(&calls, owners, 0, RETURNED, now - 1));
	counts[LOST] += 2;
	check_counts();
	return 0;
}
