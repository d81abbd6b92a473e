/* The limit of a collective's bus bandwidth: within a node, a rack that NVLink joins, or beyond. */
#pragma once

#include "record/record.h"

/* As limit_of. */
struct limit limit_of_collective(const struct fact *facts, const struct measurement *result);

/*
 * The bus bandwidth that a collective reaches for each byte a second that leaves a node over all of
 * its NICs. It is 1 for a ring, and 0 where the pattern or the ranks leave it unknown.
 */
double collective_share_of_nics(const struct measurement *result);

/* The GPU whose data each NIC of one end carries. Its id is empty where that is not known. */
void collective_pair_nics(const struct fact *facts, const struct measurement *result,
                          const struct endpoint *end, struct subject gpus[MAX_NICS]);
