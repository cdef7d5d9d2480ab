/* The stubs through which a file calls other files. Each jumps through a slot in the file's data.
 */
#pragma once

#include "base/cursor.h"

struct machine;

struct stub {
	uint64_t size, slot_vaddr; /* the slot is 0 if these bytes are no stub */
};

/* Reads the stub at the start of `code`, which lies at `vaddr`. Only i386 needs the GOT's address.
 */
typedef struct stub stub_reader(const struct machine *machine, struct cursor code, uint64_t vaddr,
				uint64_t got_vaddr);

stub_reader read_x86_stub, read_stub_by_steps;
