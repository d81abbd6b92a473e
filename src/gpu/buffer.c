#include "gpu/buffer.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/host_memory.h"
#include "base/units.h"

#define COPY_PATIENCE_NS (30 * NS_PER_SECOND)

const char *const memory_kind_names[] = {"host", "gpu", NULL};
const char *const host_memory_names[] = {"pinned", "registered", "write-combined",
                                         "huge",   "pageable",   NULL};

static bool create_on_gpu(struct buffer *buffer, struct error *error)
{
    size_t free_bytes;
    size_t total_bytes;

    gpu_enter(buffer->gpu);
    /* Only whole pages can be exported to a NIC. */
    cuda_status status =
        cuda.memory_allocate(&buffer->gpu_address, round_up(buffer->size, (uint64_t)getpagesize()));
    if (status == CUDA_OUT_OF_MEMORY && cuda.memory_info(&free_bytes, &total_bytes) == CUDA_OK)
        return fail(error, ERROR_UNAVAILABLE, "too little memory on GPU %d: %s needed, %s free",
                    buffer->gpu->identity.index, phrase_capacity(buffer->size).text,
                    phrase_capacity(free_bytes).text);
    buffer->address = buffer->gpu_address;
    return cuda_check(status, "allocating GPU memory", error);
}

static bool pin(struct buffer *buffer, struct error *error)
{
    const unsigned flags = CUDA_REGISTER_PORTABLE | CUDA_REGISTER_MAPPED;

    gpu_enter(buffer->gpu);
    if (!cuda_check(cuda.host_register(buffer->host, buffer->size, flags), "pinning host memory",
                    error))
        return fail_within(error, "a buffer of %s", phrase_capacity(buffer->size).text);
    if (cuda_check(cuda.host_gpu_address(&buffer->gpu_address, buffer->host, 0),
                   "mapping host memory to the GPU", error))
        return true;
    cuda.host_unregister(buffer->host);
    return false;
}

static bool create_on_host(struct buffer *buffer, void *map(size_t, struct error *),
                           struct error *error)
{
    buffer->host = map(buffer->size, error);
    buffer->address = address_of(buffer->host);
    if (buffer->host && (!buffer->gpu || pin(buffer, error)))
        return true;
    host_memory_unmap(buffer->host, buffer->size);
    return false;
}

bool buffer_create(struct buffer *buffer, enum memory_kind kind, struct gpu *gpu, size_t size,
                   struct error *error)
{
    *buffer = (struct buffer){.kind = kind, .gpu = gpu, .size = size};
    if (kind == MEMORY_GPU ? create_on_gpu(buffer, error)
                           : create_on_host(buffer, host_memory_map, error))
        return true;
    *buffer = (struct buffer){0};
    return false;
}

static bool create_by_driver(struct buffer *buffer, unsigned flags, struct error *error)
{
    void *memory;

    gpu_enter(buffer->gpu);
    if (!cuda_check(cuda.host_allocate(&memory, buffer->size,
                                       flags | CUDA_HOST_PORTABLE | CUDA_HOST_MAPPED),
                    "allocating pinned host memory", error))
        return fail_within(error, "a buffer of %s", phrase_capacity(buffer->size).text);
    buffer->host = memory;
    buffer->address = address_of(memory);
    buffer->from_driver = true;
    if (cuda_check(cuda.host_gpu_address(&buffer->gpu_address, memory, 0),
                   "mapping host memory to the GPU", error))
        return true;
    cuda.host_free(memory);
    return false;
}

bool buffer_create_host(struct buffer *buffer, enum host_memory way, struct gpu *gpu, size_t size,
                        struct error *error)
{
    bool ok;

    *buffer = (struct buffer){.gpu = way == HOST_PAGEABLE ? NULL : gpu,
                              .size = round_up(size, HUGE_PAGE)};
    if (way == HOST_PINNED || way == HOST_WRITE_COMBINED)
        ok = create_by_driver(buffer, way == HOST_PINNED ? 0 : CUDA_HOST_WRITE_COMBINED, error);
    else
        ok = create_on_host(buffer, way == HOST_HUGE ? host_memory_map_huge : host_memory_map_small,
                            error);
    if (!ok)
        *buffer = (struct buffer){0};
    return ok;
}

void buffer_destroy(struct buffer *buffer)
{
    if (buffer->gpu) {
        if (buffer->gpu->wedged)
            return;
        gpu_enter(buffer->gpu);
        if (buffer->kind == MEMORY_GPU)
            cuda.memory_free(buffer->address);
        else if (buffer->from_driver)
            cuda.host_free(buffer->host);
        else
            cuda.host_unregister(buffer->host);
    }
    if (!buffer->from_driver)
        host_memory_unmap(buffer->host, buffer->size);
    *buffer = (struct buffer){0};
}

static bool copy_and_wait(struct gpu *gpu, uint64_t to, uint64_t from, size_t bytes,
                          const char *doing, struct error *error)
{
    gpu_enter(gpu);
    return cuda_check(cuda.copy(to, from, bytes, gpu->stream), doing, error) &&
           gpu_wait(gpu, gpu->stream, COPY_PATIENCE_NS, doing, error);
}

bool buffer_read(const struct buffer *buffer, size_t offset, void *to, size_t bytes,
                 struct error *error)
{
    if (buffer->kind == MEMORY_GPU)
        return copy_and_wait(buffer->gpu, address_of(to), buffer->address + offset, bytes,
                             "reading GPU memory", error);
    memcpy(to, buffer->host + offset, bytes);
    return true;
}

bool buffer_write(const struct buffer *buffer, size_t offset, const void *from, size_t bytes,
                  struct error *error)
{
    if (buffer->kind == MEMORY_GPU)
        return copy_and_wait(buffer->gpu, buffer->address + offset, address_of(from), bytes,
                             "writing GPU memory", error);
    memcpy(buffer->host + offset, from, bytes);
    return true;
}
