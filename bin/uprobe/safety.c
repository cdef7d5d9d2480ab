/*
 * The kernel checks nothing of this. A probe inside an instruction corrupts every process that
 * runs the file. A return probe replaces the return address on the stack, which kills a program
 * that moves its stack, reads that address, or did not get here by a call.
 */
#include "uprobe.h"

#include <fnmatch.h>
#include <sys/utsname.h>

static const char *const odd_returns[] = {
	"*.cold",
	"*.cold.*",
	"*.warm",
	"_start",
	"_dl_start_user",
	"_dl_runtime_*",
	"_dl_tlsdesc_*",
	"__restore*",
	"*setjmp",
	"*longjmp",
	"*longjmp_chk",
	"getcontext",
	"setcontext",
	"swapcontext",
	"__start_context",
	"*jump_fcontext",
	"*ontop_fcontext",
	"vfork",
	"clone",
	"clone3",
	"__clone3",
	"__morestack*",
	"__x86.get_pc_thunk.*",
	"__i686.get_pc_thunk.*",
	"__x86_*_thunk*",
	"mcount",
	"_mcount",
	"__fentry__",
	"dlopen",
	"dlmopen",
	"dlsym",
	"dlvsym",
	"backtrace",
	"_Unwind_*",
	"__cxa_throw",
	"__cxa_rethrow",
};

static bool has_odd_return(const char *name)
{
	for (size_t i = 0; i < LENGTH(odd_returns); i++)
		if (fnmatch(odd_returns[i], name, 0) == 0)
			return true;
	return false;
}

void functions_examine(const struct functions *functions, const struct binary *binary,
		       bool on_return)
{
	const struct symtab *symtab = &binary->symtab;
	struct map by_address = { 0 };

	for (size_t i = 0; i < functions->count; i++)
		map_put(&by_address, functions->items[i].vaddr, &functions->items[i]);
	FOR_EACH(struct symbol *, symbol, symtab->items, symtab->count) {
		struct function *function = map_get(&by_address, symbol->vaddr);

		if (!function || symbol->kind > SYMBOL_IFUNC)
			continue;
		function->is_declared |= !symbol->from_debug_file;
		function->is_ifunc |= symbol->kind == SYMBOL_IFUNC;
		function->has_odd_return |= on_return && has_odd_return(symbol->name);
	}
	map_free(&by_address);
}

const char *hazard_of(struct binary *binary, const struct function *function, bool on_return)
{
	struct frame_rule rule = { 0 };
	bool has_rule = (on_return || !function->is_declared) &&
			binary_frame_rule(binary, function->vaddr, &rule);

	if (function->is_ifunc)
		return "it is an IFUNC resolver, which runs once to choose the real function; with "
		       "-p we probe what the process chose, if it has";
	if (!function->is_declared && !rule.starts_function)
		return "neither the file's own symbols nor its unwind table show a function "
		       "starting at that file offset, and a probe inside an instruction corrupts "
		       "the program";
	if (on_return && elf_is_go(&binary->elf))
		return "Go moves its stacks, and a return probe crashes it";
	if (on_return &&
	    (function->vaddr == binary->elf.header.e_entry || function->has_odd_return ||
	     (function->name && has_odd_return(function->name)) ||
	     (has_rule && !rule.ordinary_entry)))
		return "it is not an ordinary function entry, or it uses its return address, so a "
		       "return probe could crash the program";
	return NULL;
}

/*
 * Only the version tells: these x86 kernels return through a system call that seccomp may refuse.
 */
static bool returns_can_trip_seccomp(void)
{
	uint64_t major, minor, patch = 0;
	struct utsname system;
	const char *at = system.release;

	if (!OWN_MACHINE->returns_by_system_call || uname(&system) != 0 ||
	    !scan_number(&at, 10, &major) || !skip(&at, ".") || !scan_number(&at, 10, &minor) ||
	    (skip(&at, ".") && !scan_number(&at, 10, &patch)))
		return false;
	return major == 6 &&
	       (minor == 11 || (minor == 12 && patch < 14) || (minor == 13 && patch < 3));
}

static bool switches_stacks(const struct symtab *symtab)
{
	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count)
		if (symbol->kind == SYMBOL_IMPORTED
			    ? strcmp(symbol->name, "swapcontext") == 0 ||
				      strcmp(symbol->name, "__gxx_personality_v0") == 0
			    : strcmp(symbol->name, "__gxx_personality_v0") == 0)
			return true;
	return false;
}

void warn_of_return_probes(const struct plan *plan)
{
	const struct binary *warned = NULL;
	bool any = false;

	FOR_EACH(const struct site *, site, plan->sites, plan->count) {
		if (!site->is_return || site->binary == warned)
			continue;
		any = true;
		warned = site->binary;
		if (switches_stacks(&site->binary->symtab))
			notice("%s uses C++ exceptions or coroutines; one that passes through a "
			       "function with a return probe can kill it",
			       site->binary->elf.path);
	}
	if (any && returns_can_trip_seccomp())
		notice("on this kernel a return probe can kill processes that run under a seccomp "
		       "filter, as in most containers");
}
