/*
 * Steps from a frame to its caller, over a copy of the stack. A file's unwind table says how.
 * Without a table, the frame pointer is followed, but only in code that is known to keep one.
 */
#pragma once

#include "arch/frames.h"
#include "binary/binary.h"
#include "dwarf/expression.h"

enum frame_kind {
	FRAME_CALLING,	   /* its address is the one that a call returns to */
	FRAME_AT_ENTRY,	   /* its function has just been called */
	FRAME_AT_MARKER,   /* its function has made its frame, if it makes one */
	FRAME_INTERRUPTED, /* a signal came, at any instruction */
};

struct stack_frame {
	const struct frame_convention *convention;
	struct stack_copy stack;
	struct frame_registers registers;
	enum frame_kind kind;
};

enum ascent {
	ASCENT_CALLER,	    /* the frame is now its caller's */
	ASCENT_FROM_SIGNAL, /* the frame was a signal's, and is now the one that it interrupted */
	ASCENT_OUTERMOST,   /* it has no caller */
	ASCENT_STUCK,	    /* its caller cannot be told */
};

static inline uint64_t frame_address(const struct stack_frame *frame)
{
	return frame->registers.values[frame->convention->program_counter];
}

/*
 * `vaddr` is the frame's instruction in the binary; for a calling frame, the call's last byte. The
 * binary is NULL for code that belongs to no file, which is taken for a JIT compiler's.
 */
enum ascent frame_ascend(struct stack_frame *frame, struct binary *binary, uint64_t vaddr);
