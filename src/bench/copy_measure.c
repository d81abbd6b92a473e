#include "bench/copy_measure.h"

bool sample_verified(struct lanes *lanes, const struct workload *workload,
                     const struct progress *progress, struct measurement *measurement,
                     struct error *error)
{
    const struct copy_choices *choices = lanes->setup->choices;
    const bool at_end = choices->verify == VERIFY_FINAL_STATE;

    for (unsigned i = 0; i < lanes->count && at_end; i++)
        if (!lane_poison(&lanes->each[i], lanes->setup->slots, error))
            return false;

    const bool ok = sampler_run(&choices->sampling, workload, progress, measurement, error);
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
