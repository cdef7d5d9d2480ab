/*
 * A frame of a call chain is an offset in its file for perf 5.16 to 6.3, and an address for the
 * others. Most numbers can be only one of the two. But in a large program at a fixed address they
 * can be both, and are read as the other frames of the input are.
 */
#include "sym.h"

#define MAY_BE_OFFSET                                                                              \
	"may be an offset in a file that it does not name, as this perf prints call chains; run "  \
	"perf script with -F +dso --no-inline, or with -G"
#define MAY_BE_EITHER                                                                              \
	"may be an address or an offset in its file, and no frame shows which this perf prints; "  \
	"run perf script with -G"

/* The address that a frame stands for, in either numbering; 0 where that leads to no code. */
struct readings {
	uint64_t as_address, as_offset;
};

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

/* A frame that names no file may lie in any. */
static struct readings read_both_ways(const struct address_space *space, const struct frame *frame)
{
	struct readings readings = { 0 };
	size_t longest_path = 0;

	FOR_EACH(const struct region *, region, space->regions, space->count) {
		uint64_t size = region->end - region->start;
		bool holds_address = frame->number - region->start < size,
		     holds_offset = frame->number - region->file_offset < size;

		if (!region->path || !region->executable || (!holds_address && !holds_offset) ||
		    (frame->file && !is_file_of(frame, region)))
			continue;
		if (holds_address && (frame->file || region->module))
			readings.as_address = frame->number;
		if (holds_offset && strlen(region->path) > longest_path) {
			readings.as_offset = region->start + frame->number - region->file_offset;
			longest_path = strlen(region->path);
		}
	}
	return readings;
}

/* Every perf gives an address for the kernel, for compiled code and for what it does not know. */
static bool is_in_no_file(const struct frame *frame)
{
	if (!frame->file)
		return false;
	AUTO_FREE char *file = text_slice(frame->file, frame->file_length);

	return frame->number > INT64_MAX || strcmp(file, "[unknown]") == 0 ||
	       starts_with(file, "[JIT]") || starts_with(file, "//anon") ||
	       (starts_with(base_name(file), "perf-") && ends_with(file, ".map"));
}

static bool has_perfs_name(struct nsmap *nsmap, struct address_space *space,
			   const struct frame *frame, uint64_t runtime_address)
{
	const struct location location = space_locate(&nsmap->symbolizer, space, runtime_address);
	const char *name = frame->number_end + strspn(frame->number_end, " ");

	return location.symbol && strncmp(name, location.symbol, location.symbol_length) == 0 &&
	       strchr("+ \r", name[location.symbol_length]);
}

/* Notes the numbering if the frame shows it. Without a file, a small number may be mere garbage. */
static struct readings study_frame(struct namer *naming, pid_t pid, const struct frame *frame)
{
	struct address_space *space = space_of(naming->nsmap, pid);
	const struct readings readings = read_both_ways(space, frame);
	bool is_address = readings.as_address, is_offset = readings.as_offset;

	if (is_address && is_offset) {
		is_address = has_perfs_name(naming->nsmap, space, frame, readings.as_address);
		is_offset = has_perfs_name(naming->nsmap, space, frame, readings.as_offset);
	}
	if (is_address && !is_offset)
		naming->numbering = BY_ADDRESS;
	else if (is_offset && !is_address && frame->file)
		naming->numbering = BY_OFFSET;
	return readings;
}

bool frame_is_in_doubt(struct namer *naming, pid_t pid, const struct frame *frame)
{
	if (pid <= 0 || is_in_no_file(frame))
		return false;
	const struct readings readings = study_frame(naming, pid, frame);

	return !naming->numbering && readings.as_address && readings.as_offset;
}

struct sample_place place_of_frame(struct namer *naming, pid_t pid, const struct frame *frame)
{
	if (pid <= 0 || is_in_no_file(frame))
		return place_of_address(naming, pid, frame->number);
	const struct readings readings = study_frame(naming, pid, frame);
	uint64_t runtime_address =
		naming->numbering == BY_ADDRESS ? readings.as_address : readings.as_offset;

	if (!frame->file && (naming->numbering == BY_ADDRESS || !readings.as_offset))
		return place_of_address(naming, pid, frame->number);
	if (frame->file && naming->numbering && runtime_address)
		return place_of_address(naming, pid, runtime_address);
	if (readings.as_offset && !naming->told_of_offsets) {
		complain(naming, naming->line, frame->file ? MAY_BE_EITHER : MAY_BE_OFFSET);
		naming->told_of_offsets = true;
	}
	return (struct sample_place){ .pid = pid };
}
