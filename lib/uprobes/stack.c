/*
 * User stacks, by frame pointer. The probe fetches the chain itself rather than use ftrace's
 * userstacktrace: that misses the immediate caller, comes as a separate record for every event
 * of the instance, and does not exist on arm64 before 6.10.
 *
 * Each link is two words, the next link's address and a return address. One that cannot be read
 * gives zeros, and those behind it stale bytes, so each is checked before the next is believed.
 */
#include "uprobes/tracer.h"

enum { MAX_FRAME_SIZE = 16 * MIB };

void stack_add_fetches(struct recipe *recipe, struct binary *binary, uint64_t vaddr,
		       enum stack_start start)
{
	const struct elf *elf = &binary->elf;
	struct place stack = place_of_stack_pointer(elf), link = place_of_frame_pointer(elf),
		     caller;
	bool is_arm = elf->header.e_machine == EM_AARCH64;
	struct frame_rule rule = { .base_known = start == FROM_ENTRY, .return_saved = !is_arm };

	/* Inside a function, only the unwind table knows where the caller's registers are. */
	if (start == FROM_MARKER)
		binary_frame_rule(binary, vaddr, &rule);
	if (rule.base_known) {
		struct place base = rule.base_is_frame_pointer ? link : stack;

		if (rule.return_saved)
			caller = place_behind(base, rule.return_offset);
		if (rule.frame_pointer_saved)
			link = place_behind(base, rule.frame_pointer_offset);
		recipe->has_caller = rule.return_saved || place_of_register(&caller, elf, "x30");
	}
	recipe->stack_pointer = recipe_add_slot(recipe, NULL, &stack, 8);
	if (recipe->has_caller)
		recipe->caller = recipe_add_slot(recipe, NULL, &caller, (uint32_t)elf->word);
	recipe->frame_pointer = recipe_add_slot(recipe, NULL, &link, 8);
	/* The kernel follows pointers as 64 bits, which in a 32-bit program leads nowhere. */
	recipe->link_count = elf->word == 8 ? STACK_LINKS - link.depth : 0;
	for (size_t i = 0; i < recipe->link_count; i++) {
		link = place_behind(link, 0);
		recipe->links[i] = recipe_add_slot(recipe, NULL, &link, 16);
	}
}

struct naming_frames {
	struct tracer *tracer;
	struct binary *binary;
	struct address_space *space; /* NULL if the process's mappings are not known */
	uint64_t bias, time;
	size_t count;
};

/*
 * Mappings that were read after an exec, or from a later process, do not hold the probe's address.
 */
static struct address_space *space_at_hit(struct tracer *tracer, const struct site *site, pid_t pid,
					  uint64_t runtime_address)
{
	struct address_space *space = pid && session_can_read_proc(tracer->session)
					      ? symbolizer_space(&tracer->symbolizer, pid)
					      : NULL;
	const struct region *region =
		space ? space_region(&tracer->symbolizer, space, runtime_address) : NULL;
	bool agrees = region && region->module && region->module->binary &&
		      runtime_address - region->start + region->file_offset == site->file_offset &&
		      strcmp(region->module->binary->elf.build_id, site->binary->elf.build_id) == 0;

	return agrees ? space : NULL;
}

/* False if the address is known not to be code. */
static bool add_frame(struct naming_frames *frames, uint64_t runtime_address,
		      bool is_return_address)
{
	struct tracer *tracer = frames->tracer;
	/* After a call that never returns, the next address belongs to another function. */
	uint64_t inside = runtime_address - is_return_address, unused;
	struct location location = { 0 };
	const struct symbol *symbol =
		elf_file_offset(&frames->binary->elf, inside - frames->bias, PF_X, &unused)
			? binary_symbol_at(frames->binary, inside - frames->bias)
			: NULL;

	if (symbol)
		location = (struct location){ .symbol = symbol->name, .is_code = true };
	else if (frames->space)
		location = space_locate(&tracer->symbolizer, frames->space, inside);
	/* Mappings that were read before the hit may lack code that was loaded since. */
	if (!location.is_code && !(frames->space && frames->space->mapped_at > frames->time))
		location = (struct location){ .is_code = runtime_address >= 4096 &&
							 runtime_address <= INT64_MAX };
	/* The kernel's own return trampoline starts a page. */
	if (frames->count && (!runtime_address || (!location.is_code && runtime_address % 4096)))
		return false;
	tracer->frames[frames->count++] = location.symbol && !tracer->print
						  ? text_cell(location.symbol)
						  : number_cell(CELL_HEX, runtime_address);
	return true;
}

static bool is_plausible_link(uint64_t link, uint64_t below)
{
	return link % 8 == 0 && link >= below && link - below < MAX_FRAME_SIZE;
}

struct cell stack_decode(struct tracer *tracer, const struct site *site, const struct hit *hit,
			 const struct origin *origin, uint64_t runtime_address, uint64_t caller)
{
	const struct recipe *recipe = site->recipe;
	struct naming_frames frames = {
		.tracer = tracer,
		.binary = site->binary,
		.space = space_at_hit(tracer, site, origin->pid, runtime_address),
		.time = session_to_monotonic(tracer->session, origin->time),
	};
	uint64_t vaddr = 0, below = hit_number(hit, recipe->stack_pointer),
		 link = hit_number(hit, recipe->frame_pointer);

	elf_vaddr(&site->binary->elf, site->file_offset, PF_X, &vaddr);
	frames.bias = runtime_address - vaddr;
	add_frame(&frames, runtime_address, false);
	if (site->symbol && !tracer->print)
		tracer->frames[0] = text_cell(site->symbol);
	if (recipe->has_caller)
		caller = hit_number(hit, recipe->caller);
	bool going = !caller || add_frame(&frames, caller, true);

	for (size_t i = 0;
	     i < recipe->link_count && (going = going && is_plausible_link(link, below)); i++) {
		const uint8_t *words = hit->record + hit->bindings[recipe->links[i]].offset;

		going = add_frame(&frames, load_unsigned(words + 8, 8), true);
		below = link + 16;
		link = load_unsigned(words, 8);
	}
	return (struct cell){ .kind = CELL_STACK,
			      .length = (uint32_t)frames.count,
			      .items = tracer->frames,
			      .cut = !recipe->link_count ||
				     (going && is_plausible_link(link, below)) };
}
