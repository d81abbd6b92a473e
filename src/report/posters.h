/* A kernel's figures beside the CPU's, where the record has both for one path. */
#pragma once

#include "report/page.h"

void posters_write(struct page *page, const struct record *record);
