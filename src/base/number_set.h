/* Sets of CPUs or NUMA nodes, which Linux writes as "0-15,32-47". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NUMBER_SET_LIMIT 8192

struct number_set {
    uint64_t words[NUMBER_SET_LIMIT / 64];
};

/* Reads as far as the list makes sense. Numbers from the limit up are left out. */
struct number_set number_set_of(const char *list);

bool number_set_has(const struct number_set *set, uint64_t number);

/* How many numbers are in both. Give one set twice for its size. */
unsigned number_sets_share(const struct number_set *one, const struct number_set *other);
