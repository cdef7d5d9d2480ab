/* Living with the uprobes that perf, --add or a person has already defined. */
#include "sdtprobe.h"
#include "tracefs/sweep.h"
#include "tracefs/tracefs.h"

/* Many events share a file, so each path is opened once. */
static struct binary *open_listed(struct sdtprobe *sdtprobe, struct map *by_path, const char *path)
{
	uint64_t key = hash_text(0, path);
	struct binary *binary = map_get(by_path, key);

	/* These meant something only to the process that wrote them. */
	if (binary || *path != '/' || starts_with(path, "/proc/self/") ||
	    starts_with(path, "/dev/fd/"))
		return binary;
	binary = binaries_add(&sdtprobe->binaries, binary_open(&OWN_ROOT, path, NULL));
	if (binary)
		map_put(by_path, key, binary);
	return binary;
}

/* Without the right to read them there are none, which suits listing and --dry-run. */
void defined_read(struct sdtprobe *sdtprobe)
{
	AUTO_CLOSE int tracefs = tracefs_open(NULL);
	struct map by_path = { 0 };

	sdtprobe->probes = probes_list(tracefs, UPROBES);
	for (size_t i = 0; i < sdtprobe->probes.count; i++) {
		struct defined defined = { .probe = &sdtprobe->probes.items[i] };

		if (defined.probe->is_return || starts_with(defined.probe->group, RUN_PREFIX) ||
		    !probe_place_parse(&defined.place, defined.probe->place))
			continue;
		defined.binary = open_listed(sdtprobe, &by_path, defined.place.path);
		*APPEND(sdtprobe->defined, sdtprobe->defined_count) = defined;
	}
	map_free(&by_path);
}

/* A group without "sdt_" must be named in full, or "*:*" would take in every uprobe. */
bool defined_matches(const struct defined *defined, const struct wanted *wanted)
{
	const char *provider = defined->probe->group, *event = defined->probe->event;

	if (!skip(&provider, "sdt_") && strcmp(provider, wanted->provider) != 0)
		return false;
	return wanted_matches(wanted, provider, event) ||
	       (is_numbered_after(event, wanted->name) &&
		wanted_matches(wanted, provider, wanted->name));
}

const struct defined *defined_at(const struct sdtprobe *sdtprobe, const struct binary *binary,
				 uint64_t file_offset, const struct wanted *wanted)
{
	FOR_EACH(const struct defined *, defined, sdtprobe->defined, sdtprobe->defined_count)
		if (defined->binary == binary && defined->place.file_offset == file_offset &&
		    (!wanted || defined_matches(defined, wanted)))
			return defined;
	return NULL;
}

/* By what it fetches, not by its name: someone's "arg1" could be anything. */
static const char *field_for(const struct slot *slot, const struct recipe *theirs)
{
	FOR_EACH(const struct value *, value, theirs->values, theirs->value_count)
		if (value->source == FROM_RECORD && !value->type.bits &&
		    place_is_same(&value->place, &slot->place) &&
		    (slot->size > 8) == (value->type.count > 0) &&
		    value->type.size * MAX(value->type.count, 1) >= slot->needed)
			return value->label;
	return NULL;
}

static const char *obstacle(const struct site *site, const struct defined *defined,
			    struct recipe *theirs, bool needs_everything)
{
	const struct naming plain = { .elf = &site->binary->elf };

	if (defined->place.semaphore_offset != site->semaphore_offset)
		return "lacks the marker's semaphore";
	if (defined->probe->shares_event)
		return "has other sites too";
	if (strstr(defined->probe->arguments, "string"))
		return "fetches a string without a bound, which is not safe";
	if (!recipe_parse(theirs, defined->probe->arguments, &plain, &(struct error){ 0 }))
		return "has arguments that we do not understand";
	for (size_t i = 0; needs_everything && i < site->recipe->slot_count; i++)
		if (!field_for(&site->recipe->slots[i], theirs))
			return "lacks an argument that was asked for";
	return NULL;
}

bool defined_reuse(struct site *site, const struct defined *defined, bool needs_everything)
{
	const struct defined_probe *probe = defined->probe;
	struct recipe *theirs = recipe_new(&site->binary->elf, 0);
	const char *problem = obstacle(site, defined, theirs, needs_everything);
	size_t missing = 0;

	if (problem) {
		notice("the existing event %s/%s %s, so we define our own beside it", probe->group,
		       probe->event, problem);
		recipe_free(theirs);
		return false;
	}
	site->existing = text_format("%s/%s", probe->group, probe->event);
	site->existing_fields = allocate(site->recipe->slot_count, sizeof(*site->existing_fields));
	for (size_t i = 0; i < site->recipe->slot_count; i++) {
		const char *field = field_for(&site->recipe->slots[i], theirs);

		site->existing_fields[i] = field ? text_copy(field) : NULL;
		missing += !field;
	}
	notice("reusing %s 0x%" PRIx64 "@%s; delete it with: sdtprobe --del %s", site->existing,
	       site->file_offset, defined->place.path, site->existing);
	if (missing)
		notice("%s lacks %zu argument%s, shown as ?; name them to have them fetched",
		       site->existing, missing, PLURAL(missing));
	recipe_free(theirs);
	return true;
}
