/* Some copy measurements that are shown together. */
#pragma once

#include "record/copy_figure.h"
#include "report/page.h"

struct rows {
    struct page *page;
    const struct record *record;
    const struct measurement **each;
    size_t count;
};

/* The heading, and a line with the settings that all rows share. */
void rows_write_heading(const struct rows *rows, const char *title);

/* A row for each. Those of a sweep have one path, which is then left to the heading. */
void rows_write_table(const struct rows *rows, bool with_path);

/* Senders by receivers, and NUMA nodes by GPUs. The rows differ in nothing else. */
void rows_write_peer_matrix(const struct rows *rows);
void rows_write_numa_matrix(const struct rows *rows);
