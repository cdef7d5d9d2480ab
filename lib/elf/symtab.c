#include "elf/symtab.h"

enum { HIDDEN_VERSION = 0x8000, MAX_VERSIONS = 1024, MAX_LAST_NAME = MIB };

struct tables {
	struct buffer entries, names, version_of_symbol;
	const char *versions[MAX_VERSIONS];
};

static void name_version(struct tables *tables, uint64_t index, uint64_t name)
{
	if (index > VER_NDX_GLOBAL && index < MAX_VERSIONS && name < tables->names.length)
		tables->versions[index] = tables->names.data + name;
}

/* Each needed file has a list of the versions that are imported from it. Damage only ends it. */
static void read_needed_versions(const struct elf *elf, struct tables *tables)
{
	AUTO_BUFFER struct buffer needs = { 0 };
	size_t budget = MAX_VERSIONS;

	elf_read_section(elf, elf_section_of_type(elf, SHT_GNU_verneed), &needs, NULL);
	for (uint64_t at = 0, step = 1; step && budget; at += step) {
		struct cursor file = cursor_over(&needs, at + offsetof(Elf64_Verneed, vn_aux));

		for (uint64_t item = at, next = take(&file, 4); next && budget; budget--) {
			item += next;
			struct cursor in =
				cursor_over(&needs, item + offsetof(Elf64_Vernaux, vna_other));
			uint64_t index = take(&in, 2);

			name_version(tables, index, take(&in, 4));
			next = take(&in, 4);
		}
		step = take(&file, 4);
	}
}

/* Each definition holds its index, and points to its name and to the next definition. */
static bool read_versions(const struct elf *elf, struct tables *tables, struct error *error)
{
	AUTO_BUFFER struct buffer definitions = { 0 };

	if (!elf_read_section(elf, elf_section_of_type(elf, SHT_GNU_versym),
			      &tables->version_of_symbol, error) ||
	    !elf_read_section(elf, elf_section_of_type(elf, SHT_GNU_verdef), &definitions, error))
		return false;
	for (uint64_t at = 0, step = 1; step && at < definitions.length; at += step) {
		struct cursor in = cursor_over(&definitions, at + offsetof(Elf64_Verdef, vd_ndx));
		uint64_t index = take(&in, 2);

		take_bytes(&in, 6);
		struct cursor name_entry = cursor_over(&definitions, at + take(&in, 4));
		uint64_t name = take(&name_entry, 4);

		step = take(&in, 4);
		name_version(tables, index, name);
	}
	read_needed_versions(elf, tables);
	return true;
}

static Elf64_Sym take_symbol(struct cursor *in, size_t word)
{
	Elf64_Sym symbol = { .st_name = (uint32_t)take(in, 4) };

	if (word == 4) {
		symbol.st_value = take(in, 4);
		symbol.st_size = take(in, 4);
	}
	symbol.st_info = (uint8_t)take(in, 1);
	symbol.st_other = (uint8_t)take(in, 1);
	symbol.st_shndx = (uint16_t)take(in, 2);
	if (word == 8) {
		symbol.st_value = take(in, 8);
		symbol.st_size = take(in, 8);
	}
	return symbol;
}

/* Reads the string table as far as the symbols use it. */
static bool read_names(const struct elf *elf, const Elf64_Shdr *section, struct tables *tables,
		       struct error *error)
{
	Elf64_Shdr used = section ? *section : (Elf64_Shdr){ 0 };
	uint64_t last = 0;

	for (struct cursor in = cursor_over(&tables->entries, 0); in.left;) {
		uint64_t name = take_symbol(&in, elf->word).st_name;

		last = MAX(last, name);
	}
	used.sh_size = MIN(used.sh_size, last + MAX_LAST_NAME);
	return elf_read_section(elf, &used, &tables->names, error);
}

/* Symbols of files and sections, and thread-local and absolute ones, name no address. */
static bool names_an_address(const Elf64_Sym *entry)
{
	unsigned type = ELF64_ST_TYPE(entry->st_info);

	return entry->st_shndx != SHN_ABS && type != STT_FILE && type != STT_SECTION &&
	       type != STT_TLS;
}

static bool is_in_code(const struct elf *elf, const Elf64_Sym *entry)
{
	uint64_t file_offset;

	/* Without section headers, a symbol's section number means nothing. */
	if (!elf->header.e_shoff)
		return elf_file_offset(elf, entry->st_value, PF_X, &file_offset);
	return entry->st_shndx == SHN_XINDEX ||
	       (entry->st_shndx < elf->section_count &&
		(elf->sections[entry->st_shndx].sh_flags & SHF_EXECINSTR));
}

static enum symbol_kind kind_of(const struct elf *elf, const Elf64_Sym *entry)
{
	unsigned type = ELF64_ST_TYPE(entry->st_info);

	/* An imported function can have a value too: the address of its PLT entry. */
	if (entry->st_shndx == SHN_UNDEF)
		return SYMBOL_IMPORTED;
	if (type == STT_OBJECT || !is_in_code(elf, entry))
		return SYMBOL_DATA;
	if (type == STT_GNU_IFUNC)
		return SYMBOL_IFUNC;
	return type == STT_FUNC ? SYMBOL_FUNCTION : SYMBOL_LABEL;
}

/* In .symtab a version is part of the name: "@@" marks the default one, "@" an old one. */
static void split_version(struct symtab *symtab, struct symbol *symbol, const char *at_sign)
{
	symbol->length = (uint32_t)(at_sign - symbol->name);
	symbol->name = strings_take(&symtab->storage, text_slice(symbol->name, symbol->length));
	symbol->is_old_version = at_sign[1] != '@';
	symbol->version = at_sign + (symbol->is_old_version ? 1 : 2);
}

static bool add_symbols(struct symtab *symtab, const struct elf *elf, const struct tables *tables,
			bool from_debug_file)
{
	struct cursor in = cursor_over(&tables->entries, 0),
		      versions = cursor_over(&tables->version_of_symbol, 0);
	/* Names may share their endings, but not so much that reading them takes for ever. */
	size_t budget = 16 * tables->names.length + MIB;
	bool is_go = elf_is_go(elf);

	while (in.left) {
		Elf64_Sym entry = take_symbol(&in, elf->word);
		uint64_t version = take(&versions, 2), index = version & ~(uint64_t)HIDDEN_VERSION;

		if (in.failed || entry.st_name > tables->names.length)
			return false;
		struct symbol symbol = {
			.name = tables->names.data + entry.st_name,
			.version = index < MAX_VERSIONS ? tables->versions[index] : NULL,
			.vaddr = entry.st_value,
			.size = entry.st_size,
			.kind = (uint8_t)kind_of(elf, &entry),
			.is_local = ELF64_ST_BIND(entry.st_info) == STB_LOCAL,
			.is_old_version = version & HIDDEN_VERSION,
			.from_debug_file = from_debug_file,
		};
		const char *at_sign = strchrnul(symbol.name, is_go ? '\0' : '@');
		size_t length = at_sign - symbol.name + strlen(at_sign);

		if (length > budget)
			return false;
		budget -= length;
		/* arm64 marks the starts of code and data with "$x" and "$d". */
		if (!length || (*symbol.name == '$' && !symbol.size) || !names_an_address(&entry))
			continue;
		symbol.length = (uint32_t)length;
		if (*at_sign && at_sign > symbol.name)
			split_version(symtab, &symbol, at_sign);
		symbol.is_thumb = elf->machine && elf->machine->has_thumb &&
				  symbol.kind <= SYMBOL_IFUNC && symbol.vaddr % 2;
		symbol.vaddr -= symbol.is_thumb;
		symbol.takes_stack_arguments = is_go && ends_with(symbol.name, ".abi0");
		*APPEND(symtab->items, symtab->count) = symbol;
	}
	return true;
}

bool symtab_add(struct symtab *symtab, const struct elf *elf, uint32_t type, bool from_debug_file,
		struct error *error)
{
	const Elf64_Shdr *section = elf_section_of_type(elf, type);
	struct tables tables = { 0 };
	bool added = elf_read_section(elf, section, &tables.entries, error) &&
		     read_names(elf, elf_linked_section(elf, section), &tables, error) &&
		     (type != SHT_DYNSYM || read_versions(elf, &tables, error)) &&
		     (add_symbols(symtab, elf, &tables, from_debug_file) ||
		      elf_corrupt(elf, "a symbol is not valid", error));

	strings_take(&symtab->storage, tables.names.data);
	buffer_free(&tables.entries);
	buffer_free(&tables.version_of_symbol);
	return added;
}

void symtab_free(struct symtab *symtab)
{
	free(symtab->items);
	strings_free(&symtab->storage);
	*symtab = (struct symtab){ 0 };
}

int compare_aliases(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t a_underscores = strspn(a, "_"), b_underscores = strspn(b, "_");

	if (a_underscores != b_underscores)
		return COMPARE(a_underscores, b_underscores);
	return a_length != b_length ? COMPARE(a_length, b_length) : strcmp(a, b);
}
