/* Columns, the filter, and the run itself. */
#include "uprobes/tracer.h"

static const struct column own_columns[] = {
	{ "LAT", -8, "with --slower, the time taken, in microseconds" },
	{ "STACK", 40, "the user stack, innermost first, joined by ;" },
	{ "ARGS", 20, "every argument; each is also a column, by its label" },
};

void tracer_print_help(const struct column *name_column)
{
	columns_print_help("Columns", common_columns, COMMON_COLUMNS);
	columns_print_help(NULL, name_column, 1);
	columns_print_help(NULL, own_columns, LENGTH(own_columns));
}

bool tracer_wants_stack(const struct probe_options *options)
{
	AUTO_FREE char *list = text_copy(
		options->session.table.columns.data ? options->session.table.columns.data : "");

	for (char *rest = list, *name; (name = strsep(&rest, COLUMN_SEPARATORS));)
		if (strcasecmp(name, "STACK") == 0)
			return true;
	return options->stacks || options->folded;
}

static bool is_shown(const struct site *site)
{
	return site->timing == UNTIMED || site->shows_values;
}

static size_t find_column(const struct column *columns, size_t count, const char *name)
{
	size_t index = 0;

	while (index < count && strcasecmp(columns[index].name, name) != 0)
		index++;
	return index;
}

struct columns {
	struct column *items; /* from COLUMN_NAME on */
	size_t count, most_values;
};

static bool add_labels(const struct tracer *tracer, const struct recipe *recipe,
		       struct columns *columns, struct error *error)
{
	const size_t built_in = FIRST_LABEL_COLUMN - COMMON_COLUMNS;

	columns->most_values = MAX(columns->most_values, recipe->value_count);
	FOR_EACH(struct value *, value, recipe->values, recipe->value_count) {
		size_t index = built_in + find_column(columns->items + built_in,
						      columns->count - built_in, value->label);

		if (!tracer->options->compat &&
		    (find_column(common_columns, COMMON_COLUMNS, value->label) < COMMON_COLUMNS ||
		     find_column(columns->items, built_in, value->label) < built_in))
			return fail_usage(
				error,
				"the label \"%s\" is the name of a built-in column; choose another",
				value->label);
		if (index == columns->count)
			*APPEND(columns->items, columns->count) =
				(struct column){ value->label, 12, NULL };
		value->column = COMMON_COLUMNS + index;
	}
	return true;
}

static enum cell_kind kind_of(const struct value *value)
{
	static const enum cell_kind kinds[] = {
		[SHOW_HEX] = CELL_HEX,	     [SHOW_UNSIGNED] = CELL_UNSIGNED,
		[SHOW_SIGNED] = CELL_SIGNED, [SHOW_REAL] = CELL_REAL,
		[SHOW_CHAR] = CELL_TEXT,     [SHOW_STRING] = CELL_TEXT,
	};

	return value->type.count ? CELL_ARRAY : kinds[value->type.show];
}

static bool bind_field(struct filter_node *node, const struct site *site, struct error *error)
{
	static const struct {
		const char *name;
		size_t column;
	} task_fields[] = {
		{ "comm", COLUMN_COMM },      { "pid", COLUMN_PID }, { "tid", COLUMN_TID },
		{ "common_pid", COLUMN_TID }, { "cpu", COLUMN_CPU }, { "common_cpu", COLUMN_CPU },
	};
	AUTO_BUFFER struct buffer known = { 0 };

	for (size_t i = 0; i < site->recipe->value_count; i++) {
		const struct value *value = &site->recipe->values[i];

		node->column = value->column;
		if (strcasecmp(value->label, node->field) == 0)
			return filter_check(node, kind_of(value), error);
		buffer_printf(&known, "%s, ", value->label);
	}
	for (size_t i = 0; i < LENGTH(task_fields); i++) {
		node->column = task_fields[i].column;
		if (strcasecmp(task_fields[i].name, node->field) == 0)
			return filter_check(
				node, node->column == COLUMN_COMM ? CELL_TEXT : CELL_SIGNED, error);
	}
	return fail_usage(error,
			  "%s has no field \"%s\" to filter on; it has %scomm, pid, tid and cpu",
			  site->name, node->field, known.data ? known.data : "");
}

/* 32-bit pointers can be followed only from registers. */
static bool loses_pointers(const struct recipe *recipe)
{
	for (size_t i = 0; recipe->word == 4 && i < recipe->value_count; i++)
		if (recipe->values[i].place.depth > 1)
			return true;
	return false;
}

static bool check_sites(struct tracer *tracer, struct columns *columns, struct error *error)
{
	const struct recipe *previous = NULL;
	bool warned = false;

	FOR_EACH(const struct site *, site, tracer->plan.sites, tracer->plan.count) {
		if (!is_shown(site) || site->recipe == previous)
			continue;
		previous = site->recipe;
		if (!recipe_check_size(site->recipe, error) ||
		    !add_labels(tracer, site->recipe, columns, error))
			return false;
		for (size_t i = 0; i < tracer->filter.count; i++)
			if (tracer->filter.nodes[i].field &&
			    !bind_field(&tracer->filter.nodes[i], site, error))
				return false;
		if (!warned && (warned = loses_pointers(site->recipe)))
			notice("the kernel reads pointers in memory as 64 bits, so in a 32-bit "
			       "program what they point to mostly shows as ?");
	}
	return true;
}

bool tracer_prepare(struct tracer *tracer, struct error *error)
{
	const struct probe_options *options = tracer->options;
	const char *name = tracer->name_column->name, *stack = options->stacks ? ",STACK" : "";
	AUTO_FREE char *defaults =
		text_format("COMM,PID,%s%s%s,ARGS", name, options->slower ? ",LAT" : "", stack);
	AUTO_FREE char *key = text_format("%s%s", name, stack);
	struct columns columns = { 0 };

	*APPEND(columns.items, columns.count) = *tracer->name_column;
	for (size_t i = 0; i < LENGTH(own_columns); i++)
		*APPEND(columns.items, columns.count) = own_columns[i];
	bool prepared =
		(!options->filter || filter_parse(&tracer->filter, options->filter, error)) &&
		check_sites(tracer, &columns, error);

	if (prepared)
		tracer->session = session_new(
			&options->session,
			&(struct layout){ columns.items, columns.count, defaults, key }, error);
	free(columns.items);
	tracer->arguments = allocate(2 * columns.most_values, sizeof(*tracer->arguments));
	tracer->wants_stack = tracer_wants_stack(options);
	return tracer->session;
}

/* A command may be over before its first hit reaches us, and its mappings are gone with it. */
static void watch_command(void *context)
{
	struct tracer *tracer = context;
	const struct session *session = tracer->session;

	if (tracer->wants_stack && session_can_read_proc(session))
		symbolizer_watch(&tracer->symbolizer, session_command_pid(session),
				 20 * MILLISECOND);
}

static void after_round(void *context, uint64_t horizon)
{
	struct tracer *tracer = context;

	(void)horizon;
	tracer->symbolizer.now = monotonic_now();
	if (session_counts(tracer->session).rows)
		find_readers(tracer);
}

static void summarize(void *context)
{
	struct tracer *tracer = context;

	if (tracer->options->folded)
		tally_print_folded(&tracer->folded, session_output(tracer->session));
	else
		timing_summarize(tracer);
}

static void on_exec(void *context, const struct task *task, pid_t old_kernel_tid, uint64_t time)
{
	struct tracer *tracer = context;
	const struct address_space *space = map_get(&tracer->symbolizer.spaces, task->pid);

	(void)old_kernel_tid;
	if (space && space->mapped_at < session_to_monotonic(tracer->session, time))
		symbolizer_forget(&tracer->symbolizer, task->pid);
}

static void on_fork(void *context, const struct task *parent, const struct task *child,
		    uint64_t time)
{
	(void)parent;
	if (child->is_leader)
		on_exec(context, child, child->kernel_tid, time);
}

static void write_banner(void *context)
{
	struct tracer *tracer = context;

	buffer_add_text(&session_output(tracer->session)->pending, tracer->banner);
}

static void write_ending(void *context)
{
	struct tracer *tracer = context;

	buffer_add_text(&session_output(tracer->session)->pending, "\nEnding tracing...\n");
}

/* Mappings can be read only while a process lives, and it may not outlive its hits. */
static void prepare_stacks(struct tracer *tracer)
{
	struct session *session = tracer->session;
	struct error ignored = { 0 };

	if (!cache_open(&tracer->symbolizer.cache, tracer->options->cache_directory, false,
			&ignored))
		cache_close(&tracer->symbolizer.cache);
	session_observe(session, &(struct task_observer){
					 .context = tracer, .forked = on_fork, .execed = on_exec });
	for (size_t i = 0; !session_command_pid(session) && i < session_roots(session)->count; i++)
		space_read_jit(
			&tracer->symbolizer,
			symbolizer_space(&tracer->symbolizer, session_roots(session)->items[i]));
}

bool tracer_run(struct tracer *tracer, const char *subject, const char *banner, struct error *error)
{
	const struct probe_options *options = tracer->options;
	const struct tool tool = {
		.subject = subject,
		.begin = banner ? write_banner : NULL,
		.end = banner ? write_ending : NULL,
		.has_banner = banner,
		.context = tracer,
		.after_release = watch_command,
		.after_round = after_round,
		.summarize = options->latency || options->folded ? summarize : NULL,
	};

	tracer->banner = banner;
	timing_start(tracer);
	if (tracer->wants_stack)
		prepare_stacks(tracer);
	find_readers(tracer);
	if (!session_run(tracer->session, &tool, error))
		return false;
	if (tracer->begun > tracer->finished)
		notice("%" PRIu64 " of %" PRIu64 " were unfinished, and not timed: %s",
		       tracer->begun - tracer->finished, tracer->begun,
		       tracer->nests
			       ? "still running, left by longjmp, nested above 64 deep, or lost"
			       : "still running, begun again, or lost");
	return true;
}
