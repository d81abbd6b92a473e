#include "machine/nvml.h"

#include <pthread.h>
#include <string.h>

#include "base/library.h"
#include "base/text.h"

typedef struct nvml_device_object *nvml_device;

enum {
    NVML_OK = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_INSUFFICIENT_SIZE = 7,
};

/* CALL(member, symbol, parameters) */
// clang-format off
#define NVML_CALLS(CALL)                                                                           \
    CALL(init, nvmlInit_v2, void)                                                                  \
    CALL(by_pci_address, nvmlDeviceGetHandleByPciBusId_v2, const char *address, nvml_device *found)\
    CALL(by_uuid, nvmlDeviceGetHandleByUUID, const char *uuid, nvml_device *found)                 \
    CALL(mig_mode, nvmlDeviceGetMigMode, nvml_device device, unsigned *current, unsigned *pending) \
    CALL(processes, nvmlDeviceGetComputeRunningProcesses_v3, nvml_device device, unsigned *count,  \
         void *processes)
// clang-format on

static struct nvml {
#define NVML_MEMBER(member, symbol, ...) int (*(member))(__VA_ARGS__);
    NVML_CALLS(NVML_MEMBER)
    bool started;
} nvml;

static void start(void)
{
#define NVML_SYMBOL(member, symbol, ...) {#symbol, offsetof(struct nvml, member), false},
    static const struct library_symbol symbols[] = {NVML_CALLS(NVML_SYMBOL)};
    struct error ignored;
    bool too_old;

    nvml.started = library_load("libnvidia-ml.so.1", symbols, ARRAY_SIZE(symbols), &nvml, &too_old,
                                &ignored) &&
                   nvml.init() == NVML_OK;
}

static void read_mig_mode(nvml_device device, struct gpu_sharing *sharing)
{
    unsigned current = 0;
    unsigned pending;
    int status = nvml.mig_mode(device, &current, &pending);

    sharing->mig_known = status == NVML_OK || status == NVML_NOT_SUPPORTED;
    sharing->mig = status == NVML_OK && current;
}

/* They are counted and not named: within a container, NVML's process ids are not ours. */
static void count_processes(nvml_device device, struct gpu_sharing *sharing)
{
    unsigned count = 0;
    int status = nvml.processes(device, &count, NULL);

    sharing->processes_known = status == NVML_INSUFFICIENT_SIZE && count > 0;
    sharing->other_processes = sharing->processes_known ? count - 1 : 0;
}

struct gpu_sharing nvml_sharing(const struct gpu *gpu)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const bool named_mig = strstr(gpu->identity.name, " MIG "); /* which tells even without NVML */
    struct gpu_sharing sharing = {.mig_known = named_mig, .mig = named_mig};
    char instance[sizeof(gpu->identity.uuid)];
    nvml_device device;

    pthread_once(&once, start);
    if (!nvml.started || nvml.by_pci_address(gpu->identity.pci_address, &device) != NVML_OK)
        return sharing;
    if (!named_mig)
        read_mig_mode(device, &sharing);
    TEXT_SET(instance, "MIG%s", gpu->identity.uuid + strlen("GPU"));
    if (!sharing.mig || nvml.by_uuid(instance, &device) == NVML_OK)
        count_processes(device, &sharing);
    return sharing;
}
