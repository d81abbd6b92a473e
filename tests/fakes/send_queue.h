/*
 * An mlx5 send queue from the poster's side, driven as GPUNetIO drives it. Requests are built with
 * rdma-core's helpers, so they owe nothing to the code that reads them.
 */
#pragma once

#include <infiniband/mlx5dv.h>

#include "base/util.h"
#include "gpu/kernels/post.h"
#include "rdma/request.h"

enum polled {
    POLLED_PENDING,
    POLLED_COMPLETE,
    POLLED_FAILED,
};

/* Writes request number `index`, and returns its entry. */
struct mlx5_wqe_ctrl_seg *send_queue_build(const struct post_ring *ring, uint64_t index,
                                           const struct request *request);

void send_queue_ring_doorbell(const struct post_ring *ring, uint64_t posted);

/* Looks only at the owner bit and the opcode, as GPUNetIO does from sm_90 on. */
enum polled send_queue_poll(const struct post_ring *ring, uint64_t index);

static inline const struct mlx5_err_cqe *send_queue_completion(const struct post_ring *ring,
                                                               uint64_t index)
{
    const struct mlx5_err_cqe *entries = pointer_from(ring->completions);

    return &entries[index & (ring->completion_count - 1)];
}
