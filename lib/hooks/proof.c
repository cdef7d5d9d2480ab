/* Shows that probes fire, before anything is concluded from their silence. */
#include "arch/arch.h"
#include "hooks/hooks.h"

#include <sys/prctl.h>

static bool is_seen(const struct hook_set *set, bool (*provoke)(void *owner), struct error *error)
{
	struct hooks *hooks = set->hooks;

	hooks->saw_proof = false;
	/* On a busy machine with a small buffer, the proof itself can be lost. */
	for (int tries = 0; !hooks->saw_proof && tries < (hooks->stream->last_loss ? 1000 : 2);
	     tries++) {
		if (!provoke(set->owner))
			return true;
		if (!stream_catch_up(hooks->stream, error))
			return false;
	}
	hooks->kprobes_fire |= hooks->saw_proof && set->has_kprobes;
	return hooks->saw_proof;
}

bool hooks_prove(struct hook_set *set, bool (*provoke)(void *owner), struct error *error)
{
	if (set &&
	    (set->hooks->dry_run || (hooks_enable(set, error) && is_seen(set, provoke, error))))
		return true;
	hooks_retire(set, error);
	return false;
}

static void on_trial(const struct hook *hook, const struct event *event)
{
	(void)event;
	((struct hooks *)hook->owner)->saw_proof = true;
}

static bool call_prctl(void *owner)
{
	(void)owner;
	prctl(PR_GET_DUMPABLE);
	return true;
}

/* Every kernel has this function, calls it from another file, and seldom needs it. */
bool hooks_kprobes_fire(struct hooks *hooks, struct error *error)
{
	static const struct hook trial = { KPROBE, "cap_task_prctl", .handle = on_trial };

	if (hooks->dry_run)
		return true;
	if (!hooks->kprobes_fire && !hooks->has_tried_kprobes) {
		struct hook_set *set = hooks_define(hooks, &trial, 1, hooks, error);

		hooks->has_tried_kprobes = true;
		hooks_prove(set, call_prctl, error);
		hooks_retire(set, error);
	}
	return hooks->kprobes_fire;
}

struct hook_set *hooks_add(struct hooks *hooks, const struct hook *rows, size_t count, void *owner,
			   struct error *error)
{
	/* Where the kernel drops the records of some kprobes, one proves nothing of another. */
	FOR_EACH(const struct hook *, row, rows, count)
		if ((row->kind == KPROBE || row->kind == KRETPROBE) &&
		    (OWN_MACHINE->may_drop_kprobes || !hooks_kprobes_fire(hooks, error)))
			return NULL;
	struct hook_set *set = hooks_define(hooks, rows, count, owner, error);

	return set && hooks_enable(set, error) ? set : NULL;
}
