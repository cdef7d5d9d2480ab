/*
 * Prints what uprobe learns from a file's instructions.
 *
 *   flows FILE [FUNCTION...]   a line for each function; without names, for all of them
 *   flows -e FILE              the same without the ways out, as for an entry probe
 *   flows -a FILE ADDRESS...   why each address cannot be probed, or "safe"
 *   flows -c FILE FUNCTION...  the places in their callers that would be probed
 *
 * With BUDGET=N, each function may cost only so much work; with WORK=1, its line tells how much it
 * did cost. The code between the labels go_start and go_end passes for what Go's compiler wrote.
 * A line is: NAME START entry=ADDRESS KIND=ADDRESS... [!PROBLEM]. Addresses are in hex.
 */
#include "../../bin/uprobe/flow/flow.h"
#include "base/map.h"

static void start_work(struct code *code)
{
	const char *budget = getenv("BUDGET");

	code->spent = 0;
	if (budget)
		parse_number(budget, 10, &code->budget);
}

static void print_start(const struct code *code, const char *name, uint64_t vaddr)
{
	printf("%s %" PRIx64, name, vaddr);
	if (getenv("WORK"))
		printf(" %" PRIu64, code->spent);
}

static bool has_arrival(const struct flow *flow, uint64_t vaddr)
{
	FOR_EACH(const struct point *, point, flow->points, flow->count)
		if (point->kind == POINT_ARRIVAL && point->vaddr == vaddr)
			return true;
	return false;
}

static void print_flow(struct code *code, const char *name, uint64_t vaddr, bool with_exits)
{
	static const char *const kinds[] = {
		[POINT_RETURN] = "return",     [POINT_LOOP] = "loop",
		[POINT_TAIL_CALL] = "tail",    [POINT_ARRIVAL] = "arrival",
		[POINT_NOT_TAKEN] = "untaken", [POINT_ESCAPE] = "escape",
	};

	start_work(code);
	struct flow flow = flow_read(code, vaddr, with_exits);

	print_start(code, name, vaddr);
	if (!flow.entry_problem)
		printf(" entry%s=%" PRIx64, flow.entry_is_late ? ",late" : "", flow.entry_vaddr);
	if (!with_exits && flow.has_loop)
		printf(" has_loop");
	FOR_EACH(const struct point *, point, flow.points, flow.count) {
		bool is_fault = point->kind == POINT_LOOP && point->arrival_vaddr == point->vaddr;

		printf(" %s", is_fault ? "fault" : kinds[point->kind]);
		if (point->kind == POINT_ESCAPE)
			printf("%s%s%s", point->always_leaves ? ",always" : "",
			       point->frame_is_popped ? ",popped" : "",
			       point->leads_to_leaf ? ",leaf" : "");
		if (point->kind == POINT_TAIL_CALL && point->slot_vaddr)
			printf(",slot");
		if (point->kind == POINT_TAIL_CALL && !has_arrival(&flow, point->arrival_vaddr))
			printf(",astray");
		printf("=%" PRIx64, point->vaddr);
	}
	if (flow.entry_problem)
		printf(" !entry: %s", flow.entry_problem);
	if (flow.exit_problem)
		printf(" !%s: %s", flow.moves_return_address ? "stack" : "exit", flow.exit_problem);
	putchar('\n');
	flow_free(&flow);
}

static void print_callers(struct code *code, const char *name, uint64_t vaddr)
{
	static const char *const kinds[] = { [CALLER_CALLS] = "calls",
					     [CALLER_RESUMES] = "resumes",
					     [CALLER_BYPASSES] = "bypasses" };
	struct map functions = { 0 };

	start_work(code);
	set_add(&functions, vaddr);
	struct caller_points callers = callers_find(code, &functions);

	print_start(code, name, vaddr);
	printf(" callers:");
	FOR_EACH(const struct caller_point *, point, callers.items, callers.count)
		printf(" %s=%" PRIx64, kinds[point->kind], point->vaddr);
	putchar('\n');
	free(callers.items);
	map_free(&functions);
}

static void print_named(struct code *code, const struct symtab *symtab, const char *name,
			bool of_callers)
{
	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count) {
		if (symbol->kind == SYMBOL_FUNCTION && strcmp(symbol->name, name) == 0) {
			if (of_callers)
				print_callers(code, name, symbol->vaddr);
			else
				print_flow(code, name, symbol->vaddr, true);
			return;
		}
	}
}

static void print_all(struct code *code, const struct symtab *symtab, bool with_exits)
{
	struct map seen = { 0 };

	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count) {
		if (symbol->kind != SYMBOL_FUNCTION || strstr(symbol->name, ".cold"))
			continue;
		AUTO_BUFFER struct buffer name = { 0 };

		escape(&name, symbol->name, symbol->length, ESCAPE_SPACE);
		if (set_add(&seen, symbol->vaddr))
			print_flow(code, name.data, symbol->vaddr, with_exits);
	}
	map_free(&seen);
}

static void print_hazard(struct code *code, const char *address)
{
	const char *hazard = code_hazard_at(code, strtoull(address, NULL, 16));

	puts(hazard ? hazard : "safe");
}

static void mark_go(struct symtab *symtab)
{
	FOR_EACH(const struct symbol *, symbol, symtab->items, symtab->count) {
		if (strcmp(symbol->name, "go_start") == 0)
			symtab->go_start = symbol->vaddr;
		if (strcmp(symbol->name, "go_end") == 0)
			symtab->go_end = symbol->vaddr;
	}
}

int main(int argc, char **argv)
{
	struct error error = { 0 };
	const char *mode = argc > 1 && argv[1][0] == '-' ? argv[1] : "";
	int file = *mode ? 2 : 1;

	if (file >= argc)
		return STATUS_USAGE;
	struct binary *binary = binary_open(&OWN_ROOT, argv[file], &error);

	if (binary && binary_read_symbols(binary, &error)) {
		struct code *code = code_open(binary);

		mark_go(&binary->symtab);
		if (file + 1 == argc)
			print_all(code, &binary->symtab, strcmp(mode, "-e") != 0);
		for (int i = file + 1; i < argc; i++) {
			if (strcmp(mode, "-a") == 0)
				print_hazard(code, argv[i]);
			else
				print_named(code, &binary->symtab, argv[i], *mode);
		}
		code_close(code);
	}
	binary_free(binary);
	return error_report(&error);
}
