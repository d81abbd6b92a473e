/* Doctor's checks before a test, so that nobody waits out a long run to hear of a known fault. */
#pragma once

#include "bench/sampler.h"
#include "record/record.h"

struct preflight {
    struct record *record;
    bool done;
};

/* The terminal's progress, which first warns of faults on the path of the first measurement. */
struct progress preflight_progress(struct preflight *preflight);
