#include "machine/numa.h"

#include <hwloc.h>
#include <stdlib.h>
#include <string.h>

#define PAGES_PROBED 256
#define THREAD_BY_NODE (HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET)

struct numa {
    hwloc_topology_t topology;
    hwloc_bitmap_t first_cpus, first_nodes, scratch;
    hwloc_membind_policy_t first_policy;
    bool moved;
};

static bool load(struct numa *numa)
{
    numa->first_cpus = hwloc_bitmap_alloc_full();
    numa->first_nodes = hwloc_bitmap_alloc_full();
    numa->scratch = hwloc_bitmap_alloc();
    if (!numa->first_cpus || !numa->first_nodes || !numa->scratch ||
        hwloc_topology_init(&numa->topology) != 0 || hwloc_topology_load(numa->topology) != 0)
        return false;
    hwloc_get_cpubind(numa->topology, numa->first_cpus, HWLOC_CPUBIND_THREAD);
    hwloc_get_membind(numa->topology, numa->first_nodes, &numa->first_policy, THREAD_BY_NODE);
    return true;
}

struct numa *numa_open(struct error *error)
{
    struct numa *numa = allocate(1, sizeof(*numa), error);

    if (!numa || load(numa))
        return numa;
    error_set_errno(error, ERROR_UNAVAILABLE, "reading the machine's topology");
    numa_close(numa);
    return NULL;
}

static void move_back(struct numa *numa)
{
    if (numa->moved) {
        hwloc_set_cpubind(numa->topology, numa->first_cpus, HWLOC_CPUBIND_THREAD);
        hwloc_set_membind(numa->topology, numa->first_nodes, numa->first_policy, THREAD_BY_NODE);
    }
    numa->moved = false;
}

void numa_close(struct numa *numa)
{
    if (!numa)
        return;
    move_back(numa);
    if (numa->topology)
        hwloc_topology_destroy(numa->topology);
    hwloc_bitmap_free(numa->first_cpus);
    hwloc_bitmap_free(numa->first_nodes);
    hwloc_bitmap_free(numa->scratch);
    free(numa);
}

/* On Grace, the GPUs' memory appears as nodes too. */
static hwloc_obj_t find_node(const struct numa *numa, int number)
{
    hwloc_obj_t node =
        number < 0 ? NULL : hwloc_get_numanode_obj_by_os_index(numa->topology, (unsigned)number);

    if (!node || (node->subtype && strcmp(node->subtype, "GPUMemory") == 0))
        return NULL;
    return node->attr->numanode.local_memory > 0 || node->logical_index == 0 ? node : NULL;
}

bool numa_has_node(const struct numa *numa, int node)
{
    return find_node(numa, node);
}

struct numa_nodes numa_nodes(const struct numa *numa)
{
    const int last = hwloc_bitmap_last(hwloc_topology_get_topology_nodeset(numa->topology));
    struct numa_nodes nodes = {0};

    for (int number = 0; number <= last && nodes.count < NUMA_MAX_NODES; number++)
        if (find_node(numa, number))
            nodes.numbers[nodes.count++] = number;
    return nodes;
}

uint64_t numa_largest_cache(const struct numa *numa)
{
    uint64_t largest = 0;

    for (int depth = 0; depth < hwloc_topology_get_depth(numa->topology); depth++) {
        hwloc_obj_t first = hwloc_get_obj_by_depth(numa->topology, depth, 0);
        if (hwloc_obj_type_is_cache(first->type))
            largest = MAX(largest, first->attr->cache.size);
    }
    return largest;
}

bool numa_move_to(struct numa *numa, int node)
{
    hwloc_obj_t target = find_node(numa, node);

    move_back(numa);
    if (!target)
        return false;
    numa->moved = true;
    hwloc_set_membind(numa->topology, target->nodeset, HWLOC_MEMBIND_BIND, THREAD_BY_NODE);
    hwloc_bitmap_and(numa->scratch, target->cpuset, numa->first_cpus);
    return !hwloc_bitmap_iszero(numa->scratch) &&
           hwloc_set_cpubind(numa->topology, numa->scratch, HWLOC_CPUBIND_THREAD) == 0;
}

/* hwloc tells which nodes hold a range and not how much of it, so ask page by page. */
struct placement numa_placement(const struct numa *numa, const void *memory, size_t bytes)
{
    const struct numa_nodes nodes = numa_nodes(numa);
    unsigned pages[NUMA_MAX_NODES] = {0};
    unsigned most = 0;

    for (size_t probe = 0; probe < PAGES_PROBED; probe++) {
        const char *page = (const char *)memory + bytes / PAGES_PROBED * probe;
        if (hwloc_get_area_memlocation(numa->topology, page, 1, numa->scratch,
                                       HWLOC_MEMBIND_BYNODESET) != 0)
            return (struct placement){0};
        for (unsigned i = 0; i < nodes.count; i++)
            if (hwloc_bitmap_isset(numa->scratch, (unsigned)nodes.numbers[i]) &&
                ++pages[i] > pages[most])
                most = i;
    }
    return (struct placement){(unsigned)nodes.numbers[most], (double)pages[most] / PAGES_PROBED};
}
