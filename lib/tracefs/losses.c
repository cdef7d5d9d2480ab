#include "tracefs/losses.h"

bool loss_counters_open(struct loss_counters *counters, int directory, struct error *error)
{
	AUTO_STRINGS struct strings cpus = list_directory(directory, "per_cpu");

	*counters = (struct loss_counters){ 0 };
	for (size_t i = 0; i < cpus.count; i++) {
		AUTO_FREE char *path = text_format("per_cpu/%s/stats", cpus.items[i]);
		int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);

		if (fd < 0)
			break;
		*APPEND(counters->fds, counters->count) = fd;
	}
	return (cpus.count && counters->count == cpus.count) ||
	       fail_errno(error, "cannot find out whether events were lost");
}

void loss_counters_close(struct loss_counters *counters)
{
	for (size_t i = 0; i < counters->count; i++)
		close(counters->fds[i]);
	free(counters->fds);
	*counters = (struct loss_counters){ 0 };
}

static const char *value_of(const char *stats, const char *key)
{
	const char *line = strstr(stats, key);

	return line ? line + strlen(key) : "";
}

struct losses loss_counters_read(const struct loss_counters *counters)
{
	struct losses losses = { 0 };

	for (size_t i = 0; i < counters->count; i++) {
		char stats[512] = "";

		if (pread(counters->fds[i], stats, sizeof(stats) - 1, 0) <= 0)
			continue;
		uint64_t lost = strtoull(value_of(stats, "\noverrun:"), NULL, 10) +
				strtoull(value_of(stats, "\ncommit overrun:"), NULL, 10) +
				strtoull(value_of(stats, "\ndropped events:"), NULL, 10);
		bool is_empty = starts_with(stats, "entries: 0\n");
		double oldest = strtod(
			value_of(stats, is_empty ? "\nnow ts:" : "\noldest event ts:"), NULL);

		losses.count += lost;
		if (lost)
			losses.until = MAX(losses.until, (uint64_t)(oldest * (double)SECOND));
	}
	return losses;
}
