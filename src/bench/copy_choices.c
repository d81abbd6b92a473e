#include "bench/copy_choices.h"

#include <string.h>

#include "base/text.h"

#define DEFAULT_TIMEOUT_SECONDS 10
#define SWEEP_FROM KIB
#define SWEEP_TO (512 * MIB)
#define LATENCY_SWEEP_FROM 8
#define LATENCY_SWEEP_TO MIB

const char *const copy_dir_names[] = {"h2d", "d2h", "duplex", "d2d", "peer", NULL};
const char *const copy_group_names[] = {"single", "one-to-all", "all-to-one", "all-at-once", NULL};
const char *const copy_engine_names[] = {"ce", "sm", NULL};
const char *const peer_op_names[] = {"write", "read", "duplex", NULL};
const char *const peer_access_names[] = {"on", "off", NULL};
const char *const copy_calls_names[] = {"ahead", "each", "batch", NULL};

const struct copy_axis_names copy_axes[AXIS_COUNT] = {
    [AXIS_DIR] = {"dir", "dir", copy_dir_names},
    [AXIS_GROUP] = {"group", "group", copy_group_names},
    [AXIS_ENGINE] = {"engine", "engine", copy_engine_names},
    [AXIS_HOST_MEM] = {"host-mem", "host_mem", host_memory_names},
    [AXIS_PEER_OP] = {"peer-op", "peer_op", peer_op_names},
    [AXIS_PEER_ACCESS] = {"peer-access", "peer_access", peer_access_names},
    [AXIS_CALLS] = {"calls", "calls", copy_calls_names},
};

struct copy_choices copy_no_choices(void)
{
    return (struct copy_choices){.numa = NOT_CHOSEN,
                                 .verify = VERIFY_FINAL_STATE,
                                 .timeout_seconds = DEFAULT_TIMEOUT_SECONDS};
}

bool gpu_list_next(struct gpu_list *list)
{
    if (!list->rest)
        return false;

    const char *end = strchrnul(list->rest, ',');
    TEXT_SET(list->selector, "%.*s", (int)(end - list->rest), list->rest);
    list->rest = *end ? end + 1 : NULL;
    return true;
}

static bool check_gpus(const struct copy_choices *choices, struct error *error)
{
    for (struct gpu_list list = {.rest = choices->gpus}; gpu_list_next(&list);)
        if (!gpu_selector_check(list.selector, error))
            return fail_within(error, "--gpu");
    return true;
}

static bool check_sizes(const struct copy_choices *choices, struct error *error)
{
    const struct size_list sizes = copy_sizes(choices);

    if (choices->all_sizes && choices->sizes.count > 0)
        return fail(error, ERROR_USAGE, "give either -s (sizes) or -a (all sizes), not both");
    if (choices->latency && choices->chosen[AXIS_ENGINE] == BIT(ENGINE_SM) &&
        (choices->all_sizes || choices->sizes.count > 0))
        return fail(error, ERROR_USAGE,
                    "a kernel's loads are of 8 bytes, so -s and -a need --engine ce");
    for (unsigned i = 0; i < sizes.count && choices->buffer_bytes > 0; i++)
        if (MAX(sizes.bytes[i], 8) > choices->buffer_bytes)
            return fail(error, ERROR_USAGE, "a copy of %s does not fit a --buffer of %s",
                        phrase_size(MAX(sizes.bytes[i], 8)).text,
                        phrase_size(choices->buffer_bytes).text);
    return true;
}

bool copy_choices_check(const struct copy_choices *choices, struct error *error)
{
    if (choices->latency && choices->small)
        return fail(error, ERROR_USAGE, "give either --latency or --small, not both");
    if (choices->latency && choices->why)
        return fail(error, ERROR_USAGE, "--why explains bandwidth, and not --latency");
    if (choices->batch > 0 && !(copy_wanted(choices, AXIS_CALLS) & BIT(CALLS_BATCH)))
        return fail(error, ERROR_USAGE, "--batch needs --calls batch, or --small");
    return sampling_check(&choices->sampling, error) && check_gpus(choices, error) &&
           check_sizes(choices, error);
}

unsigned copy_wanted(const struct copy_choices *choices, enum copy_axis axis)
{
    static const unsigned for_small[AXIS_COUNT] = {
        [AXIS_DIR] = BIT(DIR_H2D) | BIT(DIR_D2H),
        [AXIS_GROUP] = BIT(GROUP_SINGLE),
        [AXIS_ENGINE] = BIT(ENGINE_CE),
        [AXIS_CALLS] = BIT(CALLS_EACH) | BIT(CALLS_BATCH),
    };

    if (choices->chosen[axis])
        return choices->chosen[axis];
    if (choices->small && for_small[axis])
        return for_small[axis];
    return axis == AXIS_HOST_MEM ? BIT(HOST_PINNED) : axis == AXIS_CALLS ? 0 : ~0U;
}

static struct size_list doubling(uint64_t from, uint64_t to)
{
    struct size_list sizes = {0};

    for (; from <= to; from *= 2)
        sizes.bytes[sizes.count++] = from;
    return sizes;
}

struct size_list copy_sizes(const struct copy_choices *choices)
{
    const uint64_t most =
        choices->buffer_bytes ? MAX(choices->buffer_bytes, SWEEP_FROM) : UINT64_MAX;

    if (choices->sizes.count > 0)
        return choices->sizes;
    if (choices->all_sizes && choices->latency)
        return doubling(LATENCY_SWEEP_FROM, MIN(LATENCY_SWEEP_TO, most));
    if (choices->all_sizes)
        return doubling(SWEEP_FROM, MIN(SWEEP_TO, most));
    if (choices->small || copy_wanted(choices, AXIS_CALLS) & BIT(CALLS_BATCH))
        return (struct size_list){{4 * KIB, 64 * KIB}, 2};
    return (struct size_list){{0}, 1};
}
