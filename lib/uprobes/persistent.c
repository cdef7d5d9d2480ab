#include "uprobes/persistent.h"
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

/* Whether only root, or we, could make this canonical path lead to another file. */
static bool cannot_be_swapped(const char *path)
{
	AUTO_FREE char *folder = text_copy(path);
	struct stat file;

	for (char *slash; (slash = strrchr(folder, '/'));) {
		*slash = '\0';
		if (lstat(*folder ? folder : "/", &file) != 0 || !S_ISDIR(file.st_mode) ||
		    (file.st_uid && file.st_uid != geteuid()) ||
		    ((file.st_mode & (S_IWGRP | S_IWOTH)) && !(file.st_mode & S_ISVTX)))
			return false;
	}
	return lstat(path, &file) == 0 && (!file.st_uid || file.st_uid == geteuid());
}

static bool relink(int links, const char *name, const char *target)
{
	unlinkat(links, name, 0);
	return symlinkat(target, links, name) == 0;
}

static bool define_at(int tracefs, const char *head, const char *path, const char *tail,
		      struct error *error)
{
	AUTO_FREE char *line = text_format("%s%s%s", head, path, tail);

	return probe_define(tracefs, UPROBES, line, error);
}

/*
 * The kernel lists a path as it was given, so one by which the file can be found again is best. But
 * the kernel also resolves it afresh, and whoever can swap a symlink into it could aim the probe at
 * any file of ours. Such a path is given as a symlink in the cache, which leads to our descriptor
 * while the kernel looks, and to the path afterwards.
 */
static bool define(int tracefs, const char *cache_directory, const struct binary *binary,
		   const char *head, const char *tail, struct error *error)
{
	AUTO_FREE char *path = root_path_from_here(&binary->root, binary->elf.path);
	AUTO_FREE char *descriptor = descriptor_path(binary->elf.fd);
	struct cache cache = { 0 };
	struct stat file;

	if (binary->root.fd < 0 && suits_kernel(path) && cannot_be_swapped(path) &&
	    stat(path, &file) == 0 && same_inode(&file, &binary->elf.file))
		return define_at(tracefs, head, path, tail, error);

	bool has_cache = stat(path, &file) == 0 && same_inode(&file, &binary->elf.file) &&
			 cache_open(&cache, cache_directory, true, &(struct error){ 0 });
	AUTO_CLOSE int links =
		has_cache ? cache_open_directory(&cache, CACHE_OWN "/links", true, NULL) : -1;
	AUTO_FREE char *folder =
		has_cache ? root_former_path(&OWN_ROOT, cache.path) : text_copy("");
	const char *name = HEX(hash_text(0, path));
	AUTO_FREE char *link = text_format("%s/" CACHE_OWN "/links/%s", folder, name);
	bool is_linked = suits_kernel(link) && relink(links, name, descriptor);
	bool defined = define_at(tracefs, head, is_linked ? link : descriptor, tail, error);

	if (is_linked)
		relink(links, name, path);
	cache_close(&cache);
	return defined;
}

static void write_type(struct buffer *out, const struct type *type, const struct place *place)
{
	unsigned bits = 8 * (place->is_typed ? MIN(place->size, type->size) : type->size);

	if (type->show == SHOW_STRING)
		buffer_add_text(out, ":string");
	else if (type->bits || place->shift)
		buffer_printf(out, ":b%u@%u/%u", type->bits ? type->bits : 8,
			      type->shift + place->shift, place->shift ? 16 : bits);
	else
		buffer_printf(out, ":%c%u", type->show <= SHOW_SIGNED ? "xus"[type->show] : 'x',
			      bits);
	if (type->count)
		buffer_printf(out, "[%u]", type->count);
}

/* Others will read this event, so each value gets the type that it really has. */
static void write_value(struct buffer *out, const struct plan *plan, const struct site *site,
			const struct value *value, bool unsafe)
{
	const struct place place = plan->kind->localize(site, value->place);

	if (value->source == FROM_COMM) {
		buffer_printf(out, " %s=$comm", value->label);
	} else if ((value->source != FROM_RECORD && value->source != FROM_CONSTANT) ||
		   value->length) {
		notice("%s of %s is left out: %s", value->label, site->name,
		       place.unavailable ? place.unavailable : "only a trace of ours can show it");
	} else if (value->type.show == SHOW_STRING && !unsafe) {
		struct slot words = site->layout->slots[value->slot];

		words.place = place;
		notice("%s is defined as an array of words, as a long string could overrun the "
		       "kernel's buffer; --unsafe makes it a string",
		       value->label);
		slot_write(out, &words, DIALECT_MODERN);
	} else {
		buffer_printf(out, " %s=", value->label);
		if (value->source == FROM_CONSTANT)
			buffer_printf(out, "\\%" PRId64, (int64_t)place.constant);
		else
			place_write(out, &place, 0);
		write_type(out, &value->type, &place);
	}
}

struct adding {
	const struct uprobes_options *options;
	const struct plan *plan;
	int tracefs;
	struct probe_list before;
	struct strings added;
	struct writer out;
};

static bool is_at(const struct defined_probe *probe, const struct file_site *site)
{
	struct probe_place place;
	struct stat file;
	bool same = probe_place_parse(&place, probe->place) &&
		    place.file_offset == site->file_offset &&
		    probe->is_return == site->site.is_return && stat(place.path, &file) == 0 &&
		    same_inode(&file, &site->binary->elf.file);

	free(place.path);
	return same;
}

/*
 * Defining a name that exists would add a site to someone's event, so we take the first free one.
 */
static char *free_name(const struct adding *adding, const struct file_site *site, bool *exists)
{
	AUTO_FREE char *group =
		text_slice(site->persistent_name, strcspn(site->persistent_name, "/"));

	for (size_t number = 0;; number++) {
		AUTO_FREE char *suffix = number ? text_format("_%zu", number) : text_copy("");
		AUTO_FREE char *event = event_name(base_name(site->persistent_name), suffix);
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

static bool add_site(struct adding *adding, const struct file_site *site, struct error *error)
{
	const struct uprobes_options *options = adding->options;
	AUTO_FREE char *group =
		text_slice(site->persistent_name, strcspn(site->persistent_name, "/"));
	AUTO_BUFFER struct buffer tail = { 0 };
	bool exists = false;

	if (!is_identifier(group) || starts_with(group, SESSION_PREFIX))
		return fail_usage(error,
				  "\"%s\" cannot be a group: use letters, digits and _, and do not "
				  "start with " SESSION_PREFIX,
				  group);
	AUTO_FREE char *event = free_name(adding, site, &exists);

	if (exists) {
		notice("%s is already defined at that place, and stays as it is", event);
		return true;
	}
	AUTO_FREE char *head = text_format("%c:%s ", site->site.is_return ? 'r' : 'p', event);
	const struct record_layout *layout = site->site.layout;

	file_site_write(&tail, site, "", true);
	FOR_EACH(const struct value *, value, layout->values, layout->value_count)
		write_value(&tail, adding->plan, &site->site, value, options->probes.unsafe);
	if (uprobes_is_dry(options)) {
		AUTO_FREE char *path = root_path_from_here(&site->binary->root, site->path);
		AUTO_FREE char *line = text_format("%s%s%s", head, path, tail.data);

		escape(&adding->out.pending, line, strlen(line), 0);
	} else if (define(adding->tracefs, options->cache_directory, site->binary, head, tail.data,
			  error)) {
		buffer_add_text(&adding->out.pending, event);
	} else {
		return false;
	}
	strings_take(&adding->added, text_copy(event));
	buffer_add_char(&adding->out.pending, '\n');
	return true;
}

bool persistent_add(const struct uprobes_options *options, const struct plan *plan,
		    struct error *error)
{
	bool dry_run = uprobes_is_dry(options);
	AUTO_CLOSE int tracefs = tracefs_open(dry_run ? NULL : error);
	struct adding adding = { options, plan, tracefs, probes_list(tracefs, UPROBES),
				 .out.fd = STDOUT_FILENO };

	for (size_t i = 0; i < plan->count && !error->status; i++)
		add_site(&adding, file_site_of(plan->sites[i]), error);
	/* If one fails, none stays. */
	for (size_t i = 0; error->status && !dry_run && i < adding.added.count; i++) {
		char *event = adding.added.items[i], *group = strsep(&event, "/");

		probe_delete(tracefs, UPROBES, group, event);
	}
	if (!error->status && !dry_run && adding.added.count && options->searches[0].root.fd >= 0)
		notice("a definition pins the container's mount, which can keep it from being "
		       "removed; delete it with: %s --del %s",
		       program_invocation_short_name, adding.added.items[0]);
	if (!error->status && !dry_run && adding.added.count)
		notice("delete the events before their file is overwritten in place, as by cp: "
		       "they "
		       "would corrupt the new code");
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
	return !starts_with(probe->group, SESSION_PREFIX) &&
	       (fnmatch(group, probe->group, 0) == 0 || fnmatch(group, provider, 0) == 0) &&
	       (fnmatch(event, probe->event, 0) == 0 || is_numbered_after(probe->event, event));
}

static void delete_probe(const struct uprobes_options *options, int tracefs,
			 const struct defined_probe *probe, struct writer *out, struct error *error)
{
	if (probe->shares_event && !options->probes.unsafe)
		fail(error,
		     "%s/%s has several sites, and deleting one that is in use crashes some "
		     "kernels; disable it, then add --unsafe",
		     probe->group, probe->event);
	else if (uprobes_is_dry(options) ||
		 probe_delete(tracefs, UPROBES, probe->group, probe->event))
		buffer_printf(&out->pending, "%s%s/%s\n", uprobes_is_dry(options) ? "-:" : "",
			      probe->group, probe->event);
	else if (errno == EBUSY)
		fail(error, "%s/%s is in use; stop the tracer that has it enabled", probe->group,
		     probe->event);
	else if (errno != ENOENT)
		fail_errno(error, "cannot delete %s/%s", probe->group, probe->event);
}

bool persistent_delete(const struct uprobes_options *options, struct error *error)
{
	const struct strings *operands = &options->probes.cli.operands;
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
