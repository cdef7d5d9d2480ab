/*
 * Rust names. shop::handle is _ZN4shop6handle17h0123456789abcdefE in the legacy scheme, and
 * _RNvCs1234_4shop6handle in the scheme called v0.
 */
#include "demangle/mangled.h"

#define HEX_DIGITS "0123456789abcdef"

/* ThinLTO adds this suffix to a whole function, so as to call it from another unit. */
static void skip_llvm_suffix(struct mangled *name)
{
	if (mangled_skip(name, ".llvm."))
		name->at += strspn(name->at, "0123456789ABCDEF");
}

/* The legacy scheme */

static bool is_hash(const char *text)
{
	return starts_with(text, "17h") && strspn(text + 3, HEX_DIGITS) == 16 && text[19] == 'E';
}

bool is_rust_legacy(const char *name)
{
	struct mangled words = { .at = name, .end = name + strlen(name) };

	mangled_expect(&words, "N");
	while (is_digit(*words.at) && !is_hash(words.at))
		mangled_word(&words, mangled_decimal(&words));
	return is_hash(words.at) && (!words.at[20] || words.at[20] == '.');
}

/* Reads one character, which may be written as "$LT$" or "$u20$". Only ASCII is understood. */
static char take_legacy_character(struct mangled *name)
{
	static const char CODES[][4] = { "LT$", "GT$", "LP$", "RP$", "C$", "RF$", "BP$", "SP$" };
	static const char CHARACTERS[] = "<>(),&*@";
	uint64_t value;

	if (!mangled_skip(name, "$"))
		return *name->at++;
	for (size_t i = 0; i < LENGTH(CODES); i++)
		if (mangled_skip(name, CODES[i]))
			return CHARACTERS[i];
	if (mangled_skip(name, "u") && scan_number(&name->at, 16, &value) && value >= ' ' &&
	    value <= '~' && mangled_skip(name, "$"))
		return (char)value;
	mangled_reject(name);
	return '?';
}

/*
 * A word is source text, such as "<Vec<T> as Drop>". A "<" straight after a name opens generic
 * arguments, which are left out. ".." stands for "::", and ".>" for the arrow of a function type.
 */
static void read_legacy_word(struct mangled *name)
{
	struct word word = mangled_word(name, mangled_decimal(name));
	const char *end = name->at;
	size_t brackets = 0;
	char last = ' ';

	name->at = word.text + starts_with(word.text, "_$");
	while (name->at < end) {
		bool separator = mangled_skip(name, "..");
		char c = separator ? ':' : take_legacy_character(name);
		bool after_name = is_lower(last) || is_upper(last) || is_digit(last) || last == '_';

		if (c == '<' && (brackets || after_name))
			brackets++;
		if (!brackets && separator)
			mangled_print(name, "::");
		else if (!brackets)
			mangled_print_word(name, (struct word){ &c, 1 });
		else if (c == '>' && last != '.')
			brackets--;
		last = c;
	}
	if (brackets || !word.length || name->at != end)
		mangled_reject(name);
}

void read_rust_legacy(struct mangled *name)
{
	mangled_expect(name, "N");
	read_legacy_word(name);
	while (!name->rejected && !is_hash(name->at)) {
		mangled_print(name, "::");
		read_legacy_word(name);
	}
	mangled_word(name, strlen("17h" HEX_DIGITS "E"));
	skip_llvm_suffix(name);
}

/* The v0 scheme */

static grammar_rule read_path, read_type;

static const char BASIC_TYPES['z' - 'a' + 1][6] = {
	/* clang-format off */
	"i8", "bool", "char", "f64", "str", "f32", "", "u8", "isize", "usize", "", "i32", "u32",
	"i128", "u128", "_", "", "", "i16", "u16", "()", "...", "", "i64", "u64", "!",
	/* clang-format on */
};

/* Zero is "_", one is "0_", and so on. Eleven digits hold the 64 bits of a crate's hash. */
static uint64_t take_base62(struct mangled *name)
{
	static const char DIGITS[] =
		"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	uint64_t value = 0;

	if (mangled_skip(name, "_"))
		return 0;
	for (unsigned count = 0; count < 11 && *name->at && *name->at != '_'; count++) {
		const char *digit = strchr(DIGITS, *name->at++);

		if (!digit || value > (UINT64_MAX - 2 - (digit - DIGITS)) / 62)
			mangled_reject(name);
		else
			value = value * 62 + (digit - DIGITS);
	}
	mangled_expect(name, "_");
	return value + 1;
}

/* Zero if the tag is absent. The tags: s tells apart, L is a lifetime, and G binds lifetimes. */
static uint64_t take_tagged(struct mangled *name, const char *tag)
{
	return mangled_skip(name, tag) ? take_base62(name) + 1 : 0;
}

static struct word take_identifier(struct mangled *name)
{
	if (mangled_skip(name, "u")) /* Punycode */
		mangled_unprintable(name);
	size_t length = mangled_decimal(name);

	mangled_skip(name, "_");
	return mangled_word(name, length);
}

/* A back reference gives the offset of an earlier part, which is read again if it is printed. */
static void read_reference(struct mangled *name, grammar_rule *rule)
{
	size_t own_offset = name->at - 1 - name->start;
	uint64_t offset = take_base62(name);
	const char *after = name->at;

	if (offset >= own_offset)
		mangled_reject(name);
	if (name->muted || name->rejected)
		return;
	name->at = name->start + offset;
	mangled_descend(name, rule);
	if (!name->rejected)
		name->at = after;
}

/* Only the length of an array is ever printed, and its type is usize (j). */
static void read_integer(struct mangled *name)
{
	uint64_t value = 0;

	if (!mangled_skip(name, "j")) {
		mangled_unprintable(name);
		if (!mangled_skip_any(name, "abchilmnostxy"))
			mangled_reject(name);
		mangled_skip(name, "n"); /* a minus sign */
	}
	struct word digits = mangled_word(name, strspn(name->at, HEX_DIGITS));

	mangled_expect(name, "_");
	if (digits.length > 32)
		mangled_reject(name);
	if (!scan_number(&digits.text, 16, &value))
		mangled_unprintable(name);
	mangled_print_number(name, value);
}

static void read_constant(struct mangled *name)
{
	if (mangled_skip(name, "B"))
		read_reference(name, read_constant);
	else if (mangled_skip(name, "p"))
		mangled_print(name, "_");
	else
		read_integer(name);
}

static void read_argument(struct mangled *name)
{
	if (mangled_skip(name, "K"))
		read_constant(name);
	else if (!take_tagged(name, "L"))
		read_type(name);
}

static void read_tuple(struct mangled *name)
{
	size_t count = 0;

	mangled_print(name, "(");
	for (; mangled_has_item(name); count++) {
		mangled_print(name, count ? ", " : "");
		mangled_descend(name, read_type);
	}
	mangled_print(name, count == 1 ? ",)" : ")");
}

static void skip_function_type(struct mangled *name)
{
	mangled_unprintable(name);
	take_tagged(name, "G");
	mangled_skip(name, "U");
	if (mangled_skip(name, "K") && !mangled_skip(name, "C"))
		take_identifier(name);
	read_tuple(name);
	mangled_descend(name, read_type);
}

static void read_dyn_type(struct mangled *name)
{
	if (take_tagged(name, "G"))
		mangled_unprintable(name);
	for (const char *before = "dyn "; mangled_has_item(name); before = " + ") {
		mangled_print(name, before);
		mangled_descend(name, read_path);
		while (mangled_skip(name, "p")) { /* as in Iterator<Item = u8> */
			take_identifier(name);
			mangled_mute(name, read_type);
		}
	}
	take_tagged(name, "L");
}

static void read_type(struct mangled *name)
{
	char tag = *name->at;

	if (is_lower(tag) && BASIC_TYPES[tag - 'a'][0]) {
		name->at++;
		mangled_print(name, BASIC_TYPES[tag - 'a']);
	} else if (mangled_skip_any(name, "RQ")) {
		take_tagged(name, "L");
		mangled_print(name, tag == 'R' ? "&" : "&mut ");
		mangled_descend(name, read_type);
	} else if (mangled_skip_any(name, "PO")) {
		mangled_print(name, tag == 'P' ? "*const " : "*mut ");
		mangled_descend(name, read_type);
	} else if (mangled_skip_any(name, "AS")) {
		mangled_print(name, "[");
		mangled_descend(name, read_type);
		if (tag == 'A') {
			mangled_print(name, "; ");
			read_constant(name);
		}
		mangled_print(name, "]");
	} else if (mangled_skip(name, "T")) {
		read_tuple(name);
	} else if (mangled_skip(name, "F")) {
		skip_function_type(name);
	} else if (mangled_skip(name, "D")) {
		read_dyn_type(name);
	} else if (mangled_skip(name, "B")) {
		read_reference(name, read_type);
	} else {
		read_path(name);
	}
}

/* A capital letter marks what the compiler made, such as a closure (C) or a shim (S). */
static void read_nested_path(struct mangled *name)
{
	struct word kind = mangled_word(name, 1);

	mangled_descend(name, read_path);
	uint64_t number = take_tagged(name, "s");
	struct word identifier = take_identifier(name);

	if (is_lower(*kind.text)) {
		mangled_print(name, identifier.length ? "::" : "");
		mangled_print_word(name, identifier);
	} else if (is_upper(*kind.text)) {
		mangled_print(name, "::{");
		if (*kind.text == 'C' || *kind.text == 'S')
			mangled_print(name, *kind.text == 'C' ? "closure" : "shim");
		else
			mangled_print_word(name, kind);
		mangled_print(name, identifier.length ? ":" : "");
		mangled_print_word(name, identifier);
		mangled_print(name, "#");
		mangled_print_number(name, number);
		mangled_print(name, "}");
	} else {
		mangled_reject(name);
	}
}

/* Whether the type that comes next is written as a path, and not as u8, &T or [T] are. */
static bool is_named_type(const struct mangled *name)
{
	struct mangled ahead = *name;

	if (mangled_skip(&ahead, "B")) {
		uint64_t offset = take_base62(&ahead);

		ahead.at = ahead.start;
		mangled_word(&ahead, (size_t)MIN(offset, SIZE_MAX));
	}
	return mangled_skip_any(&ahead, "NI");
}

/*
 * M is "impl Type" and X is "impl Trait for Type", both after the module that they stand in.
 * Y is the trait's own definition. A method of a named type reads shop::Cart::add, as it does in
 * the source and in the legacy scheme, and not <shop::Cart>::add.
 */
static void read_impl_path(struct mangled *name, char tag)
{
	if (tag != 'Y') {
		take_tagged(name, "s");
		mangled_mute(name, read_path);
	}
	if (tag == 'M' && is_named_type(name)) {
		mangled_descend(name, read_type);
		return;
	}
	mangled_print(name, "<");
	mangled_descend(name, read_type);
	if (tag != 'M') {
		mangled_print(name, " as ");
		mangled_descend(name, read_path);
	}
	mangled_print(name, ">");
}

static void read_path(struct mangled *name)
{
	char tag = *name->at;

	if (mangled_skip(name, "C")) { /* a crate */
		take_tagged(name, "s");
		mangled_print_word(name, take_identifier(name));
	} else if (mangled_skip(name, "N")) {
		read_nested_path(name);
	} else if (mangled_skip_any(name, "MXY")) {
		read_impl_path(name, tag);
	} else if (mangled_skip(name, "I")) { /* a path with generic arguments */
		mangled_descend(name, read_path);
		while (mangled_has_item(name))
			mangled_mute(name, read_argument);
	} else if (mangled_skip(name, "B")) {
		read_reference(name, read_path);
	} else {
		mangled_reject(name);
	}
}

/* A second path names the crate that made this instance of a generic function. */
void read_rust_v0(struct mangled *name)
{
	read_path(name);
	if (is_upper(*name->at))
		mangled_mute(name, read_path);
	skip_llvm_suffix(name);
}
