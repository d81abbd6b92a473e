/* gpupath as all_reduce_perf, and the other programs of nccl-tests. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "bench/collective/case.h"
#include "bench/collective/node.h"
#include "cli/as/nccl_tests_output.h"
#include "cli/as/tool.h"
#include "gpu/identity.h"
#include "machine/describe.h"

#define DEFAULT_SIZE (32 * MIB)
#define DEFAULT_ITERATIONS 20
#define TIMEOUT_SECONDS 600 /* nccl-tests has none, and a large job is slow to connect */
#define OP_COUNT (ALL_TO_ALL_V + 1)

struct flags {
    struct test_spec spec;
    unsigned threads, gpus, checks, timeout, average;
    const char *json_path;
};

/* A number, which may have a fraction, and then only the first letter counts: 1.5G, 512KB. */
static bool option_bytes(const struct option *option, const char *argument, void *member,
                         struct error *error)
{
    static const char units[] = "KMG";
    char *end;
    double bytes = strtod(argument, &end);
    const char *unit = *end ? strchr(units, g_ascii_toupper(*end)) : NULL;

    (void)option;
    bytes *= unit ? (double)(KIB << 10 * (unit - units)) : 1;
    if ((*end && !unit) || !(bytes >= 1 && bytes <= (double)MOST_COLLECTIVE_BYTES))
        return fail(error, ERROR_USAGE, "'%s' is not a size from 1 to 1024G", argument);
    *(uint64_t *)member = (uint64_t)bytes;
    return true;
}

static bool option_type(const struct option *option, const char *argument, void *member,
                        struct error *error)
{
    const unsigned usual_types = BIT(NCCL_BFLOAT16 + 1) - 1; /* few GPUs have the two of 8 bits */

    *(unsigned *)member = strcmp(argument, "all") == 0 ? usual_types : 0;
    return *(unsigned *)member || option_choices(option, argument, member, error);
}

#define AT(member) offsetof(struct flags, member)
#define OFF ONLY("0"), .help = "only the default is supported"

static const struct option flags_table[] = {
    {'b', "minbytes", "SIZE", option_bytes, AT(spec.steps.first),
     .help = "the first size (default: 32M)"},
    {'e', "maxbytes", "SIZE", option_bytes, AT(spec.steps.last), .help = "the last (default: 32M)"},
    {'i', "stepbytes", "SIZE", option_bytes, AT(spec.steps.step),
     .help = "the step between sizes (default: 1M)"},
    {'f', "stepfactor", "N", option_count, AT(spec.steps.factor), .most = 1 << 20,
     .help = "or the factor between them"},
    {'g', "ngpus", "N", option_unsigned, AT(gpus), .least = 1, .most = MAX_NODE_RANKS,
     .help = "GPUs for each thread (default: 1)"},
    {'t', "nthreads", "N", option_unsigned, AT(threads), .least = 1, .most = MAX_NODE_RANKS,
     .help = "threads (default: 1); here every GPU has a process of its own"},
    {'n', "iters", "N", option_count, AT(spec.sampling.messages), .least = 1, .most = 1e9,
     .help = "collectives of each size (default: 20)"},
    {'w', "warmup_iters", "N", option_count, AT(spec.sampling.warm_up_messages), .most = 1e9,
     .help = "unmeasured ones before them (default: 1)"},
    {'c', "check", "N", option_unsigned, AT(checks), .most = 1,
     .help = "whether to check the results (default: 1)"},
    {'d', "datatype", "TYPE", option_type, AT(spec.types), .choices = collective_type_names,
     .help = "the element type; all means every type but the 8-bit floats (default: float)"},
    {'G', "cudagraph", "N", option_unsigned, AT(spec.graph_launches), .most = 1e6,
     .help = "capture the collectives in a graph, and launch it so often"},
    {'z', "blocking", "N", option_unsigned, AT(spec.blocking), .most = BLOCK_ALONE,
     .help = "wait for each collective (2), and then for the other ranks (1)"},
    {'a', "average", "N", option_unsigned, AT(average), .most = 3,
     .help = "the time is rank 0's (0), the mean (1, default), the least (2) or the most (3)"},
    {'T', "timeout", "SECONDS", option_unsigned, AT(timeout), .most = 86400,
     .help = "the longest wait for a rank, beyond what its work should take (default: 600)"},
    {'J', "output_file", "FILE", option_text, AT(json_path), .help = "also write JSON"},
    {'o', "op", "OP", ONLY("sum"), .help = "only the default is supported"},
    {'r', "root", "RANK", OFF},
    {'m', "agg_iters", "N", ONLY("1"), .help = "only the default is supported"},
    {'N', "run_cycles", "N", ONLY("1"), .help = "only the default is supported"},
    {'p', "parallel_init", "N", ONLY("0", "1"), .help = "the ranks always start together"},
    {'y', "stream_null", "N", OFF},
    {'C', "report_cputime", "N", OFF},
    {'S', "report_timestamps", "N", OFF},
    {'R', "local_register", "N", OFF},
    {'D', "device_implementation", "N", OFF},
    {'M', "memory", "N", OFF},
    {'u', "unalign", "N", OFF},
    {'I', "per_iter_timing", "N", OFF},
    {0},
};

static struct flags defaults_for(unsigned variant)
{
    struct flags flags = {stand_in_spec(TEST_COLLECTIVE), .threads = 1, .gpus = 1, .checks = 1,
                          .average = 1};
    struct test_spec *spec = &flags.spec;

    spec->op = (int)(variant % OP_COUNT);
    spec->placements = BIT(OUT_OF_PLACE) | BIT(IN_PLACE);
    spec->steps = (struct size_steps){DEFAULT_SIZE, DEFAULT_SIZE, .step = MIB};
    spec->sampling =
        (struct sampling){DEFAULT_ITERATIONS, .counts_warm_up = true, .warm_up_messages = 1};
    return flags;
}

static bool settle(struct flags *flags, struct error *error)
{
    static const enum rank_time times[] = {TIME_OF_FIRST, TIME_MEAN, TIME_LEAST, TIME_MOST};
    struct test_spec *spec = &flags->spec;

    spec->gpus_each = flags->threads * flags->gpus;
    spec->graph = spec->graph_launches > 0;
    spec->rank_time = times[flags->average];
    spec->verify = flags->checks ? VERIFY_FINAL_STATE : VERIFY_NONE;
    spec->timeout_seconds = flags->timeout ? flags->timeout : TIMEOUT_SECONDS;
    if (spec->steps.first > spec->steps.last)
        return fail(error, ERROR_USAGE, "-b is above -e");
    if (spec->graph && spec->blocking)
        return fail(error, ERROR_USAGE, "-z cannot wait within the graph of -G");
    return !flags->json_path || file_check_replaceable(flags->json_path, error);
}

static const char *variable(const char *name)
{
    return text_or_empty(getenv(name));
}

static bool choose_devices(struct test_spec *spec, struct error *error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    uint64_t first;

    if (!*variable("NCCL_TESTS_DEVICE"))
        return true;
    if (!parse_count(variable("NCCL_TESTS_DEVICE"), &first, error))
        return fail_within(error, "NCCL_TESTS_DEVICE");
    for (unsigned i = 0; i < spec->gpus_each; i++)
        g_string_append_printf(list, "%s%" PRIu64, i ? "," : "", first + i);
    spec->gpus = g_intern_string(list->str);
    return true;
}

static char *replaced(const char *text, const char *old, const char *new)
{
    g_auto(GStrv) parts = g_strsplit(text, old, -1);

    return g_strjoinv(new, parts);
}

/* The ranks' log comes to us, for the findings. Scripts that ask for it look where NCCL puts it. */
static void pass_log_on(struct test_spec *spec)
{
    const char *level = variable("NCCL_DEBUG");
    g_autofree char *pid = g_strdup_printf("%d", getpid());
    g_autofree char *with_host = replaced(variable("NCCL_DEBUG_FILE"), "%h", machine_name());
    g_autofree char *path = replaced(with_host, "%p", pid);

    if (g_ascii_strcasecmp(level, "INFO") != 0 && g_ascii_strcasecmp(level, "TRACE") != 0)
        return;
    spec->log_path = *path ? g_intern_string(path) : "/dev/stdout";
}

static bool read_alltoallv_variables(struct test_spec *spec, struct error *error)
{
    const char *spread = variable("NCCL_TESTS_ALLTOALLV_SPREAD");

    if (getenv("NCCL_TESTS_ALLTOALLV_MATRIX_FILE"))
        return fail(error, ERROR_USAGE, "gpupath cannot honour NCCL_TESTS_ALLTOALLV_MATRIX_FILE");
    if (strtol(variable("NCCL_TESTS_ALLTOALLV_PRINT_SUMMARY"), NULL, 10) != 0)
        return fail(error, ERROR_USAGE, "gpupath cannot honour NCCL_TESTS_ALLTOALLV_PRINT_SUMMARY");
    return !*spread || option_real(&(struct option){.most = 1}, spread, &spec->spread, error) ||
           fail_within(error, "NCCL_TESTS_ALLTOALLV_SPREAD");
}

static bool read_variables(struct test_spec *spec, struct error *error)
{
    if (*variable("NCCL_TESTS_SPLIT") || strtoul(variable("NCCL_TESTS_SPLIT_MASK"), NULL, 16) != 0)
        return fail(error, ERROR_USAGE,
                    "gpupath cannot honour NCCL_TESTS_SPLIT or NCCL_TESTS_SPLIT_MASK: all ranks "
                    "are one group");
    pass_log_on(spec);
    return choose_devices(spec, error) &&
           (spec->op != ALL_TO_ALL_V || read_alltoallv_variables(spec, error));
}

/* By nccl-tests' own rule, so that the average is over the same sizes. */
static void fit_memory(struct test_spec *spec)
{
    struct gpu_identity gpu;
    struct error told_later;
    struct launch launch;

    if (!gpu_find("0", &gpu, &told_later) ||
        !launcher_find(&spec->launcher, &spec->peer, &launch, &told_later))
        return;

    const uint64_t spared = MIN(round_up(gpu.memory_bytes, 16 * GIB) / 16, 4 * GIB) + GIB;
    const uint64_t most = (gpu.memory_bytes - spared) / (spec->verify == VERIFY_NONE ? 2 : 3);
    if (gpu.memory_bytes <= spared || spec->steps.last <= most || spec->steps.first > most)
        return;
    spec->steps.last = most;
    if (launch.rank == 0)
        printf("#\n# Reducing maxBytes to %" PRIu64 " due to memory limitation\n", most);
}

static bool run(struct stand_in *self, struct error *error)
{
    struct flags flags = defaults_for(self->variant);
    const struct option_group groups[] = {{"Flags", flags_table, &flags}, {0}};
    struct arguments arguments;
    struct error later;

    if (!stand_in_parse(self, groups, &arguments, error) || !settle(&flags, error) ||
        !read_variables(&flags.spec, error))
        return false;
    fit_memory(&flags.spec);

    struct nccl_tests_output output = {
        &flags.spec, &self->run.record,
        self->name,  flags.threads,
        flags.gpus,  .least_bandwidth = strtod(variable("NCCL_TESTS_MIN_BW"), NULL)};
    self->run.spec = flags.spec;
    self->show = nccl_tests_output_result;
    self->show_progress = nccl_tests_output_progress;
    self->printer = &output;

    const bool ok = stand_in_measure(self, error);
    return nccl_tests_output_finish(&output, ok ? NULL : error, flags.json_path,
                                    ok ? error : &later) &&
           ok;
}

/* By enum collective_op; and again as builds with MPI are often named. */
#define NAMES(end)                                                                                 \
    "all_reduce" end, "all_gather" end, "reduce_scatter" end, "broadcast" end, "reduce" end,       \
        "alltoall" end, "sendrecv" end, "gather" end, "scatter" end, "hypercube" end,              \
        "alltoallv" end

const struct tool nccl_tests_tool = {
    .names = (const char *const[]){NAMES("_perf"), NAMES("_perf_mpi"), NULL},
    .operands = "",
    .description = "Runs with the NCCL on the library path: alone, or as one job under mpirun or "
                   "srun, with no MPI build. It reads NCCL_TESTS_DEVICE, NCCL_TESTS_MIN_BW and "
                   "NCCL_TESTS_ALLTOALLV_SPREAD.",
    .examples = "  gpupath as all_reduce_perf -b 8 -e 128M -f 2 -g 8\n"
                "  srun -N2 --ntasks-per-node=8 gpupath as all_gather_perf -b 1G -e 8G -f 2\n",
    .run = run,
};
