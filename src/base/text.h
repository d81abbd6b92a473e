/* Strings in fixed buffers, lists of names, and text of unknown origin. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/util.h"

/* These cut what does not fit, and always terminate. */
void text_format(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
void text_append(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
#define TEXT_SET(array, ...) text_format(array, sizeof(array), __VA_ARGS__)
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)

/* The position of a name in a list that ends in NULL, or -1. */
int text_index(const char *const *names, const char *name);

/* Insertions, deletions, changes and swaps that turn one short word into another. */
size_t text_distance(const char *from, const char *to);

/*
 * Decodes the UTF-8 character at *cursor and steps past it. A byte that starts no valid character
 * yields TEXT_INVALID and a step of one.
 */
#define TEXT_INVALID UINT32_MAX
uint32_t text_next_character(const char **cursor);

/* Whether a terminal would act on the character, or reorder the line, instead of showing it. */
bool text_is_control(uint32_t character);

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
