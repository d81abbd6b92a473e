#include "bench/collective/data.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/host_memory.h"
#include "base/pattern.h"

/*
 * Data repeats after so many elements, which lets the GPU fill a buffer by copying and the CPU
 * check it with memcmp. It is a prime, so that no chunk of NCCL's matches when it is misplaced.
 */
#define PERIOD UINT64_C(65537)
#define PERIODS_READ_AT_ONCE 16
#define RANK_STRIDE UINT64_C(7919)
#define PATIENCE_NS (60 * NS_PER_SECOND)

/* Each holds its period twice, so that a whole one begins at any phase. */
enum tile {
    TILE_INPUT,
    TILE_OUTPUT,
    TILE_POISON,
    TILE_COUNT,
};

#define TILE_BYTES (2 * PERIOD * sizeof(uint64_t))

/* A part of the buffer, and the element of the period at which it begins. */
struct stretch {
    struct span span;
    uint64_t phase;
};

bool data_create(struct collective_data *data, struct gpu *gpu, uint64_t most_bytes,
                 struct error *error)
{
    return (data->tiles = allocate(TILE_COUNT, TILE_BYTES, error)) &&
           buffer_create(&data->buffer, MEMORY_GPU, gpu, 2 * round_up(most_bytes, HUGE_PAGE),
                         error) &&
           buffer_create(&data->readback, MEMORY_HOST, gpu,
                         PERIODS_READ_AT_ONCE * PERIOD * sizeof(uint64_t), error);
}

static size_t element_bytes(const struct collective_data *data)
{
    return format_of(data->test.type).bytes;
}

static uint8_t *tile_at(const struct collective_data *data, enum tile tile, uint64_t phase)
{
    return data->tiles + tile * TILE_BYTES + phase % PERIOD * element_bytes(data);
}

/* Every whole number up to this one is exact. */
static uint64_t greatest_exact(struct number_format format)
{
    const unsigned bits = format.mantissa_bits ? format.mantissa_bits + 1 : 8 * format.bytes - 1;

    return (UINT64_C(1) << bits) - 1;
}

static uint64_t encode(struct number_format format, uint64_t number)
{
    if (format.mantissa_bits == 0 || number == 0)
        return number;

    const unsigned exponent_bits = 8 * format.bytes - 1 - format.mantissa_bits;
    const uint64_t bias = (UINT64_C(1) << (exponent_bits - 1)) - 1;
    const unsigned power = 63 - (unsigned)__builtin_clzll(number);
    const uint64_t fraction = number - (UINT64_C(1) << power);
    return (bias + power) << format.mantissa_bits | fraction << (format.mantissa_bits - power);
}

/* All ranks give the same amount and one gives more, so each rank's share shows in the sums. */
static void make_addends(const struct collective_data *data, uint64_t seed, uint64_t index,
                         uint64_t *own, uint64_t *sum)
{
    const struct number_format format = format_of(data->test.type);
    const uint64_t half = greatest_exact(format) / 2, ranks = data->layout.ranks;
    const uint64_t common = pattern_word(seed, 3 * index) % (half / ranks + 1);
    const uint64_t extra = 1 + pattern_word(seed, 3 * index + 1) % half;
    const bool gives_extra = pattern_word(seed, 3 * index + 2) % ranks == data->layout.rank;

    *own = encode(format, common + (gives_extra ? extra : 0));
    *sum = encode(format, common * ranks + extra);
}

static void make_tiles(const struct collective_data *data, uint64_t seed)
{
    const size_t bytes = element_bytes(data);

    for (uint64_t i = 0; i < PERIOD; i++) {
        uint64_t values[TILE_COUNT] = {pattern_word(seed, i), pattern_word(seed, i)};
        if (case_reduces(&data->test))
            make_addends(data, seed, i, &values[TILE_INPUT], &values[TILE_OUTPUT]);
        values[TILE_POISON] = ~values[TILE_OUTPUT];
        for (enum tile tile = 0; tile < TILE_COUNT; tile++)
            memcpy(tile_at(data, tile, i), &values[tile], bytes); /* GPU hosts are little-endian */
    }
    for (enum tile tile = 0; tile < TILE_COUNT; tile++)
        memcpy(tile_at(data, tile, 0) + PERIOD * bytes, tile_at(data, tile, 0), PERIOD * bytes);
}

static struct stretch input_of(const struct collective_data *data)
{
    const struct case_layout *layout = &data->layout;

    if (case_gathers(&data->test))
        return (struct stretch){layout->input, layout->rank * layout->count};
    return (struct stretch){layout->input,
                            case_reduces(&data->test) ? 0 : layout->rank * RANK_STRIDE};
}

/* Goes through the output: a stretch from each sender of an exchange, or else all of it at once. */
static bool next_output(const struct collective_data *data, struct exchange *part,
                        struct stretch *output)
{
    const struct case_layout *layout = &data->layout;
    const bool scatters = data->test.op == REDUCE_SCATTER || data->test.op == SCATTER;

    if (!case_exchanges(&data->test)) {
        *output = (struct stretch){layout->output, scatters ? layout->rank * layout->count : 0};
        return part->number++ == 0;
    }
    if (!case_next_exchange(&data->test, layout, part))
        return false;
    *output =
        (struct stretch){{layout->output.offset + part->first * element_bytes(data), part->count},
                         part->from * RANK_STRIDE + part->senders_first};
    return true;
}

static bool fill(const struct collective_data *data, enum tile tile, struct stretch stretch,
                 struct error *error)
{
    const char *doing = "filling a buffer";
    struct gpu *gpu = data->buffer.gpu;
    const uint64_t address = data->buffer.address + stretch.span.offset;
    const size_t bytes = stretch.span.count * element_bytes(data);
    size_t done = MIN(bytes, PERIOD * element_bytes(data));
    bool ok = buffer_write(&data->buffer, stretch.span.offset, tile_at(data, tile, stretch.phase),
                           done, error);

    for (; ok && done < bytes; done *= 2)
        ok = cuda_check(cuda.copy(address + done, address, MIN(done, bytes - done), gpu->stream),
                        doing, error);
    return ok && gpu_wait(gpu, gpu->stream, PATIENCE_NS, doing, error);
}

bool data_load(struct collective_data *data, uint64_t seed, struct error *error)
{
    const bool only_root_gives = data->test.op == BROADCAST || data->test.op == SCATTER;
    struct stretch output;

    make_tiles(data, seed);
    for (struct exchange part = {0}; next_output(data, &part, &output);)
        if (output.span.count > 0 && !fill(data, TILE_POISON, output, error))
            return false;
    return (only_root_gives && data->layout.rank != ROOT_RANK) ||
           fill(data, TILE_INPUT, input_of(data), error);
}

/* `first` is the number of the first of these elements, one of which differs. */
static bool name_wrong(const uint8_t *found, const uint8_t *expected, size_t bytes, uint64_t first,
                       struct error *error)
{
    uint64_t index = 0, values[2] = {0};

    while (memcmp(found + index * bytes, expected + index * bytes, bytes) == 0)
        index++;
    memcpy(&values[0], found + index * bytes, bytes);
    memcpy(&values[1], expected + index * bytes, bytes);

    const bool is_poison = (values[0] ^ values[1]) == UINT64_MAX >> (64 - 8 * bytes);
    return fail(error, ERROR_WRONG_BYTES,
                "element %" PRIu64 " is 0x%" PRIx64 " and should be 0x%" PRIx64 "%s", first + index,
                values[0], values[1], is_poison ? ": it was never written" : "");
}

static bool compare(const struct collective_data *data, enum tile tile, struct stretch stretch,
                    uint64_t first, struct error *error)
{
    const size_t bytes = element_bytes(data);
    const uint8_t *expected = tile_at(data, tile, stretch.phase);

    for (uint64_t done = 0, turn = 0; done < stretch.span.count; done += PERIOD, turn++) {
        const uint64_t left = stretch.span.count - done;
        uint8_t *found = data->readback.host + turn % PERIODS_READ_AT_ONCE * PERIOD * bytes;
        if (found == data->readback.host &&
            !buffer_read(&data->buffer, stretch.span.offset + done * bytes, found,
                         MIN(left, PERIODS_READ_AT_ONCE * PERIOD) * bytes, error))
            return false;
        if (memcmp(found, expected, MIN(left, PERIOD) * bytes) != 0)
            return name_wrong(found, expected, bytes, first + done, error);
    }
    return true;
}

bool data_check(const struct collective_data *data, struct error *error)
{
    const bool only_root_gets = data->test.op == REDUCE || data->test.op == GATHER;
    struct stretch output;

    if (case_overwrites_input(&data->test))
        return true;
    if (only_root_gets && data->layout.rank != ROOT_RANK)
        return compare(data, TILE_INPUT, input_of(data), 0, error) ||
               fail_within(error, "its input was changed");
    for (struct exchange part = {0}; next_output(data, &part, &output);)
        if (!compare(data, TILE_OUTPUT, output, part.first, error))
            return false;
    return true;
}
