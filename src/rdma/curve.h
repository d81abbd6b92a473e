/* How many messages a run had completed by each moment of it. */
#pragma once

#include <stdint.h>

#define CURVE_POINTS 128

struct curve_point {
    uint64_t at_ns; /* since the first post */
    uint64_t completed;
};

/* A zeroed curve is empty, and passes through the origin. */
struct curve {
    struct curve_point points[CURVE_POINTS];
    unsigned count;
    uint64_t spacing_ns;
};

/* The newest point is always kept. Older ones are thinned out, however long the run. */
void curve_add(struct curve *curve, struct curve_point point);

/* Linear between points. */
double curve_completed_at(const struct curve *curve, uint64_t at_ns);
