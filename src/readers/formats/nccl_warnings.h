/* The messages of NCCL and its plugins that report an event, and carry no value. */
#pragma once

#include "readers/reading.h"

/* `place` is the source file that a warning names, or "". */
bool nccl_read_event(struct reading *reading, const char *message, const char *place);

/* What MPI and NVSHMEM print in the same log. */
bool nccl_read_bystander(struct reading *reading, const char *line);
