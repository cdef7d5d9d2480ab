/*
 * The stubs through which a file calls other files have no symbols. Each jumps through a slot, and
 * the relocation of that slot has the name. The stubs are decoded, because their order need not
 * be that of the relocations.
 */
#include "base/map.h"
#include "elf/symtab.h"

enum { MAX_STUB = 24, MAX_NAME = 4096, MAX_NAME_BYTES = 16 * MIB };

struct stub {
	uint64_t size, slot_vaddr; /* the slot is 0 if these bytes are no stub */
};

static bool skip_bytes(struct cursor *code, const char *bytes)
{
	size_t length = strlen(bytes);
	bool found = code->left >= length && memcmp(code->at, bytes, length) == 0;

	if (found)
		take_bytes(code, length);
	return found;
}

/* [endbr] [bnd] jmp *SLOT. A stub takes 16 bytes, or 8 if a two-byte nop follows the jump. */
static struct stub decode_x86(const struct elf *elf, struct cursor code, uint64_t vaddr,
			      uint64_t got_vaddr)
{
	const uint8_t *start = code.at;
	struct stub stub = { .size = 16 };

	skip_bytes(&code, elf->word == 8 ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb");
	skip_bytes(&code, "\xf2");
	uint64_t opcode = take(&code, 2), operand = sign_extend(take(&code, 4), 32);

	if (code.failed)
		return stub;
	if (opcode == 0x25ff && elf->word == 8)
		stub.slot_vaddr = vaddr + (code.at - start) + operand;
	else if (opcode == 0x25ff)
		stub.slot_vaddr = (uint32_t)operand;
	else if (opcode == 0xa3ff && got_vaddr)
		stub.slot_vaddr = (uint32_t)(got_vaddr + operand);
	if (stub.slot_vaddr && code.at - start == 6 && take(&code, 2) == 0x9066)
		stub.size = 8;
	return stub;
}

/* Elsewhere a stub builds the slot's address in a register, loads from there, and jumps. */
static struct stub decode_steps(const struct instruction_set *set, struct cursor code,
				uint64_t vaddr)
{
	struct instruction step;
	uint64_t address = 0, slot_vaddr = 0;

	for (size_t at = 0; at < MAX_STUB && at < code.left; at += step.length) {
		if (!set->read(code.at + at, code.left - at, vaddr + at, &step) ||
		    (!at && !step.is_landing &&
		     (step.operation != OPERATION_SET || step.is_padding ||
		      step.sum.base != NO_REGISTER)))
			break;
		address = step.sum.offset + (step.sum.base == NO_REGISTER ? 0 : address);
		if (step.operation == OPERATION_LOAD)
			slot_vaddr = address;
		if (step.control != CONTROL_NEXT)
			return (struct stub){ at + step.length, slot_vaddr };
	}
	return (struct stub){ .size = 4 };
}

/* Maps the address of each slot to its relocation. An IFUNC's gets the name of its resolver. */
static struct map name_slots(const struct relocations *relocations, const struct symtab *defined)
{
	struct map resolvers = { 0 }, slots = { 0 };

	FOR_EACH(struct symbol *, symbol, defined->items, defined->count)
		if (symbol->kind == SYMBOL_IFUNC && !map_get(&resolvers, symbol->vaddr))
			map_put(&resolvers, symbol->vaddr, symbol);
	FOR_EACH(struct relocation *, relocation, relocations->items, relocations->count) {
		const struct symbol *resolver = map_get(&resolvers, relocation->resolver_vaddr);

		if (!relocation->name && resolver)
			relocation->name = resolver->name;
		if (relocation->name)
			map_put(&slots, relocation->vaddr, relocation);
	}
	map_free(&resolvers);
	return slots;
}

static void add_stubs(struct symtab *stubs, const struct elf *elf, const Elf64_Shdr *section,
		      const struct map *slots)
{
	const Elf64_Shdr *got = elf_section(elf, ".got.plt");
	AUTO_BUFFER struct buffer code = { 0 };
	size_t name_bytes = 0;
	struct stub stub;

	if (!got)
		got = elf_section(elf, ".got");
	elf_read_section(elf, section, &code, NULL);
	for (uint64_t at = 0; at < code.length && name_bytes < MAX_NAME_BYTES; at += stub.size) {
		uint64_t vaddr = section->sh_addr + at;

		if (elf->machine->link_register)
			stub = decode_steps(elf->machine->instructions, cursor_over(&code, at),
					    vaddr);
		else
			stub = decode_x86(elf, cursor_over(&code, at), vaddr,
					  got ? got->sh_addr : 0);
		const struct relocation *slot = map_get(slots, stub.slot_vaddr);

		if (!stub.slot_vaddr || !slot)
			continue;
		char *name = text_format("%.*s@plt", MAX_NAME, slot->name);

		name_bytes += strlen(name);
		*APPEND(stubs->items, stubs->count) =
			(struct symbol){ .name = strings_take(&stubs->storage, name),
					 .length = (uint32_t)strlen(name),
					 .vaddr = vaddr,
					 .size = stub.size,
					 .kind = SYMBOL_LABEL };
	}
}

void symtab_add_stubs(struct symtab *stubs, const struct elf *elf, const struct symtab *defined)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct relocations relocations;

	if (!elf->machine)
		return;
	elf_read_relocations(elf, &relocations);
	struct map slots = name_slots(&relocations, defined);

	for (size_t i = 0; i < LENGTH(sections); i++)
		add_stubs(stubs, elf, elf_section(elf, sections[i]), &slots);
	map_free(&slots);
	relocations_free(&relocations);
}
