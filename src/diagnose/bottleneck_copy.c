/* The bottlenecks of a copy that does not fill its narrowest hop, in the order of asking. */
#include "diagnose/reasoning.h"
#include "diagnose/thresholds.h"
#include "record/copy_result.h"

/* Flows that keep this much of their own rates are not in each other's way. */
#define UNHINDERED 0.75

/* A memcpy reads and writes, so memory carries twice its rate. */
#define MEMORY_IS_FULL (0.7 * 2)

static void check_host_memory_kind(struct reasoning *self)
{
    const struct measurement *pinned = gain_of(self, EXPERIMENT_PINNED);

    if (pinned)
        conclude(self, BOTTLENECK_CPU,
                 "the driver stages or maps %s memory; pinned memory gives %s",
                 json_get_text(self->result->params, "host_mem"), rate_of(pinned).text);
}

static void check_fixed_cost(struct reasoning *self)
{
    const struct measurement *result = self->result;
    const struct measurement *larger = gain_of(self, EXPERIMENT_LARGER);
    const bool calls_are_timed =
        copy_has(result, "calls", "each") || copy_has(result, "calls", "batch");

    if (larger)
        conclude(self, calls_are_timed ? BOTTLENECK_CPU : BOTTLENECK_NIC_RATE,
                 "each %s has a fixed cost, and copies of %s give %s",
                 calls_are_timed ? "call" : "copy", phrase_size(measurement_size(larger)).text,
                 rate_of(larger).text);
}

static void check_engine(struct reasoning *self)
{
    const struct measurement *other = gain_of(self, EXPERIMENT_OTHER_ENGINE);

    if (other)
        conclude(self, BOTTLENECK_ENGINE, "the same path gives %s with --engine %s",
                 rate_of(other).text, json_get_text(other->params, "engine"));
}

static void judge_hindrance(struct reasoning *self)
{
    const struct measurement *result = self->result;

    if (result->overlap < LITTLE_OVERLAP)
        conclude(self, BOTTLENECK_ENGINE,
                 "the copies took turns, overlapping for %.0f%% of the time",
                 100 * result->overlap);

    const struct measurement *memory = ask_for(self, EXPERIMENT_HOST_MEMORY);
    if (memory &&
        result->bytes_per_second.median >= MEMORY_IS_FULL * memory->bytes_per_second.median)
        conclude(self, BOTTLENECK_HOST_MEMORY,
                 "each is faster alone, and the CPUs too copy host memory at only %s",
                 rate_of(memory).text);
    leave_unknown(self,
                  "look in gpupath topo for a switch, root port or socket link that they share",
                  "each is faster alone, so they share something that no known limit shows");
}

static void check_sharing(struct reasoning *self)
{
    const struct measurement *result = self->result;

    if (result->flow_count == 0)
        return;
    if (result->gain < UNHINDERED * result->flow_count) {
        judge_hindrance(self);
        return;
    }

    const struct measurement *alone = record_measurement(self->record, result->flows[0].alone_id);
    if (alone && alone->bottleneck.kind != BOTTLENECK_UNKNOWN &&
        alone->bottleneck.kind != BOTTLENECK_NOT_JUDGED)
        conclude(self, alone->bottleneck.kind,
                 "each runs nearly as fast as alone, and is bound alike");
    leave_unknown(self, "measure one of them alone, with --why",
                  "each runs nearly as fast as alone");
}

static enum bottleneck_kind hop_of(const struct reasoning *self)
{
    const struct measurement *result = self->result;

    if (result->limit.bytes_per_second > 0)
        return result->limit.hop;
    if (copy_has(result, "dir", "d2d"))
        return BOTTLENECK_GPU_MEMORY;
    return copy_is_pair(result) ? BOTTLENECK_UNKNOWN
                                : host_link_of(self->record, gpu_end(&result->from, &result->to));
}

static void check_path(struct reasoning *self)
{
    if (hop_of(self) == BOTTLENECK_UNKNOWN)
        leave_unknown(self, "see in gpupath topo how these GPUs are joined",
                      "neither the engine nor the size matters, and the link is not known");
    conclude_last(self, hop_of(self), "neither another engine nor larger copies gain much");
}

bottleneck_check *const copy_checks[] = {
    check_host_memory_kind, check_fixed_cost, check_engine, check_sharing, check_path, NULL,
};
