/*
 * What a probe records (slots), and the values that are made of that.
 *
 * The kernel is never asked for a string: it copies one into a single page before it checks the
 * length, so the traced program could overrun kernel memory. We fetch a fixed array and find the
 * end ourselves. A read that fails leaves zeros or stale bytes and no mark, so each pointer on
 * the way is recorded too, as a guard.
 */
#pragma once

#include "output/cell.h"
#include "uprobes/place.h"

/* The kernel takes 3,072 bytes of fields, and newer ones at most 8 reads in one fetch. */
enum { MAX_RECORDED_BYTES = 3064, MAX_LABEL = 32, STACK_LINKS = 8 };

struct slot {
	char name[MAX_LABEL + 1];
	struct place place;
	uint32_t size;	 /* above 8, an array of words */
	uint32_t needed; /* of those bytes */
	char letter;	 /* of its type: x, u or s */
};

struct type {
	enum show show;
	unsigned size, count; /* a count of 0 is no array */
	unsigned bits, shift; /* of a bit field */
};

enum source { FROM_RECORD, FROM_CONSTANT, FROM_TEXT, FROM_COMM, FROM_ITEMS, FROM_NOWHERE };

struct value {
	char label[MAX_LABEL + 1];
	enum source source;
	struct type type;
	struct place place;
	size_t slot, guards[MAX_DEPTH], guard_count;
	char *text;
	struct value *items; /* of an array of strings */
	struct cell *cells;  /* of any array */
	size_t column;
};

struct recipe {
	struct slot *slots;
	struct value *values;
	size_t slot_count, value_count;
	size_t word, string_size;

	/* Slots that stacks and timing use. */
	size_t stack_pointer, caller, frame_pointer, links[STACK_LINKS], link_count;
	bool has_caller;
};

/* Where a slot is in one event's records. A size of 0 means that the event lacks it. */
struct binding {
	uint32_t offset, size;
};

/*
 * Turns a name such as "$arg1" into a place, for one kind of probe. False without an error if it is
 * none of its own.
 */
struct naming {
	const struct elf *elf;
	bool (*resolve)(const struct naming *naming, const char *name, struct place *place,
			struct error *error);
	bool labels_by_name; /* an unlabelled "arg3" is called that, not by its position */
};

/* fetch.c: adds the values of "[LABEL=]FETCH[:TYPE] ...". */
bool recipe_parse(struct recipe *recipe, const char *text, const struct naming *naming,
		  struct error *error);

/* recipe.c */
struct recipe *recipe_new(const struct elf *elf, size_t string_size);
void recipe_free(struct recipe *recipe);

/* Returns the index of the slot, which may be one that is there already. A `name` may be NULL. */
size_t recipe_add_slot(struct recipe *recipe, const char *name, const struct place *place,
		       uint32_t size);

/* Completes the last of recipe->values, whose label, type and place are set. */
void recipe_add_fetches(struct recipe *recipe);
bool recipe_check_size(const struct recipe *recipe, struct error *error);

/* decode.c */

/* One firing of a probe. */
struct hit {
	const uint8_t *record;
	const struct binding *bindings;
	pid_t tid;
	const char *comm; /* NULL if unknown */
	uint64_t round;
};

uint64_t hit_number(const struct hit *hit, size_t slot);
struct cell value_decode(const struct recipe *recipe, const struct value *value,
			 const struct hit *hit);
