#include "base/cli.h"

#include <getopt.h>

/* What getopt_long() returns: a flag without a letter has its position above FIRST_POSITION. */
enum { OPERAND = 1, FIRST_POSITION = 256 };

static const struct flag built_in[] = {
	{ 'h', "help", .help = "show this help" },
	{ 'V', "version", .help = "show the version" },
	{ 0 },
};

/* The flags of all the tables, in order. */
struct parser {
	const struct usage *usage;
	struct known_flag {
		const struct flag *flag;
		char *options;
		int key;
	} * flags;
	size_t count, long_count;
	struct option *long_options;
	struct buffer letters;
};

static bool is_optional(const struct flag *flag)
{
	return flag->argument && starts_with(flag->argument, "[=");
}

static void add_table(struct parser *parser, struct flag_table table)
{
	for (const struct flag *flag = table.flags; flag && flag->help; flag++) {
		int key = flag->letter ? flag->letter : FIRST_POSITION + (int)parser->count;
		int takes = flag->argument ? required_argument : no_argument;

		*APPEND(parser->flags, parser->count) =
			(struct known_flag){ flag, table.options, key };
		if (flag->letter)
			buffer_printf(&parser->letters, "%c%s", key, flag->argument ? ":" : "");
		if (flag->name)
			*APPEND(parser->long_options, parser->long_count) = (struct option){
				flag->name, is_optional(flag) ? optional_argument : takes, NULL, key
			};
	}
}

static void print_help(const struct parser *parser)
{
	printf("%s\nOptions:\n", parser->usage->synopsis);
	for (size_t i = 0; i < parser->count; i++) {
		const struct flag *flag = parser->flags[i].flag;
		int width = flag->letter ? printf("  -%c%s", flag->letter, flag->name ? ", " : "")
					 : printf("      ");

		if (flag->name)
			width += printf("--%s", flag->name);
		if (flag->argument)
			width += printf("%s%s", is_optional(flag) ? "" : " ", flag->argument);
		printf("%*s %s\n", MAX(0, 27 - width), "", flag->help);
	}
	parser->usage->print_more_help();
	printf("\nExamples:\n%s", parser->usage->examples);
}

static _Noreturn void answer(const struct parser *parser, int key)
{
	if (key == 'h')
		print_help(parser);
	else
		printf("%s (snoopkit) %s\n", program_invocation_short_name, SNOOPKIT_VERSION);
	if (fflush(stdout) != 0) {
		notice("cannot write the output: %s", strerror(errno));
		exit(STATUS_FAILURE);
	}
	exit(0);
}

/* Returns whether the flag takes a list. */
static bool take_flag(struct cli *cli, const struct parser *parser, int key, struct error *error)
{
	const struct known_flag *known = parser->flags;

	while (known->key != key)
		known++;
	const struct flag *flag = known->flag;
	AUTO_FREE char *spelling =
		flag->letter ? text_format("-%c", key) : text_format("--%s", flag->name);

	if (flag->name && !cli_given(cli, flag->name))
		strings_take(&cli->given, text_copy(flag->name));
	if (flag->parse)
		flag->parse(&(struct flag_use){ flag, spelling, optarg,
						known->options + flag->offset, error });
	return flag->argument && ends_with(flag->argument, "...");
}

static void take_words(struct cli *cli, const struct parser *parser, int argc, char **argv,
		       struct error *error)
{
	for (int list_key = 0; !error->status;) {
		const char *word = argv[optind];
		int key = getopt_long(argc, argv, parser->letters.data, parser->long_options, NULL);

		if (key == -1) {
			cli->command = word ? argv + optind : NULL;
			return;
		}
		if (key == OPERAND && list_key && *optarg && !optarg[strspn(optarg, "0123456789")])
			key = list_key;
		list_key = 0;
		if (key == OPERAND)
			strings_take(&cli->operands, text_copy(optarg));
		else if (key == 'h' || key == 'V')
			answer(parser, key);
		else if (key == ':')
			fail_usage(error, "%s needs a value; see --help", word);
		else if (key == '?')
			fail_usage(error, "unknown or ambiguous option %s; see --help", word);
		else if (take_flag(cli, parser, key, error))
			list_key = key;
	}
}

bool cli_parse(struct cli *cli, const struct usage *usage, int argc, char **argv,
	       struct error *error)
{
	struct parser parser = { .usage = usage };

	reserve_standard_descriptors();
	/* Operands come back in order, so that only the command is left after "--". */
	buffer_add_text(&parser.letters, "-:");
	for (size_t i = 0; i < LENGTH(usage->tables); i++)
		add_table(&parser, usage->tables[i]);
	add_table(&parser, (struct flag_table){ built_in, NULL });
	(void)APPEND(parser.long_options, parser.long_count);
	take_words(cli, &parser, argc, argv, error);
	if (cli->command)
		strings_take(&cli->given, text_copy("--"));
	free(parser.flags);
	free(parser.long_options);
	buffer_free(&parser.letters);
	return !error->status;
}

bool cli_check_conflicts(const struct cli *cli, const struct conflict *conflicts,
			 struct error *error)
{
	for (; conflicts->message; conflicts++)
		FOR_EACH(char **, one, cli->given.items, cli->given.count)
			FOR_EACH(char **, other, cli->given.items, cli->given.count)
				if (one != other && has_word(conflicts->these, *one) &&
				    has_word(conflicts->those, *other))
					return fail_usage(error, "%s", conflicts->message);
	return true;
}

void flag_switch(const struct flag_use *use)
{
	*(bool *)use->to = true;
}

void flag_text(const struct flag_use *use)
{
	*(const char **)use->to = use->value;
}

void flag_texts(const struct flag_use *use)
{
	strings_take(use->to, text_copy(use->value));
}

void flag_number(const struct flag_use *use)
{
	uint64_t *number = use->to, least = use->flag->least, most = use->flag->most;

	if (!parse_number(use->value, 10, number) || *number < least || *number > most)
		fail_usage(use->error,
			   "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
			   use->spelling, least, most, use->value);
}

void flag_seconds(const struct flag_use *use)
{
	uint64_t *nanoseconds = use->to;

	if (!parse_duration(use->value, SECOND, nanoseconds) || !*nanoseconds)
		fail_usage(use->error, "%s takes seconds above 0, such as 5 or 0.5, not \"%s\"",
			   use->spelling, use->value);
}

/* Adds a list such as "1,2 3". */
void flag_ids(const struct flag_use *use)
{
	AUTO_STRINGS struct strings words = split_words(use->value, "," SPACES);
	struct ids *ids = use->to;
	pid_t id;

	FOR_EACH(char **, word, words.items, words.count) {
		if (!parse_id(*word, &id))
			fail_usage(use->error, "%s takes ids above 0, not \"%s\"", use->spelling,
				   *word);
		else if (!ids_contain(ids, id))
			*APPEND(ids->items, ids->count) = id;
	}
	if (!words.count)
		fail_usage(use->error, "%s was given no id; is the process running?",
			   use->spelling);
}

bool ids_contain(const struct ids *ids, pid_t id)
{
	for (size_t i = 0; i < ids->count; i++)
		if (ids->items[i] == id)
			return true;
	return false;
}
