/*
 * Some coroutines, such as greenlets, take turns on one stack, which they copy away and back. Many
 * calls can then be waiting in one frame, and nothing in a return says which of them it ends.
 *
 * From the hits alone, a call that waits looks like one that an exception has left, until its
 * return comes late. Rows may be wrong by then. So at the first sign of such a call, the kind of
 * site is asked whether the process has these coroutines. If so, a return is paired only in a frame
 * where no other call can be waiting.
 */
#include "probes/frame.h"

/* Go has no such coroutines, and the frames of a task that is not traced make no rows. */
static bool can_be_shared(const struct frame *frame, const struct site_hit *hit)
{
	return frame->pairing->shares_stack && frame->may_begin &&
	       hit->site->frame.has_stack_pointer && !hit->site->frame.has_goroutine;
}

/* A process can load its coroutines late. But each exception is a sign, so we ask ever less. */
static void take_sign(const struct frame *frame, enum sharing_sign sign)
{
	struct sharing *sharing = frame->sharing;
	uint64_t count = ++sharing->signs[sign];

	if (!sharing->is_known && !(count & (count - 1)))
		sharing->is_known = frame->pairing->shares_stack(frame->pairing->context, sign);
}

void turns_note_start(struct frame *frame, const struct site_hit *hit)
{
	frame->note.turns.has_unbegun = can_be_shared(frame, hit) && !newest_in(frame);
}

bool turns_note_displacement(struct frame *frame, const struct site_hit *hit)
{
	struct turns *turns = &frame->note.turns;
	const struct call *newest = calls_newest(frame->owner, frame->key);
	bool had_unbegun = turns->has_unbegun;

	turns->has_unbegun = false;
	if (!can_be_shared(frame, hit))
		return false;
	/* These may well have left by a jump, so they are no sign, and cannot be counted on. */
	if (!newest || newest->may_have_escaped || calls_is_lost(&frame->pairing->calls, newest)) {
		turns->has_strangers |= newest || had_unbegun;
		return false;
	}
	turns->displaced++;
	take_sign(frame, SIGN_DISPLACED_CALL);
	return frame->sharing->is_known;
}

bool turns_note_return(struct frame *frame, const struct site_hit *hit)
{
	struct turns *turns = &frame->note.turns;
	struct sharing *sharing = frame->sharing;
	bool is_expected = newest_in(frame) || turns->has_unbegun;

	turns->has_unbegun = false;
	if (!is_expected && can_be_shared(frame, hit)) {
		if (turns->displaced && turns->last_hit > *frame->pairing->calls.last_loss) {
			turns->displaced--;
			frame->pairing->has_learned_late |= !sharing->is_known;
			sharing->is_known = true;
		} else if (!hit->site->never_yields) {
			turns->has_strangers = true;
			take_sign(frame, SIGN_UNEXPECTED_RETURN);
		}
	}
	return sharing->is_known && (turns->displaced || turns->has_strangers);
}
