/* What a survey of RDMA ports adds to the record. */
#pragma once

#include "rdma/verbs/survey.h"

void nic_add_facts(struct fact **facts, const char *machine, const struct survey *survey);
