/*
 * The tuned style. A block serves one queue as a pipeline that advances in rounds:
 *
 *   the planner   polls completions and decides the next round's batch,
 *   the builders  write this round's batch to the ring,
 *   the ringer    fences the previous round's batch and rings the doorbell.
 *
 * Each of these waits microseconds for the GPU's link, and here the three waits overlap. No stage
 * waits for another except at the end of a round; when the window is full, a round is empty.
 */
#pragma once

#include "gpu/kernels/host_link.cuh"

namespace batch
{

struct Round {
    uint64_t first;
    uint32_t count;
    bool ends_run;
};

__device__ inline unsigned warp_lane()
{
    return threadIdx.x % POST_WARP_SIZE;
}

/* All threads of its warp hold the same state, and differ only in the completion that they poll. */
class Planner
{
public:
    __device__ Planner(const post_arguments &arguments, const Queue &queue)
        : queue(queue), host(arguments), window(window_open(warp_timer_ns()))
    {
        host.begin(window);
    }

    __device__ Round plan()
    {
        uint64_t now = warp_timer_ns();

        if (!window_next_batch(&window, &queue.job, now)) {
            if (!reap())
                return finish(OUTCOME_FAILED);
            now = warp_timer_ns();
        }
        if (host.visit_is_due(now)) {
            host.visit(window, now);
            window.stopped_ns = __shfl_sync(WHOLE_WARP, window.stopped_ns, 0);
        }

        const Round round = {window.posted, window_next_batch(&window, &queue.job, now), false};
        window_post(&window, round.count, now);
        const post_outcome outcome = window_outcome(&window, &queue.job, now);
        return outcome == OUTCOME_RUNNING ? round : finish(outcome);
    }

private:
    __device__ static uint64_t warp_timer_ns()
    {
        return __shfl_sync(WHOLE_WARP, timer_ns(), 0);
    }

    /* Polls the last request of each batch in flight, all at once. False if any has failed. */
    __device__ bool reap()
    {
        const uint64_t in_flight = window.posted - window.completed;
        const uint64_t before_mine = uint64_t{warp_lane()} * queue.job.batch;
        const uint64_t through_mine = min(before_mine + queue.job.batch, in_flight);
        Polled polled = Polled::pending;

        if (before_mine < in_flight)
            polled = queue.poll<ONE_BLOCK>(window.completed + through_mine - 1);
        const unsigned done = __reduce_max_sync(
            WHOLE_WARP, polled == Polled::complete ? static_cast<unsigned>(through_mine) : 0);
        window_complete(&window, window.completed + done, warp_timer_ns());
        if (done > 0 && warp_lane() == 0)
            host.publish(window);
        return !__any_sync(WHOLE_WARP, polled == Polled::failed);
    }

    __device__ Round finish(post_outcome outcome)
    {
        if (warp_lane() == 0) {
            while (outcome == OUTCOME_FAILED &&
                   queue.poll<ONE_BLOCK>(window.completed) == Polled::complete)
                window.completed++;
            host.finish(queue, window, outcome);
        }
        return {0, 0, true};
    }

    const Queue &queue;
    HostLink host;
    post_window window;
};

/*
 * A thread that stores its own entry sends 48 of every 64 bytes, as small writes on the link. So a
 * warp builds its entries in shared memory, and then stores them whole and side by side.
 */
__device__ inline void build_and_store(const Queue &queue, const Round &round, uint4 *staging)
{
    constexpr unsigned PIECES = sizeof(Entry) / sizeof(uint4);
    const unsigned builder = threadIdx.x - POST_HELPER_THREADS;
    const unsigned warp_start = builder - warp_lane();
    const unsigned active = min(queue.job.threads - warp_start, POST_WARP_SIZE);
    uint4 *const staged = staging + warp_start * PIECES;

    for (unsigned offset = warp_start; offset < round.count; offset += queue.job.threads) {
        const uint64_t first = round.first + offset;
        const unsigned count = min(round.count - offset, active);

        if (warp_lane() < count)
            queue.build(reinterpret_cast<Entry *>(staged) + warp_lane(), first + warp_lane());
        __syncwarp();
        for (unsigned piece = warp_lane(); warp_lane() < active && piece < count * PIECES;
             piece += active)
            reinterpret_cast<uint4 *>(queue.entry(first + piece / PIECES))[piece % PIECES] =
                staged[piece];
        __syncwarp();
    }
}

/* The block's threads meet here once a round, each stage from its own loop. */
class Rounds
{
public:
    __device__ explicit Rounds(Round *both) : both(both)
    {
    }

    __device__ void announce(const Round &round) const
    {
        if (warp_lane() == 0)
            both[turn] = round;
    }

    __device__ Round await()
    {
        __syncwarp();
        __barrier_sync(0);
        turn ^= 1;
        return both[turn ^ 1];
    }

private:
    Round *const both;
    unsigned turn = 0;
};

__device__ inline void run_planner(const post_arguments &arguments, const Queue &queue,
                                   Rounds rounds)
{
    Planner planner(arguments, queue);

    do
        rounds.announce(planner.plan());
    while (!rounds.await().ends_run);
}

__device__ inline void run_ringer(const Queue &queue, Rounds rounds)
{
    Round written = {};

    for (Round round = rounds.await(); !round.ends_run; round = rounds.await()) {
        if (written.count && warp_lane() == 0)
            queue.ring_doorbell(written.first + written.count);
        written = round;
    }
}

__device__ inline void run_builder(const Queue &queue, Rounds rounds, uint4 *staging)
{
    for (Round round = rounds.await(); !round.ends_run; round = rounds.await())
        build_and_store(queue, round, staging);
}

__device__ inline void run(const post_arguments &arguments)
{
    constexpr unsigned STAGING_PIECES = POST_MAX_THREADS * sizeof(Entry) / sizeof(uint4);
    __shared__ uint4 staging[STAGING_PIECES];
    __shared__ Round both[2];
    const Queue queue(arguments);

    for (unsigned piece = threadIdx.x; piece < STAGING_PIECES; piece += blockDim.x)
        staging[piece] = {};
    __syncthreads();

    if (threadIdx.x < POST_WARP_SIZE)
        run_planner(arguments, queue, Rounds(both));
    else if (threadIdx.x < POST_HELPER_THREADS)
        run_ringer(queue, Rounds(both));
    else
        run_builder(queue, Rounds(both), staging);
}

} // namespace batch
