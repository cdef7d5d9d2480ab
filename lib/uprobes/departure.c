/* Whether a call that has had no end is gone all the same, as after an exception or a longjmp. */
#include "proc/maps.h"
#include "uprobes/uprobes.h"

static bool read_word(pid_t pid, uint64_t runtime_address, size_t size, uint64_t *word)
{
	*word = 0;
	return process_read_memory(pid, runtime_address, word, size) == size;
}

/* Go may have moved the stack since. Its top is the second word of the goroutine. */
static bool find_frame(const struct site_hit *hit, pid_t pid, uint64_t *frame)
{
	const struct frame_slots *slots = &hit->site->frame;
	size_t word = hit->site->layout->machine->word;
	uint64_t top;

	*frame = hit_number(&hit->hit, slots->stack_pointer);
	if (!slots->has_goroutine)
		return true;
	if (!read_word(pid, hit_number(&hit->hit, slots->goroutine) + word, word, &top))
		return false;
	*frame += top - hit_number(&hit->hit, slots->stack_top);
	return true;
}

/* Where a call pushes its return address, that stays, unless a uretprobe puts its page there. */
static bool has_lost_return_address(const struct site_hit *hit, pid_t pid)
{
	const struct machine *machine = hit->site->layout->machine;
	uint64_t frame, again, address;

	if (machine->link_register || !hit->caller || !find_frame(hit, pid, &frame))
		return false;
	if (!read_word(pid, frame, machine->word, &address))
		return errno == EFAULT;
	return address != hit->caller && (!address || address % SMALLEST_PAGE) &&
	       find_frame(hit, pid, &again) && again == frame;
}

/* Fibers' stacks can share one mapping, but then no guard page lies below it. */
static bool are_on_one_stack(pid_t tid, uint64_t lower, uint64_t higher)
{
	AUTO_MAPS struct maps maps = maps_read(tid);

	FOR_EACH(const struct mapping *, mapping, maps.items, maps.count)
		if (mapping->start <= lower && higher < mapping->end)
			return strcmp(mapping->path, "[stack]") == 0 ||
			       (mapping > maps.items && mapping[-1].is_guard &&
				mapping[-1].end == mapping->start && !*mapping->path);
	return false;
}

bool call_has_left(struct trace *trace, const struct site_hit *hit, const struct origin *origin)
{
	const struct frame_slots *slots = &hit->site->frame;
	struct process_call waiting;

	if (!trace->session->tasks.can_read_proc || !origin->tid || !slots->has_stack_pointer)
		return false;
	uint64_t frame = hit_number(&hit->hit, slots->stack_pointer);
	bool is_off_stack = has_lost_return_address(hit, process_live_thread(origin->pid)) ||
			    (!slots->has_goroutine && process_waits_in(origin->tid, &waiting) &&
			     waiting.stack_pointer > frame &&
			     are_on_one_stack(origin->tid, frame, waiting.stack_pointer));

	/* A greenlet's frames are off the stack whenever it waits. */
	return is_off_stack && !process_has_greenlets((struct file_trace *)trace, origin->pid);
}
