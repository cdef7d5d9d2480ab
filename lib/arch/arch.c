#include "arch/arch.h"

const struct machine *const machines[] = {
	&machine_x86_64, &machine_i386, &machine_arm64, &machine_arm, &machine_riscv64, NULL,
};

const struct machine *machine_find(uint16_t elf_machine)
{
	const struct machine *const *machine = machines;

	while (*machine && (*machine)->elf_machine != elf_machine)
		machine++;
	return *machine;
}

const char *machine_marker_problem(const struct machine *machine, uint32_t code)
{
	FOR_EACH(const struct marker_nop *, nop, machine->marker_nops, LENGTH(machine->marker_nops))
		if (nop->size && low_bits(code, 8 * nop->size) == nop->code)
			return nop->problem;
	return "site is not a nop";
}
