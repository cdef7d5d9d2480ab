/* What unwind.c, which finds the table's entries, shares with rows.c, which runs them. */
#pragma once

#include "dwarf/unwind.h"

/* A function's entry, with what its common entry adds. */
struct function_entry {
	uint64_t start, end, code_unit, data_unit, return_register, encoding;
	bool has_extra, is_signal_frame, has_landing_pads;
	struct cursor common_program, program;
};

bool row_compute(const struct unwind *unwind, const struct function_entry *function, uint64_t vaddr,
		 struct unwind_row *row);
