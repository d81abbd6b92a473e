/* gpupath doctor */
#include "cli/machine_source.h"

static enum exit_status run(const struct invocation *invocation)
{
    return machine_command_run(invocation, VIEW_SETTINGS);
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "judge this machine's settings, without traffic",
    .description =
        "Looks for what would slow or stop GPU, RDMA and NCCL traffic. It changes nothing\n"
        "and needs no root. Run it as the job runs: in its container, with its variables.\n",
    .examples = "  gpupath doctor                    this machine; exits with 1 on a fault\n"
                "  srun gpupath doctor               as a job would find it\n"
                "  gpupath doctor --from node.json   a snapshot\n",
    .run = run,
};
