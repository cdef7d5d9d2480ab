/*
 * A program runs without section headers, and sstrip and packers remove them. The loader finds its
 * tables through the segments instead. Here those tables are described as sections, so that the
 * rest of lib/elf needs no second way to read them.
 */
#include "elf/elf.h"

/* These sections come first, so that the others can link to them. */
enum { NO_SECTION, NAMES_SECTION, SYMBOLS_SECTION };

/* How every linker encodes the pointer in .eh_frame_hdr: 4 signed bytes, relative to itself. */
enum { RELATIVE_INT32 = 0x1b };

static const Elf64_Phdr *find_segment(const struct elf *elf, uint32_t type)
{
	FOR_EACH(const Elf64_Phdr *, segment, elf->segments, elf->segment_count)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

/* A table ends with its segment at the latest. One that is not in the file is empty. */
static Elf64_Shdr table_at(const struct elf *elf, uint64_t vaddr, uint64_t size)
{
	Elf64_Shdr table = { .sh_addr = vaddr, .sh_flags = SHF_ALLOC };

	FOR_EACH(const Elf64_Phdr *, segment, elf->segments, elf->segment_count) {
		uint64_t inside = vaddr - segment->p_vaddr;

		if (vaddr && segment->p_type == PT_LOAD && inside < segment->p_filesz) {
			table.sh_offset = segment->p_offset + inside;
			table.sh_size = MIN(size, segment->p_filesz - inside);
		}
	}
	return table;
}

static void add_section(struct elf *elf, const char *name, uint32_t type, uint32_t link,
			Elf64_Shdr table)
{
	table.sh_name = (uint32_t)elf->section_names.length;
	table.sh_type = table.sh_size ? type : SHT_NULL;
	table.sh_link = link;
	buffer_add(&elf->section_names, name, strlen(name) + 1);
	*APPEND(elf->sections, elf->section_count) = table;
}

/* The number at `vaddr`, or `otherwise` if it cannot be read. */
static uint32_t number_at(const struct elf *elf, uint64_t vaddr, uint32_t otherwise)
{
	uint64_t file_offset;
	uint32_t number;

	if (!elf_file_offset(elf, vaddr, 0, &file_offset) ||
	    !read_at(elf->fd, &number, sizeof(number), file_offset))
		return otherwise;
	return number;
}

/*
 * The GNU hash table has four numbers, a Bloom filter, the first symbol of each bucket, and a word
 * for each symbol from some index on. The word of a bucket's last symbol is odd.
 */
static uint64_t count_by_gnu_hash(const struct elf *elf, uint64_t vaddr)
{
	enum { MAX_CHAIN = 4096 };
	uint64_t size = 4 * (uint64_t)number_at(elf, vaddr, 0),
		 first_hashed = number_at(elf, vaddr + 4, 0), last = 0;
	Elf64_Shdr buckets =
		table_at(elf, vaddr + 16 + number_at(elf, vaddr + 8, 0) * elf->word, size);
	AUTO_BUFFER struct buffer bytes = { 0 };

	elf_read_section(elf, &buckets, &bytes, NULL);
	for (struct cursor in = cursor_over(&bytes, 0); in.left;) {
		uint64_t first = take(&in, 4);

		last = MAX(last, first);
	}
	if (last < first_hashed)
		return first_hashed;
	uint64_t chain = buckets.sh_addr + size + 4 * (last - first_hashed), length = 0;

	while (length < MAX_CHAIN && number_at(elf, chain + 4 * length, 1) % 2 == 0)
		length++;
	return last + length + 1;
}

/* Only the hash tables tell how many symbols there are. */
static uint64_t count_symbols(const struct elf *elf, const struct buffer *dynamic)
{
	uint64_t hash = dynamic_value(dynamic, elf->word, DT_HASH),
		 gnu_hash = dynamic_value(dynamic, elf->word, DT_GNU_HASH);

	if (hash)
		return number_at(elf, hash + 4, 0);
	return gnu_hash ? count_by_gnu_hash(elf, gnu_hash) : 0;
}

static void imply_dynamic_sections(struct elf *elf, const Elf64_Phdr *segment)
{
	enum { MAX_VERSION_BYTES = 65536, MAX_DYNAMIC_BYTES = MIB };
	Elf64_Shdr section =
		table_at(elf, segment->p_vaddr, MIN(segment->p_filesz, MAX_DYNAMIC_BYTES));
	AUTO_BUFFER struct buffer dynamic = { 0 };

	elf_read_section(elf, &section, &dynamic, NULL);
	uint64_t count = count_symbols(elf, &dynamic),
		 symbol_size = elf->word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	uint32_t plt_type =
		dynamic_value(&dynamic, elf->word, DT_PLTREL) == DT_RELA ? SHT_RELA : SHT_REL;
	const struct {
		const char *name;
		uint32_t type, link;
		uint64_t tag, size;
	} tables[] = {
		{ ".dynstr", SHT_STRTAB, NO_SECTION, DT_STRTAB,
		  dynamic_value(&dynamic, elf->word, DT_STRSZ) },
		{ ".dynsym", SHT_DYNSYM, NAMES_SECTION, DT_SYMTAB, count * symbol_size },
		{ ".gnu.version", SHT_GNU_versym, SYMBOLS_SECTION, DT_VERSYM, count * 2 },
		{ ".gnu.version_d", SHT_GNU_verdef, NAMES_SECTION, DT_VERDEF, MAX_VERSION_BYTES },
		{ ".gnu.version_r", SHT_GNU_verneed, NAMES_SECTION, DT_VERNEED, MAX_VERSION_BYTES },
		{ ".rela.dyn", SHT_RELA, SYMBOLS_SECTION, DT_RELA,
		  dynamic_value(&dynamic, elf->word, DT_RELASZ) },
		{ ".rel.dyn", SHT_REL, SYMBOLS_SECTION, DT_REL,
		  dynamic_value(&dynamic, elf->word, DT_RELSZ) },
		{ ".rela.plt", plt_type, SYMBOLS_SECTION, DT_JMPREL,
		  dynamic_value(&dynamic, elf->word, DT_PLTRELSZ) },
	};

	add_section(elf, "", SHT_NULL, NO_SECTION, (Elf64_Shdr){ 0 });
	for (size_t i = 0; i < LENGTH(tables); i++)
		add_section(elf, tables[i].name, tables[i].type, tables[i].link,
			    table_at(elf, dynamic_value(&dynamic, elf->word, tables[i].tag),
				     tables[i].size));
	add_section(elf, ".dynamic", SHT_DYNAMIC, NAMES_SECTION, section);
}

/* The header has a version, three encodings, and a pointer to the table, which marks its end. */
static void imply_unwind_section(struct elf *elf, const Elf64_Phdr *header)
{
	uint64_t pointer = header->p_vaddr + 4,
		 vaddr = pointer + sign_extend(number_at(elf, pointer, 0), 32);

	if ((uint8_t)(number_at(elf, header->p_vaddr, 0) >> 8) == RELATIVE_INT32)
		add_section(elf, ".eh_frame", SHT_PROGBITS, NO_SECTION,
			    table_at(elf, vaddr, UINT64_MAX));
}

void elf_imply_sections(struct elf *elf)
{
	const Elf64_Phdr *dynamic = find_segment(elf, PT_DYNAMIC),
			 *unwind_header = find_segment(elf, PT_GNU_EH_FRAME);

	if (dynamic)
		imply_dynamic_sections(elf, dynamic);
	if (unwind_header)
		imply_unwind_section(elf, unwind_header);
}
