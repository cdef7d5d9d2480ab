#include "base/cli.h"

#include <getopt.h>

enum { OPERAND = 1 };

static const struct flag built_in[] = {
	{ 'h', "help", NULL, "show this help" },
	{ 'V', "version", NULL, "show the version" },
	{ 0 },
};

static const struct flag *nth_flag(const struct cli *cli, size_t n)
{
	for (size_t i = 0; i <= LENGTH(cli->tables); i++) {
		const struct flag *flag = i < LENGTH(cli->tables) ? cli->tables[i] : built_in;

		for (; flag && flag->key; flag++)
			if (n-- == 0)
				return flag;
	}
	return NULL;
}

static bool is_optional(const struct flag *flag)
{
	return flag->argument && starts_with(flag->argument, "[=");
}

static void prepare(struct cli *cli)
{
	const struct flag *flag;
	size_t count = 0;

	/* Operands come back in order, so that only the command is left after "--". */
	buffer_add_text(&cli->letters, "-:");
	for (size_t i = 0; (flag = nth_flag(cli, i)); i++) {
		int takes = flag->argument ? required_argument : no_argument;

		if (flag->key < KEY_LONG_ONLY)
			buffer_printf(&cli->letters, "%c%s", flag->key, flag->argument ? ":" : "");
		if (flag->name)
			*APPEND(cli->long_options, count) =
				(struct option){ flag->name,
						 is_optional(flag) ? optional_argument : takes,
						 NULL, flag->key };
	}
	*APPEND(cli->long_options, count) = (struct option){ 0 };
}

static void print_help(const struct cli *cli)
{
	const struct flag *flag;

	printf("%s\nOptions:\n", cli->synopsis);
	for (size_t i = 0; (flag = nth_flag(cli, i)); i++) {
		int width = flag->key < KEY_LONG_ONLY
				    ? printf("  -%c%s", flag->key, flag->name ? ", " : "")
				    : printf("      ");

		if (flag->name)
			width += printf("--%s", flag->name);
		if (flag->argument)
			width += printf("%s%s", is_optional(flag) ? "" : " ", flag->argument);
		printf("%*s %s\n", MAX(0, 27 - width), "", flag->help);
	}
	cli->print_more_help();
	printf("\nExamples:\n%s", cli->examples);
}

static _Noreturn void answer(const struct cli *cli, int key)
{
	if (key == 'h')
		print_help(cli);
	else
		printf("%s (snoopkit) %s\n", program_invocation_short_name, SNOOPKIT_VERSION);
	if (fflush(stdout) != 0) {
		notice("cannot write the output: %s", strerror(errno));
		exit(STATUS_FAILURE);
	}
	exit(0);
}

static bool takes_list(const struct cli *cli, int key)
{
	const struct flag *flag;

	for (size_t i = 0; (flag = nth_flag(cli, i)); i++)
		if (flag->key == key)
			return flag->argument && ends_with(flag->argument, "...");
	return false;
}

static bool continues_list(const struct cli *cli, const char *operand)
{
	return cli->list_key && *operand && !operand[strspn(operand, "0123456789")];
}

int cli_next(struct cli *cli, int argc, char **argv, struct error *error)
{
	if (!cli->long_options) {
		reserve_standard_descriptors();
		prepare(cli);
	}
	while (!error->status) {
		const char *word = argv[optind];
		int key = getopt_long(argc, argv, cli->letters.data, cli->long_options, NULL);

		if (key == -1) {
			cli->command = word ? argv + optind : NULL;
			break;
		}
		if (key == OPERAND && continues_list(cli, optarg))
			return cli->list_key;
		cli->list_key = takes_list(cli, key) ? key : 0;
		if (key == OPERAND)
			strings_take(&cli->operands, text_copy(optarg));
		else if (key == 'h' || key == 'V')
			answer(cli, key);
		else if (key == ':')
			fail_usage(error, "%s needs a value; see --help", word);
		else if (key == '?')
			fail_usage(error, "unknown or ambiguous option %s; see --help", word);
		else
			return *APPEND(cli->given, cli->given_count) = key;
	}
	return 0;
}

bool cli_given(const struct cli *cli, int key)
{
	for (size_t i = 0; i < cli->given_count; i++)
		if (cli->given[i] == key)
			return true;
	return key == KEY_COMMAND && cli->command;
}

/* Returns the first of the keys, up to a 0, that was given and is not `except`; else 0. */
static int first_given(const struct cli *cli, const int *keys, int except)
{
	while (*keys && (*keys == except || !cli_given(cli, *keys)))
		keys++;
	return *keys;
}

bool cli_check_conflicts(const struct cli *cli, const struct conflict *conflicts,
			 struct error *error)
{
	for (; conflicts->message; conflicts++) {
		int key = first_given(cli, conflicts->these, 0);

		if (key && first_given(cli, conflicts->those, key))
			return fail_usage(error, "%s", conflicts->message);
	}
	return true;
}

bool cli_number(const char *flag, const char *text, uint64_t least, uint64_t most, uint64_t *value,
		struct error *error)
{
	return (parse_number(text, 10, value) && *value >= least && *value <= most) ||
	       fail_usage(error,
			  "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
			  flag, least, most, text);
}

bool cli_seconds(const char *flag, const char *text, uint64_t *nanoseconds, struct error *error)
{
	return (parse_duration(text, SECOND, nanoseconds) && *nanoseconds) ||
	       fail_usage(error, "%s takes seconds above 0, such as 5 or 0.5, not \"%s\"", flag,
			  text);
}

bool cli_ids(const char *flag, const char *text, struct ids *ids, struct error *error)
{
	AUTO_FREE char *list = text_copy(text);
	bool any = false;
	pid_t id;

	for (char *rest = list, *word; (word = strsep(&rest, "," SPACES));) {
		if (!*word)
			continue;
		if (!parse_id(word, &id))
			return fail_usage(error, "%s takes ids above 0, not \"%s\"", flag, word);
		if (!ids_contain(ids, id))
			*APPEND(ids->items, ids->count) = id;
		any = true;
	}
	return any || fail_usage(error, "%s was given no id; is the process running?", flag);
}

bool ids_contain(const struct ids *ids, pid_t id)
{
	for (size_t i = 0; i < ids->count; i++)
		if (ids->items[i] == id)
			return true;
	return false;
}
