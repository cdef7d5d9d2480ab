#include "containers/container.h"
#include "base/map.h"
#include "proc/process.h"
#include "proc/root.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { ID_DIGITS = 64, SHORT_DIGITS = 12, MAX_CACHED_HOSTNAMES = 4096 };

/*
 * Docker, containerd, CRI-O and Podman write 64 hex digits, alone or as in docker-ID.scope.
 * LXC writes lxc.payload.NAME, or NAME below lxc or lxc.payload.
 */
static size_t id_in_component(const char *parent, const char *component, char *id)
{
	const char *separator = strrchr(component, strchr(component, ':') ? ':' : '-');
	const char *digits = separator ? separator + 1 : component;

	/* conmon has the id in its cgroup too, but runs outside the container. */
	if (strspn(digits, "0123456789abcdef") == ID_DIGITS && !strstr(component, "conmon")) {
		snprintf(id, CONTAINER_SIZE, "%.*s", ID_DIGITS, digits);
		return SHORT_DIGITS;
	}
	if (skip(&component, "lxc.payload.") || strcmp(parent, "lxc") == 0 ||
	    strcmp(parent, "lxc.payload") == 0) {
		snprintf(id, CONTAINER_SIZE, "%s", component);
		return strlen(id);
	}
	return 0;
}

size_t container_in_cgroups(const char *cgroups, char id[static CONTAINER_SIZE])
{
	AUTO_FREE char *copy = text_copy(cgroups);
	size_t length = 0;

	/* Where containers nest, the innermost comes last. */
	for (char *rest = copy, *line; !length && (line = next_line(&rest));) {
		const char *parent = "";

		for (const char *component; (component = strsep(&line, "/")); parent = component) {
			size_t found = id_in_component(parent, component, id);

			length = found ? found : length;
		}
	}
	return length;
}

static size_t container_id(pid_t pid, char *id)
{
	AUTO_FREE char *cgroups = read_file(AT_FDCWD, PROC_PATH(pid, "cgroup"));

	return cgroups ? container_in_cgroups(cgroups, id) : 0;
}

static bool enter(pid_t pid, const char *name)
{
	AUTO_CLOSE int fd = open(PROC_PATH(pid, name), O_RDONLY | O_CLOEXEC);

	return setns(fd, 0) == 0;
}

/* Only a member of the namespace can ask for its hostname, so a child of ours joins it. */
static char *ask_hostname(pid_t pid)
{
	char *shared = mmap(NULL, CONTAINER_SIZE, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return text_copy("");
	pid_t child = fork();

	if (child == 0) {
		/* Without root, the owner of a user namespace has the right from inside it. */
		if (enter(pid, "ns/uts") || (enter(pid, "ns/user") && enter(pid, "ns/uts")))
			gethostname(shared, CONTAINER_SIZE);
		_exit(0);
	}
	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		continue;
	char *name = text_slice(shared, CONTAINER_SIZE - 1);

	munmap(shared, CONTAINER_SIZE);
	return name;
}

/* Empty in our own namespace, NULL if unknown. Kept for a second, as inode numbers are reused. */
static const char *hostname_of(pid_t pid)
{
	static struct map known;
	static uint64_t since, own;
	uint64_t namespace = process_namespace(pid, "ns/uts");

	if (!own)
		own = process_namespace(getpid(), "ns/uts");
	if (!namespace || namespace == own)
		return namespace ? "" : NULL;
	if (monotonic_now() - since > SECOND || known.count > MAX_CACHED_HOSTNAMES) {
		size_t position = 0;

		for (char *old; (old = map_next(&known, &position));)
			free(old);
		map_free(&known);
		since = monotonic_now();
	}
	char *name = map_get(&known, namespace);

	if (!name) {
		name = ask_hostname(process_live_thread(pid));
		map_put(&known, namespace, name);
	}
	return *name ? name : NULL;
}

bool container_name(pid_t pid, char name[static CONTAINER_SIZE])
{
	size_t length = container_id(pid, name);
	const char *hostname = length ? NULL : hostname_of(pid);

	name[length] = '\0';
	if (hostname)
		snprintf(name, CONTAINER_SIZE, "%s", hostname);
	return length || hostname;
}

/*
 * The name that a runtime gave to the cgroup at this path. crun and runc use /NAME, or under
 * systemd crun-NAME.scope/container. systemd-nspawn uses machine-NAME.scope/payload, or
 * systemd-nspawn@NAME.service/payload, and the container's own init adds more below that.
 */
char *container_name_in_cgroup(const char *path)
{
	static const char *const prefixes[] = { "crun-", "runc-", "machine-", "systemd-nspawn@" };
	AUTO_FREE char *copy = text_copy(path);
	char *payload = strstr(copy, "/payload");

	if (payload)
		*payload = '\0';
	if (ends_with(copy, ".scope/container"))
		*strrchr(copy, '/') = '\0';
	const char *name = base_name(copy);
	bool is_unit = ends_with(name, ".scope") || (payload && ends_with(name, ".service"));

	if (is_unit)
		*strrchr(copy, '.') = '\0';
	for (size_t i = 0; is_unit && i < LENGTH(prefixes); i++)
		if (skip(&name, prefixes[i]))
			break;
	char *plain = text_copy(name);

	if (is_unit)
		unescape(plain);
	return plain;
}

/* Every process has a cgroup, so its name counts only for one that is set apart from us. */
static bool has_cgroup_name(pid_t pid, const char *wanted)
{
	AUTO_FREE char *cgroups = read_file(AT_FDCWD, PROC_PATH(pid, "cgroup"));
	uint64_t namespace = process_namespace(pid, "ns/mnt");

	if (!namespace || namespace == process_namespace(getpid(), "ns/mnt"))
		return false;
	for (char *rest = cgroups, *line; (line = next_line(&rest));) {
		AUTO_FREE char *name = container_name_in_cgroup(strchrnul(line, '/'));

		if (strcasecmp(name, wanted) == 0)
			return true;
	}
	return false;
}

struct candidate {
	char name[CONTAINER_SIZE];
	pid_t pid;
	uint64_t start, group;
	bool exact;
};

static bool match(pid_t pid, const char *prefix, struct candidate *candidate)
{
	char id[CONTAINER_SIZE] = "";
	struct process_stat stat;
	size_t length = container_id(pid, id);
	const char *hostname = hostname_of(pid);
	bool by_id = length && strncasecmp(id, prefix, strlen(prefix)) == 0;
	bool by_hostname = hostname && strncasecmp(hostname, prefix, strlen(prefix)) == 0;
	bool by_name = has_cgroup_name(pid, prefix);
	/* A container chooses its hostname, which must not outrank the short id of another. */
	bool is_whole_id = by_id && strlen(prefix) >= length;

	if ((!by_id && !by_hostname && !by_name) || !process_stat(pid, &stat))
		return false;
	*candidate = (struct candidate){
		.pid = pid,
		.start = stat.start,
		.group = length ? hash_text(0, id) : process_namespace(pid, "ns/mnt"),
		.exact = is_whole_id || by_name || (by_hostname && !hostname[strlen(prefix)]),
	};
	return container_name(pid, candidate->name) || by_name;
}

static int by_group_then_age(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->exact != b->exact)
		return b->exact - a->exact;
	if (a->group != b->group)
		return COMPARE(a->group, b->group);
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->pid, b->pid);
}

bool container_find(const char *prefix, pid_t *pid, struct error *error)
{
	AUTO_FREE struct candidate *found = NULL;
	AUTO_BUFFER struct buffer list = { 0 };
	struct ids all = process_list();
	struct candidate candidate;
	size_t count = 0, groups = 0;

	for (size_t i = 0; *prefix && i < all.count; i++)
		if (match(all.items[i], prefix, &candidate))
			*APPEND(found, count) = candidate;
	free(all.items);
	if (!count)
		return fail(error, "no container matches \"%s\"; list them with: nsmap ps", prefix);

	/* A whole name beats the longer names that start with it. */
	sort(found, count, sizeof(*found), by_group_then_age);
	for (size_t i = 0; i < count && found[i].exact == found[0].exact; i++)
		if (i == 0 || found[i].group != found[i - 1].group) {
			buffer_printf(&list, "%s%s (PID %d)", groups ? ", " : "", found[i].name,
				      found[i].pid);
			groups++;
		}
	*pid = found[0].pid;
	return groups == 1 ||
	       fail_usage(
		       error,
		       "\"%s\" matches %zu containers: %s; give more of the id, or --target-ns PID",
		       prefix, groups, list.data);
}
