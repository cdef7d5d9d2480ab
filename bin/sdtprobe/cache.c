/*
 * The probe cache: one entry for each file, named after its build id and its path. Sites are
 * always read again from the file; the entry says where to look, and what to list if it is stale.
 */
#include "base/dictionary.h"
#include "cache/catalog.h"
#include "sdtprobe.h"

/* The digest covers the notes, and all the code if there is no build id to stand for it. */
static uint64_t digest(const struct elf *elf, const struct sdt_notes *notes)
{
	return hash_bytes(*elf->build_id ? 0 : elf_fingerprint(elf), notes->bytes.data,
			  notes->bytes.length);
}

bool cache_write_markers(const struct cache *cache, const struct binary *binary,
			 const struct sdt_notes *notes, struct imports *written,
			 struct error *error)
{
	const struct elf *elf = &binary->elf;
	AUTO_FREE char *where = root_path_from_here(&binary->root, elf->path);
	AUTO_FREE char *name =
		text_format("%s-%016" PRIx64, cache_build_id(elf), hash_text(0, where));
	AUTO_BUFFER struct buffer body = { 0 };
	struct process_stat process;

	entry_add(&body, "file", cache_build_id(elf), elf->path, HEX(digest(elf, notes)), NULL);
	if (binary->root.fd >= 0 && process_stat(binary->root.pid, &process))
		entry_add(&body, "root", HEX(binary->root.pid), HEX(process.start), NULL);
	FOR_EACH(const struct sdt_note *, note, notes->items, notes->count)
		entry_add(&body, "site", note->provider, note->name, HEX(note->vaddr),
			  HEX(note->semaphore_vaddr), note->operands, NULL);
	if (!entry_write(cache, CACHED_MARKERS, name, &body, error))
		return false;
	*APPEND(written->items, written->count) =
		(struct import){ text_copy(name), text_copy(where), elf->file };
	return true;
}

/* What follows the build id in an entry's name stands for the path. */
static struct key path_key(const char *name)
{
	return text_key(strchrnul(name, '-'));
}

/* If the file has been replaced since we read it, another scan may know better than we do. */
static bool is_current(const struct import *import)
{
	struct stat now;

	return stat(import->path, &now) == 0 && same_inode(&now, &import->file) &&
	       !is_newer(&now, &import->file);
}

bool cache_drop_earlier_builds(const struct cache *cache, const struct imports *written,
			       struct error *error)
{
	AUTO_STRINGS struct strings names = entries_list(cache, CACHED_MARKERS);
	AUTO_DICTIONARY struct dictionary by_path = { 0 };

	FOR_EACH(const struct import *, import, written->items, written->count)
		if (is_current(import))
			dictionary_put(&by_path, path_key(import->entry_name), import->entry_name);
	FOR_EACH(char **, name, names.items, names.count) {
		const char *latest = dictionary_get(&by_path, path_key(*name));

		if (latest && strcmp(latest, *name) != 0)
			entry_delete(cache, CACHED_MARKERS, *name, error);
	}
	return !error->status;
}

/* The file as the entry remembers it. It keeps the entry's text. */
static struct marked_file recall(const struct cache_entry *entry)
{
	const char *const *words = entry_find(entry, "file");
	struct marked_file file = { .path = words[2],
				    .build_id =
					    strcmp(words[1], NO_BUILD_ID) != 0 ? words[1] : "" };

	FOR_EACH(const struct entry_line *, line, entry->lines, entry->count)
		if (strcmp(line->words[0], "site") == 0)
			*APPEND(file.notes.items, file.notes.count) =
				(struct sdt_note){ line->words[1], line->words[2], line->words[5],
						   entry_number(line->words[3]),
						   entry_number(line->words[4]) };
	file.notes.bytes.data = entry->text;
	return file;
}

/* A file from a container is looked for there, or in the one being traced, but never among ours. */
static struct marked_file *open_if_fresh(struct sdtprobe *sdtprobe, const struct cache_entry *entry)
{
	const char *const *words = entry_find(entry, "file");
	const char *const *owner = entry_find(entry, "root");
	const struct root *root = &sdtprobe->options.shared.searches[0].root;
	AUTO_ROOT struct root scanned = OWN_ROOT;
	pid_t pid = (pid_t)entry_number(owner[1]);

	if (pid && root->fd < 0) {
		if (!process_is_running(pid, entry_number(owner[2])) ||
		    !root_open(&scanned, pid, NULL))
			return NULL;
		root = &scanned;
	}
	struct binary *binary = binary_open(root, words[2], NULL);
	struct marked_file *file = binary ? marked_file_read(sdtprobe, binary, NULL) : NULL;
	const struct elf *elf = file ? &file->source.binary->elf : NULL;

	return elf && strcmp(cache_build_id(elf), words[1]) == 0 &&
			       digest(elf, &file->notes) == entry_number(words[3])
		       ? file
		       : NULL;
}

void cache_add_files(struct sdtprobe *sdtprobe, const struct marker_pattern *pattern,
		     struct marked_files *files)
{
	AUTO_STRINGS struct strings names = entries_list(&sdtprobe->cache, CACHED_MARKERS);

	for (size_t i = 0; i < names.count; i++) {
		AUTO_ENTRY struct cache_entry entry = { 0 };

		if (!entry_read(&sdtprobe->cache, CACHED_MARKERS, names.items[i], &entry))
			continue;
		struct marked_file remembered = recall(&entry);
		bool is_wanted = marked_file_has(&remembered, pattern);
		struct marked_file *file = is_wanted ? open_if_fresh(sdtprobe, &entry) : NULL;

		if (is_wanted && !file) {
			file = allocate(1, sizeof(*file));
			*file = remembered;
			entry.text = NULL;
			marked_files_add(&sdtprobe->known, file);
		} else {
			free(remembered.notes.items);
		}
		marked_files_add(files, file);
	}
}

bool cache_forget(const struct uprobes_options *options, struct error *error)
{
	const struct strings *operands = &options->probes.session.cli.operands;
	struct removal removal = { &options->searches[0].root, "sdtprobe -l -o +BUILDID",
				   entry_delete };
	AUTO_CATALOG struct catalog catalog = { 0 };
	struct cache cache = { 0 };

	if (cache_open(&cache, options->cache_directory, true, error)) {
		catalog_read(&catalog, &cache, CACHED_MARKERS, "file", 2);
		catalog_read(&catalog, &cache, SAVED_FUNCTIONS, "file", 2);
		catalog_remove(&catalog, &cache, operands->items, operands->count, &removal, error);
	}
	cache_close(&cache);
	return !error->status;
}
