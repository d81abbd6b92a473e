/* The ways in which copies differ, and collectives. */
#pragma once

#include "gpu/buffer.h"

#define BIT(value) (1U << (value))

#define COPY_MAX_BATCH 1024

enum copy_dir {
    DIR_H2D,
    DIR_D2H,
    DIR_DUPLEX,
    DIR_D2D,
    DIR_PEER,
};

enum copy_engine {
    ENGINE_CE, /* the copy engines */
    ENGINE_SM, /* a kernel */
};

enum copy_calls {
    CALLS_AHEAD, /* queued before the clock starts */
    CALLS_EACH,  /* a call for each copy, on the clock */
    CALLS_BATCH, /* a call for many, on the clock */
};

enum copy_group {
    GROUP_SINGLE, /* one GPU, or one pair */
    GROUP_ONE_TO_ALL,
    GROUP_ALL_TO_ONE,
    GROUP_ALL_AT_ONCE, /* every GPU and the host */
};

enum peer_op {
    PEER_WRITE, /* the sender does the work */
    PEER_READ,  /* the receiver does */
    PEER_DUPLEX,
};

enum peer_access {
    ACCESS_ON,
    ACCESS_OFF,
};

/* The ways in which copy tests differ, each with the enum of its values. */
enum copy_axis {
    AXIS_DIR,         /* enum copy_dir */
    AXIS_GROUP,       /* enum copy_group */
    AXIS_ENGINE,      /* enum copy_engine */
    AXIS_HOST_MEM,    /* enum host_memory */
    AXIS_PEER_OP,     /* enum peer_op */
    AXIS_PEER_ACCESS, /* enum peer_access */
    AXIS_CALLS,       /* enum copy_calls */
    AXIS_COUNT,
};

/* By value, each ending in NULL. */
extern const char *const copy_dir_names[];
extern const char *const copy_group_names[];
extern const char *const copy_engine_names[];
extern const char *const peer_op_names[];
extern const char *const peer_access_names[];
extern const char *const copy_calls_names[];

extern const struct copy_axis_names {
    const char *option;
    const char *const *values;
} copy_axes[AXIS_COUNT];

enum collective_op {
    ALL_REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER,
    BROADCAST,
    REDUCE,
    ALL_TO_ALL,
    SEND_RECV, /* each rank sends to the next */
    GATHER,
    SCATTER,
    HYPERCUBE,    /* an all-gather, by exchanges between pairs */
    ALL_TO_ALL_V, /* an all-to-all with parts of unequal size */
};

enum placement_choice {
    OUT_OF_PLACE,
    IN_PLACE,
};

/* By op, by enum nccl_type and by placement, each ending in NULL. */
extern const char *const collective_op_names[];
extern const char *const collective_type_names[];
extern const char *const placement_names[];
