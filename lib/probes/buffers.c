#include "probes/buffers.h"

static size_t count_reads(const struct fetch *fetch)
{
	const struct type *type = &fetch->type;

	return MAX(fetch->depth, type_is_block(type)) + (type->show == SHOW_STRING && type->count);
}

static bool is_filled(const char *function, uint64_t argument, size_t reads,
		      const struct filler *filler)
{
	for (; filler->names; filler++)
		if (filler->argument == argument && reads >= filler->reads &&
		    has_word(filler->names, function + strspn(function, "_")))
			return true;
	return false;
}

bool buffers_check(struct plan *plan, const struct arguments *arguments, const char *function,
		   const struct filler *fillers, struct error *error)
{
	FOR_EACH(const struct argument *, argument, arguments->items, arguments->count) {
		size_t reads = count_reads(&argument->fetch);
		uint64_t number;

		if (!reads || !root_is_argument(argument->fetch.root, &number))
			continue;
		if (function && is_filled(function, number, reads, fillers))
			return fail(
				error,
				"%s cannot be shown: it is read at the call, before %s fills it, "
				"and would hold older data; probe a function that is given the "
				"filled buffer",
				argument->label, function);
		plan_warn(plan,
			  "%s is read at the call, so it lacks anything that the function writes "
			  "there",
			  argument->label);
	}
	return true;
}
