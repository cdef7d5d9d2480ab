/* The limit on an entry's size, in the cache that SNOOPKIT_CACHE names. */
#include "cache/cache.h"
#include "check.h"

int main(void)
{
	AUTO_FREE char *zeros = allocate(640, MIB);
	const struct buffer too_long = { zeros, 640 * MIB - 8, 0 },
			    short_enough = { zeros, MIB, 0 };
	struct error error = { 0 };
	struct cache cache;
	struct stat file;

	CHECK(cache_open(&cache, NULL, true, &error));
	CHECK(entry_write(&cache, "processes", "1-0-0", &short_enough, &error));
	CHECK(!entry_write(&cache, "processes", "1-0-0", &too_long, &error));
	CHECK(strstr(error.text, "limit of 640 MiB"));
	CHECK(entry_stat(&cache, "processes", "1-0-0", &file) && (size_t)file.st_size < 2 * MIB);
	cache_close(&cache);
	return 0;
}
