/* The host's NUMA nodes, by the kernel's numbers: moving to one, and finding where pages lie. */
#pragma once

#include "record/measurement.h"

#define NUMA_MAX_NODES 64

struct numa_nodes {
    unsigned count;
    int numbers[NUMA_MAX_NODES];
};

struct numa;

/* Notes how the calling thread is bound, and numa_close restores that. */
struct numa *numa_open(struct error *error);
void numa_close(struct numa *numa);

/* Those with host memory that this process may use. */
struct numa_nodes numa_nodes(const struct numa *numa);
bool numa_has_node(const struct numa *numa, int node);

/* In bytes, or 0 if unknown. */
uint64_t numa_largest_cache(const struct numa *numa);

/*
 * Moves the calling thread, within the processors that it was given, and the pages that it
 * allocates from now on. An unknown node undoes that. Pages go elsewhere when the node is full or a
 * container forbids the request, so check them. Returns whether the thread runs on the node.
 */
bool numa_move_to(struct numa *numa, int node);

struct placement numa_placement(const struct numa *numa, const void *memory, size_t bytes);
