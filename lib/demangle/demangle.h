/* The source names of C++ and Rust symbols. */
#pragma once

#include "base/base.h"

/*
 * Appends the path of a function or variable, without parameters, template arguments, ABI tags or
 * Rust's hashes: "shop::Cart::add". A part or a variant of a function that the compiler made has a
 * mark, as in "shop::Cart::add [clone .cold]" and "virtual thunk to shop::Cart::add".
 *
 * Returns false and appends nothing if the name is not mangled, or is not understood to its end.
 * The name may be hostile: time is linear in its length. The result is not escaped.
 */
bool demangle(const char *name, struct buffer *out);
