/*
 * A stand-in for libnvidia-ml.so.1, to go with the fake driver.
 *
 *   FAKE_NVML_MIG         if 1, every GPU is a MIG instance, and only the instance lists processes
 *   FAKE_NVML_BUSY        the PCI address of a GPU that another process uses...
 *   FAKE_NVML_BUSY_AFTER  ...once it has been asked about so many times (0)
 */
#include <dlfcn.h>

#include "fakes/setting.h"

#define FIRST_BUS 0x18

enum {
    OK = 0,
    NO_PERMISSION = 4,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7
};

static struct device {
    bool busy, is_instance;
    int gpu;
} last;

int nvmlInit_v2(void)
{
    return OK;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, struct device **found)
{
    last = (struct device){.busy = setting_is("FAKE_NVML_BUSY", address),
                           .gpu = (int)strtol(address + strlen("0000:"), NULL, 16) - FIRST_BUS};
    *found = &last;
    return OK;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, struct device **found)
{
    last.is_instance = true;
    *found = &last;
    return strncmp(uuid, "MIG-fa4e", strlen("MIG-fa4e")) == 0 ? OK : NOT_FOUND;
}

int nvmlDeviceGetMigMode(const struct device *device, unsigned *current, unsigned *pending)
{
    (void)device;
    *current = *pending = setting_is("FAKE_NVML_MIG", "1");
    return OK;
}

static bool is_open_here(const struct device *device)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    bool (*has_context)(int) = driver ? (bool (*)(int))dlsym(driver, "fake_has_context") : NULL;

    return has_context && has_context(device->gpu);
}

int nvmlDeviceGetComputeRunningProcesses_v3(const struct device *device, unsigned *count,
                                            void *processes)
{
    static uint64_t asked;

    (void)processes;
    if (setting_is("FAKE_NVML_MIG", "1") && !device->is_instance)
        return NO_PERMISSION;
    *count = (unsigned)is_open_here(device) +
             (device->busy && asked++ >= setting_number("FAKE_NVML_BUSY_AFTER", 0));
    return *count > 0 ? INSUFFICIENT_SIZE : OK;
}
