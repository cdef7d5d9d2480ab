/* Notes: the build id, and the sites of SDT markers. */
#include "elf/elf.h"

enum { SDT_NOTE = 3, MAX_NOTE_AREAS = 32, MAX_NOTE_AREA = MIB };

static struct cursor take_padded(struct cursor *notes, uint64_t size)
{
	struct cursor part = take_bytes(notes, size);

	take_bytes(notes, MIN(-size & 3, notes->left));
	return part;
}

bool note_next(struct cursor *notes, struct note *note)
{
	if (!notes->left)
		return false;
	uint64_t owner_size = take(notes, 4), content_size = take(notes, 4);

	note->type = take(notes, 4);
	struct cursor owner = take_padded(notes, owner_size);

	note->owner = take_string(&owner);
	note->content = take_padded(notes, content_size);
	return !notes->failed;
}

static void look_for_build_id(struct elf *elf, uint64_t file_offset, uint64_t size)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct note note;

	if (*elf->build_id ||
	    !elf_read_table(elf, file_offset, MIN(size, MAX_NOTE_AREA), &bytes, NULL))
		return;
	for (struct cursor notes = cursor_over(&bytes, 0);
	     !*elf->build_id && note_next(&notes, &note);)
		if (note.type == NT_GNU_BUILD_ID && strcmp(note.owner, "GNU") == 0 &&
		    note.content.left <= MAX_BUILD_ID)
			for (size_t i = 0; i < note.content.left; i++)
				sprintf(elf->build_id + 2 * i, "%02x", note.content.at[i]);
}

/* The note may lie outside every segment, and the sections may have been stripped. */
void elf_find_build_id(struct elf *elf)
{
	size_t areas = 0;

	FOR_EACH(const Elf64_Shdr *, section, elf->sections, elf->section_count) {
		if (section->sh_type == SHT_NOTE && areas < MAX_NOTE_AREAS) {
			look_for_build_id(elf, section->sh_offset, section->sh_size);
			areas++;
		}
	}
	areas = 0;
	FOR_EACH(const Elf64_Phdr *, segment, elf->segments, elf->segment_count) {
		if (segment->p_type == PT_NOTE && areas < MAX_NOTE_AREAS) {
			look_for_build_id(elf, segment->p_offset, segment->p_filesz);
			areas++;
		}
	}
}

static int by_marker(const void *left, const void *right)
{
	const struct sdt_note *a = left, *b = right;
	int order = strcmp(a->provider, b->provider);

	if (!order)
		order = strcmp(a->name, b->name);
	if (!order)
		order = COMPARE(a->vaddr, b->vaddr);
	/* The providers lie in one buffer, so equal notes keep the file's order. */
	return order ? order : COMPARE(a->provider, b->provider);
}

/* A note holds three addresses (site, .stapsdt.base, semaphore), then three strings. */
bool elf_read_sdt_notes(const struct elf *elf, struct sdt_notes *notes, struct error *error)
{
	const Elf64_Shdr *base_section = elf_section(elf, ".stapsdt.base");
	struct note note;

	if (!elf_read_section(elf, elf_section(elf, ".note.stapsdt"), &notes->bytes, error))
		return false;
	struct cursor in = cursor_over(&notes->bytes, 0);

	while (note_next(&in, &note)) {
		if (note.type != SDT_NOTE || strcmp(note.owner, "stapsdt") != 0)
			continue;
		struct sdt_note site = { .vaddr = take(&note.content, elf->word) };
		uint64_t base = take(&note.content, elf->word);
		/*
		 * prelink moves a file but not its notes. A linker that drops the section leaves
		 * base 0.
		 */
		uint64_t shift = base && base_section ? base_section->sh_addr - base : 0;

		site.semaphore_vaddr = take(&note.content, elf->word);
		site.provider = take_string(&note.content);
		site.name = take_string(&note.content);
		site.operands = note.content.left ? take_string(&note.content) : "";
		site.vaddr += shift;
		site.semaphore_vaddr += site.semaphore_vaddr ? shift : 0;
		in.failed |= note.content.failed;
		if (!in.failed)
			*APPEND(notes->items, notes->count) = site;
	}
	sort(notes->items, notes->count, sizeof(*notes->items), by_marker);
	return !in.failed || elf_corrupt(elf, "a marker's note is incomplete", error);
}

void sdt_notes_free(struct sdt_notes *notes)
{
	free(notes->items);
	buffer_free(&notes->bytes);
	*notes = (struct sdt_notes){ 0 };
}
