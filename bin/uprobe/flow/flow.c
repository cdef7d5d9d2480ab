/* Joins a function to those that its tail calls lead to, since their returns end its calls. */
#include "body.h"

enum { MAX_FOLLOWED = 64, MAX_POINTS = 1024 };

/* The functions that a call may pass through. The first is the one that was asked for. */
struct chain {
	uint64_t vaddrs[MAX_FOLLOWED];
	size_t count;
};

void flow_free(struct flow *flow)
{
	free(flow->points);
}

static struct flow read_function(struct code *code, uint64_t vaddr, bool with_exits)
{
	struct flow flow = { 0 };
	struct body body;

	body_open(&body, code, vaddr);
	body_walk(&body);
	body_find_entry(&body, &flow);
	size_t loop_points = flow.count;

	if (with_exits)
		body_find_exits(&body, &flow);
	if (flow.count > MAX_POINTS)
		flow.exit_problem = "it has too many ways out";
	if (flow.exit_problem)
		flow.count = loop_points;
	if (flow.count > MAX_POINTS) {
		flow.count = 0;
		flow.entry_problem = "too many loops lead through its first instruction";
	}
	body_free(&body);
	return flow;
}

static const struct flow *function_at(struct code *code, uint64_t vaddr)
{
	struct flow *flow = map_get(&code->flows, vaddr);

	if (!flow) {
		struct flow read = read_function(code, vaddr, true);

		/* The points lie behind their flow, and are freed with it. */
		flow = allocate(1, sizeof(*flow) + read.count * sizeof(*read.points));
		*flow = read;
		flow->points = (struct point *)(flow + 1);
		for (size_t i = 0; i < read.count; i++)
			flow->points[i] = read.points[i];
		flow_free(&read);
		map_put(&code->flows, vaddr, flow);
	}
	return flow;
}

/* False if the chain is full. */
static bool chain_add(struct chain *chain, uint64_t vaddr)
{
	for (size_t i = 0; i < chain->count; i++)
		if (chain->vaddrs[i] == vaddr)
			return true;
	if (chain->count == MAX_FOLLOWED)
		return false;
	chain->vaddrs[chain->count++] = vaddr;
	return true;
}

static void add_tail_call(struct code *code, struct chain *chain, struct point jump,
			  struct flow *flow)
{
	const struct flow *callee = function_at(code, jump.arrival_vaddr);

	if (callee->moves_return_address) {
		flow->exit_problem = "it jumps to a function that moves its return address";
		flow->moves_return_address = true;
		return;
	}
	/* Without an arrival, nothing would show that the loader had sent the jump elsewhere. */
	if (callee->exit_problem || (callee->entry_problem && jump.slot_vaddr) ||
	    flow->count + callee->count > MAX_POINTS || !chain_add(chain, jump.arrival_vaddr)) {
		jump.kind = POINT_ESCAPE;
		*APPEND(flow->points, flow->count) = jump;
	} else if (!callee->entry_problem) {
		jump.arrival_vaddr = callee->entry_vaddr;
		*APPEND(flow->points, flow->count) = jump;
		*APPEND(flow->points, flow->count) =
			(struct point){ .vaddr = callee->entry_vaddr, .kind = POINT_ARRIVAL };
	}
}

static struct flow follow_tail_calls(struct code *code, uint64_t vaddr)
{
	struct chain chain = { { vaddr }, 1 };
	struct flow flow = *function_at(code, vaddr);

	flow.points = NULL;
	flow.count = 0;
	for (size_t i = 0; i < chain.count; i++) {
		const struct flow *function = function_at(code, chain.vaddrs[i]);

		FOR_EACH(const struct point *, point, function->points, function->count) {
			if (point->kind == POINT_TAIL_CALL)
				add_tail_call(code, &chain, *point, &flow);
			else
				*APPEND(flow.points, flow.count) = *point;
		}
	}
	if (flow.count > MAX_POINTS)
		flow.exit_problem = "it has too many ways out";
	return flow;
}

static int by_address_and_effect(const void *left, const void *right)
{
	static const int ranks[] = {
		[POINT_ARRIVAL] = 0,   [POINT_NOT_TAKEN] = 1, [POINT_LOOP] = 2,
		[POINT_TAIL_CALL] = 3, [POINT_ESCAPE] = 4,    [POINT_RETURN] = 5
	};
	const struct point *a = left, *b = right;

	if (a->vaddr != b->vaddr)
		return COMPARE(a->vaddr, b->vaddr);
	if (a->kind != b->kind)
		return COMPARE(ranks[a->kind], ranks[b->kind]);
	return COMPARE(a->arrival_vaddr, b->arrival_vaddr);
}

static void sort_points(struct flow *flow)
{
	size_t kept = 0;

	sort(flow->points, flow->count, sizeof(*flow->points), by_address_and_effect);
	FOR_EACH(const struct point *, point, flow->points, flow->count)
		if (!kept || by_address_and_effect(point, &flow->points[kept - 1]) != 0)
			flow->points[kept++] = *point;
	flow->count = kept;
}

struct flow flow_read(struct code *code, uint64_t vaddr, bool with_exits)
{
	const char *problem = code_problem_at(code, vaddr);

	if (problem)
		return (struct flow){ .entry_vaddr = vaddr,
				      .entry_problem = problem,
				      .exit_problem = problem };
	struct flow flow =
		with_exits ? follow_tail_calls(code, vaddr) : read_function(code, vaddr, false);

	if (flow.exit_problem) {
		struct flow loops = read_function(code, vaddr, false);

		free(flow.points);
		flow.points = loops.points;
		flow.count = loops.count;
	}
	sort_points(&flow);
	return flow;
}

const char *code_hazard_at(struct code *code, uint64_t vaddr)
{
	const char *problem = code_problem_at(code, vaddr);
	struct instruction instruction;
	struct extent extent;
	struct body body;

	if (problem)
		return problem;
	if (!code_read_instruction(code, vaddr, &instruction))
		return "it is data, or an instruction that we do not know";
	if (instruction.hazard || !code_extent(code, vaddr, &extent) || extent.start == vaddr)
		return instruction.hazard;
	body_open(&body, code, extent.start);
	const struct step *step = body_step_holding(&body, vaddr);
	const char *hazard = step ? step->instruction.hazard : NULL;

	if (code->set->mixes_in_data) {
		body_walk(&body);
		if (!step || !step->is_reached || body.problem)
			hazard = "no path that we know of leads there, so it may be data";
	}
	if (step && step->vaddr != vaddr)
		hazard = "it lies inside an instruction, and a probe there would corrupt the "
			 "program";
	body_free(&body);
	return hazard;
}
