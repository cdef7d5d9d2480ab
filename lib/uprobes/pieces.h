/* The copy of the stack, and the registers, that --unwind fetches with each hit. */
#pragma once

#include "space/callers.h"
#include "uprobes/uprobes.h"

/* Joins pieces to their hits. */
struct stitcher {
	struct calls assemblies; /* each has the pieces so far, and its site is its key */
	struct buffer record;
	bool told_of_loss;
};

/* Makes the site itself record the registers, and the first few words of the stack. */
void pieces_record_start(struct file_site *site);

/* Adds the sites that fetch the rest of each stack. Fails for a machine that we cannot unwind. */
bool pieces_add(struct plan *plan, size_t stack_size, struct error *error);

/*
 * Keeps a piece and returns false, or lengthens a hit's record by its pieces until the next call.
 * Before `armed_at`, a site may have been armed without its pieces.
 */
bool pieces_stitch(struct stitcher *stitcher, struct call_owner *thread, struct site_hit *hit,
		   uint64_t armed_at);

/* The innermost frame of a hit that was stitched. It points into the hit's record. */
struct stack_frame pieces_frame(const struct site_hit *hit);
