/* The arguments of the kernels in copy.cu, and the arithmetic that they share with the host. */
#pragma once

#include <stdbool.h>

#include "base/pattern.h"

/*
 * copy_move_within: a copy in the GPU's own memory. copy_move_across: one or more equal copies over
 * its links, whose ways the warps take in turn. A warp moves one tile, of DEPTH rows.
 */

#define MOVE_MAX_WAYS 16
#define MOVE_ROW_BYTES 512
#define WITHIN_THREADS 1024
#define WITHIN_DEPTH 1
#define ACROSS_THREADS 256
#define ACROSS_DEPTH 4

struct move_arguments {
    uint64_t bytes;
    uint32_t way_count;
    struct {
        uint64_t to, from; /* alike in their lowest four bits */
    } ways[MOVE_MAX_WAYS];
};

/* copy_gate: holds up its stream until the host opens the gate. */

struct gate {
    uint32_t open;
    uint32_t expired; /* a kernel ran out of patience */
};

struct gate_arguments {
    uint64_t gate;
    uint64_t patience_ns;
};

/* copy_fill and copy_check: the pattern, or its complement, in a range of a buffer's bytes. */

struct pattern_range {
    uint64_t begin, end;
    uint64_t seed;
    bool poison;
};

struct pattern_arguments {
    uint64_t buffer;
    struct pattern_range range;
    uint64_t first_wrong; /* a word in GPU memory, which a check lowers to a wrong byte's offset */
};

/* The bits of a word that lie within the range. */
SHARED_INLINE uint64_t range_mask(const struct pattern_range *range, uint64_t index)
{
    uint64_t mask = UINT64_MAX;

    if (index == range->begin / 8)
        mask <<= 8 * (range->begin % 8);
    if (index == range->end / 8)
        mask &= ~(UINT64_MAX << 8 * (range->end % 8));
    return mask;
}

SHARED_INLINE uint64_t range_word(const struct pattern_range *range, uint64_t index)
{
    return pattern_word(range->seed, index) ^ (range->poison ? UINT64_MAX : 0);
}

SHARED_INLINE void range_fill(const struct pattern_range *range, uint64_t index, uint64_t *word)
{
    const uint64_t mask = range_mask(range, index);

    *word = (range_word(range, index) & mask) | (mask == UINT64_MAX ? 0 : *word & ~mask);
}

#define NONE_WRONG UINT64_MAX

/* The offset in the buffer of the word's first wrong byte. */
SHARED_INLINE uint64_t range_check(const struct pattern_range *range, uint64_t index, uint64_t word)
{
    uint64_t wrong = (word ^ range_word(range, index)) & range_mask(range, index);

    for (uint64_t offset = 8 * index; wrong; offset++, wrong >>= 8)
        if (wrong & 0xff)
            return offset;
    return NONE_WRONG;
}

/*
 * copy_chase: loads whose addresses each depend on the value before. The last state depends on all
 * of them, so a host that knows the buffer's contents can check every load.
 */

#define CHASE_MAX_LOADS 2048

struct chase_result {
    uint64_t state;
    uint64_t total_cycles, total_ns; /* for turning cycles into time */
    uint32_t cycles[CHASE_MAX_LOADS];
};

struct chase_arguments {
    uint64_t buffer, words;
    uint64_t state;
    uint64_t result;
    uint32_t loads;
};

SHARED_INLINE uint64_t chase_next_state(uint64_t state, uint64_t loaded)
{
    return pattern_word(state, loaded);
}
