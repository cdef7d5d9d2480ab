#include "code/instruction.h"

#include <elf.h>

const struct instruction_set *instructions_of(const struct machine *machine)
{
	switch (machine->elf_machine) {
	case EM_X86_64: return &instructions_x86_64;
	case EM_386: return &instructions_i386;
	case EM_AARCH64: return &instructions_arm64;
	case EM_ARM: return &instructions_arm;
	default: return &instructions_riscv64;
	}
}

static bool skip_bytes(struct cursor *code, const char *bytes)
{
	size_t length = strlen(bytes);
	bool found = code->left >= length && memcmp(code->at, bytes, length) == 0;

	if (found)
		take_bytes(code, length);
	return found;
}

/* [endbr] [bnd] jmp *SLOT. A stub takes 16 bytes, or 8 if a two-byte nop follows the jump. */
static struct stub read_x86_stub(const struct machine *machine, struct cursor code, uint64_t vaddr,
				 uint64_t got_vaddr)
{
	const uint8_t *start = code.at;
	struct stub stub = { .size = 16 };

	skip_bytes(&code, machine->word == 8 ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb");
	skip_bytes(&code, "\xf2");
	uint64_t opcode = take(&code, 2), operand = sign_extend(take(&code, 4), 32);

	if (code.failed)
		return stub;
	if (opcode == 0x25ff && machine->word == 8)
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
static struct stub read_by_steps(const struct instruction_set *set, struct cursor code,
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

struct stub stub_read(const struct machine *machine, struct cursor code, uint64_t vaddr,
		      uint64_t got_vaddr)
{
	return machine->link_register ? read_by_steps(instructions_of(machine), code, vaddr)
				      : read_x86_stub(machine, code, vaddr, got_vaddr);
}
