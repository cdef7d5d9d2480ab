/*
 * Adding a copy of a binary to the cache. A file joins the copy that has its code and agrees with
 * its names, and replaces each part of that copy that is damaged or has fewer symbols.
 */
#include "base/dictionary.h"
#include "nsmap.h"

/* What the cache holds under one key. */
struct stored {
	char *key;
	struct cache_entry entry; /* without lines if there is nothing yet */
	struct binary *binary;	  /* NULL if the copy is missing or damaged */
};

static void stored_free(struct stored *stored)
{
	free(stored->key);
	entry_free(&stored->entry);
	binary_free(stored->binary);
	*stored = (struct stored){ 0 };
}

#define AUTO_STORED __attribute__((cleanup(stored_free)))

/* The copy may be sound though its entry is not, and may have names that nothing else has. */
static bool rewrite_lost_entry(const struct cache *cache, const char *key, const char *path)
{
	AUTO_BUFFER struct buffer body = { 0 };
	struct stat file;
	AUTO_FREE char *folder =
		entry_stat(cache, COPY_ENTRIES, key, &file) ? folder_find_lost(cache, key) : NULL;

	if (!folder)
		return false;
	entry_add(&body, "path", path, NULL);
	entry_add(&body, "folder", folder, NULL);
	return entry_write(cache, COPY_ENTRIES, key, &body, NULL);
}

static struct stored stored_read(const struct cache *cache, const char *key, const char *path)
{
	struct stored stored = { .key = text_copy(key) };
	struct error damage = { 0 };

	if (!entry_read(cache, COPY_ENTRIES, key, &stored.entry)) {
		entry_free(&stored.entry);
		if (!rewrite_lost_entry(cache, key, path) ||
		    !entry_read(cache, COPY_ENTRIES, key, &stored.entry))
			return stored;
	}
	stored.binary = copy_read(cache, key, &stored.entry, &damage);
	return stored;
}

static void read_names(const struct binary *binary, struct symtab *names)
{
	symtab_add(names, &binary->elf, SHT_SYMTAB, false, NULL);
	if (binary->debug.path)
		symtab_add(names, &binary->debug, SHT_SYMTAB, true, NULL);
}

static struct key key_of(const struct symbol *symbol)
{
	return (struct key){ { symbol->vaddr }, symbol->name, symbol->length };
}

static bool has_all_of(const struct symtab *whole, const struct symtab *part)
{
	AUTO_DICTIONARY struct dictionary known = { 0 };

	FOR_EACH(const struct symbol *, symbol, whole->items, whole->count)
		dictionary_add(&known, key_of(symbol));
	FOR_EACH(const struct symbol *, symbol, part->items, part->count)
		if (!dictionary_get(&known, key_of(symbol)))
			return false;
	return true;
}

/* Stripping only takes names away. Renaming a function changes neither code nor build id. */
static bool names_agree(const struct binary *a, const struct binary *b)
{
	struct symtab these = { 0 }, those = { 0 };

	read_names(a, &these);
	read_names(b, &those);
	bool agree = has_all_of(&these, &those) || has_all_of(&those, &these);

	symtab_free(&these);
	symtab_free(&those);
	return agree;
}

enum agreement { DIFFERENT, AGREEING, IDENTICAL };

static enum agreement compare(const struct stored *stored, struct binary *binary)
{
	const struct cache_entry *entry = &stored->entry;
	bool is_allowed = copy_allows(entry, "elf", &binary->elf) &&
			  (!binary->debug.path || copy_allows(entry, "debug", &binary->debug));
	bool is_stripped = binary_is_stripped(binary);

	if (is_allowed && !is_stripped && *entry_find(entry, "sum")[0] &&
	    (!binary->debug.path || (stored->binary && stored->binary->debug.path)))
		return IDENTICAL;
	if (stored->binary && is_stripped && binary_is_stripped(stored->binary))
		return IDENTICAL;
	if (stored->binary)
		return is_stripped || names_agree(stored->binary, binary) ? AGREEING : DIFFERENT;
	/* A damaged copy's names cannot be compared. */
	return is_allowed || is_stripped || *entry_find(entry, "stripped")[0] ? AGREEING
									      : DIFFERENT;
}

/* A file that agrees with two copies could be either, so it gets a copy of its own. */
static struct stored find_place(const struct cache *cache, struct binary *binary)
{
	const struct strings *keys = cache_copies_of(cache, cache_build_id(&binary->elf));
	AUTO_FREE char *key = cache_key(&binary->elf);
	struct stored agreeing = { 0 };
	size_t agreeing_count = 0;

	FOR_EACH(char **, other, keys->items, keys->count) {
		if (!starts_with(*other, key))
			continue;
		struct stored stored = stored_read(cache, *other, binary->elf.path);
		enum agreement likeness = compare(&stored, binary);

		if (likeness == DIFFERENT) {
			stored_free(&stored);
			continue;
		}
		stored_free(&agreeing);
		agreeing = stored;
		agreeing_count++;
		if (likeness == IDENTICAL)
			return agreeing;
	}
	if (agreeing_count == 1)
		return agreeing;
	stored_free(&agreeing);
	uint64_t digest = elf_table_digest(&binary->elf) ^
			  (binary->debug.path ? elf_table_digest(&binary->debug) : 0);
	AUTO_FREE char *variant = text_format("%s-%016" PRIx64, key, digest);

	return stored_read(cache, strings_contain(keys, key) ? variant : key, binary->elf.path);
}

/* More symbols count first, then debug information, then having sections at all. */
static uint64_t richness(const struct elf *elf)
{
	const Elf64_Shdr *symtab = elf_section_of_type(elf, SHT_SYMTAB);
	uint64_t symbols = symtab ? symtab->sh_size : 0;

	return 4 * MIN(symbols, (uint64_t)elf->file.st_size) +
	       (elf_section(elf, ".debug_info") ? 2 : 0) + (elf->header.e_shoff != 0);
}

struct part {
	const char *name;
	const struct elf *sound;    /* what is stored; NULL if that is missing or damaged */
	const struct elf *incoming; /* what is to replace it, or NULL */
};

static struct part plan_part(const char *name, const struct elf *stored, const struct elf *offered)
{
	const struct elf *sound = stored && stored->path ? stored : NULL;
	bool is_better = offered->path && (!sound || richness(offered) > richness(sound));

	return (struct part){ name, sound, is_better ? offered : NULL };
}

struct writing {
	const struct cache *cache;
	const struct stored *stored;
	const char *path, *folder;
	bool is_stripped;
	struct part parts[2];
};

/* A damaged part keeps its digest, so that it is not taken for a sound one. */
static void add_sums(struct buffer *body, const struct part *part, const struct cache_entry *old)
{
	if (part->sound)
		entry_add(body, "sum", part->name, HEX(elf_table_digest(part->sound)), NULL);
	if (part->incoming)
		entry_add(body, "sum", part->name, HEX(elf_table_digest(part->incoming)), NULL);
	FOR_EACH(const struct entry_line *, line, old->lines, old->count)
		if (!part->sound && strcmp(line->words[0], "sum") == 0 &&
		    strcmp(line->words[1], part->name) == 0)
			entry_add(body, "sum", part->name, line->words[2], NULL);
}

static bool write_entry(const struct writing *writing, struct error *error)
{
	AUTO_BUFFER struct buffer body = { 0 };

	entry_add(&body, "path", writing->path, NULL);
	entry_add(&body, "folder", writing->folder, NULL);
	FOR_EACH(const struct part *, part, writing->parts, LENGTH(writing->parts))
		add_sums(&body, part, &writing->stored->entry);
	if (writing->is_stripped)
		entry_add(&body, "stripped", NULL);
	if (writing->parts[0].incoming || writing->parts[1].incoming)
		entry_add(&body, "unfinished", NULL);
	return entry_write(writing->cache, COPY_ENTRIES, writing->stored->key, &body, error);
}

/*
 * The entry comes first, so that nothing is ever written that a purge would not find. It then
 * allows both the old parts and the new, so the copy is sound wherever we are killed.
 */
static bool write_parts(struct writing *writing, struct error *error)
{
	if ((writing->parts[0].incoming || writing->parts[1].incoming) &&
	    !write_entry(writing, error))
		return false;
	FOR_EACH(struct part *, part, writing->parts, LENGTH(writing->parts)) {
		AUTO_FREE char *path = text_format("%s/%s", writing->folder, part->name);
		const struct elf *elf = part->incoming;

		if (elf && !error->status &&
		    cache_put(writing->cache, path, NULL, elf->fd, elf->file.st_size, error))
			part->sound = elf;
		part->incoming = NULL;
	}
	return write_entry(writing, error) && !error->status;
}

static bool write_copy(const struct cache *cache, const struct stored *stored,
		       struct binary *binary, struct error *error)
{
	const struct cache_entry *entry = &stored->entry;
	struct binary *old = stored->binary;
	bool is_new = !entry->count;
	AUTO_FREE char *folder = is_new ? folder_choose(cache, &binary->elf, stored->key)
					: text_copy(entry_find(entry, "folder")[1]);
	struct writing writing = {
		.cache = cache,
		.stored = stored,
		.path = is_new ? binary->elf.path : entry_find(entry, "path")[1],
		.folder = folder,
		.is_stripped = binary_is_stripped(binary) && (!old || binary_is_stripped(old)),
		.parts = { plan_part("debug", old ? &old->debug : NULL, &binary->debug),
			   plan_part("elf", old ? &old->elf : NULL, &binary->elf) },
	};
	struct strings *keys = cache_copies_of(cache, cache_build_id(&binary->elf));

	if (!write_parts(&writing, error) ||
	    !folder_link(cache, &binary->elf, stored->key, folder, error)) {
		if (is_new)
			copy_remove(cache, COPY_ENTRIES, stored->key, NULL);
		return false;
	}
	if (!strings_contain(keys, stored->key))
		strings_take(keys, text_copy(stored->key));
	return true;
}

static bool check_size(const struct elf *elf, struct error *error)
{
	return (uint64_t)elf->file.st_size <= MAX_COPY_SIZE ||
	       fail(error, "%s is above the limit of %" PRIu64 " MiB for a cached file", elf->path,
		    MAX_COPY_SIZE / MIB);
}

char *copy_add(const struct cache *cache, struct binary *binary, struct error *error)
{
	const struct elf *elf = &binary->elf;

	binary_find_debug_file(binary);
	if (elf_is_debug_file(elf))
		fail(error, "%s is a debug file; add the program, and its debug file comes along",
		     elf->path);
	if (error->status || !check_size(elf, error) || !check_size(&binary->debug, error))
		return NULL;
	AUTO_STORED struct stored stored = find_place(cache, binary);

	return write_copy(cache, &stored, binary, error) ? text_copy(stored.key) : NULL;
}
