#include "bench/copy_measure.h"

struct verified_workload {
    struct lanes *lanes;
    const struct workload *inner;
    uint64_t runs;
};

/* The poison goes in after the warm-up, whose copies would otherwise pass for the timed ones. */
static bool run_poisoned(void *self, struct quota quota, struct sample *sample,
                         struct histogram *latencies, struct error *error)
{
    struct verified_workload *workload = self;
    struct lanes *lanes = workload->lanes;
    const bool follows_warm_up = workload->runs++ == 1;

    for (unsigned i = 0; i < lanes->count && follows_warm_up; i++)
        if (!lane_poison(&lanes->each[i], lanes->setup->slots, error))
            return false;
    return workload->inner->run(workload->inner->self, quota, sample, latencies, error);
}

bool sample_verified(struct lanes *lanes, const struct workload *workload,
                     const struct progress *progress, struct measurement *measurement,
                     struct error *error)
{
    const struct copy_choices *choices = lanes->setup->choices;
    const bool at_end = choices->verify == VERIFY_FINAL_STATE;
    struct workload poisoned = *workload;

    poisoned.self = &(struct verified_workload){.lanes = lanes, .inner = workload};
    poisoned.run = run_poisoned;

    const bool ok = sampler_run(&choices->sampling, at_end ? &poisoned : workload, progress,
                                measurement, error);
    if (choices->verify == VERIFY_ALL)
        measurement->verified = VERIFIED_ALL;
    if (!at_end || (!ok && error->kind != ERROR_INTERRUPTED))
        return ok;
    for (unsigned i = 0; i < lanes->count; i++)
        if (!lane_check(&lanes->each[i], error))
            return false;
    measurement->verified = VERIFIED_FINAL_STATE;
    return ok;
}
