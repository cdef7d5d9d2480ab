/*
 * C++ names, as the Itanium ABI mangles them: _ZN4shop4Cart3addEi is shop::Cart::add(int).
 *
 * A substitution (S_, S0_) stands for an earlier part of the name. A path comes first, so the
 * substitutions lie among the parameters and template arguments, which are only stepped over.
 * That is why no table of them is kept, and why a name cannot expand.
 */
#include "demangle/mangled.h"

static grammar_rule read_name, read_type, read_expression, read_argument;

/*
 * In an expression, operands follow the code: e is an expression, t a type, * expressions up to
 * an E, n the parts of a "new", and _ the mark that tells ++x from x++.
 */
static const struct operator_code {
	char code[3], operands[4], spelling[10];
} OPERATORS[] = {
	/* clang-format off */
	{ "cl", "*", "()" },  { "ix", "ee", "[]" },  { "pt", "ee", "->" },  { "pm", "ee", "->*" },
	{ "aS", "ee", "=" },  { "eq", "ee", "==" },  { "ne", "ee", "!=" },  { "ss", "ee", "<=>" },
	{ "lt", "ee", "<" },  { "gt", "ee", ">" },   { "le", "ee", "<=" },  { "ge", "ee", ">=" },
	{ "pl", "ee", "+" },  { "pL", "ee", "+=" },  { "mi", "ee", "-" },   { "mI", "ee", "-=" },
	{ "ml", "ee", "*" },  { "mL", "ee", "*=" },  { "dv", "ee", "/" },   { "dV", "ee", "/=" },
	{ "rm", "ee", "%" },  { "rM", "ee", "%=" },  { "an", "ee", "&" },   { "aN", "ee", "&=" },
	{ "or", "ee", "|" },  { "oR", "ee", "|=" },  { "eo", "ee", "^" },   { "eO", "ee", "^=" },
	{ "ls", "ee", "<<" }, { "lS", "ee", "<<=" }, { "rs", "ee", ">>" },  { "rS", "ee", ">>=" },
	{ "aa", "ee", "&&" }, { "oo", "ee", "||" },  { "cm", "ee", "," },   { "nt", "e", "!" },
	{ "ps", "e", "+" },   { "ng", "e", "-" },    { "ad", "e", "&" },    { "de", "e", "*" },
	{ "co", "e", "~" },   { "pp", "_e", "++" },  { "mm", "_e", "--" },  { "aw", "e", " co_await" },
	{ "nw", "n", " new" }, { "na", "n", " new[]" },
	{ "dl", "e", " delete" }, { "da", "e", " delete[]" },
	/* No function is named for the rest, which are casts, sizeof and the like. */
	{ "sc", "te", "" },   { "dc", "te", "" },    { "cc", "te", "" },    { "rc", "te", "" },
	{ "st", "t", "" },    { "sz", "e", "" },     { "at", "t", "" },     { "az", "e", "" },
	{ "ti", "t", "" },    { "te", "e", "" },     { "sp", "e", "" },     { "sZ", "e", "" },
	{ "dt", "ee", "" },   { "ds", "ee", "" },    { "qu", "eee", "" },   { "nx", "e", "" },
	{ "tl", "t*", "" },   { "il", "*", "" },     { "tw", "e", "" },     { "gs", "e", "" },
	/* clang-format on */
};

static const char *const BUILTIN_TYPES['z' - 'a' + 1] = {
	/* clang-format off */
	"signed char", "bool", "char", "double", "long double", "float", "__float128",
	"unsigned char", "int", "unsigned int", NULL, "long", "unsigned long", "__int128",
	"unsigned __int128", NULL, NULL, NULL, "short", "unsigned short", NULL, "void", "wchar_t",
	"long long", "unsigned long long", "...",
	/* clang-format on */
};

struct spelling {
	const char *code, *text;
};

static const struct spelling STANDARD_CLASSES[] = {
	{ "a", "allocator" },	  { "b", "basic_string" },  { "s", "basic_string" },
	{ "i", "basic_istream" }, { "o", "basic_ostream" }, { "d", "basic_iostream" },
};

static const struct spelling TYPE_SUFFIXES[] = {
	{ "P", "*" }, { "R", "&" }, { "O", "&&" }, { "K", " const" }, { "V", " volatile" },
};

/* Returns NULL if none of the codes comes next. */
static const char *take_spelling(struct mangled *name, const struct spelling *table, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (mangled_skip(name, table[i].code))
			return table[i].text;
	return NULL;
}

static const struct operator_code *take_operator(struct mangled *name)
{
	for (size_t i = 0; i < LENGTH(OPERATORS); i++)
		if (mangled_skip(name, OPERATORS[i].code))
			return &OPERATORS[i];
	return NULL;
}

static struct word take_identifier(struct mangled *name)
{
	size_t length = mangled_decimal(name);

	if (!length)
		mangled_reject(name);
	return mangled_word(name, length);
}

/* The first is "_", the second "0_", and so on. */
static size_t take_ordinal(struct mangled *name)
{
	size_t ordinal = is_digit(*name->at) ? mangled_decimal(name) + 2 : 1;

	mangled_expect(name, "_");
	return ordinal;
}

static void read_numbered(struct mangled *name, const char *opening)
{
	mangled_print(name, opening);
	mangled_print_number(name, take_ordinal(name));
	mangled_print(name, "}");
}

static void skip_list(struct mangled *name, grammar_rule *item)
{
	while (mangled_has_item(name))
		mangled_mute(name, item);
}

static void skip_template_arguments(struct mangled *name)
{
	struct word class_name = name->class_name;

	if (mangled_skip(name, "I"))
		skip_list(name, read_argument);
	name->class_name = class_name;
}

static void skip_qualifiers(struct mangled *name)
{
	mangled_skip(name, "r");
	mangled_skip(name, "V");
	mangled_skip(name, "K");
}

/* Names */

static void read_operator_name(struct mangled *name)
{
	const struct operator_code *known = take_operator(name);

	mangled_print(name, "operator");
	if (known && known->spelling[0]) {
		mangled_print(name, known->spelling);
	} else if (!known && mangled_skip(name, "cv")) {
		mangled_print(name, " ");
		mangled_descend(name, read_type);
	} else if (!known && mangled_skip(name, "li")) {
		mangled_print(name, "\"\" ");
		mangled_print_word(name, take_identifier(name));
	} else {
		mangled_reject(name);
	}
}

/* An inherited constructor is named for the base class, as in "using Base::Base". */
static void read_constructor(struct mangled *name)
{
	bool inherited = mangled_skip(name, "I");

	if (!mangled_skip_any(name, "012345"))
		mangled_reject(name);
	if (inherited)
		mangled_mute(name, read_type);
	if (name->class_name.length)
		mangled_print_word(name, name->class_name);
	else
		mangled_unprintable(name);
}

static void read_substitution(struct mangled *name)
{
	const char *standard = take_spelling(name, STANDARD_CLASSES, LENGTH(STANDARD_CLASSES));

	if (standard) {
		name->class_name = (struct word){ standard, strlen(standard) };
		mangled_print(name, "std::");
		mangled_print(name, standard);
		return;
	}
	while (is_digit(*name->at) || is_upper(*name->at))
		name->at++;
	mangled_expect(name, "_");
	mangled_unprintable(name);
}

/* One part of a path. An L before it marks internal linkage, and each B after it an ABI tag. */
static void read_component(struct mangled *name)
{
	struct word identifier = { 0 };

	mangled_skip(name, "L");
	if (is_digit(*name->at)) {
		identifier = take_identifier(name);
		if (identifier.length >= 10 && same_bytes(identifier.text, "_GLOBAL__N", 10))
			mangled_print(name, "(anonymous namespace)");
		else
			mangled_print_word(name, identifier);
	} else if (mangled_skip(name, "C")) {
		read_constructor(name);
	} else if (mangled_skip(name, "D")) {
		mangled_print(name, "~");
		read_constructor(name);
	} else if (mangled_skip(name, "Ut")) {
		read_numbered(name, "{unnamed type#");
	} else if (mangled_skip(name, "Ul")) {
		skip_list(name, read_type);
		read_numbered(name, "{lambda#");
	} else {
		read_operator_name(name);
	}
	name->class_name = identifier;
	while (mangled_skip(name, "B"))
		take_identifier(name);
}

static void read_first_component(struct mangled *name)
{
	if (mangled_skip(name, "St")) {
		mangled_print(name, "std::");
		read_component(name);
	} else if (mangled_skip(name, "S")) {
		read_substitution(name);
		while (mangled_skip(name, "B"))
			take_identifier(name);
	} else if (name->at[0] == 'T' || (name->at[0] == 'D' && !is_digit(name->at[1]))) {
		mangled_unprintable(name);
		mangled_descend(name, read_type);
	} else {
		read_component(name);
	}
	skip_template_arguments(name);
}

/* An M follows the member in whose initializer a lambda stands. */
static void read_nested_name(struct mangled *name)
{
	skip_qualifiers(name);
	mangled_skip_any(name, "RO");
	read_first_component(name);
	while (mangled_has_item(name)) {
		mangled_skip(name, "M");
		mangled_print(name, "::");
		read_component(name);
		skip_template_arguments(name);
	}
}

/* A variable has no types after its name. */
static void read_encoding(struct mangled *name)
{
	mangled_descend(name, read_name);
	while (*name->at && *name->at != 'E' && *name->at != '.')
		mangled_mute(name, read_type);
}

/* The number at the end tells apart things of one name within the function. */
static void read_local_name(struct mangled *name)
{
	read_encoding(name);
	mangled_expect(name, "E");
	if (mangled_skip(name, "d"))
		read_numbered(name, "::{default arg#");
	mangled_print(name, "::");
	mangled_descend(name, read_name);
	if (mangled_skip(name, "__")) {
		mangled_decimal(name);
		mangled_expect(name, "_");
	} else if (name->at[0] == '_' && is_digit(name->at[1])) {
		name->at += 2;
	}
}

static void read_name(struct mangled *name)
{
	name->class_name.length = 0;
	if (mangled_skip(name, "N"))
		read_nested_name(name);
	else if (mangled_skip(name, "Z"))
		read_local_name(name);
	else
		read_first_component(name);
}

/* Types */

static void skip_function_type(struct mangled *name)
{
	mangled_skip(name, "Y");
	while (mangled_has_item(name) && !mangled_skip(name, "RE") && !mangled_skip(name, "OE"))
		mangled_mute(name, read_type);
}

static void skip_compound_type(struct mangled *name)
{
	if (mangled_skip(name, "T")) { /* a template's parameter */
		take_ordinal(name);
		skip_template_arguments(name);
	} else if (mangled_skip(name, "F")) {
		skip_function_type(name);
	} else if (mangled_skip(name, "A") || mangled_skip(name, "Dv")) { /* an array or vector */
		if (is_digit(*name->at))
			name->at += strspn(name->at, "0123456789");
		else if (*name->at != '_')
			mangled_mute(name, read_expression);
		mangled_expect(name, "_");
		mangled_mute(name, read_type);
	} else if (mangled_skip(name, "M")) { /* a pointer to a member */
		mangled_mute(name, read_type);
		mangled_mute(name, read_type);
	} else if (mangled_skip_any(name, "rCG") || mangled_skip(name, "Dp") ||
		   mangled_skip(name, "Do") || mangled_skip(name, "Dx")) { /* qualifiers, packs */
		mangled_mute(name, read_type);
	} else if (mangled_skip(name, "DT") || mangled_skip(name, "Dt")) { /* decltype */
		skip_list(name, read_expression);
	} else if (mangled_skip(name, "DF")) { /* _Float16 and its like */
		take_ordinal(name);
	} else if (mangled_skip(name, "u")) { /* a vendor's type */
		take_identifier(name);
		skip_template_arguments(name);
	} else if (!mangled_skip(name, "D") || !mangled_skip_any(name, "acdefhinsu")) {
		mangled_reject(name);
	}
}

/* A type is printed only in names such as "operator char const*" and "vtable for Cart". */
static void read_type(struct mangled *name)
{
	char first = *name->at;
	const char *suffix = take_spelling(name, TYPE_SUFFIXES, LENGTH(TYPE_SUFFIXES));

	if (suffix) {
		mangled_descend(name, read_type);
		mangled_print(name, suffix);
	} else if (is_lower(first) && BUILTIN_TYPES[first - 'a']) {
		name->at++;
		mangled_print(name, BUILTIN_TYPES[first - 'a']);
	} else if (is_digit(first) || first == 'N' || first == 'S' || first == 'Z') {
		read_name(name);
	} else {
		mangled_unprintable(name);
		skip_compound_type(name);
	}
}

/* Expressions, which are always muted */

static void skip_member_name(struct mangled *name)
{
	if (mangled_skip(name, "on"))
		read_operator_name(name);
	else if (mangled_skip(name, "dn"))
		mangled_mute(name, read_type);
	else
		take_identifier(name);
	skip_template_arguments(name);
}

/*
 * Clang writes A::x as sr1AE1x, and GCC as sr1A1x. If the E that is taken here closes something
 * else, the name comes out one E short and is rejected.
 */
static void skip_scoped_name(struct mangled *name)
{
	if (!is_digit(*name->at)) {
		mangled_mute(name, read_type);
		skip_member_name(name);
		return;
	}
	while (is_digit(*name->at))
		skip_member_name(name);
	if (name->at[0] == 'E' && (is_digit(name->at[1]) || starts_with(name->at, "Eon"))) {
		name->at++;
		skip_member_name(name);
	}
}

static void skip_literal(struct mangled *name)
{
	if (mangled_skip(name, "_Z") || mangled_skip(name, "Z")) {
		read_encoding(name);
	} else {
		mangled_mute(name, read_type);
		while (is_digit(*name->at) || is_lower(*name->at))
			name->at++;
	}
	mangled_expect(name, "E");
}

/* In the source this is "new (places) type(values)". */
static void skip_allocation(struct mangled *name)
{
	while (!name->rejected && !mangled_skip(name, "_"))
		mangled_mute(name, read_expression);
	mangled_mute(name, read_type);
	mangled_skip(name, "pi");
	skip_list(name, read_expression);
}

static void skip_operands(struct mangled *name, const char *operands)
{
	for (; *operands; operands++) {
		if (*operands == '*')
			skip_list(name, read_expression);
		else if (*operands == '_')
			mangled_skip(name, "_");
		else if (*operands == 'n')
			skip_allocation(name);
		else
			mangled_mute(name, *operands == 't' ? read_type : read_expression);
	}
}

static void read_expression(struct mangled *name)
{
	const struct operator_code *known = take_operator(name);

	if (known) {
		skip_operands(name, known->operands);
	} else if (mangled_skip(name, "fl") || mangled_skip(name, "fr")) { /* (pack + ...) */
		mangled_mute(name, read_operator_name);
		mangled_mute(name, read_expression);
	} else if (mangled_skip(name, "L")) {
		skip_literal(name);
	} else if (*name->at == 'T') {
		read_type(name);
	} else if (mangled_skip(name, "sr")) {
		skip_scoped_name(name);
	} else if (mangled_skip(name, "cv")) { /* a conversion of one value, or of a list */
		mangled_mute(name, read_type);
		skip_operands(name, mangled_skip(name, "_") ? "*" : "e");
	} else if (mangled_skip(name, "fp")) { /* this, or a function's parameter */
		skip_qualifiers(name);
		if (!mangled_skip(name, "T"))
			take_ordinal(name);
	} else {
		skip_member_name(name);
	}
}

static void read_argument(struct mangled *name)
{
	if (mangled_skip(name, "L"))
		skip_literal(name);
	else if (mangled_skip(name, "X"))
		skip_list(name, read_expression);
	else if (mangled_skip_any(name, "JI")) /* a pack */
		skip_list(name, read_argument);
	else
		read_type(name);
}

/* Whole symbols */

/* A thunk moves `this` by a fixed offset (h), or by that and one from the vtable (v). */
static void skip_thunk_offset(struct mangled *name)
{
	unsigned numbers = *name->at == 'v' ? 2 : 1;

	if (!mangled_skip_any(name, "hv"))
		mangled_reject(name);
	for (unsigned i = 0; i < numbers; i++) {
		mangled_skip(name, "n");
		mangled_decimal(name);
		mangled_expect(name, "_");
	}
}

void read_itanium(struct mangled *name)
{
	static const struct spelling FOR_NAMES[] = {
		{ "TH", "TLS init function for " },
		{ "TW", "TLS wrapper function for " },
		{ "GV", "guard variable for " },
		{ "GTt", "transaction clone for " },
	};
	static const struct spelling FOR_TYPES[] = {
		{ "TV", "vtable for " },
		{ "TT", "VTT for " },
		{ "TI", "typeinfo for " },
		{ "TS", "typeinfo name for " },
	};
	const char *opening = take_spelling(name, FOR_TYPES, LENGTH(FOR_TYPES));

	if (opening) {
		mangled_print(name, opening);
		read_type(name);
		return;
	}
	opening = take_spelling(name, FOR_NAMES, LENGTH(FOR_NAMES));
	if (opening) {
		mangled_print(name, opening);
	} else if (mangled_skip(name, "Tc")) {
		mangled_print(name, "covariant return thunk to ");
		skip_thunk_offset(name);
		skip_thunk_offset(name);
	} else if (mangled_skip(name, "T")) {
		mangled_print(name,
			      *name->at == 'v' ? "virtual thunk to " : "non-virtual thunk to ");
		skip_thunk_offset(name);
	}
	read_encoding(name);
}
