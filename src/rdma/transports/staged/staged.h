/*
 * GPU memory for a transport that cannot register it. The transport is given a bounce buffer in
 * pinned host memory instead, and a wrapper copies every message between the two on its way. The
 * wrapper keeps all of a transport's promises: a completion means placed on the GPU.
 */
#pragma once

#include "rdma/transport.h"

/* The member of `describe`'s settings that says why an end is staged. */
#define STAGING_REASON "staging_reason"

/*
 * Opens `via` and registers the buffer, wrapped if this end is staged or its peer may be. `bounce`
 * starts zeroed, and is made if needed. An end's rails share it, and the caller destroys it.
 */
struct transport *staged_open(const struct transport_ops *via,
                              const struct transport_config *config, const struct buffer *buffer,
                              struct buffer *bounce, struct region *region, struct error *error);

/* Once connected: the transport to use from now on, which is the bare one if nothing is staged. */
struct transport *staged_settle(struct transport *transport);

/* Whether a peer's connection data is that of a staged end, which its poster must keep informed. */
bool staged_awaits_notices(const json_t *peer);
