#include "gpu/mapping.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct mapped_pages {
    struct mapped_pages *next;
    struct gpu *gpu;
    uint64_t start, bytes, gpu_start;
    unsigned users;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mapped_pages *all_mapped;

static bool register_pages(struct mapped_pages *pages, enum mapping_kind kind, struct error *error)
{
    unsigned flags = CUDA_REGISTER_PORTABLE | CUDA_REGISTER_MAPPED |
                     (kind == MAPPING_REGISTERS ? CUDA_REGISTER_IO_MEMORY : 0);
    void *start = pointer_from(pages->start);

    gpu_enter(pages->gpu);
    if (!cuda_check(cuda.host_register(start, pages->bytes, flags), "mapping it to the GPU", error))
        return false;
    if (cuda_check(cuda.host_gpu_address(&pages->gpu_start, start, 0), "mapping it to the GPU",
                   error))
        return true;
    cuda.host_unregister(start);
    return false;
}

static struct mapped_pages *find_or_register(const struct mapped_pages *wanted,
                                             enum mapping_kind kind, struct error *error)
{
    struct mapped_pages *pages = all_mapped;

    for (; pages; pages = pages->next)
        if (pages->start == wanted->start && pages->bytes == wanted->bytes)
            return pages;
    pages = allocate(1, sizeof(*pages), error);
    if (!pages)
        return NULL;
    *pages = *wanted;
    if (!register_pages(pages, kind, error)) {
        free(pages);
        return NULL;
    }
    pages->next = all_mapped;
    return all_mapped = pages;
}

bool mapping_create(struct mapping *mapping, struct gpu *gpu, enum mapping_kind kind, void *start,
                    size_t bytes, struct error *error)
{
    const uint64_t page = (uint64_t)getpagesize();
    const uint64_t lead = address_of(start) % page;
    const struct mapped_pages wanted = {
        .gpu = gpu,
        .start = address_of(start) - lead,
        .bytes = round_up(lead + bytes, page),
    };

    pthread_mutex_lock(&lock);
    mapping->pages = find_or_register(&wanted, kind, error);
    if (mapping->pages) {
        mapping->pages->users++;
        mapping->gpu_address = mapping->pages->gpu_start + lead;
    }
    pthread_mutex_unlock(&lock);
    return mapping->pages;
}

static void unregister_pages(struct mapped_pages *pages)
{
    struct mapped_pages **link = &all_mapped;

    while (*link != pages)
        link = &(*link)->next;
    *link = pages->next;
    if (!pages->gpu->wedged) {
        gpu_enter(pages->gpu);
        cuda.host_unregister(pointer_from(pages->start));
    }
    free(pages);
}

void mapping_destroy(struct mapping *mapping)
{
    pthread_mutex_lock(&lock);
    if (mapping->pages && --mapping->pages->users == 0)
        unregister_pages(mapping->pages);
    pthread_mutex_unlock(&lock);
    *mapping = (struct mapping){0};
}
