/* --save and %NAME: functions found where there are symbols, for use where there are none. */
#include "cache/cache.h"
#include "uprobe.h"

static bool store_for(const struct cache *cache, const struct plan *plan,
		      const struct definition *definition, size_t first, size_t end,
		      const char *name, struct error *error)
{
	const struct elf *elf = &plan->sites[first].binary->elf;
	AUTO_FREE char *key = cache_key(elf);
	AUTO_FREE char *entry_name = text_format("%s-%s", key, HEX(hash_text(0, name)));
	AUTO_BUFFER struct buffer body = { 0 };

	entry_add(&body, "name", name, NULL);
	entry_add(&body, "file", key, elf->path, NULL);
	entry_add(&body, "probe", definition->is_return ? "r" : "p", definition->arguments, NULL);
	for (const struct site *site = plan->sites + first; site < plan->sites + end; site++)
		entry_add(&body, "site", HEX(site->file_offset), site->symbol ? site->symbol : name,
			  NULL);
	if (!entry_write(cache, SAVED_FUNCTIONS, entry_name, &body, error))
		return false;
	notice("saved %%%s for %s (build id %s)", name, elf->path, cache_build_id(elf));
	return true;
}

bool saved_store(const struct uprobe *uprobe, const struct definition *definition, size_t first,
		 struct error *error)
{
	const struct plan *plan = &uprobe->tracer.plan;
	const char *name = definition->alias ? definition->alias : definition->symbol;
	struct cache cache = { 0 };

	if (!name || plan->sites[first].is_optional > (definition->alias != NULL))
		return fail_usage(error, "a glob or an offset needs an alias to be saved under, as "
					 "in 'p:NAME prog:parse_*'");
	cache_open(&cache, uprobe->options.probes.cache_directory, true, error);
	for (size_t end = first; first < plan->count && !error->status; first = end) {
		while (end < plan->count && plan->sites[end].binary == plan->sites[first].binary)
			end++;
		store_for(&cache, plan, definition, first, end, name, error);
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

static void apply(struct uprobe *uprobe, const struct cache_entry *entry,
		  struct definition *definition, const struct elf *elf, struct functions *found)
{
	const char *const *probe = entry_find(entry, "probe");

	if (!definition->has_kind)
		definition->is_return = *probe[1] == 'r';
	if (!*definition->arguments && definition->is_return == (*probe[1] == 'r')) {
		free(definition->arguments);
		definition->arguments = text_copy(probe[2]);
	}
	FOR_EACH(const struct entry_line *, line, entry->lines, entry->count) {
		struct function function = { 0 };

		if (strcmp(line->words[0], "site") != 0 ||
		    !elf_vaddr(elf, entry_number(line->words[1]), PF_X, &function.vaddr))
			continue;
		function.name = strings_take(&uprobe->tracer.plan.names, text_copy(line->words[2]));
		*APPEND(found->items, found->count) = function;
	}
	found->from_glob = found->count > 1 &&
			   strcmp(found->items[0].name, found->items[found->count - 1].name) != 0;
	if (!definition->alias)
		definition->alias = text_copy(definition->symbol);
}

bool saved_load(struct uprobe *uprobe, struct definition *definition, struct binary **binary,
		struct functions *found, struct error *error)
{
	const struct probe_options *options = &uprobe->options.probes;
	struct binaries files = { 0 };
	struct cache cache = { 0 };
	bool known = false;

	*binary = NULL;
	if (definition->target)
		probe_locate(options, definition->target, &files, error);
	for (size_t i = 0; !definition->target && i < options->view_count; i++)
		file_search_add_loaded(&options->views[i], &files);
	AUTO_STRINGS struct strings names =
		!error->status && cache_open(&cache, options->cache_directory, false, error)
			? entries_list(&cache, SAVED_FUNCTIONS)
			: (struct strings){ 0 };

	/* What the target has loaded comes first; then the path that it was saved from. */
	for (int by_path = 0; by_path <= !definition->target; by_path++) {
		for (size_t i = 0; i < names.count && !*binary; i++) {
			AUTO_ENTRY struct cache_entry entry = { 0 };

			if (!ends_with(names.items[i], HEX(hash_text(0, definition->symbol))) ||
			    !entry_read(&cache, SAVED_FUNCTIONS, names.items[i], &entry))
				continue;
			known = true;
			if (by_path)
				binaries_add(&files,
					     binary_open(&options->views[0].root,
							 entry_find(&entry, "file")[2], NULL));
			if ((*binary = take_match(&files, entry_find(&entry, "file")[1])))
				apply(uprobe, &entry, definition, &(*binary)->elf, found);
		}
	}
	cache_close(&cache);
	binaries_free(&files);
	if (!known)
		return fail(error, "nothing is saved as %%%s; list the cache with: sdtprobe -l",
			    definition->symbol);
	return *binary || fail(error,
			       "%%%s is stale, or was saved for another build; name a file of that "
			       "build, as in %%%s@FILE",
			       definition->symbol, definition->symbol);
}
