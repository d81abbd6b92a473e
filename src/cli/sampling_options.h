/* The options that fill a struct sampling. */
#pragma once

#include "cli/option.h"

extern const struct option sampling_options[];
