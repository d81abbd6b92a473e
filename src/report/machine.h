/* The pages of topo and doctor. */
#pragma once

#include "report/page.h"

/* For each machine: its name and what it has, in a few lines. */
void machine_write_summary(struct page *page, const struct fact *facts, const char *machine);

/* The PCIe tree, as a table. */
void machine_write_tree(struct page *page, const struct fact *facts, const char *machine);

/* How far each GPU is from each NIC, with its best marked. */
void machine_write_distances(struct page *page, const struct fact *facts, const char *machine);
