/*
 * The kernels of src/gpu/kernels/copy.cu, and damage to copies.
 *
 *   DAMAGE_SIZE  copies of this size lose their last byte...
 *   DAMAGE_AT    ...or only this one of them does, counted from 1
 *   DAMAGE_FROM  ...or only those from this one on
 *   DAMAGE_PAIR  ...or only those between these GPUs, such as 0-1
 *   WRONG_LOAD   if 1, a kernel's dependent loads return wrong values
 *   GATE_EXPIRES if 1, the gate gives way at once
 */
#include "gpu/kernels/copy.h"
#include "base/clock.h"
#include "fakes/cuda/fake.h"

/* Of one load, at 2 GHz. */
enum {
    OWN_CYCLES = 600,
    PEER_CYCLES = 1400,
    HOST_CYCLES = 2000
};

static bool is_damaged(uint64_t to, uint64_t from, size_t bytes)
{
    static atomic_uint_fast64_t seen;

    if (bytes != setting_number("FAKE_CUDA_DAMAGE_SIZE", 0))
        return false;
    if (getenv("FAKE_CUDA_DAMAGE_PAIR"))
        return fake_pair_listed("FAKE_CUDA_DAMAGE_PAIR", fake_owner(to), fake_owner(from));

    const uint64_t number = ++seen;
    return number == setting_number("FAKE_CUDA_DAMAGE_AT", number) &&
           number >= setting_number("FAKE_CUDA_DAMAGE_FROM", 0);
}

void fake_move(uint64_t to, uint64_t from, size_t bytes)
{
    memcpy(pointer_from(to), pointer_from(from), bytes - is_damaged(to, from, bytes));
}

static bool in_reach(uint64_t address)
{
    const int owner = fake_owner(address);

    if (owner == FAKE_PAGEABLE)
        return setting_is("FAKE_CUDA_ATTRIBUTE_100", "1");
    return owner == FAKE_PINNED || owner == fake_current_gpu() ||
           fake_peer_enabled(fake_current_gpu(), owner);
}

static cuda_status admit(uint64_t address)
{
    if (!in_reach(address))
        fake_spoil(FAKE_ILLEGAL_ADDRESS);
    return fake_spoiled();
}

static cuda_status launch_move(const void *data, cuda_stream stream)
{
    const struct move_arguments *arguments = data;
    uint64_t to[MOVE_MAX_WAYS] = {0};
    uint64_t from[MOVE_MAX_WAYS] = {0};

    for (unsigned i = 0; i < arguments->way_count; i++) {
        to[i] = arguments->ways[i].to;
        from[i] = arguments->ways[i].from;
        if (admit(to[i]) || admit(from[i]) || (to[i] ^ from[i]) % 16)
            return FAKE_ILLEGAL_ADDRESS;
    }
    fake_time_kernel(stream, to, from, arguments->way_count, arguments->bytes);
    return CUDA_OK;
}

static void move(const void *data, struct fake_block block)
{
    const struct move_arguments *arguments = data;

    (void)block;
    for (unsigned i = 0; i < arguments->way_count; i++)
        fake_move(arguments->ways[i].to, arguments->ways[i].from, arguments->bytes);
}
FAKE_SERIAL_KERNEL(copy_move_within, struct move_arguments, move, launch_move)
FAKE_SERIAL_KERNEL(copy_move_across, struct move_arguments, move, launch_move)

/* It has endless patience, so that a stalled test machine changes nothing. */
static void hold(const void *data, struct fake_block block)
{
    struct gate *gate = pointer_from(((const struct gate_arguments *)data)->gate);

    (void)block;
    if (setting_is("FAKE_CUDA_GATE_EXPIRES", "1"))
        __atomic_store_n(&gate->expired, 1, __ATOMIC_SEQ_CST);
    while (!__atomic_load_n(&gate->open, __ATOMIC_SEQ_CST))
        clock_nap(20 * NS_PER_US);
}
FAKE_KERNEL(copy_gate, struct gate_arguments, hold)

static cuda_status launch_pattern(const void *data, cuda_stream stream)
{
    (void)stream;
    return admit(((const struct pattern_arguments *)data)->buffer);
}

static void fill(const void *data, struct fake_block block)
{
    const struct pattern_arguments arguments = *(const struct pattern_arguments *)data;
    uint64_t *words = pointer_from(arguments.buffer);

    (void)block;
    for (uint64_t i = arguments.range.begin / 8; 8 * i < arguments.range.end; i++)
        range_fill(&arguments.range, i, &words[i]);
}
FAKE_SERIAL_KERNEL(copy_fill, struct pattern_arguments, fill, launch_pattern)

static void check(const void *data, struct fake_block block)
{
    const struct pattern_arguments arguments = *(const struct pattern_arguments *)data;
    const uint64_t *words = pointer_from(arguments.buffer);
    uint64_t *first_wrong = pointer_from(arguments.first_wrong);
    uint64_t wrong = NONE_WRONG;

    (void)block;
    for (uint64_t i = arguments.range.begin / 8; 8 * i < arguments.range.end && wrong == NONE_WRONG;
         i++)
        wrong = range_check(&arguments.range, i, words[i]);
    *first_wrong = MIN(*first_wrong, wrong);
}
FAKE_SERIAL_KERNEL(copy_check, struct pattern_arguments, check, launch_pattern)

/* The times are written here, where it is known which GPU is loading. */
static cuda_status launch_chase(const void *data, cuda_stream stream)
{
    const struct chase_arguments *arguments = data;
    struct chase_result *result = pointer_from(arguments->result);
    const int owner = fake_owner(arguments->buffer);
    const uint32_t cycles = owner < 0                     ? HOST_CYCLES
                            : owner == fake_current_gpu() ? OWN_CYCLES
                                                          : PEER_CYCLES;

    (void)stream;
    for (uint32_t i = 0; i < arguments->loads; i++)
        result->cycles[i] = cycles;
    result->total_cycles = (uint64_t)cycles * arguments->loads;
    result->total_ns = result->total_cycles / 2;
    return admit(arguments->buffer);
}

static void chase(const void *data, struct fake_block block)
{
    const struct chase_arguments *arguments = data;
    const uint64_t *words = pointer_from(arguments->buffer);
    const uint64_t damage = setting_number("FAKE_CUDA_WRONG_LOAD", 0);
    uint64_t state = arguments->state;

    (void)block;
    for (uint32_t i = 0; i < arguments->loads; i++)
        state = chase_next_state(state, words[state % arguments->words] ^ damage);
    ((struct chase_result *)pointer_from(arguments->result))->state = state;
}
FAKE_SERIAL_KERNEL(copy_chase, struct chase_arguments, chase, launch_chase)
