/* The former name of symbols/copy.h, which the symbolizer still uses. */
#pragma once

#include "symbols/copy.h"

#define store_find_richer copy_find_richer
