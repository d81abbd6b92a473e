/* Each rank posts its input on the board, and once all have, takes its result from there. */
#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "fakes/nccl/fake.h"

#define FAULTY_CALL 3 /* after the first check and the warm-up */
#define EVERY_RANK (-1)

static const struct {
    size_t bytes;
    int mantissa_bits;
} types[] = {{1, 0},  {1, 0},  {4, 0},  {4, 0}, {8, 0}, {8, 0},
             {2, 10}, {4, 23}, {8, 52}, {2, 7}, {1, 3}, {1, 2}};

struct post {
    const void *input;
    size_t offset, bytes; /* in the rank's own slot */
};

struct take {
    uint8_t *output;
    int rank; /* whose slot; or EVERY_RANK, for their sum */
    size_t offset, bytes;
};

struct call {
    nccl_communicator communicator;
    cuda_stream stream;
    enum nccl_type type;
    unsigned post_count, take_count;
    struct post posts[FAKE_NCCL_MOST_RANKS];
    struct take takes[FAKE_NCCL_MOST_RANKS];
    bool corrupts;
};

static int bias_of(enum nccl_type type)
{
    return (1 << ((int)types[type].bytes * 8 - 2 - types[type].mantissa_bits)) - 1;
}

/* Signs and subnormal numbers are not modelled. */
static double value_of(enum nccl_type type, uint64_t bits)
{
    const int digits = types[type].mantissa_bits;
    const uint64_t one = UINT64_C(1) << digits;

    return bits ? ldexp((double)(one + bits % one), (int)(bits / one) - bias_of(type) - digits) : 0;
}

/* It rounds at every addition, as a ring does, so a sum that the type cannot hold goes wrong. */
static uint64_t add(enum nccl_type type, uint64_t left, uint64_t right)
{
    const int digits = types[type].mantissa_bits;
    int exponent;

    if (digits == 0 || left == 0 || right == 0)
        return left + right;

    const double fraction =
        frexp(fmin(value_of(type, left) + value_of(type, right), 1e300), &exponent);
    return ((uint64_t)(exponent + bias_of(type) - 2) << digits) +
           (uint64_t)ldexp(fraction, digits + 1);
}

static void take_sum(const struct call *call, const struct take *take)
{
    const size_t bytes = types[call->type].bytes;

    for (size_t at = 0; at < take->bytes; at += bytes) {
        uint64_t sum = 0;
        for (int rank = 0; rank < call->communicator->ranks; rank++) {
            uint64_t addend = 0;
            memcpy(&addend, call->communicator->board->slots[rank] + take->offset + at, bytes);
            sum = add(call->type, sum, addend);
        }
        memcpy(take->output + at, &sum, bytes);
    }
}

static void carry_out(void *data)
{
    const struct call *call = data;
    struct board *board = call->communicator->board;

    for (const struct post *post = call->posts; post < call->posts + call->post_count; post++)
        memcpy(board->slots[call->communicator->rank] + post->offset, post->input, post->bytes);
    fake_nccl_meet(call->communicator);
    for (const struct take *take = call->takes; take < call->takes + call->take_count; take++) {
        if (take->rank == EVERY_RANK)
            take_sum(call, take);
        else
            memmove(take->output, board->slots[take->rank] + take->offset, take->bytes);
        take->output[take->bytes - 1] ^= call->corrupts;
    }
    fake_nccl_meet(call->communicator);
}

static void misbehave(struct call *call)
{
    static unsigned calls;

    if (call->takes[0].bytes == types[call->type].bytes || ++calls < FAULTY_CALL ||
        (int)setting_number("FAKE_NCCL_RANK", 0) != call->communicator->rank)
        return;
    if (setting_is("FAKE_NCCL_FAULT", "die"))
        raise(SIGKILL);
    if (setting_is("FAKE_NCCL_FAULT", "stop"))
        raise(SIGSTOP);
    while (setting_is("FAKE_NCCL_FAULT", "hang"))
        pause();
    call->corrupts = setting_is("FAKE_NCCL_FAULT", "corrupt");
    if (setting_is("FAKE_NCCL_FAULT", "skip"))
        call->take_count = 0;
}

static bool is_on_gpu(const void *pointer, size_t bytes)
{
    struct fake_allocation allocation;

    return fake_find_allocation(address_of(pointer), &allocation) &&
           allocation.gpu == fake_current_gpu() &&
           address_of(pointer) + bytes <= allocation.address + allocation.bytes;
}

/* `bus_bytes` is what the busiest link of a ring would carry. */
static nccl_status queue(struct call call, double bus_bytes)
{
    const nccl_status status = fake_nccl_connect(call.communicator);
    bool valid = true;

    for (const struct post *post = call.posts; post < call.posts + call.post_count; post++)
        valid &= is_on_gpu(post->input, post->bytes) &&
                 post->offset + post->bytes <= FAKE_NCCL_SLOT_BYTES;
    for (const struct take *take = call.takes; take < call.takes + call.take_count; take++)
        valid &= is_on_gpu(take->output, take->bytes);
    if (status != NCCL_OK || !valid)
        return valid ? status : FAKE_NCCL_INVALID_ARGUMENT;
    misbehave(&call);
    if (call.communicator->ranks == 1)
        bus_bytes = (double)call.posts[0].bytes;
    *fake_stream_model_ns(call.stream) += 1e9 * bus_bytes / call.communicator->bus_rate;
    fake_enqueue(call.stream, carry_out, &call, sizeof(call));
    return NCCL_OK;
}

static double others_of(nccl_communicator communicator)
{
    return communicator->ranks - 1;
}

nccl_status ncclAllReduce(const void *input, void *output, size_t count, enum nccl_type type,
                          int reduction, nccl_communicator communicator, cuda_stream stream)
{
    const size_t bytes = count * types[type].bytes;

    if (reduction != NCCL_SUM)
        return FAKE_NCCL_INVALID_ARGUMENT;
    if (setting_is("NCCL_ALGO", "PAT")) {
        fake_nccl_warn("enqueue.cc:1842", "Error : no algorithm/protocol available for function "
                                          "AllReduce. NCCL_ALGO was set to PAT.");
        return FAKE_NCCL_INVALID_ARGUMENT;
    }
    return queue((struct call){communicator, stream, type, 1, 1, .posts = {{input, 0, bytes}},
                               .takes = {{output, EVERY_RANK, 0, bytes}}},
                 2 * others_of(communicator) * (double)bytes / communicator->ranks);
}

nccl_status ncclAllGather(const void *input, void *output, size_t count, enum nccl_type type,
                          nccl_communicator communicator, cuda_stream stream)
{
    const size_t bytes = count * types[type].bytes;
    struct call call = {communicator, stream, type, 1, .posts = {{input, 0, bytes}}};

    for (int rank = 0; rank < communicator->ranks; rank++)
        call.takes[call.take_count++] =
            (struct take){(uint8_t *)output + (size_t)rank * bytes, rank, 0, bytes};
    return queue(call, others_of(communicator) * (double)bytes);
}

nccl_status ncclReduceScatter(const void *input, void *output, size_t count, enum nccl_type type,
                              int reduction, nccl_communicator communicator, cuda_stream stream)
{
    const size_t bytes = count * types[type].bytes, own = (size_t)communicator->rank * bytes;

    if (reduction != NCCL_SUM)
        return FAKE_NCCL_INVALID_ARGUMENT;
    return queue((struct call){communicator, stream, type, 1, 1,
                               .posts = {{input, 0, (size_t)communicator->ranks * bytes}},
                               .takes = {{output, EVERY_RANK, own, bytes}}},
                 others_of(communicator) * (double)bytes);
}

nccl_status ncclBroadcast(const void *input, void *output, size_t count, enum nccl_type type,
                          int root, nccl_communicator communicator, cuda_stream stream)
{
    const size_t bytes = count * types[type].bytes;

    return queue((struct call){communicator, stream, type, communicator->rank == root, 1,
                               .posts = {{input, 0, bytes}}, .takes = {{output, root, 0, bytes}}},
                 (double)bytes);
}

nccl_status ncclReduce(const void *input, void *output, size_t count, enum nccl_type type,
                       int reduction, int root, nccl_communicator communicator, cuda_stream stream)
{
    const size_t bytes = count * types[type].bytes;

    if (reduction != NCCL_SUM)
        return FAKE_NCCL_INVALID_ARGUMENT;
    return queue((struct call){communicator, stream, type, 1, communicator->rank == root,
                               .posts = {{input, 0, bytes}},
                               .takes = {{output, EVERY_RANK, 0, bytes}}},
                 (double)bytes);
}

/* Every rank has a group of sends and receives at the same time, at most one for each peer. */
static struct call group;
static double group_bus_bytes;

static size_t place_for(nccl_communicator communicator, int receiver)
{
    return FAKE_NCCL_SLOT_BYTES / (size_t)communicator->ranks * (size_t)receiver;
}

nccl_status ncclGroupStart(void)
{
    group = (struct call){0};
    group_bus_bytes = 0;
    return NCCL_OK;
}

nccl_status ncclSend(const void *input, size_t count, enum nccl_type type, int peer,
                     nccl_communicator communicator, cuda_stream stream)
{
    const size_t bytes = count * types[type].bytes;

    group.communicator = communicator;
    group.stream = stream;
    group.type = type;
    group.posts[group.post_count++] = (struct post){input, place_for(communicator, peer), bytes};
    group_bus_bytes += peer == communicator->rank ? 0 : (double)bytes;
    return NCCL_OK;
}

nccl_status ncclRecv(void *output, size_t count, enum nccl_type type, int peer,
                     nccl_communicator communicator, cuda_stream stream)
{
    const size_t bytes = count * types[type].bytes;

    group.communicator = communicator;
    group.stream = stream;
    group.type = type;
    group.takes[group.take_count++] =
        (struct take){output, peer, place_for(communicator, communicator->rank), bytes};
    return NCCL_OK;
}

nccl_status ncclGroupEnd(void)
{
    return queue(group, group_bus_bytes);
}
