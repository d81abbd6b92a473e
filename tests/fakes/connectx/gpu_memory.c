/* Reaches GPU memory through the CUDA driver, if the program has loaded one. Needs no lock. */
#include <dlfcn.h>

#include "connectx.h"

#define ATTRIBUTE_CONTEXT 1
#define ATTRIBUTE_MEMORY_TYPE 2
#define MEMORY_TYPE_HOST 1
#define MEMORY_TYPE_DEVICE 2
#define STREAM_NON_BLOCKING 1

/* The default stream would wait for the kernel that is waiting for the NIC. */
struct gpu_path {
    void *context, *stream;
    int (*get_context)(void **context);
    int (*set_context)(void *context);
    int (*create_stream)(void **stream, unsigned flags);
    int (*destroy_stream)(void *stream);
    int (*copy)(void *to, const void *from, size_t length, void *stream);
    int (*synchronize)(void *stream);
};

static bool find_call(const char *name, void *call)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *symbol = driver ? dlsym(driver, name) : NULL;

    if (driver)
        dlclose(driver);
    memcpy(call, &symbol, sizeof(symbol));
    return symbol;
}

static bool read_attribute(const void *address, int attribute, void *value)
{
    int (*get)(void *value, int attribute, uint64_t address);

    return find_call("cuPointerGetAttribute", &get) &&
           get(value, attribute, address_of(address)) == 0;
}

static unsigned memory_type(const void *address)
{
    unsigned type = 0;

    return read_attribute(address, ATTRIBUTE_MEMORY_TYPE, &type) ? type : 0;
}

bool gpu_owns(const void *address)
{
    return memory_type(address) == MEMORY_TYPE_DEVICE;
}

bool gpu_maps(const void *address)
{
    return memory_type(address) == MEMORY_TYPE_HOST;
}

static bool open_stream(struct gpu_path *path, const void *address)
{
    void *callers;

    if (!find_call("cuCtxGetCurrent", &path->get_context) ||
        !find_call("cuCtxSetCurrent", &path->set_context) ||
        !find_call("cuStreamCreate", &path->create_stream) ||
        !find_call("cuStreamDestroy_v2", &path->destroy_stream) ||
        !find_call("cuMemcpyAsync", &path->copy) ||
        !find_call("cuStreamSynchronize", &path->synchronize) || path->get_context(&callers) != 0)
        return false;
    /* Memory from cuMemMap belongs to no context. */
    if (!read_attribute(address, ATTRIBUTE_CONTEXT, &path->context) || !path->context)
        path->context = callers;
    path->set_context(path->context);
    int status = path->create_stream(&path->stream, STREAM_NON_BLOCKING);
    path->set_context(callers);
    return status == 0;
}

struct gpu_path *gpu_path_open(const void *address)
{
    struct gpu_path *path = gpu_owns(address) ? calloc(1, sizeof(*path)) : NULL;
    uint8_t byte;

    /* The first copy makes the driver set up its staging, while no kernel is in the way. */
    if (path && open_stream(path, address) && gpu_copy(path, &byte, address, sizeof(byte)))
        return path;
    gpu_path_close(path);
    return NULL;
}

void gpu_path_close(struct gpu_path *path)
{
    if (path && path->stream)
        path->destroy_stream(path->stream);
    free(path);
}

bool gpu_copy(struct gpu_path *path, void *to, const void *from, size_t length)
{
    void *callers = NULL;

    if (length == 0)
        return true;
    path->get_context(&callers);
    path->set_context(path->context);
    int status = path->copy(to, from, length, path->stream);
    if (status == 0)
        status = path->synchronize(path->stream);
    path->set_context(callers);
    if (status != 0)
        violation("gpu-memory", "CUDA error %d on registered memory", status);
    return status == 0;
}
