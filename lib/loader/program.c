/* Which program a command runs, and with what environment, found without running it. */
#include "loader/loader.h"
#include "proc/process.h"

#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#define USUAL_PROGRAMS "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum { MAX_SCRIPT_LINE = 256, MAX_WRAPPERS = 8, MAX_VARIABLES = 256, MAX_PATH_FOLDERS = 256 };

/* Only these decide which files run. */
static bool matters(const char *variable)
{
	return starts_with(variable, "PATH=") || starts_with(variable, "LD_") ||
	       starts_with(variable, "GLIBC_TUNABLES=");
}

struct strings environment_read(pid_t pid)
{
	AUTO_CLOSE int fd = pid ? open(PROC_PATH(pid, "environ"), O_RDONLY | O_CLOEXEC) : -1;
	size_t length = 0;
	AUTO_FREE char *text = pid ? read_all(fd, 16 * MIB, &length) : NULL;
	struct strings environment = { 0 };

	for (size_t at = 0; text && at < length; at += strlen(text + at) + 1)
		if (matters(text + at) && environment.count < MAX_VARIABLES)
			strings_take(&environment, text_copy(text + at));
	for (char **variable = environ; !pid && *variable; variable++)
		if (matters(*variable))
			strings_take(&environment, text_copy(*variable));
	return environment;
}

/* The last mention counts, and a name without a value unsets the variable. */
const char *environment_get(const struct strings *environment, const char *name)
{
	for (size_t i = environment->count; i > 0; i--) {
		const char *rest = environment->items[i - 1];

		if (skip(&rest, name) && (!*rest || *rest == '='))
			return *rest ? rest + 1 : NULL;
	}
	return NULL;
}

/* Opens the first executable file of that name. An empty folder in the list is the current one. */
static int open_on_path(const struct root *root, const char *list, const char *name, char **path)
{
	AUTO_FREE char *copy = list ? text_copy(list) : NULL;
	char *rest = copy;

	for (int i = 0; rest && i < MAX_PATH_FOLDERS; i++) {
		const char *folder = strsep(&rest, ":");
		AUTO_FREE char *candidate = text_format("%s/%s", *folder ? folder : ".", name);
		AUTO_FREE char *canonical = NULL;
		AUTO_CLOSE int fd = root_resolve(root, candidate, &canonical);
		struct stat file;

		if (fd >= 0 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode) &&
		    (file.st_mode & 0111)) {
			*path = text_copy(canonical);
			return reopen_regular(fd);
		}
	}
	return -1;
}

struct binary *find_program(const struct root *root, const char *name, struct error *error)
{
	AUTO_STRINGS struct strings environment = environment_read(root->pid);
	const char *lists[] = { environment_get(&environment, "PATH"),
				root->fd < 0 ? getenv("PATH") : NULL, USUAL_PROGRAMS };
	AUTO_FREE char *path = NULL;
	int fd = -1;

	for (size_t i = 0; i < LENGTH(lists) && !path; i++)
		fd = open_on_path(root, lists[i], name, &path);
	if (path && fd < 0)
		fail(error, "cannot open %s: %s", path, describe_open_error(errno));
	return fd < 0 ? NULL : binary_adopt(fd, path, root, error);
}

/* The words of a command, last first, so that a script can put its interpreter in front. */
static void push_words(struct strings *stack, const char *text)
{
	AUTO_STRINGS struct strings words = { 0 };

	add_words(&words, text, SPACES);
	for (size_t i = words.count; i > 0; i--)
		strings_take(stack, text_copy(words.items[i - 1]));
}

static char *pop_word(struct strings *stack)
{
	return stack->count ? stack->items[--stack->count] : text_copy("");
}

/* Takes env's options and assignments off the stack. False if no command follows them. */
static bool apply_env(struct strings *stack, struct strings *environment)
{
	while (stack->count) {
		const char *top = stack->items[stack->count - 1];

		if (*top != '-' && !strchr(top, '='))
			return true;
		AUTO_FREE char *word = pop_word(stack);
		const char *rest = word;

		if (*word != '-') {
			strings_take(environment, text_copy(word));
		} else if (skip(&rest, "-S") || skip(&rest, "--split-string=")) {
			AUTO_FREE char *text = *rest ? text_copy(rest) : pop_word(stack);

			push_words(stack, text);
		} else if (skip(&rest, "-u") || skip(&rest, "--unset=") || skip(&rest, "--unset")) {
			strings_take(environment, *rest ? text_copy(rest) : pop_word(stack));
		} else if (strcmp(word, "-C") == 0 || strcmp(word, "--chdir") == 0) {
			free(pop_word(stack));
		} else if (strcmp(word, "-") == 0 || starts_with(word, "-i") ||
			   strcmp(word, "--ignore-environment") == 0) {
			strings_free(environment);
		}
	}
	return false;
}

static int open_command(const char *name, const struct strings *environment, char **path)
{
	const char *list = environment_get(environment, "PATH");

	if (strchr(name, '/'))
		return root_open_file(&OWN_ROOT, name, path);
	return open_on_path(&OWN_ROOT, list ? list : "/bin:/usr/bin", name, path);
}

struct binary *command_program(char *const *command, struct strings *environment)
{
	AUTO_STRINGS struct strings stack = { 0 };
	size_t count = 0;

	while (command[count])
		count++;
	while (count)
		strings_take(&stack, text_copy(command[--count]));
	for (int depth = 0; depth < MAX_WRAPPERS; depth++) {
		AUTO_FREE char *name = pop_word(&stack);
		AUTO_FREE char *path = NULL;
		char line[MAX_SCRIPT_LINE] = "";

		if (strcmp(base_name(name), "env") == 0 && apply_env(&stack, environment))
			continue;
		int fd = open_command(name, environment, &path);

		if (fd < 0)
			return NULL;
		if (pread(fd, line, sizeof(line) - 1, 0) < 0 || starts_with(line, ELFMAG))
			return binary_adopt(fd, path, &OWN_ROOT, NULL);
		close(fd);
		line[strcspn(line, "\n")] = '\0';
		/* A script that names no interpreter is given to the shell. */
		push_words(&stack, starts_with(line, "#!") ? line + 2 : "/bin/sh");
	}
	return NULL;
}

static bool process_is_secure(pid_t pid, size_t word)
{
	AUTO_CLOSE int fd = open(PROC_PATH(pid, "auxv"), O_RDONLY | O_CLOEXEC);
	AUTO_BUFFER struct buffer auxv = { 0 };

	auxv.data = read_all(fd, MIB, &auxv.length);
	for (struct cursor in = cursor_over(&auxv, 0); in.left >= 2 * word;) {
		uint64_t type = take(&in, word), value = take(&in, word);

		if (type == AT_SECURE)
			return value != 0;
	}
	return false;
}

bool program_is_secure(const struct elf *program, pid_t pid)
{
	const struct stat *file = &program->file;
	struct statvfs mount;

	if (pid)
		return process_is_secure(pid, program->word);
	if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
	    (fstatvfs(program->fd, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
		return false;
	return ((file->st_mode & S_ISUID) && file->st_uid != getuid()) ||
	       ((file->st_mode & S_ISGID) && (file->st_mode & S_IXGRP) &&
		file->st_gid != getgid()) ||
	       (getuid() != 0 && fgetxattr(program->fd, "security.capability", NULL, 0) > 0);
}

char *program_interpreter(const struct elf *program)
{
	FOR_EACH(const Elf64_Phdr *, segment, program->segments, program->segment_count) {
		AUTO_BUFFER struct buffer path = { 0 };

		if (segment->p_type == PT_INTERP && segment->p_filesz <= PATH_MAX &&
		    elf_read(program, segment->p_offset, segment->p_filesz, &path, NULL))
			return text_copy(path.data);
	}
	return NULL;
}
