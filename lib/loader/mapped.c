/*
 * The files of a running process. /proc/PID/maps says which they are, and the list that the loader
 * keeps for debuggers says in which order it searches them. The environment could not tell us:
 * servers overwrite theirs to set their title.
 */
#include "loader/loader.h"
#include "loader/locate.h"
#include "proc/maps.h"
#include "proc/process.h"

enum { MAX_LINKS = 65536, MAX_DYNAMIC_ENTRIES = 4096 };

/* Positions, in words, within <link.h>'s struct r_debug and struct link_map. */
enum { DEBUG_FIRST_LINK = 1, LINK_DYNAMIC = 2, LINK_NEXT = 3 };

struct mapped_file {
	struct binary *binary;
	uint64_t dynamic_address; /* of its dynamic section in the process, or 0 */
	uint64_t rank;
};

static bool bias_in_mapping(const struct elf *elf, const struct mapping *mapping, uint64_t *bias)
{
	FOR_EACH(const Elf64_Phdr *, segment, elf->segments, elf->segment_count) {
		uint64_t inside = segment->p_offset - mapping->file_offset;

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    inside < mapping->end - mapping->start) {
			*bias = load_bias(segment, mapping->start, mapping->file_offset);
			return true;
		}
	}
	return false;
}

bool binary_load_bias(const struct binary *binary, const struct root *root, uint64_t *bias)
{
	AUTO_MAPS struct maps maps = maps_read(root->pid);

	FOR_EACH(const struct mapping *, mapping, maps.items, maps.count)
		if (mapping->executable && mapping_is_of(root->pid, mapping, &binary->elf.file) &&
		    bias_in_mapping(&binary->elf, mapping, bias))
			return true;
	return false;
}

static uint64_t dynamic_address(const struct elf *elf, const struct mapping *mapping)
{
	uint64_t bias;

	FOR_EACH(const Elf64_Phdr *, segment, elf->segments, elf->segment_count)
		if (segment->p_type == PT_DYNAMIC && bias_in_mapping(elf, mapping, &bias))
			return bias + segment->p_vaddr;
	return 0;
}

/* Reads element `index` of an array of words. What cannot be read is 0. */
static uint64_t read_word(pid_t pid, size_t word, uint64_t runtime_address, size_t index)
{
	uint64_t value = 0;

	if (process_read_memory(pid, runtime_address + index * word, &value, word) != word)
		return 0;
	return value;
}

/* The loader leaves the address of its list in the program's DT_DEBUG entry. */
static uint64_t first_link(pid_t pid, const struct mapped_file *program)
{
	size_t word = program->binary->elf.word, size = MAX_DYNAMIC_ENTRIES * 2 * word;
	AUTO_BUFFER struct buffer entries = { 0 };

	entries.length = process_read_memory(pid, program->dynamic_address,
					     buffer_reserve(&entries, size), size);
	return read_word(pid, word, dynamic_value(&entries, word, DT_DEBUG), DEBUG_FIRST_LINK);
}

static int by_rank(const void *left, const void *right)
{
	const struct mapped_file *a = left, *b = right;

	return COMPARE(a->rank, b->rank);
}

/* The files that the loader's list lacks come last, and the program comes first in any case. */
static void sort_as_loaded(pid_t pid, struct mapped_file *files, size_t count)
{
	struct map by_address = { 0 };
	struct stat program = { 0 };
	uint64_t link = 0;
	size_t word = 0;

	stat(PROC_PATH(pid, "exe"), &program);
	FOR_EACH(struct mapped_file *, file, files, count) {
		bool is_program = same_inode(&file->binary->elf.file, &program);

		file->rank = is_program ? 0 : MAX_LINKS + (uint64_t)(file - files);
		map_put(&by_address, file->dynamic_address, file);
		if (!link) {
			link = first_link(pid, file);
			word = file->binary->elf.word;
		}
	}
	for (uint64_t rank = 1; link && rank < MAX_LINKS; rank++) {
		struct mapped_file *file =
			map_get(&by_address, read_word(pid, word, link, LINK_DYNAMIC));

		/* Where the loader was run as a command, it is "exe", and yet not first. */
		if (file && file->dynamic_address)
			file->rank = rank;
		link = read_word(pid, word, link, LINK_NEXT);
	}
	map_free(&by_address);
	sort(files, count, sizeof(*files), by_rank);
}

bool add_mapped_files(const struct root *root, const char *name, struct dictionary *seen,
		      struct binaries *found)
{
	AUTO_MAPS struct maps maps = maps_read(root->pid);
	bool is_complete = maps.text || errno != EMFILE;
	AUTO_FREE struct mapped_file *files = NULL;
	size_t count = 0;

	FOR_EACH(const struct mapping *, mapping, maps.items, maps.count) {
		struct key key = NUMBERS_KEY(mapping->device, mapping->inode);

		if (!mapping->executable || !mapping->inode || dictionary_get(seen, key))
			continue;
		AUTO_FREE char *path = mapping_path(root, mapping);
		int fd = mapping_open(root, mapping);

		if (fd < 0) {
			is_complete &= errno != EMFILE && errno != ENFILE;
			continue;
		}
		struct binary *binary = binary_adopt(fd, path, root, NULL);

		dictionary_add(seen, key);
		if (!binary || !library_answers_to(binary, name))
			binary_free(binary);
		else
			*APPEND(files, count) =
				(struct mapped_file){ binary,
						      dynamic_address(&binary->elf, mapping), 0 };
	}
	sort_as_loaded(root->pid, files, count);
	for (size_t i = 0; i < count; i++)
		binaries_add(found, files[i].binary);
	return is_complete;
}

struct binary *process_program(const struct root *root)
{
	AUTO_FREE char *shown = NULL;
	int fd = root_open_file(&OWN_ROOT, PROC_PATH(root->pid, "exe"), &shown);

	return fd < 0 ? NULL : binary_adopt(fd, root_strip_prefix(root, shown), root, NULL);
}
