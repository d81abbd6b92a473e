/*
 * Carries bursts between processes. Each listens on a socket in CONNECTX_FOLDER, named by the
 * station number that is also the top of its queue numbers.
 */
#include "wire.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define MAX_STATIONS (1U << (24 - QUEUE_BITS))
#define FROZEN_PEER_SECONDS 5

static uint32_t own_station;
static int folder = -1;
static int listener = -1;
static struct link {
    int socket;
    bool is_open, is_broken;
} links[MAX_STATIONS];

static _Noreturn void give_up(const char *doing)
{
    fprintf(stderr, "ConnectX stand-in: %s: %s\n", doing, strerror(errno));
    abort();
}

void *parcel_extend(struct parcel *parcel, size_t length)
{
    size_t start = parcel->length;

    parcel->length += padded(length);
    if (parcel->length > parcel->capacity) {
        parcel->capacity = round_up(parcel->length, 2 * MIB);
        uint8_t *grown = realloc(parcel->bytes, parcel->capacity);
        if (!grown)
            give_up("growing a burst");
        parcel->bytes = grown;
    }
    return parcel->bytes + start;
}

static bool transfer(int socket, void *bytes, size_t length, bool sending)
{
    for (uint8_t *next = bytes; length;) {
        ssize_t moved =
            sending ? send(socket, next, length, MSG_NOSIGNAL) : recv(socket, next, length, 0);
        if (moved < 0 && errno == EINTR)
            continue;
        if (moved <= 0)
            return false;
        next += moved;
        length -= (size_t)moved;
    }
    return true;
}

static bool send_parcel(int socket, const struct parcel *parcel)
{
    size_t length = parcel->length;

    return transfer(socket, &length, sizeof(length), true) &&
           transfer(socket, parcel->bytes, length, true);
}

static bool receive_parcel(int socket, struct parcel *parcel)
{
    size_t length;

    parcel->length = 0;
    return transfer(socket, &length, sizeof(length), false) && length > 0 &&
           transfer(socket, parcel_extend(parcel, length), length, false);
}

static void *answer_peer(void *argument)
{
    int socket = (int)address_of(argument);
    struct parcel burst = {0};
    struct parcel answer = {0};

    while (receive_parcel(socket, &burst)) {
        nic_lock();
        responder_answer(&burst, &answer);
        nic_unlock();
        if (!send_parcel(socket, &answer))
            break;
    }
    free(burst.bytes);
    free(answer.bytes);
    close(socket);
    return NULL;
}

static void *accept_peers(void *unused)
{
    for (;;) {
        int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (socket >= 0)
            thread_start(answer_peer, pointer_from((uint64_t)socket));
        else
            clock_nap(NS_PER_MS);
    }
    return unused;
}

/* Through the descriptor, because the folder's own path may be too long for a socket address. */
static struct sockaddr_un address_of_station(uint32_t station)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/station-%u", folder,
             station);
    return address;
}

/* Sockets are never removed, so no process inherits a dead one's queue numbers. */
static uint32_t claim_station(void)
{
    folder = open(settings.folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (uint32_t station = 1; folder >= 0 && station < MAX_STATIONS; station++) {
        struct sockaddr_un address = address_of_station(station);
        if (bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0 &&
            listen(listener, SOMAXCONN) == 0) {
            thread_start(accept_peers, NULL);
            return station;
        }
    }
    give_up("listening in CONNECTX_FOLDER");
}

uint32_t wire_station(void)
{
    if (!own_station)
        own_station = settings.folder ? claim_station() : 1;
    return own_station;
}

static bool open_link(struct link *link, uint32_t station)
{
    struct sockaddr_un address = address_of_station(station);
    struct timeval limit = {.tv_sec = FROZEN_PEER_SECONDS};

    link->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(link->socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
    setsockopt(link->socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
    link->is_open = connect(link->socket, (struct sockaddr *)&address, sizeof(address)) == 0;
    if (!link->is_open)
        close(link->socket);
    return link->is_open;
}

/* A link that broke stays broken: the peer may have acted on a burst that it never answered. */
static bool ask_station(uint32_t station, const struct parcel *burst, struct parcel *answer)
{
    struct link *link = &links[station];

    if (folder < 0 || link->is_broken || (!link->is_open && !open_link(link, station)))
        return false;
    if (send_parcel(link->socket, burst) && receive_parcel(link->socket, answer))
        return true;
    close(link->socket);
    link->is_broken = true;
    return false;
}

void wire_exchange(const struct parcel *burst, struct parcel *answer)
{
    uint32_t station = ((const struct burst *)burst->bytes)->to_queue >> QUEUE_BITS;

    if (station == own_station) {
        responder_answer(burst, answer);
        return;
    }
    nic_unlock();
    if (!ask_station(station, burst, answer)) {
        answer->length = 0;
        *(struct answer *)parcel_extend(answer, sizeof(struct answer)) =
            (struct answer){.syndrome = MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR};
    }
    nic_lock();
}
