#include "bench/collective/case.h"

#include "base/text.h"
#include "peer/fields.h"

#define PART_ALIGNMENT 16

struct number_format format_of(enum nccl_type type)
{
    static const struct number_format formats[] = {
        [NCCL_INT8] = {1, 0},     [NCCL_UINT8] = {1, 0},  [NCCL_INT32] = {4, 0},
        [NCCL_UINT32] = {4, 0},   [NCCL_INT64] = {8, 0},  [NCCL_UINT64] = {8, 0},
        [NCCL_HALF] = {2, 10},    [NCCL_FLOAT] = {4, 23}, [NCCL_DOUBLE] = {8, 52},
        [NCCL_BFLOAT16] = {2, 7}, [NCCL_F8E4M3] = {1, 3}, [NCCL_F8E5M2] = {1, 2},
    };

    return formats[type];
}

bool case_reduces(const struct collective_case *test)
{
    return test->op == ALL_REDUCE || test->op == REDUCE_SCATTER || test->op == REDUCE;
}

bool case_gathers(const struct collective_case *test)
{
    return test->op == ALL_GATHER || test->op == GATHER || test->op == HYPERCUBE;
}

bool case_exchanges(const struct collective_case *test)
{
    return test->op == ALL_TO_ALL || test->op == ALL_TO_ALL_V || test->op == SEND_RECV;
}

bool case_has_parts(const struct collective_case *test)
{
    return case_gathers(test) || test->op == REDUCE_SCATTER || test->op == SCATTER ||
           test->op == ALL_TO_ALL || test->op == ALL_TO_ALL_V;
}

uint64_t case_fitted_size(const struct collective_case *test, unsigned ranks)
{
    const uint64_t unit =
        case_has_parts(test) ? (uint64_t)ranks * PART_ALIGNMENT : format_of(test->type).bytes;

    return test->size / unit * unit;
}

/* For the rank that is `distance` further on: a blend of an equal part and one that grows. */
static uint64_t unequal_part_bytes(const struct collective_case *test, unsigned distance,
                                   unsigned ranks)
{
    const double size = (double)test->size, all_distances = (double)ranks * (ranks - 1) / 2;

    if (ranks == 1)
        return test->size;

    const double bytes =
        (1 - test->spread) * (size / ranks) + test->spread * (distance * size / all_distances);
    return (uint64_t)bytes / PART_ALIGNMENT * PART_ALIGNMENT;
}

uint64_t case_moved_bytes(const struct collective_case *test, unsigned ranks)
{
    uint64_t bytes = 0;

    if (test->op != ALL_TO_ALL_V)
        return test->size;
    for (unsigned distance = 0; distance < ranks; distance++)
        bytes += unequal_part_bytes(test, distance, ranks);
    return bytes;
}

bool case_overwrites_input(const struct collective_case *test)
{
    return test->in_place && case_exchanges(test);
}

bool case_check_placement(const struct collective_case *test, unsigned ranks, struct error *error)
{
    if (case_overwrites_input(test))
        return fail(error, ERROR_USAGE, "NCCL cannot do %s in place",
                    collective_op_names[test->op]);
    return !test->in_place || ranks > 1 ||
           fail(error, ERROR_USAGE, "in place, one rank has nothing to do");
}

bool case_check(const struct collective_case *test, unsigned ranks, struct error *error)
{
    if (test->op == HYPERCUBE && __builtin_popcount(ranks) != 1)
        return fail(error, ERROR_USAGE, "a hypercube has a power of two of ranks, and not %u",
                    ranks);
    if (case_fitted_size(test, ranks) > 0)
        return true;
    return case_has_parts(test)
               ? fail(error, ERROR_USAGE, "sizes of under %d bytes a rank are left out",
                      PART_ALIGNMENT)
               : fail(error, ERROR_USAGE, "sizes below one element are left out");
}

double case_bus_factor(const struct collective_case *test, unsigned ranks)
{
    const double others = (double)(ranks - 1) / ranks;

    if (test->op == ALL_REDUCE)
        return 2 * others;
    return case_has_parts(test) || ranks == 1 ? others : 1;
}

struct case_layout case_layout_of(const struct collective_case *test, unsigned rank, unsigned ranks,
                                  uint64_t buffer_bytes)
{
    const uint64_t whole = test->size / format_of(test->type).bytes;
    const uint64_t count = case_has_parts(test) ? whole / ranks : whole;
    const uint64_t own_part = test->in_place ? test->size / ranks * rank : 0;
    struct case_layout layout = {
        rank, ranks, count, {0, whole}, {test->in_place ? 0 : buffer_bytes / 2, whole}};

    if (case_gathers(test))
        layout.input = (struct span){own_part, count};
    if (test->op == REDUCE_SCATTER || test->op == SCATTER)
        layout.output = (struct span){layout.output.offset + own_part, count};
    return layout;
}

bool case_next_exchange(const struct collective_case *test, const struct case_layout *layout,
                        struct exchange *exchange)
{
    const unsigned done = exchange->number, rank = layout->rank, ranks = layout->ranks;
    const unsigned distance = test->op == SEND_RECV ? 1 : done;
    const bool by_rank = test->op == ALL_TO_ALL; /* the others' parts lie in order of distance */
    const uint64_t first = exchange->first + exchange->count;

    if (done == (test->op == SEND_RECV ? 1 : ranks))
        return false;
    *exchange = (struct exchange){
        .number = done + 1,
        .to = by_rank ? done : (rank + distance) % ranks,
        .from = by_rank ? done : (rank + ranks - distance) % ranks,
        .first = first,
        .count = test->op == ALL_TO_ALL_V
                     ? unequal_part_bytes(test, distance, ranks) / format_of(test->type).bytes
                     : layout->count,
        .senders_first = by_rank ? rank * layout->count : first,
    };
    return true;
}

#define AT(member) offsetof(struct collective_case, member)

static const struct field fields[] = {
    {"op", FIELD_CHOICE, AT(op), .choices = collective_op_names},
    {"size", FIELD_COUNT, AT(size), .least = 1, .most = MOST_COLLECTIVE_BYTES},
    {"type", FIELD_CHOICE, AT(type), .choices = collective_type_names},
    {"in_place", FIELD_FLAG, .offset = AT(in_place)},
    {"graph", FIELD_FLAG, .offset = AT(graph)},
    {"spread", FIELD_REAL, AT(spread), .most = 1, .optional = true},
    {0},
};

json_t *case_to_json(const struct collective_case *test)
{
    json_t *object = fields_to_json(fields, test);

    if (test->op != ALL_TO_ALL_V)
        json_object_del(object, "spread");
    return object;
}

bool case_from_json(const json_t *object, struct collective_case *test, struct error *error)
{
    return fields_from_json(fields, object, test, error);
}
