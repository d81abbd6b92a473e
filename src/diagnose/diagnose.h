/* Findings, as a pure function of the record: the same live as from a file. */
#pragma once

#include "record/record.h"

bool diagnose(struct record *record, struct error *error);
