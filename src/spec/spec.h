/*
 * The one description of a test. Options fill it, a test resolves what they left open, the control
 * channel carries it, the record stores it as `params`, --baseline reads it back and experiments
 * vary it. All of those go by the table in options.c.
 */
#pragma once

#include "base/units.h"
#include "peer/launcher.h"
#include "rdma/poster.h"
#include "spec/axes.h"
#include "spec/like.h"
#include "spec/nics.h"

/* A bit for each, so that an option can name all the tests that take it. */
enum test_kind {
    TEST_RDMA = 1 << 0, /* write, read, send or atomic */
    TEST_COPY = 1 << 1,
    TEST_COLLECTIVE = 1 << 2,
    TEST_CLUSTER = 1 << 3,
    TEST_CHECK = 1 << 4,
    TEST_SERVER = 1 << 5, /* what a server expects of perftest's clients, which do not all say */
};

#define NOT_CHOSEN (-1)
#define BURST_NOT_CHOSEN (UINT32_MAX - 1)
#define EVERY_NODE (-2)
#define ALL_GPUS "all"

/* The sizes of -a for RDMA, which are perftest's. */
#define RDMA_SWEEP_FROM 2
#define RDMA_SWEEP_TO (8 * MIB)

/* Each is 0 if not chosen. With none, sampling goes on until the median is steady. */
struct sampling {
    uint64_t messages; /* for each queue, in each sample */
    double seconds;    /* in all */
    unsigned samples;
    double sample_seconds; /* for gpupath's own brief runs: the most that a sample takes */
    double margin_seconds; /* with perftest: what goes uncounted at each end of `seconds` */
    bool counts_warm_up;   /* the warm-up is of so many messages, which may be none: */
    uint64_t warm_up_messages;
};

/* Sizes that grow by a factor above 1, or else by a step. There are none if `last` is 0. */
struct size_steps {
    uint64_t first, last, factor, step;
};

/* Which of the ranks' times is a collective's. */
enum rank_time {
    TIME_MEAN,
    TIME_OF_FIRST,
    TIME_LEAST,
    TIME_MOST,
};

/* What a rank does after each collective, on the clock. */
enum blocking {
    BLOCK_NEVER,
    BLOCK_AND_MEET, /* it waits for the collective, and then for the other ranks */
    BLOCK_ALONE,
};

enum verify_mode {
    VERIFY_FINAL_STATE,
    VERIFY_ALL,
    VERIFY_NONE,
};

/* By mode, ending in NULL. */
extern const char *const verify_mode_names[];

/* What is left open is NOT_CHOSEN in an int, and otherwise 0 or NULL. Text is borrowed. */
struct test_spec {
    enum test_kind test;

    /* What to measure. */
    struct size_list sizes;
    bool all_sizes, latency, both_ways;
    int verify; /* enum verify_mode */
    struct sampling sampling;
    double timeout_seconds;
    double bytes_per_second; /* a cap on each way */

    /*
     * `gpupath as`: it measures all that the old tool would, by that tool's method where the two
     * differ, and nothing besides.
     */
    bool stands_in;

    /* What to measure afterwards. */
    bool why;          /* the experiments that name the bottleneck */
    bool with_compute; /* the same beside a compute-bound and a memory-bound kernel */
    bool cpu_too;      /* the same posted by the CPU */
    bool gin_too;      /* the same posted through NCCL's device API */
    bool tries;        /* the settings of NCCL that the findings suggest */

    /* Where. */
    struct peer_options peer;
    struct launcher_options launcher;
    const char *gpu, *peer_gpu;   /* one selector */
    const char *gpus, *peer_gpus; /* selectors between commas, or ALL_GPUS */
    struct nic_options nic;
    bool force; /* use GPUs and ports that are busy */

    /* RDMA: the route. */
    enum operation operation;
    const char *via;
    int poster;               /* enum poster_kind */
    int gin;                  /* enum gin_backend */
    int memory, peer_memory;  /* enum memory_kind */
    bool perftest;            /* the peer is ib_write_bw or ib_write_lat */
    bool in_gigabits;         /* that peer runs with --report_gbits */
    bool listens;             /* that peer is the client */
    bool reversed;            /* and the server posts, with --reversed */
    bool endless;             /* --run_infinitely: samples of sampling.seconds until Ctrl-C */
    bool seeks_peak;          /* the fastest stretch of a run, as perftest finds it */
    const char *registration; /* the only way in which GPU memory may be registered, or NULL */
    bool relayed;             /* a default route stays with the relay, and never goes direct */
    bool keeps_time;          /* a crawling path gets less in flight, so that samples end on time */

    /* RDMA: the shape. */
    int style;  /* enum post_style */
    int rings;  /* enum memory_kind */
    int signal; /* bool */
    int like;   /* enum program */
    unsigned queues, depth, batch, threads, relay_threads, relay_sms;
    unsigned cq_mod; /* the CPU asks for a completion after so many, and not for each batch */
    unsigned burst;  /* 0 for none, or BURST_NOT_CHOSEN */
    struct dispatch dispatch;

    /* RDMA: what no option says, and resolving does. */
    int latency_kind; /* enum latency_kind */
    int peer_poster;  /* enum poster_kind, where the peer posts */
    unsigned rails;   /* NICs at each end, or 1 */
    unsigned slots;   /* for each queue's messages */

    /* Copies. */
    unsigned chosen[AXIS_COUNT]; /* a BIT for each value */
    bool small;
    int numa; /* a node, or EVERY_NODE */
    uint64_t buffer_bytes;
    bool no_affinity;  /* host buffers and the thread stay where the system puts them */
    bool duplex_reads; /* both GPUs of a two-way pair read, and do not write */

    /* Collectives. */
    int op;                     /* enum collective_op */
    unsigned types, placements; /* a BIT for each */
    bool graph, share_gpus;
    struct size_steps steps; /* in place of `sizes`, which hold fewer */
    unsigned gpus_each;      /* of each process, where `gpus` names none */
    unsigned graph_launches; /* of each sample's graph, if more than one */
    unsigned blocking;       /* enum blocking */
    unsigned rank_time;      /* enum rank_time */
    double spread;           /* of ALL_TO_ALL_V: 0 for equal parts, up to 1 for parts by distance */
    const char *library, *log_path;

    /* A cluster. */
    const char *interface; /* on whose address this node is reached */
    unsigned rounds;
    unsigned patterns; /* a BIT for each enum traffic_pattern */
    bool yes;          /* load the fabric without asking */

    /* A check. */
    const char *expect; /* a file, which a cluster takes too */
    double most_seconds;
};

/* With nothing chosen. */
struct test_spec spec_new(enum test_kind test);
struct test_spec spec_for_rdma(enum operation operation);

/* The name of the command, which is also that of its results. */
const char *spec_test_name(const struct test_spec *spec);

/* Refuses what no kind of test allows, such as -n with -D. */
bool spec_check_common(const struct test_spec *spec, struct error *error);

/* For a spec of one size, as every resolved one is. */
static inline uint64_t spec_size(const struct test_spec *spec)
{
    return spec->sizes.bytes[0];
}

void spec_set_size(struct test_spec *spec, uint64_t size);

static inline enum verify_mode spec_verify(const struct test_spec *spec)
{
    return spec->verify == NOT_CHOSEN ? VERIFY_FINAL_STATE : (enum verify_mode)spec->verify;
}

/* NULL for all of them. */
const char *spec_listed_gpus(const struct test_spec *spec);
