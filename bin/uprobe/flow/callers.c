/*
 * Finds the places that the calls of some functions return to.
 *
 * The instruction after a call does not prove that the call has returned: an exception may have
 * left it, and the caller may come there later by a jump. So the call and each such jump are probed
 * too. A hit on one of those shows that no call at that depth is open any more.
 */
#include "body.h"

/* About so many sites are probed. The remaining callers count as unknown ones. */
enum { MAX_POINTS = 8192 };

struct search {
	struct code *code;
	const struct map *functions;
	struct map stubs; /* what each stub of the PLT that was called leads to, plus 1 */
	struct caller_points found;
};

static uint64_t function_behind_stub(struct search *search, uint64_t stub)
{
	uint64_t known = (uintptr_t)map_get(&search->stubs, stub);

	if (known)
		return known - 1;
	uint64_t vaddr =
		code_slot(search->code, code_slot_of_stub(search->code, stub)).function_vaddr;

	map_put(&search->stubs, stub, (void *)(uintptr_t)(vaddr + 1));
	return vaddr;
}

/* A library calls its own functions through the PLT, and some compilers through the GOT. */
static uint64_t callee_of(struct search *search, const struct instruction *call)
{
	if (call->is_indirect)
		return call->is_relative ? code_slot(search->code, call->sum.offset).function_vaddr
					 : 0;
	return code_is_in_plt(search->code, call->target)
		       ? function_behind_stub(search, call->target)
		       : call->target;
}

static bool is_wanted_call(struct search *search, const struct step *step)
{
	return step->instruction.control == CONTROL_CALL &&
	       map_get(search->functions, callee_of(search, &step->instruction));
}

static bool may_lead_to(const struct step *jump, const struct step *step)
{
	if (step_jumps_directly(jump))
		return jump->instruction.target == step->vaddr;
	if (!step_jumps_indirectly(jump) || jump->course == COURSE_LEAVES)
		return false;
	return step->is_case || jump->result.kind != VALUE_ENTRY;
}

static bool add_point(struct search *search, const struct step *step, enum caller_point_kind kind,
		      const struct step *resume)
{
	*APPEND(search->found.items, search->found.count) =
		(struct caller_point){ step->vaddr, resume->vaddr, kind };
	return !step->instruction.hazard;
}

/* Adds all the points of one call, or none. */
static void add_call(struct search *search, const struct body *body, const struct step *call)
{
	const struct step *resume = step_next(call);
	size_t before = search->found.count;

	/* What follows a call that never returns is reached by others, if it is code at all. */
	if (!call->is_reached || !resume || !resume->is_reached)
		return;
	bool is_safe = add_point(search, call, CALLER_CALLS, resume) &&
		       add_point(search, resume, CALLER_RESUMES, resume) &&
		       code_spend(search->code, body->step_count / 16);

	FOR_EACH_STEP(step, body)
		if (is_safe && may_lead_to(step, resume))
			is_safe = step->is_reached &&
				  add_point(search, step, CALLER_BYPASSES, resume);
	if (!is_safe)
		search->found.count = before;
}

static bool has_wanted_call(struct search *search, struct body *body)
{
	FOR_EACH_STEP(step, body) {
		if (is_wanted_call(search, step))
			return true;
		if (step_jumps_directly(step))
			body_add_cold_part(body, step->instruction.target);
	}
	return false;
}

/* Decoding is quick, and only a function that holds a wanted call is then walked. */
static void search_function(struct search *search, uint64_t vaddr)
{
	struct body body;

	body_open(&body, search->code, vaddr);
	if (has_wanted_call(search, &body) && code_is_entered_by_call(search->code, vaddr)) {
		body_walk(&body);
		FOR_EACH_STEP(step, &body)
			if (!body.problem && search->found.count < MAX_POINTS &&
			    is_wanted_call(search, step))
				add_call(search, &body, step);
	}
	body_free(&body);
}

static void search_segment(struct search *search, const Elf64_Phdr *segment)
{
	uint64_t vaddr = segment->p_vaddr;
	struct extent extent;

	while (vaddr - segment->p_vaddr < segment->p_filesz && code_spend(search->code, 1)) {
		if (!code_extent(search->code, vaddr, &extent)) {
			vaddr += 4;
			continue;
		}
		search_function(search, extent.start);
		vaddr = MAX(extent.end, vaddr + 1);
	}
}

struct caller_points callers_find(struct code *code, const struct map *functions)
{
	const struct elf *elf = &code->binary->elf;
	struct search search = { .code = code, .functions = functions };

	FOR_EACH(const Elf64_Phdr *, segment, elf->segments, elf->segment_count)
		if (segment->p_flags & PF_X)
			search_segment(&search, segment);
	map_free(&search.stubs);
	return search.found;
}
