/* Joins the events of each thread into calls, and passes those on to held_add(). */
#pragma once

#include "hooks.h"

bool calls_start(struct snoop *snoop, struct error *error);
bool calls_subscribe(struct snoop *snoop, const struct hook *hook, struct error *error);

/* Returns a path that no file has, for us to open. It is another one each time. */
const char *calls_new_proof(struct snoop *snoop);

/* Whether a call of ours with that path has since come through whole. */
bool calls_saw_proof(const struct snoop *snoop);
