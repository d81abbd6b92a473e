/*
 * The posting side of a staged queue. A request passes three steps in order, and completes after
 * the last: the source's copy from its GPU, the transport, and the destination's copy to its GPU.
 * An end that is not staged has no copy. The steps work on different requests at once.
 */
#pragma once

#include "rdma/transports/staged/stage.h"

struct pipeline;

/* `notices` is NULL unless the peer is staged. */
struct pipeline *pipeline_create(const struct stage *stage, struct notices *notices, unsigned queue,
                                 struct error *error);
void pipeline_destroy(struct pipeline *self);

void pipeline_post(struct pipeline *self, const struct request *requests, unsigned count);
struct completions pipeline_poll(struct pipeline *self);
const char *pipeline_failure(const struct pipeline *self);
