/*
 * How a poster gets the other end to copy between its GPU and its bounce buffer, which one-sided
 * requests would never tell it to. Notices travel as ordered writes on a second instance of the
 * transport. Each one is answered by one, so neither end can overrun the other's ring.
 */
#pragma once

#include "rdma/transport.h"

#define NOTICE_SLOTS 64

struct notice {
    uint32_t first_slot, count; /* of the messages to copy; the slots wrap around */
    char failure[119];          /* in an answer: why they were not copied, or "" */
    uint8_t tag;                /* as in a ping-pong; it is placed last */
};

struct notices;

/* For the requests that one end posts, with a queue for each of the test's. */
struct notices *notices_open(const struct transport_ops *via, const struct transport_config *test,
                             bool far_end_posts, struct error *error);
json_t *notices_export(struct notices *self);
bool notices_connect(struct notices *self, const json_t *peer, struct error *error);

/* Both accept NULL. */
void notices_abort(struct notices *self);
void notices_close(struct notices *self);

/* The rest are for one thread on each queue. */

/* Keeps the transport going, without waiting. If it has failed, says how. */
enum syndrome notices_progress(struct notices *self, unsigned queue);
const char *notices_failure(struct notices *self, unsigned queue);

/* Both return false when it is too early. */
bool notices_send(struct notices *self, unsigned queue, const struct notice *notice);
bool notices_receive(struct notices *self, unsigned queue, struct notice *notice);
