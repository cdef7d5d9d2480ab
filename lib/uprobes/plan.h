/* Every site to be probed, and the definitions for them. Nothing here touches the kernel. */
#pragma once

#include "symbols/binary.h"
#include "uprobes/recipe.h"

enum timing { UNTIMED, BEGINS, ENDS };

struct site {
	struct binary *binary;
	uint64_t file_offset, semaphore_offset;
	const char *name;   /* as rows show it */
	const char *symbol; /* of the function that starts here, or NULL */
	struct recipe *recipe;
	bool is_return;
	bool is_optional; /* a glob chose it, so it may be skipped */

	const char *lasting; /* for --add: its "GROUP/EVENT" */

	enum timing timing;
	size_t pair;	   /* the same for a beginning and its end */
	bool shows_values; /* of a timed pair, the one whose arguments the row has */

	/*
	 * Someone else's event that serves for it, as "GROUP/EVENT", and its field for each slot.
	 */
	char *existing;
	char **existing_fields;
};

struct plan {
	struct site *sites;
	size_t count;
	struct binaries binaries;
	struct strings names; /* that were made up for sites */
};

/*
 * Sites that can share an event. The kernel disarms an event in the same time, however many it has.
 */
struct batch {
	const struct site **sites;
	size_t count;
};

/* Kernels before 5.4 have no constants, hence no shared events, and before 4.20 no arrays. */
enum dialect { DIALECT_MODERN, DIALECT_OLD };

#define SITE_FIELD "__site"

bool plan_has_room(const struct plan *plan, struct error *error);

/* Ends with an empty batch. */
struct batch *plan_batches(const struct plan *plan);
void batches_free(struct batch *batches);

/* Whether its machine is one whose probes we can write, and if `to_run`, this one. */
bool check_machine(const struct binary *binary, bool to_run, struct error *error);

/* A valid event name that recalls `name`. */
char *event_name(const char *name, const char *suffix);

/* "p:EVENT PATH:0xOFFSET(0xSEMAPHORE)" */
void site_write_head(struct buffer *out, const struct site *site, const char *event,
		     const char *path, bool with_semaphore);

/* The place as the kernel is told it at this site. */
struct place site_place(const struct site *site, struct place place);

/* The fetches of the batch's `index`th site. */
void batch_write_fetches(struct buffer *out, const struct batch *batch, size_t index,
			 enum dialect dialect);
void slot_write(struct buffer *out, const struct slot *slot, enum dialect dialect);

/* --dry-run. Paths are shown as they are; the kernel is given /proc/self/fd/N. */
void plan_print(const struct plan *plan, struct buffer *out);
