/*
 * The syscall tracepoints turn control characters and the bytes 0x80 to 0x9f into dots, which
 * damages ordinary UTF-8. The process may still hold the name; we take its copy only if that
 * would have been recorded as exactly what we have.
 */
#include "opensnoop.h"

/* Any dot may hide a control character, but only a burst of events can afford a read for each. */
enum { SPOT_CHECKS_AT_ONCE = 2048, SPOT_CHECKS_PER_ROUND = 16 };

static char as_recorded(char c)
{
	uint8_t byte = (uint8_t)c;

	return byte < ' ' || (byte >= 0x7f && byte < 0xa0) ? '.' : c;
}

/* A dot right after a byte above ASCII, or in the place of a UTF-8 character's last bytes. */
static bool looks_damaged(const struct open_call *call)
{
	for (const char *dot = call->path; (dot = strchr(dot, '.')); dot++)
		if (dot > call->path && (uint8_t)dot[-1] >= 0x80 &&
		    !is_utf8(call->path, dot - call->path))
			return true;
	return false;
}

/* Never lengthens a cut name: the process may have put another ending in its buffer by now. */
static bool copy_from_process(const struct task *task, struct open_call *call)
{
	char live[PATH_MAX];
	size_t wanted = call->length + 1;

	if (wanted > sizeof(live) ||
	    process_read_memory(task->tid, call->path_address, live, wanted) != wanted ||
	    (live[call->length] != '\0') != call->cut)
		return false;
	for (size_t i = 0; i < call->length; i++)
		if (!live[i] || as_recorded(live[i]) != call->path[i])
			return false;
	memcpy(call->path, live, call->length);
	return true;
}

void repair_path(struct snoop *snoop, const struct task *task, struct open_call *call)
{
	if (!strchr(call->path, '.')) {
		call->unverified = false;
		return;
	}
	uint64_t earned =
		(session_round(snoop->session) - snoop->repair_round) * SPOT_CHECKS_PER_ROUND;

	snoop->spot_checks -= MIN(snoop->spot_checks, earned);
	snoop->repair_round = session_round(snoop->session);
	call->damaged = looks_damaged(call);
	if (!call->damaged && snoop->spot_checks == SPOT_CHECKS_AT_ONCE)
		return;
	snoop->spot_checks += !call->damaged;
	if (copy_from_process(task, call))
		call->unverified = call->damaged = false;
}

bool could_contain(const struct open_call *call, const char *text)
{
	bool can_hide = false;

	for (size_t i = 0; call->unverified && text[i]; i++)
		can_hide |= as_recorded(text[i]) != text[i];
	for (const char *start = call->path; can_hide && *start; start++) {
		size_t i = 0;

		while (text[i] && (start[i] == text[i] || start[i] == as_recorded(text[i])))
			i++;
		if (!text[i])
			return true;
	}
	return false;
}
