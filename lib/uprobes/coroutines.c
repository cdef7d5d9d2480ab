/* Whether a process has coroutines that take turns on one stack. probes/turns.c says why we ask. */
#include "proc/maps.h"
#include "uprobes/uprobes.h"

/* As in _greenlet.cpython-311-x86_64-linux-gnu.so, or before version 1.0 in greenlet.so. */
#define GREENLET_MODULE "greenlet."

static bool maps_path_with(const struct maps *maps, const char *part)
{
	FOR_EACH(const struct mapping *, mapping, maps->items, maps->count)
		if (mapping->executable && strstr(mapping->path, part))
			return true;
	return false;
}

/* A server can have thousands of calls waiting, so a process is asked only once in a round. */
bool process_has_greenlets(struct file_trace *files, pid_t pid)
{
	struct greenlet_answers *answers = &files->greenlets;

	if (answers->horizon != files->trace.session->horizon) {
		map_free(&answers->asked);
		map_free(&answers->with_greenlets);
		answers->horizon = files->trace.session->horizon;
	}
	if (set_add(&answers->asked, pid)) {
		AUTO_MAPS struct maps maps = maps_read(process_live_thread(pid));

		if (maps_path_with(&maps, GREENLET_MODULE))
			set_add(&answers->with_greenlets, pid);
	}
	return map_get(&answers->with_greenlets, pid);
}

/* Whether the files define or import a function with one of these in its name. */
static bool files_name_any(const struct binaries *files, const char *const *parts)
{
	for (size_t i = 0; i < files->count; i++) {
		const struct symtab *symtab = &files->items[i]->symtab;

		FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count)
			for (const char *const *part = parts; *part; part++)
				if (strstr(symbol->name, *part))
					return true;
	}
	return false;
}

/* In code that switches stacks and cannot unwind them, a call that is gone must be waiting. */
static bool can_only_switch(struct file_trace *files)
{
	static const char *const switchers[] = { "swapcontext", "setcontext", "coctx_swap", "acosw",
						 NULL };
	static const char *const unwinders[] = {
		"setjmp", "longjmp", "__cxa_begin_catch", "__cxa_throw", "_Unwind_RaiseException",
		NULL
	};
	const struct binaries *binaries = &files->plan->binaries;

	if (!files->has_judged_switching)
		files->only_switches =
			files_name_any(binaries, switchers) && !files_name_any(binaries, unwinders);
	files->has_judged_switching = true;
	return files->only_switches;
}

/*
 * Many a Python program loads greenlet and blocks in C all the same, so that a trace often begins
 * during a call. Under gevent nothing blocks, and the call that we missed was waiting its turn.
 * A Python that has ended can no longer be asked, and may have had greenlets.
 */
bool coroutines_share_stack(struct trace *trace, enum sharing_sign sign)
{
	const struct task *task = trace->task;
	bool is_displaced = sign == SIGN_DISPLACED_CALL;

	if (is_displaced && can_only_switch((struct file_trace *)trace))
		return true;
	AUTO_MAPS struct maps maps = trace->session->tasks.can_read_proc && task->pid
					     ? maps_read(process_live_thread(task->pid))
					     : (struct maps){ 0 };

	if (!maps.count)
		return is_displaced && starts_with(task->comm, "python");
	return maps_path_with(&maps, is_displaced ? GREENLET_MODULE : "/gevent/");
}
