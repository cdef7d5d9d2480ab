/* What we read on behalf of a program's loader. */
#include "loader/loader.h"
#include "fuzz.h"

FUZZ_TARGET(ldcache)
{
	struct buffer bytes = { 0 };

	buffer_add(&bytes, input->data, input->length);
	struct ld_cache cache = ld_cache_parse(bytes);

	for (size_t i = 0; i < cache.count; i++)
		if (ld_cache_find(&cache, cache.items[i].name) > i)
			abort();
	ld_cache_free(&cache);
}
