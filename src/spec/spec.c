#include "spec/spec.h"

#include <glib.h>

#define TRANSFER_TIMEOUT_SECONDS 10
#define COLLECTIVE_TIMEOUT_SECONDS 60

#define CLUSTER_SECONDS 0.3
#define CLUSTER_SAMPLES 3

const char *const verify_mode_names[] = {"final-state", "all", "none", NULL};

struct test_spec spec_new(enum test_kind test)
{
    const bool is_cluster = test == TEST_CLUSTER;

    return (struct test_spec){
        .test = test,
        .verify = NOT_CHOSEN,
        .sampling.seconds = is_cluster ? CLUSTER_SECONDS : 0,
        .sampling.samples = is_cluster ? CLUSTER_SAMPLES : 0,
        .timeout_seconds =
            test == TEST_COLLECTIVE ? COLLECTIVE_TIMEOUT_SECONDS : TRANSFER_TIMEOUT_SECONDS,
        .peer = NO_PEER,
        .launcher = launcher_no_options(),
        .nic = nic_no_options(),
        .operation = OPERATION_WRITE,
        .poster = NOT_CHOSEN,
        .gin = NOT_CHOSEN,
        .memory = NOT_CHOSEN,
        .peer_memory = NOT_CHOSEN,
        /* The direct route is not proven enough to judge a machine or a fabric by. */
        .relayed = is_cluster || test == TEST_CHECK,
        .keeps_time = is_cluster, /* every node waits for the slowest test of a step */
        .style = NOT_CHOSEN,
        .rings = NOT_CHOSEN,
        .signal = NOT_CHOSEN,
        .like = NOT_CHOSEN,
        .spread = 1,
        .burst = BURST_NOT_CHOSEN,
        .peer_poster = NOT_CHOSEN,
        .numa = NOT_CHOSEN,
    };
}

struct test_spec spec_for_rdma(enum operation operation)
{
    struct test_spec spec = spec_new(TEST_RDMA);

    spec.operation = operation;
    return spec;
}

const char *spec_test_name(const struct test_spec *spec)
{
    if (spec->test == TEST_COPY)
        return "copy";
    return spec->test == TEST_COLLECTIVE ? "collective" : operation_names[spec->operation];
}

bool spec_check_common(const struct test_spec *spec, struct error *error)
{
    if (spec->all_sizes && spec->sizes.count > 0)
        return fail(error, ERROR_USAGE, "give either -s (sizes) or -a (all sizes), not both");
    if (spec->sampling.messages && spec->sampling.seconds > 0)
        return fail(error, ERROR_USAGE, "give either -n (messages) or -D (seconds), not both");
    if (spec->why && spec->latency)
        return fail(error, ERROR_USAGE, "--why explains bandwidth, and not --latency");
    return true;
}

void spec_set_size(struct test_spec *spec, uint64_t size)
{
    spec->sizes = (struct size_list){{size}, 1};
    spec->all_sizes = false;
}

const char *spec_listed_gpus(const struct test_spec *spec)
{
    return g_strcmp0(spec->gpus, ALL_GPUS) == 0 ? NULL : spec->gpus;
}
