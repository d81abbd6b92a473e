/* gpupath copy */
#include "cli/test_command.h"

static enum exit_status run_copy(const struct invocation *invocation)
{
    struct run run = test_run_new(spec_new(TEST_COPY));
    struct output output = {.baseline = &run.baseline};
    const struct option_group groups[] = {
        spec_group("What to measure (most options take a list, as in --dir h2d,d2h)", OPTIONS_TEST,
                   &run.spec),
        spec_group("Memory", OPTIONS_MEMORY, &run.spec),
        spec_group("Several GPUs", OPTIONS_GPUS, &run.spec),
        BASELINE_OPTIONS(&run.baseline),
        {"Output", output_options, &output},
        {0},
    };
    struct arguments arguments;
    enum exit_status status;

    if (!command_parse(invocation, groups, &arguments, &status))
        return status;
    return test_command_run(invocation, &run, &output);
}

static const struct wording copy_wording[] = {
    {"size", "a size, a list or a doubling range: 64M, 4K,1M or 1K:1G (default: 128M with the "
             "host, 256M with peers, 1G within a GPU, 8 for latency)"},
    {"all", "every power of two from 1 KiB to 512 MiB; for latency, 8 B to 1 MiB"},
    {"latency",
     "time single one-way transfers: a small copy (ce), and a kernel's dependent loads (sm)"},
    {"why", "also run experiments that find each result's bottleneck"},
    {"verify", "check the buffers at the end (default), every single copy, or only a short "
               "transfer before the test"},
    {"timeout", "longest wait for copies, beyond 2 s for each GB (default: 10)"},
    {"force", "also use GPUs that others are using"},
    {"messages", "copies in one sample"},
    {0},
};

const struct command copy_command = {
    .name = "copy",
    .operands = "",
    .summary = "copies to, from, within and between GPUs",
    .description =
        "Measures copies between the host and each GPU, one way and both at once, within each "
        "GPU and between GPUs, and verifies the bytes.",
    .examples = "  gpupath copy                          everything that applies here\n"
                "  gpupath copy --dir h2d -a             how large a copy must be\n"
                "  gpupath copy --small                  what batching gains\n"
                "  gpupath copy --dir h2d --numa all     every NUMA node to every GPU\n"
                "  gpupath copy --dir peer --latency     latency between GPUs\n",
    .wording = copy_wording,
    .run = run_copy,
};
