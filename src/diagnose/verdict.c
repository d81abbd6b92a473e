#include "diagnose/verdict.h"

#include "base/text.h"
#include "diagnose/findings.h"
#include "spec/via.h"

const char *const verdict_names[] = {"clear", "fault", "incomplete", NULL};

void verdict_note_cut_short(struct record *record, const char *why)
{
    const struct subject program =
        subject_of(text_or_empty(facts_next_machine(record->facts, NULL)), "gpupath");

    facts_add(&record->facts, &program, FACT_RUN_CUT_SHORT, json_text(why), record_command(record));
}

static bool is_unread_text(const struct fact *fact)
{
    return fact->key == FACT_INPUT_UNREAD && !text_starts_with(fact_text(fact), INPUT_NOT_TEXT);
}

const struct fact *verdict_gap(const struct record *record)
{
    for (const struct fact *fact = record->facts; fact; fact = fact->next)
        if (fact->key == FACT_RUN_CUT_SHORT || fact->key == FACT_CHECK_BUSY || is_unread_text(fact))
            return fact;
    return NULL;
}

/* An experiment may fail without harm: the result that it was to explain stands. */
static bool is_experiment(const struct record *record, const struct measurement *test)
{
    for (const struct fact *fact = record->facts; fact; fact = fact->next)
        if (fact->key == FACT_NCCL_TRIAL && json_get_count(fact->value, "measurement") == test->id)
            return true;
    return test->experiment_of;
}

bool verdict_rang_again(const struct measurement *test)
{
    return test->next && measurement_has(test, "doorbell", "gpu") &&
           measurement_has(test->next, "doorbell", "cpu");
}

bool verdict_left_gpu_rings(const struct measurement *test)
{
    return test->next && test->reason.kind == ERROR_TIMEOUT &&
           via_can(measurement_via(test->next), CAN_READ_RINGS) &&
           measurement_has(test, "rings", "gpu") && measurement_has(test->next, "rings", "host");
}

/* A default that tried the direct route in vain goes on in another way, which then counts. */
static bool fell_back(const struct measurement *test)
{
    return verdict_rang_again(test) || verdict_left_gpu_rings(test) ||
           (test->next && via_stands_in_for(measurement_via(test->next), measurement_via(test)) &&
            measurement_has(test->next, "post", "gpu"));
}

const struct measurement *verdict_failed_test(const struct record *record)
{
    const bool has_result = record_has_result(record);

    for (const struct measurement *each = record->measurements; each; each = each->next)
        if (each->status != STATUS_OK && (each->status != STATUS_SKIPPED || !has_result) &&
            !is_experiment(record, each) && !fell_back(each))
            return each;
    return NULL;
}

static bool went_untraced(const struct record *record)
{
    for (const struct fact *fact = record->facts; fact; fact = fact->next)
        if (fact->key == FACT_TRACE_PROGRAM &&
            (json_object_get(fact->value, "gap") || json_get_count(fact->value, "dropped") > 0 ||
             json_get_count(fact->value, "unanswered_calls") > 0))
            return true;
    return false;
}

/* Results can be judged against one another, but one that looks slow needs its link to settle it.
 */
static bool has_answer_without_link(const struct record *record)
{
    return record_count_findings(record, SEVERITY_SUSPECT) > 0 &&
           !record_finding(record, "below-healthy-range") &&
           !record_finding(record, "pcie-width-degraded");
}

bool verdict_lacks_limit(const struct record *record)
{
    bool has_bandwidth = false;

    for (const struct measurement *each = record->measurements; each; each = each->next) {
        if (each->limit.bytes_per_second > 0 || !*each->tool)
            return false;
        has_bandwidth |=
            strcmp(each->tool, "nvbandwidth") == 0 && measurement_limited_rate(each) > 0;
    }
    return has_bandwidth && !record->comparison && !has_answer_without_link(record);
}

bool has_unchecked(const struct record *record)
{
    return json_array_size(json_object_get(record->comparison, "unchecked")) > 0 ||
           json_array_size(json_object_get(record->fleet, "unchecked")) > 0;
}

bool is_regression(const struct finding *finding)
{
    return strcmp(finding->id, "regression") == 0;
}

bool has_regression(const struct record *record)
{
    return record_finding(record, "regression");
}

/* An answer that this version does not know counts as unknown. */
static enum verdict verdict_of_answer(const struct fact *ready)
{
    const char *answer = json_get_text(ready->value, "answer");

    if (strcmp(answer, "no") == 0)
        return VERDICT_FAULT;
    return strcmp(answer, "yes") == 0 || strcmp(answer, "slower") == 0 ? VERDICT_CLEAR
                                                                       : VERDICT_INCOMPLETE;
}

const struct fact *verdict_readiness(const struct record *record)
{
    const struct fact *worst = NULL;

    for (const struct fact *each = record->facts; each; each = each->next)
        if (each->key == FACT_DOCTOR_READY &&
            (!worst || verdict_of_answer(worst) == VERDICT_CLEAR ||
             verdict_of_answer(each) == VERDICT_FAULT))
            worst = each;
    return worst;
}

enum verdict verdict_of(const struct record *record)
{
    const struct fact *ready = record->measurements ? NULL : verdict_readiness(record);

    if (ready && !verdict_gap(record))
        return verdict_of_answer(ready);
    if (record_count_findings(record, SEVERITY_FAULT) > 0)
        return VERDICT_FAULT;
    return verdict_gap(record) || verdict_failed_test(record) || went_untraced(record) ||
                   verdict_lacks_limit(record) || has_unchecked(record)
               ? VERDICT_INCOMPLETE
               : VERDICT_CLEAR;
}

enum verdict verdict_of_comparison(const struct record *record)
{
    if (has_regression(record))
        return VERDICT_FAULT;
    return has_unchecked(record) ? VERDICT_INCOMPLETE : VERDICT_CLEAR;
}

/* A test that was cut short has its status to say so. */
static bool is_gap_in_input(const struct fact *fact)
{
    return is_unread_text(fact) ||
           (fact->key == FACT_RUN_CUT_SHORT &&
            strcmp(json_get_text(json_array_get(fact->evidence, 0), "source"), "explain") == 0);
}

void verdict_note_unread_input(struct record *record)
{
    const struct fact *gap = record->facts;

    while (gap && !is_gap_in_input(gap))
        gap = gap->next;
    if (gap)
        record_add_claim(record, &(struct claim){"input-incomplete", .evidence = {gap},
                                                 .values = {"why", fact_text(gap)}});
}
