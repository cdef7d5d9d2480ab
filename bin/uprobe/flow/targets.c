/* Finds where a jump leads: within its function, through a table, or out. */
#include "body.h"

enum { MAX_TABLE = 1 << 12 };

static bool ends_part(const struct body *body, uint64_t vaddr)
{
	FOR_EACH(const struct part *, part, body->parts, body->part_count)
		if (vaddr == part->extent.end)
			return true;
	return false;
}

/* To avoid a processor's erratum, a linker may move one instruction away, between two jumps. */
static bool find_veneer(const struct code *code, const struct step *jump, struct extent *extent)
{
	uint64_t start = jump->instruction.target;
	struct instruction moved, back;

	if (!code_read_instruction(code, start, &moved) || moved.control != CONTROL_NEXT ||
	    !code_read_instruction(code, start + moved.length, &back))
		return false;
	*extent = (struct extent){ .start = start, .end = start + moved.length + back.length };
	return back.control == CONTROL_JUMP &&
	       back.target == jump->vaddr + jump->instruction.length;
}

static bool is_function(const struct body *body, const struct extent *extent)
{
	return (extent->symbol || extent->unwind.end) &&
	       !extent_is_cold_part(body->code, extent, &body->parts[0].extent);
}

enum course body_follow_jump(struct body *body, const struct step *jump)
{
	uint64_t target = jump->instruction.target;
	struct extent extent;

	if (body_is_own_address(body, target))
		return COURSE_STAYS;
	bool is_known =
		!code_is_in_plt(body->code, target) && (code_extent(body->code, target, &extent) ||
							find_veneer(body->code, jump, &extent));

	if (!is_known || (target == extent.start && is_function(body, &extent))) {
		if (body_is_popped(body, jump) != NO)
			return COURSE_LEAVES;
		/* On a path that it knows to be impossible, gcc may jump to the function's end. */
		if (ends_part(body, target))
			return COURSE_DEAD_END;
	}
	if (is_known && !body_step_holding(body, target))
		body_add_part(body, &extent);
	return is_known ? COURSE_STAYS : COURSE_LEAVES;
}

static uint64_t case_address(struct code *code, const struct known *table, const uint8_t *entries,
			     size_t offset)
{
	uint64_t number = load_unsigned(entries + offset, table->size);
	size_t word = code->binary->elf.word;

	if (table->size == word && !table->base)
		return code_pointer_at(code, table->number + offset);
	if (table->is_signed)
		number = sign_extend(number, 8U * table->size);
	return low_bits(table->base + (number << table->shift), 8 * (unsigned)word);
}

void body_add_cold_part(struct body *body, uint64_t vaddr)
{
	struct extent extent;

	if (!body_step_holding(body, vaddr) && code_extent(body->code, vaddr, &extent) &&
	    extent_is_cold_part(body->code, &extent, &body->parts[0].extent))
		body_add_part(body, &extent);
}

/* Whether an address outside the body is one that a table could really hold. */
static bool may_be_destination(const struct body *body, uint64_t vaddr, bool is_pointer)
{
	struct extent extent;

	if (code_is_in_plt(body->code, vaddr) || vaddr == BOUND_BY_NAME)
		return is_pointer;
	return code_extent(body->code, vaddr, &extent) &&
	       ((is_pointer && vaddr == extent.start) ||
		extent_may_be_cold_part(&extent, &body->parts[0].extent));
}

/*
 * A table of pointers may hold functions, with ours among them, and a jump to ours is then a new
 * call. It is a switch if a case comes before any other function.
 */
static enum course course_of_table(size_t cases, bool holds_start, size_t first_way_out)
{
	if (!cases || !first_way_out)
		return COURSE_MAY_LEAVE;
	if (holds_start)
		return COURSE_MAY_LOOP;
	return first_way_out == SIZE_MAX ? COURSE_STAYS : COURSE_MAY_LEAVE;
}

/*
 * Nothing marks a table's end, so we read on while its entries lead to our instructions. One stray
 * address is allowed for: that of the cases which the compiler knows to be impossible.
 */
struct jump_table body_read_table(struct body *body, const struct known *entry)
{
	AUTO_FREE uint8_t *entries = allocate(MAX_TABLE, entry->size);
	size_t size =
		code_read_bytes(body->code, entry->number, 0, entries, MAX_TABLE * entry->size);
	size_t strays = 0, first_way_out = SIZE_MAX;
	struct jump_table table = { 0 };
	struct map seen = { 0 };
	bool holds_start = false;

	code_spend(body->code, MAX_TABLE / 16);
	for (size_t at = 0; at + entry->size <= size && strays < 2; at += entry->size) {
		uint64_t vaddr = case_address(body->code, entry, entries, at);

		code_spend(body->code, 1);
		if (!set_add(&seen, vaddr))
			continue;
		body_add_cold_part(body, vaddr);
		struct step *target = body_step_at(body, vaddr);

		if (target == body->first) {
			holds_start = true;
		} else if (target && !target->is_unknown) {
			*APPEND(table.cases, table.count) = target;
		} else {
			strays++;
			if (may_be_destination(body, vaddr, !entry->base))
				first_way_out = MIN(first_way_out, table.count);
		}
	}
	map_free(&seen);
	table.course = course_of_table(table.count, holds_start, first_way_out);
	return table;
}

struct jump_table body_read_jumps(const struct body *body, uint64_t vaddr)
{
	struct step *step = body_step_at(body, vaddr);
	struct jump_table table = { 0 };

	for (; step && step_jumps_directly(step) && code_spend(body->code, 1);
	     step = step_next(step))
		*APPEND(table.cases, table.count) = step;
	table.course = table.count ? COURSE_STAYS : COURSE_MAY_LEAVE;
	return table;
}
