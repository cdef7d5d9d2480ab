/* Prints its arguments as a command in a hint, for a shell to read back. */
#include "base/shell.h"

int main(int argc, char **argv)
{
	AUTO_FREE char *command = shell_command((const char *const *)argv + 1);

	notice("run: %s", command);
	return argc < 2;
}
