/* Who posts, what carries and where the buffers lie: the user's choice, or the best there is. */
#pragma once

#include "bench/rdma_choices.h"

struct route {
    const struct transport_ops *via;
    enum poster_kind poster;
    enum memory_kind memory, peer_memory;
    struct gpu *gpu; /* NULL if none takes part */
    json_t *notes;   /* why each better default was not taken */
};

/* Close the route even if this fails: it then holds what was asked for. */
bool route_open(const struct rdma_choices *choices, struct route *route, struct error *error);
void route_close(struct route *route);
