/*
 * What one instruction does, as far as it matters to the placing of probes: where control goes
 * next, which integer registers change, and whether the kernel can probe it. Moves, additions and
 * loads are described in full, since they lead to the stack pointer and to the tables of switches.
 */
#pragma once

#include "arch/arch.h"
#include "base/cursor.h"

/* Registers have the numbers that instructions use. NO_REGISTER reads as zero. */
enum { REGISTER_COUNT = 32, NO_REGISTER = REGISTER_COUNT, MAX_INSTRUCTION = 15 };

#define REGISTER_BIT(number) ((uint32_t)(UINT64_C(1) << (number)))

enum control {
	CONTROL_NEXT,
	CONTROL_RETURN,
	CONTROL_JUMP,
	CONTROL_BRANCH, /* a conditional jump */
	CONTROL_CALL,
	CONTROL_TRAP,
};

enum operation {
	OPERATION_OTHER,
	OPERATION_SET,	      /* destination = sum */
	OPERATION_LOAD,	      /* destination = memory[sum] */
	OPERATION_ADD_LOADED, /* destination += memory[sum] */
	OPERATION_STORE,      /* memory[sum] = anything */
	OPERATION_UPDATE,     /* memory[sum] may change, or may only be read */
};

/* base + (index << shift) + offset. The offset includes the program counter, if that is used. */
struct linear_sum {
	uint64_t offset;
	uint8_t base, index, shift;
	uint8_t index_size; /* if not 0, only so many bytes of the index count */
	bool index_is_signed, index_is_subtracted;
};

struct instruction {
	uint8_t length;
	enum control control;
	bool is_indirect; /* it leads to the operation's result, and not to `target` */
	uint64_t target;

	enum operation operation;
	struct linear_sum sum;
	uint8_t destination;
	uint8_t load_size;
	bool load_is_signed;
	bool is_relative;  /* the sum's offset is an address, counted from this instruction */
	uint32_t clobbers; /* a bit for each other register that may change */

	/* Added to the stack pointer afterwards. What x86's call and ret move is not counted. */
	int32_t stack_change;

	/* Unless the flags allow it, it does nothing, and a probe on it does not fire. */
	bool is_conditional;

	bool is_padding;      /* it does nothing */
	bool is_landing;      /* it only marks where an indirect call may land */
	bool may_become_call; /* some kernels probe it by a call, which overwrites the red zone */
	bool has_lock_byte;   /* without its first byte it does the same, but not atomically */

	/* A trap between these two makes the second fail, and the program then retries for ever. */
	bool begins_exclusive, ends_exclusive;

	const char *hazard; /* why it cannot be probed, or NULL */
};

struct instruction_set {
	/* False if the bytes are too few, or are no instruction that we know. */
	bool (*read)(const uint8_t *bytes, size_t size, uint64_t vaddr,
		     struct instruction *instruction);

	uint8_t stack_pointer, frame_pointer, link_register;
	uint32_t c_arguments, go_arguments; /* a bit for each register */
	uint32_t go_restarts; /* if a signal comes just after a write to one, Go writes it again */
	uint32_t call_clobbers;
	bool calls_to_read_pc; /* its code learns its own address from a return address */
	uint8_t fixed_length;  /* 0 if instructions differ in length */
	bool mixes_in_data;    /* even compilers put tables among a function's instructions */
};

extern const struct instruction_set instructions_x86_64, instructions_i386, instructions_arm64,
	instructions_arm, instructions_riscv64;

/* stubs.c */

const struct instruction_set *instructions_of(const struct machine *machine);

/* A stub of the PLT, through which a file calls another. It jumps through a slot of the GOT. */
struct stub {
	uint64_t size, slot_vaddr; /* the slot is 0 if these bytes are no stub */
};

enum { MAX_STUB = 24 };

/* Reads the stub at the start of `code`, which lies at `vaddr`. Only i386 needs `got_vaddr`. */
struct stub stub_read(const struct machine *machine, struct cursor code, uint64_t vaddr,
		      uint64_t got_vaddr);

#define REFUSED_BY_KERNEL "the kernel cannot probe that kind of instruction"
#define INSIDE_ATOMIC                                                                              \
	"it lies inside an atomic sequence, which a probe would make the program repeat for ever"
