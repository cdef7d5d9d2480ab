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

uint64_t semaphore_offset(const struct uprobes_options *options, struct plan *plan,
			  const struct file_site *site, uint64_t vaddr)
{
	const struct selection *selection = &options->probes.session.selection;
	const struct elf *elf = &site->binary->elf;
	bool only_running =
		(selection->pids.count || selection->tids.count) && !selection->children;
	uint64_t file_offset;

	if (!vaddr)
		return 0;
	if (!elf_file_offset(elf, vaddr, PF_W, &file_offset) || file_offset % 2) {
		plan_warn(
			plan,
			"the semaphore of %s has no bytes in the file's data (it may be in .bss), "
			"so the kernel cannot raise it, and the marker may never fire",
			site->site.name);
		return 0;
	}
	if (!only_running && shares_page_with_earlier_segment(elf, vaddr, file_offset))
		plan_warn(
			plan,
			"the semaphore of %s shares a file page with another writable segment, as "
			"lld lays them out, so it may not be raised in processes that start from "
			"now on; attach to a running one with -p",
			site->site.name);
	return file_offset;
}

static bool is_still_zero(const struct file_site *site, pid_t pid, uint64_t bias)
{
	uint64_t vaddr;
	uint16_t count;

	return site->semaphore_offset &&
	       elf_vaddr(&site->binary->elf, site->semaphore_offset, PF_W, &vaddr) &&
	       process_read_memory(pid, bias + vaddr, &count, sizeof(count)) == sizeof(count) &&
	       !count;
}

static void check_process(const struct plan *plan, const struct root *root)
{
	const struct binary *binary = NULL;
	uint64_t bias = 0;
	bool mapped = false;

	for (size_t i = 0; i < plan->count; i++) {
		const struct file_site *site = file_site_of(plan->sites[i]);

		if (site->binary != binary) {
			binary = site->binary;
			mapped = binary && binary_load_bias(binary, root, &bias);
		}
		if (mapped && is_still_zero(site, root->pid, bias)) {
			notice("the semaphore of %s is still 0 in process %d, so the marker will "
			       "not fire there",
			       site->site.name, root->pid);
			return;
		}
	}
}

void semaphores_check(const struct file_plan *plan, const struct uprobes_options *options)
{
	FOR_EACH(const struct file_search *, search, options->searches, options->search_count)
		if (search->root.pid)
			check_process(&plan->plan, &search->root);
}
