/* gpupath collective */
#include <string.h>

#include "bench/collective/rank.h"
#include "cli/test_command.h"

static bool choose_op(const char *word, int *op, struct error *error)
{
    const struct option option = {.choices = collective_op_names};

    if (word)
        return option_choice(&option, word, op, error);
    error_set(error, ERROR_USAGE, "name a collective, such as all-reduce");
    return fail_with_fix(error, "see gpupath collective --help");
}

static enum exit_status run_collective(const struct invocation *invocation)
{
    struct run run = test_run_new(spec_new(TEST_COLLECTIVE));
    struct output output = {.baseline = &run.baseline};
    const struct option_group groups[] = {
        spec_group("What to measure", OPTIONS_TEST, &run.spec),
        spec_group("Ranks", OPTIONS_GPUS, &run.spec),
        spec_group("With HOST, or under a launcher", OPTIONS_PEER, &run.spec),
        spec_group(NULL, OPTIONS_LAUNCHER, &run.spec),
        BASELINE_OPTIONS(&run.baseline),
        {"Output", output_options, &output},
        {0},
    };
    char *const *words = invocation->words;
    struct arguments arguments;
    enum exit_status status;
    struct error error;

    if (words[0] && strcmp(words[0], RANK_FLAG) == 0 && words[1])
        return rank_serve(words[1], &error) ? EXIT_CLEAN : command_fail(&error);
    if (!peer_command_parse_all(invocation, groups, &arguments, &status))
        return status;
    if (!output_check_private_file(&output, "--log", run.spec.log_path, &error) ||
        !choose_op(arguments.operands[0], &run.spec.op, &error))
        return command_fail(&error);
    run.spec.peer.host = arguments.operands[1];
    return test_command_run(invocation, &run, &output);
}

static const struct wording collective_wording[] = {
    {"size", "a size, a list or a doubling range: 1G, 4K,1M or 8:8G (default: 256M)"},
    {"all", "every power of two from 8 B to 1 GiB"},
    {"verify",
     "check the result at the end (default), after every collective, or only before the test"},
    {"gpu", "the GPUs, by index, PCI address or UUID, or all (default: all; under a launcher, one "
            "for each "
            "process)"},
    {"messages", "collectives in one sample"},
    {"port",
     "the server's TCP port (default: 18915), or rank 0's (default: one from 18916 to 19015)"},
    {0},
};

const struct command collective_command = {
    .name = "collective",
    .operands = "OP [HOST]",
    .most_operands = 2,
    .first_operands = collective_op_names,
    .summary = "NCCL collectives, and the transport that NCCL chose",
    .description =
        "OP is all-reduce, all-gather, reduce-scatter, broadcast, reduce, all-to-all, "
        "send-recv, gather, scatter, hypercube or all-to-all-v. It runs with your own NCCL on all "
        "GPUs here, on those of a HOST that runs gpupath serve as well, or on all ranks of mpirun, "
        "srun or torchrun. Every rank's result is verified, and NCCL's log is read for the "
        "findings.",
    .examples = "  gpupath collective all-reduce                 all GPUs of this machine\n"
                "  gpupath collective all-gather -s 8:8G         a sweep of sizes\n"
                "  gpupath collective all-reduce node2 --try     two hosts; find better settings\n"
                "  gpupath collective reduce --baseline a.json   the same again, compared\n"
                "  srun -N4 --ntasks-per-node=8 gpupath collective all-to-all\n",
    .wording = collective_wording,
    .run = run_collective,
};
