#include "operand.h"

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
		struct key key = text_key(symbol->name);
		const struct symbol *other = dictionary_get(&source->variables, key);

		if (symbol->kind != SYMBOL_IMPORTED)
			dictionary_put(
				&source->variables, key,
				other && (other == &ambiguous || other->vaddr != symbol->vaddr)
					? &ambiguous
					: symbol);
	}
}

/* Returns why the symbol's address cannot be added, or NULL. */
static const char *add_symbol(struct operand_source *source, struct operand *operand)
{
	if (!source->indexed)
		index_variables(source);
	const struct symbol *symbol = dictionary_get(
		&source->variables,
		(struct key){ .text = operand->symbol, .length = operand->symbol_length });

	if (!symbol || symbol == &ambiguous)
		return symbol ? "ambiguous symbol" : "symbol not in the file";
	operand->number += symbol->vaddr;
	return NULL;
}

/* Returns why the operand cannot be fetched, or NULL. */
static const char *find_place(const struct parsing *parsing, const char *text, struct place *place)
{
	const struct machine *machine = parsing->elf->machine;
	struct operand operand;
	const char *problem =
		machine ? machine->parse_operand(text, &operand) : "another kind of machine";

	if (!problem && operand.symbol)
		problem = add_symbol(parsing->source, &operand);
	if (problem)
		return problem;
	if (operand.is_variable) {
		int64_t distance = (int64_t)(operand.number - parsing->site_vaddr);

		*place = place_behind(place_of_register(machine, machine->program_counter),
				      distance);
		return distance == (int32_t)distance ? NULL : "variable too far from the site";
	}
	if (operand.symbol && parsing->elf->header.e_type != ET_EXEC)
		return "address not known until loaded";
	if (*operand.base && !place_find_register(place, machine, operand.base))
		return "register that ftrace cannot read";
	if (operand.is_memory)
		*place = place_behind(*place, (int64_t)operand.number);
	else
		place->constant = operand.number;
	return NULL;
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
	const char *problem = find_place(parsing, is_sized ? at : text, &place);

	if (!is_sized)
		size = *place.root && !place.depth ? place.size : elf->word;
	if (size != 4 && size != 8 && (is_real || (size != 1 && size != 2)))
		problem = "size that ftrace cannot read";
	else if (size > elf->word && *place.root && !place.depth)
		problem = "half of it is in a register that is not named";

	place.unavailable = problem ? problem : place.unavailable;
	place.size = problem ? 8 : (unsigned)size;
	place.show = is_sized && is_signed ? SHOW_SIGNED : SHOW_UNSIGNED;
	if (is_sized && is_real)
		place.show = SHOW_REAL;
	place.is_typed = true;
	/* The program has just computed it, so it can be read. */
	place.trusted = MAX(place.trusted, place.depth);
	return place;
}

/* A space ends an operand, except inside brackets and in Intel's "DWORD PTR count[rip]". */
static size_t next_operand(const char **at)
{
	size_t length = 0;

	*at += strspn(*at, " \t");
	for (bool inside = false; (*at)[length] && (inside || !strchr(" \t", (*at)[length]));) {
		const char *next = *at + length;

		inside = strchr("[(", *next) || (inside && !strchr("])", *next));
		if (!skip(&next, "WORD PTR ") && !skip(&next, "BYTE PTR ") &&
		    !skip(&next, "OFFSET "))
			next++;
		length = next - *at;
	}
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
