/* Options are rows of data. One row yields parsing, checking and help. */
#pragma once

#include "base/error.h"

struct option;

/* Stores the argument in the option's member. It is NULL for an option that takes none. */
typedef bool option_parser(const struct option *option, const char *argument, void *member,
                           struct error *error);

/* What becomes of the file that a FILE or PATH names. */
enum file_access {
    FILE_READ,
    FILE_REPLACED,
    FILE_APPENDED,
};

struct option {
    char letter; /* or 0 */
    const char *name;
    const char *argument; /* its name in the help, or NULL if there is none */
    option_parser *parse;
    size_t offset;    /* of its member, in the struct that the group fills */
    const char *help; /* NULL keeps it out of the help */
    const char *const *choices;
    double least, most;
    enum file_access access;

    /* For the rows of spec/options.c. */
    size_t size;       /* of its member */
    int tests;         /* enum test_kind: those that take it */
    unsigned uses;     /* enum param_use */
    const char *param; /* its name in JSON, if it has any use */
};

/* Each with the type of the member that it fills. */
option_parser option_flag;     /* bool */
option_parser option_ignored;  /* none */
option_parser option_text;     /* const char * */
option_parser option_choice;   /* int: the index in `choices` */
option_parser option_choices;  /* unsigned: a bit for each of `choices` in a list */
option_parser option_unsigned; /* unsigned, from `least` to `most` */
option_parser option_count;    /* uint64_t, likewise */
option_parser option_real;     /* double, likewise */
option_parser option_seconds;  /* double, likewise */
option_parser option_percent;  /* double: a share, of a percentage from `least` to `most` */
option_parser option_size;     /* uint64_t, in bytes */
option_parser option_sizes;    /* struct size_list */
option_parser option_rate;     /* double, in bytes per second */
