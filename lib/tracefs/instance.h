/* A session's own trace buffer and event group, from creation to removal. */
#pragma once

#include "tracefs/watcher.h"

struct instance {
	char name[32]; /* of the event group too */
	int tracefs, directory, claim;
	struct watcher watcher;
};

/* A `buffer_kb` of 0 picks the default. Destroy the instance even if this fails. */
bool instance_create(struct instance *instance, uint64_t buffer_kb, struct error *error);

/* Every file of the instance must have been closed. */
void instance_destroy(struct instance *instance, struct error *error);

bool instance_set(const struct instance *instance, const char *file, const char *text,
		  struct error *error);

/* Writes to a file of an event, which is named as "GROUP/EVENT". */
bool instance_set_event(const struct instance *instance, const char *event, const char *file,
			const char *text, struct error *error);
