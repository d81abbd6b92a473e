/* Every transport. */
#pragma once

#include "rdma/transport.h"

extern const struct transport_ops local_transport;
extern const struct transport_ops mlx5_transport;
extern const struct transport_ops null_transport;
extern const struct transport_ops tcp_transport;
extern const struct transport_ops verbs_transport;
