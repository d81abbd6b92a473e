#include "bench/collective/cases.h"

#include "bench/collective/node.h"

/* Bandwidth has levelled off by this size on any machine. */
#define DEFAULT_SIZE (256 * MIB)
#define SMALLEST_OF_ALL 8
#define LARGEST_OF_ALL GIB

#define MOST_SIZES 4096

/* 0 past the last. */
static uint64_t size_at(const struct test_spec *spec, unsigned index)
{
    const struct size_steps all = {SMALLEST_OF_ALL, LARGEST_OF_ALL, .factor = 2};
    const struct size_steps *steps = spec->all_sizes ? &all : &spec->steps;
    uint64_t size = steps->first + (steps->factor > 1 ? 0 : index * steps->step);

    if (spec->sizes.count > 0)
        return index < spec->sizes.count ? spec->sizes.bytes[index] : 0;
    if (steps->last == 0)
        return index == 0 ? DEFAULT_SIZE : 0;
    for (unsigned i = 0; steps->factor > 1 && i < index && size <= steps->last; i++)
        size *= steps->factor;
    return size <= steps->last ? size : 0;
}

/* It counts no further than one too many. */
static unsigned count_sizes(const struct test_spec *spec)
{
    unsigned count = 1;

    while (count <= MOST_SIZES && size_at(spec, count) > 0)
        count++;
    return count;
}

/* The position of the set bit that has `skipped` others below it. */
static unsigned nth_bit(unsigned bits, unsigned skipped)
{
    while (skipped-- > 0)
        bits &= bits - 1;
    return (unsigned)__builtin_ctz(bits);
}

bool collective_case_at(const struct test_spec *spec, unsigned index, struct collective_case *test)
{
    const unsigned sizes = count_sizes(spec);
    const unsigned types = spec->types ? spec->types : 1U << NCCL_FLOAT;
    const unsigned placements = spec->placements ? spec->placements : 1U << OUT_OF_PLACE;
    const unsigned ways = (unsigned)__builtin_popcount(placements);
    const unsigned type = index / ways / sizes;

    if (type >= (unsigned)__builtin_popcount(types))
        return false;
    *test = (struct collective_case){
        .op = (enum collective_op)spec->op,
        .type = (enum nccl_type)nth_bit(types, type),
        .size = size_at(spec, index / ways % sizes),
        .in_place = nth_bit(placements, index % ways) == IN_PLACE,
        .graph = spec->graph,
        .spread = spec->spread,
    };
    return true;
}

struct collective_case collective_main_case(const struct test_spec *spec)
{
    struct collective_case largest = {0}, each;

    for (unsigned i = 0; collective_case_at(spec, i, &each); i++)
        if (each.size > largest.size)
            largest = each;
    return largest;
}

struct test_spec collective_narrowed(const struct test_spec *spec)
{
    const struct collective_case test = collective_main_case(spec);
    struct test_spec narrowed = *spec;

    spec_set_size(&narrowed, test.size);
    narrowed.types = 1U << test.type;
    narrowed.placements = 1U << (test.in_place ? IN_PLACE : OUT_OF_PLACE);
    return narrowed;
}

static bool check_gpus(const char *flag, const char *list, struct error *error)
{
    return !list || node_gpus_check(list, error) || fail_within(error, "%s", flag);
}

bool collective_spec_check(const struct test_spec *spec, struct error *error)
{
    if (!spec_check_common(spec, error))
        return false;
    if (count_sizes(spec) > MOST_SIZES)
        return fail(error, ERROR_USAGE, "a sweep has at most %d sizes; take larger steps",
                    MOST_SIZES);
    if (spec->peer_gpus && !spec->peer.host)
        return fail(error, ERROR_USAGE, "--peer-gpu needs a HOST");
    if (spec->graph && spec->sampling.messages > MOST_IN_GRAPH)
        return fail(error, ERROR_USAGE, "with --graph, -n can be %d at most", MOST_IN_GRAPH);

    const struct collective_case test = collective_main_case(spec);
    if (test.size > MOST_COLLECTIVE_BYTES)
        return fail(error, ERROR_USAGE, "a size can be %s at most",
                    phrase_size(MOST_COLLECTIVE_BYTES).text);
    return (spec->stands_in ||
            (case_check_placement(&test, 2, error) && case_check(&test, 2, error))) &&
           check_gpus("--gpu", spec->gpus, error) &&
           check_gpus("--peer-gpu", spec->peer_gpus, error);
}
