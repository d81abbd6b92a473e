#include "bench/rdma_pair.h"

#include "base/clock.h"
#include "base/interrupt.h"

#define SMOKE_BYTES MIB
#define FEWEST_SMOKE_MESSAGES 2
#define WATCH_INTERVAL_NS (100 * NS_PER_US)

bool rdma_pair_open(struct rdma_pair *pair, const struct rdma_plan *plan, const struct route *route,
                    struct error *error)
{
    *pair = (struct rdma_pair){.plan = *plan};
    pair->near = end_open(&plan->near, route->gpu, error);
    if (!pair->near || !interrupt_check(error))
        return false;
    pair->far = end_open(&plan->far, route->gpu, error);
    return pair->far && pair->near->ops->connect(pair->near, pair->far->card, error) &&
           pair->far->ops->connect(pair->far, pair->near->card, error);
}

void rdma_pair_close(struct rdma_pair *pair)
{
    struct end *ends[] = {pair->near, pair->far};
    bool quiet = true;

    /* Freeing GPU memory waits for kernels, so both ends are stopped before either is closed. */
    for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
        quiet &= !ends[i] || ends[i]->ops->disconnect(ends[i]);
    for (size_t i = 0; quiet && i < ARRAY_SIZE(ends); i++)
        if (ends[i])
            ends[i]->ops->close(ends[i]);
}

static void await(struct end *end)
{
    while (end->ops->running(end)) {
        if (interrupt_raised())
            end->ops->stop(end);
        clock_nap(WATCH_INTERVAL_NS);
    }
}

static bool run_one_way(struct rdma_pair *pair, struct run_limit limit, struct error *error)
{
    if (!pair->near->ops->start(pair->near, limit, error))
        return false;
    await(pair->near);
    return pair->near->ops->collect(pair->near, &pair->near_result, error);
}

/* When a ping gets no answer, the answering side's own failure is the better explanation. */
static bool run_ping_pong(struct rdma_pair *pair, struct run_limit limit, struct error *error)
{
    struct end *near = pair->near;
    struct end *far = pair->far;
    struct error far_error;

    if (!far->ops->start(far, limit, error))
        return false;
    bool started = near->ops->start(near, limit, error);
    if (started)
        await(near);
    far->ops->stop(far);
    await(far);

    bool pinged = started && near->ops->collect(near, &pair->near_result, error);
    if (far->ops->collect(far, &pair->far_result, &far_error))
        return pinged;
    if (pinged || far_error.kind == ERROR_COMPLETION) {
        *error = far_error;
        error_prefix(error, "the answering side");
    }
    return false;
}

static bool run(struct rdma_pair *pair, struct run_limit limit, struct error *error)
{
    bool plays = pair->plan.near.role == ROLE_PING;

    pair->spent = !(plays ? run_ping_pong : run_one_way)(pair, limit, error);
    if (plays && pair->near_result.messages > 0)
        pair->seconds_per_exchange = pair->near_result.seconds / (double)pair->near_result.messages;
    return !pair->spent;
}

static bool check(struct rdma_pair *pair, struct error *error)
{
    return pair->far->ops->check(pair->far, pair->near_result.completed, error) &&
           pair->near->ops->check(pair->near, pair->far_result.completed, error);
}

static bool smoke_transfer(struct rdma_pair *pair, struct error *error)
{
    const struct layout layout = pair->plan.near.layout;
    uint64_t messages = MAX(SMOKE_BYTES / layout.size, FEWEST_SMOKE_MESSAGES);
    struct run_limit limit = {MIN(messages, layout.slots), POST_UNLIMITED};

    return (run(pair, limit, error) && check(pair, error)) || fail_within(error, "smoke transfer");
}

/* A ping-pong's first exchange also waits for the other side to start, so it is not counted. */
static uint64_t uncounted_messages(const struct rdma_pair *pair)
{
    return pair->plan.near.role == ROLE_PING;
}

/* A sample takes several runs when slots must be checked before reuse, or latencies fetched. */
static struct run_limit next_run(const struct rdma_pair *pair, uint64_t messages, uint64_t time_ns)
{
    const struct end_config *near = &pair->plan.near;
    uint64_t most = pair->plan.verify == VERIFY_ALL ? near->layout.slots : POST_UNLIMITED;

    if (near->role != ROLE_STREAM)
        most = MIN(most, MAX_TIMED_MESSAGES);
    if (near->role != ROLE_PING)
        return (struct run_limit){MIN(messages, most), time_ns};

    /* Both sides must know the count beforehand. */
    double fitting = seconds_from_ns(time_ns) / pair->seconds_per_exchange + 1;
    messages = MIN(messages, (uint64_t)MIN(fitting, (double)(most - 1)));
    return (struct run_limit){messages + 1, POST_UNLIMITED};
}

static void count_run(const struct rdma_pair *pair, struct sample *sample,
                      struct histogram *latencies)
{
    const struct run_result *result = &pair->near_result;
    uint64_t first = MIN(uncounted_messages(pair), result->messages);

    sample->ops += result->messages - first;
    sample->bytes = sample->ops * pair->plan.near.layout.size;
    if (!latencies)
        sample->seconds += result->seconds;
    for (uint64_t i = first; latencies && i < result->messages; i++) {
        histogram_add(latencies, result->latencies_ns[i]);
        sample->seconds += seconds_from_ns(result->latencies_ns[i]);
    }
}

static bool take_sample(void *self, struct quota quota, struct sample *sample,
                        struct histogram *latencies, struct error *error)
{
    struct rdma_pair *pair = self;
    uint64_t messages_left = quota.messages ? quota.messages : POST_UNLIMITED;
    uint64_t now = clock_ns();
    uint64_t end = quota.seconds > 0 ? now + MAX(ns_from_seconds(quota.seconds), 1) : UINT64_MAX;

    for (; messages_left > 0 && now < end && !interrupt_raised(); now = clock_ns()) {
        struct run_limit limit = next_run(pair, messages_left, end - now);
        if (!run(pair, limit, error) || (pair->plan.verify == VERIFY_ALL && !check(pair, error)))
            return false;
        count_run(pair, sample, latencies);
        messages_left -= limit.messages - uncounted_messages(pair);
    }
    return true;
}

bool rdma_pair_measure(struct rdma_pair *pair, const struct sampling *sampling,
                       const struct progress *progress, struct measurement *measurement,
                       struct error *error)
{
    const struct workload workload = {pair, take_sample};

    if (!smoke_transfer(pair, error))
        return false;
    measurement->latency.resolution = seconds_from_ns(pair->near_result.timer_step_ns);

    bool sampled = sampler_run(sampling, &workload, progress, measurement, error);
    if (pair->plan.verify == VERIFY_ALL && measurement->sample_count > 0)
        measurement->verified = VERIFIED_ALL;
    if (pair->plan.verify != VERIFY_FINAL_STATE || pair->spent)
        return sampled;
    if (!check(pair, error))
        return false;
    measurement->verified = VERIFIED_FINAL_STATE;
    return sampled;
}
