/* From a record's slots to the values that the user asked for. */
#include "proc/process.h"
#include "stream/event.h"
#include "uprobes/recipe.h"

enum { SMALLEST_PAGE = 4096 };

uint64_t hit_number(const struct hit *hit, size_t slot)
{
	return load_unsigned(hit->record + hit->bindings[slot].offset, hit->bindings[slot].size);
}

/* The kernel follows a pointer as 64 bits, so in a 32-bit program it may have gone astray. */
static bool guards_hold(const struct recipe *recipe, const struct value *value,
			const struct hit *hit)
{
	uint64_t limit = recipe->word == 4 ? UINT32_MAX : INT64_MAX;

	for (size_t i = 0; i < value->guard_count; i++) {
		uint64_t pointer = hit_number(hit, value->guards[i]);

		if (pointer < SMALLEST_PAGE || pointer > limit)
			return false;
	}
	return hit->bindings[value->slot].size;
}

/* Of a value that has a guard. */
static uint64_t address_of(const struct value *value, const struct hit *hit)
{
	return hit_number(hit, value->guards[value->guard_count - 1]) +
	       value->place.steps[value->place.depth - 1];
}

/* Of a word that runs past the end of a mapping, arm64 copies at most the first byte. */
static bool may_end_early(const struct value *value, const struct hit *hit, size_t length)
{
	const struct binding *binding = &hit->bindings[value->slot];
	size_t word = length & ~(size_t)7;

	return OWN_MACHINE->cuts_last_word && value->guard_count && length % 8 <= 1 &&
	       word < binding->size &&
	       (address_of(value, hit) + word) % SMALLEST_PAGE > SMALLEST_PAGE - 8 &&
	       load_unsigned(hit->record + binding->offset + word, 8) <= UINT8_MAX;
}

/* Memory that cannot be read comes as zeros, just like an empty string in a cleared buffer. */
static bool is_really_empty(const struct value *value, const struct hit *hit)
{
	static struct {
		uint64_t page, round;
		pid_t tid;
		bool readable;
	} last;
	const struct binding *binding = &hit->bindings[value->slot];
	char byte;

	if (!value->guard_count)
		return true;
	uint64_t address = address_of(value, hit), page = address / SMALLEST_PAGE;

	for (size_t i = 0; i < MIN(binding->size, SMALLEST_PAGE - address % SMALLEST_PAGE); i++)
		if (hit->record[binding->offset + i])
			return true;
	if (last.page != page || last.round != hit->round || last.tid != hit->tid) {
		last.readable = process_read_memory(hit->tid, address, &byte, 1) == 1;
		last.page = page;
		last.round = hit->round;
		last.tid = hit->tid;
	}
	return last.readable;
}

static struct cell decode_string(const struct recipe *recipe, const struct value *value,
				 const struct hit *hit)
{
	const char *text = (const char *)hit->record + hit->bindings[value->slot].offset;
	size_t length = strnlen(text, recipe->string_size + 1);

	if (!length && !is_really_empty(value, hit))
		return UNKNOWN_CELL;
	return bytes_cell(text, MIN(length, recipe->string_size),
			  length > recipe->string_size || may_end_early(value, hit, length));
}

static struct cell real_cell(uint64_t bits, unsigned size)
{
	union {
		uint64_t bits;
		double wide;
		float narrow;
	} number = { bits };

	return (struct cell){ .kind = CELL_REAL,
			      .length = size,
			      .real = size == 4 ? (double)number.narrow : number.wide };
}

static struct cell convert(const struct value *value, uint64_t raw)
{
	static char characters[256];
	const struct place *place = &value->place;
	const struct type *type = &value->type;

	raw >>= place->shift;
	if (place->is_typed || place->shift)
		raw = place->show == SHOW_SIGNED ? sign_extend(raw, place->size * 8)
						 : low_bits(raw, place->size * 8);
	raw = low_bits(raw >> type->shift, type->bits ? type->bits : type->size * 8);
	switch (type->show) {
	case SHOW_SIGNED: return number_cell(CELL_SIGNED, sign_extend(raw, type->size * 8));
	case SHOW_REAL: return real_cell(raw, type->size);
	case SHOW_CHAR: characters[raw] = (char)raw; return bytes_cell(&characters[raw], 1, false);
	default: return number_cell(type->show == SHOW_HEX ? CELL_HEX : CELL_UNSIGNED, raw);
	}
}

static struct cell decode_array(const struct recipe *recipe, const struct value *value,
				const struct hit *hit)
{
	const struct type *type = &value->type;

	for (size_t i = 0; i < type->count; i++)
		value->cells[i] =
			value->items
				? value_decode(recipe, &value->items[i], hit)
				: convert(value,
					  load_unsigned(hit->record +
								hit->bindings[value->slot].offset +
								i * type->size,
							type->size));
	return (struct cell){ .kind = CELL_ARRAY, .length = type->count, .items = value->cells };
}

struct cell value_decode(const struct recipe *recipe, const struct value *value,
			 const struct hit *hit)
{
	switch (value->source) {
	case FROM_CONSTANT: return convert(value, value->place.constant);
	case FROM_TEXT:
	case FROM_COMM: return text_cell(value->source == FROM_TEXT ? value->text : hit->comm);
	case FROM_ITEMS: return decode_array(recipe, value, hit);
	default: break;
	}
	if (value->source == FROM_NOWHERE || !guards_hold(recipe, value, hit))
		return UNKNOWN_CELL;
	if (value->type.show == SHOW_STRING)
		return decode_string(recipe, value, hit);
	return value->type.count ? decode_array(recipe, value, hit)
				 : convert(value, hit_number(hit, value->slot));
}
