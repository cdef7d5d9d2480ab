/* The user's command: forked early, held until the probes are armed, and followed to its end. */
#pragma once

#include "base/base.h"

struct command {
	pid_t pid, keeper;
	int gate;
	bool finished;
	int status;
};

bool command_fork(struct command *command, char **arguments, bool keeps_stdout,
		  struct error *error);
void command_release(const struct command *command);

/* Whether it and all its descendants have ended. Sets `status`. */
bool command_finished(struct command *command);

/* A command that was released runs on; one that was not never starts. */
void command_abandon(struct command *command);
