/* Finds the name of an address, or of a frame in a call chain, and says why there is none. */
#include "sym.h"
#include "symbols/demangle.h"

#define MAY_BE_OFFSET                                                                              \
	"may be an offset in a file that it does not name, as perf prints call chains; run perf "  \
	"script with -F +dso --no-inline, or with -G"

void complain(struct naming *naming, uint64_t line, const char *problem)
{
	if (naming->complaints++ < MAX_COMPLAINTS)
		notice("line %" PRIu64 " %s", line, problem);
	naming->nsmap->failed = true;
}

static void explain_no_name(struct naming *naming, const struct region *region)
{
	if (!region || !region->module || !region->module->binary ||
	    !set_add(&naming->told_of_modules, (uintptr_t)region->module))
		return;
	struct binary *binary = region->module->binary;

	if (elf_section(&binary->elf, ".gnu_debugdata") && binary_is_stripped(binary))
		notice("%s has more names in MiniDebugInfo (.gnu_debugdata), which we cannot "
		       "unpack; "
		       "install its debug package",
		       region->path);
}

struct place place_of_address(struct naming *naming, pid_t pid, uint64_t runtime_address)
{
	struct place place = { .pid = pid,
			       .has_address = true,
			       .runtime_address = runtime_address };

	if (pid <= 0)
		return place;
	struct address_space *space = space_of(naming->nsmap, pid);

	place.location = space_locate(&naming->nsmap->symbolizer, space, runtime_address);
	if (!place.location.symbol)
		explain_no_name(naming, space_find(space, runtime_address));
	return place;
}

/* perf puts a chroot's own path before the file's, and marks a file that was deleted. */
static bool is_file_of(const struct frame *frame, const struct region *region)
{
	AUTO_FREE char *file = text_slice(frame->file, frame->file_length);

	if (ends_with(file, region->path))
		return true;
	if (ends_with(file, DELETED))
		file[strlen(file) - strlen(DELETED)] = '\0';
	return ends_with(file, region->path);
}

/* The code that has the frame's number as an offset: of its file, or of any if it names none. */
static const struct region *region_of_offset(const struct address_space *space,
					     const struct frame *frame)
{
	const struct region *found = NULL;

	FOR_EACH(const struct region *, region, space->regions, space->count) {
		if (!region->path || !region->executable ||
		    frame->number - region->file_offset >= region->end - region->start ||
		    (frame->file && !is_file_of(frame, region)))
			continue;
		if (!found || strlen(region->path) > strlen(found->path))
			found = region;
	}
	return found;
}

/* perf gives an address for the kernel, for compiled code and for what it does not know. */
static bool gives_address(const struct frame *frame)
{
	AUTO_FREE char *file = text_slice(frame->file, frame->file_length);

	return frame->number > INT64_MAX || strcmp(file, "[unknown]") == 0 ||
	       starts_with(file, "[JIT]") || starts_with(file, "//anon") ||
	       (starts_with(base_name(file), "perf-") && ends_with(file, ".map"));
}

struct place place_of_frame(struct naming *naming, pid_t pid, const struct frame *frame)
{
	if (pid <= 0 || (frame->file && gives_address(frame)))
		return place_of_address(naming, pid, frame->number);
	const struct region *region = region_of_offset(space_of(naming->nsmap, pid), frame);

	if (frame->file && region)
		return place_of_address(naming, pid,
					region->start + frame->number - region->file_offset);
	if (!frame->file && !region)
		return place_of_address(naming, pid, frame->number);
	if (!frame->file && !naming->told_of_offsets) {
		complain(naming, naming->line, MAY_BE_OFFSET);
		naming->told_of_offsets = true;
	}
	return (struct place){ .pid = pid };
}

struct cell symbol_cell(struct naming *naming, const struct location *location)
{
	struct buffer *source = &naming->source_name;

	if (!location->symbol || !naming->nsmap->demangle)
		return bytes_cell(location->symbol, location->symbol_length, false);
	/* The name of a PLT stub ends in "@plt". */
	const char *suffix = strchrnul(location->symbol, '@');
	AUTO_FREE char *name = text_slice(location->symbol, suffix - location->symbol);

	source->length = 0;
	if (!demangle(name, source))
		buffer_add_text(source, name);
	buffer_add_text(source, suffix);
	return bytes_cell(source->data, source->length, false);
}
