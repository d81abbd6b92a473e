/* The answering side of a staged queue: it makes the copies that its peer's notices ask for. */
#pragma once

#include "rdma/transports/staged/stage.h"

struct copier;

struct copier *copier_create(const struct stage *stage, struct notices *notices, unsigned queue,
                             struct error *error);
void copier_destroy(struct copier *self);

/* A transport's progress, the inner one's included. */
bool copier_progress(struct copier *self);
