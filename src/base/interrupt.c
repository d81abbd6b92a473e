#include "base/interrupt.h"

#include <stdatomic.h>

#include "base/clock.h"

/* Short enough for the program to end within a second. */
#define GRACE_NS (600 * NS_PER_MS)

static _Atomic uint64_t raised_ns;

void interrupt_raise(void)
{
    if (!interrupt_raised())
        atomic_store_explicit(&raised_ns, clock_ns(), memory_order_relaxed);
}

bool interrupt_raised(void)
{
    return atomic_load_explicit(&raised_ns, memory_order_relaxed) != 0;
}

bool interrupt_check(struct error *error)
{
    return !interrupt_raised() || fail(error, ERROR_INTERRUPTED, "interrupted");
}

bool interrupt_check_overdue(struct error *error)
{
    return !interrupt_raised() || clock_ns() < raised_ns + GRACE_NS || interrupt_check(error);
}
