/* Looks for signs that a process unwinds or switches its stacks, in the files that it runs. */
#include "uprobe.h"

#include <fnmatch.h>

static const struct sign {
	const char *symbol, *use;
	bool only_if_imported; /* every static program has this one, whether it needs it or not */
} signs[] = {
	{ "__gxx_personality_v0", "C++ exceptions", false },
	{ "__cxa_throw", "C++ exceptions", false },
	{ "*rust_eh_personality", "Rust's panics", false },
	{ "_Unwind_*", "exceptions or panics", true },
	{ "pthread_cancel", "thread cancellation", false },
	{ "pthread_exit", "thread cancellation", true },
	{ "swapcontext", "fibers", false },
	{ "makecontext", "fibers", false },
	{ "*jump_fcontext", "fibers", false },
	{ "sigaltstack", "alternate stacks", false },
};

/* These offer all of the above to every program, so they say nothing about this one. */
static bool is_runtime(const char *path)
{
	static const char *const names[] = { "libc.so*", "libc-[0-9]*.so",  "libc.musl-*",
					     "ld-*.so*", "libpthread*.so*", "libgcc_s*" };

	for (size_t i = 0; i < LENGTH(names); i++)
		if (fnmatch(names[i], base_name(path), 0) == 0)
			return true;
	return false;
}

static bool shows(const struct symbol *symbol, const struct sign *sign)
{
	const char *pattern = sign->symbol;

	if (sign->only_if_imported && symbol->kind != SYMBOL_IMPORTED)
		return false;
	if (skip(&pattern, "*"))
		return ends_with(symbol->name, pattern);
	return *symbol->name == *pattern && fnmatch(pattern, symbol->name, 0) == 0;
}

static const char *use_in_symbols(const struct elf *elf)
{
	struct symtab symtab = { 0 };
	const char *use = NULL;

	if (!symtab_add(&symtab, elf, SHT_DYNSYM, false, NULL) ||
	    !symtab_add(&symtab, elf, SHT_SYMTAB, false, NULL))
		use = "a symbol table that we cannot read";
	for (size_t i = 0; i < symtab.count && !use; i++)
		for (size_t j = 0; j < LENGTH(signs) && !use; j++)
			if (shows(&symtab.items[i], &signs[j]))
				use = signs[j].use;
	symtab_free(&symtab);
	return use;
}

static const char *find_use(const struct elf *elf)
{
	if (is_runtime(elf->path))
		return NULL;
	if (elf_is_go(elf))
		return "Go's moving stacks";
	const char *use = use_in_symbols(elf);

	/* Without names, the unwinder's own tables are all that shows a runtime that was linked in.
	 */
	if (!use && !elf_section_of_type(elf, SHT_SYMTAB) && elf_section(elf, ".gcc_except_table"))
		return "tables for exceptions";
	return use;
}

char *file_unwinding_sign(const struct binary *binary)
{
	const char *use = find_use(&binary->elf);

	return use ? text_format("%s uses %s", binary->elf.path, use) : NULL;
}

static char *sign_in_loaded(const struct file_search *search)
{
	struct binaries loaded = { 0 };
	char *sign = NULL;

	file_search_add_loaded(search, &loaded);
	for (size_t i = 0; i < loaded.count && !sign; i++)
		sign = file_unwinding_sign(loaded.items[i]);
	binaries_free(&loaded);
	return sign;
}

char *unwinding_sign(const struct uprobes_options *options, struct binary *binary)
{
	struct file_search mappers = {
		.root = OWN_ROOT, .processes = processes_mapping(&(struct binaries){ &binary, 1 })
	};
	char *sign = file_unwinding_sign(binary);

	for (size_t i = 0; i < options->search_count && !sign; i++)
		sign = sign_in_loaded(&options->searches[i]);
	if (!sign)
		sign = sign_in_loaded(&mappers);
	file_search_close(&mappers);
	return sign;
}
