#include "elf/symtab.h"

enum { HIDDEN_VERSION = 0x8000, MAX_VERSIONS = 1024 };

struct tables {
	struct buffer entries, names, version_of_symbol;
	const char *versions[MAX_VERSIONS];
};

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
		if (index > VER_NDX_GLOBAL && index < MAX_VERSIONS && name < tables->names.length)
			tables->versions[index] = tables->names.data + name;
	}
	return true;
}

static Elf64_Sym take_symbol(struct cursor *in, size_t word)
{
	struct cursor entry = take_bytes(in, word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
	union {
		Elf64_Sym wide;
		Elf32_Sym narrow;
	} as = { 0 };

	if (!entry.failed)
		memcpy(&as, entry.at, entry.left);
	return word == 8 ? as.wide
			 : (Elf64_Sym){ as.narrow.st_name,  as.narrow.st_info,	as.narrow.st_other,
					as.narrow.st_shndx, as.narrow.st_value, as.narrow.st_size };
}

/* False for what names no address: files, sections, thread-local and absolute symbols. */
static bool classify(const struct elf *elf, const Elf64_Sym *entry, uint8_t *kind)
{
	unsigned type = ELF64_ST_TYPE(entry->st_info);
	bool in_code = entry->st_shndx == SHN_XINDEX ||
		       (entry->st_shndx < elf->section_count &&
			(elf->sections[entry->st_shndx].sh_flags & SHF_EXECINSTR));

	/* An imported function can have a value too: the address of its PLT entry. */
	if (entry->st_shndx == SHN_UNDEF)
		*kind = SYMBOL_IMPORTED;
	else if (!in_code || type == STT_OBJECT)
		*kind = SYMBOL_DATA;
	else
		*kind = type == STT_FUNC	? SYMBOL_FUNCTION
			: type == STT_GNU_IFUNC ? SYMBOL_IFUNC
						: SYMBOL_LABEL;
	return entry->st_shndx != SHN_ABS && type != STT_FILE && type != STT_SECTION &&
	       type != STT_TLS;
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
		if (!length || (*symbol.name == '$' && !symbol.size) ||
		    !classify(elf, &entry, &symbol.kind))
			continue;
		symbol.length = (uint32_t)length;
		if (*at_sign && at_sign > symbol.name)
			split_version(symtab, &symbol, at_sign);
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
	bool added =
		elf_read_section(elf, section, &tables.entries, error) &&
		elf_read_section(elf, elf_linked_section(elf, section), &tables.names, error) &&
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
