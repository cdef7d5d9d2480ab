#include "cache/cache.h"

const char *cache_build_id(const struct elf *elf)
{
	return *elf->build_id ? elf->build_id : NO_BUILD_ID;
}

char *cache_key(const struct elf *elf)
{
	return text_format("%s-%016" PRIx64, cache_build_id(elf), elf_fingerprint(elf));
}

bool cache_key_matches(const struct elf *elf, const char *key)
{
	AUTO_FREE char *own = starts_with(key, cache_build_id(elf)) ? cache_key(elf) : NULL;

	return own && strcmp(own, key) == 0;
}
