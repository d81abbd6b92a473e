/*
 * Memory that another library owns, made visible to kernels. The driver maps whole pages and each
 * only once, while a NIC's queues share theirs, so pages are counted here for the whole process.
 */
#pragma once

#include "gpu/device.h"

enum mapping_kind {
    MAPPING_MEMORY,
    MAPPING_REGISTERS, /* a device's */
};

struct mapping {
    struct mapped_pages *pages;
    uint64_t gpu_address; /* of the first byte asked for */
};

/* Two mappings must cover either the very same pages or none in common. */
bool mapping_create(struct mapping *mapping, struct gpu *gpu, enum mapping_kind kind, void *start,
                    size_t bytes, struct error *error);

/* A zeroed mapping may be destroyed. */
void mapping_destroy(struct mapping *mapping);
