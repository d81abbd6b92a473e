/* The one place that decides whether a record is an all-clear. Exit statuses and reports ask it. */
#pragma once

#include "record/record.h"

enum verdict {
    VERDICT_CLEAR,      /* what was asked was checked, and shows no fault */
    VERDICT_FAULT,      /* whatever else is missing */
    VERDICT_INCOMPLETE, /* no fault in what was checked, but that is not all */
};

/* By verdict, ending in NULL. */
extern const char *const verdict_names[];

enum verdict verdict_of(const struct record *record);

/* The doctor.ready of the machine that is least ready, which alone decides the verdict; or NULL. */
const struct fact *verdict_readiness(const struct record *record);

/* Of its comparison with an earlier run alone. */
enum verdict verdict_of_comparison(const struct record *record);

/* The fact that says why the run stopped early, or left out a device or some input; or NULL. */
const struct fact *verdict_gap(const struct record *record);

/* Adds a finding for a gap in the input, lest a reader take the lack of findings for health. */
void verdict_note_unread_input(struct record *record);

/* Keeps the record of a run that has not finished from reading as an all-clear. */
void verdict_note_cut_short(struct record *record, const char *why);

/* Whether the GPU rang a test's doorbell, and the CPU that of the next. */
bool verdict_rang_again(const struct measurement *test);

/* Whether a test of the direct route stalled, and was tried again with rings in host memory. */
bool verdict_left_gpu_rings(const struct measurement *test);

/* The first test that failed or, if nothing at all was measured, that was skipped; or NULL. */
const struct measurement *verdict_failed_test(const struct record *record);

/* nvbandwidth's results are judged only by their link, and nothing in the files shows that. */
bool verdict_lacks_limit(const struct record *record);

/* Whether something kept the comparison from checking all that the old run has, or a fleet all its
 * nodes. */
bool has_unchecked(const struct record *record);

bool is_regression(const struct finding *finding);
bool has_regression(const struct record *record);
