/* Sums over all of a file's bytes. Reading a hole takes time too, so zeros have a lower limit. */
#include "elf/elf.h"

/* The size of a chunk is part of a fingerprint's value. */
enum { CHUNK = 65536, MAX_ZEROS = 256 * MIB, MAX_CHECKSUMMED = 1024 * MIB };
#define MAX_FINGERPRINTED (4096 * (uint64_t)MIB)

struct reading {
	struct buffer chunk;
	uint64_t at, total, zeros;
};

/* Reads the next chunk before `end`. False at the end, on failure and at a limit. */
static bool read_on(const struct elf *elf, struct reading *reading, uint64_t end)
{
	struct buffer *chunk = &reading->chunk;

	if (reading->at >= end || reading->total >= MAX_FINGERPRINTED ||
	    reading->zeros >= MAX_ZEROS ||
	    !elf_read(elf, reading->at, MIN(end - reading->at, CHUNK), chunk, NULL))
		return false;
	reading->at += chunk->length;
	reading->total += chunk->length;
	/* A chunk counts as empty if half of it is, or one byte in each would defeat the limit. */
	if (is_all_zeros(chunk->data, chunk->length / 2) ||
	    is_all_zeros(chunk->data + chunk->length / 2, chunk->length / 2))
		reading->zeros += chunk->length;
	return true;
}

static uint64_t hash_part(uint64_t hash, const struct elf *elf, struct reading *reading,
			  uint64_t start, uint64_t end)
{
	reading->at = start;
	while (read_on(elf, reading, end))
		hash = hash_bytes(hash, reading->chunk.data, reading->chunk.length);
	return hash;
}

uint64_t elf_fingerprint(const struct elf *elf)
{
	const Elf64_Ehdr *header = &elf->header;
	struct reading reading = { .at = sizeof(Elf64_Ehdr) };
	uint64_t hash = 0;

	/* The headers are left out: they say where the sections are, which stripping changes. */
	if (header->e_phoff <= sizeof(Elf64_Ehdr))
		reading.at = header->e_phoff + elf->segment_count * header->e_phentsize;
	FOR_EACH(const Elf64_Phdr *, segment, elf->segments, elf->segment_count) {
		if (segment->p_type != PT_LOAD)
			continue;
		hash = hash_bytes(hash, &segment->p_vaddr, sizeof(segment->p_vaddr));
		hash = hash_part(hash, elf, &reading, MAX(reading.at, segment->p_offset),
				 segment->p_offset + segment->p_filesz);
	}
	buffer_free(&reading.chunk);
	return hash;
}

/* DWARF is most of a debug file, and we read none of it but the frame table. */
static bool is_unloaded_table(const struct elf *elf, const Elf64_Shdr *section)
{
	const char *name = section->sh_name < elf->section_names.length
				   ? elf->section_names.data + section->sh_name
				   : "";

	return section->sh_type != SHT_NOBITS && !(section->sh_flags & SHF_ALLOC) &&
	       (!starts_with(name, ".debug_") || strcmp(name, ".debug_frame") == 0);
}

uint64_t elf_table_digest(const struct elf *elf)
{
	const Elf64_Ehdr *header = &elf->header;
	struct reading reading = { 0 };
	uint64_t hash = hash_part(elf->file.st_size, elf, &reading, 0, sizeof(*header));

	hash = hash_part(hash, elf, &reading, header->e_phoff,
			 header->e_phoff + elf->segment_count * header->e_phentsize);
	if (header->e_shoff)
		hash = hash_part(hash, elf, &reading, header->e_shoff,
				 header->e_shoff + elf->section_count * header->e_shentsize);
	FOR_EACH(const Elf64_Shdr *, section, elf->sections, elf->section_count)
		if (header->e_shoff && is_unloaded_table(elf, section))
			hash = hash_part(hash, elf, &reading, section->sh_offset,
					 section->sh_offset + section->sh_size);
	buffer_free(&reading.chunk);
	return hash;
}

bool elf_has_checksum(const struct elf *elf, uint32_t crc)
{
	uint64_t size = elf->file.st_size;
	uint32_t table[256], sum = UINT32_MAX;
	struct reading reading = { 0 };

	if (size > MAX_CHECKSUMMED)
		return false;
	for (uint32_t i = 0; i < LENGTH(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	while (read_on(elf, &reading, size))
		for (size_t i = 0; i < reading.chunk.length; i++)
			sum = sum >> 8 ^ table[(sum ^ (uint8_t)reading.chunk.data[i]) & 0xff];
	buffer_free(&reading.chunk);
	return reading.at == size && ~sum == crc;
}
