/* Memory on the host or on a GPU, behind one interface. */
#pragma once

#include "gpu/device.h"

enum memory_kind {
    MEMORY_HOST,
    MEMORY_GPU,
};

/* By kind, ending in NULL. */
extern const char *const memory_kind_names[];

/* The ways in which a program can come by host memory. */
enum host_memory {
    HOST_PINNED,         /* from the driver */
    HOST_REGISTERED,     /* small pages of its own, pinned afterwards */
    HOST_WRITE_COMBINED, /* from the driver, and not cached by the CPU */
    HOST_HUGE,           /* huge pages of its own, pinned afterwards */
    HOST_PAGEABLE,
};

/* By way, ending in NULL. */
extern const char *const host_memory_names[];

struct buffer {
    enum memory_kind kind;
    struct gpu *gpu; /* owns the memory, or has it pinned and mapped; NULL for plain host memory */
    size_t size;
    uint8_t *host;        /* NULL for GPU memory */
    uint64_t address;     /* for NICs and copies: `host`, or the GPU's pointer */
    uint64_t gpu_address; /* for kernels */
    bool from_driver;     /* host memory that the driver allocated */
};

/* Host memory comes zeroed. Destroying a zeroed buffer, or one that failed, does nothing. */
bool buffer_create(struct buffer *buffer, enum memory_kind kind, struct gpu *gpu, size_t size,
                   struct error *error);
void buffer_destroy(struct buffer *buffer);

/* The size is rounded up to whole huge pages, and the contents are unknown. */
bool buffer_create_host(struct buffer *buffer, enum host_memory way, struct gpu *gpu, size_t size,
                        struct error *error);

/* Both return once the bytes have arrived. */
bool buffer_read(const struct buffer *buffer, size_t offset, void *to, size_t bytes,
                 struct error *error);
bool buffer_write(const struct buffer *buffer, size_t offset, const void *from, size_t bytes,
                  struct error *error);

/* A kernel reaches pageable memory, if at all, by the host's own addresses. */
static inline uint64_t buffer_kernel_address(const struct buffer *buffer)
{
    return buffer->gpu_address ? buffer->gpu_address : buffer->address;
}
