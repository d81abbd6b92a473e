/* Facts fit for posting in public. */
#pragma once

#include "record/fact.h"

/*
 * A copy without the names of machines and users' files, serial numbers, addresses, or the values
 * of variables that could hold any of them. Rules find the same in it.
 */
struct fact *facts_anonymized(const struct fact *facts);
