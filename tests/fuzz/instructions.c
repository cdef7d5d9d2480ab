/* What we read of a program's code. */
#include "../../bin/uprobe/flow/flow.h"
#include "fuzz.h"

/* An instruction must lie within its bytes, and must not depend on those after it. */
static void read_all_of(const struct instruction_set *set, const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at < size; at++) {
		struct instruction whole, cut;

		if (!set->read(bytes + at, size - at, at, &whole))
			continue;
		if (!whole.length || whole.length > MIN(size - at, MAX_INSTRUCTION) ||
		    MAX(whole.destination, MAX(whole.sum.base, whole.sum.index)) > NO_REGISTER ||
		    !set->read(bytes + at, whole.length, at, &cut) || cut.length != whole.length ||
		    cut.control != whole.control ||
		    set->read(bytes + at, whole.length - 1U, at, &cut))
			abort();
	}
}

FUZZ_TARGET(instructions)
{
	for (const struct machine *const *machine = machines; *machine; machine++)
		read_all_of(instructions_of(*machine), (const uint8_t *)input->data, input->length);
}

FUZZ_TARGET(flow)
{
	struct binary *binary = as_binary(input);

	if (!binary)
		return;
	binary_read_symbols(binary, NULL);
	struct code *code = code_open(binary);

	for (size_t i = 0; i < MIN(binary->symtab.count, 100); i++) {
		uint64_t vaddr = binary->symtab.items[i].vaddr;
		struct flow flow = flow_read(code, vaddr, i % 4 != 0);

		FOR_EACH(const struct point *, point, flow.points, flow.count)
			if (flow.exit_problem && point->kind != POINT_LOOP &&
			    point->kind != POINT_NOT_TAKEN)
				abort();
		code_hazard_at(code, vaddr + 4);
		flow_free(&flow);
	}
	code_close(code);
	binary_free(binary);
}
