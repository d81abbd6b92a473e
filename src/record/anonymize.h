/* Records fit for posting in public. docs/security.md lists what is hidden. */
#pragma once

#include "record/record.h"
#include "record/stand_ins.h"

/*
 * Makes a copy in which rules find the same. Records that are shown together share their stand-ins.
 * On failure there is nothing to free.
 */
bool record_anonymized(const struct record *record, struct stand_ins *stand_ins,
                       struct record *copy, struct error *error);

/* The same in place. On failure the record is as it was. */
bool record_anonymize(struct record *record, struct stand_ins *stand_ins, struct error *error);
