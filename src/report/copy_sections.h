/* The figures of `gpupath copy`, which are many, sorted into a few tables and matrices. */
#pragma once

#include "report/page.h"

/* Writes the run of copy measurements that holds `one`, and returns the measurement after it. */
const struct measurement *copy_sections_write(struct page *page, const struct record *record,
                                              const struct measurement *one);
