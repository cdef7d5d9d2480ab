#include "elf/elf.h"

/* The largest real tables are some tens of megabytes. */
enum { MAX_TABLE_MIB = 512, MAX_SEGMENTS = 256, MAX_SECTIONS = 1 << 17 };

/* A table is read in chunks. A file may have this many bytes of names for each section. */
enum { TABLE_CHUNK = 16384, NAME_BYTES_PER_SECTION = 256 };

bool elf_corrupt(const struct elf *elf, const char *what, struct error *error)
{
	errno = EBADMSG;
	return fail(error, "%s is truncated or corrupt: %s", elf->path, what);
}

static bool check_extent(const struct elf *elf, uint64_t file_offset, uint64_t size,
			 struct error *error)
{
	uint64_t file_size = elf->file.st_size;

	if (file_offset > file_size || size > file_size - file_offset)
		return elf_corrupt(elf, "a table lies past its end", error);
	if (size > MAX_TABLE_MIB * MIB)
		return fail(error, "%s has a table above the limit of %d MiB", elf->path,
			    MAX_TABLE_MIB);
	return true;
}

bool elf_read(const struct elf *elf, uint64_t file_offset, uint64_t size, struct buffer *bytes,
	      struct error *error)
{
	bytes->length = 0;
	if (!check_extent(elf, file_offset, size, error))
		return false;
	if (!read_at(elf->fd, buffer_reserve(bytes, (size_t)size), (size_t)size, file_offset))
		return fail_errno(error, "cannot read %s", elf->path);
	bytes->length = (size_t)size;
	bytes->data[size] = '\0';
	return true;
}

static bool exceeds(const struct elf *elf, int limit, const char *things, struct error *error)
{
	return fail(error, "%s has more %s than the limit of %d", elf->path, things, limit);
}

bool elf_read_table(const struct elf *elf, uint64_t file_offset, uint64_t size,
		    struct buffer *bytes, struct error *error)
{
	bytes->length = 0;
	if (!check_extent(elf, file_offset, size, error))
		return false;
	*buffer_reserve(bytes, 0) = '\0';
	while (bytes->length < size) {
		size_t length = (size_t)MIN(size - bytes->length, TABLE_CHUNK);
		char *chunk = buffer_reserve(bytes, length);

		if (!read_at(elf->fd, chunk, length, file_offset + bytes->length)) {
			bytes->length = 0;
			return fail_errno(error, "cannot read %s", elf->path);
		}
		/* The zeros may complete the table's last entry, so one chunk of them is kept. */
		bytes->length += length;
		chunk[length] = '\0';
		if (is_all_zeros(chunk, length))
			break;
	}
	return true;
}

bool elf_read_section(const struct elf *elf, const Elf64_Shdr *section, struct buffer *bytes,
		      struct error *error)
{
	if (!section || section->sh_type == SHT_NOBITS)
		return elf_read(elf, 0, 0, bytes, error);
	return elf_read_table(elf, section->sh_offset, section->sh_size, bytes, error);
}

static bool read_header(struct elf *elf, struct error *error)
{
	Elf64_Ehdr *header = &elf->header;
	uint8_t bytes[sizeof(*header)];
	ssize_t got = pread(elf->fd, bytes, sizeof(bytes), 0);
	struct cursor in = { bytes, MAX(got, 0), false };

	if (got < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0) {
		bool is_script = got > 2 && memcmp(bytes, "#!", 2) == 0;

		errno = ENOEXEC;
		return fail(error, "%s is not an ELF file%s", elf->path,
			    is_script ? " but a script; name its interpreter" : "");
	}
	take_bytes(&in, EI_NIDENT);
	if (in.failed || (bytes[EI_CLASS] != ELFCLASS32 && bytes[EI_CLASS] != ELFCLASS64))
		return elf_corrupt(elf, "its header is not valid", error);
	if (bytes[EI_DATA] != ELFDATA2LSB)
		return fail(error, "%s is not a little-endian ELF file", elf->path);
	elf->word = bytes[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	header->e_type = (uint16_t)take(&in, 2);
	header->e_machine = (uint16_t)take(&in, 2);
	elf->machine = machine_find(header->e_machine);
	take(&in, 4);
	header->e_entry = take(&in, elf->word);
	header->e_phoff = take(&in, elf->word);
	header->e_shoff = take(&in, elf->word);
	take(&in, 6);
	header->e_phentsize = (uint16_t)take(&in, 2);
	header->e_phnum = (uint16_t)take(&in, 2);
	header->e_shentsize = (uint16_t)take(&in, 2);
	header->e_shnum = (uint16_t)take(&in, 2);
	header->e_shstrndx = (uint16_t)take(&in, 2);
	return !in.failed || elf_corrupt(elf, "its header is incomplete", error);
}

static bool read_segments(struct elf *elf, struct error *error)
{
	size_t count = elf->header.e_phnum,
	       size = elf->word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (count > MAX_SEGMENTS)
		return exceeds(elf, MAX_SEGMENTS, "segments", error);
	if (count && elf->header.e_phentsize != size)
		return elf_corrupt(elf, "its segment table is not valid", error);
	if (!elf_read(elf, elf->header.e_phoff, count * size, &bytes, error))
		return false;
	for (struct cursor in = cursor_over(&bytes, 0); in.left;) {
		Elf64_Phdr *segment = APPEND(elf->segments, elf->segment_count);

		segment->p_type = (uint32_t)take(&in, 4);
		segment->p_flags = elf->word == 8 ? (uint32_t)take(&in, 4) : 0;
		segment->p_offset = take(&in, elf->word);
		segment->p_vaddr = take(&in, elf->word);
		segment->p_paddr = take(&in, elf->word);
		segment->p_filesz = take(&in, elf->word);
		segment->p_memsz = take(&in, elf->word);
		segment->p_flags |= elf->word == 4 ? (uint32_t)take(&in, 4) : 0;
		segment->p_align = take(&in, elf->word);
	}
	return true;
}

static bool read_section_table(struct elf *elf, uint64_t count, struct error *error)
{
	size_t size = elf->word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (count > MAX_SECTIONS)
		return exceeds(elf, MAX_SECTIONS, "sections", error);
	if (!count || elf->header.e_shentsize != size)
		return elf_corrupt(elf, "its section table is not valid", error);
	if (!elf_read_table(elf, elf->header.e_shoff, count * size, &bytes, error))
		return false;
	if (bytes.length < count * size)
		return elf_corrupt(elf, "its section table is mostly empty", error);
	elf->section_count = 0;
	for (struct cursor in = cursor_over(&bytes, 0); in.left;) {
		Elf64_Shdr *section = APPEND(elf->sections, elf->section_count);

		section->sh_name = (uint32_t)take(&in, 4);
		section->sh_type = (uint32_t)take(&in, 4);
		section->sh_flags = take(&in, elf->word);
		section->sh_addr = take(&in, elf->word);
		section->sh_offset = take(&in, elf->word);
		section->sh_size = take(&in, elf->word);
		section->sh_link = (uint32_t)take(&in, 4);
		section->sh_info = (uint32_t)take(&in, 4);
		section->sh_addralign = take(&in, elf->word);
		section->sh_entsize = take(&in, elf->word);
	}
	return true;
}

/* Numbers too large for the header are kept in the first section's entry. */
static bool read_sections(struct elf *elf, struct error *error)
{
	const Elf64_Ehdr *header = &elf->header;

	if (!header->e_shoff) {
		elf_imply_sections(elf);
		return true;
	}
	if (!read_section_table(elf, MAX(header->e_shnum, 1), error))
		return false;
	if (!header->e_shnum && !read_section_table(elf, elf->sections[0].sh_size, error))
		return false;
	size_t names =
		header->e_shstrndx == SHN_XINDEX ? elf->sections[0].sh_link : header->e_shstrndx;

	if (names >= elf->section_count)
		return elf_corrupt(elf, "its sections have no names", error);
	Elf64_Shdr needed = elf->sections[names];

	if (needed.sh_type != SHT_NOBITS &&
	    !check_extent(elf, needed.sh_offset, needed.sh_size, error))
		return false;
	needed.sh_size = MIN(needed.sh_size, elf->section_count * NAME_BYTES_PER_SECTION);
	return elf_read_section(elf, &needed, &elf->section_names, error);
}

bool elf_open(struct elf *elf, int fd, const char *path, struct error *error)
{
	*elf = (struct elf){ .fd = fd, .path = text_copy(path) };
	if (fstat(fd, &elf->file) != 0)
		fail_errno(error, "cannot read %s", path);
	else if (read_header(elf, error) && read_segments(elf, error) &&
		 read_sections(elf, error)) {
		elf_find_build_id(elf);
		return true;
	}
	int cause = errno;

	elf_close(elf);
	errno = cause;
	return false;
}

void elf_close(struct elf *elf)
{
	if (elf->path)
		close_variable(&elf->fd);
	free(elf->path);
	free(elf->segments);
	free(elf->sections);
	buffer_free(&elf->section_names);
	*elf = (struct elf){ 0 };
}

const Elf64_Shdr *elf_section(const struct elf *elf, const char *name)
{
	for (size_t i = 0; i < elf->section_count; i++)
		if (elf->sections[i].sh_name < elf->section_names.length &&
		    strcmp(elf->section_names.data + elf->sections[i].sh_name, name) == 0)
			return &elf->sections[i];
	return NULL;
}

const Elf64_Shdr *elf_section_of_type(const struct elf *elf, uint32_t type)
{
	for (size_t i = 0; i < elf->section_count; i++)
		if (elf->sections[i].sh_type == type)
			return &elf->sections[i];
	return NULL;
}

const Elf64_Shdr *elf_linked_section(const struct elf *elf, const Elf64_Shdr *section)
{
	return section && section->sh_link < elf->section_count ? &elf->sections[section->sh_link]
								: NULL;
}

static const Elf64_Phdr *find_segment(const struct elf *elf, uint64_t place, bool is_vaddr,
				      uint32_t flags)
{
	FOR_EACH(const Elf64_Phdr *, segment, elf->segments, elf->segment_count) {
		uint64_t inside = place - (is_vaddr ? segment->p_vaddr : segment->p_offset);

		if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
		    inside < segment->p_filesz &&
		    segment->p_offset + inside < (uint64_t)elf->file.st_size)
			return segment;
	}
	return NULL;
}

const Elf64_Phdr *elf_segment_at(const struct elf *elf, uint64_t vaddr, uint32_t flags)
{
	return find_segment(elf, vaddr, true, flags);
}

bool elf_file_offset(const struct elf *elf, uint64_t vaddr, uint32_t flags, uint64_t *file_offset)
{
	const Elf64_Phdr *segment = elf_segment_at(elf, vaddr, flags);

	if (segment)
		*file_offset = vaddr - segment->p_vaddr + segment->p_offset;
	return segment;
}

bool elf_vaddr(const struct elf *elf, uint64_t file_offset, uint32_t flags, uint64_t *vaddr)
{
	const Elf64_Phdr *segment = find_segment(elf, file_offset, false, flags);

	if (segment)
		*vaddr = file_offset - segment->p_offset + segment->p_vaddr;
	return segment;
}

bool elf_is_debug_file(const struct elf *elf)
{
	const Elf64_Shdr *text = elf_section(elf, ".text");

	return text && text->sh_type == SHT_NOBITS;
}
