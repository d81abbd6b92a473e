#include "fuzz/mutate.h"

#include <string.h>

#include "base/pattern.h"

static uint64_t seed, drawn;

void mutate_seed(uint64_t value)
{
    seed = value;
}

size_t random_below(size_t limit)
{
    return limit ? pattern_word(seed, drawn++) % limit : 0;
}

static json_t *repeated(const json_t *value)
{
    json_t *array = json_array();

    for (size_t count = random_below(300); count > 0; count--)
        json_array_append_new(array, json_is_array(value) ? json_deep_copy(json_array_get(value, 0))
                                                          : json_integer(1));
    return array;
}

static json_t *replacement_for(const json_t *old, json_t *donors)
{
    char text[400] = "";

    switch (random_below(6)) {
    case 0:
        return json_integer((json_int_t)((UINT64_C(1) << random_below(64)) + random_below(3) - 1));
    case 1:
        return json_integer((json_int_t)random_below(10) - 1);
    case 2:
        return json_string(memset(text, "f%/\033"[random_below(4)], random_below(sizeof(text))));
    case 3:
        return repeated(old);
    default:
        return json_deep_copy(json_array_get(donors, random_below(json_array_size(donors))));
    }
}

static const char *random_key(json_t *object)
{
    void *member = json_object_iter(object);

    for (size_t skipped = random_below(json_object_size(object)); skipped > 0; skipped--)
        member = json_object_iter_next(object, member);
    return json_object_iter_key(member);
}

void mutate_json(json_t *value, json_t *donors)
{
    for (;;) {
        const char *key = random_key(value);
        size_t index = random_below(json_array_size(value));
        json_t *child = key ? json_object_get(value, key) : json_array_get(value, index);
        if (json_object_size(child) + json_array_size(child) > 0 && random_below(8) > 0) {
            value = child;
            continue;
        }
        if (random_below(10) == 0)
            key ? json_object_del(value, key) : json_array_remove(value, index);
        else if (key)
            json_object_set_new(value, key, replacement_for(child, donors));
        else
            json_array_set_new(value, index, replacement_for(child, donors));
        return;
    }
}

size_t mutate_bytes(uint8_t *bytes, size_t length)
{
    size_t at = random_below(random_below(2) ? length : MIN(length, 4));
    size_t from = random_below(length);

    switch (random_below(3)) {
    case 0:
        bytes[at] = (uint8_t)random_below(256);
        return length;
    case 1:
        memmove(bytes + at, bytes + from, random_below(length - MAX(at, from)));
        return length;
    default:
        return from;
    }
}
