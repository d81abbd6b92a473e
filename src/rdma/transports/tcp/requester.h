/* The posting side of one tcp queue: it sends frames, and turns their replies into completions. */
#pragma once

#include "rdma/transport.h"
#include "rdma/transports/tcp/stream.h"

struct requester {
    struct stream stream;
    unsigned frame_requests; /* the most in a frame */
    uint64_t sleep_ns;       /* the longest, in a poll that finds nothing */

    /* Each count of requests trails the one before it. */
    uint64_t posted, framed, sent, replied;
    struct completions done;

    enum wire_refusal refusal; /* of request number `replied` */
    char failure[128];
    uint64_t mask;
    struct request requests[];
};

/* Release it with free(). */
struct requester *requester_create(const struct transport_config *config, struct error *error);

void requester_post(struct requester *self, const struct request *requests, unsigned count);
struct completions requester_poll(struct requester *self);
