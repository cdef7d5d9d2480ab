#include "operand.h"

#define SYMBOL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"
#define UNKNOWN_FORM "unknown form"

struct parsing {
	struct operand_source *source;
	const struct elf *elf;
	uint64_t site_vaddr;
};

static struct symbol ambiguous;

static void index_variables(struct operand_source *source)
{
	const struct symtab *symtab = &source->binary->symtab;

	source->indexed = true;
	binary_read_symbols(source->binary, NULL);
	FOR_EACH(struct symbol *, symbol, symtab->items, symtab->count) {
		uint64_t key = hash_text(0, symbol->name);
		const struct symbol *other = map_get(&source->variables, key);

		if (symbol->kind != SYMBOL_IMPORTED)
			map_put(&source->variables, key,
				other && (other == &ambiguous || other->vaddr != symbol->vaddr)
					? &ambiguous
					: symbol);
	}
}

/* Adds up "40+CheckpointStats" or "s+4". Returns why that cannot be done, or NULL. */
static const char *add_terms(const struct parsing *parsing, const char **at, uint64_t *sum,
			     bool *has_symbol)
{
	while (**at && **at != '(') {
		int64_t number;

		if (scan_signed(at, &number)) {
			*sum += number;
			continue;
		}
		skip(at, "+");
		size_t length = strspn(*at, SYMBOL_CHARACTERS);

		if (!length || *has_symbol)
			return UNKNOWN_FORM;
		if (!parsing->source->indexed)
			index_variables(parsing->source);
		const struct symbol *symbol =
			map_get(&parsing->source->variables, hash_bytes(0, *at, length));

		if (!symbol || symbol == &ambiguous)
			return symbol ? "ambiguous symbol" : "symbol not in the file";
		*sum += symbol->vaddr;
		*has_symbol = true;
		*at += length;
		skip(at, "@GOTOFF");
	}
	return NULL;
}

static const char *set_variable(const struct parsing *parsing, struct place *place, uint64_t vaddr)
{
	int64_t distance = (int64_t)(vaddr - parsing->site_vaddr);

	*place = place_behind(place_of_site(parsing->elf), distance);
	return distance == (int32_t)distance ? NULL : "variable too far from the site";
}

static const char *set_register(const struct parsing *parsing, struct place *place,
				const char *name, size_t length)
{
	AUTO_FREE char *copy = text_slice(name, length);

	return place_of_register(place, parsing->elf, copy) ? NULL
							    : "register that ftrace cannot read";
}

static const char *parse_x86(const struct parsing *parsing, const char *at, struct place *place)
{
	bool is_constant = skip(&at, "$"), has_symbol = false, from_got = strstr(at, "@GOTOFF");
	uint64_t sum = 0;

	if (strchr(at, ':'))
		return "thread-local";
	if (strchr(at, ','))
		return "index register";
	if (skip(&at, "%"))
		return set_register(parsing, place, at, strlen(at));
	const char *problem = *at ? add_terms(parsing, &at, &sum, &has_symbol) : UNKNOWN_FORM;

	if (problem)
		return problem;
	if (has_symbol && !is_constant && (!*at || from_got || strcmp(at, "(%rip)") == 0))
		return set_variable(parsing, place, sum);
	if (has_symbol && parsing->elf->header.e_type != ET_EXEC)
		return "address not known until loaded";
	*place = (struct place){ .constant = sum };
	if (!*at) {
		*place = is_constant ? *place : place_behind(*place, 0);
		return NULL;
	}
	if (is_constant || !skip(&at, "(%") || !ends_with(at, ")") || strstr(at, "ip"))
		return UNKNOWN_FORM;
	problem = set_register(parsing, place, at, strlen(at) - 1);
	*place = place_behind(*place, (int64_t)sum);
	return problem;
}

static const char *parse_arm64(const struct parsing *parsing, const char *at, struct place *place)
{
	int64_t number = 0;

	if (!skip(&at, "[")) {
		skip(&at, "#");
		if (!scan_signed(&at, &number))
			return set_register(parsing, place, at, strlen(at));
		*place = (struct place){ .constant = number };
		return *at ? UNKNOWN_FORM : NULL;
	}
	size_t length = strcspn(at, ", ]");
	const char *problem = set_register(parsing, place, at, length);

	at += length + strspn(at + length, ", #");
	if (*at != ']' && !scan_signed(&at, &number))
		return *at == ':' ? "symbol not in the file" : "index register";
	*place = place_behind(*place, number);
	return strcmp(at, "]") != 0 ? UNKNOWN_FORM : problem;
}

/* "[-]SIZE[f]@OPERAND"; old notes have no size. */
static struct place parse_operand(const struct parsing *parsing, const char *text)
{
	const struct elf *elf = parsing->elf;
	const char *at = text;
	bool is_signed = skip(&at, "-");
	uint64_t size = 0;
	bool is_real = scan_number(&at, 10, &size) && skip(&at, "f"), is_sized = skip(&at, "@");
	struct place place = { 0 };
	const char *problem = "another kind of machine";

	if (elf->header.e_machine == EM_AARCH64)
		problem = parse_arm64(parsing, is_sized ? at : text, &place);
	else if (elf->header.e_machine == EM_X86_64 || elf->header.e_machine == EM_386)
		problem = parse_x86(parsing, is_sized ? at : text, &place);
	if (!is_sized)
		size = *place.root && !place.depth ? place.size : elf->word;
	if (size != 4 && size != 8 && (is_real || (size != 1 && size != 2)))
		problem = "size that ftrace cannot read";
	else if (size > elf->word && *place.root && !place.depth)
		problem = "half of it is in a register that is not named";

	place.unavailable = problem ? problem : place.unavailable;
	place.size = problem ? 8 : (unsigned)size;
	place.show = is_sized && is_real     ? SHOW_REAL
		     : is_sized && is_signed ? SHOW_SIGNED
					     : SHOW_UNSIGNED;
	place.is_typed = true;
	/* The program has just computed it, so it can be read. */
	place.trusted = MAX(place.trusted, place.depth);
	return place;
}

/* A space ends an operand, except inside brackets. */
static size_t next_operand(const char **at)
{
	size_t length = 0;

	*at += strspn(*at, " \t");
	for (bool inside = false; (*at)[length] && (inside || !strchr(" \t", (*at)[length]));
	     length++)
		inside = strchr("[(", (*at)[length]) || (inside && !strchr("])", (*at)[length]));
	return length;
}

void operands_parse(struct operands *operands, const struct sdt_note *note,
		    struct operand_source *source)
{
	const struct parsing parsing = { source, &source->binary->elf, note->vaddr };
	const char *at = note->operands;

	operands->count = 0;
	for (size_t length; operands->count < MAX_OPERANDS && (length = next_operand(&at));
	     at += length) {
		AUTO_FREE char *text = text_slice(at, length);

		operands->places[operands->count++] = parse_operand(&parsing, text);
	}
}

size_t operands_count(const char *text)
{
	size_t count = 0;

	for (size_t length; (length = next_operand(&text)); text += length)
		count++;
	return count;
}
