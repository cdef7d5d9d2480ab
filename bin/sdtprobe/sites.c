/* Turns a marker into sites of the plan. */
#include "sdtprobe.h"

struct marker_naming {
	struct naming naming;
	struct operands operands;
	const char *marker;
};

static bool resolve_name(const struct naming *naming, const char *name, struct place *place,
			 struct error *error)
{
	const struct marker_naming *how = (const struct marker_naming *)naming;
	size_t count = how->operands.count;
	uint64_t number;

	skip(&name, "$");
	if (strncasecmp(name, "arg", 3) != 0 || !parse_number(name + 3, 10, &number))
		return false;
	if (!number || number > count)
		return fail_usage(error, "%s has no %s: it has %zu argument%s, numbered from arg1",
				  how->marker, name, count, PLURAL(count));
	*place = how->operands.places[number - 1];
	return true;
}

struct planning {
	struct sdtprobe *sdtprobe;
	const struct wanted *wanted;
	enum timing timing;
	bool only_defined;
	size_t found, chosen, stale;
	struct error *error;
};

static bool fill_recipe(const struct planning *planning, const struct site *site,
			struct marked_file *file, const struct sdt_note *note)
{
	struct marker_naming how = { { &site->binary->elf, resolve_name, true },
				     .marker = site->name };
	AUTO_BUFFER struct buffer arguments = { 0 };

	operands_parse(&how.operands, note, &file->source);
	buffer_add_text(&arguments, planning->wanted->arguments);
	for (size_t i = 0; !*planning->wanted->arguments && i < how.operands.count; i++)
		buffer_printf(&arguments, " arg%zu", i + 1);
	if (!recipe_parse(site->recipe, arguments.data, &how.naming, planning->error))
		return false;
	if (tracer_wants_stack(&planning->sdtprobe->options.probes))
		stack_add_fetches(site->recipe, site->binary, note->vaddr, FROM_MARKER);
	return true;
}

static struct site *new_site(const struct planning *planning, struct binary *binary,
			     uint64_t file_offset, char *name)
{
	struct plan *plan = &planning->sdtprobe->tracer.plan;
	struct site *site = APPEND(plan->sites, plan->count);

	binary = binaries_add(&plan->binaries, binary);
	*site = (struct site){
		.binary = binary,
		.file_offset = file_offset,
		.name = strings_take(&plan->names, name),
		.recipe = recipe_new(&binary->elf, planning->sdtprobe->options.probes.string_size),
		.timing = planning->timing,
		.shows_values = planning->timing != ENDS,
	};
	return site;
}

static const char *lasting_name(const struct planning *planning, const struct sdt_note *note)
{
	const char *group = planning->wanted->group ? planning->wanted->group
						    : planning->sdtprobe->options.probes.group;
	AUTO_FREE char *usual = text_format("sdt_%s", note->provider);
	AUTO_FREE char *usual_group = event_name(usual, "");
	AUTO_FREE char *event = event_name(note->name, "");

	return strings_take(&planning->sdtprobe->tracer.plan.names,
			    text_format("%s/%s", group ? group : usual_group, event));
}

/* One hit is one row, however many operands or notes name its site. */
static bool is_new(const struct planning *planning, const struct marked_file *file,
		   const struct sdt_note *note)
{
	uint64_t site = hash_bytes((uintptr_t)file, &note->vaddr, sizeof(note->vaddr));

	return set_add(&planning->sdtprobe->planned, hash_text(site, note->name));
}

static bool add_site(const struct planning *planning, struct marked_file *file,
		     const struct sdt_note *note, uint64_t file_offset)
{
	struct sdtprobe *sdtprobe = planning->sdtprobe;
	const struct probe_options *options = &sdtprobe->options.probes;
	const struct plan *plan = &sdtprobe->tracer.plan;

	if (!plan_has_room(plan, planning->error))
		return false;
	struct site *site = new_site(planning, file->source.binary, file_offset,
				     text_format("%s:%s", note->provider, note->name));
	const struct defined *defined =
		defined_at(sdtprobe, site->binary, file_offset, planning->wanted);

	site->semaphore_offset =
		semaphore_offset(options, site, note->semaphore_vaddr,
				 plan->count == 1 || strcmp(site[-1].name, site->name) != 0);
	if (site->shows_values && !fill_recipe(planning, site, file, note))
		return false;
	if (!defined)
		defined = defined_at(sdtprobe, site->binary, file_offset, NULL);
	if (options->mode == KEY_ADD)
		site->lasting = lasting_name(planning, note);
	else if (defined)
		defined_reuse(site, defined,
			      *planning->wanted->arguments || tracer_wants_stack(options));
	return true;
}

/* An event may name a site under a group of its own, so the site counts if either name fits. */
static bool visit_file(struct planning *planning, struct marked_file *file, bool adding)
{
	const struct probe_options *options = &planning->sdtprobe->options.probes;
	struct binary *binary = file->source.binary;

	if (adding && marked_file_has(file, planning->wanted) &&
	    !check_machine(binary, !options->session.dry_run, planning->error))
		return false;
	FOR_EACH(const struct sdt_note *, note, file->notes.items, file->notes.count) {
		uint64_t file_offset = 0;
		const char *problem;

		elf_file_offset(&binary->elf, note->vaddr, PF_X, &file_offset);
		bool is_defined =
			defined_at(planning->sdtprobe, binary, file_offset, planning->wanted);

		if (!is_defined && !wanted_matches(planning->wanted, note->provider, note->name))
			continue;
		if (!adding) {
			planning->found++;
			planning->chosen += is_defined;
		} else if (!site_offset(&binary->elf, note, &file_offset, &problem)) {
			notice("skipped %s:%s at 0x%" PRIx64 " in %s: %s", note->provider,
			       note->name, note->vaddr, file->path, problem);
		} else if ((is_defined || !planning->only_defined) &&
			   is_new(planning, file, note) &&
			   !add_site(planning, file, note, file_offset)) {
			return false;
		}
	}
	return true;
}

static bool is_planned(const struct plan *plan, const struct defined *defined)
{
	for (size_t i = 0; i < plan->count; i++)
		if (plan->sites[i].binary == defined->binary &&
		    plan->sites[i].file_offset == defined->place.file_offset)
			return true;
	return false;
}

/*
 * An event whose file is out of reach, or has no such marker, can still be traced as it was
 * defined.
 */
static void add_bare_event(const struct planning *planning, const struct defined *defined)
{
	struct sdtprobe *sdtprobe = planning->sdtprobe;
	struct plan *plan = &sdtprobe->tracer.plan;
	const char *provider = defined->probe->group;
	struct binary *binary = defined->binary;

	if (!binary) {
		binary = allocate(1, sizeof(*binary));
		binary->elf = (struct elf){ .fd = -1,
					    .path = text_copy(defined->place.path),
					    .word = 8,
					    .machine = OWN_MACHINE,
					    .header.e_machine = OWN_MACHINE->elf_machine };
		binary->elf.file.st_ino = hash_text(0, binary->elf.path);
		binary->root = OWN_ROOT;
	}
	skip(&provider, "sdt_");
	struct site *site = new_site(planning, binary, defined->place.file_offset,
				     text_format("%s:%s", provider, defined->probe->event));

	site->semaphore_offset = defined->place.semaphore_offset;
	if (*planning->wanted->arguments || tracer_wants_stack(&sdtprobe->options.probes) ||
	    !recipe_parse(site->recipe, defined->probe->arguments,
			  &(struct naming){ .elf = &site->binary->elf }, &(struct error){ 0 }) ||
	    !defined_reuse(site, defined, true)) {
		notice("skipped %s/%s: no marker can be found at %s, so it can only be traced as "
		       "it is",
		       defined->probe->group, defined->probe->event, defined->probe->place);
		recipe_free(plan->sites[--plan->count].recipe);
	}
}

static bool explain_nothing(const struct planning *planning, const struct marked_files *files)
{
	const struct wanted *wanted = planning->wanted;
	const struct selection *selection = &planning->sdtprobe->options.probes.session.selection;

	if (planning->found || planning->stale)
		return fail(planning->error, "no site of %s:%s can be probed", wanted->provider,
			    wanted->name);
	if (files->count)
		return fail(planning->error,
			    "%s has no marker %s:%s; list its markers with: sdtprobe -l %s",
			    files->items[0]->path, wanted->provider, wanted->name,
			    files->items[0]->path);
	return fail(planning->error,
		    "no marker %s:%s is in %sthe cache; name its file as in %s:%s@FILE, or import "
		    "files with: sdtprobe --scan /usr",
		    wanted->provider, wanted->name,
		    selection_has_roots(selection) || selection->containers.count
			    ? "the target's files or "
			    : "",
		    wanted->provider, wanted->name);
}

static void plan_files(struct planning *planning, const struct marked_files *files)
{
	const struct options *options = &planning->sdtprobe->options;
	const struct wanted *wanted = planning->wanted;

	for (size_t i = 0; i < files->count; i++) {
		if (files->items[i]->source.binary)
			visit_file(planning, files->items[i], false);
		else if (++planning->stale)
			notice("the cache's entry for %s is stale: the file has changed or is "
			       "gone; --scan or --forget it",
			       files->items[i]->path);
	}
	planning->only_defined = planning->chosen && planning->chosen < planning->found &&
				 wanted_is_pattern(wanted) && !options->all &&
				 !options->probes.mode;
	if (planning->only_defined)
		notice("%s:%s matches %zu defined event%s, and only those are traced; it matches "
		       "%zu sites in all, and --all traces the rest too",
		       wanted->provider, wanted->name, planning->chosen, PLURAL(planning->chosen),
		       planning->found);
	for (size_t i = 0; i < files->count && !planning->error->status; i++)
		if (files->items[i]->source.binary)
			visit_file(planning, files->items[i], true);
}

bool plan_marker(struct sdtprobe *sdtprobe, const struct wanted *wanted, enum timing timing,
		 struct error *error)
{
	struct planning planning = { sdtprobe, wanted, timing, .error = error };
	const struct plan *plan = &sdtprobe->tracer.plan;
	struct marked_files files = { 0 };
	size_t before = plan->count;

	if (wanted->group && sdtprobe->options.probes.mode != KEY_ADD)
		return fail_usage(error, "a group, as in %s/%s:%s, is for --add only",
				  wanted->group, wanted->provider, wanted->name);
	/* An end is looked for beside its beginning first. */
	for (size_t i = 0; timing == ENDS && !wanted->file && i < plan->binaries.count; i++) {
		struct marked_file *file =
			marked_file_read(sdtprobe, plan->binaries.items[i], NULL);

		if (marked_file_has(file, wanted))
			marked_files_add(&files, file);
	}
	if (files.count || files_find(sdtprobe, wanted, &files, error))
		plan_files(&planning, &files);
	bool by_name_alone = !wanted->file && !sdtprobe->options.probes.mode &&
			     (!planning.found || !sdtprobe->options.probes.views[0].root.pid);

	for (size_t i = 0; by_name_alone && !error->status && i < sdtprobe->defined_count; i++)
		if (defined_matches(&sdtprobe->defined[i], wanted) &&
		    !is_planned(plan, &sdtprobe->defined[i]) &&
		    (!planning.found || !sdtprobe->defined[i].binary))
			add_bare_event(&planning, &sdtprobe->defined[i]);
	if (plan->count == before && timing == ENDS && planning.found)
		fail_usage(error, "--until must name another marker than the one that begins");
	if (plan->count == before && (!planning.found || !before))
		explain_nothing(&planning, &files);
	free(files.items);
	return !error->status;
}
