/*
 * The command's parent is a keeper process that adopts its orphans and exits after the last.
 * We cannot be that ourselves: a shell may have left us children that outlive the command.
 */
#include "session/command.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127, KILLED = 128 };

static int exit_status(int status)
{
	return WIFSIGNALED(status) ? KILLED + WTERMSIG(status) : WEXITSTATUS(status);
}

static _Noreturn void execute(char **arguments, int gate, const sigset_t *mask)
{
	pid_t pid = getpid();
	char go;

	if (send(gate, &pid, sizeof(pid), MSG_NOSIGNAL) < 0 || read(gate, &go, 1) != 1)
		_exit(STATUS_FAILURE);
	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(arguments[0], arguments);

	int status = errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;

	dprintf(STDERR_FILENO, "%s: cannot run %s: %s\n", program_invocation_short_name,
		arguments[0], strerror(errno));
	_exit(status);
}

static _Noreturn void keep(char **arguments, int gate, const sigset_t *mask)
{
	int result = STATUS_FAILURE, status;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	pid_t command = fork();

	if (command == 0)
		execute(arguments, gate, mask);
	close(gate);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
	for (pid_t ended; (ended = wait(&status)) > 0;)
		if (ended == command)
			result = exit_status(status);
	_exit(result);
}

bool command_fork(struct command *command, char **arguments, bool keeps_stdout, struct error *error)
{
	sigset_t all, original;
	int ends[2];

	if (!open_link(ends, "the command", error))
		return false;
	signal(SIGCHLD, SIG_DFL);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &original);
	*command = (struct command){ .keeper = fork(), .gate = ends[0] };
	if (command->keeper == 0) {
		close(ends[0]);
		if (!keeps_stdout)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		keep(arguments, ends[1], &original);
	}
	close_variable(&ends[1]);
	sigprocmask(SIG_SETMASK, &original, NULL);
	return read(command->gate, &command->pid, sizeof(command->pid)) == sizeof(command->pid) ||
	       fail(error, "cannot fork the command; the process limit may have been reached");
}

void command_release(const struct command *command)
{
	send(command->gate, "", 1, MSG_NOSIGNAL);
}

bool command_finished(struct command *command)
{
	int status;

	if (!command->finished && waitpid(command->keeper, &status, WNOHANG) == command->keeper) {
		command->finished = true;
		command->status = exit_status(status);
	}
	return command->finished;
}

void command_abandon(struct command *command)
{
	if (command->keeper <= 0)
		return;
	close(command->gate);
	if (!command->finished && kill(command->keeper, SIGKILL) == 0)
		waitpid(command->keeper, NULL, 0);
}
