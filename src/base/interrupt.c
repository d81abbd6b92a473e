#include "base/interrupt.h"

#include <stdatomic.h>

static atomic_bool raised;

void interrupt_raise(void)
{
    atomic_store_explicit(&raised, true, memory_order_relaxed);
}

bool interrupt_raised(void)
{
    return atomic_load_explicit(&raised, memory_order_relaxed);
}

bool interrupt_check(struct error *error)
{
    return !interrupt_raised() || fail(error, ERROR_INTERRUPTED, "interrupted");
}
