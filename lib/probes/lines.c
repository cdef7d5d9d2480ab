/* Groups a plan's sites into events, and writes their definitions. */
#include "base/map.h"
#include "probes/plan.h"
#include "tracefs/sweep.h"

#include <ctype.h>

enum { MAX_EVENT_NAME = 63 };

/* The kernel lets sites share an event if their kinds and their fields agree. */
static uint64_t signature(const struct site *site)
{
	uint64_t hash = site->is_return;

	FOR_EACH(const struct slot *, slot, site->layout->slots, site->layout->slot_count) {
		hash = hash_text(hash, slot->name);
		hash = hash_bytes(hash + (uint8_t)slot->letter, &slot->size, sizeof(slot->size));
	}
	return hash;
}

struct batch *plan_batches(const struct plan *plan)
{
	struct batch *batches = allocate(plan->count + 1, sizeof(*batches));
	struct map by_signature = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < plan->count; i++) {
		const struct site *site = plan->sites[i];
		struct batch *batch =
			site->existing ? NULL : map_get(&by_signature, signature(site));

		if (!batch)
			batch = &batches[count++];
		if (!site->existing)
			map_put(&by_signature, signature(site), batch);
		*APPEND(batch->sites, batch->count) = site;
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
	int room = (int)(MAX_EVENT_NAME - strlen(lead) - strlen(suffix));
	char *result = text_format("%s%.*s%s", lead, room, name, suffix);

	for (char *at = result; *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '_';
	return result;
}

char *batch_line(const struct batch *batch, size_t index, const char *event,
		 struct line_style style)
{
	const struct site *site = batch->sites[index];
	struct buffer line = { 0 };

	buffer_printf(&line, "%c:%s ", site->is_return ? 'r' : 'p', event);
	style.kind->write_location(&line, site, style.form);
	if (batch->count > 1)
		buffer_printf(&line, " " SITE_FIELD "=\\%zu:u32", index);
	for (size_t i = 0; i < site->layout->slot_count; i++) {
		struct slot slot = site->layout->slots[i];

		slot.place = style.kind->localize(site, slot.place);
		slot_write(&line, &slot, style.dialect);
	}
	return line.data;
}

void plan_write_lines(const struct plan *plan, struct buffer *out)
{
	const struct line_style style = { plan->kind, DIALECT_MODERN, LOCATION_SHOWN };
	struct batch *batches = plan_batches(plan);

	for (const struct batch *batch = batches; batch->count; batch++) {
		AUTO_FREE char *suffix = text_format("_%td", batch - batches);
		AUTO_FREE char *name = event_name(batch->sites[0]->name, suffix);
		AUTO_FREE char *event = text_format(RUN_PREFIX "RUN/%s", name);

		for (size_t i = 0; i < batch->count && !batch->sites[i]->existing; i++) {
			AUTO_FREE char *line = batch_line(batch, i, event, style);

			buffer_printf(out, "%s\n", line);
		}
	}
	batches_free(batches);
}
