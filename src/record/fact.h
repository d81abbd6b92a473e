/* Facts: the one form of everything known about a machine. */
#pragma once

#include "base/json.h"

/* Every key, with its name in the record. docs/record.md says what each means. */
#define FACT_KEYS(KEY)                                                                             \
    KEY(FACT_KERNEL_RELEASE, "kernel.release")                                                     \
    KEY(FACT_CPU_ARCHITECTURE, "cpu.architecture")                                                 \
    KEY(FACT_CPU_USABLE, "cpu.usable")                                                             \
    KEY(FACT_BUILD_CUDA, "build.cuda")                                                             \
    KEY(FACT_BUILD_GPUNETIO, "build.gpunetio")                                                     \
    KEY(FACT_DRIVER_CUDA, "driver.cuda")                                                           \
    KEY(FACT_GPU_NAME, "gpu.name")                                                                 \
    KEY(FACT_GPU_INDEX, "gpu.index")                                                               \
    KEY(FACT_GPU_UUID, "gpu.uuid")                                                                 \
    KEY(FACT_GPU_CAPABILITY, "gpu.compute_capability")                                             \
    KEY(FACT_GPU_MULTIPROCESSORS, "gpu.multiprocessors")                                           \
    KEY(FACT_GPU_COPY_ENGINES, "gpu.copy_engines")                                                 \
    KEY(FACT_GPU_MEMORY_MODEL, "gpu.memory_model")                                                 \
    KEY(FACT_GPU_NUMA_NODE, "gpu.numa_node")                                                       \
    KEY(FACT_GPU_MIG, "gpu.mig")                                                                   \
    KEY(FACT_GPU_OTHER_PROCESSES, "gpu.other_processes")                                           \
    KEY(FACT_GPU_PEERS, "gpu.peers")                                                               \
    KEY(FACT_GPU_MEMORY, "gpu.memory")

enum fact_key {
#define FACT_IDENTIFIER(identifier, name) identifier,
    FACT_KEYS(FACT_IDENTIFIER)
#undef FACT_IDENTIFIER
};

/* By key, ending in NULL. */
extern const char *const fact_key_names[];

#define MACHINE_NAME_SIZE 128
#define SUBJECT_SIZE 80

/* What a fact is about: "host", "gpupath", "gpu/0000:18:00.0" or "nic/mlx5_0" of some machine. */
struct subject {
    char machine[MACHINE_NAME_SIZE]; /* empty when unknown */
    char name[SUBJECT_SIZE];
};

struct fact {
    struct fact *next;
    struct subject subject;
    enum fact_key key;
    json_t *value;
    json_t *evidence; /* an array of objects that each name a source */
    unsigned count;   /* how often it was seen */
};

/* Takes the value over. A repeat is counted; a conflicting value stands beside the first. */
void facts_add(struct fact **facts, const struct subject *subject, enum fact_key key, json_t *value,
               const char *source);

/* The first value, or NULL. */
const json_t *facts_find(const struct fact *facts, const struct subject *subject,
                         enum fact_key key);

void facts_free(struct fact *facts);
