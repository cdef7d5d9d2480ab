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
 * For coroutines that take turns on one stack, that does not follow: see turns.c.
 *
 * A call may escape, by a jump into code that has no probes. If its caller has probes, the call is
 * awaited there, and ends when the caller resumes. Otherwise its return is never seen.
 */
#include "probes/frame.h"

enum { MAX_NOTES = 1 << 22 };

/* The calls that wait for the kernel's return probe are kept apart. */
static uint64_t handed_over(uint64_t key)
{
	return ~key;
}

static struct call *begin(struct pairing *pairing, struct call_owner *owner, uint64_t key,
			  const struct site_hit *hit, pid_t kernel_tid)
{
	struct origin origin;

	if (pairing->origin_size && !pairing->admit(pairing->context, hit, &origin))
		return NULL;
	struct call *call =
		calls_begin(&pairing->calls, owner, key, kernel_tid, hit->time,
			    sizeof(struct beginning) + hit->size + pairing->origin_size);
	struct beginning *beginning = call_record(call);

	if (call) {
		*beginning = (struct beginning){ .hit = *hit };
		beginning->hit.hit.record = memcpy(beginning->bytes, hit->hit.record, hit->size);
		if (pairing->origin_size)
			memcpy((char *)beginning->bytes + hit->size, &origin, pairing->origin_size);
	}
	return call;
}

/* `hit` is NULL for an escape. */
static void end_newest(const struct frame *frame, uint64_t key, const struct site_hit *hit)
{
	struct pairing *pairing = frame->pairing;
	struct call *call = calls_end(&pairing->calls, frame->owner, key, hit ? RETURNED : ESCAPED,
				      hit ? hit->time : NEVER);

	if (call)
		pairing->report(pairing->context, &beginning_of(call)->hit, hit, call);
	else
		pairing->unpaired += hit != NULL;
}

static void escape_from(const struct frame *frame)
{
	while (newest_in(frame))
		end_newest(frame, frame->key, NULL);
}

/* The calls may yet return, but nothing will tell which return is theirs. */
static void give_up_calls(const struct frame *frame)
{
	struct pairing *pairing = frame->pairing;
	uint64_t escaped = pairing->calls.counts[ESCAPED];

	/* A row is of the thread whose hit makes it, so another thread's call gets none. */
	for (const struct call *call; (call = calls_newest(frame->owner, frame->key));) {
		if (call->kernel_tid == frame->kernel_tid)
			end_newest(frame, frame->key, NULL);
		else
			calls_end(&pairing->calls, frame->owner, frame->key, ESCAPED, NEVER);
	}
	pairing->given_up += pairing->calls.counts[ESCAPED] - escaped;
}

/* The hit is of a new call, which takes the frame from those that were in it. */
static void displace_calls(struct frame *frame, const struct site_hit *hit)
{
	if (turns_note_displacement(frame, hit))
		give_up_calls(frame);
	frame->note.resumes_at = 0;
	calls_abandon(&frame->pairing->calls, frame->owner, frame->key);
}

static void end_calls(struct frame *frame, const struct site_hit *hit)
{
	if (turns_note_return(frame, hit))
		give_up_calls(frame);
	while (newest_in(frame)) {
		end_newest(frame, frame->key, hit);
		if (frame->pairing->nests)
			break;
	}
}

/* An awaited call whose caller never resumes does not return at all, so no return goes unseen. */
static void mark_as_leaving(const struct frame *frame)
{
	for (struct call *call = calls_newest(frame->owner, frame->key); call; call = call->outer) {
		struct beginning *beginning = call_record(call);

		/* The older calls in the frame were marked by the time that a marked one was. */
		if (beginning->may_have_left)
			return;
		beginning->may_have_left = true;
		call->may_have_escaped = !frame->note.resumes_at;
	}
}

static void hand_over(const struct frame *frame, const struct site_hit *hit)
{
	struct beginning *oldest =
		call_record(calls_move(frame->owner, frame->key, handed_over(frame->key)));

	if (oldest)
		oldest->handed_over_with = hit->caller;
}

/*
 * The kernel's return probe fires once for each hand-over, the latest first. All but the first in a
 * frame saw the kernel's trampoline for a return address. Calls below the one that saw the real
 * address were left by a longjmp.
 */
static void take_back(const struct frame *frame, const struct site_hit *hit)
{
	uint64_t key = handed_over(frame->key), seen = 0;

	for (const struct beginning *newest;
	     !seen && (newest = call_record(calls_newest(frame->owner, key)));) {
		seen = newest->handed_over_with;
		end_newest(frame, key, hit);
	}
	if (seen == hit->caller)
		calls_abandon(&frame->pairing->calls, frame->owner, key);
}

/* A jump through the GOT may have gone to another file, so the next start may be a new call. */
static enum jump jump_that_led_to(const struct site_hit *hit, const struct frame_note *note)
{
	if (note->jump_target != hit->site->address ||
	    (note->jump == TAIL_CALL && note->jump_caller != hit->caller))
		return NO_JUMP;
	return note->jump;
}

/*
 * Each new call from a probed caller is seen there first. So a start with that return address is
 * this very call, or a tail call by the code that it escaped to.
 */
static bool goes_on_awaited_call(const struct frame *frame, const struct site_hit *hit)
{
	return frame->note.resumes_at && frame->note.resumes_at == hit->caller &&
	       (!newest_in(frame) || newest_in(frame)->may_have_left);
}

static void handle_caller(struct frame *frame, const struct site_hit *hit)
{
	const struct site *site = hit->site;

	if ((site->roles & ROLE_RESUMES) && frame->note.resumes_at == hit->runtime_address &&
	    newest_in(frame))
		end_calls(frame, hit);
	displace_calls(frame, hit);
	frame->note.jump = NO_JUMP;
	if ((site->roles & ROLE_CALLS) && frame->may_begin)
		frame->note.resumes_at = hit->runtime_address + (site->jump_target - site->address);
}

static void handle_start(struct frame *frame, const struct site_hit *hit)
{
	struct pairing *pairing = frame->pairing;
	enum jump jump = jump_that_led_to(hit, &frame->note);

	frame->note.jump = NO_JUMP;
	pairing->retries += jump == FAULT;
	if (jump == LOOP || jump == FAULT)
		return;
	if (jump == NO_JUMP && !pairing->nests && !goes_on_awaited_call(frame, hit))
		displace_calls(frame, hit);
	if ((hit->site->roles & ROLE_BEGINS) && frame->may_begin)
		begin(pairing, frame->owner, frame->key, hit, frame->kernel_tid);
	if (hit->site->roles & ROLE_SHOWS)
		pairing->report(pairing->context, hit, NULL, NULL);
	else
		turns_note_start(frame, hit);
}

static void handle_roles(struct frame *frame, const struct site_hit *hit)
{
	struct frame_note *note = &frame->note;
	unsigned roles = hit->site->roles;

	if (roles & ROLES_IN_CALLER)
		handle_caller(frame, hit);
	if (roles & ROLE_STAYS)
		note->jump = NO_JUMP;
	if (roles & (ROLE_ARRIVES | ROLE_BEGINS | ROLE_SHOWS))
		handle_start(frame, hit);
	if (roles & (ROLE_LOOPS | ROLE_TAIL_CALLS)) {
		bool stays_put = hit->site->jump_target == hit->site->address;

		note->jump = !(roles & ROLE_LOOPS) ? TAIL_CALL : stays_put ? FAULT : LOOP;
		note->jump_target = hit->site->jump_target;
		note->jump_caller = hit->caller;
	}
	if (roles & ROLE_HANDS_OVER)
		hand_over(frame, hit);
	if (roles & (ROLE_MAY_ESCAPE | ROLE_ESCAPES))
		mark_as_leaving(frame);
	if ((roles & ROLE_ESCAPES) && !note->resumes_at) {
		escape_from(frame);
		note->turns.has_unbegun = false;
	}
	if (roles & ROLE_TAKES_BACK)
		take_back(frame, hit);
	if (roles & ROLE_ENDS)
		end_calls(frame, hit);
	if (roles & (ROLE_ENDS | ROLE_ESCAPES))
		note->jump = NO_JUMP;
}

/* The traced program chooses its stack pointers, so it must not know the hash. */
static uint64_t frame_key(const struct pairing *pairing, const struct site_hit *hit,
			  uint64_t popped)
{
	const struct frame_slots *slots = &hit->site->frame;
	uint64_t parts[3] = { hit->site->pairing };

	if (slots->has_stack_pointer)
		parts[1] = hit_number(&hit->hit, slots->stack_pointer) + slots->pops - popped;
	if (slots->has_goroutine) {
		parts[1] -= hit_number(&hit->hit, slots->stack_top);
		parts[2] = hit_number(&hit->hit, slots->goroutine);
	}
	return hash_bytes(pairing->seed, parts, sizeof(parts));
}

static bool is_in_use(const struct frames *frames, uint64_t key)
{
	return calls_newest(&frames->calls, key) ||
	       calls_newest(&frames->calls, handed_over(key)) || map_get(&frames->notes, key);
}

/*
 * In a caller, and at the kernel's return probe, the return address is not on the stack. A 32-bit
 * function that returns a struct has popped one word more.
 */
static uint64_t find_key(const struct pairing *pairing, const struct frames *frames,
			 const struct site_hit *hit)
{
	const struct machine *machine = hit->site->layout->machine;
	bool is_outside = hit->site->is_return || (hit->site->roles & ROLES_IN_CALLER);

	if (!is_outside || machine->link_register)
		return frame_key(pairing, hit, 0);
	uint64_t key = frame_key(pairing, hit, machine->word);

	if (machine->word == 8 || is_in_use(frames, key) ||
	    !(hit->site->is_return || (hit->site->roles & ROLE_RESUMES)))
		return key;
	uint64_t lower = frame_key(pairing, hit, 8);

	return is_in_use(frames, lower) ? lower : key;
}

static void keep_note(struct pairing *pairing, struct frames *frames, uint64_t key,
		      struct frame_note note)
{
	struct frame_note *kept = map_get(&frames->notes, key);
	bool is_needed = note.jump != NO_JUMP || note.resumes_at || note.turns.displaced ||
			 note.turns.has_strangers || note.turns.has_unbegun;

	if (kept && !is_needed) {
		free(map_remove(&frames->notes, key));
		pairing->note_count--;
		return;
	}
	if (!kept && is_needed && pairing->note_count < MAX_NOTES) {
		kept = allocate(1, sizeof(*kept));
		map_put(&frames->notes, key, kept);
		pairing->note_count++;
	}
	if (kept)
		*kept = note;
}

void frames_handle(struct pairing *pairing, struct frames *frames, const struct site_hit *hit,
		   pid_t kernel_tid, bool may_begin)
{
	struct frame frame = { pairing,
			       &frames->calls,
			       &frames->sharing,
			       find_key(pairing, frames, hit),
			       .kernel_tid = kernel_tid,
			       .may_begin = may_begin };
	const struct frame_note *kept = map_get(&frames->notes, frame.key);

	if (kept)
		frame.note = *kept;
	handle_roles(&frame, hit);
	frame.note.turns.last_hit = hit->time;
	keep_note(pairing, frames, frame.key, frame.note);
}

static void copy_calls(struct pairing *pairing, struct call *newest, struct frames *to,
		       uint64_t key, pid_t kernel_tid)
{
	AUTO_FREE struct call **calls = NULL;
	size_t count = 0;

	for (struct call *call = newest; call; call = call->outer)
		*APPEND(calls, count) = call;
	while (count--) {
		const struct beginning *from = call_record(calls[count]);
		struct call *copy = begin(pairing, &to->calls, key, &from->hit, kernel_tid);
		struct beginning *beginning = call_record(copy);

		if (!copy)
			return;
		copy->may_have_escaped = calls[count]->may_have_escaped;
		beginning->may_have_left = from->may_have_left;
		beginning->handed_over_with = from->handed_over_with;
	}
}

void frames_inherit(struct pairing *pairing, const struct task *parent, const struct task *child)
{
	const struct frames *from = task_state(parent, &pairing->of_process);
	struct frames *to = task_state(child, &pairing->of_process);
	size_t position = 0;

	to->sharing.is_known = from->sharing.is_known;
	for (struct call *newest; (newest = calls_next(&from->calls, &position));) {
		const struct frame_note *note = map_get(&from->notes, newest->key);

		if (newest->kernel_tid != parent->kernel_tid)
			continue;
		copy_calls(pairing, newest, to, newest->key, child->kernel_tid);
		if (note)
			keep_note(pairing, to, newest->key,
				  (struct frame_note){ .resumes_at = note->resumes_at });
	}
}

void frames_clear(void *context, void *state)
{
	struct pairing *pairing = context;
	struct frames *frames = state;

	calls_abandon_all(&pairing->calls, &frames->calls);
	pairing->note_count -= frames->notes.count;
	map_free_with_values(&frames->notes);
}

void pairing_start(struct pairing *pairing, struct task_table *table)
{
	pairing->seed = random_number();
	pairing->calls.last_loss = table->last_loss;
	pairing->of_thread = (struct state_slot){ sizeof(struct frames), .release = frames_clear,
						  .context = pairing };
	pairing->of_process = pairing->of_thread;
	pairing->of_process.is_per_process = true;
	task_table_add_slot(table, &pairing->of_thread);
	task_table_add_slot(table, &pairing->of_process);
}
