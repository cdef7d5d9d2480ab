/* Help for a function that was not found. */
#include "uprobe.h"

#include <ctype.h>

enum { MAX_SUGGESTIONS = 5, MAX_SUGGESTED_LENGTH = 120 };

/* Whether at most `edits` letters need adding, dropping or changing. */
static bool is_near(const char *a, const char *b, int edits)
{
	for (; *a && tolower((unsigned char)*a) == tolower((unsigned char)*b); a++)
		b++;
	if (!*a && !*b)
		return true;
	return edits &&
	       ((*a && is_near(a + 1, b, edits - 1)) || (*b && is_near(a, b + 1, edits - 1)) ||
		(*a && *b && is_near(a + 1, b + 1, edits - 1)));
}

enum likeness { CLONE, ONE_EDIT, TWO_EDITS, CONTAINS, UNLIKE };

static enum likeness likeness(const char *wanted, const char *name)
{
	const char *rest = name,
		   *last_part = strrchr(wanted, ':') ? strrchr(wanted, ':') + 1 : wanted;

	if (skip(&rest, wanted) && *rest == '.')
		return CLONE;
	if (is_near(wanted, name, 1))
		return ONE_EDIT;
	if (strlen(wanted) > 4 && is_near(wanted, name, 2))
		return TWO_EDITS;
	/* As a mangled or package-qualified name does. */
	return strlen(last_part) > 2 && strstr(name, last_part) ? CONTAINS : UNLIKE;
}

static void suggest_names(struct buffer *help, const struct symtab *symtab, const char *wanted)
{
	AUTO_STRINGS struct strings names = { 0 };
	enum likeness best = CONTAINS;

	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count) {
		enum likeness like =
			symbol->kind <= SYMBOL_IFUNC && symbol->length <= MAX_SUGGESTED_LENGTH
				? likeness(wanted, symbol->name)
				: UNLIKE;

		if (like < best)
			strings_free(&names);
		best = MIN(best, like);
		if (like == best && names.count < MAX_SUGGESTIONS &&
		    !strings_contain(&names, symbol->name))
			strings_take(&names, text_copy(symbol->name));
	}
	for (size_t i = 0; i < names.count; i++)
		buffer_printf(
			help, "%s%s",
			i ? ", "
			: best == CLONE
				? "; the compiler made clones of it, whose arguments may differ: "
				: "; near names: ",
			names.items[i]);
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

bool explain_missing(struct binary *binary, const struct definition *definition,
		     struct error *error)
{
	const char *path = binary->elf.path,
		   *wanted = definition->symbol ? definition->symbol : "*";
	const struct symtab *symtab = &binary->symtab;
	AUTO_BUFFER struct buffer help = { 0 };
	AUTO_BUFFER struct buffer versions = { 0 };

	buffer_add_text(&help, "");
	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count) {
		if (strcmp(symbol->name, wanted) != 0)
			continue;
		if (symbol->kind == SYMBOL_IMPORTED)
			return fail(error,
				    "%s does not define \"%s\": it is imported from a library; "
				    "probe it there, as in p:libc:%s",
				    path, wanted, wanted);
		if (symbol->kind == SYMBOL_DATA)
			return fail(error, "\"%s\" in %s is data, not a function", wanted, path);
		if (symbol->version && !symbol->from_debug_file)
			buffer_printf(&versions, " %s", symbol->version);
		buffer_add_text(&versions, "");
	}
	if (versions.data && definition->version)
		return fail(error, "%s has no version %s of \"%s\"; it has:%s", path,
			    definition->version, wanted,
			    *versions.data ? versions.data : " no versions");
	if (strstr(wanted, "+0x") || strspn(wanted, "0123456789abcdef") == strlen(wanted))
		buffer_add_text(&help, "; an offset stands alone, and starts with 0x");
	if (!is_glob(wanted))
		suggest_names(&help, symtab, wanted);
	describe_stripping(&help, binary);
	if (definition->target)
		buffer_printf(&help, "; list its functions with: uprobe -l %s", definition->target);
	return fail(error, "%s has no function %s\"%s\"%s", path,
		    is_glob(wanted) ? "matching " : "", wanted, help.data);
}
