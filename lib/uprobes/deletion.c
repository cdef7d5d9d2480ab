/* --del: which persistent events an operand names, and deleting them. */
#include "base/dictionary.h"
#include "tracefs/sweep.h"
#include "tracefs/tracefs.h"
#include "uprobes/persistent.h"

#include <fnmatch.h>

struct deleting {
	const struct uprobes_options *options;
	int tracefs;
	struct dictionary events;	/* "GROUP/EVENT" of each one that exists */
	struct dictionary file_numbers; /* by path */
	struct dictionary names;	/* by file number, file offset and event name */
	struct writer out;
};

static struct key name_key(uintptr_t file, uint64_t file_offset, const char *name)
{
	return (struct key){ { file, file_offset }, name, strlen(name) };
}

static void note_name(struct deleting *deleting, const struct elf *elf, uint64_t vaddr,
		      const char *name)
{
	AUTO_FREE char *event = event_name(name, "");
	uint64_t file_offset;

	if (elf_file_offset(elf, vaddr, PF_X, &file_offset))
		dictionary_add(&deleting->names,
			       name_key(deleting->file_numbers.count, file_offset, event));
}

/* Returns the file's number. */
static uintptr_t read_names(struct deleting *deleting, const char *path)
{
	const size_t *known = dictionary_get(&deleting->file_numbers, text_key(path));

	if (known)
		return *known;
	struct binary *binary = binary_open(&OWN_ROOT, path, NULL);
	size_t *number = allocate(1, sizeof(*number));
	struct sdt_notes notes = { 0 };

	dictionary_put(&deleting->file_numbers, text_key(path), number);
	*number = deleting->file_numbers.count;
	if (binary && binary_read_symbols(binary, NULL))
		FOR_EACH(const struct symbol *, symbol, binary->symtab.items, binary->symtab.count)
			note_name(deleting, &binary->elf, symbol->vaddr, symbol->name);
	if (binary && elf_read_sdt_notes(&binary->elf, &notes, NULL))
		FOR_EACH(const struct sdt_note *, note, notes.items, notes.count)
			note_name(deleting, &binary->elf, note->vaddr, note->name);
	sdt_notes_free(&notes);
	binary_free(binary);
	return *number;
}

/* Whether a function or marker of this name is at the probe's place. */
static bool is_at_name(struct deleting *deleting, const struct defined_probe *probe,
		       const char *name)
{
	struct probe_place place;
	bool found = probe_place_parse(&place, probe->place) &&
		     dictionary_get(&deleting->names, name_key(read_names(deleting, place.path),
							       place.file_offset, name));

	free(place.path);
	return found;
}

/* We take the first free number, so an event that we numbered follows another. */
static bool follows_another(const struct deleting *deleting, const struct defined_probe *probe,
			    const char *name)
{
	uint64_t number = 0;

	parse_number(probe->event + strlen(name) + 1, 10, &number);
	AUTO_FREE char *before =
		number == 1 ? text_format("%s/%s", probe->group, name)
			    : text_format("%s/%s_%" PRIu64, probe->group, name, number - 1);

	return dictionary_get(&deleting->events, text_key(before));
}

/* step_2 may be a further site of step, or the event of a function that is called step_2. */
static bool is_further_site(struct deleting *deleting, const struct defined_probe *probe,
			    const char *name)
{
	return is_numbered_after(probe->event, name) &&
	       !is_at_name(deleting, probe, probe->event) &&
	       (is_at_name(deleting, probe, name) || follows_another(deleting, probe, name));
}

/* "provider:name" names the group sdt_provider too. */
static bool is_named(struct deleting *deleting, const struct defined_probe *probe,
		     const char *operand)
{
	const char *default_group = deleting->options->group;

	operand += *operand == '%';
	size_t length = strcspn(operand, "/:");
	AUTO_FREE char *group = operand[length] ? text_slice(operand, length)
						: text_copy(default_group ? default_group : "*");
	const char *event = operand[length] ? operand + length + 1 : operand,
		   *provider = probe->group;

	skip(&provider, "sdt_");
	return !starts_with(probe->group, SESSION_PREFIX) &&
	       (fnmatch(group, probe->group, 0) == 0 || fnmatch(group, provider, 0) == 0) &&
	       (fnmatch(event, probe->event, 0) == 0 || is_further_site(deleting, probe, event));
}

static void delete_probe(struct deleting *deleting, const struct defined_probe *probe,
			 struct error *error)
{
	const struct uprobes_options *options = deleting->options;

	if (probe->shares_event && !options->probes.unsafe)
		fail(error,
		     "%s/%s has several sites, and deleting one that is in use crashes some "
		     "kernels; disable it, then add --unsafe",
		     probe->group, probe->event);
	else if (uprobes_is_dry(options) ||
		 probe_delete(deleting->tracefs, UPROBES, probe->group, probe->event))
		buffer_printf(&deleting->out.pending, "%s%s/%s\n",
			      uprobes_is_dry(options) ? "-:" : "", probe->group, probe->event);
	else if (errno == EBUSY)
		fail(error, "%s/%s is in use; stop the tracer that has it enabled", probe->group,
		     probe->event);
	else if (errno != ENOENT)
		fail_errno(error, "cannot delete %s/%s", probe->group, probe->event);
}

static void delete_named(struct deleting *deleting, const struct probe_list *probes,
			 const char *operand, struct error *error)
{
	bool found = false;

	FOR_EACH(const struct defined_probe *, probe, probes->items, probes->count) {
		if (is_named(deleting, probe, operand)) {
			found = true;
			delete_probe(deleting, probe, error);
		}
	}
	if (!found)
		fail(error,
		     "no event is called %s; see uprobe_events in tracefs for those that exist",
		     operand);
}

bool persistent_delete(const struct uprobes_options *options, struct error *error)
{
	const struct strings *operands = &options->probes.session.cli.operands;
	AUTO_CLOSE int tracefs = tracefs_open(error);
	int lock = uprobes_is_dry(options) ? -1 : persistent_lock(tracefs, error);
	AUTO_PROBE_LIST struct probe_list probes = probes_list(tracefs, UPROBES);
	struct deleting deleting = { options, tracefs, .out.fd = STDOUT_FILENO };
	bool can_start = !error->status;

	FOR_EACH(const struct defined_probe *, probe, probes.items, probes.count) {
		AUTO_FREE char *whole = text_format("%s/%s", probe->group, probe->event);

		dictionary_add(&deleting.events, text_key(whole));
	}
	for (size_t i = 0; can_start && i < operands->count; i++)
		delete_named(&deleting, &probes, operands->items[i], error);
	dictionary_free(&deleting.events);
	dictionary_free_with_values(&deleting.file_numbers);
	dictionary_free(&deleting.names);
	close_variable(&lock);
	return writer_finish(&deleting.out, error) && !error->status;
}
