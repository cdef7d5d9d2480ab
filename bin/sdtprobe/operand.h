/* A marker's arguments, as the compiler's assembly: "-4@%edx 8@-16(%rbp)", or "8@[sp, 16]". */
#pragma once

#include "base/dictionary.h"
#include "binary/binary.h"
#include "fetch/place.h"

enum { MAX_OPERANDS = 32 };

struct operands {
	struct place places[MAX_OPERANDS];
	size_t count;
};

/* The file that the operands are from. Its variables are indexed if one is named. */
struct operand_source {
	struct binary *binary;
	struct dictionary variables;
	bool indexed;
};

/* Never fails: what cannot be fetched has a reason in its place. */
void operands_parse(struct operands *operands, const struct sdt_note *note,
		    struct operand_source *source);
size_t operands_count(const char *text);
