/* A record, rendered. Reporters know nothing of hardware. */
#pragma once

#include <stdio.h>

#include "record/record.h"

enum report_format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_MARKDOWN,
};

/* By format, ending in NULL. */
extern const char *const report_format_names[];

enum report_view {
    VIEW_RESULTS,
    VIEW_CHECK,
    VIEW_TOPOLOGY,
    VIEW_SETTINGS,
    VIEW_EXPLANATION,
};

struct report_style {
    enum report_view view; /* in the formats for people */
    bool colour;
    bool utf8; /* if not, text is limited to ASCII */
    bool bits; /* show Gb/s beside GB/s for every path, and not only for networks */
};

bool report_write(const struct record *record, enum report_format format, struct report_style style,
                  FILE *out, struct error *error);
