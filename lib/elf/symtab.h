/* A file's symbols from every table that it has, in one list. */
#pragma once

#include "elf/elf.h"

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_IFUNC, /* its address is that of a resolver, which runs once to choose the code */
	SYMBOL_LABEL, /* in code, but not declared a function */
	SYMBOL_DATA,
	SYMBOL_IMPORTED,
};

struct symbol {
	const char *name, *version; /* the version may be NULL */
	uint64_t vaddr, size;
	uint32_t length; /* of the name */
	uint8_t kind;	 /* an enum symbol_kind */
	bool is_local : 1, is_old_version : 1, from_debug_file : 1;
	bool takes_stack_arguments : 1; /* Go assembly, and cgo's stubs */
	bool is_wrapper : 1; /* Go's table says that the compiler made it to call another */
	bool is_thumb : 1;
};

struct symtab {
	struct symbol *items;
	size_t count;
	struct strings storage;

	/* The code that Go's own table covers, and whether it takes arguments in registers. */
	uint64_t go_start, go_end;
	bool go_uses_registers;
	bool go_receiver_is_first; /* before a generic method's dictionary, as from Go 1.20 */
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. A table that the file lacks adds nothing. */
bool symtab_add(struct symtab *symtab, const struct elf *elf, uint32_t type, bool from_debug_file,
		struct error *error);
void symtab_free(struct symtab *symtab);

/* Sorts the plainest of several names for one address first. */
int compare_aliases(const char *a, size_t a_length, const char *b, size_t b_length);

/* go.c */
bool elf_is_go(const struct elf *elf);
bool symtab_add_go(struct symtab *symtab, const struct elf *elf, bool with_names,
		   struct error *error);
