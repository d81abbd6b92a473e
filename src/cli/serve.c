/* gpupath serve */
#include "base/units.h"
#include "bench/far_end/server.h"
#include "cli/key.h"
#include "cli/serve_perftest.h"
#include "cli/serve_ssh.h"
#include "cli/terminal.h"
#include "cli/test_command.h"
#include "gpu/device.h"
#include "peer/ssh_script.h"

struct serve_options {
    struct server_config server;
    double timeout_seconds;
    bool from_ssh;
    struct test_spec test;     /* where to listen, and the rest for --perftest */
    struct perftest_door door; /* for --perftest */
};

static bool option_gpu(const struct option *option, const char *argument, void *member,
                       struct error *error)
{
    return option_text(option, argument, member, error) && gpu_selector_check(argument, error);
}

#define AT(member) offsetof(struct serve_options, member)

static const struct option serve_options[] = {
    {0, "bind", "ADDRESS", option_text, AT(test.peer.host),
     .help = "listen on this address alone (default: every one, IPv4 and IPv6)"},
    {0, "once", NULL, option_flag, AT(server.once),
     .help = "exit after one connection, which is too few for check, --why and --baseline"},
    {0, "gpu", "GPU", option_gpu, AT(server.gpu),
     .help = "the GPU for a client that asks for one and names none (default: 0, or "
             "all for a collective); with --perftest, puts the buffer on it"},
    {0, "nccl", "PATH", option_text, AT(server.nccl),
     .help = "the NCCL for collectives and GIN, or its folder (default: pip's, or the system's)"},
    {0, SSH_SERVER_FLAG, NULL, option_flag, AT(from_ssh), .help = NULL},
    {0},
};

static const struct option limit_options[] = {
    {0, "max-memory", "SIZE", option_size, AT(server.most_bytes),
     .help = "the most that one test's buffers may take (default: half of the free memory, and at "
             "most 4G with --perftest)"},
    {0, "max-duration", "SECONDS", option_seconds, AT(server.most_seconds), .least = 0.1,
     .most = LONGEST_VISIT_SECONDS,
     .help = "the longest that one client's session may last (default: 60min)"},
    {0, "timeout", "SECONDS", option_seconds, AT(timeout_seconds), .least = 0.5, .most = 3600,
     .help = "the longest that a handshake may take, or a client be silent (default: 10)"},
    {0},
};

static void log_peer(const char *address, const char *outcome)
{
    terminal_say("%s: %s", address, outcome);
}

static void announce(const struct serve_options *options, const struct listener *listener)
{
    const struct server_config *config = &options->server;
    const union socket_address address = listener_address(listener);

    if (options->from_ssh)
        serve_ssh_announce(address_port(&address));
    else
        terminal_say("gpupath: listening on %s, with the key in %s; a client may have %s for %s",
                     address_text(&address).text, config->listener.key->origin,
                     phrase_size(server_most_bytes(config)).text,
                     phrase_seconds(config->most_seconds).text);
}

static bool serve(struct serve_options *options, const struct key *key, struct error *error)
{
    options->server.listener.host = options->test.peer.host;
    options->server.listener.port = peer_port(&options->test.peer);
    options->server.listener.key = key;

    struct listener *listener = listener_open(&options->server.listener, error);
    if (!listener)
        return false;
    announce(options, listener);

    bool ok = server_run(&options->server, listener, error);
    listener_close(listener);
    return ok;
}

/* Its one client is its owner, who reports for both, and may stay as long as it likes. */
static bool serve_ssh(struct serve_options *options, struct error *error)
{
    struct key key;

    options->server.listener.log = NULL;
    options->server.most_seconds = LONGEST_VISIT_SECONDS;

    const bool ok = serve_ssh_begin(options->server.listener.patience_ns, &key, error) &&
                    serve(options, &key, error);
    key_forget(&key);
    return ok || error->kind == ERROR_INTERRUPTED;
}

static enum exit_status run(const struct invocation *invocation)
{
    struct serve_options options = {

        .server = {.listener.log = log_peer, .most_seconds = 3600},
        .timeout_seconds = 10,
        .test = spec_new(TEST_SERVER),
    };
    const struct option_group groups[] = {
        {"Options", serve_options, &options},
        spec_group(NULL, OPTIONS_PEER, &options.test),
        {"Limits", limit_options, &options},
        {"With --perftest, which has no key", perftest_door_options, &options.door},
        spec_group("For perftest's clients, which send no settings before version 6.28",
                   OPTIONS_ROUTE, &options.test),
        spec_group(NULL, OPTIONS_TEST, &options.test),
        spec_group(NULL, OPTIONS_SHAPE, &options.test),
        spec_group(NULL, OPTIONS_NIC, &options.test),
        spec_group(NULL, OPTIONS_GPUS, &options.test),
        {0},
    };
    enum exit_status status;
    struct error error;
    struct key key;

    if (!peer_command_parse(invocation, groups, &options.test.peer, &status))
        return status;
    if (!serve_perftest_check(&options.test, &options.door, &error))
        return command_fail(&error);
    options.server.listener.patience_ns = ns_from_seconds(options.timeout_seconds);
    if (options.test.perftest)
        return serve_perftest(&options.server, &options.test, &options.door, &error)
                   ? EXIT_CLEAN
                   : command_fail(&error);
    if (options.from_ssh)
        return serve_ssh(&options, &error) ? EXIT_CLEAN : command_fail(&error);
    if (!key_load_or_make(options.test.peer.key_file, &key, &error))
        return command_fail(&error);
    key_announce(&key);
    status = serve(&options, &key, &error) ? EXIT_CLEAN : command_fail(&error);
    key_forget(&key);
    return status;
}

static const struct wording serve_wording[] = {
    {"perftest", "serve ib_write_bw and ib_write_lat instead, in clear text, on port 18515"},
    {"latency", "the client is ib_write_lat"},
    {"size", "the client's size (default: any up to 8M one way, else as perftest)"},
    {"all", "the client runs every size"},
    {"queues", "the client's number of queues (default: 1)"},
    {"bidirectional", "write back at the same time"},
    {"messages", "messages to write for each queue and size, with -b or --latency"},
    {"ib-port", "its port"},
    {"gid-index", "its GID; on InfiniBand, give it at both ends or at neither"},
    {"mtu", "the largest payload of a packet to offer (default: the port's)"},
    {"force", "also use a GPU or a port that others are using"},
    {"port", "the TCP port; 0 takes any free one (default: 18915, or 18515 with --perftest)"},
    {0},
};

const struct command serve_command = {
    .name = "serve",
    .operands = "",
    .summary = "run the server for tests between two hosts",
    .description =
        "Serves one client at a time, until Ctrl-C. The client describes each test, so no flags "
        "need match, and a GPU is opened only for a client that asks. Clients need the shared key, "
        "which the first run creates.",
    .examples = "  gpupath serve                     then, elsewhere: gpupath write THIS-HOST\n"
                "  gpupath serve --once -p 0         one client, on any free port, which is shown\n"
                "  gpupath serve --perftest          for one run of: ib_write_bw THIS-HOST\n",
    .wording = serve_wording,
    .statuses = "0 with --once or --perftest, if the client finished; 2 bad command line; 3 could "
                "not serve; "
                "130 interrupted.",
    .run = run,
};
