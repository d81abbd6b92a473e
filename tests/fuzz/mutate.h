/* Seeded random damage to JSON values and to bytes. */
#pragma once

#include "base/json.h"

void mutate_seed(uint64_t value);
size_t random_below(size_t limit);

/* Removes one value somewhere within, or puts an awkward one or one of `donors` in its place. */
void mutate_json(json_t *value, json_t *donors);

/* Returns the new length, which is no greater. */
size_t mutate_bytes(uint8_t *bytes, size_t length);
