#include "bench/copy/test.h"

#include <glib.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "bench/copy/measure.h"
#include "bench/machine_facts.h"
#include "bench/neighbours.h"
#include "bench/sweep.h"
#include "machine/describe.h"

#define TEST_NAME "copy"

struct result {
    struct result *next;
    struct copy_case what;
    struct measurement *measurement;
};

struct copy_test {
    const struct test_spec *spec;
    const struct progress *progress;
    struct record *record;
    struct copy_gpus gpus;
    struct result *results; /* the latest first */
    struct error worst;
    bool stopped;
};

static void note_failure(struct copy_test *test, const struct error *error)
{
    error_keep_worst(&test->worst, error);
    test->stopped |= error->kind == ERROR_INTERRUPTED;
    for (unsigned i = 0; i < test->gpus.count; i++)
        test->stopped |= test->gpus.devices[i].gpu->wedged;
}

/* Work that failed on the GPU comes to light in whichever call is next. */
static void name_cause(const struct copy_setup *setup, struct error *error)
{
    interrupt_explain_timeout(error);
    for (unsigned i = 0; i < setup->flow_count && error->kind == ERROR_UNAVAILABLE; i++)
        if (gpu_has_faulted(setup->flows[i].from.device->gpu) ||
            gpu_has_faulted(setup->flows[i].to.device->gpu))
            error->kind = ERROR_COMPLETION;
}

static copy_measure *method_for(const struct copy_case *what)
{
    if (copy_is_load(what))
        return measure_loads;
    return what->latency ? measure_completion : measure_bandwidth;
}

static bool measure(const struct copy_test *test, const struct copy_setup *setup,
                    struct measurement *measurement, struct error *error)
{
    copy_measure *method = method_for(&setup->what);
    struct copy_streams streams;
    bool ok = copy_streams_open(&streams, setup, error) &&
              method(&streams, test->progress, measurement, error);

    copy_streams_close(&streams);
    for (unsigned i = 0; i < setup->flow_count && measurement_has_result(measurement); i++) {
        copy_gpu_add_notes(setup->flows[i].from.device, measurement);
        copy_gpu_add_notes(setup->flows[i].to.device, measurement);
    }
    return ok;
}

static void attempt(struct copy_test *test, struct copy_setup *setup,
                    struct measurement *measurement)
{
    struct error error;
    const bool has_buffers =
        interrupt_check(&error) && copy_setup_get_buffers(setup, measurement, &error);

    if (has_buffers && measure(test, setup, measurement, &error))
        return;
    name_cause(setup, &error);
    if (!has_buffers && error.kind == ERROR_UNAVAILABLE) {
        measurement_skip(measurement, &error);
        return;
    }
    measurement_fail(measurement, &error);
    note_failure(test, &error);
}

/* NULL once the run is over. */
static struct measurement *run_case(struct copy_test *test, struct copy_case what,
                                    struct copy_setup *setup)
{
    struct error obstacle;
    struct error error;

    if (test->stopped)
        return NULL;

    const bool possible = copy_setup_make(setup, test->spec, &test->gpus, what, &obstacle);
    struct result *result = allocate(1, sizeof(*result), &error);
    struct measurement *measurement =
        result ? record_add_measurement(test->record, TEST_NAME, &error) : NULL;
    if (!measurement || !copy_setup_describe(setup, measurement, &error)) {
        free(result);
        note_failure(test, &error);
        test->stopped = true;
        return NULL;
    }
    *result = (struct result){test->results, setup->what, measurement};
    test->results = result;
    if (possible)
        attempt(test, setup, measurement);
    else
        measurement_skip(measurement, &obstacle);
    return measurement;
}

/* The flow's result by itself: one that the run has already, or else a new one. */
static const struct measurement *alone(struct copy_test *test, const struct flow *flow,
                                       unsigned experiment_of)
{
    struct copy_setup setup;

    for (const struct result *each = test->results; each; each = each->next)
        if (copy_cases_equal(&each->what, &flow->alone))
            return each->measurement;

    struct measurement *experiment = run_case(test, flow->alone, &setup);
    if (experiment)
        experiment->experiment_of = experiment_of;
    return experiment;
}

/* What the flows move in a second together would take them this many seconds in turn. */
static void find_gain(struct copy_test *test, const struct copy_setup *setup,
                      struct measurement *measurement)
{
    double gain = 0;

    for (unsigned i = 0; i < measurement->flow_count; i++) {
        const struct measurement *experiment = alone(test, &setup->flows[i], measurement->id);
        struct flow_result *flow = &measurement->flows[i];
        if (!experiment || !measurement_has_result(experiment))
            return;
        flow->alone_id = experiment->id;
        flow->alone_bytes_per_second = experiment->bytes_per_second.median;
        gain += flow->bytes_per_second.median / flow->alone_bytes_per_second;
    }
    measurement->gain = gain;
}

static void run_series(void *self, struct copy_case what)
{
    struct copy_test *test = self;
    const struct size_list sizes = copy_sizes(test->spec);
    const unsigned wanted = copy_is_load(&what) ? 1 : sizes.count;
    struct measurement *series[MAX_SIZES];
    unsigned count = 0;

    for (; count < wanted; count++) {
        struct copy_setup setup;
        what.size = sizes.bytes[count];
        if (!(series[count] = run_case(test, what, &setup)))
            break;
        if (measurement_has_result(series[count]) && !test->spec->stands_in)
            find_gain(test, &setup, series[count]);
    }
    sweep_attach(series, count);
}

static bool has_result_of_size(const struct copy_test *test, uint64_t size)
{
    for (const struct result *each = test->results; each; each = each->next)
        if (each->what.size == size && measurement_has_result(each->measurement))
            return true;
    return false;
}

/* Whether the case has a value that the user chose and that no result has. */
static bool is_missed(const struct copy_test *test, const struct copy_coverage *measured,
                      const struct copy_case *what)
{
    const struct test_spec *spec = test->spec;
    struct copy_coverage own = {0};

    if (spec->sizes.count > 0 && !copy_is_load(what) && !has_result_of_size(test, what->size))
        return true;
    if (spec->batch > 0 && what->is[AXIS_CALLS] == CALLS_BATCH &&
        !(measured->values[AXIS_CALLS] & BIT(CALLS_BATCH)))
        return true;
    copy_cover(&own, what);
    for (size_t axis = 0; axis < AXIS_COUNT; axis++)
        if (own.values[axis] & spec->chosen[axis] & ~measured->values[axis])
            return true;
    return !measured->values[AXIS_DIR];
}

/* A skipped test is a failure only if it leaves something that was chosen without a result. */
static void judge_skipped(struct copy_test *test)
{
    struct copy_coverage measured = {0};
    const struct measurement *first_missed = NULL;

    for (const struct result *each = test->results; each; each = each->next)
        if (measurement_has_result(each->measurement))
            copy_cover(&measured, &each->what);
    for (const struct result *each = test->results; each; each = each->next)
        if (each->measurement->status == STATUS_SKIPPED && is_missed(test, &measured, &each->what))
            first_missed = each->measurement;
    if (first_missed) {
        struct error error = first_missed->reason;
        error_prefix(&error, "a test could not run");
        note_failure(test, &error);
    }
}

/* So that the record says why there are no results. */
static void record_absence(struct copy_test *test, const struct error *reason,
                           void mark(struct measurement *, const struct error *))
{
    struct error ignored;
    struct measurement *measurement = record_add_measurement(test->record, TEST_NAME, &ignored);

    if (measurement)
        mark(measurement, reason);
}

static bool add_gpu(struct copy_test *test, const char *selector, struct error *error)
{
    struct gpu_identity gpu;

    return gpu_find(selector, &gpu, error) &&
           neighbours_allow_gpu(&gpu, test->spec->force, NULL, error) &&
           copy_gpus_add(&test->gpus, selector, error);
}

/* A GPU that is busy or cannot be opened leaves the run incomplete, and the others go on. */
static bool add_every_gpu(struct copy_test *test, struct error *error)
{
    const struct subject program = machine_subject("gpupath");
    int count;

    if (!gpu_count(&count, error))
        return false;
    for (int index = 0; index < MAX(count, 1); index++) {
        g_autofree char *selector = g_strdup_printf("%d", index);
        if (!interrupt_check(error))
            return false;
        if (add_gpu(test, selector, error))
            continue;
        if (error->kind == ERROR_USAGE || (test->gpus.count == 0 && index + 1 >= count))
            return false;
        record_absence(test, error, measurement_skip);
        facts_add(&test->record->facts, &program, FACT_RUN_CUT_SHORT, json_text(error->message),
                  TEST_NAME);
    }
    return true;
}

static bool open_gpus(struct copy_test *test, struct error *error)
{
    const struct test_spec *spec = test->spec;
    g_auto(GStrv) selectors = copy_gpus(spec);

    if (!copy_gpus_open(&test->gpus, error) || (!*selectors && !add_every_gpu(test, error)))
        return false;
    for (char **each = selectors; *each; each++)
        if (!add_gpu(test, *each, error))
            return false;
    if (spec->numa >= 0 && !numa_has_node(test->gpus.numa, spec->numa)) {
        error_set(error, ERROR_UNAVAILABLE, "there is no NUMA node %d with memory for this process",
                  spec->numa);
        return fail_with_fix(error, "--numa all measures every node that there is");
    }
    copy_gpus_share_memory(&test->gpus);
    return true;
}

bool copy_test_run(const struct test_spec *spec, const struct progress *progress,
                   struct record *record, struct error *error)
{
    struct copy_test test = {.spec = spec, .progress = progress, .record = record};

    if (!copy_plan_check(spec, error))
        return false;
    machine_facts_add(&record->facts);
    if (open_gpus(&test, error)) {
        copy_plan_walk(&(struct copy_plan){spec, test.gpus.count, numa_nodes(test.gpus.numa),
                                           run_series, &test});
        judge_skipped(&test);
        *error = test.worst;
    } else {
        record_absence(&test, error, measurement_fail);
    }
    copy_gpus_describe(&test.gpus, &record->facts);
    copy_gpus_close(&test.gpus);
    while (test.results) {
        struct result *result = test.results;
        test.results = result->next;
        free(result);
    }
    return error->kind == ERROR_NONE;
}
