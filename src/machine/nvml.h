/* What only NVML knows about a GPU. It is opened at run time, and may be missing. */
#pragma once

#include "gpu/device.h"

struct gpu_sharing {
    bool mig_known, processes_known;
    bool mig; /* this is one instance of a partitioned GPU */
    unsigned other_processes;
};

/* This process has the GPU open, and is not counted. */
struct gpu_sharing nvml_sharing(const struct gpu *gpu);

/* The same of a GPU on which this process has no context. */
struct gpu_sharing nvml_sharing_unopened(const struct gpu_identity *gpu);
