/* opensnoop shows files as they are opened. opensnoop.h says which file does what. */
#include "absolute.h"

static void after_round(void *context, uint64_t horizon)
{
	struct snoop *snoop = context;

	held_release(snoop, horizon);
	absolute_advance(snoop, horizon);
}

static void report(const struct snoop *snoop)
{
	routes_report_misses(snoop);
	if (snoop->damaged)
		notice("%" PRIu64 " name%s could not be repaired: a dot there may stand for "
		       "another byte",
		       snoop->damaged, PLURAL(snoop->damaged));
	if (!session_counts(snoop->session).rows && !session_output_was_closed(snoop->session))
		rows_explain_absence(snoop);
}

static char *describe_subject(const struct snoop *snoop)
{
	const struct options *options = snoop->options;
	struct buffer text = { 0 };

	buffer_printf(&text, "%s (%s)", options->lookups ? "opens and lookups" : "opens",
		      snoop->route);
	if (options->regex_text)
		buffer_printf(&text, " matching \"%s\"", options->regex_text);
	return text.data;
}

static void trace(struct snoop *snoop, struct error *error)
{
	bool compat = snoop->options->compat;
	AUTO_FREE char *subject = describe_subject(snoop);
	const struct tool tool = {
		.subject = subject,
		.context = snoop,
		.begin = compat ? compat_begin : NULL,
		.end = compat ? compat_end : NULL,
		.has_banner = compat,
		.after_round = after_round,
	};

	if (session_run(snoop->session, &tool, error))
		report(snoop);
}

static bool attach(struct snoop *snoop, struct error *error)
{
	return session_open(snoop->session, true, error) && routes_choose(snoop, error) &&
	       (!snoop->options->absolute || absolute_start(snoop, error));
}

/* Returns the exit status. */
static int finish(struct snoop *snoop, struct error *error)
{
	struct error late = { 0 };

	absolute_stop(snoop);
	int status = session_close(snoop->session, error);

	return absolute_close(snoop, &late) ? status : error_report(&late);
}

int main(int argc, char **argv)
{
	static struct options options;
	static struct snoop snoop = { .options = &options };
	struct error error = { 0 };

	/* Scripts wait for the "Tracing" line, so it must be the first on stderr. */
	notices_hold();
	if (!options_parse(&options, argc, argv, &error) || !rows_prepare(&snoop, &error))
		return error_report(&error);
	if (options.session.cleanup)
		session_cleanup(&error);
	else if (options.session.dry_run)
		routes_print(&snoop);
	else if (attach(&snoop, &error))
		trace(&snoop, &error);
	return finish(&snoop, &error);
}
