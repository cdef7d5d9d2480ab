/* Finds the name of an address, and says why there is none. */
#include "demangle/demangle.h"
#include "sym.h"

void complain(struct namer *naming, uint64_t line, const char *problem)
{
	if (naming->complaints++ < MAX_COMPLAINTS)
		notice("line %" PRIu64 " %s", line, problem);
	naming->nsmap->failed = true;
}

static void explain_no_name(struct namer *naming, const struct region *region)
{
	if (!region || !region->module || !region->module->binary ||
	    !set_add(&naming->told_of_modules, (uintptr_t)region->module))
		return;
	struct binary *binary = region->module->binary;

	if (elf_section(&binary->elf, ".gnu_debugdata") && binary_is_stripped(binary))
		notice("%s has more names in MiniDebugInfo (.gnu_debugdata), which we cannot "
		       "unpack; install its debug package",
		       region->path);
}

struct sample_place place_of_address(struct namer *naming, pid_t pid, uint64_t runtime_address)
{
	struct sample_place place = { .pid = pid,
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

struct cell symbol_cell(struct namer *naming, const struct location *location)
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
