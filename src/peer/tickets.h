/*
 * How a data connection is tied to its test. A client gets a token for each stream over the control
 * channel, and shows it first thing on a new connection to the same port. A token works once.
 */
#pragma once

#include <pthread.h>

#include "peer/stream_source.h"

#define TOKEN_BYTES 16
#define TICKET_MAGIC "GPUPATHS"
#define TICKET_ACCEPTED '+'

/* As it travels. */
struct ticket {
    char magic[sizeof(TICKET_MAGIC) - 1];
    uint32_t number; /* big-endian */
    uint8_t token[TOKEN_BYTES];
};

/* The server's side. Its functions may be called from any thread. */
struct tickets {
    struct stream_source source; /* hands out the connections that have come */
    pthread_mutex_t lock;
    struct awaited_stream {
        bool valid;
        uint8_t token[TOKEN_BYTES];
        int socket; /* once it has come, or -1 */
    } streams[MAX_STREAMS];
};

void tickets_init(struct tickets *tickets);

/* Replaces any earlier token or connection for that number, which is below MAX_STREAMS. */
bool tickets_issue(struct tickets *tickets, unsigned number, uint8_t token[TOKEN_BYTES],
                   struct error *error);

/* If the ticket is valid, tells the client so and takes the socket over. */
bool tickets_redeem(struct tickets *tickets, const struct ticket *ticket, int socket);

/* Voids every token, and closes the connections that nobody took. */
void tickets_revoke(struct tickets *tickets);
