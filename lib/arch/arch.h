/*
 * lib/arch holds all that differs between machines, as one table for each. Ask machine_find() for
 * the table of an ELF file, or use OWN_MACHINE for the kernel that we run on. To add a machine,
 * add a file that fills in a struct machine, and name it below and in arch.c.
 */
#pragma once

#include "arch/instruction.h"

/* A register, or a part of one. The name is the kernel's, and is empty for a zero register. */
struct machine_register {
	char name[8];
	unsigned size;	/* in bytes */
	unsigned shift; /* in bits; only x86's %ah and its like have one */
};

/* The registers that carry a call's integer arguments, in order, and its result. */
struct call_registers {
	const char *const *arguments;
	size_t count;
	const char *result;
};

/* One operand of an SDT marker, as the compiler wrote it in assembly. */
struct operand {
	char base[16];	    /* a register's name, or empty */
	uint64_t number;    /* a constant, or a displacement */
	const char *symbol; /* if not NULL, its address is added to the number */
	size_t symbol_length;
	bool is_memory;	  /* the value is behind that address */
	bool is_variable; /* the symbol and the number alone give the address in the file */
};

#define UNKNOWN_OPERAND "unknown form"

struct machine {
	const char *name;
	uint16_t elf_machine;
	unsigned word; /* in bytes */

	/* A narrower machine whose programs this one's kernel can probe too, or NULL. */
	const struct machine *also_probes;

	/* Registers, by the kernel's names. Without a link register, a call pushes its address. */
	const char *stack_pointer, *frame_pointer, *program_counter, *link_register;
	const char *goroutine; /* where Go keeps the running goroutine, or NULL */
	struct call_registers c_calls, go_calls;

	/* Takes a name of any width, such as "rdi", "di", "ah" or "w3", without "%". */
	bool (*find_register)(const char *name, struct machine_register *found);

	/* Returns why the operand cannot be fetched, or NULL. */
	const char *(*parse_operand)(const char *text, struct operand *operand);
	uint32_t marker_nop;
	unsigned marker_nop_size;

	/* NULL if we cannot read this machine's instructions. */
	const struct instruction_set *instructions;

	/* The numbers that unwind tables, relocations and open() use. */
	unsigned dwarf_stack_pointer, dwarf_frame_pointer;
	uint32_t relative_relocation, irelative_relocation;
	uint32_t largefile_flag;

	/* Of a word that runs past the end of a mapping, the kernel copies only the first byte. */
	bool cuts_last_word;

	/* Since Linux 6.11, the kernel's return probe comes back through a system call. */
	bool returns_by_system_call;
};

extern const struct machine machine_x86_64, machine_i386, machine_arm64;

#if defined(__x86_64__)
#define OWN_MACHINE (&machine_x86_64)
#elif defined(__aarch64__)
#define OWN_MACHINE (&machine_arm64)
#else
#error "This machine is not supported yet: add lib/arch/MACHINE.c, as lib/arch/arch.h describes"
#endif

/* NULL if we have no table for that ELF machine number. */
const struct machine *machine_find(uint16_t elf_machine);
