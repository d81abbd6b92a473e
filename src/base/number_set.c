#include "base/number_set.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/util.h"

struct number_set number_set_of(const char *list)
{
    struct number_set set = {0};

    while (isdigit((unsigned char)*list)) {
        char *end;
        unsigned long first = strtoul(list, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (unsigned long number = first; number <= MIN(last, NUMBER_SET_LIMIT - 1); number++)
            set.words[number / 64] |= (uint64_t)1 << number % 64;
        list = end + (*end == ',');
    }
    return set;
}

bool number_set_has(const struct number_set *set, uint64_t number)
{
    return number < NUMBER_SET_LIMIT && set->words[number / 64] >> number % 64 & 1;
}

unsigned number_sets_share(const struct number_set *one, const struct number_set *other)
{
    unsigned count = 0;

    for (size_t i = 0; i < ARRAY_SIZE(one->words); i++)
        count += (unsigned)__builtin_popcountll(one->words[i] & other->words[i]);
    return count;
}
