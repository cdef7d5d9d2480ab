#include "uprobes/place.h"

/* Each register by its kernel name, then its 64-, 32-, 8-bit and high-byte names. */
static const char x86_registers[][5][4] = {
	{ "ax", "rax", "eax", "al", "ah" },
	{ "bx", "rbx", "ebx", "bl", "bh" },
	{ "cx", "rcx", "ecx", "cl", "ch" },
	{ "dx", "rdx", "edx", "dl", "dh" },
	{ "si", "rsi", "esi", "sil" },
	{ "di", "rdi", "edi", "dil" },
	{ "bp", "rbp", "ebp", "bpl" },
	{ "sp", "rsp", "esp", "spl" },
	{ "ip", "rip", "eip" },
	{ "cs" },
	{ "ss" },
};

static bool set_root(struct place *place, const char *name)
{
	snprintf(place->root, sizeof(place->root), "%%%s", name);
	place->trusted = strcmp(name, "sp") == 0;
	return true;
}

static bool set_numbered_root(struct place *place, char letter, uint64_t number)
{
	snprintf(place->root, sizeof(place->root), "%%%c%u", letter, (unsigned)number);
	return true;
}

static bool find_x86_register(struct place *place, const char *name)
{
	uint64_t number;

	if (strcmp(name, "flags") == 0 || strcmp(name, "orig_ax") == 0)
		return set_root(place, name);
	for (size_t i = 0; i < LENGTH(x86_registers); i++) {
		for (size_t form = 0; form < LENGTH(x86_registers[i]); form++) {
			if (strcmp(name, x86_registers[i][form]) == 0) {
				place->shift = form == 4 ? 8 : 0;
				place->size = form >= 3 ? 1 : form == 2 ? 4 : place->size;
				return set_root(place, x86_registers[i][0]);
			}
		}
	}
	if (!skip(&name, "r") || !scan_number(&name, 10, &number) || number < 8 || number > 15 ||
	    (*name && (name[1] || !strchr("dwbl", *name))))
		return false;
	place->size = !*name ? 8 : *name == 'd' ? 4 : *name == 'w' ? 2 : 1;
	return set_numbered_root(place, 'r', number);
}

static bool find_arm64_register(struct place *place, const char *name)
{
	uint64_t number;

	if (strcmp(name, "xzr") == 0 || strcmp(name, "wzr") == 0)
		return true;
	if (strcmp(name, "sp") == 0 || strcmp(name, "pc") == 0 || strcmp(name, "lr") == 0 ||
	    strcmp(name, "pstate") == 0)
		return set_root(place, name);
	place->size = *name == 'w' ? 4 : 8;
	return (*name == 'x' || *name == 'w') && parse_number(name + 1, 10, &number) &&
	       number <= 30 && set_numbered_root(place, 'x', number);
}

bool place_of_register(struct place *place, const struct elf *elf, const char *name)
{
	*place = (struct place){ .size = (unsigned)elf->word };
	return *name && (elf->header.e_machine == EM_AARCH64 ? find_arm64_register(place, name)
							     : find_x86_register(place, name));
}

static struct place known_register(const struct elf *elf, const char *name)
{
	struct place place;

	place_of_register(&place, elf, name);
	return place;
}

struct place place_of_stack_pointer(const struct elf *elf)
{
	return known_register(elf, "sp");
}

struct place place_of_frame_pointer(const struct elf *elf)
{
	return known_register(elf, elf->header.e_machine == EM_AARCH64 ? "x29" : "bp");
}

struct place place_of_site(const struct elf *elf)
{
	return known_register(elf, elf->header.e_machine == EM_AARCH64 ? "pc" : "ip");
}

struct place place_of_argument(const struct elf *elf, unsigned number, bool is_go)
{
	static const char c_registers[][4] = { "di", "si", "dx", "cx", "r8", "r9" };
	static const char go_registers[][4] = { "ax", "bx", "cx",  "di", "si",
						"r8", "r9", "r10", "r11" };
	bool is_arm = elf->header.e_machine == EM_AARCH64;
	unsigned in_registers = is_arm		 ? (is_go ? 16 : 8)
				: elf->word == 4 ? 0
				: is_go		 ? LENGTH(go_registers)
						 : LENGTH(c_registers);
	struct place place = { .size = (unsigned)elf->word };

	if (number <= in_registers && is_arm)
		set_numbered_root(&place, 'x', number - 1);
	else if (number <= in_registers)
		set_root(&place, (is_go ? go_registers : c_registers)[number - 1]);
	else if (is_go)
		place.unavailable = "where Go puts later arguments depends on their types";
	else /* On x86 the return address comes first. */
		place = place_behind(place_of_stack_pointer(elf),
				     (int64_t)((number - in_registers - is_arm) * elf->word));
	return place;
}

struct place place_behind(struct place pointer, int64_t offset)
{
	struct place place = pointer;

	if (!*pointer.root) {
		strcpy(place.root, "@");
		offset = (int64_t)(pointer.constant + (uint64_t)offset);
		place.trusted = 1;
	}
	if (pointer.shift || pointer.show == SHOW_REAL)
		place.unavailable = "it is not a pointer";
	if (place.depth == MAX_DEPTH)
		place.unavailable = "it takes too many reads";
	else
		place.steps[place.depth++] = offset;
	place.shift = 0;
	place.is_typed = false;
	place.show = SHOW_HEX;
	return place;
}

bool place_is_same(const struct place *a, const struct place *b)
{
	return strcmp(a->root, b->root) == 0 && a->depth == b->depth &&
	       memcmp(a->steps, b->steps, a->depth * sizeof(*a->steps)) == 0;
}

void place_write(struct buffer *out, const struct place *place, size_t depth, int64_t extra)
{
	size_t first = *place->root == '@';

	for (size_t i = depth; i-- > first; extra = 0)
		buffer_printf(out, "%+" PRId64 "(", (int64_t)((uint64_t)place->steps[i] + extra));
	buffer_add_text(out, place->root);
	if (first) {
		uint64_t address = (uint64_t)place->steps[0] + extra;
		bool negative = place->root[1] && (int64_t)address < 0;

		buffer_printf(out, "%s0x%" PRIx64, negative ? "-" : "",
			      negative ? -address : address);
	}
	for (size_t i = first; i < depth; i++)
		buffer_add_char(out, ')');
}
