/*
 * What a poster is asked to do and what it reports. A kernel and a CPU thread take the same job.
 *
 * A lane is one queue with the memory that its messages use. Messages are numbered from 0 for the
 * life of a lane, and message n goes from slot (n mod slots) to the same slot at the other end.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/portable.h"

enum operation {
    OPERATION_WRITE,
    OPERATION_READ,
    OPERATION_SEND,
    OPERATION_ATOMIC, /* fetch-and-add of 1 to the 8 bytes at the lane's remote address */
};

enum post_role {
    ROLE_STREAM,     /* keep a window of requests in flight */
    ROLE_COMPLETION, /* one at a time, each timed from post to completion */
    ROLE_PING,       /* one at a time, each timed from post to the arrival of the answer */
    ROLE_PONG,       /* answer each ping, and time each answer from the one before */
};

struct post_job {
    enum operation operation;
    enum post_role role;
    uint32_t size, slot_mask;
    uint64_t stride;
    uint32_t depth;        /* most requests in flight on a lane */
    uint32_t batch;        /* most requests to a doorbell */
    uint32_t threads;      /* that build requests: for each lane in a kernel, in all on the CPU */
    uint64_t messages;     /* for each lane */
    uint64_t duration_ns;  /* after which nothing more is posted */
    uint64_t timeout_ns;   /* longest wait for a completion or an answer */
    double ns_per_message; /* paces each lane, unless 0 */
};

#define POST_UNLIMITED UINT64_MAX

struct post_lane {
    uint64_t local_address, remote_address; /* of slot 0, as a NIC addresses them */
    uint32_t local_key, remote_key;
    uint64_t outbox, inbox; /* slot 0 of each way of a ping-pong, as the poster addresses them */
    uint64_t first;         /* the number of this run's first message */
    uint64_t tag_origin;    /* the number of the message whose tag is 1 */
};

enum post_outcome {
    OUTCOME_RUNNING,
    OUTCOME_DONE,          /* all that was posted has completed */
    OUTCOME_FAILED,        /* the request after the completed ones completed in error */
    OUTCOME_NO_COMPLETION, /* within the timeout */
    OUTCOME_NO_ANSWER,     /* the other side of a ping-pong fell silent */
    OUTCOME_ABANDONED,     /* told to stop, with requests still in flight */
};

/* Stored in one piece while a run goes on, so that the count always belongs to the time. */
struct __attribute__((aligned(16))) post_progress {
    uint64_t completed; /* in this run */
    uint64_t at_ns;     /* on the poster's clock */
};

struct __attribute__((aligned(128))) post_report {
    struct post_progress progress;
    uint64_t started_ns;   /* just before the first post */
    uint64_t heartbeat_ns; /* moves for as long as a kernel runs */
    enum post_outcome outcome;
    uint8_t syndrome, vendor_syndrome; /* of a failure, as an mlx5 completion gives them */
};

SHARED_INLINE uint64_t post_slot_offset(const struct post_job *job, uint64_t message)
{
    return (message & job->slot_mask) * job->stride;
}

SHARED_INLINE uint64_t post_local_address(const struct post_job *job, const struct post_lane *lane,
                                          uint64_t message)
{
    return lane->local_address + post_slot_offset(job, message);
}

SHARED_INLINE uint64_t post_remote_address(const struct post_job *job, const struct post_lane *lane,
                                           uint64_t message)
{
    return lane->remote_address +
           (job->operation == OPERATION_ATOMIC ? 0 : post_slot_offset(job, message));
}

/*
 * The last byte of a ping-pong message is a tag, which the receiver polls for. With no more than
 * this many slots a tag differs from the one before it in its slot, and the first from zero.
 */
#define PING_PONG_MAX_SLOTS 128

SHARED_INLINE uint8_t post_tag(uint64_t message)
{
    return (uint8_t)(message + 1);
}

SHARED_INLINE uint8_t post_lane_tag(const struct post_lane *lane, uint64_t index_in_run)
{
    return post_tag(lane->first + index_in_run - lane->tag_origin);
}

SHARED_INLINE uint64_t post_tag_offset(const struct post_job *job, uint64_t message)
{
    return post_slot_offset(job, message) + job->size - 1;
}
