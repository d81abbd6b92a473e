/*
 * Fills and checks a range of a buffer, whose size is a multiple of 8. A kernel of the buffer's own
 * GPU does it at the speed of the memory. The CPU does it if `kernels` is NULL, if the memory is
 * pageable, or if the range is small.
 */
#pragma once

#include "gpu/copy_kernels.h"

bool contents_fill(const struct buffer *buffer, const struct copy_kernels *kernels,
                   struct pattern_range range, struct error *error);

/* Fails with ERROR_WRONG_BYTES, naming the first. */
bool contents_check(const struct buffer *buffer, const struct copy_kernels *kernels,
                    struct pattern_range range, struct error *error);
