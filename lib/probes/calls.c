/*
 * Pairs calls with their returns.
 *
 * A call is known by its frame: the stack pointer at its entry, which it has again at its return.
 * No two running calls of a process have the same one, whatever thread or fiber they are on. Go
 * moves its stacks, so there a frame is the goroutine and the distance from the top of its stack.
 *
 * Tail calls put several calls in one frame, and one return ends them all. An exception or a
 * longjmp leaves a call without any return. The two are told apart when a function next starts in
 * that frame: unless we have just seen the jump that led there, the frame's calls were abandoned.
 *
 * A call may escape, by a jump into code that has no probes. If its caller has probes, the call is
 * awaited there, and ends when the caller resumes. Otherwise its return is never seen.
 */
#include "probes/calls.h"

#define MAX_BYTES (256 * MIB)

enum jump { NO_JUMP, LOOP, FAULT, TAIL_CALL };

struct call {
	struct call *outer; /* the call in the same frame that led to this one */
	struct site_hit beginning;
	pid_t thread;
	bool may_have_escaped;
	uint64_t handed_over_with; /* the return address, on the oldest of the calls handed over */
	uint8_t record[];
};

struct frame {
	uint64_t key;
	struct call *calls;	  /* newest first */
	struct call *handed_over; /* these wait for the kernel's return probe */
	enum jump jump;
	uint64_t jump_target, jump_caller;
	uint64_t resumes_at; /* the probed place that the frame's calls return to, or 0 */

	/* How many calls were abandoned without a sign of leaving, and when the last call ended. */
	uint64_t replaced, idle_since;
};

static size_t call_size(const struct site_hit *beginning)
{
	return sizeof(struct call) + beginning->size;
}

static struct call *new_call(struct calls *calls, const struct site_hit *beginning, pid_t thread)
{
	struct call *call = allocate(1, call_size(beginning));

	*call = (struct call){ .beginning = *beginning, .thread = thread };
	call->beginning.hit.record = memcpy(call->record, beginning->hit.record, beginning->size);
	calls->bytes += call_size(beginning);
	return call;
}

static void drop_newest(struct calls *calls, struct call **list)
{
	struct call *call = *list;

	*list = call->outer;
	calls->bytes -= call_size(&call->beginning);
	free(call);
}

static void abandon(struct calls *calls, struct call **list)
{
	while (*list) {
		calls->escaped += (*list)->may_have_escaped;
		drop_newest(calls, list);
	}
}

static void begin(struct calls *calls, struct frame *frame, const struct site_hit *hit,
		  pid_t thread)
{
	calls->begun++;
	if (calls->bytes + call_size(hit) > MAX_BYTES) {
		calls->overflow++;
		return;
	}
	struct call *call = new_call(calls, hit, thread);

	call->outer = frame->calls;
	frame->calls = call;
}

static void end_newest(struct calls *calls, struct call **list, const struct site_hit *hit)
{
	calls->ended++;
	calls->report(calls, &(*list)->beginning, hit);
	drop_newest(calls, list);
}

static void escape_from(struct calls *calls, struct frame *frame)
{
	for (; frame->calls; drop_newest(calls, &frame->calls)) {
		calls->escaped++;
		calls->report(calls, &frame->calls->beginning, NULL);
	}
}

/* An awaited call whose caller never resumed did not return at all, so no return went unseen. */
static void abandon_calls(struct calls *calls, struct frame *frame)
{
	while (frame->resumes_at && frame->calls)
		drop_newest(calls, &frame->calls);
	abandon(calls, &frame->calls);
	frame->resumes_at = 0;
}

/*
 * Some coroutines take turns on one stack, which they copy away and back. A call of theirs looks
 * abandoned until its return comes after all. Once that has happened, a return in a frame with
 * such calls may belong to any of them.
 */
static void end_calls(struct calls *calls, struct frame *frame, const struct site_hit *hit)
{
	if (frame->replaced && frame->idle_since > calls->last_loss) {
		frame->replaced--;
		calls->late_returns++;
	}
	if (frame->replaced && calls->late_returns)
		escape_from(calls, frame);
	if (frame->calls || frame->idle_since)
		frame->idle_since = hit->time;
	while (frame->calls) {
		end_newest(calls, &frame->calls, hit);
		if (calls->nests)
			break;
	}
}

static void hand_over(struct frame *frame, const struct site_hit *hit)
{
	struct call *oldest = frame->calls;

	if (!oldest)
		return;
	while (oldest->outer)
		oldest = oldest->outer;
	oldest->handed_over_with = hit->caller;
	oldest->outer = frame->handed_over;
	frame->handed_over = frame->calls;
	frame->calls = NULL;
}

/*
 * The kernel's return probe fires once for each hand-over, the latest first. All but the first in a
 * frame saw the kernel's trampoline for a return address. Calls below the one that saw the real
 * address were left by a longjmp.
 */
static void take_back(struct calls *calls, struct frame *frame, const struct site_hit *hit)
{
	uint64_t seen = 0;

	while (frame->handed_over && !seen) {
		seen = frame->handed_over->handed_over_with;
		end_newest(calls, &frame->handed_over, hit);
	}
	if (seen == hit->caller)
		abandon(calls, &frame->handed_over);
}

/* A jump through the GOT may have gone to another file, so the next start may be a new call. */
static enum jump jump_that_led_to(const struct site_hit *hit, const struct frame *frame)
{
	if (frame->jump_target != hit->site->address ||
	    (frame->jump == TAIL_CALL && frame->jump_caller != hit->caller))
		return NO_JUMP;
	return frame->jump;
}

/*
 * Each new call from a probed caller is seen there first. So a start with that return address is
 * this very call, or a tail call by the code that it escaped to.
 */
static bool goes_on_awaited_call(const struct frame *frame, const struct site_hit *hit)
{
	return frame->resumes_at && frame->resumes_at == hit->caller &&
	       (!frame->calls || frame->calls->may_have_escaped);
}

static void handle_caller(struct calls *calls, struct frame *frame, const struct site_hit *hit,
			  struct hitter hitter)
{
	const struct site *site = hit->site;

	if ((site->roles & ROLE_RESUMES) && frame->resumes_at == hit->runtime_address &&
	    frame->calls)
		end_calls(calls, frame, hit);
	frame->replaced += frame->calls && !frame->calls->may_have_escaped;
	abandon_calls(calls, frame);
	frame->jump = NO_JUMP;
	if ((site->roles & ROLE_CALLS) && hitter.may_begin)
		frame->resumes_at = hit->runtime_address + (site->jump_target - site->address);
}

static void handle_start(struct calls *calls, struct frame *frame, const struct site_hit *hit,
			 struct hitter hitter)
{
	unsigned roles = hit->site->roles;
	enum jump jump = jump_that_led_to(hit, frame);

	frame->jump = NO_JUMP;
	frame->idle_since = 0;
	calls->retries += jump == FAULT;
	if (jump == LOOP || jump == FAULT)
		return;
	if (jump == NO_JUMP && !calls->nests && !goes_on_awaited_call(frame, hit)) {
		frame->replaced += hit->site->frame.has_stack_pointer && frame->calls &&
				   !frame->calls->may_have_escaped;
		abandon_calls(calls, frame);
	}
	if ((roles & ROLE_BEGINS) && hitter.may_begin)
		begin(calls, frame, hit, hitter.thread);
	if (roles & ROLE_SHOWS)
		calls->report(calls, hit, NULL);
}

static void handle_roles(struct calls *calls, struct frame *frame, const struct site_hit *hit,
			 struct hitter hitter)
{
	unsigned roles = hit->site->roles;

	if (roles & ROLES_IN_CALLER)
		handle_caller(calls, frame, hit, hitter);
	if (roles & ROLE_STAYS)
		frame->jump = NO_JUMP;
	if (roles & (ROLE_ARRIVES | ROLE_BEGINS | ROLE_SHOWS))
		handle_start(calls, frame, hit, hitter);
	if (roles & (ROLE_LOOPS | ROLE_TAIL_CALLS)) {
		bool stays_put = hit->site->jump_target == hit->site->address;

		frame->jump = !(roles & ROLE_LOOPS) ? TAIL_CALL : stays_put ? FAULT : LOOP;
		frame->jump_target = hit->site->jump_target;
		frame->jump_caller = hit->caller;
	}
	if (roles & ROLE_HANDS_OVER)
		hand_over(frame, hit);
	/* The older calls in the frame were marked by the time that a marked one was. */
	for (struct call *call = frame->calls;
	     call && !call->may_have_escaped && (roles & (ROLE_MAY_ESCAPE | ROLE_ESCAPES));
	     call = call->outer)
		call->may_have_escaped = true;
	if ((roles & ROLE_ESCAPES) && !frame->resumes_at)
		escape_from(calls, frame);
	if (roles & ROLE_TAKES_BACK)
		take_back(calls, frame, hit);
	if (roles & ROLE_ENDS)
		end_calls(calls, frame, hit);
	if (roles & (ROLE_ENDS | ROLE_ESCAPES))
		frame->jump = NO_JUMP;
}

/* The traced program chooses its stack pointers, so it must not know the hash. */
static uint64_t frame_key(struct calls *calls, const struct site_hit *hit, uint64_t popped)
{
	const struct frame_slots *slots = &hit->site->frame;
	uint64_t parts[3] = { hit->site->pairing };

	if (!calls->seed)
		calls->seed = random_number();
	if (slots->has_stack_pointer)
		parts[1] = hit_number(&hit->hit, slots->stack_pointer) + slots->pops - popped;
	if (slots->has_goroutine) {
		parts[1] -= hit_number(&hit->hit, slots->stack_top);
		parts[2] = hit_number(&hit->hit, slots->goroutine);
	}
	return hash_bytes(calls->seed, parts, sizeof(parts));
}

/*
 * In a caller, and at the kernel's return probe, the return address is not on the stack. A 32-bit
 * function that returns a struct has popped one word more.
 */
static uint64_t find_key(struct calls *calls, const struct map *frames, const struct site_hit *hit)
{
	const struct machine *machine = hit->site->layout->machine;
	bool is_outside = hit->site->is_return || (hit->site->roles & ROLES_IN_CALLER);

	if (!is_outside || machine->link_register)
		return frame_key(calls, hit, 0);
	uint64_t key = frame_key(calls, hit, machine->word);

	if (machine->word == 8 || map_get(frames, key) ||
	    !(hit->site->is_return || (hit->site->roles & ROLE_RESUMES)))
		return key;
	uint64_t lower = frame_key(calls, hit, 8);

	return map_get(frames, lower) ? lower : key;
}

static struct map *frames_of(struct calls *calls, pid_t owner)
{
	struct map *frames = map_get(&calls->by_owner, owner);

	if (!frames) {
		frames = allocate(1, sizeof(*frames));
		map_put(&calls->by_owner, owner, frames);
	}
	return frames;
}

static void keep_frame(struct calls *calls, struct map *frames, const struct frame *frame)
{
	struct frame *kept = allocate(1, sizeof(*kept));

	*kept = *frame;
	map_put(frames, frame->key, kept);
	calls->bytes += sizeof(*kept);
}

static void free_frame(struct calls *calls, struct frame *frame)
{
	abandon_calls(calls, frame);
	abandon(calls, &frame->handed_over);
	calls->bytes -= sizeof(*frame);
	free(frame);
}

void calls_handle(struct calls *calls, const struct site_hit *hit, struct hitter hitter)
{
	bool by_process = hit->site->frame.has_stack_pointer && hitter.process;
	struct map *frames = frames_of(calls, by_process ? hitter.process : hitter.thread);
	struct frame fresh = { .key = find_key(calls, frames, hit) };
	struct frame *known = map_get(frames, fresh.key), *frame = known ? known : &fresh;

	handle_roles(calls, frame, hit, hitter);
	bool is_empty = !frame->calls && !frame->handed_over && frame->jump == NO_JUMP &&
			!frame->resumes_at && !frame->replaced;

	if (known && is_empty)
		free_frame(calls, map_remove(frames, fresh.key));
	else if (!known && !is_empty &&
		 (fresh.calls || fresh.handed_over || calls->bytes < MAX_BYTES))
		keep_frame(calls, frames, &fresh);
}

static struct call *copy_calls(struct calls *calls, const struct call *call, pid_t thread)
{
	struct call *first = NULL;

	for (struct call **link = &first; call && calls->bytes < MAX_BYTES; call = call->outer) {
		*link = new_call(calls, &call->beginning, thread);
		calls->begun++;
		(*link)->may_have_escaped = call->may_have_escaped;
		(*link)->handed_over_with = call->handed_over_with;
		link = &(*link)->outer;
	}
	return first;
}

void calls_inherit(struct calls *calls, struct hitter parent, pid_t child)
{
	const struct map *frames =
		map_get(&calls->by_owner, parent.process ? parent.process : parent.thread);
	size_t position = 0;

	for (const struct frame *frame; frames && (frame = map_next(frames, &position));) {
		const struct call *newest = frame->calls ? frame->calls : frame->handed_over;

		if (newest && newest->thread == parent.thread)
			keep_frame(calls, frames_of(calls, child),
				   &(struct frame){ frame->key,
						    copy_calls(calls, frame->calls, child),
						    copy_calls(calls, frame->handed_over, child),
						    .resumes_at = frame->resumes_at });
	}
}

static void free_frames(struct calls *calls, struct map *frames)
{
	size_t position = 0;

	for (struct frame *frame; (frame = map_next(frames, &position));)
		free_frame(calls, frame);
	map_free(frames);
	free(frames);
}

void calls_forget(struct calls *calls, pid_t owner)
{
	struct map *frames = map_remove(&calls->by_owner, owner);

	if (frames)
		free_frames(calls, frames);
}

void calls_forget_all(struct calls *calls)
{
	size_t position = 0;

	for (struct map *frames; (frames = map_next(&calls->by_owner, &position));)
		free_frames(calls, frames);
	map_free(&calls->by_owner);
}
