/*
 * Many markers are skipped unless a counter in the program is above zero. The kernel raises it in
 * every process for as long as the probe is armed, but there are places that it cannot reach.
 */
#include "sdtprobe.h"

/*
 * The kernel picks the first writable mapping of the file's page. While a process loads, that can
 * be RELRO.
 */
static bool shares_page_with_earlier_segment(const struct elf *elf, uint64_t vaddr,
					     uint64_t file_offset)
{
	uint64_t page = sysconf(_SC_PAGESIZE);

	FOR_EACH(const Elf64_Phdr *, segment, elf->segments, elf->segment_count)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) && segment->p_filesz &&
		    segment->p_vaddr + segment->p_memsz <= vaddr &&
		    file_offset / page >= segment->p_offset / page &&
		    file_offset / page <= (segment->p_offset + segment->p_filesz - 1) / page)
			return true;
	return false;
}

uint64_t semaphore_offset(const struct probe_options *options, const struct site *site,
			  uint64_t vaddr, bool warn)
{
	const struct selection *selection = &options->session.selection;
	const struct elf *elf = &site->binary->elf;
	bool only_running =
		(selection->pids.count || selection->tids.count) && !selection->children;
	uint64_t file_offset;

	if (!vaddr)
		return 0;
	if (!elf_file_offset(elf, vaddr, PF_W, &file_offset) || file_offset % 2) {
		if (warn)
			notice("the semaphore of %s has no bytes in the file's data (it may be in "
			       ".bss), so the kernel cannot raise it, and the marker may never "
			       "fire",
			       site->name);
		return 0;
	}
	if (warn && !only_running && shares_page_with_earlier_segment(elf, vaddr, file_offset))
		notice("the semaphore of %s shares a file page with another writable segment, as "
		       "lld lays them out, so it may not be raised in processes that start from "
		       "now on; attach to a running one with -p",
		       site->name);
	return file_offset;
}

void semaphores_check(const struct tracer *tracer)
{
	const struct probe_options *options = tracer->options;

	for (const struct file_search *view = options->views;
	     view < options->views + options->view_count && view->root.pid; view++) {
		const struct binary *binary = NULL;
		uint64_t bias = 0, vaddr;
		bool mapped = false;

		FOR_EACH(const struct site *, site, tracer->plan.sites, tracer->plan.count) {
			uint16_t count;

			if (site->binary != binary)
				mapped =
					binary_load_bias(binary = site->binary, &view->root, &bias);
			if (mapped && site->semaphore_offset &&
			    elf_vaddr(&binary->elf, site->semaphore_offset, PF_W, &vaddr) &&
			    process_read_memory(view->root.pid, bias + vaddr, &count,
						sizeof(count)) == sizeof(count) &&
			    !count) {
				notice("the semaphore of %s is still 0 in process %d, so the "
				       "marker will not fire there",
				       site->name, view->root.pid);
				break;
			}
		}
	}
}
