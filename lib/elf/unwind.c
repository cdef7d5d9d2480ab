/*
 * The table is a series of common entries (CIEs) and function entries (FDEs), each ending in a
 * small program. Running a function's program up to an address tells where the frame's base (the
 * CFA) and the saved registers are at that point. We track only the return address and the frame
 * pointer.
 */
#include "elf/unwind.h"

enum { MAX_COMMON_ENTRY = 256, MAX_PROGRAM = 1 << 16, MAX_REMEMBERED = 8, PC_RELATIVE = 0x10 };

struct unwind_entry {
	uint64_t start, end, offset;
};

struct function {
	uint64_t start, end, code_unit, data_unit, return_register, encoding;
	bool has_extra, is_signal_frame, has_landing_pads;
	struct cursor common_program, program;
};

static uint64_t take_pointer(const struct unwind *unwind, struct cursor *in, uint64_t encoding)
{
	enum { ADDRESS = 0, LEB128 = 1, SIGNED = 8 };
	uint64_t here =
		in->failed ? 0 : unwind->vaddr + (in->at - (const uint8_t *)unwind->bytes.data);
	uint64_t form = encoding & 7,
		 size = form == ADDRESS ? unwind->word : MIN(1U << (form - 1), 8);
	uint64_t value = form == LEB128 ? take_leb128(in, encoding & SIGNED) : take(in, size);

	if (form != LEB128 && (encoding & SIGNED))
		value = sign_extend(value, (unsigned)size * 8);
	return value + ((encoding & 0x70) == PC_RELATIVE ? here : 0);
}

static struct cursor entry_at(const struct unwind *unwind, uint64_t offset)
{
	struct cursor in = cursor_over(&unwind->bytes, offset);

	return take_bytes(&in, take(&in, 4));
}

static bool parse_common(const struct unwind *unwind, uint64_t offset, struct function *function)
{
	struct cursor in = entry_at(unwind, offset);

	if (in.left > MAX_COMMON_ENTRY || take(&in, 4) != 0)
		return false;
	uint64_t version = take(&in, 1);
	const char *letters = take_string(&in);

	function->code_unit = take_leb128(&in, false);
	function->data_unit = take_leb128(&in, true);
	function->return_register = version == 1 ? take(&in, 1) : take_leb128(&in, false);
	function->has_extra = *letters == 'z';
	struct cursor extra = take_bytes(&in, function->has_extra ? take_leb128(&in, false) : 0);

	for (; *letters; letters++) {
		if (*letters == 'R')
			function->encoding = take(&extra, 1);
		else if (*letters == 'L')
			take(&extra, 1);
		else if (*letters == 'P')
			take_pointer(unwind, &extra, take(&extra, 1));
		function->is_signal_frame |= *letters == 'S';
		function->has_landing_pads |= *letters == 'L';
	}
	function->common_program = in;
	return !in.failed && !extra.failed;
}

static bool parse_function(const struct unwind *unwind, uint64_t offset, struct function *function)
{
	struct cursor in = entry_at(unwind, offset);
	uint64_t back_to_common = take(&in, 4);

	*function = (struct function){ 0 };
	if (!back_to_common || !parse_common(unwind, offset + 4 - back_to_common, function))
		return false;
	function->start = take_pointer(unwind, &in, function->encoding);
	function->end = function->start + take_pointer(unwind, &in, function->encoding & 0x0f);
	take_bytes(&in, function->has_extra ? take_leb128(&in, false) : 0);
	function->program = in;
	function->program.left = MIN(in.left, MAX_PROGRAM);
	return !in.failed && function->start < function->end;
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct unwind_entry *)a)->start,
		       ((const struct unwind_entry *)b)->start);
}

void unwind_read(struct unwind *unwind, const struct elf *elf)
{
	const Elf64_Shdr *section = elf_section(elf, ".eh_frame");
	struct function function;

	*unwind = (struct unwind){
		.vaddr = section ? section->sh_addr : 0,
		.word = elf->word,
		.stack_register = elf->machine ? elf->machine->dwarf_stack_pointer : UINT64_MAX,
		.frame_register = elf->machine ? elf->machine->dwarf_frame_pointer : UINT64_MAX,
	};
	elf_read_section(elf, section, &unwind->bytes, NULL);
	for (uint64_t offset = 0, size; (size = entry_at(unwind, offset).left); offset += 4 + size)
		if (parse_function(unwind, offset, &function))
			*APPEND(unwind->entries, unwind->count) =
				(struct unwind_entry){ function.start, function.end, offset };
	sort(unwind->entries, unwind->count, sizeof(*unwind->entries), by_start);
}

void unwind_free(struct unwind *unwind)
{
	buffer_free(&unwind->bytes);
	free(unwind->entries);
}

struct saved_register {
	enum { IN_PLACE, ON_STACK, ELSEWHERE } where;
	uint64_t offset;
};

struct row {
	uint64_t base_register, base_offset;
	struct saved_register return_address, frame_pointer;
};

struct interpreter {
	const struct unwind *unwind;
	const struct function *function;
	uint64_t vaddr;
	struct row row, initial, remembered[MAX_REMEMBERED];
	size_t depth;
};

static void set_register(struct interpreter *interpreter, uint64_t number,
			 struct saved_register saved)
{
	if (number == interpreter->function->return_register)
		interpreter->row.return_address = saved;
	else if (number == interpreter->unwind->frame_register)
		interpreter->row.frame_pointer = saved;
}

static void restore_register(struct interpreter *interpreter, uint64_t number)
{
	set_register(interpreter, number,
		     number == interpreter->function->return_register
			     ? interpreter->initial.return_address
			     : interpreter->initial.frame_pointer);
}

enum opcode {
	NOP,
	SET_LOC,
	ADVANCE_1,
	ADVANCE_2,
	ADVANCE_4,
	OFFSET_EXTENDED,
	RESTORE_EXTENDED,
	UNDEFINED,
	SAME_VALUE,
	REGISTER,
	REMEMBER,
	RECALL,
	DEF_CFA,
	DEF_CFA_REGISTER,
	DEF_CFA_OFFSET,
	DEF_CFA_EXPRESSION,
	EXPRESSION,
	OFFSET_SIGNED,
	VAL_EXPRESSION = 0x16,
	NEGATE_RA = 0x2d,
	ARGS_SIZE,
	ADVANCE = 0x40,
	OFFSET = 0x80,
	RESTORE = 0xc0, /* these hold an operand in their low bits */
};

/* False for an instruction that we do not follow. */
static bool execute(struct interpreter *interpreter, struct cursor *in)
{
	uint64_t byte = take(in, 1), opcode = byte >= ADVANCE ? byte & 0xc0 : byte,
		 operand = byte & 0x3f;
	struct row *row = &interpreter->row;

	if (opcode >= ADVANCE_1 && opcode <= ADVANCE_4)
		operand = take(in, (size_t)1 << (opcode - ADVANCE_1));
	else if (opcode < ADVANCE && opcode != NOP && opcode != REMEMBER && opcode != RECALL &&
		 opcode != NEGATE_RA)
		operand = take_leb128(in, false);

	switch (opcode) {
	case NOP:
	case NEGATE_RA:
	case ARGS_SIZE: return true;
	case ADVANCE:
	case ADVANCE_1:
	case ADVANCE_2:
	case ADVANCE_4:
		interpreter->vaddr += operand * interpreter->function->code_unit;
		return true;
	case OFFSET:
	case OFFSET_EXTENDED:
	case OFFSET_SIGNED:
		set_register(interpreter, operand,
			     (struct saved_register){ ON_STACK,
						      take_leb128(in, opcode == OFFSET_SIGNED) *
							      interpreter->function->data_unit });
		return true;
	case RESTORE:
	case RESTORE_EXTENDED: restore_register(interpreter, operand); return true;
	case SAME_VALUE:
		set_register(interpreter, operand, (struct saved_register){ IN_PLACE, 0 });
		return true;
	case EXPRESSION:
	case VAL_EXPRESSION:
	case REGISTER:
	case UNDEFINED: {
		uint64_t second = opcode == UNDEFINED ? 0 : take_leb128(in, false);

		take_bytes(in, opcode == REGISTER ? 0 : second);
		set_register(interpreter, operand, (struct saved_register){ ELSEWHERE, 0 });
		return true;
	}
	case REMEMBER:
		interpreter->remembered[interpreter->depth % MAX_REMEMBERED] = *row;
		return interpreter->depth++ < MAX_REMEMBERED;
	case RECALL:
		*row = interpreter->remembered[(interpreter->depth - 1) % MAX_REMEMBERED];
		return interpreter->depth-- > 0;
	case DEF_CFA:
	case DEF_CFA_REGISTER:
		row->base_register = operand;
		row->base_offset = opcode == DEF_CFA ? take_leb128(in, false) : row->base_offset;
		return true;
	case DEF_CFA_OFFSET: row->base_offset = operand; return true;
	default: return false;
	}
}

static bool run(struct interpreter *interpreter, struct cursor program, uint64_t vaddr)
{
	while (program.left && interpreter->vaddr <= vaddr)
		if (!execute(interpreter, &program))
			return false;
	return !program.failed;
}

static int holds_address(const void *vaddr, const void *item)
{
	const struct unwind_entry *entry = item;

	return *(const uint64_t *)vaddr < entry->start ? -1
						       : *(const uint64_t *)vaddr >= entry->end;
}

static const struct unwind_entry *find_entry(const struct unwind *unwind, uint64_t vaddr)
{
	if (!unwind->count)
		return NULL;
	return bsearch(&vaddr, unwind->entries, unwind->count, sizeof(*unwind->entries),
		       holds_address);
}

bool unwind_range(const struct unwind *unwind, uint64_t vaddr, struct unwind_range *range)
{
	const struct unwind_entry *entry = find_entry(unwind, vaddr);
	struct function function;

	*range = (struct unwind_range){ 0 };
	if (!entry || !parse_function(unwind, entry->offset, &function))
		return false;
	*range = (struct unwind_range){ entry->start, entry->end, entry->offset,
					entry->offset + 4 + entry_at(unwind, entry->offset).left,
					function.has_landing_pads };
	return true;
}

bool unwind_rule(const struct unwind *unwind, uint64_t vaddr, struct frame_rule *rule)
{
	const struct unwind_entry *entry = find_entry(unwind, vaddr);
	struct function function;

	*rule = (struct frame_rule){ 0 };
	if (!entry || !parse_function(unwind, entry->offset, &function))
		return false;
	struct interpreter interpreter = { .unwind = unwind,
					   .function = &function,
					   .vaddr = function.start };
	const struct row *row = &interpreter.row;
	bool known = run(&interpreter, function.common_program, vaddr);

	interpreter.initial = interpreter.row;
	known = known && run(&interpreter, function.program, vaddr) && !function.is_signal_frame &&
		row->return_address.where != ELSEWHERE && row->frame_pointer.where != ELSEWHERE;
	bool on_stack_pointer = row->base_register == unwind->stack_register;

	rule->starts_function = vaddr == function.start && !function.is_signal_frame;
	rule->base_is_frame_pointer = row->base_register == unwind->frame_register;
	rule->base_known = known && (on_stack_pointer || rule->base_is_frame_pointer);
	rule->return_saved = row->return_address.where == ON_STACK;
	rule->frame_pointer_saved = row->frame_pointer.where == ON_STACK;
	rule->base_offset = (int64_t)row->base_offset;
	rule->return_offset = (int64_t)(row->base_offset + row->return_address.offset);
	rule->frame_pointer_offset = (int64_t)(row->base_offset + row->frame_pointer.offset);
	rule->ordinary_entry = known && on_stack_pointer && rule->return_offset == 0 &&
			       row->base_offset == (rule->return_saved ? unwind->word : 0);
	return true;
}
