#include "spec/option.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "base/spelling.h"
#include "base/text.h"
#include "base/units.h"

bool option_flag(const struct option *option, const char *argument, void *member,
                 struct error *error)
{
    (void)option, (void)argument, (void)error;
    *(bool *)member = true;
    return true;
}

bool option_ignored(const struct option *option, const char *argument, void *member,
                    struct error *error)
{
    (void)option, (void)argument, (void)member, (void)error;
    return true;
}

bool option_text(const struct option *option, const char *argument, void *member,
                 struct error *error)
{
    (void)option;
    *(const char **)member = argument;
    return *argument || fail(error, ERROR_USAGE, "the value is empty");
}

bool option_choice(const struct option *option, const char *argument, void *member,
                   struct error *error)
{
    int index = text_index(option->choices, argument);

    if (index < 0)
        return fail_not_one_of(error, argument, option->choices);
    *(int *)member = index;
    return true;
}

bool option_choices(const struct option *option, const char *argument, void *member,
                    struct error *error)
{
    g_autofree char *list = g_strdup(argument);

    for (char *rest = list; rest;) {
        int index = 0;
        if (!option_choice(option, strsep(&rest, ","), &index, error))
            return false;
        *(unsigned *)member |= 1U << index;
    }
    return true;
}

static bool check_range(const struct option *option, const char *argument, double value,
                        struct error *error)
{
    if (value >= option->least && value <= option->most)
        return true;
    return fail(error, ERROR_USAGE, "%s is not between %.15g and %.15g", argument, option->least,
                option->most);
}

bool option_percent(const struct option *option, const char *argument, void *member,
                    struct error *error)
{
    char *end;
    const double percent = strtod(argument, &end);

    if (end == argument || (*end && strcmp(end, "%") != 0))
        return fail(error, ERROR_USAGE, "'%s' is not a percentage, such as 5 or 2.5", argument);
    *(double *)member = percent / 100;
    return check_range(option, argument, percent, error);
}

bool option_count(const struct option *option, const char *argument, void *member,
                  struct error *error)
{
    uint64_t *count = member;

    return parse_count(argument, count, error) &&
           check_range(option, argument, (double)*count, error);
}

bool option_unsigned(const struct option *option, const char *argument, void *member,
                     struct error *error)
{
    uint64_t count;

    if (!option_count(option, argument, &count, error))
        return false;
    *(unsigned *)member = (unsigned)count;
    return true;
}

bool option_seconds(const struct option *option, const char *argument, void *member,
                    struct error *error)
{
    double *seconds = member;

    return parse_seconds(argument, seconds, error) &&
           check_range(option, argument, *seconds, error);
}

bool option_real(const struct option *option, const char *argument, void *member,
                 struct error *error)
{
    char *end;
    double *number = member;

    *number = strtod(argument, &end);
    if (end == argument || *end)
        return fail(error, ERROR_USAGE, "'%s' is not a number", argument);
    return check_range(option, argument, *number, error);
}

bool option_size(const struct option *option, const char *argument, void *member,
                 struct error *error)
{
    (void)option;
    return parse_size(argument, member, error);
}

bool option_sizes(const struct option *option, const char *argument, void *member,
                  struct error *error)
{
    (void)option;
    return parse_size_list(argument, member, error);
}

bool option_rate(const struct option *option, const char *argument, void *member,
                 struct error *error)
{
    (void)option;
    return parse_rate(argument, member, error);
}
