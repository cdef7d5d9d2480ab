/*
 * Compares our reading of a file with a disassembler's, over every function that the file's
 * symbols or its unwind table show. Prints each disagreement, and then the totals.
 *
 *   objdump -dz --no-show-raw-insn FILE | instructions FILE
 */
#include "../../bin/uprobe/flow/flow.h"

/* One line of the listing. */
struct line {
	uint64_t vaddr, target;
	enum control control;
	bool is_bad, is_indirect, is_reached;
	char mnemonic[16], output[8];
};

static struct line *lines;
static size_t line_count, function_count, unread_count, escape_count, compared_count, wrong_count;

static bool is_one_of(const char *word, const char *words)
{
	size_t length = strlen(word);

	for (const char *at = strstr(words, word); length && at; at = strstr(at + 1, word))
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

static enum control control_of(const char *mnemonic, const char *operand)
{
	if (is_one_of(mnemonic, " ret br ") && *operand == 'x')
		return strcmp(operand, "x30") == 0 ? CONTROL_RETURN : CONTROL_JUMP;
	if (is_one_of(mnemonic, " ret retaa retab "))
		return CONTROL_RETURN;
	if (is_one_of(mnemonic, " jmp b "))
		return CONTROL_JUMP;
	if (is_one_of(mnemonic, " call bl blr "))
		return CONTROL_CALL;
	if (*mnemonic == 'j' || starts_with(mnemonic, "b.") || starts_with(mnemonic, "loop") ||
	    is_one_of(mnemonic, " cbz cbnz tbz tbnz xbegin "))
		return CONTROL_BRANCH;
	return is_one_of(mnemonic, " hlt ud0 ud1 ud2 brk udf ") ? CONTROL_TRAP : CONTROL_NEXT;
}

static enum control control_of_riscv(const char *mnemonic, const char *operand)
{
	if (is_one_of(mnemonic, " ret ") ||
	    (is_one_of(mnemonic, " jr ") && is_one_of(operand, " ra t0 ")))
		return CONTROL_RETURN;
	if (is_one_of(mnemonic, " j jr "))
		return CONTROL_JUMP;
	if (is_one_of(mnemonic, " jal jalr "))
		return CONTROL_CALL;
	if (is_one_of(mnemonic, " beq bne blt bge bltu bgeu beqz bnez blez bgez bltz bgtz "))
		return CONTROL_BRANCH;
	return is_one_of(mnemonic, " ebreak unimp ") ? CONTROL_TRAP : CONTROL_NEXT;
}

/* Whether the mnemonic is the stem, with or without one of ARM's conditions. */
static bool is_form_of(const char *mnemonic, const char *stem)
{
	return skip(&mnemonic, stem) &&
	       (!*mnemonic || is_one_of(mnemonic, " eq ne hs lo mi pl vs vc hi ls ge lt gt le "));
}

static enum control control_of_arm(const char *mnemonic, const char *operands)
{
	if (is_form_of(mnemonic, "b"))
		return mnemonic[1] ? CONTROL_BRANCH : CONTROL_JUMP;
	if (is_form_of(mnemonic, "bl") || is_form_of(mnemonic, "blx"))
		return CONTROL_CALL;
	if (is_form_of(mnemonic, "bx"))
		return starts_with(operands, "lr") ? CONTROL_RETURN : CONTROL_JUMP;
	if (starts_with(operands, "pc, lr") || starts_with(operands, "pc, [sp], #") ||
	    (is_form_of(mnemonic, "pop") && strstr(operands, "pc}")))
		return CONTROL_RETURN;
	if ((starts_with(operands, "pc,") && !starts_with(mnemonic, "st")) ||
	    (starts_with(mnemonic, "ldm") && strstr(operands, "pc}")))
		return CONTROL_JUMP;
	return is_one_of(mnemonic, " udf bkpt trap ") ? CONTROL_TRAP : CONTROL_NEXT;
}

static void parse_line(const struct machine *machine, char *text)
{
	static const char prefixes[] =
		" lock rep repz repnz bnd notrack cs ds data16 addr32 rex.W ";
	char *rest, *word;
	struct line line = { .vaddr = strtoull(text, &rest, 16) };

	if (rest == text || *rest != ':')
		return;
	line.is_bad = strstr(rest, "(bad)") || strstr(rest, "<unknown>");
	char *end = rest + strcspn(rest, "<@\n");

	*end = '\0';
	for (word = strtok(rest + 1, " \t"); word && is_one_of(word, prefixes);)
		word = strtok(NULL, " \t");
	snprintf(line.mnemonic, sizeof(line.mnemonic), "%s", word ? word : "");
	line.is_bad |= !word || *word == '.';
	if (machine == &machine_arm && word && word + strlen(word) < end)
		line.control = control_of_arm(word, word + strlen(word) + 1);
	const char *first = strtok(NULL, " \t,"), *last = first;

	for (word = strtok(NULL, " \t,"); word && strcmp(word, "#") != 0;
	     word = strtok(NULL, " \t,"))
		last = word;
	if (machine == &machine_riscv64)
		line.control = control_of_riscv(line.mnemonic, first ? first : "");
	else if (machine != &machine_arm)
		line.control = control_of(line.mnemonic, first ? first : "");
	line.target = last ? strtoull(last, NULL, 16) : 0;
	line.is_indirect = line.control == CONTROL_JUMP && first &&
			   (strchr("*x", *first) || is_one_of(line.mnemonic, " jr ") ||
			    (machine == &machine_arm && !starts_with(first, "0x")));
	/* An x86 listing names the destination last, and an ARM one first. */
	if (first && last)
		snprintf(line.output, sizeof(line.output), "%s", *last == '%' ? last : first);
	if (first && last && *last != '%' && *first == '%')
		line.output[0] = '\0';
	*APPEND(lines, line_count) = line;
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct line *)a)->vaddr, ((const struct line *)b)->vaddr);
}

static struct line *line_at(uint64_t vaddr)
{
	struct line key = { .vaddr = vaddr };

	return bsearch(&key, lines, line_count, sizeof(key), by_address);
}

static void expect(bool holds, uint64_t vaddr, const char *what)
{
	const struct line *line = holds ? NULL : line_at(vaddr);

	if (!holds && wrong_count++ < 20)
		printf("%" PRIx64 " %s: %s\n", vaddr, line ? line->mnemonic : "?", what);
}

/* Beside those that all machines have, these name first a register that they do not write. */
static bool only_reads(const char *mnemonic)
{
	return is_one_of(mnemonic, " sb sh sw sd fsflags fsrm fscsr ") ||
	       is_form_of(mnemonic, "cmp") || is_form_of(mnemonic, "cmn") ||
	       is_form_of(mnemonic, "tst") || is_form_of(mnemonic, "teq") ||
	       starts_with(mnemonic, "ldm") || starts_with(mnemonic, "vldm") ||
	       starts_with(mnemonic, "vstm");
}

/* ARM and RISC-V name their registers by use. The numbers are found by asking for each in turn. */
static unsigned number_of(const struct machine *machine, const char *name)
{
	struct machine_register found;

	for (unsigned number = 0; number < REGISTER_COUNT; number++) {
		char numbered[8];

		snprintf(numbered, sizeof(numbered), "%c%u", machine->word == 4 ? 'r' : 'x',
			 number);
		if (machine->find_register(numbered, &found) && strcmp(found.name, name) == 0)
			return number;
	}
	return NO_REGISTER;
}

/* The number of the integer register that a line writes, or NO_REGISTER. */
static unsigned written_register(const struct machine *machine, const struct line *line)
{
	static const char *const x86[] = { "ax", "cx", "dx", "bx", "sp", "bp", "si", "di" };
	static const char readers[] =
		" cmp cmn tst test ccmp ccmn push bt mul imul div idiv out nop "
		"xchg incsspq incsspd wrfsbase wrgsbase ";
	struct machine_register found;
	bool is_x86 = line->output[0] == '%';

	if (line->control != CONTROL_NEXT || is_one_of(line->mnemonic, readers) ||
	    (!is_x86 && (starts_with(line->mnemonic, "st") || strstr(line->mnemonic, "ldadd") ||
			 starts_with(line->mnemonic, "swp") ||
			 (starts_with(line->mnemonic, "ld") && strlen(line->mnemonic) > 4 &&
			  strchr("cesu", line->mnemonic[2]) && line->mnemonic[3] != 'r'))) ||
	    !machine->find_register(line->output + is_x86, &found) || !found.name[0])
		return NO_REGISTER;
	if (machine == &machine_arm || machine == &machine_riscv64)
		return only_reads(line->mnemonic) ? NO_REGISTER : number_of(machine, found.name);
	if (strcmp(found.name, "sp") == 0)
		return instructions_of(machine)->stack_pointer;
	for (unsigned i = 0; i < LENGTH(x86); i++)
		if (strcmp(found.name, x86[i]) == 0)
			return i;
	return strchr("rx", found.name[0]) ? (unsigned)strtoul(found.name + 1, NULL, 10)
					   : NO_REGISTER;
}

static void compare_instruction(const struct code *code, const struct line *line,
				const uint8_t *bytes, size_t size)
{
	struct instruction ours;

	/* objdump joins fwait to the instruction after it. */
	if (line->is_bad || (*line->mnemonic == 'f' && *bytes == 0x9b && !code->set->fixed_length))
		return;
	compared_count++;
	if (!code->set->read(bytes, size, line->vaddr, &ours)) {
		expect(code->set->fixed_length, line->vaddr, "we cannot read it");
		return;
	}
	uint32_t written = REGISTER_BIT(written_register(code->binary->elf.machine, line));

	expect(ours.length == size || line[1].vaddr == line->vaddr + ours.length, line->vaddr,
	       "another length");
	expect(ours.control == line->control, line->vaddr, "another kind");
	expect(!ours.target || ours.target == line->target, line->vaddr, "another target");
	expect(ours.is_padding || !(written & ~(ours.clobbers | REGISTER_BIT(ours.destination))),
	       line->vaddr, "we miss a register that it writes");
}

static bool has_return_at(const struct flow *flow, uint64_t vaddr)
{
	FOR_EACH(const struct point *, point, flow->points, flow->count)
		if (point->kind == POINT_RETURN && point->vaddr == vaddr)
			return true;
	return false;
}

static void compare_points(struct code *code, const struct flow *flow)
{
	bool escapes = false;

	expect(flow->entry_problem || line_at(flow->entry_vaddr), flow->entry_vaddr,
	       "an entry inside an instruction");
	FOR_EACH(const struct point *, point, flow->points, flow->count) {
		const struct line *line = line_at(point->vaddr);
		struct extent extent;

		if (!code_extent(code, point->vaddr, &extent) || line_at(extent.start))
			expect(line && !line->is_bad, point->vaddr,
			       "a point inside an instruction");
		if (line && point->kind == POINT_RETURN)
			expect(line->control == CONTROL_RETURN, point->vaddr, "no return");
		/* One that leads to itself is a fault. */
		if (line && point->kind == POINT_LOOP && point->arrival_vaddr != point->vaddr)
			expect(line->control == CONTROL_JUMP || line->control == CONTROL_BRANCH,
			       point->vaddr, "no jump");
		escapes |= point->kind == POINT_ESCAPE;
	}
	escape_count += escapes;
}

/* Marks the lines that plain jumps lead to. False if they alone do not show what can run. */
static bool mark_reached(const struct extent *extent, struct line *line)
{
	bool is_complete = !extent->unwind.has_landing_pads;

	for (;
	     line && !line->is_reached && line->vaddr >= extent->start && line->vaddr < extent->end;
	     line++) {
		line->is_reached = true;
		is_complete &= !line->is_indirect;
		if (line->control == CONTROL_JUMP || line->control == CONTROL_BRANCH)
			is_complete &= mark_reached(extent, line_at(line->target));
		if (line->control == CONTROL_JUMP || line->control == CONTROL_RETURN ||
		    line->control == CONTROL_TRAP)
			break;
	}
	return is_complete;
}

/* Assembly routines hold some returns that nothing leads to. */
static void compare_part(struct code *code, const struct extent *extent, const struct flow *flow,
			 bool may_hold_dead_code)
{
	size_t size = extent->end - extent->start;
	AUTO_FREE uint8_t *bytes = allocate(size, 1);

	code_read_bytes(code, extent->start, PF_X, bytes, size);
	for (const struct line *line = line_at(extent->start); line && line->vaddr < extent->end;
	     line++) {
		compare_instruction(code, line, bytes + (line->vaddr - extent->start),
				    extent->end - line->vaddr);
		if (line->control == CONTROL_RETURN && (line->is_reached || !may_hold_dead_code))
			expect(has_return_at(flow, line->vaddr), line->vaddr,
			       "a return was missed");
	}
}

static void compare_function(struct code *code, const struct extent *extent,
			     const struct extent *cold_part)
{
	struct flow flow = flow_read(code, extent->start, true);

	function_count++;
	unread_count += flow.exit_problem != NULL;
	if (flow.exit_problem)
		printf("%" PRIx64 " is not compared: %s\n", extent->start, flow.exit_problem);
	compare_points(code, &flow);
	if (!flow.exit_problem)
		compare_part(code, extent, &flow,
			     mark_reached(extent, line_at(extent->start)) && !cold_part);
	if (!flow.exit_problem && cold_part)
		compare_part(code, cold_part, &flow, false);
	flow_free(&flow);
}

/* What looks like a function's cold part may be a cold function of its own. */
static bool is_used_by(struct binary *binary, const struct extent *part,
		       const struct extent *function)
{
	struct frame_rule rule;

	for (const struct line *line = line_at(function->start); line->vaddr < function->end;
	     line++)
		if ((line->control == CONTROL_JUMP || line->control == CONTROL_BRANCH) &&
		    line->target >= part->start && line->target < part->end)
			return true;
	return binary_frame_rule(binary, part->start, &rule) && !rule.ordinary_entry;
}

static int by_unwind_entry(const void *a, const void *b)
{
	return COMPARE(((const struct extent *)a)->unwind.offset,
		       ((const struct extent *)b)->unwind.offset);
}

/* After data, a disassembler may miss the start of a function. That one cannot be compared. */
static void compare_file(struct binary *binary)
{
	struct code *code = code_open(binary);
	struct extent *extents = NULL, extent;
	size_t count = 0;

	for (size_t i = 0; i < line_count; i++) {
		if (!code_extent(code, lines[i].vaddr, &extent))
			continue;
		if (extent.start == lines[i].vaddr && !code_is_in_plt(code, extent.start))
			*APPEND(extents, count) = extent;
		while (lines[i + 1].vaddr < extent.end)
			i++;
	}
	sort(extents, count, sizeof(*extents), by_unwind_entry);
	for (size_t i = 0; i < count; i++) {
		bool is_split = i + 1 < count &&
				extent_is_cold_part(code, &extents[i + 1], &extents[i]) &&
				is_used_by(binary, &extents[i + 1], &extents[i]);

		compare_function(code, &extents[i], is_split ? &extents[i + 1] : NULL);
		i += is_split;
	}
	free(extents);
	code_close(code);
}

int main(int argc, char **argv)
{
	struct error error = { 0 };
	AUTO_FREE char *text = NULL;
	size_t capacity = 0;

	if (argc != 2)
		return STATUS_USAGE;
	struct binary *binary = binary_open(&OWN_ROOT, argv[1], &error);

	while (binary && getline(&text, &capacity, stdin) > 0)
		parse_line(binary->elf.machine, text);
	sort(lines, line_count, sizeof(*lines), by_address);
	APPEND(lines, line_count)->vaddr = UINT64_MAX;
	line_count--;
	if (binary && binary_read_symbols(binary, &error))
		compare_file(binary);
	printf("functions %zu unread %zu escaping %zu instructions %zu wrong %zu\n", function_count,
	       unread_count, escape_count, compared_count, wrong_count);
	if (wrong_count)
		fail(&error, "we disagree with the listing");
	binary_free(binary);
	free(lines);
	return error_report(&error);
}
