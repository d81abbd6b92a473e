/* Finding a GPU, and using it. */
#pragma once

#include "gpu/driver.h"
#include "record/measurement.h"

struct gpu_identity {
    int index, device;
    char name[96];
    char pci_address[PCI_ADDRESS_SIZE]; /* as sysfs writes it */
    char uuid[48];                      /* as nvidia-smi writes it */
    int major, minor, multiprocessors;
    size_t memory_bytes;
};

enum kernel_module {
    MODULE_POST,
    MODULE_COUNT,
};

struct gpu {
    struct gpu_identity identity;
    cuda_context context;
    cuda_stream stream; /* for set-up and verification */
    cuda_module modules[MODULE_COUNT];
    /* Work outlived its deadline. Freeing anything would wait for it, so nothing more is freed. */
    bool wedged;
};

/* A selector is an index, a PCI address, or a UUID or the start of one. This needs no driver. */
bool gpu_selector_check(const char *selector, struct error *error);

bool gpu_count(int *count, struct error *error);
bool gpu_identify(int index, struct gpu_identity *identity, struct error *error);

/* NULL selects the first GPU. */
struct gpu *gpu_open(const char *selector, struct error *error);
void gpu_close(struct gpu *gpu);

/* Directs the calling thread's driver calls to this GPU. */
static inline void gpu_enter(const struct gpu *gpu)
{
    cuda.context_enter(gpu->context);
}

/* The stream never waits for the default stream, which would wait for a posting kernel. */
bool gpu_create_stream(struct gpu *gpu, cuda_stream *stream, struct error *error);
void gpu_destroy_stream(struct gpu *gpu, cuda_stream stream);

/* Waits for all that is queued on a stream. Running out of patience wedges the GPU. */
bool gpu_wait(struct gpu *gpu, cuda_stream stream, uint64_t patience_ns, const char *doing,
              struct error *error);
