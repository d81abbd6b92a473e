#include "record/fact.h"

#include <stdlib.h>
#include <string.h>

#define FACT_NAME(identifier, name) [identifier] = (name),
const char *const fact_key_names[] = {FACT_KEYS(FACT_NAME) NULL};

static bool states(const struct fact *fact, const struct subject *subject, enum fact_key key)
{
    return fact->key == key && strcmp(fact->subject.machine, subject->machine) == 0 &&
           strcmp(fact->subject.name, subject->name) == 0;
}

void facts_add(struct fact **facts, const struct subject *subject, enum fact_key key, json_t *value,
               const char *source)
{
    for (; *facts; facts = &(*facts)->next) {
        if (states(*facts, subject, key) && json_equal((*facts)->value, value)) {
            (*facts)->count++;
            json_decref(value);
            return;
        }
    }
    *facts = value ? malloc(sizeof(**facts)) : NULL;
    if (!*facts) {
        json_decref(value);
        return;
    }
    **facts = (struct fact){
        .subject = *subject,
        .key = key,
        .value = value,
        .evidence = json_pack("[{s:o}]", "source", json_text(source)),
        .count = 1,
    };
}

const json_t *facts_find(const struct fact *facts, const struct subject *subject, enum fact_key key)
{
    for (; facts; facts = facts->next)
        if (states(facts, subject, key))
            return facts->value;
    return NULL;
}

void facts_free(struct fact *facts)
{
    while (facts) {
        struct fact *next = facts->next;
        json_decref(facts->value);
        json_decref(facts->evidence);
        free(facts);
        facts = next;
    }
}
