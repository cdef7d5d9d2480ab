#include "uprobes/lasting.h"
#include "cache/cache.h"
#include "tracefs/sweep.h"
#include "tracefs/tracefs.h"

#include <fnmatch.h>

bool probe_place_parse(struct probe_place *place, const char *text)
{
	const char *colon = strrchr(text, ':'), *at = colon;

	*place = (struct probe_place){ 0 };
	if (!at || !skip(&at, ":") || !scan_number(&at, 16, &place->file_offset) ||
	    (skip(&at, "(") && !scan_number(&at, 16, &place->semaphore_offset)))
		return false;
	place->path = text_slice(text, colon - text);
	return true;
}

bool is_numbered_after(const char *event, const char *name)
{
	uint64_t number;

	return skip(&event, name) &&
	       (!*event || (skip(&event, "_") && parse_number(event, 10, &number)));
}

/* The kernel splits a definition at white space, which to it includes 0xa0, and stops at "#". */
static bool suits_kernel(const char *path)
{
	for (const uint8_t *at = (const uint8_t *)path; *at; at++)
		if (*at <= ' ' || *at == '#' || *at == 0x7f || *at == 0xa0)
			return false;
	return true;
}

/* The kernel lists the path as given, so it should be one by which the file can be found again. */
static char *lasting_path(const struct probe_options *options, const struct binary *binary)
{
	AUTO_FREE char *path = root_path_from_here(&binary->root, binary->elf.path);
	struct error ignored = { 0 };
	struct cache cache = { 0 };
	struct stat file;
	char *link = NULL;

	if (stat(path, &file) != 0 || !same_inode(&file, &binary->elf.file))
		return descriptor_path(binary->elf.fd);
	if (suits_kernel(path) || options->session.dry_run)
		return text_copy(path);
	if (cache_open(&cache, options->cache_directory, true, &ignored)) {
		AUTO_CLOSE int links = cache_open_directory(&cache, CACHE_OWN "/links", true, NULL);
		AUTO_FREE char *folder = root_former_path(&OWN_ROOT, cache.path);
		const char *name = HEX(hash_text(0, path));

		if (suits_kernel(folder) && (symlinkat(path, links, name) == 0 || errno == EEXIST))
			link = text_format("%s/" CACHE_OWN "/links/%s", folder, name);
	}
	cache_close(&cache);
	return link ? link : descriptor_path(binary->elf.fd);
}

/* Others will read this event, so each value gets the type that it really has. */
static void write_value(struct buffer *out, const struct site *site, const struct value *value,
			bool unsafe)
{
	const struct place at_site = site_place(site, value->place), *place = &at_site;
	const struct type *type = &value->type;
	bool is_string = type->show == SHOW_STRING;

	if (value->source == FROM_COMM) {
		buffer_printf(out, " %s=$comm", value->label);
		return;
	}
	if (value->source != FROM_RECORD && value->source != FROM_CONSTANT) {
		notice("%s of %s is left out: %s", value->label, site->name,
		       place->unavailable ? place->unavailable
					  : "only a trace of ours can show it");
		return;
	}
	if (is_string && !unsafe) {
		struct slot words = site->recipe->slots[value->slot];

		words.place = at_site;
		notice("%s is defined as an array of words, as a long string could overrun the "
		       "kernel's buffer; --unsafe makes it a string",
		       value->label);
		slot_write(out, &words, DIALECT_MODERN);
		return;
	}
	unsigned size = place->is_typed ? MIN(place->size, type->size) : type->size;

	buffer_printf(out, " %s=", value->label);
	if (value->source == FROM_CONSTANT)
		buffer_printf(out, "\\%" PRId64, (int64_t)place->constant);
	else
		place_write(out, place, place->depth, 0);
	if (is_string)
		buffer_add_text(out, ":string");
	else if (type->bits || place->shift)
		buffer_printf(out, ":b%u@%u/%u", type->bits ? type->bits : 8,
			      type->shift + place->shift, place->shift ? 16 : size * 8);
	else
		buffer_printf(out, ":%c%u",
			      type->show == SHOW_SIGNED	    ? 's'
			      : type->show == SHOW_UNSIGNED ? 'u'
							    : 'x',
			      size * 8);
	if (type->count)
		buffer_printf(out, "[%u]", type->count);
}

struct adding {
	const struct probe_options *options;
	int tracefs;
	struct probe_list before;
	struct strings added;
	struct writer out;
};

static bool is_at(const struct defined_probe *probe, const struct site *site)
{
	struct probe_place place;
	struct stat file;
	bool same = probe_place_parse(&place, probe->place) &&
		    place.file_offset == site->file_offset && probe->is_return == site->is_return &&
		    stat(place.path, &file) == 0 && same_inode(&file, &site->binary->elf.file);

	free(place.path);
	return same;
}

/*
 * Defining a name that exists would add a site to someone's event, so we take the first free one.
 */
static char *free_name(const struct adding *adding, const struct site *site, bool *exists)
{
	AUTO_FREE char *group = text_slice(site->lasting, strcspn(site->lasting, "/"));

	for (size_t number = 0;; number++) {
		AUTO_FREE char *suffix = number ? text_format("_%zu", number) : text_copy("");
		AUTO_FREE char *event = event_name(base_name(site->lasting), suffix);
		char *whole = text_format("%s/%s", group, event);
		bool taken = strings_contain(&adding->added, whole);

		for (size_t i = 0; i < adding->before.count; i++) {
			const struct defined_probe *probe = &adding->before.items[i];

			if (strcmp(probe->group, group) == 0 && strcmp(probe->event, event) == 0) {
				taken = true;
				*exists |= is_at(probe, site);
			}
		}
		if (!taken || *exists)
			return whole;
		free(whole);
	}
}

static bool add_site(struct adding *adding, const struct site *site, struct error *error)
{
	const struct probe_options *options = adding->options;
	AUTO_FREE char *group = text_slice(site->lasting, strcspn(site->lasting, "/"));
	AUTO_BUFFER struct buffer line = { 0 };
	bool exists = false;

	if (!is_identifier(group) || starts_with(group, RUN_PREFIX))
		return fail_usage(error,
				  "\"%s\" cannot be a group: use letters, digits and _, and do not "
				  "start with " RUN_PREFIX,
				  group);
	AUTO_FREE char *event = free_name(adding, site, &exists);

	if (exists) {
		notice("%s is already defined at that place, and stays as it is", event);
		return true;
	}
	AUTO_FREE char *path = lasting_path(options, site->binary);

	site_write_head(&line, site, event, path, true);
	for (size_t i = 0; i < site->recipe->value_count; i++)
		write_value(&line, site, &site->recipe->values[i], options->unsafe);
	if (!options->session.dry_run && !probe_define(adding->tracefs, UPROBES, line.data, error))
		return false;
	strings_take(&adding->added, text_copy(event));
	if (options->session.dry_run)
		escape(&adding->out.pending, line.data, line.length, 0);
	else
		buffer_add_text(&adding->out.pending, event);
	buffer_add_char(&adding->out.pending, '\n');
	return true;
}

bool lasting_add(const struct probe_options *options, const struct plan *plan, struct error *error)
{
	bool dry_run = options->session.dry_run;
	AUTO_CLOSE int tracefs = tracefs_open(dry_run ? NULL : error);
	struct adding adding = { options, tracefs, probes_list(tracefs, UPROBES),
				 .out.fd = STDOUT_FILENO };

	for (size_t i = 0; i < plan->count && !error->status; i++)
		add_site(&adding, &plan->sites[i], error);
	/* All or nothing. */
	for (size_t i = 0; error->status && !dry_run && i < adding.added.count; i++) {
		char *event = adding.added.items[i], *group = strsep(&event, "/");

		probe_delete(tracefs, UPROBES, group, event);
	}
	if (!error->status && !dry_run && adding.added.count && options->views[0].root.fd >= 0)
		notice("a definition pins the container's mount, which can keep it from being "
		       "removed; delete it with: %s --del %s",
		       program_invocation_short_name, adding.added.items[0]);
	if (error->status)
		adding.out.pending.length = 0;
	probe_list_free(&adding.before);
	strings_free(&adding.added);
	return writer_finish(&adding.out, error) && !error->status;
}

/* "provider:name" names the group sdt_provider too. */
static bool is_named(const struct defined_probe *probe, const char *operand,
		     const char *default_group)
{
	operand += *operand == '%';
	size_t length = strcspn(operand, "/:");
	AUTO_FREE char *group = operand[length] ? text_slice(operand, length)
						: text_copy(default_group ? default_group : "*");
	const char *event = operand[length] ? operand + length + 1 : operand,
		   *provider = probe->group;

	skip(&provider, "sdt_");
	return !starts_with(probe->group, RUN_PREFIX) &&
	       (fnmatch(group, probe->group, 0) == 0 || fnmatch(group, provider, 0) == 0) &&
	       (fnmatch(event, probe->event, 0) == 0 || is_numbered_after(probe->event, event));
}

static void delete_probe(const struct probe_options *options, int tracefs,
			 const struct defined_probe *probe, struct writer *out, struct error *error)
{
	if (probe->shares_event && !options->unsafe)
		fail(error,
		     "%s/%s has several sites, and deleting one that is in use crashes some "
		     "kernels; disable it, then add --unsafe",
		     probe->group, probe->event);
	else if (options->session.dry_run ||
		 probe_delete(tracefs, UPROBES, probe->group, probe->event))
		buffer_printf(&out->pending, "%s%s/%s\n", options->session.dry_run ? "-:" : "",
			      probe->group, probe->event);
	else if (errno == EBUSY)
		fail(error, "%s/%s is in use; stop the tracer that has it enabled", probe->group,
		     probe->event);
	else if (errno != ENOENT)
		fail_errno(error, "cannot delete %s/%s", probe->group, probe->event);
}

bool lasting_delete(const struct probe_options *options, struct error *error)
{
	const struct strings *operands = &options->cli.operands;
	AUTO_CLOSE int tracefs = tracefs_open(error);
	AUTO_PROBE_LIST struct probe_list probes = probes_list(tracefs, UPROBES);
	struct writer out = { .fd = STDOUT_FILENO };

	for (size_t i = 0; tracefs >= 0 && i < operands->count; i++) {
		bool found = false;

		for (size_t j = 0; j < probes.count; j++) {
			if (is_named(&probes.items[j], operands->items[i], options->group)) {
				found = true;
				delete_probe(options, tracefs, &probes.items[j], &out, error);
			}
		}
		if (!found)
			fail(error,
			     "no event is called %s; see uprobe_events in tracefs for those that "
			     "exist",
			     operands->items[i]);
	}
	return writer_finish(&out, error) && !error->status;
}
