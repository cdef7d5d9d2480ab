/* From a probe's record to a row. */
#include "uprobes/tracer.h"

static void fold(struct tracer *tracer, const struct origin *origin)
{
	const struct cell *stack = &session_cells(tracer->session)[COLUMN_STACK];
	const struct cell comm = text_cell(origin->has_comm ? origin->comm : NULL);
	struct buffer *key = &tracer->key;

	key->length = 0;
	cell_write_text(key, &comm, ESCAPE_SEMICOLON);
	if (stack->cut)
		buffer_add_text(key, ";" CUT_MARK);
	for (size_t i = stack->length; i--;) {
		buffer_add_char(key, ';');
		cell_write_text(key, &stack->items[i], ESCAPE_SEMICOLON);
	}
	tally_add(&tracer->folded, key->data, key->length);
}

static void decode_arguments(struct tracer *tracer, const struct recipe *recipe,
			     const struct hit *hit)
{
	struct cell *cells = session_cells(tracer->session);

	for (size_t i = FIRST_LABEL_COLUMN; i < session_table(tracer->session)->column_count; i++)
		cells[i].kind = CELL_NONE;
	for (size_t i = 0; i < recipe->value_count; i++) {
		const struct value *value = &recipe->values[i];

		tracer->arguments[2 * i].text = value->label;
		tracer->arguments[2 * i + 1] = cells[value->column] =
			value_decode(recipe, value, hit);
	}
	cells[COLUMN_ARGS] = (struct cell){ .kind = CELL_ARGUMENTS,
					    .length = 2 * (uint32_t)recipe->value_count,
					    .items = tracer->arguments };
}

static bool passes_filter(struct tracer *tracer, const struct origin *origin)
{
	if (!tracer->filter.count)
		return true;
	session_set_task_cells(tracer->session, origin);
	enum verdict verdict = filter_judge(&tracer->filter, session_cells(tracer->session));

	if (verdict == UNSURE)
		session_count_unjudged(tracer->session);
	return verdict == YES;
}

void hit_report(const struct probe_event *probe, const struct site *site, const uint8_t *record,
		const struct origin *origin, uint64_t elapsed)
{
	struct tracer *tracer = probe->tracer;
	struct session *session = tracer->session;
	const struct hit hit = { record, probe->bindings, origin->tid,
				 origin->has_comm ? origin->comm : NULL, session_round(session) };
	const struct event event = { .data = record };
	uint64_t runtime_address = event_number(&event, probe->address_field);
	uint64_t caller = probe->caller_field ? event_number(&event, probe->caller_field) : 0;

	decode_arguments(tracer, site->recipe, &hit);
	if (!passes_filter(tracer, origin))
		return;
	session_cells(session)[COLUMN_NAME] = text_cell(site->name);
	session_cells(session)[COLUMN_LAT] =
		site->timing ? number_cell(CELL_UNSIGNED, elapsed / MICROSECOND) : NONE_CELL;
	if (tracer->wants_stack)
		session_cells(session)[COLUMN_STACK] =
			stack_decode(tracer, site, &hit, origin, runtime_address, caller);

	if (!tracer->options->latency && !tracer->options->folded && !tracer->print)
		session_emit(session, origin);
	else if (!session_take_row(session))
		return;
	else if (tracer->options->latency)
		timing_count(tracer, site->name, elapsed);
	else if (tracer->options->folded)
		fold(tracer, origin);
	else
		tracer->print(tracer, site, origin, runtime_address, caller);
}

static bool reads_our_output(struct tracer *tracer, const struct task *task)
{
	if (!tracer->readers.count || !ids_contain(&tracer->readers, task->pid))
		return false;
	if (!tracer->told_of_readers)
		notice("hits in processes that read our output, such as %s (%d), are left out: "
		       "they would never end",
		       task->comm, task->pid);
	return tracer->told_of_readers = true;
}

void on_hit(void *context, const struct event *event)
{
	const struct probe_event *probe = context;
	struct tracer *tracer = probe->tracer;
	const struct task *task = session_task(tracer->session, event);
	uint64_t index = probe->site_field ? event_number(event, probe->site_field) : 0;
	struct origin origin;

	if (index >= probe->count || reads_our_output(tracer, task))
		return;
	if (probe->sites[index]->timing)
		timing_handle(probe, probe->sites[index], event, task);
	else if (session_admit(tracer->session, task, event, &origin))
		hit_report(probe, probe->sites[index], event->data, &origin, 0);
}
