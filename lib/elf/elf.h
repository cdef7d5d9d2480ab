/*
 * lib/elf reads little-endian ELF files, which may be hostile. elf_open() reads the headers, and
 * each other table is read when it is asked for: notes and relocations here, symbols in symtab.h,
 * and the unwind table in unwind.h. 32-bit structures are widened to their 64-bit form.
 *
 * Nothing is mapped: a mapping would show other tracers' breakpoints, and would crash us if the
 * file shrank.
 */
#pragma once

#include "arch/arch.h"
#include "base/cursor.h"

#include <elf.h>

enum { MAX_BUILD_ID = 64, BUILD_ID_SIZE = 2 * MAX_BUILD_ID + 1 };

struct elf {
	int fd;
	char *path; /* for messages */
	struct stat file;
	size_t word;		       /* 4 or 8 */
	const struct machine *machine; /* NULL if it is built for one that we do not know */
	Elf64_Ehdr header;
	Elf64_Phdr *segments;
	Elf64_Shdr *sections; /* if the file has none, those that its segments imply */
	size_t segment_count, section_count;
	struct buffer section_names;
	char build_id[BUILD_ID_SIZE]; /* in hex; empty if there is none */
};

/* Takes over `fd`, and closes it on failure. errno is ENOEXEC if this is no ELF file at all. */
bool elf_open(struct elf *elf, int fd, const char *path, struct error *error);
void elf_close(struct elf *elf);
bool elf_corrupt(const struct elf *elf, const char *what, struct error *error);

/* The bytes get a NUL after them. */
bool elf_read(const struct elf *elf, uint64_t file_offset, uint64_t size, struct buffer *bytes,
	      struct error *error);

/*
 * As elf_read(), but the table ends where a long run of zeros begins. No real table holds one,
 * whereas a sparse file can claim gigabytes of them for free.
 */
bool elf_read_table(const struct elf *elf, uint64_t file_offset, uint64_t size,
		    struct buffer *bytes, struct error *error);

/* Reads a section as a table. A NULL section, or one without bytes in the file, is empty. */
bool elf_read_section(const struct elf *elf, const Elf64_Shdr *section, struct buffer *bytes,
		      struct error *error);
const Elf64_Shdr *elf_section(const struct elf *elf, const char *name);
const Elf64_Shdr *elf_section_of_type(const struct elf *elf, uint32_t type);
const Elf64_Shdr *elf_linked_section(const struct elf *elf, const Elf64_Shdr *section);

/* The load segment that holds the address and has all `flags` (PF_X, PF_W), or NULL. */
const Elf64_Phdr *elf_segment_at(const struct elf *elf, uint64_t vaddr, uint32_t flags);

/* Both convert through such a segment. */
bool elf_file_offset(const struct elf *elf, uint64_t vaddr, uint32_t flags, uint64_t *file_offset);
bool elf_vaddr(const struct elf *elf, uint64_t file_offset, uint32_t flags, uint64_t *vaddr);

/* Whether its code was left out, as objcopy --only-keep-debug does. */
bool elf_is_debug_file(const struct elf *elf);

/* digest.c: these give up on a file that is huge or mostly empty, so they take a few seconds. */

/* A hash of what gets loaded, which stripping does not change. */
uint64_t elf_fingerprint(const struct elf *elf);

/* A hash of the rest of what we read: the headers, and the tables that are not loaded. */
uint64_t elf_table_digest(const struct elf *elf);

/* Whether the whole file has this CRC-32, as .gnu_debuglink gives it. */
bool elf_has_checksum(const struct elf *elf, uint32_t crc);

/* implied.c */

/* Gives a file without section headers the sections that the loader finds through its segments. */
void elf_imply_sections(struct elf *elf);

/* notes.c */

struct note {
	uint64_t type;
	const char *owner;
	struct cursor content;
};

bool note_next(struct cursor *notes, struct note *note);
void elf_find_build_id(struct elf *elf);

/* One site of an SDT marker. */
struct sdt_note {
	const char *provider, *name, *operands;
	uint64_t vaddr, semaphore_vaddr;
};

/* The items are sorted by provider, name and address. */
struct sdt_notes {
	struct sdt_note *items;
	size_t count;
	struct buffer bytes;
};

bool elf_read_sdt_notes(const struct elf *elf, struct sdt_notes *notes, struct error *error);
void sdt_notes_free(struct sdt_notes *notes);

/* dynamic.c */

/* Goes on through a dynamic section to the next entry with this tag. */
bool dynamic_find(struct cursor *entries, size_t word, uint64_t tag, uint64_t *value);

/* The value of the first such entry, or 0. */
uint64_t dynamic_value(const struct buffer *entries, size_t word, uint64_t tag);

/* The strings of the dynamic section's entries with this tag, such as DT_NEEDED. */
struct strings elf_dynamic_strings(const struct elf *elf, uint64_t tag);

struct relocation_entry {
	uint64_t vaddr, type, symbol_index, addend;
};

/* Start with only `elf` set. */
struct relocation_reader {
	const struct elf *elf;
	size_t next_section, sections_read;
	struct buffer bytes;
	struct cursor in;
	bool has_addends;
};

/* Steps through all the relocations that the loader reads. Go on until it returns false. */
bool relocation_next(struct relocation_reader *reader, struct relocation_entry *entry);

/* A slot that the loader fills with the address of a symbol, or with an IFUNC resolver's choice. */
struct relocation {
	uint64_t vaddr;
	const char *name; /* NULL if the slot has a resolver */
	uint64_t resolver_vaddr;
};

struct relocations {
	struct relocation *items;
	size_t count;
	struct buffer names;
};

/* A damaged table gives fewer, and is no error. */
void elf_read_relocations(const struct elf *elf, struct relocations *relocations);
void relocations_free(struct relocations *relocations);

/* Fills in the pointers among `bytes`, which lie at `vaddr`, that the linker left to the loader. */
void elf_relocate(const struct elf *elf, uint64_t vaddr, struct buffer *bytes);

/* What the loader added to the file's addresses, if this mapping of the file holds that segment. */
static inline uint64_t load_bias(const Elf64_Phdr *segment, uint64_t start, uint64_t file_offset)
{
	return start - file_offset + segment->p_offset - segment->p_vaddr;
}
