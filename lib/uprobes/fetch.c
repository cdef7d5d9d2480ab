/*
 * Parses the kernel's syntax for a probe's arguments. None of the user's text reaches the kernel:
 * definitions are written afresh from what was understood here.
 */
#include "uprobes/recipe.h"

#include <ctype.h>

enum { MAX_ARRAY = 64, MAX_VALUES = 128 };

static bool is_size(uint64_t bits)
{
	return bits == 8 || bits == 16 || bits == 32 || bits == 64;
}

/* "u32", "string", "b4@8/32", each perhaps with "[N]". */
static bool parse_type(const char *at, struct type *type)
{
	static const char letters[] = { [SHOW_HEX] = 'x',
					[SHOW_UNSIGNED] = 'u',
					[SHOW_SIGNED] = 's',
					[SHOW_REAL] = 'f',
					'\0' };
	const char *letter = *at ? strchr(letters, *at) : NULL;
	uint64_t bits = 8, width = 0, shift = 0, count = 0;

	if (skip(&at, "string") || skip(&at, "ustring")) {
		type->show = SHOW_STRING;
	} else if (skip(&at, "char")) {
		type->show = SHOW_CHAR;
	} else if (skip(&at, "b")) {
		type->show = SHOW_UNSIGNED;
		if (!scan_number(&at, 0, &width) || !skip(&at, "@") ||
		    !scan_number(&at, 0, &shift) || !skip(&at, "/") ||
		    !scan_number(&at, 0, &bits) || !width || width > bits || shift > bits - width)
			return false;
	} else if (letter && ++at && scan_number(&at, 10, &bits) &&
		   (*letter != 'f' || bits >= 32)) {
		type->show = (enum show)(letter - letters);
	} else {
		return false;
	}
	if (skip(&at, "[") &&
	    (!scan_number(&at, 0, &count) || !skip(&at, "]") || !count || count > MAX_ARRAY))
		return false;
	*type = (struct type){ type->show, (unsigned)bits / 8, (unsigned)count, (unsigned)width,
			       (unsigned)shift };
	return !*at && is_size(bits);
}

static bool parse_root(const char *text, const struct naming *naming, struct place *place,
		       struct error *error)
{
	const struct elf *elf = naming->elf;
	const char *at = text;
	int64_t number = 0;

	*place = (struct place){ .size = (unsigned)elf->word };
	if (naming->resolve && (naming->resolve(naming, text, place, error) || error->status))
		return !error->status;
	if (*text == '%')
		return place_of_register(place, elf, text + 1) ||
		       fail_usage(error, "%s has no register %s", elf->path, text);
	if (skip(&at, "$stack") &&
	    (!*at || (isdigit((unsigned char)*at) && scan_signed(&at, &number) && !*at &&
		      (uint64_t)number < MIB))) {
		*place = place_of_stack_pointer(elf);
		if (strcmp(text, "$stack") != 0)
			*place = place_behind(*place, number * (int64_t)elf->word);
		return true;
	}
	at = text;
	bool in_file = skip(&at, "@+");

	if ((in_file || skip(&at, "@") || skip(&at, "\\")) && scan_signed(&at, &number) && !*at) {
		place->constant = number;
		if (*text == '@')
			*place = place_behind(*place, 0);
		if (in_file)
			strcpy(place->root, "@+");
		return true;
	}
	return fail_usage(error, "cannot fetch \"%s\"; see the manual for the forms of an argument",
			  text);
}

/* "+8(-16(ROOT))" reads from the inside out. */
static bool parse_place(char *text, const struct naming *naming, struct place *place,
			struct error *error)
{
	int64_t offsets[MAX_DEPTH];
	size_t depth = 0;

	for (; *text == '+' || *text == '-'; depth++) {
		/* "+u8(" is how a kprobe says user memory, and here all memory is. */
		if (text[1] == 'u') {
			text[1] = *text;
			text++;
		}
		const char *at = text;

		if (depth == MAX_DEPTH)
			return fail_usage(error, "an argument may follow at most %d pointers",
					  MAX_DEPTH);
		if (!scan_signed(&at, &offsets[depth]) || !skip(&at, "(") || !ends_with(at, ")"))
			return fail_usage(error, "\"%s\" should have the form +OFFSET(FETCH)",
					  text);
		text += at - text;
		text[strlen(text) - 1] = '\0';
	}
	if (!parse_root(text, naming, place, error))
		return false;
	while (depth--) {
		*place = place_behind(*place, offsets[depth]);
		place->size = (unsigned)naming->elf->word;
	}
	return true;
}

static bool set_label(const struct recipe *recipe, struct value *value, const char *label,
		      struct error *error)
{
	if (!is_identifier(label) || strlen(label) > MAX_LABEL || starts_with(label, "__") ||
	    starts_with(label, "common_"))
		return fail_usage(error,
				  "\"%s\" cannot be a label: use up to %d letters, digits and _, "
				  "and do not start with __ or common_",
				  label, MAX_LABEL);
	for (const struct value *other = recipe->values; other < value; other++)
		if (strcasecmp(other->label, label) == 0)
			return fail_usage(error, "two arguments are labelled \"%s\"", label);
	snprintf(value->label, sizeof(value->label), "%s", label);
	return true;
}

/* These two are known without asking the kernel. */
static bool parse_known_text(struct value *value, const char *fetch)
{
	if (strcasecmp(fetch, "$comm") == 0) {
		value->source = FROM_COMM;
	} else if (skip(&fetch, "\\\"") && ends_with(fetch, "\"")) {
		value->source = FROM_TEXT;
		value->text = text_slice(fetch, strlen(fetch) - 1);
	} else {
		return false;
	}
	value->type.show = SHOW_STRING;
	return true;
}

static bool parse_value(struct recipe *recipe, char *word, const struct naming *naming,
			struct error *error)
{
	struct value *value = APPEND(recipe->values, recipe->value_count);
	char *equals = word + strcspn(word, "=\\"), *fetch = *equals == '=' ? equals + 1 : word;
	char *type = strrchr(fetch, ':');
	AUTO_FREE char *by_position = text_format("arg%zu", recipe->value_count);

	if (fetch != word)
		*equals = '\0';
	if (type && !strchr(type, '"'))
		*type++ = '\0';
	else
		type = NULL;
	if (!set_label(recipe, value,
		       fetch != word					? word
		       : naming->labels_by_name && is_identifier(fetch) ? fetch
									: by_position,
		       error))
		return false;
	if (parse_known_text(value, fetch))
		return true;

	bool names_memory = strchr("+-@", *fetch);
	struct place *place = &value->place;

	if (!parse_place(fetch, naming, place, error))
		return false;
	value->type = (struct type){ .show = place->show, .size = place->size };
	for (char *letter = type; letter && *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	if (type && !parse_type(type, &value->type))
		return fail_usage(error,
				  "unknown type \"%s\"; use u8 to u64, s8 to s64, x8 to x64, f32, "
				  "f64, char, string, a bit field or an array of up to %d",
				  type, MAX_ARRAY);
	/* A string or an array cannot be in an argument itself, so the argument points to it. */
	if ((value->type.show == SHOW_STRING || value->type.count) && !names_memory)
		*place = place_behind(*place, 0);
	recipe_add_fetches(recipe);
	return true;
}

bool recipe_parse(struct recipe *recipe, const char *text, const struct naming *naming,
		  struct error *error)
{
	AUTO_FREE char *copy = text_copy(text);

	for (char *rest = copy, *word; (word = strsep(&rest, SPACES));) {
		if (recipe->value_count > MAX_VALUES)
			return fail_usage(error, "too many arguments: the limit is %d", MAX_VALUES);
		if (*word && (!parse_value(recipe, word, naming, error) ||
			      !recipe_check_size(recipe, error)))
			return false;
	}
	return true;
}
