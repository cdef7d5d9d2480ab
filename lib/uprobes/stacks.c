/*
 * User stacks, by frame pointer. The probe fetches the chain itself rather than use ftrace's
 * userstacktrace: that misses the immediate caller, comes as a separate record for every event
 * of the instance, and does not exist on arm64 before 6.10.
 *
 * Each link is two words, the next link's address and a return address. One that cannot be read
 * gives zeros, and those behind it stale bytes, so each is checked before the next is believed.
 */
#include "uprobes/changes.h"
#include "uprobes/uprobes.h"

#include <sys/auxv.h>

/* A stack holds the site, its caller, and the frames that are linked from there. */
enum { MAX_FRAMES = 2 + STACK_LINKS, MAX_FRAME_SIZE = 16 * MIB, SMALLEST_PAGE = 4096 };

struct stacks {
	struct session *session;
	struct history *history; /* NULL if /proc does not show the traced processes */
	uint64_t latest_time;	 /* of a row, monotonic */
	bool with_names;
	struct cell frames[MAX_FRAMES];
};

static uint8_t add_slot(struct file_site *site, struct place place, uint32_t size)
{
	return (uint8_t)layout_add_slot(site->site.layout, place, size);
}

void stack_record(struct file_site *site, const struct uprobes_options *options, bool at_entry)
{
	(void)options;
	const struct machine *machine = site->binary->elf.machine;
	const struct place stack = place_of_register(machine, machine->stack_pointer);
	struct place link = place_of_register(machine, machine->frame_pointer),
		     caller = place_of_return_address(machine);
	struct frame_rule rule = { .base_known = true };
	struct stack_slots *slots = &site->stack;

	if (!at_entry)
		binary_frame_rule(site->binary, site->vaddr, &rule);
	if (rule.base_known) {
		const struct place base = rule.base_is_frame_pointer ? link : stack;

		if (rule.return_saved)
			caller = place_behind(base, rule.return_offset);
		if (rule.frame_pointer_saved)
			link = place_behind(base, rule.frame_pointer_offset);
		slots->has_caller = at_entry || rule.return_saved || machine->link_register;
	}
	slots->stack_pointer = add_slot(site, stack, machine->word);
	if (slots->has_caller)
		slots->caller = add_slot(site, caller, machine->word);
	slots->frame_pointer = add_slot(site, link, machine->word);
	/* The kernel follows pointers as 64 bits, which in a 32-bit program leads nowhere. */
	slots->link_count = machine->word == 8 ? STACK_LINKS - link.depth : 0;
	for (size_t i = 0; i < slots->link_count; i++) {
		link = place_behind(link, machine->frame_link_offset);
		slots->links[i] = add_slot(site, link, 16);
	}
}

/* Mappings can be read only while a process lives, and it may not outlive its hits. */
struct stacks *stacks_open(const struct uprobes_options *options, struct session *session,
			   bool with_names)
{
	struct stacks *stacks = allocate(1, sizeof(*stacks));
	const struct ids *roots = session_roots(session);
	struct error ignored = { 0 };

	stacks->session = session;
	stacks->with_names = with_names;
	if (!session_can_read_proc(session))
		return stacks;
	stacks->history = changes_follow(session);
	struct cache *cache = &stacks->history->symbolizer.cache;

	if (!cache_open(cache, options->cache_directory, false, &ignored))
		cache_close(cache);
	for (size_t i = 0; !session_command_pid(session) && i < roots->count; i++)
		history_read(stacks->history, roots->items[i]);
	return stacks;
}

/* A command may be over before its first hit reaches us, and its mappings are gone with it. */
void stacks_after_release(struct stacks *stacks)
{
	if (stacks->history)
		history_watch(stacks->history, session_command_pid(stacks->session),
			      20 * MILLISECOND);
}

void stacks_after_round(struct stacks *stacks)
{
	if (!stacks->history)
		return;
	history_note_loss(
		stacks->history,
		session_to_monotonic(stacks->session, session_last_loss(stacks->session)));
	history_advance(stacks->history, stacks->latest_time);
}

/* One stack, while its frames are being named. */
struct walk {
	struct stacks *stacks;
	struct binary *binary;
	pid_t pid; /* 0 if the process's mappings are not known */
	uint64_t bias, time;
	size_t count;
};

/* Mappings that were read after an exec, or from a later process, do not hold the site. */
static bool knows_mappings(const struct walk *walk, const struct site_hit *hit)
{
	const struct file_site *site = file_site_of(hit->site);

	if (!walk->pid || !walk->stacks->history)
		return false;
	const struct region *region =
		history_region(walk->stacks->history, walk->pid, walk->time, hit->runtime_address);

	return region && region->module &&
	       hit->runtime_address - region->start + region->file_offset == site->file_offset &&
	       strcmp(region->module->binary->elf.build_id, site->binary->elf.build_id) == 0;
}

/*
 * arm64 signs a return address in the bits that no address uses. Our own stack lies at the top of
 * the addresses that this kernel gives out, so it shows which bits those are.
 */
static uint64_t without_signature(const struct machine *machine, uint64_t return_address)
{
	uint64_t high_address = getauxval(AT_RANDOM);

	if (!machine->link_register || machine->word != 8)
		return return_address;
	return low_bits(return_address, 64 - (unsigned)__builtin_clzll(high_address));
}

/* False if the address is known not to be code. */
static bool add_frame(struct walk *walk, uint64_t runtime_address, bool is_return_address)
{
	struct stacks *stacks = walk->stacks;

	if (is_return_address)
		runtime_address = without_signature(walk->binary->elf.machine, runtime_address);
	/* After a call that never returns, the next address belongs to another function. */
	uint64_t inside = runtime_address - is_return_address, unused;
	struct location location = { .is_code = runtime_address >= SMALLEST_PAGE &&
						runtime_address <= INT64_MAX };
	const struct symbol *symbol =
		elf_file_offset(&walk->binary->elf, inside - walk->bias, PF_X, &unused)
			? binary_symbol_at(walk->binary, inside - walk->bias)
			: NULL;

	if (symbol)
		location = (struct location){ .symbol = symbol->name, .is_code = true };
	else if (walk->pid && location.is_code)
		location = history_locate(stacks->history, walk->pid, walk->time, inside);
	/* The kernel's return probe puts its trampoline, which starts a page, in the caller's
	 * place. */
	bool is_trampoline = runtime_address && runtime_address % SMALLEST_PAGE == 0 && !symbol;

	if (walk->count && !location.is_code && !is_trampoline)
		return false;
	struct cell *frame = &stacks->frames[walk->count++];

	*frame = number_cell(CELL_HEX, runtime_address);
	if (stacks->with_names && is_trampoline && is_return_address)
		*frame = UNKNOWN_CELL;
	else if (stacks->with_names && location.symbol)
		*frame = text_cell(location.symbol);
	return true;
}

static bool is_plausible_link(uint64_t link, uint64_t below)
{
	return link % 8 == 0 && link >= below && link - below < MAX_FRAME_SIZE;
}

/* Returns whether the chain goes on past the links that were recorded. */
static bool follow_links(struct walk *walk, const struct stack_slots *slots, const struct hit *hit)
{
	int64_t offset = walk->binary->elf.machine->frame_link_offset;
	uint64_t below = hit_number(hit, slots->stack_pointer),
		 link = hit_number(hit, slots->frame_pointer) + offset;

	for (size_t i = 0; i < slots->link_count; i++) {
		const uint8_t *words = hit->record + hit->bindings[slots->links[i]].offset;

		if (!is_plausible_link(link, below) ||
		    !add_frame(walk, load_unsigned(words + 8, 8), true))
			return false;
		below = link + 16;
		link = load_unsigned(words, 8) + offset;
	}
	return is_plausible_link(link, below);
}

struct cell stacks_decode(struct stacks *stacks, const struct site_hit *hit,
			  const struct origin *origin)
{
	const struct file_site *site = file_site_of(hit->site);
	const struct stack_slots *slots = &site->stack;
	/* A call's callers are still there when it returns, which may be much later. */
	uint64_t time = hit->site->frame.has_stack_pointer ? origin->time : hit->time;
	struct walk walk = {
		.stacks = stacks,
		.binary = site->binary,
		.pid = origin->pid,
		.bias = hit->runtime_address - site->vaddr,
		.time = session_to_monotonic(stacks->session, time),
	};
	uint64_t caller = slots->has_caller ? hit_number(&hit->hit, slots->caller) : 0;

	stacks->latest_time = session_to_monotonic(stacks->session, origin->time);
	if (!knows_mappings(&walk, hit))
		walk.pid = 0;
	add_frame(&walk, hit->runtime_address, false);
	if (site->symbol && stacks->with_names)
		stacks->frames[0] = text_cell(site->symbol);
	bool goes_on = (!caller || add_frame(&walk, caller, true)) &&
		       follow_links(&walk, slots, &hit->hit);

	return (struct cell){ .kind = CELL_STACK,
			      .length = (uint32_t)walk.count,
			      .items = stacks->frames,
			      .cut = goes_on || !slots->link_count };
}
