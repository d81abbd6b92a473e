#include "base/pattern.h"

#include <unistd.h>

#include "base/clock.h"

uint64_t pattern_seed(void)
{
    return pattern_word(clock_ns(), (uint64_t)getpid()) >> 1;
}
