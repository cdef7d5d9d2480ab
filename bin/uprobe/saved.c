/* --save and %NAME: functions found where there are symbols, for use where there are none. */
#include "cache/cache.h"
#include "uprobe.h"

static bool write_entry(const struct cache *cache, const struct match *match, const char *name,
			struct error *error)
{
	const struct elf *elf = &match->binary->elf;
	AUTO_FREE char *key = cache_key(elf);
	AUTO_FREE char *entry_name = text_format("%s-%s", key, HEX(hash_text(0, name)));
	AUTO_BUFFER struct buffer body = { 0 };
	uint64_t file_offset;

	entry_add(&body, "name", name, NULL);
	entry_add(&body, "file", key, elf->path, NULL);
	entry_add(&body, "probe", match->is_return ? "r" : "p", match->definition->arguments, NULL);
	FOR_EACH(const struct function *, function, match->functions.items, match->functions.count)
		if (elf_file_offset(elf, function->vaddr, PF_X, &file_offset))
			entry_add(&body, "site", HEX(file_offset),
				  function->name ? function->name : name, NULL);
	if (!entry_write(cache, SAVED_FUNCTIONS, entry_name, &body, error))
		return false;
	notice("saved %%%s for %s (build id %s)", name, elf->path, cache_build_id(elf));
	return true;
}

bool saved_store(const struct uprobes_options *options, const struct match *match,
		 struct error *error)
{
	const struct definition *definition = match->definition;
	struct cache cache = { 0 };

	if (!definition->alias && (!definition->symbol || match->functions.from_glob))
		return fail_usage(error, "a glob or an offset needs an alias to be saved under, as "
					 "in 'p:NAME prog:parse_*'");
	if (cache_open(&cache, options->cache_directory, true, error))
		write_entry(&cache, match,
			    definition->alias ? definition->alias : definition->symbol, error);
	cache_close(&cache);
	return !error->status;
}

/* Takes the file that the entry is for out of the list. */
static struct binary *take_match(struct binaries *files, const char *key)
{
	for (size_t i = 0; i < files->count; i++) {
		struct binary *binary = files->items[i];

		if (cache_key_matches(&binary->elf, key)) {
			files->items[i] = files->items[--files->count];
			return binary;
		}
	}
	return NULL;
}

static void apply(const struct cache_entry *entry, struct definition *definition,
		  struct match *match)
{
	const char *const *probe = entry_find(entry, "probe");
	struct functions *found = &match->functions;

	if (!definition->has_kind)
		definition->is_return |= *probe[1] == 'r';
	if (!*definition->arguments && definition->is_return == (*probe[1] == 'r')) {
		free(definition->arguments);
		definition->arguments = text_copy(probe[2]);
	}
	FOR_EACH(const struct entry_line *, line, entry->lines, entry->count) {
		struct function function = { 0 };

		if (strcmp(line->words[0], "site") != 0 ||
		    !elf_vaddr(&match->binary->elf, entry_number(line->words[1]), PF_X,
			       &function.vaddr))
			continue;
		/* The names live as long as the file's own do. */
		function.name =
			strings_take(&match->binary->symtab.storage, text_copy(line->words[2]));
		*APPEND(found->items, found->count) = function;
	}
	found->from_glob = found->count > 1 &&
			   strcmp(found->items[0].name, found->items[found->count - 1].name) != 0;
	if (!definition->alias)
		definition->alias = text_copy(definition->symbol);
}

/*
 * Returns whether anything is saved under the name. With a `root`, the path that it was saved from
 * is tried too.
 */
static bool search_entries(const struct cache *cache, const struct root *root,
			   struct binaries *files, struct definition *definition,
			   struct match *match)
{
	AUTO_STRINGS struct strings names = entries_list(cache, SAVED_FUNCTIONS);
	bool known = false;

	for (size_t i = 0; i < names.count && !match->binary; i++) {
		AUTO_ENTRY struct cache_entry entry = { 0 };

		if (!ends_with(names.items[i], HEX(hash_text(0, definition->symbol))) ||
		    !entry_read(cache, SAVED_FUNCTIONS, names.items[i], &entry))
			continue;
		known = true;
		if (root)
			binaries_add(files, binary_open(root, entry_find(&entry, "file")[2], NULL));
		match->binary = take_match(files, entry_find(&entry, "file")[1]);
		if (match->binary)
			apply(&entry, definition, match);
	}
	return known;
}

bool saved_load(const struct uprobes_options *options, struct definition *definition,
		struct match *match, struct error *error)
{
	struct binaries files = { 0 };
	struct cache cache = { 0 };

	if (definition->target)
		uprobes_locate(options, definition->target, &files, error);
	for (size_t i = 0; !definition->target && i < options->search_count; i++)
		file_search_add_loaded(&options->searches[i], &files);
	bool known = !error->status && cache_open(&cache, options->cache_directory, false, error) &&
		     search_entries(&cache, NULL, &files, definition, match);

	if (known && !definition->target)
		search_entries(&cache, &options->searches[0].root, &files, definition, match);
	cache_close(&cache);
	binaries_free(&files);
	if (!known)
		return fail(error, "nothing is saved as %%%s; list the cache with: sdtprobe -l",
			    definition->symbol);
	return match->binary ||
	       fail(error,
		    "%%%s is stale, or was saved for another build; name a file of "
		    "that build, as in %%%s@FILE",
		    definition->symbol, definition->symbol);
}
