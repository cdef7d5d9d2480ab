/* Names for the numbers of errors, signals and open flags. musl has no strerrorname_np(). */
#pragma once

#include "output/cell.h"

enum { NAME_SIZE = 256 };

/* NULL if the number has no name here. */
const char *errno_name(int number);

/* These may point into `text`. A signal without a name is "SIG" and its number. */
struct cell signal_cell(int number, char text[static NAME_SIZE]);
struct cell open_flags_cell(uint64_t flags, char text[static NAME_SIZE]);
