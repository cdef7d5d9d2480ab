/* Separate debug files: by build id or by .gnu_debuglink, and never of another build. */
#include "binary/binary.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* Build ids can be set by hand, so two programs may share one. */
static bool has_same_layout(const struct elf *a, const struct elf *b)
{
	const Elf64_Shdr *first = elf_section(a, ".text"), *second = elf_section(b, ".text");

	return a->header.e_machine == b->header.e_machine &&
	       a->header.e_entry == b->header.e_entry &&
	       (!first ||
		(second && first->sh_addr == second->sh_addr && first->sh_size == second->sh_size));
}

static bool is_same_build(const struct elf *elf, const struct elf *debug, uint32_t crc)
{
	if (!has_same_layout(elf, debug))
		return false;
	return *elf->build_id ? strcmp(elf->build_id, debug->build_id) == 0
			      : elf_has_checksum(debug, crc);
}

static void try_file(struct binary *binary, const struct root *root, const char *path, uint32_t crc)
{
	const struct elf *elf = &binary->elf;
	int fd = binary->debug.path ? -1 : root_open_file(root, path, NULL);
	struct elf debug;

	if (fd < 0 || !elf_open(&debug, fd, path, NULL))
		return;
	bool useful =
		!same_inode(&debug.file, &elf->file) && elf_section_of_type(&debug, SHT_SYMTAB);

	if (useful && is_same_build(elf, &debug, crc)) {
		binary->debug = debug;
		return;
	}
	if (useful && !binary->wrong_debug_file)
		binary->wrong_debug_file = text_copy(path);
	elf_close(&debug);
}

/* The section holds a file name, padding to four bytes, and the file's CRC-32. */
static void try_link(struct binary *binary)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_ROOT, "" } };
	AUTO_BUFFER struct buffer link = { 0 };

	if (!elf_read_section(&binary->elf, elf_section(&binary->elf, ".gnu_debuglink"), &link,
			      NULL) ||
	    !*link.data || strchr(link.data, '/'))
		return;
	struct cursor after_name = cursor_over(&link, (strlen(link.data) + 4) & ~(size_t)3);
	uint32_t crc = (uint32_t)take(&after_name, 4);
	AUTO_FREE char *directory = directory_name(binary->elf.path);

	for (size_t i = 0; i < LENGTH(places); i++) {
		AUTO_FREE char *path =
			text_format("%s%s%s%s", places[i][0], directory, places[i][1], link.data);

		try_file(binary, &binary->root, path, crc);
	}
	/* A package may have filed it under the path from before /lib and /bin led into /usr. */
	AUTO_FREE char *unmerged =
		starts_with(directory, "/usr/")
			? text_format(DEBUG_ROOT "%s%s", directory + strlen("/usr"), link.data)
			: NULL;

	if (unmerged)
		try_file(binary, &binary->root, unmerged, crc);
}

void binary_find_debug_file(struct binary *binary)
{
	const char *id = binary->elf.build_id;

	if (binary->looked_for_debug)
		return;
	binary->looked_for_debug = true;
	AUTO_FREE char *by_id =
		*id ? text_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2) : NULL;

	if (by_id)
		try_file(binary, &binary->root, by_id, 0);
	try_link(binary);
	/* Our own root is searched only by build id: a container does not get to name our files. */
	if (by_id && binary->root.fd >= 0)
		try_file(binary, &OWN_ROOT, by_id, 0);
}
