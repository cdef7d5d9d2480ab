#include "uprobes/recipe.h"

enum { MAX_SLOTS = 100, MAX_FETCH_TEXT = 63 };

struct recipe *recipe_new(const struct elf *elf, size_t string_size)
{
	struct recipe *recipe = allocate(1, sizeof(*recipe));

	recipe->word = elf->word;
	recipe->string_size = string_size;
	return recipe;
}

void recipe_free(struct recipe *recipe)
{
	for (size_t i = 0; i < recipe->value_count; i++) {
		free(recipe->values[i].text);
		free(recipe->values[i].items);
		free(recipe->values[i].cells);
	}
	free(recipe->values);
	free(recipe->slots);
	free(recipe);
}

size_t recipe_add_slot(struct recipe *recipe, const char *name, const struct place *place,
		       uint32_t size)
{
	for (size_t i = 0; !name && i < recipe->slot_count; i++) {
		if (recipe->slots[i].size == size &&
		    place_is_same(&recipe->slots[i].place, place)) {
			recipe->slots[i].needed = size;
			return i;
		}
	}
	struct slot *slot = APPEND(recipe->slots, recipe->slot_count);

	*slot = (struct slot){ .place = *place, .size = size, .needed = size, .letter = 'x' };
	if (name)
		snprintf(slot->name, sizeof(slot->name), "%s", name);
	else
		snprintf(slot->name, sizeof(slot->name), "__%zu", recipe->slot_count);
	return recipe->slot_count - 1;
}

static uint32_t whole_words(size_t bytes)
{
	return (uint32_t)(bytes + 7) & ~7U;
}

/*
 * A marker's sites differ in the size and sign of their arguments, yet can share an event only if
 * their fields agree. So those are read as whole words where that cannot fault, and cut later.
 */
static void add_number(struct recipe *recipe, struct value *value, const char *name)
{
	const struct place *place = &value->place;
	bool in_frame = place->depth == 1 &&
			(strcmp(place->root, "%sp") == 0 || strcmp(place->root, "%bp") == 0);
	bool widen = place->shift || (place->is_typed && (!place->depth || in_frame));
	unsigned size = place->is_typed ? place->size : value->type.size;

	value->slot = recipe_add_slot(recipe, name, place, widen ? 8 : size);
	struct slot *slot = &recipe->slots[value->slot];

	slot->needed = MIN(size + place->shift / 8, 8);
	if (!place->is_typed && !widen)
		slot->letter = value->type.show == SHOW_SIGNED	   ? 's'
			       : value->type.show == SHOW_UNSIGNED ? 'u'
								   : 'x';
}

static void add_fetches(struct recipe *recipe, struct value *value, const char *name)
{
	const struct type *type = &value->type;

	if (value->place.unavailable || !*value->place.root) {
		value->source = value->place.unavailable ? FROM_NOWHERE : FROM_CONSTANT;
		return;
	}
	for (size_t depth = value->place.trusted; depth < value->place.depth; depth++) {
		struct place pointer = value->place;

		pointer.depth = depth;
		value->guards[value->guard_count++] = recipe_add_slot(recipe, NULL, &pointer, 8);
	}
	/* One byte more than is shown tells whether the string goes on. */
	if (type->show == SHOW_STRING)
		value->slot = recipe_add_slot(recipe, name, &value->place,
					      whole_words(recipe->string_size + 1));
	else if (type->count)
		value->slot = recipe_add_slot(recipe, name, &value->place,
					      whole_words((size_t)type->count * type->size));
	else
		add_number(recipe, value, name);
}

void recipe_add_fetches(struct recipe *recipe)
{
	struct value *value = &recipe->values[recipe->value_count - 1];
	size_t count = value->type.count;

	if (count)
		value->cells = allocate(count, sizeof(*value->cells));
	if (value->type.show != SHOW_STRING || !count) {
		add_fetches(recipe, value, value->label);
		return;
	}
	value->source = FROM_ITEMS;
	value->items = allocate(count, sizeof(*value->items));
	for (size_t i = 0; i < count; i++) {
		struct place pointer = value->place;
		int64_t *step = &pointer.steps[MAX(pointer.depth, 1) - 1];

		*step = (int64_t)((uint64_t)*step + i * recipe->word);
		value->items[i] = (struct value){ .type.show = SHOW_STRING,
						  .place = place_behind(pointer, 0) };
		add_fetches(recipe, &value->items[i], NULL);
	}
}

bool recipe_check_size(const struct recipe *recipe, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	size_t total = 0;

	FOR_EACH(const struct slot *, slot, recipe->slots, recipe->slot_count) {
		total += slot->size;
		text.length = 0;
		place_write(&text, &slot->place, slot->place.depth,
			    slot->size > 512 ? slot->size : 0);
		if (text.length + strlen(slot->size > 8 ? ":x64[64]" : ":x64") > MAX_FETCH_TEXT)
			return fail_usage(error,
					  "%s is longer than the kernel allows for one fetch",
					  text.data);
	}
	if (total > MAX_RECORDED_BYTES)
		return fail_usage(error,
				  "the arguments are too large: %zu bytes, and the limit is %d; "
				  "fetch fewer, or lower --string-size",
				  total, MAX_RECORDED_BYTES);
	return recipe->slot_count <= MAX_SLOTS ||
	       fail_usage(error, "too many arguments: they need %zu fetches, and the limit is %d",
			  recipe->slot_count, MAX_SLOTS);
}
