/* Bytes, in pieces of any size, to lines of UTF-8: gzip, UTF-16 and every kind of line end. */
#pragma once

#include "base/error.h"

#define MAX_LINE_BYTES (16 * MIB)

/* Beyond the allowance, gzip data may grow by this factor. Real logs grow by 10 to 100. */
#define UNPACK_ALLOWANCE (16 * MIB)
#define MAX_UNPACK_FACTOR 400
#define MAX_UNPACKED_BYTES (64 * GIB)

/* The line has a zero after it, and perhaps some within. It may be changed. */
typedef bool line_handler(void *context, char *line, size_t length, uint64_t number,
                          struct error *error);

struct lines;

struct lines *lines_open(line_handler *handle, void *context, struct error *error);
void lines_close(struct lines *lines);

/* The first piece tells the encoding, so it must be the whole or at least this long. */
#define LINES_FIRST_PIECE 4096
bool lines_feed(struct lines *lines, const uint8_t *bytes, size_t size, struct error *error);
bool lines_finish(struct lines *lines, struct error *error);

/* Why the rest of the input is of no use, or NULL. The lines before it stand. */
const char *lines_obstacle(const struct lines *lines);
