#include "peer/frame.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

static bool check_length(size_t length, struct error *error)
{
    return length <= MAX_FRAME_BYTES ||
           fail(error, ERROR_UNAVAILABLE, "a message of %zu bytes is above the limit of %s", length,
                phrase_size(MAX_FRAME_BYTES).text);
}

uint8_t *frame_encode(const json_t *message, size_t *bytes, struct error *error)
{
    size_t length = json_dumpb(message, NULL, 0, JSON_COMPACT);
    uint32_t header = htobe32((uint32_t)length);
    uint8_t *frame = NULL;

    *bytes = sizeof(header) + length;
    if (length == 0)
        error_set(error, ERROR_UNAVAILABLE, "out of memory for a message");
    else if (check_length(length, error) && (frame = allocate(1, *bytes, error)))
        json_dumpb(message, mempcpy(frame, &header, sizeof(header)), length, JSON_COMPACT);
    return frame;
}

uint8_t *frame_room(struct frame_reader *reader, size_t *bytes)
{
    *bytes = (reader->body ? reader->length : FRAME_HEADER_BYTES) - reader->filled;
    return (reader->body ? reader->body : reader->header) + reader->filled;
}

void frame_reader_reset(struct frame_reader *reader)
{
    free(reader->body);
    *reader = (struct frame_reader){0};
}

static bool begin_body(struct frame_reader *reader, struct error *error)
{
    uint32_t header;

    memcpy(&header, reader->header, sizeof(header));
    reader->length = be32toh(header);
    reader->filled = 0;
    return reader->length == 0 || (check_length(reader->length, error) &&
                                   (reader->body = allocate(1, reader->length, error)));
}

/* Jansson's own explanation would quote the message, which may hold secrets. */
static bool finish_body(struct frame_reader *reader, json_t **message, struct error *error)
{
    json_auto_t *parsed =
        json_loadb((const char *)reader->body, reader->length, JSON_REJECT_DUPLICATES, NULL);

    frame_reader_reset(reader);
    if (!json_is_object(parsed))
        return fail(error, ERROR_UNAVAILABLE, "a message is not a JSON object");
    *message = json_incref(parsed);
    return true;
}

bool frame_advance(struct frame_reader *reader, size_t bytes, json_t **message, struct error *error)
{
    *message = NULL;
    reader->filled += bytes;
    if (reader->body)
        return reader->filled < reader->length || finish_body(reader, message, error);
    return reader->filled < FRAME_HEADER_BYTES || begin_body(reader, error);
}
