#include "repair.h"

/* Any dot may hide a control character, but only a burst of events can afford a read for each. */
enum { SPOT_CHECKS_AT_ONCE = 2048, SPOT_CHECKS_PER_ROUND = 16 };

enum { MAX_USES = 1 << 16 };

/* A program writes a name a little before it opens it, so we wait this long for that open. */
#define NEXT_OPEN_WITHIN (20 * MILLISECOND)

/* What is known of one process's calls with one address and one recorded path. */
struct use {
	uint64_t latest; /* when such a call last began */
	uint64_t name;	 /* the hash of what we first read there */
	bool varies;	 /* we have since read something else */
};

struct repairs {
	struct map uses;
	uint64_t round, spot_checks;
};

char as_recorded(char c)
{
	uint8_t byte = (uint8_t)c;

	return byte < ' ' || (byte >= 0x7f && byte < 0xa0) ? '.' : c;
}

/* A dot right after a byte above ASCII is damage if it stands inside a UTF-8 character. */
static bool looks_damaged(const char *path)
{
	for (const char *dot = strchr(path, '.'); dot; dot = strchr(dot + 1, '.'))
		if (dot > path && (uint8_t)dot[-1] >= 0x80 && !is_utf8(path, dot - path))
			return true;
	return false;
}

static uint64_t key_of(const struct task *task, const struct open_call *call)
{
	const uint64_t place[] = { task->pid, call->path_address };

	return hash_text(hash_bytes(0, place, sizeof(place)), call->path.data);
}

void repair_note_use(struct snoop *snoop, const struct task *task, const struct open_call *call)
{
	if (!snoop->repairs || !snoop->repairs->uses.count)
		return;
	struct use *use = map_get(&snoop->repairs->uses, key_of(task, call));

	if (use)
		use->latest = call->began;
}

static bool may_spot_check(struct repairs *repairs, uint64_t round)
{
	uint64_t earned = (round - repairs->round) * SPOT_CHECKS_PER_ROUND;

	repairs->spot_checks -= MIN(repairs->spot_checks, earned);
	repairs->round = round;
	if (repairs->spot_checks == SPOT_CHECKS_AT_ONCE)
		return false;
	repairs->spot_checks++;
	return true;
}

/* A cut name is never lengthened: the process may have put another ending there by now. */
static char *copy_from_process(const struct task *task, const struct open_call *call)
{
	char live[PATH_MAX];
	size_t length = call->path.length;

	if (length >= sizeof(live) ||
	    process_read_memory(task->tid, call->path_address, live, length + 1) != length + 1 ||
	    (live[length] != '\0') != call->cut)
		return NULL;
	for (size_t i = 0; i < length; i++)
		if (!live[i] || as_recorded(live[i]) != call->path.data[i])
			return NULL;
	return text_slice(live, length);
}

static void remember(struct map *uses, const struct repair *repair, const struct open_call *call)
{
	struct use *use = map_get(uses, repair->key);
	uint64_t name = hash_text(0, repair->path);

	if (use) {
		use->varies |= use->name != name;
		return;
	}
	if (uses->count == MAX_USES)
		map_free_with_values(uses);
	use = allocate(1, sizeof(*use));
	*use = (struct use){ .latest = call->began, .name = name };
	map_put(uses, repair->key, use);
}

struct repair repair_propose(struct snoop *snoop, const struct task *task, struct open_call *call)
{
	const struct repair none = { 0 };

	call->unverified = call->unverified && strchr(call->path.data, '.');
	if (!call->unverified)
		return none;
	if (!snoop->repairs)
		snoop->repairs = allocate(1, sizeof(*snoop->repairs));
	call->damaged = looks_damaged(call->path.data);
	if (!call->damaged && !may_spot_check(snoop->repairs, snoop->session->round))
		return none;
	AUTO_FREE char *live = copy_from_process(task, call);

	if (!live)
		return none;
	if (strcmp(live, call->path.data) == 0) {
		call->unverified = call->damaged = false;
		return none;
	}
	call->damaged = true;
	/* Once the trace has stopped, the calls that would rule a repair out are not recorded. */
	if (session_is_ending(snoop->session))
		return none;
	const struct repair repair = { text_copy(live), key_of(task, call),
				       stream_now(&snoop->session->stream) + NEXT_OPEN_WITHIN };

	remember(&snoop->repairs->uses, &repair, call);
	return repair;
}

void repair_apply(const struct snoop *snoop, struct repair *repair, struct open_call *call)
{
	const struct use *use = repair->path ? map_get(&snoop->repairs->uses, repair->key) : NULL;

	if (use && !use->varies && use->latest == call->began &&
	    call->began > snoop->session->stream.last_loss) {
		memcpy(call->path.data, repair->path, call->path.length);
		call->unverified = call->damaged = false;
	}
	free(repair->path);
}

bool could_contain(const struct open_call *call, const char *text)
{
	bool can_hide = false;

	for (size_t i = 0; call->unverified && text[i]; i++)
		can_hide |= as_recorded(text[i]) != text[i];
	for (const char *start = call->path.data; can_hide && *start; start++) {
		size_t i = 0;

		while (text[i] && (start[i] == text[i] || start[i] == as_recorded(text[i])))
			i++;
		if (!text[i])
			return true;
	}
	return false;
}
