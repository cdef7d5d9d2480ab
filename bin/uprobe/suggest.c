/* Help for a function that was not found. */
#include "base/shell.h"
#include "probes/near.h"
#include "uprobe.h"

/* A path may be written with \xNN, and a function in double quotes is literal. */
char *suggest_definition(const char *path, const char *name, const char *version)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *quote = strpbrk(name, "@%\"" SPACES) ? "\"" : "";

	escape(&text, path, strlen(path), ESCAPE_SPACE | ESCAPE_QUOTE | ESCAPE_BACKSLASH);
	buffer_printf(&text, ":%s%s%s", quote, name, quote);
	if (version)
		buffer_printf(&text, "@%s", version);
	return SHELL_COMMAND(text.data);
}

static void suggest_names(struct buffer *help, const struct symtab *symtab, const char *asked,
			  bool as_in_source)
{
	struct near_names near = { .asked = asked };

	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count) {
		AUTO_FREE char *name = name_shown(symbol->name, as_in_source);

		if (symbol->kind <= SYMBOL_IFUNC)
			near_names_consider(&near, name);
	}
	near_names_finish(&near, help);
}

static void describe_stripping(struct buffer *help, struct binary *binary)
{
	if (!binary_is_stripped(binary) || elf_is_go(&binary->elf))
		return;
	buffer_add_text(help, "; it is stripped: install its debug package");
	if (binary->wrong_debug_file)
		buffer_printf(help, " (%s does not match this build)", binary->wrong_debug_file);
	if (elf_section(&binary->elf, ".gnu_debugdata"))
		buffer_add_text(
			help, " (it has MiniDebugInfo, in .gnu_debugdata, which we cannot unpack)");
}

bool explain_missing(struct binary *binary, const struct definition *definition, bool demangles,
		     struct error *error)
{
	const char *path = binary->elf.path, *asked = definition->symbol;
	const struct symtab *symtab = &binary->symtab;
	AUTO_BUFFER struct buffer help = { 0 };
	AUTO_BUFFER struct buffer versions = { 0 };

	buffer_add_text(&help, "");
	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count) {
		if (strcmp(symbol->name, asked) != 0)
			continue;
		if (symbol->kind == SYMBOL_IMPORTED)
			return fail(error,
				    "%s does not define \"%s\": it is imported from a library; "
				    "name that, or with -p or a command name no file",
				    path, asked);
		if (symbol->kind == SYMBOL_DATA)
			return fail(error, "\"%s\" in %s is data, not a function", asked, path);
		if (symbol->version && !symbol->from_debug_file)
			buffer_printf(&versions, " %s", symbol->version);
		buffer_add_text(&versions, "");
	}
	if (versions.data && definition->version)
		return fail(error, "%s has no version %s of \"%s\"; it has:%s", path,
			    definition->version, asked,
			    *versions.data ? versions.data : " no versions");
	if (strstr(asked, "+0x") || strspn(asked, "0123456789abcdef") == strlen(asked))
		buffer_add_text(&help, "; an offset stands alone, and starts with 0x");
	if (!is_glob(asked))
		suggest_names(&help, symtab, asked,
			      strstr(asked, "::") || (demangles && !starts_with(asked, "_Z") &&
						      !starts_with(asked, "_R")));
	describe_stripping(&help, binary);
	AUTO_FREE char *command = listing_command("uprobe", binary);

	if (definition->target)
		buffer_printf(&help, "; list its functions with: %s", command);
	return fail(error, "%s has no function %s\"%s\"%s", path, is_glob(asked) ? "matching " : "",
		    asked, help.data);
}
