#include "bench/rdma_plan.h"

#include "base/clock.h"
#include "base/crew.h"
#include "base/pattern.h"
#include "base/text.h"
#include "gpu/kernels/post.h"
#include "machine/describe.h"

#define KERNEL_THREADS 256
#define BATCHES_IN_FLIGHT 4
#define FEWEST_IN_FLIGHT 2

/* A lane has slots for at least this much, so that a lap of small messages is worth checking. */
#define LAP_BYTES MIB
#define LAP_MESSAGES 1024

static unsigned chosen_or(unsigned choice, uint64_t otherwise)
{
    return choice ? choice : (unsigned)otherwise;
}

/* Polling threads need a processor each, and some are left for the driver and the rest. */
static unsigned spare_cpus(void)
{
    return MAX(usable_cpu_count() * 3 / 4, 1);
}

/* The fewest threads that leave none with more queues than the most threads would. */
static unsigned threads_for(unsigned queues)
{
    unsigned each = (queues + spare_cpus() - 1) / spare_cpus();

    return (queues + each - 1) / each;
}

static void shape_window(const struct rdma_choices *choices, const struct transport_tuning *tuning,
                         struct end_config *end)
{
    uint64_t depth =
        CLAMP(tuning->window_bytes / end->layout.size, FEWEST_IN_FLIGHT, tuning->depth);

    depth = CLAMP((uint64_t)choices->batch * BATCHES_IN_FLIGHT, depth, MAX_DEPTH);
    end->depth = chosen_or(choices->depth, depth);
    end->batch = chosen_or(choices->batch, CLAMP(end->depth / BATCHES_IN_FLIGHT, 1, tuning->batch));
}

static void shape_kernel(const struct rdma_choices *choices, struct end_config *end)
{
    const struct transport_tuning *tuning = &end->via->kernel_tuning;
    unsigned queues = MIN(tuning->queues, spare_cpus());

    if (rdma_chose_put(choices)) {
        queues = 1;
        end->style = (enum post_style)choices->style;
        end->depth = end->threads =
            chosen_or(choices->threads, chosen_or(choices->depth, POST_MAX_THREADS));
        end->batch = end->style == STYLE_PUT_WARP ? POST_WARP_SIZE : 1;
    } else {
        shape_window(choices, tuning, end);
        end->threads = chosen_or(choices->threads, MIN(end->batch, KERNEL_THREADS));
    }
    end->queues = chosen_or(choices->queues, MAX(queues, choices->relay_threads));
    end->relay_threads = chosen_or(choices->relay_threads, threads_for(end->queues));
}

static bool shape_cpu(const struct rdma_choices *choices, struct end_config *end,
                      struct error *error)
{
    const struct transport_tuning *tuning = &end->via->cpu_tuning;

    shape_window(choices, tuning, end);
    end->queues = chosen_or(choices->queues, CLAMP(choices->threads, tuning->queues, MAX_LANES));
    end->threads = chosen_or(choices->threads, threads_for(end->queues));
    return end->threads <= end->queues ||
           fail(error, ERROR_USAGE, "each CPU thread needs a queue: %u --threads, %u queues",
                end->threads, end->queues);
}

/* A ping-pong's depth is two because a side takes a completion only after its next post. */
static void shape_latency(enum latency_kind kind, struct end_config *end)
{
    end->role = kind == LATENCY_ROUND_TRIP ? ROLE_PING : ROLE_COMPLETION;
    end->depth = kind == LATENCY_ROUND_TRIP ? 2 : 1;
    end->queues = end->batch = end->threads = 1;
    end->relay_threads = end->poster == POSTER_GPU;
}

/* No two requests in flight share a slot, unless nothing is carried. */
static uint32_t slots_for(const struct end_config *end)
{
    uint64_t lap = CLAMP(LAP_BYTES / layout_stride(end->layout), 1, LAP_MESSAGES);
    uint64_t slots = round_up_to_power_of_two(end->via->carries_bytes ? MAX(lap, end->depth) : lap);

    return (uint32_t)(end_plays_ping_pong(end) ? MIN(slots, PING_PONG_MAX_SLOTS) : slots);
}

static struct end_config far_end_for(const struct end_config *near, enum memory_kind memory)
{
    struct end_config far = *near;

    far.memory = memory;
    far.posts = near->answers;
    far.answers = near->posts;
    far.post_seed = near->answer_seed;
    far.answer_seed = near->post_seed;
    if (near->role == ROLE_PING)
        far.role = ROLE_PONG;
    return far;
}

static enum verify_mode verify_mode_for(const struct rdma_choices *choices,
                                        const struct route *route)
{
    if (choices->verify != NOT_CHOSEN)
        return (enum verify_mode)choices->verify;
    return route->via->carries_bytes ? VERIFY_FINAL_STATE : VERIFY_NONE;
}

bool rdma_plan_make(const struct rdma_choices *choices, const struct route *route,
                    enum latency_kind latency, uint32_t size, struct rdma_plan *plan,
                    struct error *error)
{
    struct end_config near = {
        .via = route->via,
        .operation = choices->operation,
        .layout.size = size,
        .memory = route->memory,
        .timeout_ns = ns_from_seconds(choices->timeout_seconds),
        .posts = true,
        .answers = latency == LATENCY_ROUND_TRIP,
        .post_seed = pattern_seed(),
        .poster = route->poster,
    };

    near.answer_seed = near.post_seed ^ 1;
    if (latency != LATENCY_NONE)
        shape_latency(latency, &near);
    else if (near.poster == POSTER_GPU)
        shape_kernel(choices, &near);
    else if (!shape_cpu(choices, &near, error))
        return false;
    near.layout.slots = slots_for(&near);
    if (near.role == ROLE_PING && near.poster == POSTER_CPU && choices->memory == NOT_CHOSEN)
        near.memory = MEMORY_HOST;
    *plan = (struct rdma_plan){
        .near = near,
        .far = far_end_for(&near, route->peer_memory),
        .latency = latency,
        .verify = verify_mode_for(choices, route),
    };
    return true;
}

static bool polls_gpu_memory_from_cpu(const struct end_config *end)
{
    return end->poster == POSTER_CPU && end->memory == MEMORY_GPU;
}

bool rdma_plan_is_playable(const struct rdma_plan *plan, struct error *error)
{
    if (plan->latency != LATENCY_ROUND_TRIP)
        return true;
    if (!plan->near.via->carries_bytes)
        return fail(error, ERROR_UNAVAILABLE, "%s moves no bytes, so no ping would arrive",
                    plan->near.via->name);
    if (polls_gpu_memory_from_cpu(&plan->near) || polls_gpu_memory_from_cpu(&plan->far))
        return fail(error, ERROR_UNAVAILABLE, "a CPU cannot poll GPU memory for a ping");
    return true;
}

static void describe_place(const struct end_config *end, const struct route *route,
                           struct place *place)
{
    TEXT_SET(place->machine, "%s", machine_name());
    TEXT_SET(place->memory, "%s", memory_kind_names[end->memory]);
    if (route->gpu && (end->memory == MEMORY_GPU || (end->posts && end->poster == POSTER_GPU)))
        TEXT_SET(place->gpu, "%s", route->gpu->identity.pci_address);
}

static void describe_params(const struct rdma_plan *plan, json_t *params)
{
    const struct end_config *near = &plan->near;

    json_set_text(params, "post", poster_kind_names[near->poster]);
    json_set_text(params, "via", near->via->name);
    if (plan->latency != LATENCY_NONE)
        json_set_text(params, "latency", latency_kind_names[plan->latency]);
    json_set_count(params, "size", near->layout.size);
    json_set_count(params, "queues", near->queues);
    json_set_count(params, "depth", plan->latency == LATENCY_NONE ? near->depth : 1);
    json_set_count(params, "batch", near->batch);
    json_set_count(params, "threads", near->threads);
    if (near->poster == POSTER_GPU) {
        json_set_text(params, "style", post_style_names[near->style]);
        json_set_count(params, "relay_threads", near->relay_threads);
    }
    json_set_count(params, "slots", near->layout.slots);
    json_set_text(params, "verify", verify_mode_names[plan->verify]);
}

void rdma_plan_describe(const struct rdma_plan *plan, const struct route *route,
                        struct measurement *measurement)
{
    describe_place(&plan->near, route, &measurement->from);
    describe_place(&plan->far, route, &measurement->to);
    describe_params(plan, measurement->params);
    measurement->latency.kind = plan->latency;
    json_array_extend(measurement->notes, route->notes);
    if (plan->verify == VERIFY_ALL && plan->latency == LATENCY_NONE)
        measurement_note(measurement, "With --verify all the queues drain before each check, so "
                                      "the figure is below the sustained one.");
}
