#include "types/type.h"

#include <ctype.h>

enum { MAX_ARRAY = 64 };

static struct cell decode_unsigned(const struct type *type, uint64_t bits)
{
	return number_cell(type->show == SHOW_HEX ? CELL_HEX : CELL_UNSIGNED, bits);
}

static struct cell decode_signed(const struct type *type, uint64_t bits)
{
	return number_cell(CELL_SIGNED, sign_extend(bits, type->size * 8));
}

static struct cell decode_real(const struct type *type, uint64_t bits)
{
	union {
		uint64_t bits;
		double wide;
		float narrow;
	} number = { bits };

	return (struct cell){ .kind = CELL_REAL,
			      .length = type->size,
			      .real = type->size == 4 ? (double)number.narrow : number.wide };
}

/* A cell only points to its text, so each character has a fixed home. */
static struct cell decode_character(const struct type *type, uint64_t bits)
{
	static char characters[UINT8_MAX + 1];

	characters[bits] = (char)bits;
	return bytes_cell(&characters[bits], type->size, false);
}

const struct type_row type_rows[SHOWS] = {
	[SHOW_HEX] = { "x", "x8 to x64", 0, decode_unsigned, true, 'x' },
	[SHOW_UNSIGNED] = { "u", "u8 to u64", 0, decode_unsigned, true, 'u' },
	[SHOW_SIGNED] = { "s", "s8 to s64", 0, decode_signed, true, 's' },
	[SHOW_REAL] = { "f", "f32, f64", 0, decode_real, .is_number = true },
	[SHOW_CHAR] = { "char", "char", 1, .decode = decode_character },
	[SHOW_STRING] = { "string", "string", .size = 1 },
	[SHOW_BYTES] = { NULL, "bytes[LENGTH]", .size = 1 },
};

struct cell type_decode(const struct type *type, uint64_t raw)
{
	return type_rows[type->show].decode(
		type, low_bits(raw >> type->shift, type->bits ? type->bits : type->size * 8));
}

/* "b4@8/32" is four bits, from bit 8 of a 32-bit number. */
static bool scan_bit_field(const char **at, struct type *type, uint64_t *bits)
{
	uint64_t width, shift;

	if (!scan_number(at, 0, &width) || !skip(at, "@") || !scan_number(at, 0, &shift) ||
	    !skip(at, "/") || !scan_number(at, 0, bits) || !width || width > *bits ||
	    shift > *bits - width)
		return false;
	*type = (struct type){ SHOW_UNSIGNED, .bits = (unsigned)width, .shift = (unsigned)shift };
	return true;
}

static bool scan_item_type(const char **at, struct type *type, uint64_t *bits)
{
	if (starts_with(*at, "ustring"))
		skip(at, "u");
	FOR_EACH(const struct type_row *, row, type_rows, SHOWS) {
		const char *rest = *at;

		*bits = UINT64_C(8) * row->size;
		if (row->name && skip(&rest, row->name) &&
		    (row->size || scan_number(&rest, 10, bits))) {
			*type = (struct type){ .show = (enum show)(row - type_rows) };
			*at = rest;
			return true;
		}
	}
	return skip(at, "b") && scan_bit_field(at, type, bits);
}

bool type_parse(const char *text, struct type *type, struct error *error)
{
	AUTO_FREE char *lowered = text_copy(text);
	AUTO_BUFFER struct buffer known = { 0 };
	const char *at = lowered;
	uint64_t bits = 0, count = 0;

	for (char *letter = lowered; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	bool is_valid = scan_item_type(&at, type, &bits);

	if (is_valid && skip(&at, "["))
		is_valid = scan_number(&at, 0, &count) && skip(&at, "]") && count &&
			   count <= MAX_ARRAY;
	type->size = (unsigned)bits / 8;
	type->count = (unsigned)count;
	if (is_valid && !*at &&
	    (bits == 32 || bits == 64 || (type->show != SHOW_REAL && (bits == 8 || bits == 16))))
		return true;
	FOR_EACH(const struct type_row *, row, type_rows, SHOWS)
		buffer_printf(&known, "%s, ", row->spelling);
	return fail_usage(error, "unknown type \"%s\"; use %sa bit field or an array of up to %d",
			  text, known.data, MAX_ARRAY);
}
