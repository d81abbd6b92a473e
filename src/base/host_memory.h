/* Large host allocations that fail with a message, where touching them would get us killed. */
#pragma once

#include "base/error.h"

/* What can be had without swapping, within this process's control group. */
uint64_t host_memory_available(void);

#define HUGE_PAGE (2 * MIB)

/* Zeroed, resident and page-aligned, on huge pages where the kernel offers them. */
void *host_memory_map(size_t bytes, struct error *error);

/* The same on small pages only, and on huge pages only. `bytes` is a multiple of HUGE_PAGE. */
void *host_memory_map_small(size_t bytes, struct error *error);
void *host_memory_map_huge(size_t bytes, struct error *error);

void host_memory_unmap(void *memory, size_t bytes);
