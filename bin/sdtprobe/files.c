/* Which files a marker may be in. */
#include "sdtprobe.h"

struct marked_file *marked_file_read(struct sdtprobe *sdtprobe, struct binary *binary,
				     struct error *error)
{
	struct sdt_notes notes = { 0 };

	binary = binaries_add(&sdtprobe->binaries, binary);
	for (size_t i = 0; i < sdtprobe->known.count; i++)
		if (sdtprobe->known.items[i]->source.binary == binary)
			return sdtprobe->known.items[i];
	if (!elf_read_sdt_notes(&binary->elf, &notes, error)) {
		sdt_notes_free(&notes);
		return NULL;
	}
	struct marked_file *file = allocate(1, sizeof(*file));

	*file = (struct marked_file){
		{ .binary = binary }, binary->elf.path, binary->elf.build_id, notes
	};
	marked_files_add(&sdtprobe->known, file);
	return file;
}

void marked_files_add(struct marked_files *files, struct marked_file *file)
{
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i] == file)
			return;
	if (file)
		*APPEND(files->items, files->count) = file;
}

bool marked_file_has(const struct marked_file *file, const struct marker_pattern *pattern)
{
	for (size_t i = 0; file && i < file->notes.count; i++)
		if (pattern_matches(pattern, file->notes.items[i].provider,
				    file->notes.items[i].name))
			return true;
	return false;
}

bool site_offset(const struct elf *elf, const struct sdt_note *note, uint64_t *file_offset,
		 const char **problem)
{
	uint32_t instruction = 0;

	*problem = NULL;
	if (!note->vaddr || !elf_file_offset(elf, note->vaddr, PF_X, file_offset))
		*problem = "site outside the code";
	else if (!elf->machine ||
		 !read_at(elf->fd, &instruction, sizeof(instruction), *file_offset))
		*problem = "site is not a nop";
	else
		*problem = machine_marker_problem(elf->machine, instruction);
	return !*problem;
}

static void add_loaded(struct sdtprobe *sdtprobe, const struct marker_pattern *pattern,
		       struct marked_files *files)
{
	const struct uprobes_options *options = &sdtprobe->options.shared;
	struct binaries loaded = { 0 };

	for (size_t i = 0; i < options->search_count; i++)
		file_search_add_loaded(&options->searches[i], &loaded);
	for (size_t i = 0; i < loaded.count; i++) {
		struct error error = { 0 };
		struct marked_file *file = marked_file_read(sdtprobe, loaded.items[i], &error);

		if (marked_file_has(file, pattern))
			marked_files_add(files, file);
		if (error.status)
			notice("%s", error.text);
	}
	free(loaded.items);
}

static void add_existing(struct sdtprobe *sdtprobe, const struct marker_pattern *pattern,
			 struct marked_files *files)
{
	FOR_EACH(const struct existing *, existing, sdtprobe->existing, sdtprobe->existing_count)
		if (existing->binary && existing_matches(existing, pattern))
			marked_files_add(files, marked_file_read(sdtprobe, existing->binary, NULL));
}

static bool add_unnamed(struct sdtprobe *sdtprobe, const struct marker_pattern *pattern,
			struct marked_files *files, struct error *error)
{
	const struct uprobes_options *options = &sdtprobe->options.shared;

	add_loaded(sdtprobe, pattern, files);
	if (files->count || (uprobes_mode_is(options, "list") && options->searches[0].root.pid))
		return true;
	if (!sdtprobe->cache.path &&
	    !cache_open(&sdtprobe->cache, options->cache_directory, false, error))
		return false;
	add_existing(sdtprobe, pattern, files);
	cache_add_files(sdtprobe, pattern, files);
	if (files->count && options->searches[0].root.pid)
		notice("the target has not loaded a file with %s:%s, so we use %s",
		       pattern->provider, pattern->name, files->items[0]->path);
	return true;
}

static bool keep_build(struct marked_files *files, const char *prefix, struct error *error)
{
	size_t kept = 0;

	for (size_t i = 0; i < files->count; i++)
		if (strncasecmp(files->items[i]->build_id, prefix, strlen(prefix)) == 0)
			files->items[kept++] = files->items[i];
	files->count = kept;
	for (size_t i = 1; i < kept; i++)
		if (strcmp(files->items[i]->build_id, files->items[0]->build_id) != 0)
			return fail_usage(error,
					  "the build id %s is ambiguous: %s is %s, and %s is %s",
					  prefix, files->items[0]->build_id, files->items[0]->path,
					  files->items[i]->build_id, files->items[i]->path);
	return true;
}

bool files_find(struct sdtprobe *sdtprobe, const struct marker_pattern *pattern,
		struct marked_files *files, struct error *error)
{
	const char *digits = pattern->file;
	struct binaries named = { 0 };
	struct error missing = { 0 };

	if (!digits)
		return add_unnamed(sdtprobe, pattern, files, error);
	skip(&digits, "0x");
	bool may_be_id = !pattern->file_is_literal && strlen(digits) > 1 &&
			 !digits[strspn(digits, "0123456789abcdefABCDEF")];

	if (may_be_id && (!add_unnamed(sdtprobe, pattern, files, error) ||
			  !keep_build(files, digits, error) || files->count))
		return !error->status;
	if (!uprobes_locate(&sdtprobe->options.shared, pattern->file, &named, &missing))
		return may_be_id ? fail(error,
					"no file with %s:%s and a build id that starts with %s is "
					"loaded or in the cache; add it with --scan",
					pattern->provider, pattern->name, digits)
				 : error_adopt(error, &missing);
	for (size_t i = 0; i < named.count; i++)
		marked_files_add(files, marked_file_read(sdtprobe, named.items[i], error));
	free(named.items);
	return !error->status;
}
