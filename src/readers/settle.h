/* Joins the sources: decides which machine each is about, and which GPU each number stands for. */
#pragma once

#include "readers/reading.h"

/* Moves the reading's facts to its record. Unless it is "", `machine` owns all that names none. */
void settle(struct reading *reading, const char *machine);
