/* Commands for the user to paste. Each one in a message that holds a name is made here. */
#pragma once

#include "base/base.h"

/* Joins words, up to a NULL, so that a shell reads back just those. The caller frees the result. */
char *shell_command(const char *const *words);
#define SHELL_COMMAND(...) shell_command((const char *const[]){ __VA_ARGS__, NULL })
