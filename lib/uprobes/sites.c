/* Sites in files, as lib/probes needs to know them. */
#include "tracefs/probes.h"
#include "uprobes/uprobes.h"

/* The kernel's own number for an instruction that it cannot probe; libc has no name for it. */
enum { INSTRUCTION_REFUSED = 524 };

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

struct file_site *file_site_new(struct binary *binary, uint64_t vaddr, struct error *error)
{
	uint64_t file_offset;

	if (!elf_file_offset(&binary->elf, vaddr, PF_X, &file_offset)) {
		elf_corrupt(&binary->elf, "a function lies outside its code", error);
		return NULL;
	}
	struct file_site *site = allocate(1, sizeof(*site));

	*site = (struct file_site){ .binary = binary,
				    .path = binary->elf.path,
				    .vaddr = vaddr,
				    .file_offset = file_offset,
				    .function_vaddr = vaddr };
	return site;
}

void file_site_write(struct buffer *out, const struct file_site *site, const char *path,
		     bool with_semaphore)
{
	buffer_printf(out, "%s:0x%" PRIx64, path, site->file_offset);
	if (site->semaphore_offset && with_semaphore)
		buffer_printf(out, "(0x%" PRIx64 ")", site->semaphore_offset);
}

/* The kernel's parser has no quoting, and our descriptor is the very file that we examined. */
static void write_location(struct buffer *out, const struct site *site, enum location_form form)
{
	const struct file_site *in_file = file_site_of(site);
	AUTO_BUFFER struct buffer path = { 0 };

	if (form == LOCATION_SHOWN)
		escape(&path, in_file->path, strlen(in_file->path),
		       ESCAPE_SPACE | ESCAPE_BACKSLASH);
	else
		buffer_printf(&path, "/proc/self/fd/%d", in_file->binary->elf.fd);
	file_site_write(out, in_file, path.data, form != LOCATION_PLAIN);
}

/*
 * From 4.20 until a late fix, the kernel adds the offset of "@+OFFSET" twice. So we read relative
 * to the probed instruction, except in the kernel's return probe, which has left that behind.
 */
static struct place localize(const struct site *site, struct place place)
{
	const struct file_site *in_file = file_site_of(site);
	const struct machine *machine = site->layout->machine;

	if (!place_is_in_file(&place))
		return place;
	uint64_t here =
		strcmp(place.root, AT_FILE_ADDRESS) == 0 ? in_file->vaddr : in_file->file_offset;
	uint64_t distance = (uint64_t)place.steps[0] - here;

	place.steps[0] = (int64_t)(site->is_return ? distance + in_file->file_offset : distance);
	if (site->is_return)
		strcpy(place.root, AT_FILE_OFFSET);
	else
		snprintf(place.root, sizeof(place.root), "%%%s", machine->program_counter);
	return place;
}

static void warn_of_plain(const struct site *site)
{
	notice("the semaphore of %s cannot be raised, so it may never fire: the kernel is older "
	       "than 4.20, or another probe is defined there without one",
	       site->name);
}

static const char *explain_refusal(const struct site *site, int cause, struct error *error)
{
	const struct file_site *in_file = file_site_of(site);

	errno = cause;
	if (cause == EINVAL && in_file->semaphore_offset)
		fail(error, "cannot arm %s: another tracer probes it without its semaphore",
		     site->name);
	else if (cause == EINVAL && in_file->binary->elf.machine == &machine_riscv64 &&
		 (site->roles & ROLE_ENDS))
		return "before Linux 6.6, riscv64 cannot probe a compressed return; --returns "
		       "kernel does without that";
	else if (cause == INSTRUCTION_REFUSED)
		return "the kernel refuses that instruction (error 524); probe a caller instead";
	else if (cause == EINVAL) /* This is how arm64 says the same. */
		return "the kernel refuses that instruction; probe a caller instead";
	else if (cause == EIO)
		fail(error,
		     "this kernel cannot probe files on the file system of %s; if that is an "
		     "overlay, name the file in its layer",
		     in_file->path);
	else
		fail_errno(error, "the kernel cannot arm %s in %s", site->name, in_file->path);
	return NULL;
}

struct file_plan file_plan_new(void)
{
	static const struct site_kind kind = {
		.list = UPROBES,
		.missing = "this kernel has no uprobes; it must be built with CONFIG_UPROBE_EVENTS",
		.has_shared_stacks = true,
		.write_location = write_location,
		.localize = localize,
		.warn_of_plain = warn_of_plain,
		.explain_unarmed = explain_refusal,
		.take_hit = uprobes_take_hit,
		.name_stack = stacks_name,
		.name_address = stacks_name_address,
		.has_left = call_has_left,
		.shares_stack = coroutines_share_stack,
		.explain_silence = silence_explain,
	};

	return (struct file_plan){ .plan.kind = &kind };
}
