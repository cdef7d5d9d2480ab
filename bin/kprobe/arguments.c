/* Where a kernel function's arguments are, and the kernel's variables. */
#include "kprobe.h"

#include <ctype.h>

enum { MAX_ARGUMENT = 64, CALL_ARGUMENTS = 6 };

/* Where the kernel saves each argument of a system call, in its struct pt_regs. */
struct wrapper {
	const char *prefixes[3];
	unsigned size; /* of an argument */
	uint16_t offsets[CALL_ARGUMENTS];
};

static const struct wrapper wrappers[] = {
	{ { "__x64_sys_", "__x64_compat_sys_", "__x32_compat_sys_" },
	  8,
	  { 112, 104, 96, 56, 72, 64 } },
	{ { "__ia32_sys_", "__ia32_compat_sys_" }, 4, { 40, 88, 96, 104, 112, 32 } },
	{ { "__arm64_sys_", "__arm64_compat_sys_" }, 8, { 0, 8, 16, 24, 32, 40 } },
	{ { "__riscv_sys_", "__riscv_compat_sys_" }, 8, { 280, 88, 96, 104, 112, 120 } },
};

/* A clone or a part has arguments of its own. */
const struct wrapper *wrapper_of(const struct kernel_symbol *symbol)
{
	FOR_EACH(const struct wrapper *, wrapper, wrappers, LENGTH(wrappers))
		for (size_t i = 0; i < LENGTH(wrapper->prefixes) && wrapper->prefixes[i]; i++)
			if (starts_with(symbol->name, wrapper->prefixes[i]))
				return strchr(symbol->name, '.') ? NULL : wrapper;
	return NULL;
}

struct kernel_naming {
	struct naming naming;
	const struct kallsyms *symbols;
	const struct wrapper *wrapper;
	bool at_entry;
};

static bool resolve_variable(const struct kallsyms *symbols, const char *text, struct place *place,
			     struct error *error)
{
	int64_t offset;
	AUTO_FREE char *name = variable_parse(text, &offset, error);

	if (!name)
		return false;
	FOR_EACH(const struct kernel_symbol *, symbol, symbols->items, symbols->count) {
		if (strcmp(symbol->name, name) != 0)
			continue;
		if (place->constant && place->constant != symbol->address)
			return fail(error,
				    "the kernel has several variables called \"%s\"; give @ADDRESS",
				    name);
		place->constant = symbol->address;
	}
	if (!place->constant)
		return fail(error,
			    "/proc/kallsyms shows us no address for \"%s\"; variables need "
			    "CONFIG_KALLSYMS_ALL, and kptr_restrict below 2",
			    name);
	*place = place_behind(*place, offset);
	return true;
}

static bool resolve_argument(const struct kernel_naming *how, uint64_t number, struct place *place,
			     struct error *error)
{
	unsigned most = how->wrapper ? CALL_ARGUMENTS : MAX_ARGUMENT;

	if (!how->at_entry)
		return fail_usage(error,
				  "$arg%" PRIu64
				  " is known only at a function's start; at an offset "
				  "or in a cold part, name a register",
				  number);
	if (!number || number > most)
		return fail_usage(error, "arguments are numbered from $arg1 to $arg%u", most);
	*place = place_of_argument(OWN_MACHINE, how->wrapper ? 1 : (unsigned)number);
	if (how->wrapper) {
		*place = place_behind(*place, how->wrapper->offsets[number - 1]);
		place->size = how->wrapper->size;
	}
	return true;
}

static bool resolve(const struct naming *naming, const char *root, struct place *place,
		    struct error *error)
{
	const struct kernel_naming *how = (const struct kernel_naming *)naming;
	uint64_t number;

	if (starts_with(root, AT_FILE_OFFSET))
		return fail_usage(
			error,
			"%s is an offset in a file; the kernel's variables are @NAME or @ADDRESS",
			root);
	if (*root == '@' && (isalpha((unsigned char)root[1]) || root[1] == '_'))
		return resolve_variable(how->symbols, root + 1, place, error);
	if (root_is_result(root))
		*place = place_of_register(OWN_MACHINE, OWN_MACHINE->c_calls.result);
	else if (!root_is_argument(root, &number) || !resolve_argument(how, number, place, error))
		return false;
	place->holds_integers = true;
	return true;
}

/*
 * A system call's arguments point to the user's memory, which is "+uN($arg1)". So a plain read,
 * where the saved registers have an argument or what follows them, is taken as meant for those.
 */
static bool reads_saved_registers(const struct wrapper *wrapper, const struct fetch *fetch)
{
	bool is_text = fetch->depth == 1 && type_is_text(&fetch->type);
	uint64_t number;

	if (!fetch->depth || is_text || (fetch->user_reads & 1) ||
	    !root_is_argument(fetch->root, &number) || number != 1)
		return false;
	for (size_t i = 0; i < CALL_ARGUMENTS; i++)
		if (fetch->reads[0] >= wrapper->offsets[i])
			return true;
	return false;
}

struct record_layout *arguments_lay_out(struct kernel_plan *plan, const struct request *request,
					const struct kernel_symbol *function, enum moments moments,
					struct error *error)
{
	const struct kernel_naming how = { .naming.resolve = resolve,
					   .symbols = &plan->symbols,
					   .wrapper = wrapper_of(function),
					   .at_entry =
						   !request->offset && !is_cold_part(function) };
	struct record_layout *layout =
		plan_new_layout(&plan->plan, OWN_MACHINE, plan->options->string_size);

	for (size_t i = 0; i < request->arguments.count && !error->status; i++) {
		struct argument argument = request->arguments.items[i];
		struct kernel_naming own = how;

		if (how.wrapper && reads_saved_registers(how.wrapper, &argument.fetch)) {
			own.wrapper = NULL;
			plan_warn(
				&plan->plan,
				"%s is read from the system call's saved registers; for the memory "
				"behind its first argument, write +u%" PRId64 "($arg1)",
				argument.label, argument.fetch.reads[0]);
		}
		layout_add_values(layout, &(struct arguments){ &argument, 1 }, moments, &own.naming,
				  error);
	}
	return layout;
}
