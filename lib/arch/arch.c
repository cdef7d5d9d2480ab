#include "arch/arch.h"

const struct machine *machine_find(uint16_t elf_machine)
{
	static const struct machine *const machines[] = { &machine_x86_64, &machine_i386,
							  &machine_arm64 };

	for (size_t i = 0; i < LENGTH(machines); i++)
		if (machines[i]->elf_machine == elf_machine)
			return machines[i];
	return NULL;
}
