/* What binds each figure, from its limit and from the legs that were measured to explain it. */
#pragma once

#include "diagnose/experiment.h"

/* Call it after limits_derive. */
void bounds_derive(struct record *record);

/*
 * The next leg that would explain a figure whose limit has been derived. False once the legs have
 * said all that they can. Run it, mark the result as that leg whatever came of it, and ask again.
 */
bool bound_next_experiment(const struct record *record, const struct measurement *figure,
                           struct experiment *experiment);

/* Whether the figure reaches what healthy machines do on its narrowest hop. */
bool figure_saturates(const struct measurement *figure);
