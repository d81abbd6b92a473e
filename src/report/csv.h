/* One row for each measurement, in bytes and seconds. */
#pragma once

#include <stdio.h>

#include "record/record.h"

void csv_write(const struct record *record, FILE *out);
