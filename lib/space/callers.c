#include "space/callers.h"

/* The last two say how much code is searched for the instruction that sets the frame pointer. */
enum { MAX_KEPT_WAYS = 32768, MAX_FUNCTION = 65536, UNNAMED_REACH = 1024 };

/* The way from one instruction to its caller. Each method's is written as a table's row. */
struct way {
	enum { NO_WAY, BY_ROW, BY_FRAME_POINTER } method;
	bool lacks_table, is_go;
	struct unwind_row row;
};

static struct way way_at_entry(const struct frame_convention *convention)
{
	const struct machine *machine = convention->machine;
	struct way way = { BY_ROW, .row = { .base_register = machine->dwarf_stack_pointer,
					    .return_register = convention->return_address } };

	if (!machine->link_register) {
		way.row.base_offset = 8;
		way.row.registers[convention->return_address] =
			(struct register_rule){ RULE_AT_OFFSET, -8 };
	}
	return way;
}

/*
 * The frame pointer points to its own earlier value and the return address. Where a call pushes
 * that address, the caller's stack ends just above. With a link register, the two can be anywhere
 * in the frame.
 */
static struct way way_by_frame_pointer(const struct frame_convention *convention)
{
	const struct machine *machine = convention->machine;
	struct way way = { BY_FRAME_POINTER, .lacks_table = true,
			   .row = { .base_register = machine->dwarf_frame_pointer,
				    .base_offset = 16,
				    .return_register = convention->return_address } };
	struct register_rule *rules = way.row.registers;

	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		rules[i].kind = RULE_UNDEFINED;
	rules[machine->dwarf_frame_pointer] = (struct register_rule){ RULE_AT_OFFSET, -16 };
	rules[convention->return_address] = (struct register_rule){ RULE_AT_OFFSET, -8 };
	if (!machine->link_register)
		rules[machine->dwarf_stack_pointer].kind = RULE_SAME;
	return way;
}

static struct way way_out_of_signal(const struct frame_convention *convention)
{
	struct way way = { BY_ROW,
			   .row = { .base_register = convention->machine->dwarf_stack_pointer,
				    .return_register = convention->program_counter,
				    .is_signal_frame = true } };

	FOR_EACH(const struct frame_register *, saved, convention->registers, convention->count)
		way.row.registers[saved->dwarf_number] =
			(struct register_rule){ RULE_AT_OFFSET, (int32_t)saved->signal_offset };
	return way;
}

static bool read_code(const struct elf *elf, uint64_t vaddr, uint64_t size, struct buffer *code)
{
	uint64_t file_offset;

	return elf_file_offset(elf, vaddr, PF_X, &file_offset) &&
	       elf_read(elf, file_offset, size, code, NULL);
}

/* Neither arm64's vDSO nor musl has a table for the code that a signal's handler returns to. */
static bool ends_signal(const struct frame_convention *convention, const struct elf *elf,
			uint64_t vaddr)
{
	AUTO_BUFFER struct buffer code = { 0 };

	return read_code(elf, vaddr, 8, &code) &&
	       load_unsigned((const uint8_t *)code.data, 8) == convention->signal_return;
}

/*
 * A function that leaves the frame pointer alone still has that of an outer one, and following it
 * would skip callers unseen. Without a symbol, the code just before the address has to tell.
 */
static bool keeps_frame_pointer(const struct frame_convention *convention, struct binary *binary,
				uint64_t vaddr)
{
	const struct symbol *symbol = binary_symbol_at(binary, vaddr);
	uint64_t start = symbol ? symbol->vaddr : vaddr, unused;
	AUTO_BUFFER struct buffer code = { 0 };
	struct unwind_range range;

	while (!symbol && vaddr - start < UNNAMED_REACH &&
	       elf_file_offset(&binary->elf, start - 1, PF_X, &unused) &&
	       !unwind_range(&binary->unwind, start - 1, &range))
		start--;
	if (!read_code(&binary->elf, start, MIN(vaddr - start, MAX_FUNCTION), &code))
		return false;
	for (size_t i = 0; i + 4 <= code.length; i++)
		if (convention->sets_frame_pointer(
			    (uint32_t)load_unsigned((const uint8_t *)code.data + i, 4)))
			return true;
	return false;
}

static struct way find_way(const struct frame_convention *convention, struct binary *binary,
			   uint64_t vaddr)
{
	const struct unwind *table = binary_unwind(binary);
	struct way way = { .method = BY_ROW };
	struct unwind_range range;
	bool has_row = unwind_row(table, vaddr, &way.row);

	if (has_row && !way.row.is_signal_frame)
		return way;
	if (ends_signal(convention, &binary->elf, vaddr + 1))
		return way_out_of_signal(convention);
	if (unwind_range(table, vaddr, &range))
		return has_row ? way : (struct way){ .method = NO_WAY };
	way = way_by_frame_pointer(convention);
	way.is_go = elf_is_go(&binary->elf);
	if (!way.is_go && !keeps_frame_pointer(convention, binary, vaddr))
		way.method = NO_WAY;
	return way;
}

static const struct way *kept_way(const struct frame_convention *convention, struct binary *binary,
				  uint64_t vaddr)
{
	struct way *way = map_get(&binary->ways, vaddr);

	if (way)
		return way;
	if (binary->ways.count == MAX_KEPT_WAYS)
		map_free_with_values(&binary->ways);
	way = allocate(1, sizeof(*way));
	*way = find_way(convention, binary, vaddr);
	map_put(&binary->ways, vaddr, way);
	return way;
}

/*
 * After a step by frame pointer on a machine with a link register, the stack pointer is not known.
 * A function that saves the two registers side by side points its frame pointer at them.
 */
static bool find_base_by_frame_pointer(const struct stack_frame *frame,
				       const struct unwind_row *row, uint64_t *base)
{
	unsigned number = frame->convention->machine->dwarf_frame_pointer;
	const struct register_rule link = row->registers[number],
				   caller = row->registers[row->return_register];

	if (link.kind != RULE_AT_OFFSET || caller.kind != RULE_AT_OFFSET ||
	    (int64_t)caller.operand - link.operand != 8 ||
	    !frame_register(&frame->registers, number, base))
		return false;
	*base -= (uint64_t)link.operand;
	return true;
}

static bool find_base(const struct stack_frame *frame, const struct unwind *table,
		      const struct unwind_row *row, uint64_t *base)
{
	if (row->base_register == BY_EXPRESSION)
		return expression_evaluate(table, row->base_expression, &frame->registers,
					   &frame->stack, NULL, base);
	if (!frame_register(&frame->registers, row->base_register, base))
		return row->base_register == frame->convention->machine->dwarf_stack_pointer &&
		       find_base_by_frame_pointer(frame, row, base);
	*base += (uint64_t)row->base_offset;
	return true;
}

/* Finds the value that a register had in the caller. */
static bool recover(const struct stack_frame *frame, const struct unwind *table,
		    const struct unwind_row *row, uint64_t base, unsigned number, uint64_t *value)
{
	const struct register_rule rule = row->registers[number];

	*value = base + (uint64_t)rule.operand;
	switch (rule.kind) {
	case RULE_SAME:
		return number == frame->convention->machine->dwarf_stack_pointer ||
		       frame_register(&frame->registers, number, value);
	case RULE_IS_OFFSET: return true;
	case RULE_AT_OFFSET: return stack_copy_read(&frame->stack, *value, value);
	case RULE_IN_REGISTER: return frame_register(&frame->registers, rule.operand, value);
	case RULE_AT_EXPRESSION:
	case RULE_IS_EXPRESSION:
		return expression_evaluate(table, rule.operand, &frame->registers, &frame->stack,
					   &base, value) &&
		       (rule.kind == RULE_IS_EXPRESSION ||
			stack_copy_read(&frame->stack, *value, value));
	default: return false;
	}
}

/* A frame takes room on the stack, unless its function has made no call. */
static bool leads_upward(const struct stack_frame *frame, uint64_t base)
{
	uint64_t floor = frame->registers.values[frame->convention->machine->dwarf_stack_pointer];

	return base % 8 == 0 && (base > floor || (base == floor && frame->kind != FRAME_CALLING));
}

static void set_register(struct stack_frame *frame, unsigned number, uint64_t value, bool is_known)
{
	frame->registers.values[number] = value;
	frame->registers.known &= ~(UINT64_C(1) << number);
	frame->registers.known |= (uint64_t)is_known << number;
}

/* A stack pointer that cannot be recovered gets the base, as a bound for the next frame. */
static void restore_registers(struct stack_frame *frame, const struct unwind *table,
			      const struct unwind_row *row, uint64_t base)
{
	const struct frame_convention *convention = frame->convention;
	unsigned stack_pointer = convention->machine->dwarf_stack_pointer;
	struct restored {
		uint64_t value;
		unsigned number;
		bool is_known;
	} changes[MAX_FRAME_REGISTERS];
	size_t count = 0;

	/* Every rule refers to the registers as they were before any is restored. */
	for (size_t i = 0; i < convention->count; i++) {
		unsigned number = convention->registers[i].dwarf_number;

		if (row->registers[number].kind == RULE_SAME && number != stack_pointer)
			continue;
		struct restored *change = &changes[count++];

		change->number = number;
		change->is_known = recover(frame, table, row, base, number, &change->value);
	}
	for (size_t i = 0; i < count; i++)
		set_register(frame, changes[i].number, changes[i].value, changes[i].is_known);
}

static enum ascent follow_row(struct stack_frame *frame, const struct unwind *table,
			      const struct unwind_row *row)
{
	const struct frame_convention *convention = frame->convention;
	const struct register_rule back = row->registers[row->return_register];
	uint64_t base, address;

	if (back.kind == RULE_UNDEFINED)
		return ASCENT_OUTERMOST;
	if ((back.kind == RULE_SAME && row->return_register == convention->program_counter) ||
	    !find_base(frame, table, row, &base) ||
	    (!row->is_signal_frame && !leads_upward(frame, base)) ||
	    !recover(frame, table, row, base, row->return_register, &address))
		return ASCENT_STUCK;
	restore_registers(frame, table, row, base);
	/* A call has overwritten the caller's link register. */
	if (!row->is_signal_frame)
		set_register(frame, convention->return_address, 0, false);
	set_register(frame, convention->program_counter, address, true);
	frame->kind = row->is_signal_frame ? FRAME_INTERRUPTED : FRAME_CALLING;
	return row->is_signal_frame ? ASCENT_FROM_SIGNAL : ASCENT_CALLER;
}

static enum ascent follow_way(struct stack_frame *frame, const struct unwind *table,
			      const struct way *way)
{
	uint64_t link;

	if (way->lacks_table && frame->kind == FRAME_AT_ENTRY) {
		const struct way entry = way_at_entry(frame->convention);

		return follow_row(frame, table, &entry.row);
	}
	if (way->method == BY_ROW)
		return follow_row(frame, table, &way->row);
	/* A signal may have come before the function set its frame pointer. */
	if (way->method == NO_WAY || frame->kind == FRAME_INTERRUPTED ||
	    !frame_register(&frame->registers, way->row.base_register, &link))
		return ASCENT_STUCK;
	return way->is_go && !link ? ASCENT_OUTERMOST : follow_row(frame, table, &way->row);
}

enum ascent frame_ascend(struct stack_frame *frame, struct binary *binary, uint64_t vaddr)
{
	if (!binary) {
		const struct way way = way_by_frame_pointer(frame->convention);

		return follow_way(frame, &(struct unwind){ 0 }, &way);
	}
	if (binary->elf.machine != frame->convention->machine)
		return ASCENT_STUCK;
	return follow_way(frame, &binary->unwind, kept_way(frame->convention, binary, vaddr));
}
