/* One function has many names: the file's, the source's, a clone's and an alias. */
#include "demangle/demangle.h"
#include "uprobe.h"

#include <ctype.h>
#include <fnmatch.h>

static const struct {
	const char *text;
	enum derivation derivation;
} suffixes[] = {
	{ ".lto_priv", IS_RENAMED }, { ".llvm", IS_RENAMED },	   { ".__uniq", IS_RENAMED },
	{ ".constprop", IS_CLONE },  { ".specialized", IS_CLONE }, { ".isra", IS_CLONE },
	{ ".part", IS_CLONE },	     { ".cold", IS_FRAGMENT },	   { ".warm", IS_FRAGMENT },
};

enum derivation name_derivation(const char *name, size_t *stem_length)
{
	enum derivation derivation = IS_ORIGINAL;

	for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
		for (size_t i = 0; i < LENGTH(suffixes); i++) {
			const char *rest = dot;

			if (!skip(&rest, suffixes[i].text) || (*rest && *rest != '.'))
				continue;
			if (derivation == IS_ORIGINAL)
				*stem_length = dot - name;
			derivation = MAX(derivation, suffixes[i].derivation);
		}
	}
	return derivation;
}

static bool text_fits(const char *text, const char *pattern, bool as_glob)
{
	return as_glob ? fnmatch(pattern, text, 0) == 0 : strcmp(pattern, text) == 0;
}

/* Rust's <app::Cart as fmt::Debug>::fmt is also written app::Cart::fmt and fmt::Debug::fmt. */
static bool source_fits(const char *source, const char *pattern, bool as_glob)
{
	const char *type = source, *as = NULL, *end = source;

	if (text_fits(source, pattern, as_glob))
		return true;
	if (!skip(&type, "<"))
		return false;
	for (int depth = 1; depth && *++end; depth += (*end == '<') - (*end == '>'))
		if (depth == 1 && starts_with(end, " as "))
			as = end;
	if (!*end)
		return false;
	while (skip(&type, "&") || skip(&type, "mut ") || skip(&type, "dyn "))
		continue;
	const char *trait = as ? as + strlen(" as ") : end;
	AUTO_FREE char *by_type =
		text_format("%.*s%s", (int)MAX((as ? as : end) - type, 0), type, end + 1);
	AUTO_FREE char *by_trait = text_format("%.*s%s", (int)(end - trait), trait, end + 1);

	return source_fits(by_type, pattern, as_glob) ||
	       (as && text_fits(by_trait, pattern, as_glob));
}

enum fit name_fit(const char *name, const char *pattern, bool as_glob)
{
	AUTO_BUFFER struct buffer source = { 0 };

	if (text_fits(name, pattern, as_glob))
		return FITS_AS_IN_FILE;
	/* A plain name stands whole in the mangled one, which saves reading most of them. */
	if (*name != '_' || (is_identifier(pattern) && !strstr(name, pattern)))
		return FITS_NOT;
	return demangle(name, &source) && source_fits(source.data, pattern, as_glob)
		       ? FITS_AS_IN_SOURCE
		       : FITS_NOT;
}

char *name_shown(const char *name, bool as_in_source)
{
	struct buffer source = { 0 };

	if (!as_in_source || !demangle(name, &source))
		buffer_add_text(&source, name);
	return source.data;
}

/* As open64, __libc_open and open.localalias are of open. */
static bool is_decorated(const char *name, const char *plain)
{
	AUTO_FREE char *stem = text_slice(plain, strlen(plain) - (ends_with(plain, "64") ? 2 : 0));
	const char *rest = *name == '_' ? strstr(name, stem) : name;

	if (!rest || !skip(&rest, stem))
		return false;
	skip(&rest, "64");
	return !*rest || *rest == '.';
}

/* C++ gives a constructor the names ...C1... and ...C2..., and a destructor D1 and D2. */
static bool differ_in_variant(const char *a, const char *b)
{
	size_t at = 0;

	while (a[at] && a[at] == b[at])
		at++;
	return starts_with(a, "_Z") && at && strchr("CD", a[at - 1]) &&
	       isdigit((unsigned char)a[at]) && b[at] && strcmp(a + at + 1, b + at + 1) == 0;
}

bool names_are_alike(const char *a, const char *b)
{
	return is_decorated(a, b) || is_decorated(b, a) || differ_in_variant(a, b);
}
