#include "rdma/transport.h"

#include <sys/random.h>

const char *lane_failure(const struct lane *lane)
{
    struct transport *transport = lane->transport;

    return transport->ops->failure ? transport->ops->failure(transport, lane->queue) : "";
}

void transport_abort(struct transport *transport)
{
    if (transport->ops->abort)
        transport->ops->abort(transport);
}

bool transport_register_in_software(struct transport *self, const struct buffer *buffer,
                                    struct region *region, struct error *error)
{
    uint32_t keys[2];

    (void)self;
    if (getrandom(keys, sizeof(keys), 0) != sizeof(keys))
        return fail_errno(error, ERROR_UNAVAILABLE, "making memory keys");
    *region = (struct region){buffer->address, buffer->size, keys[0], keys[1]};
    return true;
}
