/*
 * The table is a series of common entries (CIEs) and function entries (FDEs), each ending in a
 * small program. Running a function's program up to an address tells where the frame's base (the
 * CFA) and the saved registers are at that point. This file finds the entries, and rows.c runs
 * their programs.
 */
#include "dwarf/rows.h"

enum { MAX_COMMON_ENTRY = 256, MAX_PROGRAM = 1 << 16, PC_RELATIVE = 0x10 };

struct unwind_entry {
	uint64_t start, end, offset;
};

static uint64_t take_pointer(const struct unwind *unwind, struct cursor *in, uint64_t encoding)
{
	enum { ADDRESS = 0, LEB128 = 1, SIGNED = 8 };
	uint64_t here =
		in->failed ? 0 : unwind->vaddr + (in->at - (const uint8_t *)unwind->bytes.data);
	uint64_t form = encoding & 7,
		 size = form == ADDRESS ? unwind->word : MIN(1U << (form - 1), 8);
	uint64_t value =
		form == LEB128 ? take_leb128(in, encoding & SIGNED) : take(in, (size_t)size);

	if (form != LEB128 && (encoding & SIGNED))
		value = sign_extend(value, (unsigned)size * 8);
	return value + ((encoding & 0x70) == PC_RELATIVE ? here : 0);
}

static struct cursor entry_at(const struct unwind *unwind, uint64_t offset)
{
	struct cursor in = cursor_over(&unwind->bytes, offset);

	return take_bytes(&in, take(&in, 4));
}

static bool parse_common(const struct unwind *unwind, uint64_t offset,
			 struct function_entry *function)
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

static bool parse_function(const struct unwind *unwind, uint64_t offset,
			   struct function_entry *function)
{
	struct cursor in = entry_at(unwind, offset);
	uint64_t back_to_common = take(&in, 4);

	*function = (struct function_entry){ 0 };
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
	struct function_entry function;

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
	struct function_entry function;

	*range = (struct unwind_range){ 0 };
	if (!entry || !parse_function(unwind, entry->offset, &function))
		return false;
	*range = (struct unwind_range){ entry->start, entry->end, entry->offset,
					entry->offset + 4 + entry_at(unwind, entry->offset).left,
					function.has_landing_pads };
	return true;
}

bool unwind_row(const struct unwind *unwind, uint64_t vaddr, struct unwind_row *row)
{
	const struct unwind_entry *entry = find_entry(unwind, vaddr);
	struct function_entry function;

	return entry && parse_function(unwind, entry->offset, &function) &&
	       row_compute(unwind, &function, vaddr, row);
}

static bool is_plain(struct register_rule rule)
{
	return rule.kind == RULE_SAME || rule.kind == RULE_AT_OFFSET;
}

bool unwind_rule(const struct unwind *unwind, uint64_t vaddr, struct frame_rule *rule)
{
	const struct unwind_entry *entry = find_entry(unwind, vaddr);
	struct function_entry function;
	struct unwind_row row;

	*rule = (struct frame_rule){ 0 };
	if (!entry || !parse_function(unwind, entry->offset, &function))
		return false;
	rule->starts_function = vaddr == function.start && !function.is_signal_frame;
	if (!row_compute(unwind, &function, vaddr, &row) ||
	    unwind->frame_register >= UNWIND_REGISTERS)
		return true;
	const struct register_rule caller = row.registers[row.return_register],
				   link = row.registers[unwind->frame_register];
	bool known = !row.is_signal_frame && is_plain(caller) && is_plain(link);
	bool on_stack_pointer = row.base_register == unwind->stack_register;

	rule->base_is_frame_pointer = row.base_register == unwind->frame_register;
	rule->base_known = known && (on_stack_pointer || rule->base_is_frame_pointer);
	rule->return_saved = caller.kind == RULE_AT_OFFSET;
	rule->frame_pointer_saved = link.kind == RULE_AT_OFFSET;
	rule->base_offset = row.base_offset;
	rule->return_offset = rule->base_offset + caller.operand;
	rule->frame_pointer_offset = rule->base_offset + link.operand;
	rule->ordinary_entry =
		known && on_stack_pointer && rule->return_offset == 0 &&
		rule->base_offset == (rule->return_saved ? (int64_t)unwind->word : 0);
	return true;
}
