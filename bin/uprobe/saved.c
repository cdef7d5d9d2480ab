/* --save and %NAME: functions found where there are symbols, for use where there are none. */
#include "base/dictionary.h"
#include "cache/cache.h"
#include "uprobe.h"

static const char *saved_name(const struct definition *definition)
{
	return definition->alias ? definition->alias : definition->symbol;
}

static void add_site(struct buffer *body, const struct function *function, uint64_t file_offset,
		     const char *name)
{
	/* What the symbols tell of a function, a stripped file cannot. */
	AUTO_FREE char *traits = text_format(
		"%s%s%s%s%s", function->takes_stack_arguments ? "s" : "",
		function->is_ifunc ? "i" : "", function->is_fragment ? "f" : "",
		function->uses_return_address ? "r" : "", function->is_wrapper ? "w" : "");

	entry_add(body, "site", HEX(file_offset), function->name ? function->name : name, traits,
		  NULL);
}

static struct function recall_function(const char *name, const char *traits)
{
	/* An entry may lack traits, but a Go name mostly shows arguments on the stack. */
	return (struct function){ .name = name,
				  .takes_stack_arguments =
					  strchr(traits, 's') || ends_with(name, ".abi0"),
				  .is_ifunc = strchr(traits, 'i'),
				  .is_fragment = strchr(traits, 'f'),
				  .uses_return_address = strchr(traits, 'r'),
				  .is_wrapper = strchr(traits, 'w') };
}

/* The entry for one match, before it is written. */
struct draft {
	char *name;
	struct buffer body;
};

static void write_draft(struct draft *draft, const struct match *match)
{
	const struct elf *elf = &match->binary->elf;
	const char *name = saved_name(match->definition);
	AUTO_FREE char *key = cache_key(elf);
	uint64_t file_offset;

	draft->name = text_format("%s-%s", key, HEX(hash_text(0, name)));
	entry_add(&draft->body, "name", name, NULL);
	entry_add(&draft->body, "file", key, elf->path, NULL);
	entry_add(&draft->body, "probe", match->is_return ? "r" : "p", match->definition->arguments,
		  NULL);
	FOR_EACH(const struct function *, function, match->functions.items, match->functions.count)
		if (elf_file_offset(elf, function->vaddr, PF_X, &file_offset))
			add_site(&draft->body, function, file_offset, name);
}

/* Two copies of a build share an entry, which is no loss if they were given the same probe. */
static bool has_same_probe(const struct draft *a, const struct draft *b)
{
	return strcmp(strstr(a->body.data, "\nprobe "), strstr(b->body.data, "\nprobe ")) == 0;
}

static bool write_drafts(struct draft *drafts, const struct matches *matches, struct error *error)
{
	AUTO_DICTIONARY struct dictionary by_name = { 0 };

	for (size_t i = 0; i < matches->count; i++) {
		const struct match *match = &matches->items[i];
		const struct definition *definition = match->definition;

		if (!definition->alias && (!definition->symbol || match->functions.from_glob))
			return fail_usage(error, "a glob or an offset needs an alias to be saved "
						 "under, as in 'p:NAME prog:parse_*'");
		write_draft(&drafts[i], match);
		const struct draft *other = dictionary_get(&by_name, text_key(drafts[i].name));

		if (other && !has_same_probe(other, &drafts[i]))
			return fail_usage(error,
					  "two definitions would be saved as %%%s; give each an "
					  "alias, as in 'r:NAME prog:function'",
					  saved_name(definition));
		dictionary_put(&by_name, text_key(drafts[i].name), &drafts[i]);
	}
	return true;
}

bool saved_store(const struct uprobes_options *options, const struct matches *matches,
		 struct error *error)
{
	AUTO_FREE struct draft *drafts = allocate(matches->count, sizeof(*drafts));
	struct cache cache = { 0 };

	if (write_drafts(drafts, matches, error))
		cache_open(&cache, options->cache_directory, true, error);
	for (size_t i = 0; i < matches->count; i++) {
		const struct match *match = &matches->items[i];

		if (!error->status &&
		    entry_write(&cache, SAVED_FUNCTIONS, drafts[i].name, &drafts[i].body, error))
			notice("saved %%%s for %s (build id %s)", saved_name(match->definition),
			       match->binary->elf.path, cache_build_id(&match->binary->elf));
		free(drafts[i].name);
		buffer_free(&drafts[i].body);
	}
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
		struct function function = recall_function(line->words[2], line->words[3]);

		if (strcmp(line->words[0], "site") != 0 ||
		    !elf_vaddr(&match->binary->elf, entry_number(line->words[1]), PF_X,
			       &function.vaddr))
			continue;
		function.name = strings_take(&found->saved_names, text_copy(line->words[2]));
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
