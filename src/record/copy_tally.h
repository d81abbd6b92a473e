/*
 * Sums the copies of a traced program, in constant memory, into the facts that the rules about
 * copies read. A tally serves one GPU, and a zeroed one is empty.
 */
#pragma once

#include "record/measurement.h"

/* A copy below this size spends most of its time on fixed costs. */
#define SMALL_COPY_BYTES (64 * KIB)

enum copy_way {
    COPY_UPLOAD,
    COPY_DOWNLOAD,
    COPY_WITHIN_GPU,
    COPY_TO_PEER,
    COPY_WAYS,
};

/* By way, ending in NULL: the values of the param "dir". */
extern const char *const copy_way_names[];

struct copy_event {
    enum copy_way way;
    double start, end; /* in seconds */
    uint64_t bytes, stream;
    bool pageable;
};

struct copy_sums {
    uint64_t copies, bytes;
    uint64_t small_copies, pageable_bytes;
    double seconds; /* in which at least one was running */
    double small_seconds, pageable_seconds;
    double shared_seconds;  /* in which one ran beside another of this way, on another stream */
    double opposed_seconds; /* in which one ran beside an earlier one of the opposite way */
    double queued_seconds;  /* of those that began just as one of the opposite way ended */
    struct copy_event last; /* to end */
};

struct copy_tally {
    struct copy_sums ways[COPY_WAYS];
    uint64_t stream;
    bool has_copies, several_streams;
    double kernel_start; /* of the latest */
};

/* Give events in the order of their starts. Otherwise overlap and time are underestimated. */
void copy_tally_add(struct copy_tally *tally, const struct copy_event *event);

/* A kernel between two copies explains why the second waited. */
void copy_tally_add_kernel(struct copy_tally *tally, double start);

/* The value of trace.copies, for the subject "copies/GPU". */
json_t *copy_tally_fact(const struct copy_tally *tally);

/* Fills in a measurement of the test "copy" with the bandwidth while copies were running. */
void copy_tally_describe(const struct copy_tally *tally, enum copy_way way,
                         const struct subject *gpu, struct measurement *measurement);

/* Sets the ends of any copy's measurement, and its direction. `peer` may be NULL. */
void copy_describe_ends(struct measurement *measurement, enum copy_way way,
                        const struct subject *gpu, const struct subject *peer);
