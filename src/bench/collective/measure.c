#include "bench/collective/measure.h"

#include <math.h>

#include "base/interrupt.h"
#include "base/pattern.h"

/* What deadlines allow: a rate before any is known, and then a multiple of the known time. */
#define SLOWEST_BYTES_PER_SECOND 5e7
#define SLOWDOWN 4

/* Short collectives need no long sample to be many, which keeps a sweep brief. */
#define AMPLE_COLLECTIVES 100
#define SHORTEST_SAMPLE_SECONDS 0.02
#define LONGEST_SAMPLE_SECONDS 0.1

/* One tick of an event's clock, should a GPU finish within it. */
#define SHORTEST_SECONDS 1e-9

#define MOST_IN_SAMPLE 1e9

struct case_run {
    struct communicator *comm;
    const struct collective_case *test;
    double seconds_each; /* in the last run, or 0 */
};

static double slowest_pass(const struct case_run *self)
{
    return (double)self->test->size / SLOWEST_BYTES_PER_SECOND;
}

static bool load(void *context, struct error *error)
{
    const struct case_run *self = context;
    json_t *order = json_pack("{s:o, s:o}", "case", case_to_json(self->test), "seed",
                              json_count(pattern_seed()));

    return communicator_step(self->comm, "load", order, slowest_pass(self), error);
}

static bool check(const struct case_run *self, struct error *error)
{
    return communicator_step(self->comm, "check", NULL, slowest_pass(self), error);
}

/* A graph is launched so many times; 0 is once. */
static bool run(struct case_run *self, uint64_t count, unsigned launches, struct sample *sample,
                struct error *error)
{
    const double each = self->seconds_each > 0 ? SLOWDOWN * self->seconds_each : slowest_pass(self);
    json_t *order = json_pack("{s:o, s:i, s:i}", "count", json_count(count), "launches", launches,
                              "blocking", self->comm->spec->blocking);

    count *= MAX(launches, 1);
    if (!communicator_step(self->comm, "run", order, (double)count * each, error))
        return false;

    const double seconds = fmax(communicator_seconds(self->comm), SHORTEST_SECONDS);
    self->seconds_each = seconds / (double)count;
    sample->seconds += seconds;
    sample->ops += count;
    sample->bytes += count * case_moved_bytes(self->test, self->comm->ranks);
    return true;
}

static bool run_checked(struct case_run *self, struct sample *sample, struct error *error)
{
    return load(self, error) && run(self, 1, 0, sample, error) && check(self, error);
}

static uint64_t count_for(const struct case_run *self, struct quota quota)
{
    const double most = self->test->graph ? MOST_IN_GRAPH : MOST_IN_SAMPLE;
    const uint64_t in_time = (uint64_t)fmin(ceil(quota.seconds / self->seconds_each), most);

    return quota.messages && in_time ? MIN(quota.messages, in_time) : MAX(quota.messages, in_time);
}

/* The checks take far longer than what is timed, so here the quota is of time on the wall. */
static bool sample_checked(struct case_run *self, struct quota quota, struct sample *sample,
                           struct error *error)
{
    const uint64_t began = clock_ns();

    do {
        if (!run_checked(self, sample, error))
            return false;
    } while (sample->ops != quota.messages &&
             (quota.seconds == 0 || seconds_from_ns(clock_ns() - began) < quota.seconds));
    return true;
}

static bool take_sample(void *context, struct quota quota, struct sample *sample,
                        struct histogram *latencies, struct error *error)
{
    struct case_run *self = context;

    (void)latencies;
    return self->comm->spec->verify == VERIFY_ALL
               ? sample_checked(self, quota, sample, error)
               : run(self, count_for(self, quota), self->comm->spec->graph_launches, sample, error);
}

static bool take_samples(struct case_run *self, const struct progress *progress,
                         struct measurement *measurement, struct error *error)
{
    const struct workload workload = {
        .self = self,
        .run = take_sample,
        .forget_warm_up = load,
        .buffers = self,
        .sample_seconds = CLAMP(AMPLE_COLLECTIVES * self->seconds_each, SHORTEST_SAMPLE_SECONDS,
                                LONGEST_SAMPLE_SECONDS),
    };

    return sampler_run(&self->comm->spec->sampling, &workload, progress, measurement, error);
}

/* Sums that were made in place have fed on themselves, so one more is made from fresh input. */
static bool check_final_state(struct case_run *self, struct error *error)
{
    struct sample unused = {0};

    return self->test->in_place && case_reduces(self->test) ? run_checked(self, &unused, error)
                                                            : check(self, error);
}

static struct spread scaled(struct spread spread, double factor)
{
    return (struct spread){factor * spread.median, factor * spread.min, factor * spread.max};
}

bool collective_measure(struct communicator *comm, const struct collective_case *test,
                        const struct progress *progress, struct measurement *measurement,
                        struct error *error)
{
    struct case_run self = {.comm = comm, .test = test};
    const enum verify_mode verify = spec_verify(comm->spec);
    struct sample smoke = {0};
    const bool ok = run_checked(&self, &smoke, error) &&
                    take_samples(&self, progress, measurement, error) &&
                    (verify != VERIFY_FINAL_STATE || check_final_state(&self, error));

    measurement->bus_bytes_per_second =
        scaled(measurement->bytes_per_second, case_bus_factor(test, comm->ranks));
    if (ok && verify != VERIFY_NONE && !case_overwrites_input(test))
        measurement->verified = verify == VERIFY_ALL ? VERIFIED_ALL : VERIFIED_FINAL_STATE;
    return ok;
}
