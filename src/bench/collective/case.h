/* One collective of one size, with the arithmetic that nccl-tests defines for it. */
#pragma once

#include "base/json.h"
#include "gpu/nccl.h"
#include "spec/axes.h"

#define ROOT_RANK 0
#define MOST_COLLECTIVE_BYTES (1024 * GIB)

/* A graph holds all the collectives of a sample. */
#define MOST_IN_GRAPH 10000

struct collective_case {
    enum collective_op op;
    enum nccl_type type;
    uint64_t size; /* of the larger of a rank's input and output */
    bool in_place, graph;
    double spread; /* as in struct test_spec */
};

struct number_format {
    unsigned bytes;
    unsigned mantissa_bits; /* 0 for an integer */
};

struct number_format format_of(enum nccl_type type);

bool case_reduces(const struct collective_case *test);

/* Whether the output is one part from each rank, in their order. */
bool case_gathers(const struct collective_case *test);

/* Whether it is sends and receives that run all at once, as `struct exchange` gives them. */
bool case_exchanges(const struct collective_case *test);

/* Whether each rank gives or gets one part of the size. */
bool case_has_parts(const struct collective_case *test);

/* Rounded down to whole elements, and where ranks have a part each, to parts of 16 bytes. */
uint64_t case_fitted_size(const struct collective_case *test, unsigned ranks);

/* The size, less what is lost by rounding unequal parts down to 16 bytes each. */
uint64_t case_moved_bytes(const struct collective_case *test, unsigned ranks);

/* Whether it is an exchange in place, whose result NCCL leaves undefined. */
bool case_overwrites_input(const struct collective_case *test);

/* Fails for a case that can run, but shows nothing. nccl-tests times those too. */
bool case_check_placement(const struct collective_case *test, unsigned ranks, struct error *error);

/* Fails with the reason why it cannot run. */
bool case_check(const struct collective_case *test, unsigned ranks, struct error *error);

/* Bus bandwidth over algorithm bandwidth. With one rank no link is used, and it is 0. */
double case_bus_factor(const struct collective_case *test, unsigned ranks);

/* Where one rank's data lies in a buffer that has room for two of the size. */
struct case_layout {
    unsigned rank, ranks;
    uint64_t count; /* of elements, as NCCL is told it */
    struct span {
        uint64_t offset; /* in bytes */
        uint64_t count;
    } input, output;
};

struct case_layout case_layout_of(const struct collective_case *test, unsigned rank, unsigned ranks,
                                  uint64_t buffer_bytes);

/* One send and one receive, of equally many elements, at the same place in input and output. */
struct exchange {
    unsigned number; /* from 1 */
    unsigned to, from;
    uint64_t first, count;  /* which may be 0 */
    uint64_t senders_first; /* where in its own input `from` has what it sends */
};

/* Goes from an exchange of all zeros to a rank's first, and so on. False after the last. */
bool case_next_exchange(const struct collective_case *test, const struct case_layout *layout,
                        struct exchange *exchange);

json_t *case_to_json(const struct collective_case *test);
bool case_from_json(const json_t *object, struct collective_case *test, struct error *error);
