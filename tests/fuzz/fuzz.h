/* A libFuzzer target for each parser. The variable FUZZ_TARGET picks one. */
#pragma once

#include "binary/binary.h"

/* Defines a target. The input has a NUL after it. The folder seeds/ makes its first inputs. */
#define FUZZ_TARGET(name)                                                                          \
	void fuzz_##name(struct buffer *input);                                                    \
	void fuzz_##name(struct buffer *input)

/* NULL if the input is not an ELF file. */
struct binary *as_binary(const struct buffer *input);
