/* The options that fill a struct nic_choices. */
#pragma once

#include "cli/option.h"

extern const struct option nic_options[];

option_parser option_nics; /* struct nic_list */
