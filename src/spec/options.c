#include "spec/options.h"

#include <glib.h>
#include <string.h>

#include "gpu/nccl.h"
#include "peer/key.h"
#include "record/matrix.h"
#include "spec/gin.h"

#define LAST_NODE 1023

#define SPEC_OF(pointer, member) CONTAINER_OF(pointer, struct test_spec, member)

/* perftest's way to put the buffer on a GPU. */
static bool use_cuda(const struct option *option, const char *argument, void *member,
                     struct error *error)
{
    SPEC_OF(member, gpu)->memory = MEMORY_GPU;
    return option_text(option, argument, member, error);
}

static const char *const cluster_posters[] = {"gpu", "cpu", NULL};

/* Several take their turns in the order of their values. */
bool option_posters(const struct option *option, const char *argument, void *member,
                    struct error *error)
{
    struct test_spec *spec = SPEC_OF(member, poster);
    unsigned posters = 0;

    if (!option_choices(option, argument, &posters, error))
        return false;
    spec->poster = __builtin_ctz(posters);
    spec->cpu_too = spec->poster != POSTER_CPU && posters & BIT(POSTER_CPU);
    spec->gin_too = spec->poster != POSTER_GIN && posters & BIT(POSTER_GIN);
    return true;
}

/* The row's `least` is the value. */
bool option_switch(const struct option *option, const char *argument, void *member,
                   struct error *error)
{
    (void)argument, (void)error;
    *(int *)member = option->least > 0;
    return true;
}

bool option_node(const struct option *option, const char *argument, void *member,
                 struct error *error)
{
    uint64_t node;

    (void)option;
    if (strcmp(argument, "all") == 0)
        *(int *)member = EVERY_NODE;
    else if (parse_count(argument, &node, error) && node <= LAST_NODE)
        *(int *)member = (int)node;
    else
        return fail(error, ERROR_USAGE, "'%s' is neither a node's number nor all", argument);
    return true;
}

static bool option_nics(const struct option *option, const char *argument, void *member,
                        struct error *error)
{
    (void)option;
    return nic_list_parse(argument, member, error);
}

#define RDMA TEST_RDMA
#define COPY TEST_COPY
#define COLLECTIVE TEST_COLLECTIVE
#define CLUSTER TEST_CLUSTER
#define CHECK TEST_CHECK
#define SERVER TEST_SERVER

#define STORED PARAM_STORED
#define REPEATED PARAM_REPEATED
#define KEPT (PARAM_STORED | PARAM_REPEATED)
#define SENT PARAM_SENT
#define SHARED PARAM_SHARED

/* A row's member, and the tests that take it. A command may reword its help. */
#define AT(member, takers)                                                                         \
    offsetof(struct test_spec, member), .size = sizeof(__typeof__((struct test_spec){0}.member)),  \
                                        .tests = (takers)
#define PARAM(name, where) .param = (name), .uses = (where)

static const struct option route[] = {
    {0, "post", "LIST", option_posters, AT(poster, RDMA), PARAM("post", KEPT | SENT),
     .choices = poster_kind_names,
     .help = "who posts. gpu: a kernel, through GPUNetIO (default, if there is a GPU); cpu: the "
             "CPU; gin: a kernel, through NCCL's device API. A list such as gpu,cpu compares them"},
    {0, "gin", "BACKEND", option_choice, AT(gin, RDMA), PARAM("gin", KEPT | SENT),
     .choices = gin_backend_names,
     .help = "the GIN back end, for --post gin (default: NCCL's choice)"},
    {0, "post", "POSTER", option_choice, AT(poster, CLUSTER), PARAM("post", SHARED),
     .choices = cluster_posters,
     .help = "a kernel posts (default, if most nodes have a GPU), or the CPU"},
    {0, "via", "TRANSPORT", option_text, AT(via, RDMA | CLUSTER),
     PARAM("via", KEPT | SENT | SHARED),
     .help =
         "mlx5: a ConnectX, driven by the kernel itself (default for write HOST, where that "
         "works); "
         "verbs: any RDMA NIC (default with HOST or -d); tcp: sockets; local: no NIC, the GPU or "
         "memcpy moves the bytes (default otherwise); null: no transfer, to time the posting "
         "alone"},
    {0, "mem", "MEMORY", option_choice, AT(memory, RDMA | CLUSTER), PARAM("memory", SENT | SHARED),
     .choices = memory_kind_names,
     .help = "where this end's buffer is (default: gpu, if there is one)"},
    {0, "peer-mem", "MEMORY", option_choice, AT(peer_memory, RDMA | CLUSTER),
     PARAM("peer_memory", SENT | SHARED), .choices = memory_kind_names,
     .help = "where the other end's buffer is (default: host)"},
    {0, "gpu", "GPU", option_text, AT(gpu, RDMA | CLUSTER),
     .help = "the GPU, by index, PCI address or UUID (default: 0)"},
    {0, "peer-gpu", "GPU", option_text, AT(peer_gpu, RDMA), .help = "the server's GPU"},
    {0, "use_cuda", "GPU", use_cuda, AT(gpu, RDMA), .help = "the same as --gpu GPU --mem gpu"},
    {0, "perftest", NULL, option_flag, AT(perftest, RDMA | SERVER),
     .help = "test against perftest's ib_write_bw or ib_write_lat on HOST (default port: 18515); "
             "not encrypted, and the bytes are not verified"},
    {0},
};

static const struct option test[] = {
    {0, "dir", "LIST", option_choices, AT(chosen[AXIS_DIR], COPY), PARAM("dir", KEPT),
     .choices = copy_dir_names,
     .help = "host to GPU, GPU to host, both at once, within a GPU, between GPUs (default: all "
             "that apply)"},
    {0, "engine", "LIST", option_choices, AT(chosen[AXIS_ENGINE], COPY), PARAM("engine", KEPT),
     .choices = copy_engine_names, .help = "the copy engines, or a kernel (default: both)"},
    {'s', "size", "SIZES", option_sizes, AT(sizes, RDMA | COPY | COLLECTIVE),
     PARAM("size", KEPT | SENT),
     .help =
         "a size, a list or a doubling range: 64K, 8,4K or 8:8M (default: 64K, or 8 for latency)"},
    {'s', "size", "SIZE", option_sizes, AT(sizes, CLUSTER | SERVER), PARAM("size", SHARED),
     .help = "the message size (default: 64K)"},
    {'a', "all", NULL, option_flag, AT(all_sizes, RDMA | COPY | COLLECTIVE | SERVER),
     .help = "every power of two from 2 B to 8 MiB"},
    {0, "small", NULL, option_flag, AT(small, COPY),
     .help = "many small copies to and from the host, with one call each and in batches"},
    {0, "calls", "LIST", option_choices, AT(chosen[AXIS_CALLS], COPY), PARAM("calls", KEPT),
     .choices = copy_calls_names,
     .help = "ahead: queue the copies before the clock starts (default); each or batch: time the "
             "API calls too, with one call for each copy or batch (copy engines only)"},
    {0, "batch", "N", option_unsigned, AT(batch, COPY), PARAM("batch", KEPT), .least = 1,
     .most = COPY_MAX_BATCH, .help = "copies in a batch (default: 128)"},
    {0, "type", "LIST", option_choices, AT(types, COLLECTIVE), PARAM("type", KEPT),
     .choices = collective_type_names,
     .help = "the element type: int8, uint8, int32, uint32, int64, uint64, half, float "
             "(default), double, bfloat16, f8e4m3 or f8e5m2"},
    {0, "placement", "LIST", option_choices, AT(placements, COLLECTIVE), .choices = placement_names,
     .help = "whether the result goes to a buffer of its own (default: out-of-place)"},
    {0, "graph", NULL, option_flag, AT(graph, COLLECTIVE), PARAM("graph", KEPT),
     .help = "capture each sample's collectives in a CUDA graph, and time its launch"},
    {0, "try", NULL, option_flag, AT(tries, COLLECTIVE),
     .help = "then measure the settings that the findings suggest, and print those that help"},
    {0, "latency", NULL, option_flag, AT(latency, RDMA | COPY | SERVER), PARAM("latency", REPEATED),
     .help = "time single messages: post to completion, and a ping-pong's round trip"},
    {0, "latency", NULL, option_flag, AT(latency, CLUSTER), PARAM("latency", SHARED),
     .help = "time single messages, from post to completion"},
    {'b', "bidirectional", NULL, option_flag, AT(both_ways, RDMA | CLUSTER | SERVER),
     PARAM("bidirectional", KEPT | SENT | SHARED),
     .help = "both ends post at once; the result is the sum while both are running"},
    {0, "rate", "RATE", option_rate, AT(bytes_per_second, RDMA | CLUSTER),
     PARAM("rate", KEPT | SENT | SHARED),
     .help = "limit the bandwidth in each direction, such as 10Gb/s, on a shared fabric"},
    {0, "why", NULL, option_flag, AT(why, RDMA | COPY),
     .help = "also run experiments that find the bottleneck, and the fewest threads and SMs that "
             "reach the same rate"},
    {0, "with-compute", NULL, option_flag, AT(with_compute, RDMA),
     .help = "also post while a compute-bound or a memory-bound kernel runs, and show how much "
             "each slows the other"},
    {0, "verify", "MODE", option_choice, AT(verify, RDMA | COPY | COLLECTIVE),
     PARAM("verify", KEPT), .choices = verify_mode_names,
     .help = "check the buffers at the end (default), every single message, or only a short "
             "transfer before the test"},
    {0, "timeout", "SECONDS", option_seconds, AT(timeout_seconds, RDMA | COPY),
     PARAM("timeout", SENT), .least = 0.01, .most = 3600,
     .help = "longest wait for a completion, or for a silent server (default: 10)"},
    {0, "timeout", "SECONDS", option_seconds, AT(timeout_seconds, COLLECTIVE), .least = 0.5,
     .most = 86400,
     .help = "longest wait for a rank, beyond what its work should take (default: 60)"},
    {0, "timeout", "SECONDS", option_seconds, AT(timeout_seconds, CLUSTER), .least = 0.5,
     .most = 3600, .help = "longest wait for a completion, or for a silent rank (default: 10)"},
    {'n', "messages", "N", option_count, AT(sampling.messages, RDMA | COPY | COLLECTIVE | SERVER),
     PARAM("messages", REPEATED), .least = 1, .most = 1e12,
     .help = "messages for each queue in one sample"},
    {'D', "duration", "SECONDS", option_seconds, AT(sampling.seconds, RDMA | COPY | COLLECTIVE),
     PARAM("duration", REPEATED), .least = 0.001, .most = 604800,
     .help = "time for each size, with a sample each second"},
    {'D', "duration", "SECONDS", option_seconds, AT(sampling.seconds, CLUSTER),
     PARAM("duration", SHARED), .least = 0.001, .most = 86400,
     .help = "the time for each direction of each pair (default: 0.3)"},
    {'D', "duration", "SECONDS", option_seconds, AT(sampling.seconds, SERVER), .least = 1,
     .most = 604800, .help = "how long to write, in place of -n"},
    {0, "samples", "N", option_unsigned, AT(sampling.samples, RDMA | COPY | COLLECTIVE),
     PARAM("samples", REPEATED), .least = 1, .most = 100000,
     .help = "how many samples to take (default: until the median is steady)"},
    {0, "report_gbits", NULL, option_flag, AT(in_gigabits, SERVER),
     .help = "with -b, send our result in Gb/s, as the client shows it"},
    {'F', "CPU-freq", NULL, option_ignored, .tests = RDMA | SERVER},
    {0, "expect", "FILE", option_text, AT(expect, CHECK | CLUSTER),
     .help = "fail unless this machine meets the expectations in FILE, or matches the record of a "
             "good node"},
    {0, "max-duration", "SECONDS", option_seconds, AT(most_seconds, CHECK), .least = 1,
     .most = 3600, .help = "the time limit (default: 10, and more with many devices or a HOST)"},
    {0},
};

static const struct option shape[] = {
    {'q', "queues", "N", option_unsigned, AT(queues, RDMA | CLUSTER | SERVER),
     PARAM("queues", KEPT | SENT | SHARED), .least = 1, .most = MAX_QPS,
     .help = "queues that run at once"},
    {'t', "depth", "N", option_unsigned, AT(depth, RDMA | CLUSTER),
     PARAM("depth", KEPT | SENT | SHARED), .least = 1, .most = MAX_DEPTH,
     .help = "requests in flight on each queue"},
    {0, "batch", "N", option_unsigned, AT(batch, RDMA | CLUSTER),
     PARAM("batch", KEPT | SENT | SHARED), .least = 1, .most = MAX_DEPTH,
     .help = "requests for each doorbell"},
    {0, "threads", "N", option_unsigned, AT(threads, RDMA | CLUSTER),
     PARAM("threads", KEPT | SENT | SHARED), .least = 1, .most = POST_MAX_THREADS,
     .help =
         "threads that build requests: per queue with --post gpu, and in total with --post cpu"},
    {0, "signal", NULL, option_switch, AT(signal, RDMA), PARAM("signal", KEPT | SENT), .least = 1,
     .help = "follow each batch or burst with an atomic add, which the receiver waits on"},
    {0, "no-signal", NULL, option_switch, AT(signal, RDMA),
     .help = "leave out the signals of --like"},
    {0, "burst", "N", option_unsigned, AT(burst, RDMA), PARAM("burst", KEPT | SENT),
     .most = MAX_QPS * MAX_DEPTH,
     .help =
         "post N messages over all queues, wait for them all, and repeat; 0 for a steady stream"},
    {0, "style", "STYLE", option_choice, AT(style, RDMA | CLUSTER),
     PARAM("style", KEPT | SENT | SHARED), .choices = post_style_names,
     .help = "the tuned kernel (default), or GPUNetIO's put as applications call it"},
    {0, "rings", "MEMORY", option_choice, AT(rings, RDMA | CLUSTER),
     PARAM("rings", KEPT | SENT | SHARED), .choices = memory_kind_names,
     .help = "where a kernel's send and completion queues are kept (default: the faster for each "
             "size)"},
    {0, "relay-sms", "N", option_unsigned, AT(relay_sms, RDMA), PARAM("relay_sms", KEPT),
     .least = 1, .most = MAX_QPS,
     .help = "SMs for the relay, which executes the requests in place of a NIC, with --rings gpu"},
    {0, "relay-threads", "N", option_unsigned, AT(relay_threads, RDMA | CLUSTER),
     PARAM("relay_threads", KEPT | SENT | SHARED), .least = 1, .most = MAX_QPS,
     .help = "CPU threads for the relay, with --rings host"},
    {0},
};

static const struct option application[] = {
    {0, "like", "PROGRAM", option_choice, AT(like, RDMA), PARAM("like", KEPT),
     .choices = program_names,
     .help = "post as in GPUNetIO's write_bw, NVSHMEM's IBGDA or DeepEP's low-latency "
             "dispatch"},
    {0, "tokens", "N", option_unsigned, AT(dispatch.tokens, RDMA), PARAM("tokens", KEPT),
     .least = 1, .most = 65536, .help = "tokens in a dispatch of --like deepep (default: 128)"},
    {0, "hidden", "N", option_unsigned, AT(dispatch.hidden, RDMA), PARAM("hidden", KEPT),
     .least = 128, .most = 1 << 20, .help = "channels in a token, sent as FP8 (default: 7168)"},
    {0, "experts", "N", option_unsigned, AT(dispatch.experts, RDMA), PARAM("experts", KEPT),
     .least = 1, .most = MAX_QPS, .help = "experts, each with a queue (default: 288)"},
    {0, "top-k", "N", option_unsigned, AT(dispatch.top_k, RDMA), PARAM("top_k", KEPT), .least = 1,
     .most = 64, .help = "experts that each token goes to (default: 8)"},
    {0},
};

static const struct option peer[] = {
    {0, "ssh", NULL, option_flag, AT(peer.ssh, RDMA | COLLECTIVE | CHECK),
     .help = "start the server on HOST through ssh, with a one-time key and your NCCL variables"},
    {0, "ssh-copy", NULL, option_flag, AT(peer.ssh_copy, RDMA | COLLECTIVE | CHECK),
     .help =
         "like --ssh, but copy this program to HOST first, so that it needs no installation there"},
    {'p', "port", "PORT", option_unsigned, AT(peer.port, ~COPY), .most = UINT16_MAX,
     .help = "the server's TCP port (default: 18915, or any free one with --ssh)"},
    {0, "key-file", "FILE", option_text, AT(peer.key_file, ~COPY),
     .help = "the shared key (default: the one in " KEY_VARIABLE ", else ~/.config/gpupath/key)"},
    {0},
};

static const struct option launcher[] = {
    {0, "rank", "N", option_unsigned, AT(launcher.rank, COLLECTIVE | CLUSTER),
     .most = MAX_RANKS - 1, .help = "this process's rank, from 0 (default: the launcher's)"},
    {0, "ranks", "N", option_unsigned, AT(launcher.ranks, COLLECTIVE | CLUSTER), .least = 1,
     .most = MAX_RANKS, .help = "the number of ranks in the job (default: the launcher's)"},
    {0, "leader", "HOST", option_text, AT(launcher.leader, COLLECTIVE | CLUSTER),
     .help = "where rank 0 runs (default: found through PMIx, or the launcher's variables)"},
    {0, "join-timeout", "SECONDS", option_seconds, AT(launcher.join_seconds, COLLECTIVE | CLUSTER),
     .least = 0.1, .most = 86400,
     .help = "the longest that ranks wait for each other at the start (default: 2min)"},
    {0},
};

/* None is repeated: they are the machine's to settle, so that a change in them shows. */
static const struct option nic[] = {
    {'d', "device", "NICS", option_nics, AT(nic.devices, RDMA | CLUSTER),
     .help = "the NIC, or several that run at once, such as mlx5_0,mlx5_1; without HOST, the test "
             "loops back through it"},
    {'d', "device", "NIC", option_nics, AT(nic.devices, SERVER),
     .help = "the NIC (default: the fastest, preferring one on the client's subnet)"},
    {0, "peer-device", "NICS", option_nics, AT(nic.peer_devices, RDMA | CLUSTER),
     .help = "the other end's NICs; NAME:2 names a port"},
    {'i', "ib-port", "N", option_unsigned, AT(nic.port, RDMA | CLUSTER | SERVER), .least = 1,
     .most = MAX_NIC_PORT, .help = "the port of this end's device"},
    {'x', "gid-index", "N", option_unsigned, AT(nic.gid_index, RDMA | CLUSTER | SERVER),
     .most = MAX_GID_INDEX, .help = "this end's GID; the other end takes one of the same kind"},
    {0, "pkey-index", "N", option_unsigned, AT(nic.pkey_index, RDMA | CLUSTER | SERVER),
     .most = MAX_PKEY_INDEX,
     .help =
         "this end's InfiniBand partition (default: NCCL_IB_PKEY, or the first that both share)"},
    {'m', "mtu", "BYTES", option_unsigned, AT(nic.mtu, RDMA | CLUSTER | SERVER), .least = 256,
     .most = 4096, .help = "the payload of a packet (default: the smaller of the two ports')"},
    {'S', "sl", "N", option_unsigned, AT(nic.service_level, RDMA | CLUSTER),
     .most = MAX_SERVICE_LEVEL, .help = "the service level (default: NCCL_IB_SL, or 0)"},
    {0, "tclass", "N", option_unsigned, AT(nic.traffic_class, RDMA | CLUSTER),
     .most = MAX_TRAFFIC_CLASS, .help = "the traffic class (default: NCCL_IB_TC, or 0)"},
    {'I', "inline", "BYTES", option_unsigned, AT(nic.inline_bytes, RDMA | CLUSTER),
     .most = MAX_INLINE_BYTES,
     .help = "send messages up to this size inline (default: only for latency)"},
    {'u', "qp-timeout", "N", option_unsigned, AT(nic.ack_timeout, RDMA | CLUSTER), .least = 1,
     .most = MAX_ACK_TIMEOUT,
     .help = "the NIC resends after 4.096 µs times 2 to this power (default: 14, which is 67 ms)"},
    {0, "no-enhanced-reorder", NULL, option_flag, AT(nic.no_reorder, RDMA | CLUSTER | SERVER),
     .help = "keep packets in order, even where both NICs could place them out of order"},
    {0, "no-data-direct", NULL, option_flag, AT(nic.no_data_direct, RDMA | CLUSTER),
     .help = "reach GPU memory through the NIC's ordinary PCIe function"},
    {'R', "rdma-cm", NULL, option_flag, AT(nic.rdma_cm, RDMA | CLUSTER),
     .help = "connect through rdma_cm"},
    {0, "doorbell", "RINGER", option_choice, AT(nic.ringer, RDMA | CLUSTER),
     .choices = ringer_names,
     .help =
         "who rings the NIC's doorbell with --via mlx5, and how (default: the GPU, where it can)"},
    /* perftest's names for some of these. */
    {0, "ib-dev", "NICS", option_nics, AT(nic.devices, RDMA | CLUSTER)},
    {'T', "tos", "N", option_unsigned, AT(nic.traffic_class, RDMA | CLUSTER),
     .most = MAX_TRAFFIC_CLASS},
    {0, "inline_size", "BYTES", option_unsigned, AT(nic.inline_bytes, RDMA | CLUSTER),
     .most = MAX_INLINE_BYTES},
    {0, "pkey_index", "N", option_unsigned, AT(nic.pkey_index, RDMA | CLUSTER),
     .most = MAX_PKEY_INDEX},
    {0, "no_enhanced_reorder", NULL, option_flag, AT(nic.no_reorder, RDMA | CLUSTER)},
    {0, "rdma_cm", NULL, option_flag, AT(nic.rdma_cm, RDMA | CLUSTER)},
    {0},
};

static const struct option memory[] = {
    {0, "host-mem", "LIST", option_choices, AT(chosen[AXIS_HOST_MEM], COPY),
     PARAM("host_mem", KEPT), .choices = host_memory_names,
     .help = "the kind of host memory (default: pinned)"},
    {0, "numa", "N|all", option_node, AT(numa, COPY), PARAM("numa", KEPT),
     .help = "the node for host buffers and the thread, or each in turn (default: the GPU's own)"},
    {0, "buffer", "SIZE", option_size, AT(buffer_bytes, COPY), PARAM("buffer", KEPT),
     .help = "the memory that copies cycle through at each end (default: 512M, or more to outgrow "
             "a cache)"},
    {0},
};

static const struct option gpus[] = {
    {0, "nccl", "PATH", option_text, AT(library, COLLECTIVE | RDMA),
     .help = "the NCCL library, or its folder (default: pip's, or the system's)"},
    {0, "gpu", "LIST", option_text, AT(gpus, COPY | COLLECTIVE),
     .help = "the GPUs, by index, PCI address or UUID, or all (default: all)"},
    {0, "peer-gpu", "LIST", option_text, AT(peer_gpus, COLLECTIVE), .help = "the GPUs on HOST"},
    {0, "share-gpus", NULL, option_flag, AT(share_gpus, COLLECTIVE),
     .help = "let ranks share a GPU, by presenting each to NCCL as a separate host"},
    {0, "group", "LIST", option_choices, AT(chosen[AXIS_GROUP], COPY), PARAM("group", KEPT),
     .choices = copy_group_names,
     .help = "which GPUs copy at once. single: one GPU or pair; one-to-all, all-to-one: one GPU "
             "and all its peers; all-at-once: every GPU, with the host (default: all that apply)"},
    {0, "peer-op", "LIST", option_choices, AT(chosen[AXIS_PEER_OP], COPY), PARAM("peer_op", KEPT),
     .choices = peer_op_names,
     .help = "write: the sender's GPU copies; read: the receiver's does; duplex: both write at "
             "once (default: all)"},
    {0, "peer-access", "LIST", option_choices, AT(chosen[AXIS_PEER_ACCESS], COPY),
     PARAM("peer_access", KEPT), .choices = peer_access_names,
     .help = "on: copy directly between GPUs; off: through host memory, for unbatched copy engines "
             "only (default: both)"},
    {0, "force", NULL, option_flag, AT(force, ~0),
     .help = "also use GPUs and ports that others are using"},
    {0, "log", "FILE", option_text, AT(log_path, COLLECTIVE | RDMA), .access = FILE_APPENDED,
     .help = "append NCCL's log of this process's ranks to a file"},
    {0},
};

static const struct option cluster[] = {
    {'y', "yes", NULL, option_flag, AT(yes, CLUSTER), .help = "load the fabric without asking"},
    {0, "rounds", "N", option_unsigned, AT(rounds, CLUSTER), .least = 1, .most = MAX_RANKS,
     .help = "sample the pairs: each node meets only N others (default: all)"},
    {0, "pattern", "LIST", option_choices, AT(patterns, CLUSTER), .choices = traffic_pattern_names,
     .help = "what to run after the pairs: each rail to the next, or several nodes into one"},
    {0, "interface", "NAME", option_text, AT(interface, CLUSTER),
     .help = "the network interface on which nodes reach each other, and which --via tcp "
             "measures (default: the one towards rank 0)"},
    {0},
};

static const struct option resolved[] = {
    {0, "operation", "", option_choice, AT(operation, RDMA), PARAM("operation", SENT),
     .choices = operation_names},
    {0, "latency-kind", "", option_choice, AT(latency_kind, RDMA | COPY),
     PARAM("latency", STORED | SENT), .choices = latency_kind_names},
    {0, "peer-post", "", option_choice, AT(peer_poster, RDMA), PARAM("peer_post", STORED | SENT),
     .choices = poster_kind_names},
    {0, "cq-mod", "", option_unsigned, AT(cq_mod, RDMA), PARAM("cq_mod", STORED)},
    {0, "duplex-reads", NULL, option_flag, AT(duplex_reads, COPY), PARAM("duplex_reads", KEPT)},
    {0, "graph-launches", "", option_unsigned, AT(graph_launches, COLLECTIVE),
     PARAM("graph_launches", KEPT), .least = 1, .most = 1e6},
    {0, "blocking", "", option_unsigned, AT(blocking, COLLECTIVE), PARAM("blocking", KEPT),
     .most = BLOCK_ALONE},
    {0, "rank-time", "", option_unsigned, AT(rank_time, COLLECTIVE), PARAM("rank_time", KEPT),
     .most = TIME_MOST},
    {0, "spread", "", option_real, AT(spread, COLLECTIVE), PARAM("spread", REPEATED), .most = 1},
    {0, "rails", "", option_unsigned, AT(rails, RDMA), PARAM("rails", SENT), .least = 1,
     .most = MAX_NICS},
    {0, "slots", "", option_unsigned, AT(slots, RDMA), PARAM("slots", STORED | SENT), .least = 1,
     .most = MAX_DEPTH},
    {0},
};

static const struct option *const sections[OPTION_SECTIONS] = {
    [OPTIONS_ROUTE] = route,       [OPTIONS_TEST] = test,
    [OPTIONS_SHAPE] = shape,       [OPTIONS_APPLICATION] = application,
    [OPTIONS_PEER] = peer,         [OPTIONS_LAUNCHER] = launcher,
    [OPTIONS_NIC] = nic,           [OPTIONS_MEMORY] = memory,
    [OPTIONS_GPUS] = gpus,         [OPTIONS_CLUSTER] = cluster,
    [OPTIONS_RESOLVED] = resolved,
};

static struct option *select_rows(enum test_kind kind, const struct option *row)
{
    GArray *rows = g_array_new(TRUE, TRUE, sizeof(*row));

    for (; row->name; row++)
        if (row->tests & (int)kind)
            g_array_append_vals(rows, row, 1);
    g_array_set_size(rows, rows->len + 1); /* so that even an empty one has memory */
    return (struct option *)g_array_free(rows, FALSE);
}

const struct option *spec_options(enum test_kind kind, enum option_section section)
{
    static const struct option *selected[CHAR_BIT * sizeof(kind)][OPTION_SECTIONS];
    const struct option **rows = &selected[__builtin_ctz(kind)][section];

    if (g_once_init_enter(rows))
        g_once_init_leave(rows, select_rows(kind, sections[section]));
    return *rows;
}
