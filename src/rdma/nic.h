/* An RDMA port and how it is used, with every default resolved. */
#pragma once

#include "record/measurement.h"

#define NO_GID (-1)

struct nic_port {
    char device[NIC_NAME_SIZE];
    unsigned port;
    int gid_index; /* NO_GID on InfiniBand within a subnet */
    unsigned mtu;  /* in bytes, the same at both ends */
};

struct nic_settings {
    unsigned service_level, traffic_class;
    unsigned inline_bytes; /* messages up to this size travel within the request */
    bool rdma_cm;          /* connect through librdmacm */
};
