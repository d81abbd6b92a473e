#include "record/events.h"

const char *event_name(enum event event)
{
#define EVENT_NAME(identifier, name) [identifier] = (name),
    static const char *const names[] = {"", EVENTS(EVENT_NAME)};

    return names[event];
}

const struct fact *event_of(const struct fact *facts, const char *machine, enum event event)
{
    const struct subject log = subject_of(machine, "log");
    const struct fact *fact = facts_get(facts, &log, FACT_LOG_EVENT);

    while (fact && !fact_is(fact, event_name(event)))
        fact = fact_again(fact);
    return fact;
}
