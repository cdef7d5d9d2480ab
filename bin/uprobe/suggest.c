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

static enum likeness likeness(const char *asked, const char *name)
{
	const char *rest = name, *last_part = strrchr(asked, ':') ? strrchr(asked, ':') + 1 : asked;

	if (skip(&rest, asked) && *rest == '.')
		return CLONE;
	if (is_near(asked, name, 1))
		return ONE_EDIT;
	if (strlen(asked) > 4 && is_near(asked, name, 2))
		return TWO_EDITS;
	/* A mangled name, or one with its package, contains the plain one. */
	return strlen(last_part) > 2 && strstr(name, last_part) ? CONTAINS : UNLIKE;
}

static void suggest_names(struct buffer *help, const struct symtab *symtab, const char *asked)
{
	AUTO_STRINGS struct strings names = { 0 };
	enum likeness best = CONTAINS;

	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count) {
		enum likeness like =
			symbol->kind <= SYMBOL_IFUNC && symbol->length <= MAX_SUGGESTED_LENGTH
				? likeness(asked, symbol->name)
				: UNLIKE;

		if (like < best)
			strings_free(&names);
		best = MIN(best, like);
		if (like == best && names.count < MAX_SUGGESTIONS &&
		    !strings_contain(&names, symbol->name))
			strings_take(&names, text_copy(symbol->name));
	}
	const char *lead =
		best == CLONE ? "; the compiler made clones of it, whose arguments may differ: "
			      : "; near names: ";

	for (size_t i = 0; i < names.count; i++)
		buffer_printf(help, "%s%s", i ? ", " : lead, names.items[i]);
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
	const char *path = binary->elf.path, *asked = definition->symbol ? definition->symbol : "*";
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
				    "probe it there, as in p:libc:%s",
				    path, asked, asked);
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
		suggest_names(&help, symtab, asked);
	describe_stripping(&help, binary);
	if (definition->target)
		buffer_printf(&help, "; list its functions with: uprobe -l %s", definition->target);
	return fail(error, "%s has no function %s\"%s\"%s", path, is_glob(asked) ? "matching " : "",
		    asked, help.data);
}
