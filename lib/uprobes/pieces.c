/*
 * One record cannot hold a stack, so that is fetched in pieces, by further sites at the same
 * address. The kernel runs an address's probes newest first. The pieces are armed after their site,
 * so they come before its own record, and the highest piece comes first.
 *
 * That order is checked at each hit. A site has at least two pieces, so a kernel with the opposite
 * order never gives the whole descending series, and no hit gets the pieces of the one before it.
 *
 * A stitched record is the site's own, then the copy of the stack, then that copy's size.
 */
#include "uprobes/pieces.h"

enum {
	/* Go on arm64 keeps a frame's link just below the stack pointer. */
	BELOW_STACK_POINTER = 16,

	/* The site itself records this much, so that a call's caller outlasts a loss of pieces. */
	START_SIZE = 32,

	/*
	 * A piece must fit a line of trace_pipe, and a definition for an old kernel, which takes
	 * one fetch for each word. Small records also leave little of the buffer's pages unused.
	 */
	MAX_PIECE = 768,
};

/* The pieces of one hit that have come so far. */
struct assembly {
	uint64_t stack_pointer;
	uint32_t lowest; /* the offset of the latest piece */
	uint32_t size;
	uint8_t bytes[];
};

static void record_part(struct file_site *site, uint32_t offset, uint32_t size)
{
	struct record_layout *layout = site->site.layout;
	const struct place stack =
		place_of_register(layout->machine, layout->machine->stack_pointer);

	site->stack.stack_pointer = (uint8_t)layout_add_slot(layout, stack, 8);
	site->stack.part = (uint8_t)layout_add_slot(
		layout, place_behind(stack, (int64_t)offset - BELOW_STACK_POINTER), size);
	site->stack.part_offset = offset;
}

void pieces_record_start(struct file_site *site)
{
	struct record_layout *layout = site->site.layout;
	const struct frame_convention *convention = frame_convention_of(layout->machine);

	site->stack.is_copied = true;
	if (!convention)
		return;
	for (size_t i = 0; i < convention->count; i++)
		site->stack.registers[i] = (uint8_t)layout_add_slot(
			layout, place_of_register(layout->machine, convention->registers[i].name),
			8);
	record_part(site, 0, START_SIZE);
}

static bool add_piece(struct plan *plan, const struct file_site *owner, uint32_t offset,
		      uint32_t size, bool is_highest, struct error *error)
{
	struct file_site *piece = allocate(1, sizeof(*piece));

	*piece = *owner;
	piece->site =
		(struct site){ .name = owner->site.name,
			       .layout = plan_new_layout(plan, owner->site.layout->machine, 0),
			       .is_optional = owner->site.is_optional,
			       .is_auxiliary = true };
	piece->stack = (struct stack_slots){ .owner = owner, .is_highest = is_highest };
	record_part(piece, offset, size);
	return plan_add(plan, &piece->site, error);
}

bool pieces_add(struct plan *plan, size_t stack_size, struct error *error)
{
	size_t words = (stack_size + BELOW_STACK_POINTER - START_SIZE) / 8,
	       most_words = MAX_PIECE / 8, count = MAX((words + most_words - 1) / most_words, 2),
	       site_count = plan->count;
	uint32_t size = (uint32_t)((words + count - 1) / count * 8);

	for (size_t i = 0; i < site_count; i++) {
		const struct file_site *site = file_site_of(plan->sites[i]);
		const struct machine *machine = site->site.layout->machine;

		if (site->stack.is_copied && !frame_convention_of(machine))
			return fail(
				error,
				"--unwind walks the stacks of x86-64 and arm64, and %s is built "
				"for %s; leave it out to follow frame pointers",
				site->path, machine->name);
		for (uint32_t n = 0; site->stack.is_copied && n < count; n++)
			if (!add_piece(plan, site, START_SIZE + n * size, size, n + 1 == count,
				       error))
				return false;
	}
	return true;
}

/* False unless the hit's part of the stack is the next one of the series. */
static bool add_part(struct assembly *assembly, const struct site_hit *hit)
{
	const struct stack_slots *slots = &file_site_of(hit->site)->stack;
	const struct binding *part = &hit->hit.bindings[slots->part];

	if (!assembly || assembly->lowest != slots->part_offset + part->size ||
	    assembly->stack_pointer != hit_number(&hit->hit, slots->stack_pointer))
		return false;
	assembly->lowest = slots->part_offset;
	memcpy(assembly->bytes + assembly->lowest, hit->hit.record + part->offset, part->size);
	return true;
}

static void keep_piece(struct calls *assemblies, struct call_owner *thread,
		       const struct site_hit *hit)
{
	const struct stack_slots *slots = &file_site_of(hit->site)->stack;
	uint32_t size = slots->part_offset + hit->hit.bindings[slots->part].size;
	uint64_t key = (uintptr_t)slots->owner;

	if (slots->is_highest) {
		calls_abandon(assemblies, thread, key);
		struct assembly *assembly = call_record(calls_begin(
			assemblies, thread, key, 0, hit->time, sizeof(*assembly) + size));

		if (assembly)
			*assembly = (struct assembly){ hit_number(&hit->hit, slots->stack_pointer),
						       size, size };
	}
	if (!add_part(call_record(calls_newest(thread, key)), hit))
		calls_abandon(assemblies, thread, key);
}

static void lengthen(struct buffer *record, struct site_hit *hit, const uint8_t *stack,
		     uint32_t size)
{
	record->length = 0;
	buffer_add(record, hit->hit.record, hit->size);
	buffer_add(record, stack, size);
	buffer_add(record, &size, sizeof(size));
	hit->hit.record = (const uint8_t *)record->data;
	hit->size = (uint32_t)record->length;
}

bool pieces_stitch(struct stitcher *stitcher, struct call_owner *thread, struct site_hit *hit,
		   uint64_t armed_at)
{
	const struct file_site *site = file_site_of(hit->site);

	if (site->stack.owner)
		keep_piece(&stitcher->assemblies, thread, hit);
	if (!site->stack.is_copied)
		return !site->stack.owner;
	struct assembly *assembly = call_record(
		calls_end(&stitcher->assemblies, thread, (uintptr_t)site, RETURNED, hit->time));

	if (add_part(assembly, hit)) {
		lengthen(&stitcher->record, hit, assembly->bytes, assembly->size);
		return true;
	}
	if (hit->time < armed_at)
		return false;
	if (!stitcher->told_of_loss)
		notice("some stacks are cut short, as pieces of them may have been lost; a larger "
		       "buffer (-b) or a smaller --unwind would help");
	stitcher->told_of_loss = true;
	lengthen(&stitcher->record, hit,
		 hit->hit.record + hit->hit.bindings[site->stack.part].offset, START_SIZE);
	return true;
}

struct stack_frame pieces_frame(const struct site_hit *hit)
{
	const struct stack_slots *slots = &file_site_of(hit->site)->stack;
	const uint8_t *end = hit->hit.record + hit->size - sizeof(uint32_t);
	size_t size = (size_t)load_unsigned(end, sizeof(uint32_t));
	struct stack_frame frame = {
		.convention = frame_convention_of(hit->site->layout->machine),
		.stack = { end - size,
			   hit_number(&hit->hit, slots->stack_pointer) - BELOW_STACK_POINTER,
			   size },
		.kind = slots->at_entry ? FRAME_AT_ENTRY : FRAME_AT_MARKER,
	};

	for (size_t i = 0; i < frame.convention->count; i++) {
		unsigned number = frame.convention->registers[i].dwarf_number;

		frame.registers.values[number] = hit_number(&hit->hit, slots->registers[i]);
		frame.registers.known |= UINT64_C(1) << number;
	}
	return frame;
}
