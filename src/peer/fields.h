/* A struct's form in a message, as rows of data. One row yields writing, reading and checking. */
#pragma once

#include "base/error.h"
#include "base/json.h"

enum field_type {
    FIELD_FLAG,   /* bool */
    FIELD_INT,    /* int or unsigned, from `least` to `most` */
    FIELD_COUNT,  /* uint64_t, likewise */
    FIELD_REAL,   /* double, likewise */
    FIELD_BITS,   /* any uint64_t, as hexadecimal text */
    FIELD_CHOICE, /* an enum, by its name in `choices` */
    FIELD_NAME,   /* char[most]: printable, and no path */
};

struct field {
    const char *name;
    enum field_type type;
    size_t offset;
    int64_t least, most;
    const char *const *choices;
    bool optional; /* as every field is that a later release adds; if absent, it stays as it is */
};

/* `fields` ends in an empty row. */
json_t *fields_to_json(const struct field *fields, const void *values);

/* Members that no row names are ignored. */
bool fields_from_json(const struct field *fields, const json_t *object, void *values,
                      struct error *error);
