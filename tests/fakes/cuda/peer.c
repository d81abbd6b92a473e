/*
 * Peer access.
 *
 *   NO_PEER  pairs of GPUs that cannot reach each other, such as 0-1,2-3; or all
 */
#include <stdio.h>

#include "fakes/cuda/fake.h"

#define PEER_UNSUPPORTED 217
#define PEER_NOT_ENABLED 705

static atomic_bool enabled[FAKE_MAX_GPUS][FAKE_MAX_GPUS];

int fake_owner(uint64_t address)
{
    struct fake_allocation allocation;

    return fake_find_allocation(address, &allocation) ? allocation.gpu : FAKE_PAGEABLE;
}

bool fake_peer_enabled(int gpu, int peer)
{
    return enabled[gpu][peer];
}

bool fake_pair_listed(const char *variable, int one, int other)
{
    const char *setting = getenv(variable);
    char list[256];
    char pair[32];

    if (!setting || one < 0 || other < 0 || one == other)
        return false;
    snprintf(list, sizeof(list), ",%s,", setting);
    snprintf(pair, sizeof(pair), ",%d-%d,", MIN(one, other), MAX(one, other));
    return strstr(list, pair) || strcmp(setting, "all") == 0;
}

cuda_status cuDeviceCanAccessPeer(int *reachable, int device, int peer)
{
    FAKE_CALL();
    *reachable = device != peer && !fake_pair_listed("FAKE_CUDA_NO_PEER", device, peer);
    return CUDA_OK;
}

cuda_status cuCtxEnablePeerAccess(cuda_context peer, unsigned flags)
{
    const int gpu = fake_current_gpu();

    FAKE_CALL_IN_CONTEXT();
    if (flags != 0 || gpu == peer->gpu || fake_pair_listed("FAKE_CUDA_NO_PEER", gpu, peer->gpu))
        return PEER_UNSUPPORTED;
    return atomic_exchange(&enabled[gpu][peer->gpu], true) ? CUDA_PEER_ALREADY_ENABLED : CUDA_OK;
}

cuda_status cuCtxDisablePeerAccess(cuda_context peer)
{
    FAKE_CALL_IN_CONTEXT();
    return atomic_exchange(&enabled[fake_current_gpu()][peer->gpu], false) ? CUDA_OK
                                                                           : PEER_NOT_ENABLED;
}

cuda_status cuMemcpyPeerAsync(uint64_t to, cuda_context to_context, uint64_t from,
                              cuda_context from_context, size_t bytes, cuda_stream stream)
{
    FAKE_CALL_IN_CONTEXT();
    if (fake_owner(to) != to_context->gpu || fake_owner(from) != from_context->gpu)
        return FAKE_INVALID_VALUE;
    return cuMemcpyAsync(to, from, bytes, stream);
}
