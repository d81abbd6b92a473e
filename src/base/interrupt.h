/* Ctrl-C as a flag that every long wait looks at. */
#pragma once

#include "base/error.h"

/* Safe in a signal handler. */
void interrupt_raise(void);

bool interrupt_raised(void);

/* Fails with ERROR_INTERRUPTED once the flag is up. */
bool interrupt_check(struct error *error);

/* The same, but only after a moment's grace: for work that saves the results so far. */
bool interrupt_check_overdue(struct error *error);
