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
		reading.at = MAX(reading.at, segment->p_offset);
		while (read_on(elf, &reading, segment->p_offset + segment->p_filesz))
			hash = hash_bytes(hash, reading.chunk.data, reading.chunk.length);
	}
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
