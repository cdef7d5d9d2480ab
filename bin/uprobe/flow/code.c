#include "code.h"

enum { MAX_NAME = 4096 };

struct addend {
	uint64_t vaddr, value;
};

bool code_spend(struct code *code, uint64_t work)
{
	code->spent += work;
	return !code_is_too_costly(code);
}

bool code_is_too_costly(const struct code *code)
{
	return code->spent >= code->budget;
}

size_t code_read_bytes(const struct code *code, uint64_t vaddr, uint32_t flags, uint8_t *bytes,
		       size_t size)
{
	const struct elf *elf = &code->binary->elf;
	const Elf64_Phdr *segment = elf_segment_at(elf, vaddr, flags);

	if (!segment)
		return 0;
	uint64_t inside = vaddr - segment->p_vaddr;

	size = (size_t)MIN(size, segment->p_filesz - inside);
	return read_at(elf->fd, bytes, size, segment->p_offset + inside) ? size : 0;
}

bool code_read_instruction(const struct code *code, uint64_t vaddr, struct instruction *instruction)
{
	uint8_t bytes[MAX_INSTRUCTION];
	size_t size = code_read_bytes(code, vaddr, PF_X, bytes, sizeof(bytes));

	return code->set->read(bytes, size, vaddr, instruction);
}

/* Only a function's symbol tells ARM code from Thumb, or from the data between functions. */
const char *code_problem_at(const struct code *code, uint64_t vaddr)
{
	if (!code->set)
		return "we cannot read the instructions of its machine";
	if (!code->binary->elf.machine->has_thumb)
		return NULL;
	const struct symbol *symbol = binary_symbol_at(code->binary, vaddr);

	if (!symbol || symbol->kind > SYMBOL_IFUNC || vaddr - symbol->vaddr >= MAX(symbol->size, 1))
		return "no function's symbol covers it, so it may be Thumb code, which the kernel "
		       "cannot probe";
	return symbol->is_thumb
		       ? "it is Thumb code, and the kernel probes only what was built with -marm"
		       : NULL;
}

bool code_extent(struct code *code, uint64_t vaddr, struct extent *extent)
{
	const struct symbol *symbol = binary_symbol_at(code->binary, vaddr);

	if (code_problem_at(code, vaddr))
		return false;
	*extent = (struct extent){ .symbol = symbol };
	unwind_range(binary_unwind(code->binary), vaddr, &extent->unwind);
	bool has_size = symbol && symbol->size;

	extent->start = has_size ? symbol->vaddr : extent->unwind.start;
	extent->end = has_size ? symbol->vaddr + symbol->size : extent->unwind.end;
	return extent->start < extent->end && !(symbol && symbol->kind == SYMBOL_DATA);
}

bool code_is_entered_by_call(struct code *code, uint64_t vaddr)
{
	struct frame_rule rule;

	return !binary_frame_rule(code->binary, vaddr, &rule) || rule.ordinary_entry;
}

static bool has_cold_name(const struct extent *part)
{
	return part->symbol && part->symbol->length <= MAX_NAME &&
	       strstr(part->symbol->name, ".cold");
}

/* A stripped file has no "name.cold", but gcc writes that part's FDE right after the function's. */
bool extent_may_be_cold_part(const struct extent *part, const struct extent *function)
{
	return (!part->symbol || has_cold_name(part)) && function->unwind.end &&
	       part->unwind.offset == function->unwind.next_offset;
}

/*
 * The next FDE may as well be the next function's. That lies further on, and starts without a
 * frame. GNU ld puts cold code first, but lld puts it after its object file's other code.
 */
bool extent_is_cold_part(struct code *code, const struct extent *part,
			 const struct extent *function)
{
	const char *name = has_cold_name(part) ? part->symbol->name : NULL;

	if (name && function->symbol && skip(&name, function->symbol->name) &&
	    starts_with(name, ".cold"))
		return true;
	return extent_may_be_cold_part(part, function) &&
	       (name || part->start < function->start ||
		!code_is_entered_by_call(code, part->start));
}

bool code_is_go(const struct code *code, uint64_t vaddr)
{
	return vaddr >= code->binary->symtab.go_start && vaddr < code->binary->symtab.go_end;
}

static bool section_holds(const Elf64_Shdr *section, uint64_t vaddr)
{
	return section && vaddr - section->sh_addr < section->sh_size;
}

static bool any_holds(const Elf64_Shdr *const *sections, size_t count, uint64_t vaddr)
{
	for (size_t i = 0; i < count; i++)
		if (section_holds(sections[i], vaddr))
			return true;
	return false;
}

bool code_is_in_plt(const struct code *code, uint64_t vaddr)
{
	return any_holds(code->plts, LENGTH(code->plts), vaddr);
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct addend *)a)->vaddr, ((const struct addend *)b)->vaddr);
}

static void read_addends(struct code *code)
{
	const struct elf *elf = &code->binary->elf;
	struct relocation_reader reader = { .elf = elf };

	code->has_addends = true;
	for (struct relocation_entry entry; relocation_next(&reader, &entry);)
		*APPEND(code->addends, code->addend_count) = (struct addend){
			entry.vaddr, entry.type == elf->machine->relative_relocation ? entry.addend
										     : BOUND_BY_NAME
		};
	sort(code->addends, code->addend_count, sizeof(*code->addends), by_address);
}

/* Some linkers leave a pointer empty in the file, and give its value only in the relocation. */
uint64_t code_pointer_at(struct code *code, uint64_t vaddr)
{
	size_t word = code->binary->elf.word;
	struct addend key = { .vaddr = vaddr };
	uint8_t bytes[8] = { 0 };

	if (code_read_bytes(code, vaddr, 0, bytes, word) < word || load_unsigned(bytes, word))
		return load_unsigned(bytes, word);
	if (!code->has_addends)
		read_addends(code);
	if (!code->addend_count)
		return 0;
	const struct addend *addend =
		bsearch(&key, code->addends, code->addend_count, sizeof(key), by_address);

	return addend ? addend->value : 0;
}

static struct key export_key(const char *name)
{
	return (struct key){ .text = name, .length = strnlen(name, MAX_NAME) };
}

static void read_slots(struct code *code)
{
	const struct symtab *symtab = &code->binary->symtab;

	code->has_slots = true;
	elf_read_relocations(&code->binary->elf, &code->relocations);
	FOR_EACH(struct relocation *, slot, code->relocations.items, code->relocations.count)
		map_put(&code->slots, slot->vaddr, slot);
	FOR_EACH(struct symbol *, symbol, symtab->items, symtab->count)
		if (!symbol->is_local && !symbol->is_old_version && symbol->length < MAX_NAME)
			dictionary_put(&code->exports, export_key(symbol->name), symbol);
}

/* Others of the family, such as strdup and strstr, call further functions. */
static bool names_leaf_routine(const char *name)
{
	static const char *const leaves[] = {
		"memchr",      "memcmp",	"memcmpeq", "bcmp",	  "memcpy",
		"memmove",     "mempcpy",	"memrchr",  "memset",	  "rawmemchr",
		"stpcpy",      "stpncpy",	"strcat",   "strchr",	  "index",
		"strchrnul",   "strcmp",	"strcpy",   "strcspn",	  "strlen",
		"strncat",     "strncmp",	"strncpy",  "strnlen",	  "strpbrk",
		"strrchr",     "rindex",	"strspn",   "strcasecmp", "strcasecmp_l",
		"strncasecmp", "strncasecmp_l", "wcschr",   "wcscmp",	  "wcscpy",
		"wcslen",      "wcsncmp",	"wcsnlen",  "wcsrchr",	  "wmemchr",
		"wmemcmp",     "wmemset",
	};

	name += strspn(name, "_");
	for (size_t i = 0; i < LENGTH(leaves); i++)
		if (strcmp(name, leaves[i]) == 0)
			return true;
	return false;
}

/* Only the GOT counts: the program itself may change any other pointer to a function. */
struct got_slot code_slot(struct code *code, uint64_t slot_vaddr)
{
	if (!any_holds(code->gots, LENGTH(code->gots), slot_vaddr))
		return (struct got_slot){ 0 };
	if (!code->has_slots)
		read_slots(code);
	const struct relocation *relocation = map_get(&code->slots, slot_vaddr);

	if (!relocation)
		return (struct got_slot){ .function_vaddr = code_pointer_at(code, slot_vaddr) };
	const struct symbol *symbol =
		relocation->name ? dictionary_get(&code->exports, export_key(relocation->name))
				 : binary_symbol_at(code->binary, relocation->resolver_vaddr);

	if (!symbol)
		return (struct got_slot){ 0 };
	if (relocation->name && symbol->kind == SYMBOL_FUNCTION)
		return (struct got_slot){ .function_vaddr = symbol->vaddr };
	return (struct got_slot){ .is_leaf = names_leaf_routine(symbol->name) };
}

uint64_t code_slot_of_stub(const struct code *code, uint64_t vaddr)
{
	uint8_t bytes[MAX_STUB];
	struct cursor stub = { bytes, code_read_bytes(code, vaddr, PF_X, bytes, sizeof(bytes)),
			       false };

	return stub_read(code->binary->elf.machine, stub, vaddr, 0).slot_vaddr;
}

struct code *code_open(struct binary *binary)
{
	const struct elf *elf = &binary->elf;
	struct code *code = allocate(1, sizeof(*code));

	*code = (struct code){
		.binary = binary,
		.set = elf->machine ? instructions_of(elf->machine) : NULL,
		.budget = 16 * MIB + 4 * MIN((uint64_t)elf->file.st_size, 256 * MIB),
		.plts = { elf_section(elf, ".plt"), elf_section(elf, ".plt.sec"),
			  elf_section(elf, ".plt.got"), elf_section(elf, ".iplt") },
		.gots = { elf_section(elf, ".got"), elf_section(elf, ".got.plt") },
	};
	return code;
}

void code_close(struct code *code)
{
	map_free_with_values(&code->flows);
	map_free(&code->scanned);
	map_free(&code->entered);
	map_free(&code->slots);
	dictionary_free(&code->exports);
	relocations_free(&code->relocations);
	free(code->addends);
	free(code);
}
