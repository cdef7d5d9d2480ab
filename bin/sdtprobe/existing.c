/* Living with the uprobes that perf, --add or a person has already defined. */
#include "sdtprobe.h"
#include "tracefs/sweep.h"
#include "tracefs/tracefs.h"

#include <ctype.h>

/* Many events share a file, so each path is opened once. */
static struct binary *open_listed(struct sdtprobe *sdtprobe, struct dictionary *by_path,
				  const char *path)
{
	struct key key = text_key(path);
	struct binary *binary = dictionary_get(by_path, key);

	/* A path under /proc/self meant something only to the process that wrote it. */
	if (binary || *path != '/' || starts_with(path, "/proc/self/") ||
	    starts_with(path, "/dev/fd/"))
		return binary;
	binary = binaries_add(&sdtprobe->binaries, binary_open(&OWN_ROOT, path, NULL));
	if (binary)
		dictionary_put(by_path, key, binary);
	return binary;
}

static bool has_markers_name(struct sdtprobe *sdtprobe, const struct existing *existing)
{
	const char *event = existing->probe->event, *number = strrchr(event, '_');
	const struct marked_file *file =
		existing->binary && number && isdigit((uint8_t)number[1])
			? marked_file_read(sdtprobe, existing->binary, NULL)
			: NULL;
	uint64_t vaddr;

	if (!file || !elf_vaddr(&existing->binary->elf, existing->place.file_offset, PF_X, &vaddr))
		return false;
	FOR_EACH(const struct sdt_note *, note, file->notes.items, file->notes.count)
		if (note->vaddr == vaddr && strcmp(note->name, event) == 0)
			return true;
	return false;
}

/* A user who may not read the events sees none, which suits listing and --dry-run. */
void existing_read(struct sdtprobe *sdtprobe)
{
	AUTO_CLOSE int tracefs = tracefs_open(NULL);
	struct dictionary by_path = { 0 };

	sdtprobe->probes = probes_list(tracefs, UPROBES);
	for (size_t i = 0; i < sdtprobe->probes.count; i++) {
		struct existing existing = { .probe = &sdtprobe->probes.items[i] };

		if (existing.probe->is_return ||
		    starts_with(existing.probe->group, SESSION_PREFIX) ||
		    !probe_place_parse(&existing.place, existing.probe->place))
			continue;
		existing.binary = open_listed(sdtprobe, &by_path, existing.place.path);
		existing.has_markers_name = has_markers_name(sdtprobe, &existing);
		*APPEND(sdtprobe->existing, sdtprobe->existing_count) = existing;
	}
	dictionary_free(&by_path);
}

/* A group without "sdt_" must be named in full, or "*:*" would take in every uprobe. */
bool existing_matches(const struct existing *existing, const struct marker_pattern *pattern)
{
	const char *provider = existing->probe->group, *event = existing->probe->event;

	if (!skip(&provider, "sdt_") && strcmp(provider, pattern->provider) != 0)
		return false;
	return pattern_matches(pattern, provider, event) ||
	       (!existing->has_markers_name && is_numbered_after(event, pattern->name) &&
		pattern_matches(pattern, provider, pattern->name));
}

const struct existing *existing_at(const struct sdtprobe *sdtprobe, const struct binary *binary,
				   uint64_t file_offset, const struct marker_pattern *pattern)
{
	FOR_EACH(const struct existing *, existing, sdtprobe->existing, sdtprobe->existing_count)
		if (existing->binary == binary && existing->place.file_offset == file_offset &&
		    (!pattern || existing_matches(existing, pattern)))
			return existing;
	return NULL;
}

/* A field is chosen by what it fetches, since someone's "arg1" could be anything. */
static const char *field_for(const struct slot *slot, const struct record_layout *theirs)
{
	FOR_EACH(const struct value *, value, theirs->values, theirs->value_count)
		if (value->source == FROM_RECORD && !value->type.bits &&
		    place_is_same(&value->place, &slot->place) &&
		    (slot->size > 8) == (value->type.count > 0) &&
		    value->type.size * MAX(value->type.count, 1) >= slot->needed)
			return value->label;
	return NULL;
}

bool existing_lay_out(const struct existing *existing, struct record_layout *layout)
{
	AUTO_ARGUMENTS struct arguments arguments = { 0 };
	struct error ignored = { 0 };

	return arguments_parse(&arguments, existing->probe->arguments, LABEL_BY_POSITION,
			       &ignored) &&
	       layout_add_values(layout, &arguments, AT_BOTH, &(struct naming){ 0 }, &ignored);
}

static const char *obstacle(const struct file_site *site, const struct existing *existing,
			    struct record_layout *theirs, bool needs_everything)
{
	const struct record_layout *ours = site->site.layout;

	if (existing->place.semaphore_offset != site->semaphore_offset)
		return "lacks the marker's semaphore";
	if (existing->probe->shares_event)
		return "has other sites too";
	if (strstr(existing->probe->arguments, "string"))
		return "fetches a string without a bound, which is not safe";
	if (!existing_lay_out(existing, theirs))
		return "has arguments that we do not understand";
	for (size_t i = 0; needs_everything && i < ours->slot_count; i++)
		if (!field_for(&ours->slots[i], theirs))
			return "lacks an argument that was asked for";
	return NULL;
}

static void borrow(struct plan *plan, struct file_site *site, const struct existing *existing,
		   const struct record_layout *theirs)
{
	const struct record_layout *ours = site->site.layout;
	struct existing_event *event = allocate(1, sizeof(*event));
	size_t missing = 0;

	event->name = text_format("%s/%s", existing->probe->group, existing->probe->event);
	event->fields = allocate(ours->slot_count, sizeof(*event->fields));
	event->is_only_way = !site->binary;
	event->is_uprobe = true;
	for (size_t i = 0; i < ours->slot_count; i++) {
		const char *field = field_for(&ours->slots[i], theirs);

		event->fields[i] = field ? text_copy(field) : NULL;
		missing += !field;
	}
	site->site.existing = event;
	plan_warn(plan, "reusing %s 0x%" PRIx64 "@%s; delete it with: sdtprobe --del %s",
		  event->name, site->file_offset, existing->place.path, event->name);
	if (missing)
		plan_warn(plan,
			  "%s lacks %zu argument%s, shown as ?; name them to have them fetched",
			  event->name, missing, PLURAL(missing));
}

bool existing_reuse(struct plan *plan, struct file_site *site, const struct existing *existing,
		    bool needs_everything)
{
	struct record_layout *theirs = layout_new(site->site.layout->machine, 0);
	const char *problem = obstacle(site, existing, theirs, needs_everything);

	if (problem)
		plan_warn(plan, "the existing event %s/%s %s, so we define our own beside it",
			  existing->probe->group, existing->probe->event, problem);
	else
		borrow(plan, site, existing, theirs);
	layout_free(theirs);
	return !problem;
}
