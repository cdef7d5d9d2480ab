#include "binary/binary.h"

#include <sys/vfs.h>

#define OVERLAYFS_MAGIC 0x794c7630

struct binary *binary_adopt(int fd, const char *path, const struct root *root, struct error *error)
{
	struct elf elf;

	if (!elf_open(&elf, fd, path, error))
		return NULL;
	struct binary *binary = allocate(1, sizeof(*binary));

	binary->elf = elf;
	binary->root =
		(struct root){ .pid = root->pid,
			       .fd = root->fd < 0 ? -1 : fcntl(root->fd, F_DUPFD_CLOEXEC, 0) };
	/* With no descriptor left for the root, ours must not stand in for it. */
	binary->looked_for_debug = root->fd >= 0 && binary->root.fd < 0;
	return binary;
}

struct binary *binary_open(const struct root *root, const char *path, struct error *error)
{
	AUTO_FREE char *canonical = NULL;
	int fd = root_open_file(root, path, &canonical);

	if (fd >= 0)
		return binary_adopt(fd, canonical, root, error);
	if (root->fd >= 0)
		fail(error, "cannot open %s in the root of process %d: %s", path, root->pid,
		     describe_open_error(errno));
	else
		fail(error, "cannot open %s: %s", path, describe_open_error(errno));
	return NULL;
}

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	elf_close(&binary->elf);
	elf_close(&binary->debug);
	root_close(&binary->root);
	symtab_free(&binary->symtab);
	symtab_free(&binary->stubs);
	unwind_free(&binary->unwind);
	map_free_with_values(&binary->ways);
	ranges_free(&binary->by_address);
	free(binary->wrong_debug_file);
	free(binary);
}

void binary_close_files(struct binary *binary)
{
	close_variable(&binary->elf.fd);
	if (binary->debug.path)
		close_variable(&binary->debug.fd);
	binary->elf.fd = binary->debug.fd = -1;
	root_close(&binary->root);
	binary->looked_for_debug = true;
}

static bool is_on_overlay(const struct binary *binary)
{
	struct statfs system;

	return fstatfs(binary->elf.fd, &system) == 0 && system.f_type == OVERLAYFS_MAGIC;
}

/*
 * Each overlay gives a layer's file a device of its own, and may set high bits of its inode number.
 */
bool binary_is_same(const struct binary *a, const struct binary *b)
{
	const struct stat *first = &a->elf.file, *second = &b->elf.file;

	return same_inode(first, second) || ((uint32_t)first->st_ino == (uint32_t)second->st_ino &&
					     first->st_size == second->st_size &&
					     first->st_ctim.tv_sec == second->st_ctim.tv_sec &&
					     first->st_ctim.tv_nsec == second->st_ctim.tv_nsec &&
					     (is_on_overlay(a) || is_on_overlay(b)));
}

struct binary *binaries_add(struct binaries *list, struct binary *binary)
{
	for (size_t i = 0; binary && i < list->count; i++) {
		if (binary_is_same(list->items[i], binary)) {
			if (list->items[i] != binary)
				binary_free(binary);
			return list->items[i];
		}
	}
	if (binary)
		*APPEND(list->items, list->count) = binary;
	return binary;
}

void binaries_free(struct binaries *list)
{
	for (size_t i = 0; i < list->count; i++)
		binary_free(list->items[i]);
	free(list->items);
	*list = (struct binaries){ 0 };
}

static bool has_table(const struct elf *elf, uint32_t type)
{
	return elf_section_of_type(elf, type) != NULL;
}

bool binary_is_stripped(struct binary *binary)
{
	if (has_table(&binary->elf, SHT_SYMTAB))
		return false;
	binary_find_debug_file(binary);
	return !binary->debug.path;
}

const char *binary_symbol_source(struct binary *binary)
{
	if (!binary_is_stripped(binary))
		return has_table(&binary->elf, SHT_SYMTAB) ? "symtab" : "debug";
	if (elf_is_go(&binary->elf))
		return "gopclntab";
	return has_table(&binary->elf, SHT_DYNSYM) ? "dynsym" : "none";
}

bool binary_read_symbols(struct binary *binary, struct error *error)
{
	const struct elf *elf = &binary->elf;
	struct symtab *symtab = &binary->symtab;

	if (binary->has_symbols)
		return true;
	binary->has_symbols = true;
	/* A partly stripped file has a .symtab and yet less than its debug file. */
	if (!has_table(elf, SHT_SYMTAB) || elf_section(elf, ".gnu_debuglink"))
		binary_find_debug_file(binary);
	if (!symtab_add(symtab, elf, SHT_DYNSYM, false, error) ||
	    !symtab_add(symtab, elf, SHT_SYMTAB, false, error) ||
	    (elf_is_go(elf) && !symtab_add_go(symtab, elf, !has_table(elf, SHT_SYMTAB), error)))
		return false;
	return !binary->debug.path || symtab_add(symtab, &binary->debug, SHT_SYMTAB, true, error);
}

const struct unwind *binary_unwind(struct binary *binary)
{
	if (!binary->has_unwind)
		unwind_read(&binary->unwind, &binary->elf);
	binary->has_unwind = true;
	return &binary->unwind;
}

bool binary_frame_rule(struct binary *binary, uint64_t vaddr, struct frame_rule *rule)
{
	return unwind_rule(binary_unwind(binary), vaddr, rule);
}
