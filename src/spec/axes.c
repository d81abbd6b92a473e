#include "spec/axes.h"

const char *const copy_dir_names[] = {"h2d", "d2h", "duplex", "d2d", "peer", NULL};
const char *const copy_group_names[] = {"single", "one-to-all", "all-to-one", "all-at-once", NULL};
const char *const copy_engine_names[] = {"ce", "sm", NULL};
const char *const peer_op_names[] = {"write", "read", "duplex", NULL};
const char *const peer_access_names[] = {"on", "off", NULL};
const char *const copy_calls_names[] = {"ahead", "each", "batch", NULL};

const struct copy_axis_names copy_axes[AXIS_COUNT] = {
    [AXIS_DIR] = {"dir", copy_dir_names},
    [AXIS_GROUP] = {"group", copy_group_names},
    [AXIS_ENGINE] = {"engine", copy_engine_names},
    [AXIS_HOST_MEM] = {"host-mem", host_memory_names},
    [AXIS_PEER_OP] = {"peer-op", peer_op_names},
    [AXIS_PEER_ACCESS] = {"peer-access", peer_access_names},
    [AXIS_CALLS] = {"calls", copy_calls_names},
};

const char *const collective_op_names[] = {
    "all-reduce", "all-gather", "reduce-scatter", "broadcast", "reduce",       "all-to-all",
    "send-recv",  "gather",     "scatter",        "hypercube", "all-to-all-v", NULL,
};

const char *const collective_type_names[] = {
    "int8",  "uint8",  "int32",    "uint32", "int64",  "uint64", "half",
    "float", "double", "bfloat16", "f8e4m3", "f8e5m2", NULL,
};

const char *const placement_names[] = {"out-of-place", "in-place", NULL};
