/* A work request and its fate, in the form that posters, the relay and transports share. */
#pragma once

#include "gpu/kernels/post_job.h"

/* By enum operation, ending in NULL. */
extern const char *const operation_names[];

#define MAX_MESSAGE_SIZE (1U << 30)
#define MAX_DEPTH 16384
#define MAX_LANES 256
#define ATOMIC_SIZE 8

struct request {
    uint64_t local_address, remote_address;
    uint32_t local_key, remote_key;
    uint32_t length;
    enum operation operation;
    uint64_t addend; /* of an atomic */
};

/* Registered memory. Its key and address are secrets, and never reach a record or a message. */
struct region {
    uint64_t address, length;
    uint32_t local_key, remote_key;
};

static inline bool region_holds(const struct region *region, uint64_t address, uint64_t length)
{
    return length <= region->length && address - region->address <= region->length - length;
}

/* Why a request failed. The values are those of an mlx5 error completion. */
enum syndrome {
    SYNDROME_NONE = 0x00,
    SYNDROME_LOCAL_LENGTH = 0x01,
    SYNDROME_LOCAL_QUEUE = 0x02,
    SYNDROME_LOCAL_PROTECTION = 0x04,
    SYNDROME_FLUSHED = 0x05,
    SYNDROME_WINDOW_BIND = 0x06,
    SYNDROME_BAD_RESPONSE = 0x10,
    SYNDROME_LOCAL_ACCESS = 0x11,
    SYNDROME_REMOTE_INVALID = 0x12,
    SYNDROME_REMOTE_ACCESS = 0x13,
    SYNDROME_REMOTE_OPERATION = 0x14,
    SYNDROME_RETRIES_EXCEEDED = 0x15,
    SYNDROME_RECEIVER_NOT_READY = 0x16,
    SYNDROME_REMOTE_ABORTED = 0x22,
};

struct syndrome_words {
    const char *meaning;
    const char *fix;
};

struct syndrome_words syndrome_in_words(enum syndrome syndrome);

/* Whether the peer could not be reached, as opposed to a request being refused. */
bool syndrome_means_peer_lost(enum syndrome syndrome);

/* How far a queue has come. Completions are ordered, so a count says which have completed. */
struct completions {
    uint64_t count;         /* successful ones, since the queue was made */
    enum syndrome syndrome; /* if set, the next request failed and all after it are flushed */
};
