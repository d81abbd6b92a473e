/* A reliable-connected queue pair, from its creation to being ready to send. */
#pragma once

#include "rdma/verbs/device.h"

/* Makes a queue pair's send completion queue, or returns NULL with errno set. */
typedef struct ibv_cq *verbs_cq_maker(const struct verbs_device *device, unsigned entries);

struct queue_pair_shape {
    unsigned sends, receives; /* in flight at most */
    unsigned inline_bytes;
    unsigned remote_access;  /* of enum ibv_access_flags */
    verbs_cq_maker *make_cq; /* NULL for an ordinary one */
};

struct queue_pair {
    struct ibv_qp *qp;
    struct ibv_cq *send_cq, *receive_cq; /* no receive_cq without receives */
    uint32_t psn;                        /* of its first packet */
};

/* What two queue pairs must agree on, and how hard this one tries. */
struct queue_pair_path {
    struct ibv_ah_attr address;
    enum ibv_mtu mtu;
    uint32_t peer_qpn, peer_psn;
    uint8_t reads_out, reads_in; /* reads and atomics in flight, from and to this end */
    uint8_t ack_timeout;         /* see queue_pair_ack_timeout */
};

/* It is left ready for receives to be posted. Destroy it even if this fails. */
bool queue_pair_create(struct queue_pair *pair, const struct verbs_device *device,
                       const struct queue_pair_shape *shape, struct error *error);
void queue_pair_destroy(struct queue_pair *pair);

bool queue_pair_connect(const struct queue_pair *pair, const struct queue_pair_path *path,
                        struct error *error);

/* Soft-RoCE takes 7 to mean for ever, as every NIC does for a receiver that is not ready. */
#define QUEUE_PAIR_RETRIES 6
#define RETRY_FOR_EVER 7

/* The exponent with which the NIC gives up, and says why, before a poster's deadline passes. */
uint8_t queue_pair_ack_timeout(uint64_t timeout_ns);
