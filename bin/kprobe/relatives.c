/*
 * A function and its symbol are not one to one. Several names may share its code, the compiler may
 * send its callers to a clone or a part, and a live patch may send them on to a replacement.
 */
#include "base/dictionary.h"
#include "kprobe.h"

/* A patch tells symbols of one name apart by their order, from 1. */
static size_t position_of(const struct kallsyms *symbols, const struct kernel_symbol *function)
{
	size_t position = 0;

	for (const struct kernel_symbol *symbol = symbols->items; symbol <= function; symbol++)
		position += strcmp(symbol->name, function->name) == 0 &&
			    strcmp(symbol->module, function->module) == 0;
	return position;
}

static bool replaces(const struct kallsyms *symbols, const struct kernel_symbol *patched,
		     const struct kernel_symbol *original)
{
	if (!*patched->module || strcmp(patched->name, original->name) != 0)
		return false;
	AUTO_FREE char *state = text_format("/sys/kernel/livepatch/%s/enabled", patched->module);
	AUTO_FREE char *enabled = read_file(AT_FDCWD, state);

	if (!enabled || *enabled != '1')
		return false;
	AUTO_FREE char *entry = text_format("/sys/kernel/livepatch/%s/%s/%s,%zu", patched->module,
					    *original->module ? original->module : "vmlinux",
					    original->name, position_of(symbols, original));

	return access(entry, F_OK) == 0;
}

/* A call passes the original's entry and then the replacement's, but a patch's own only that. */
static bool is_replaced(struct kernel_plan *plan, const struct request *request,
			const struct kernel_symbol *function)
{
	for (size_t i = 0; i < request->count; i++) {
		if (!replaces(&plan->symbols, request->functions[i], function))
			continue;
		plan_warn(&plan->plan, "%s is live-patched, so its replacement in %s is probed",
			  function->name, request->functions[i]->module);
		return true;
	}
	return false;
}

/* Of the names for one address, ftrace's is kept, or else the first. */
void relatives_drop(struct kernel_plan *plan, struct request *request)
{
	bool may_be_patched = access("/sys/kernel/livepatch", F_OK) == 0;
	const struct kernel_symbol **kept = NULL;
	struct map addresses = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < request->count; i++)
		if (!request->functions[i]->is_alias)
			set_add(&addresses, request->functions[i]->address);
	for (size_t i = 0; i < request->count; i++) {
		const struct kernel_symbol *function = request->functions[i];

		if ((!function->is_alias || set_add(&addresses, function->address)) &&
		    !(may_be_patched && is_replaced(plan, request, function)))
			*APPEND(kept, count) = function;
	}
	map_free(&addresses);
	free(request->functions);
	request->functions = kept;
	request->count = count;
}

void relatives_warn(struct kernel_plan *plan)
{
	AUTO_DICTIONARY struct dictionary names = { 0 };
	struct map addresses = { 0 };

	FOR_EACH(const struct request *, request, plan->requests, plan->request_count) {
		for (size_t i = 0; i < request->count && !request->offset; i++) {
			const struct kernel_symbol *function = request->functions[i];

			dictionary_add(&names, text_key(function->name));
			map_put(&addresses, function->address, &request->functions[i]);
		}
	}
	FOR_EACH(const struct kernel_symbol *, symbol, plan->symbols.items, plan->symbols.count) {
		const struct kernel_symbol **probed = map_get(&addresses, symbol->address);
		struct key stem = { .text = symbol->name, .length = strcspn(symbol->name, ".") };

		if (!symbol->is_code || is_cold_part(symbol) || is_section_mark(symbol) ||
		    dictionary_get(&names, text_key(symbol->name)))
			continue;
		if (probed && symbol->address)
			plan_warn(&plan->plan,
				  "%s is the same code as %s, and its calls show as that",
				  symbol->name, (*probed)->name);
		else if (dictionary_get(&names, stem))
			plan_warn(&plan->plan,
				  "calls of %.*s that the compiler sent straight to %s are not "
				  "shown; that can be probed too, but its arguments may differ",
				  (int)stem.length, symbol->name, symbol->name);
	}
	map_free(&addresses);
}
