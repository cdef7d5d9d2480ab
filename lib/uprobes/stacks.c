/*
 * User stacks, by frame pointer. The probe fetches the chain itself rather than use ftrace's
 * userstacktrace: that misses the immediate caller, comes as a separate record for every event
 * of the instance, and does not exist on arm64 before 6.10.
 *
 * Each link is two words, the next link's address and a return address. One that cannot be read
 * gives zeros, and those behind it stale bytes, so each is checked before the next is believed.
 */
#include "symbols/symbolizer.h"
#include "uprobes/uprobes.h"

/* A stack holds the site, its caller, and the frames that are linked from there. */
enum { MAX_FRAMES = 2 + STACK_LINKS, MAX_FRAME_SIZE = 16 * MIB, SMALLEST_PAGE = 4096 };

struct stacks {
	struct session *session;
	struct symbolizer symbolizer;
	bool with_names;
	struct cell frames[MAX_FRAMES];
};

static uint8_t add_slot(struct file_site *site, struct place place, uint32_t size)
{
	return (uint8_t)layout_add_slot(site->site.layout, place, size);
}

void stack_record(struct file_site *site, bool at_entry)
{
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
		link = place_behind(link, 0);
		slots->links[i] = add_slot(site, link, 16);
	}
}

static void on_exec(void *context, const struct task *task, pid_t old_kernel_tid, uint64_t time)
{
	struct stacks *stacks = context;
	const struct address_space *space = map_get(&stacks->symbolizer.spaces, task->pid);

	(void)old_kernel_tid;
	if (space && space->mapped_at < session_to_monotonic(stacks->session, time))
		symbolizer_forget(&stacks->symbolizer, task->pid);
}

static void on_fork(void *context, const struct task *parent, const struct task *child,
		    uint64_t time)
{
	(void)parent;
	if (child->is_leader)
		on_exec(context, child, child->kernel_tid, time);
}

/* Mappings can be read only while a process lives, and it may not outlive its hits. */
struct stacks *stacks_open(const struct uprobes_options *options, struct session *session,
			   bool with_names)
{
	struct stacks *stacks = allocate(1, sizeof(*stacks));
	struct symbolizer *symbolizer = &stacks->symbolizer;
	const struct ids *roots = session_roots(session);
	struct error ignored = { 0 };

	stacks->session = session;
	stacks->with_names = with_names;
	if (!cache_open(&symbolizer->cache, options->cache_directory, false, &ignored))
		cache_close(&symbolizer->cache);
	session_observe(session, &(struct task_observer){
					 .context = stacks, .forked = on_fork, .execed = on_exec });
	for (size_t i = 0; !session_command_pid(session) && i < roots->count; i++)
		space_read_jit(symbolizer, symbolizer_space(symbolizer, roots->items[i]));
	return stacks;
}

/* A command may be over before its first hit reaches us, and its mappings are gone with it. */
void stacks_after_release(struct stacks *stacks)
{
	if (session_can_read_proc(stacks->session))
		symbolizer_watch(&stacks->symbolizer, session_command_pid(stacks->session),
				 20 * MILLISECOND);
}

void stacks_after_round(struct stacks *stacks)
{
	stacks->symbolizer.now = monotonic_now();
}

/* One stack, while its frames are being named. */
struct walk {
	struct stacks *stacks;
	struct binary *binary;
	struct address_space *space; /* NULL if the process's mappings are not known */
	uint64_t bias, time;
	size_t count;
};

/* Mappings that were read after an exec, or from a later process, do not hold the site. */
static struct address_space *space_at_hit(struct stacks *stacks, const struct site_hit *hit,
					  pid_t pid)
{
	const struct file_site *site = file_site_of(hit->site);

	if (!pid || !session_can_read_proc(stacks->session))
		return NULL;
	struct address_space *space = symbolizer_space(&stacks->symbolizer, pid);
	const struct region *region =
		space_region(&stacks->symbolizer, space, hit->runtime_address);
	bool agrees =
		region && region->module && region->module->binary &&
		hit->runtime_address - region->start + region->file_offset == site->file_offset &&
		strcmp(region->module->binary->elf.build_id, site->binary->elf.build_id) == 0;

	return agrees ? space : NULL;
}

/* False if the address is known not to be code. */
static bool add_frame(struct walk *walk, uint64_t runtime_address, bool is_return_address)
{
	struct stacks *stacks = walk->stacks;
	/* After a call that never returns, the next address belongs to another function. */
	uint64_t inside = runtime_address - is_return_address, unused;
	struct location location = { 0 };
	const struct symbol *symbol =
		elf_file_offset(&walk->binary->elf, inside - walk->bias, PF_X, &unused)
			? binary_symbol_at(walk->binary, inside - walk->bias)
			: NULL;

	if (symbol)
		location = (struct location){ .symbol = symbol->name, .is_code = true };
	else if (walk->space)
		location = space_locate(&stacks->symbolizer, walk->space, inside);
	/* Mappings that were read before the hit may lack code that was loaded since. */
	if (!location.is_code && !(walk->space && walk->space->mapped_at > walk->time))
		location = (struct location){ .is_code = runtime_address >= SMALLEST_PAGE &&
							 runtime_address <= INT64_MAX };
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
	uint64_t below = hit_number(hit, slots->stack_pointer),
		 link = hit_number(hit, slots->frame_pointer);

	for (size_t i = 0; i < slots->link_count; i++) {
		const uint8_t *words = hit->record + hit->bindings[slots->links[i]].offset;

		if (!is_plausible_link(link, below) ||
		    !add_frame(walk, load_unsigned(words + 8, 8), true))
			return false;
		below = link + 16;
		link = load_unsigned(words, 8);
	}
	return is_plausible_link(link, below);
}

struct cell stacks_decode(struct stacks *stacks, const struct site_hit *hit,
			  const struct origin *origin)
{
	const struct file_site *site = file_site_of(hit->site);
	const struct stack_slots *slots = &site->stack;
	struct walk walk = {
		.stacks = stacks,
		.binary = site->binary,
		.space = space_at_hit(stacks, hit, origin->pid),
		.bias = hit->runtime_address - site->vaddr,
		.time = session_to_monotonic(stacks->session, hit->time),
	};
	uint64_t caller = slots->has_caller ? hit_number(&hit->hit, slots->caller) : 0;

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
