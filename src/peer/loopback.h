/* Streams between two ends in one process, over the loopback interface. */
#pragma once

#include "peer/stream_source.h"

struct loopback {
    struct stream_source near, far;
    int far_sockets[MAX_STREAMS]; /* made with the near end's, and not yet taken; or -1 */
};

void loopback_init(struct loopback *loopback);
void loopback_close(struct loopback *loopback);
