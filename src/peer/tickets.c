#include "peer/tickets.h"

#include <endian.h>
#include <openssl/crypto.h>
#include <string.h>
#include <sys/eventfd.h>

#include "peer/secret.h"
#include "peer/socket.h"

/* It need not wait: a client goes on only once its ticket was accepted. */
static int take_stream(struct stream_source *source, unsigned number, struct error *error)
{
    struct tickets *tickets = CONTAINER_OF(source, struct tickets, source);
    int socket = -1;

    pthread_mutex_lock(&tickets->lock);
    if (number < MAX_STREAMS) {
        socket = tickets->streams[number].socket;
        tickets->streams[number].socket = -1;
    }
    pthread_mutex_unlock(&tickets->lock);
    if (socket < 0)
        error_set(error, ERROR_UNAVAILABLE, "the client did not open stream %u", number);
    return socket;
}

void tickets_init(struct tickets *tickets)
{
    tickets->source.open = take_stream;
    pthread_mutex_init(&tickets->lock, NULL);
    for (size_t i = 0; i < MAX_STREAMS; i++)
        tickets->streams[i] = (struct awaited_stream){.socket = -1};
}

/* Without one the stream could not be accepted, and its client would learn only of a timeout. */
static bool check_spare_descriptor(struct error *error)
{
    int spare = eventfd(0, EFD_CLOEXEC);

    if (spare < 0) {
        error_set_errno(error, ERROR_UNAVAILABLE, "it cannot take another stream");
        return fail_with_fix(error, "use fewer --queues, or raise ulimit -n on the server");
    }
    socket_close(&spare);
    return true;
}

bool tickets_issue(struct tickets *tickets, unsigned number, uint8_t token[TOKEN_BYTES],
                   struct error *error)
{
    struct awaited_stream *stream = &tickets->streams[number];

    if (!check_spare_descriptor(error) || !secret_make(token, TOKEN_BYTES, error))
        return false;
    pthread_mutex_lock(&tickets->lock);
    socket_close(&stream->socket);
    memcpy(stream->token, token, TOKEN_BYTES);
    stream->valid = true;
    pthread_mutex_unlock(&tickets->lock);
    return true;
}

bool tickets_redeem(struct tickets *tickets, const struct ticket *ticket, int socket)
{
    uint32_t number = be32toh(ticket->number);

    if (number >= MAX_STREAMS)
        return false;

    struct awaited_stream *stream = &tickets->streams[number];
    pthread_mutex_lock(&tickets->lock);
    bool valid = CRYPTO_memcmp(stream->token, ticket->token, TOKEN_BYTES) == 0 && stream->valid;
    if (valid) {
        *stream = (struct awaited_stream){.socket = socket};
        send(socket, &(char){TICKET_ACCEPTED}, 1, MSG_NOSIGNAL);
    }
    pthread_mutex_unlock(&tickets->lock);
    return valid;
}

void tickets_revoke(struct tickets *tickets)
{
    pthread_mutex_lock(&tickets->lock);
    for (size_t i = 0; i < MAX_STREAMS; i++) {
        socket_close(&tickets->streams[i].socket);
        tickets->streams[i].valid = false;
    }
    pthread_mutex_unlock(&tickets->lock);
}
