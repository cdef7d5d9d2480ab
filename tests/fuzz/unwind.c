/* The unwind table, and the walk that it leads. */
#include "fuzz.h"
#include "space/callers.h"

enum { STACK_ADDRESS = 0x7000, MAX_STARTS = 64, MAX_STEPS = 8 };

/* The input serves as the stack too, and every register points into it. */
static struct stack_frame first_frame(const struct frame_convention *convention,
				      const struct buffer *input, enum frame_kind kind)
{
	struct stack_frame frame = {
		.convention = convention,
		.stack = { (const uint8_t *)input->data, STACK_ADDRESS, input->length },
		.registers.known = UINT64_MAX,
		.kind = kind,
	};

	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		frame.registers.values[i] = STACK_ADDRESS + 256;
	return frame;
}

static void walk_from(struct binary *binary, const struct buffer *input, uint64_t vaddr)
{
	struct stack_frame frame = first_frame(frame_convention_of(binary->elf.machine), input,
					       vaddr % (FRAME_INTERRUPTED + 1));

	for (size_t i = 0; i < MAX_STEPS; i++)
		if (frame_ascend(&frame, binary, vaddr) == ASCENT_STUCK)
			return;
}

FUZZ_TARGET(unwind)
{
	struct binary *binary = as_binary(input);

	if (binary && frame_convention_of(binary->elf.machine) && binary_read_symbols(binary, NULL))
		FOR_EACH(const struct symbol *, symbol, binary->symtab.items,
			 MIN(binary->symtab.count, MAX_STARTS)) {
			walk_from(binary, input, symbol->vaddr + symbol->size / 2);
			walk_from(binary, input, symbol->vaddr + symbol->size - 1);
		}
	binary_free(binary);
}

/* In a whole file, few mutations would reach the expressions. */
FUZZ_TARGET(expression)
{
	const struct unwind table = { .bytes = *input };
	const struct stack_frame frame = first_frame(NULL, input, FRAME_CALLING);
	uint64_t base = STACK_ADDRESS, result;

	expression_evaluate(&table, 0, &frame.registers, &frame.stack, &base, &result);
}
