/* The record: all that a run learned. Collectors add to it, and every output is made from it. */
#pragma once

#include <time.h>

#include "base/units.h"
#include "record/fact.h"
#include "record/finding.h"
#include "record/matrix.h"
#include "record/measurement.h"

#define RECORD_FORMAT 1
#define RECORD_TIME_FORMAT "%Y-%m-%dT%H:%M:%SZ"

/* Of a number in its JSON form. */
#define RECORD_DIGITS 12

struct record {
    char version[32]; /* of the gpupath that made it */
    time_t started;
    json_t *command;
    struct fact *facts;
    struct measurement *measurements;
    struct matrix *matrices;
    struct finding *findings;
    json_t *comparison; /* with an earlier run, as docs/record.md describes it; or NULL */
    json_t *fleet;      /* what `fleet` saw, as docs/record.md describes it; or NULL */
};

void record_init(struct record *record, int argc, char *const *argv);
void record_free(struct record *record);

struct phrase record_started(const struct record *record);

/* Appends an empty one, which the record owns. */
struct measurement *record_add_measurement(struct record *record, const char *test,
                                           struct error *error);

/* The same, but it looks for the end from one that it has added before; that may be NULL. */
struct measurement *record_add_measurement_after(struct record *record, struct measurement *earlier,
                                                 const char *test, struct error *error);

/* Takes it over, or moves it, to be the last of its severity. The worst come first. */
struct finding *record_insert_finding(struct record *record, struct finding *finding);

/* Moves one of its findings before the others of its severity. */
void record_put_first(struct record *record, struct finding *finding);

/* Findings are derived, so a record that is judged again loses them first. */
void record_clear_findings(struct record *record);

/* The name of the command that made it, or "". */
const char *record_command(const struct record *record);

/* An anonymized record's command line has this flag, and no other. explain keeps a fact of it. */
#define ANONYMIZE_FLAG "--anonymize"
bool record_is_anonymous(const struct record *record);

unsigned record_count_findings(const struct record *record, enum severity severity);

bool record_has_result(const struct record *record);

/* The most severe with this id, or NULL. */
struct finding *record_finding(const struct record *record, const char *id);

/* NULL if there is none. */
const struct measurement *record_measurement(const struct record *record, uint64_t id);

/* The last measurement, or NULL; and later, the first that was added after it. */
struct measurement *record_last(const struct record *record);
struct measurement *record_after(const struct record *record, const struct measurement *last);

/* The first finding with this id that concerns the measurement or its GPUs and is not harmless. */
const struct finding *finding_about(const struct record *record,
                                    const struct measurement *measurement, const char *id);

/* The first value of a fact about the GPU at one end of a path, or NULL. */
const json_t *record_gpu_fact(const struct record *record, const struct endpoint *endpoint,
                              enum fact_key key);
