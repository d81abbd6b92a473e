/*
 * A libcuda.so.1 that lets a real GPU ring the stand-in. Its doorbell page is ordinary memory,
 * which the driver will not map as I/O memory, so this drops that flag; with CONNECTX_IOMEMORY=0 it
 * refuses the flag instead, as a driver without PeerMappingOverride does.
 *
 * It depends on libcuda-real.so, a link to the driver, where dlsym finds every other call.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define REGISTER_IO_MEMORY 0x4U
#define ERROR_NOT_FOUND 500
#define ERROR_NOT_PERMITTED 800

typedef int register_call(void *memory, size_t bytes, unsigned flags);

register_call cuMemHostRegister_v2;

int cuMemHostRegister_v2(void *memory, size_t bytes, unsigned flags)
{
    const char *allowed = getenv("CONNECTX_IOMEMORY");
    register_call *real = (register_call *)dlsym(RTLD_NEXT, "cuMemHostRegister_v2");

    if (flags & REGISTER_IO_MEMORY && allowed && strcmp(allowed, "0") == 0)
        return ERROR_NOT_PERMITTED;
    return real ? real(memory, bytes, flags & ~REGISTER_IO_MEMORY) : ERROR_NOT_FOUND;
}
