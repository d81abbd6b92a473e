#include "diagnose/collective_limit.h"

#include <glib.h>

#include "base/intern.h"
#include "base/text.h"
#include "diagnose/path_limit.h"
#include "record/events.h"
#include "record/platforms.h"
#include "record/topology.h"

#define SPARK_PORT_RATE (196.1e9 / 8) /* RoCE 200G at MTU 4096 */

/* What NCCL reaches between healthy Sparks, with one cable or two. */
#define SPARK_HEALTHY_LEAST (0.839 * SPARK_PORT_RATE)
#define SPARK_HEALTHY_MOST (0.98 * SPARK_PORT_RATE)

double collective_share_of_nics(const struct measurement *result)
{
    const char *op = json_get_text(result->params, "op");
    const uint64_t ranks = json_get_count(result->params, "ranks");
    const uint64_t nodes = json_get_count(result->params, "nodes");
    const uint64_t local = ranks / MAX(nodes, 1); /* 0 if an excerpt hides the ranks */

    if (strcmp(op, "all-to-all-v") == 0)
        return 0;
    if (nodes < 2)
        return 1;
    if (strcmp(op, "send-recv") == 0) /* only a node's last rank sends to another */
        return local ? 1 / (double)CLAMP(result->from.nic_count, 1, local) : 0;
    if (strcmp(op, "all-to-all") == 0) /* each of its ranks sends to every rank elsewhere */
        return local && ranks % nodes == 0 ? (double)(ranks - 1) / (double)(local * (ranks - local))
                                           : 0;
    if (strcmp(op, "hypercube") == 0) /* the NICs rest during its steps within a node */
        return local == 1;
    return strcmp(op, "gather") != 0 &&
           strcmp(op, "scatter") != 0; /* the root's NICs are unknown */
}

/* 0 if it is not known. */
static uint64_t ranks_per_node(const struct measurement *result)
{
    return json_get_count(result->params, "ranks") /
           MAX(json_get_count(result->params, "nodes"), 1);
}

/* The nearest, and of those the one that has the fewest NICs so far. */
static unsigned choose_gpu(const struct fact *facts, const struct gpu_nics *gpus,
                           const unsigned *nics, const struct subject *nic)
{
    unsigned best = 0, least = UINT_MAX;

    for (unsigned i = 0; i < gpus->count; i++) {
        const unsigned cost =
            topology_distance(facts, gpus->pairs[i].gpu, nic) * MAX_NICS + nics[i];
        best = cost < least ? i : best;
        least = MIN(least, cost);
    }
    return best;
}

/* NCCL takes data to the GPU beside the NIC first. An excerpt may not show all the GPUs. */
void collective_pair_nics(const struct fact *facts, const struct measurement *result,
                          const struct endpoint *end, struct subject gpus[MAX_NICS])
{
    const uint64_t ranks = ranks_per_node(result);
    unsigned nics[TOPOLOGY_MAX_GPUS] = {0};
    struct gpu_nics all = {0};

    FOR_EACH_SUBJECT (gpu, facts, end->machine, "gpu/")
        if (all.count < TOPOLOGY_MAX_GPUS)
            all.pairs[all.count++].gpu = gpu;
    for (unsigned i = 0; i < end->nic_count; i++) {
        const struct subject nic = subject_of(end->machine, "nic/%s", end->nics[i]);
        gpus[i] = ranks == 1 ? endpoint_gpu(end) : subject_of(end->machine, "gpu/");
        if (ranks > 1 && all.count >= ranks) {
            const unsigned best = choose_gpu(facts, &all, nics, &nic);
            gpus[i] = *all.pairs[best].gpu;
            nics[best]++;
        }
    }
}

static struct limit scaled(struct limit limit, double factor, const char *reason)
{
    limit.bytes_per_second *= factor;
    limit.healthy_least *= factor;
    limit.healthy_most *= factor;
    if (factor != 1 && limit.bytes_per_second > 0)
        limit.basis = intern_printf("%s, times %.3g %s", limit.basis, factor, reason);
    return limit;
}

/* A second cable adds little, as both ports share the NIC's PCIe links. */
static struct limit limit_of_spark(void)
{
    return (struct limit){
        .bytes_per_second = SPARK_PORT_RATE,
        .basis = "RoCE 200G of a DGX Spark",
        .assumed = json_pack("[s, s]", "one cable", "MTU 4096"),
        .hop = BOTTLENECK_LINK,
        .healthy_least = SPARK_HEALTHY_LEAST,
        .healthy_most = SPARK_HEALTHY_MOST,
    };
}

/* A provider's plug-in does not log its NICs as NCCL does. */
static struct limit limit_of_shape(const struct platform *shape)
{
    if (!shape || shape->port_rate == 0)
        return (struct limit){0};

    const double rate = shape->ports * shape->port_rate;
    return (struct limit){
        .bytes_per_second = rate,
        .basis = intern_printf("the %u ports of %gG of an %s, headers included", shape->ports,
                               shape->port_rate * 8 / 1e9, shape->name),
        .assumed = json_pack("[s]", "that it uses them all"),
        .hop = BOTTLENECK_LINK,
        .healthy_least = 0.85 * rate,
        .healthy_most = rate,
    };
}

/* Beside a port of unknown rate, a GPU's link would pass for the narrowest. */
static struct limit limit_of_nics(const struct fact *facts, struct measurement node)
{
    g_autofree struct flow_result *flows = g_new0(struct flow_result, node.from.nic_count);
    struct subject gpus[MAX_NICS];

    collective_pair_nics(facts, &node, &node.from, gpus);
    for (unsigned i = 0; i < node.from.nic_count; i++) {
        const struct subject nic = subject_of(node.from.machine, "nic/%s", node.from.nics[i]);
        struct endpoint *from = &flows[i].from;
        *from = (struct endpoint){.memory = "gpu", .nics = {node.from.nics[i]}, .nic_count = 1};
        TEXT_SET(from->machine, "%s", node.from.machine);
        if (facts_get(facts, &nic, FACT_PORT_RATE) || is_spark_half(facts, &nic))
            TEXT_SET(from->gpu, "%s", subject_id(&gpus[i]));
    }
    node.flows = flows;
    node.flow_count = node.from.nic_count;
    return limit_of_path(facts, &node);
}

static struct limit limit_of_network(const struct fact *facts, struct measurement node)
{
    if (node.from.nic_count > 0)
        return limit_of_nics(facts, node);
    TEXT_SET(node.from.memory, "host");
    if (json_object_get(node.params, "interface"))
        return limit_of_path(facts, &node);
    if (*node.tool && topology_has_gb10(facts, node.from.machine))
        return limit_of_spark();
    return limit_of_shape(platform_of(facts, node.from.machine));
}

/* Between nodes, a ring's bus bandwidth is what one node's NICs carry together. */
static struct limit limit_between_nodes(const struct fact *facts, struct measurement node)
{
    if (node.from.nic_count == 0 && node.to.nic_count > 0) /* an excerpt may show either */
        node.from = node.to;
    node.to = (struct endpoint){0};

    const double share = collective_share_of_nics(&node);
    if (share == 0)
        return (struct limit){0};

    struct limit limit = limit_of_network(facts, node);
    if (topology_has_gb10(facts, node.from.machine))
        limit.healthy_least = MIN(limit.healthy_least, SPARK_HEALTHY_LEAST);
    return scaled(limit, share, "for this collective");
}

/* Within a node it is what one GPU's links carry, which only a pair or a switch makes plain. */
static struct limit limit_within_node(const struct fact *facts, const struct measurement *result)
{
    const struct subject gpu = endpoint_gpu(&result->from);
    const bool is_mesh =
        topology_nvlinks(facts, &gpu, NULL) > topology_nvlinks(facts, &gpu, "switch") &&
        json_get_count(result->params, "ranks") != 2;

    /* A network within one node may loop back anywhere. */
    return is_mesh || json_object_get(result->params, "plugin") ? (struct limit){0}
                                                                : limit_of_path(facts, result);
}

/* How many groups of hosts NVLink joins, each of which NCCL counts as a node; or 0. */
static uint64_t nvlink_domains(const struct fact *facts, const struct endpoint *end)
{
    const struct subject nccl = subject_of(end->machine, "nccl");
    uint64_t domains = 0;

    if (!event_of(facts, end->machine, EVENT_MNNVL))
        return 0;
    for (const struct fact *each = facts_get(facts, &nccl, FACT_NCCL_NODES); each;
         each = fact_again(each))
        domains = MAX(domains, fact_number(each));
    return domains;
}

static struct limit limit_of_nvlink(const struct fact *facts, struct measurement rack)
{
    rack.from.nic_count = rack.to.nic_count = 0;
    return limit_of_path(facts, &rack);
}

/* All hosts of a domain send to the next one together. */
static struct limit limit_between_domains(const struct fact *facts,
                                          const struct measurement *result, uint64_t domains)
{
    const double hosts = (double)json_get_count(result->params, "nodes") / (double)domains;
    const bool is_ring = collective_share_of_nics(result) == 1;

    if (!is_ring || ranks_per_node(result) == 0)
        return (struct limit){0};

    const struct limit limits[] = {
        scaled(limit_between_nodes(facts, *result), hosts, "for the hosts that NVLink joins"),
        limit_of_nvlink(facts, *result)};
    const bool by_nvlink =
        limits[1].bytes_per_second > 0 && limits[1].bytes_per_second < limits[0].bytes_per_second;
    json_decref(limits[!by_nvlink].assumed);
    return limits[by_nvlink];
}

/* Without a log only the result tells, since no tray's NICs carry half of what NVLink does. */
static struct limit limit_of_rack(const struct fact *facts, const struct measurement *result)
{
    const struct limit limit = limit_of_nvlink(facts, *result);

    if (result->bus_bytes_per_second.median > limit.bytes_per_second / 2)
        return limit;
    json_decref(limit.assumed);
    return (struct limit){.basis = "the files do not show which of the hosts NVLink joins"};
}

struct limit limit_of_collective(const struct fact *facts, const struct measurement *result)
{
    const struct subject gpu = endpoint_gpu(&result->from);
    const struct subject nccl = subject_of(result->from.machine, "nccl");

    if (result->bus_bytes_per_second.median == 0 || json_object_get(result->params, "shared_gpu"))
        return (struct limit){0};
    if (measurement_has(result, "op", "all-to-all-v"))
        return (struct limit){
            .basis = "an all-to-all-v's bus bandwidth does not say what each link carries"};
    if (json_get_count(result->params, "nodes") <= 1)
        return limit_within_node(facts, result);

    const uint64_t domains =
        MAX(nvlink_domains(facts, &result->from), nvlink_domains(facts, &result->to));
    if (domains > 0)
        return domains == 1 ? limit_of_nvlink(facts, *result)
                            : limit_between_domains(facts, result, domains);
    const bool has_log = facts_get(facts, &nccl, FACT_NCCL_NODES) ||
                         result->from.nic_count + result->to.nic_count > 0;
    return model_of_device(facts, &gpu).joins_hosts && !has_log
               ? limit_of_rack(facts, result)
               : limit_between_nodes(facts, *result);
}
