#include "bench/rdma_test.h"

#include "base/interrupt.h"
#include "bench/rdma_describe.h"
#include "bench/rdma_pair.h"

struct rdma_test {
    const struct rdma_choices *choices;
    const struct progress *progress;
    struct record *record;
    struct route route;
};

static struct measurement *begin(struct rdma_test *test, enum latency_kind kind, uint64_t size,
                                 struct rdma_plan *plan, struct error *error)
{
    if (!rdma_plan_make(test->choices, &test->route, kind, (uint32_t)size, plan, error))
        return NULL;

    struct measurement *measurement =
        record_add_measurement(test->record, operation_names[test->choices->operation], error);
    if (measurement)
        rdma_describe_plan(plan, &test->route, measurement);
    return measurement;
}

static bool measure(struct rdma_test *test, enum latency_kind kind, uint64_t size,
                    struct error *error)
{
    struct rdma_plan plan;
    struct rdma_pair pair;
    struct error obstacle;
    struct measurement *measurement = begin(test, kind, size, &plan, error);

    if (!measurement)
        return false;
    if (!rdma_plan_is_playable(&plan, &obstacle)) {
        measurement_skip(measurement, &obstacle);
        return true;
    }

    bool ok = rdma_pair_open(&pair, &plan, &test->route, error);
    if (ok)
        rdma_describe_ends(pair.near, pair.far, measurement);
    ok = ok &&
         rdma_pair_measure(&pair, &test->choices->sampling, test->progress, measurement, error);
    rdma_pair_close(&pair);
    if (!ok && error->kind == ERROR_TIMEOUT)
        interrupt_check(error); /* stopping shortens the deadlines */
    if (!ok)
        measurement_fail(measurement, error);
    return ok;
}

static bool sweep(struct rdma_test *test, enum latency_kind kind, struct error *error)
{
    const struct size_list sizes = rdma_sizes(test->choices);

    for (unsigned i = 0; i < sizes.count; i++)
        if (!measure(test, kind, sizes.bytes[i], error))
            return false;
    return true;
}

static bool sweep_all(struct rdma_test *test, struct error *error)
{
    enum operation operation = test->choices->operation;
    bool delivers = operation == OPERATION_WRITE || operation == OPERATION_SEND;

    if (!test->choices->latency)
        return sweep(test, LATENCY_NONE, error);
    return sweep(test, LATENCY_COMPLETION, error) &&
           (!delivers || sweep(test, LATENCY_ROUND_TRIP, error));
}

static bool sweep_with_cpu(struct rdma_test *test, struct error *error)
{
    const struct rdma_choices *chosen = test->choices;
    const struct rdma_choices for_cpu = rdma_choices_for_cpu(chosen);

    route_hand_to_cpu(&test->route);
    test->choices = &for_cpu;

    bool ok = sweep_all(test, error);
    test->choices = chosen;
    return ok;
}

/* So that the record says what was asked for, and why it could not be done. */
static void record_closed_route(struct rdma_test *test, const struct error *reason)
{
    enum latency_kind kind = test->choices->latency ? LATENCY_COMPLETION : LATENCY_NONE;
    struct rdma_plan plan;
    struct error ignored;
    struct measurement *measurement =
        begin(test, kind, rdma_sizes(test->choices).bytes[0], &plan, &ignored);

    if (measurement)
        measurement_fail(measurement, reason);
}

bool rdma_test_run(const struct rdma_choices *choices, const struct progress *progress,
                   struct record *record, struct error *error)
{
    struct rdma_test test = {.choices = choices, .progress = progress, .record = record};

    if (!rdma_choices_check(choices, error))
        return false;
    bool ok = route_open(choices, &test.route, record, error);
    if (ok)
        ok = sweep_all(&test, error) && (!choices->cpu_too || sweep_with_cpu(&test, error));
    else
        record_closed_route(&test, error);
    route_close(&test.route);
    return ok;
}
