#include "uprobes/plan.h"
#include "base/map.h"
#include "tracefs/sweep.h"

#include <ctype.h>

enum { MAX_ARRAY_BYTES = 64 * 8, MAX_EVENT_NAME = 63, MAX_SITES = 65536 };

bool plan_has_room(const struct plan *plan, struct error *error)
{
	return plan->count < MAX_SITES ||
	       fail(error, "that is above the limit of %d sites; use a narrower glob", MAX_SITES);
}

bool check_machine(const struct binary *binary, bool to_run, struct error *error)
{
	const struct elf *elf = &binary->elf;
	const struct machine *machine = elf->machine;

	if (elf_is_debug_file(elf))
		return fail(error,
			    "%s is a debug file, with no code in it; name the program itself",
			    elf->path);
	if (elf->header.e_type != ET_EXEC && elf->header.e_type != ET_DYN)
		return fail(error, "%s is neither a program nor a shared library", elf->path);
	if (!machine || machine->word != elf->word ||
	    (to_run && machine != OWN_MACHINE && machine != OWN_MACHINE->also_probes))
		return fail(error, "%s is built for another kind of machine (ELF machine %u)",
			    elf->path, elf->header.e_machine);
	return true;
}

static uint64_t signature(const struct site *site)
{
	uint64_t hash = site->is_return;

	for (size_t i = 0; i < site->recipe->slot_count; i++) {
		const struct slot *slot = &site->recipe->slots[i];

		hash = hash_text(hash, slot->name);
		hash = hash_bytes(hash + (uint8_t)slot->letter, &slot->size, sizeof(slot->size));
	}
	return hash;
}

struct batch *plan_batches(const struct plan *plan)
{
	struct batch *batches = allocate(plan->count + 1, sizeof(*batches));
	size_t count = 0;
	struct map by_signature = { 0 };

	/* Returns are armed first, so that each call that is seen to begin is seen to end. */
	for (int is_return = 1; is_return >= 0; is_return--) {
		FOR_EACH(const struct site *, site, plan->sites, plan->count) {
			if (site->is_return != is_return)
				continue;
			struct batch *batch =
				site->existing ? NULL : map_get(&by_signature, signature(site));

			if (!batch)
				batch = &batches[count++];
			if (!site->existing)
				map_put(&by_signature, signature(site), batch);
			batch->sites = grow_by_one(batch->sites, batch->count,
						   sizeof(const struct site *));
			batch->sites[batch->count++] = site;
		}
	}
	map_free(&by_signature);
	return batches;
}

void batches_free(struct batch *batches)
{
	for (size_t i = 0; batches[i].count; i++)
		free(batches[i].sites);
	free(batches);
}

char *event_name(const char *name, const char *suffix)
{
	const char *lead = isalpha((unsigned char)*name) || *name == '_' ? "" : "_";
	char *result =
		text_format("%s%.*s%s", lead, (int)(MAX_EVENT_NAME - strlen(lead) - strlen(suffix)),
			    name, suffix);

	for (char *at = result; *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '_';
	return result;
}

void site_write_head(struct buffer *out, const struct site *site, const char *event,
		     const char *path, bool with_semaphore)
{
	buffer_printf(out, "%c:%s %s:0x%" PRIx64, site->is_return ? 'r' : 'p', event, path,
		      site->file_offset);
	if (site->semaphore_offset && with_semaphore)
		buffer_printf(out, "(0x%" PRIx64 ")", site->semaphore_offset);
}

/* From 4.20 until a late fix, the kernel adds the offset of "@+OFFSET" twice. */
struct place site_place(const struct site *site, struct place place)
{
	if (!site->is_return && strcmp(place.root, "@+") == 0) {
		const struct place here = place_of_site(&site->binary->elf);

		memcpy(place.root, here.root, sizeof(place.root));
		place.steps[0] = (int64_t)((uint64_t)place.steps[0] - site->file_offset);
	}
	return place;
}

/* The kernel packs fields tightly, so a long slot can be several that read as one. */
void slot_write(struct buffer *out, const struct slot *slot, enum dialect dialect)
{
	uint32_t most = dialect == DIALECT_OLD ? 8 : MAX_ARRAY_BYTES;

	for (uint32_t at = 0; at < slot->size; at += most) {
		uint32_t size = MIN(slot->size - at, most);

		if (at)
			buffer_printf(out, " __%" PRIx32 "_%" PRIu32 "=",
				      (uint32_t)hash_text(0, slot->name), at);
		else
			buffer_printf(out, " %s=", slot->name);
		place_write(out, &slot->place, slot->place.depth, at);
		if (size > 8)
			buffer_printf(out, ":x64[%" PRIu32 "]", size / 8);
		else
			buffer_printf(out, ":%c%" PRIu32,
				      dialect == DIALECT_OLD ? 'u' : slot->letter, size * 8);
	}
}

void batch_write_fetches(struct buffer *out, const struct batch *batch, size_t index,
			 enum dialect dialect)
{
	const struct recipe *recipe = batch->sites[index]->recipe;

	if (batch->count > 1)
		buffer_printf(out, " " SITE_FIELD "=\\%zu:u32", index);
	for (size_t i = 0; i < recipe->slot_count; i++) {
		struct slot slot = recipe->slots[i];

		slot.place = site_place(batch->sites[index], slot.place);
		slot_write(out, &slot, dialect);
	}
}

void plan_print(const struct plan *plan, struct buffer *out)
{
	struct batch *batches = plan_batches(plan);

	for (const struct batch *batch = batches; batch->count; batch++) {
		AUTO_FREE char *suffix = text_format("_%td", batch - batches);
		AUTO_FREE char *name = event_name(batch->sites[0]->name, suffix);
		AUTO_FREE char *event = text_format(RUN_PREFIX "RUN/%s", name);

		for (size_t i = 0; i < batch->count && !batch->sites[i]->existing; i++) {
			const char *path = batch->sites[i]->binary->elf.path;
			AUTO_BUFFER struct buffer shown = { 0 };

			escape(&shown, path, strlen(path), ESCAPE_SPACE | ESCAPE_BACKSLASH);
			site_write_head(out, batch->sites[i], event, shown.data, true);
			batch_write_fetches(out, batch, i, DIALECT_MODERN);
			buffer_add_char(out, '\n');
		}
	}
	batches_free(batches);
}
