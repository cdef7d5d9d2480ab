/* The copy of the stack, and the registers, that --unwind fetches with each hit. */
#pragma once

#include "space/callers.h"
#include "uprobes/uprobes.h"

/* Joins pieces to their hits. A zeroed one is ready. */
struct stitcher {
	uint64_t armed_at;    /* before this, a site may have been armed without its pieces */
	struct map under_way; /* the pieces so far, by thread and site */
	struct buffer record;
	bool told_of_loss;
};

/* Makes the site itself record the registers, and the first few words of the stack. */
void pieces_record_start(struct file_site *site);

/* Adds the sites that fetch the rest of each stack. Fails for a machine that we cannot unwind. */
bool pieces_add(struct plan *plan, size_t stack_size, struct error *error);

/* Keeps a piece and returns false, or lengthens a hit's record by its pieces until the next call.
 */
bool pieces_stitch(struct stitcher *stitcher, struct site_hit *hit, pid_t kernel_tid,
		   uint64_t last_loss);

/* The innermost frame of a hit that was stitched. It points into the hit's record. */
struct stack_frame pieces_frame(const struct site_hit *hit);
