/* What the manual says of one finding. Its tables are built in, so that the two cannot differ. */
#pragma once

#include "base/error.h"

bool rule_help_print(const char *id, struct error *error);
