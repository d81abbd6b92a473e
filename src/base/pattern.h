/*
 * Seeded random data that can be computed at any offset, so that a receiver needs only the seed
 * to check it. Poison is the complement of the data, and so differs from it in every bit.
 */
#pragma once

#include <stdint.h>

#include "base/portable.h"

/* SplitMix64. */
SHARED_INLINE uint64_t pattern_word(uint64_t seed, uint64_t index)
{
    uint64_t word = seed + (index + 1) * 0x9e3779b97f4a7c15;

    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
    return word ^ (word >> 31);
}

/* Differs from call to call and fits a JSON integer. It is not fit for secrets. */
uint64_t pattern_seed(void);
