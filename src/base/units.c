#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

static const char *const binary_units[] = {"B", "KiB", "MiB", "GiB", "TiB"};

/* strtoull alone would also take blanks and a minus sign. */
static bool leading_integer(const char *text, uint64_t *value, char **rest)
{
    if (!isdigit((unsigned char)text[0]))
        return false;
    errno = 0;
    *value = strtoull(text, rest, 10);
    return errno == 0;
}

/* strtod alone would also take "nan", "inf" and hexadecimal. */
static bool leading_decimal(const char *text, double *value, char **rest)
{
    *value = strtod(text, rest);
    return *rest != text && *rest == text + strspn(text, "0123456789.") && isfinite(*value);
}

bool parse_count(const char *text, uint64_t *count, struct error *error)
{
    char *rest;

    if (!leading_integer(text, count, &rest) || *rest)
        return fail(error, ERROR_USAGE, "'%s' is not a whole number below 2^64", text);
    return true;
}

bool parse_seconds(const char *text, double *seconds, struct error *error)
{
    static const char *const units[] = {"", "s", "ms", "us", "µs", "min", NULL};
    static const double scales[] = {1, 1, 1e-3, 1e-6, 1e-6, 60};
    char *rest;

    int unit = leading_decimal(text, seconds, &rest) ? text_index(units, rest) : -1;
    if (unit < 0)
        return fail(error, ERROR_USAGE, "'%s' is not a time such as 10, 0.5, 250ms or 5min", text);
    *seconds *= scales[unit];
    return true;
}

static bool size_shift(const char *suffix, unsigned *shift)
{
    static const char prefixes[] = "KMGT";
    const char *prefix = *suffix ? strchr(prefixes, toupper((unsigned char)*suffix)) : NULL;

    *shift = prefix ? 10 * (unsigned)(prefix - prefixes + 1) : 0;
    if (prefix && strcasecmp(++suffix, "iB") == 0)
        return true;
    return !*suffix || strcasecmp(suffix, "B") == 0;
}

bool parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    char *suffix;
    unsigned shift;

    if (!leading_integer(text, bytes, &suffix) || !size_shift(suffix, &shift))
        return fail(error, ERROR_USAGE, "'%s' is not a size such as 8, 64K or 1M", text);
    if (*bytes == 0)
        return fail(error, ERROR_USAGE, "a size must be at least 1 byte");
    if (*bytes > (uint64_t)INT64_MAX >> shift)
        return fail(error, ERROR_USAGE, "'%s' is too large", text);
    *bytes <<= shift;
    return true;
}

bool size_list_has(const struct size_list *sizes, uint64_t size)
{
    for (unsigned i = 0; i < sizes->count; i++)
        if (sizes->bytes[i] == size)
            return true;
    return false;
}

static bool add_size_range(char *item, struct size_list *sizes, struct error *error)
{
    char *last_text = item;
    const char *first_text = strsep(&last_text, ":");
    uint64_t first;
    uint64_t last;

    if (!parse_size(first_text, &first, error) ||
        !parse_size(last_text ? last_text : first_text, &last, error))
        return false;
    if (last < first)
        return fail(error, ERROR_USAGE, "the range %s:%s runs backwards", first_text, last_text);
    for (uint64_t size = first; size <= last; size *= 2) {
        if (size_list_has(sizes, size))
            continue;
        if (sizes->count == MAX_SIZES)
            return fail(error, ERROR_USAGE, "more than %d sizes", MAX_SIZES);
        sizes->bytes[sizes->count++] = size;
    }
    return true;
}

static bool is_power_of_two_text(const char *digits)
{
    const unsigned long number = strtoul(digits, NULL, 10);

    return *digits != '0' && (number & (number - 1)) == 0;
}

/* "65,536" could be one size or two. Nobody means one by "64,128". */
static bool may_group_thousands(const char *text)
{
    for (const char *comma = strchr(text, ','); comma; comma = strchr(comma + 1, ',')) {
        const char *before = comma;
        while (before > text && isdigit((unsigned char)before[-1]))
            before--;
        if (comma > before && comma - before <= 3 && strspn(comma + 1, "0123456789") == 3 &&
            !(is_power_of_two_text(before) && is_power_of_two_text(comma + 1)))
            return true;
    }
    return false;
}

bool parse_size_list(const char *text, struct size_list *sizes, struct error *error)
{
    if (may_group_thousands(text)) {
        error_set(error, ERROR_USAGE, "'%s' could be one number or a list of sizes", text);
        return fail_with_fix(error, "write one size without commas, as in 1024, or give each of "
                                    "several its unit, as in 100B,200B");
    }

    char *copy = strdup(text);
    bool ok = copy || fail_errno(error, ERROR_UNAVAILABLE, "copying a list of sizes");

    sizes->count = 0;
    for (char *rest = copy; ok && rest;)
        ok = add_size_range(strsep(&rest, ","), sizes, error);
    free(copy);
    return ok;
}

struct size_list size_list_doubling(uint64_t from, uint64_t to)
{
    struct size_list sizes = {0};

    for (; from <= to && sizes.count < MAX_SIZES; from *= 2)
        sizes.bytes[sizes.count++] = from;
    return sizes;
}

bool parse_rate(const char *text, double *bytes_per_second, struct error *error)
{
    static const char prefixes[] = "KMGT";
    static const char *const in_bits[] = {"b/s", "bps", "bit/s", "bit", NULL};
    char *unit;

    if (leading_decimal(text, bytes_per_second, &unit)) {
        const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
        if (prefix)
            *bytes_per_second *= pow(1000, (double)(prefix - prefixes + 1));
        unit += prefix != NULL;
        if (text_index(in_bits, unit) >= 0)
            *bytes_per_second /= 8;
        if (text_index(in_bits, unit) >= 0 || strcmp(unit, "B/s") == 0)
            return *bytes_per_second >= 1 || fail(error, ERROR_USAGE, "%s is below 1 B/s", text);
    }
    return fail(error, ERROR_USAGE, "'%s' is not a rate such as 10Gb/s or 1.5GB/s", text);
}

struct phrase phrase_size(uint64_t bytes)
{
    struct phrase phrase;
    size_t unit = 0;

    for (; bytes && bytes % KIB == 0 && unit + 1 < ARRAY_SIZE(binary_units); unit++)
        bytes /= KIB;
    TEXT_SET(phrase.text, "%" PRIu64 " %s", bytes, binary_units[unit]);
    return phrase;
}

/* The thresholds sit where rounding would add a fourth digit. */
static struct phrase three_digits(double value, const char *prefix, const char *unit)
{
    struct phrase phrase;
    int decimals = (value < 99.95) + (value < 9.995);

    TEXT_SET(phrase.text, "%.*f %s%s", decimals, value, prefix, unit);
    return phrase;
}

static struct phrase scaled(double value, double step, const char *const *prefixes, size_t count,
                            const char *unit)
{
    size_t prefix = 0;

    for (; value >= step - 0.5 && prefix + 1 < count; prefix++)
        value /= step;
    return three_digits(value, prefixes[prefix], unit);
}

struct phrase phrase_capacity(uint64_t bytes)
{
    if (bytes < KIB)
        return phrase_size(bytes);
    return scaled((double)bytes, 1024, binary_units, ARRAY_SIZE(binary_units), "");
}

struct phrase phrase_rate(double per_second, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G"};

    return scaled(per_second, 1000, prefixes, ARRAY_SIZE(prefixes), unit);
}

struct phrase phrase_seconds(double seconds)
{
    static const char *const prefixes[] = {"n", "µ", "m", ""};
    struct phrase phrase;

    if (seconds >= 999.5e-9)
        return scaled(seconds * 1e9, 1000, prefixes, ARRAY_SIZE(prefixes), "s");
    TEXT_SET(phrase.text, "%.0f ns", seconds * 1e9);
    return phrase;
}

struct phrase phrase_roughly(double seconds)
{
    const bool in_minutes = seconds >= 120;
    struct phrase phrase;

    TEXT_SET(phrase.text, "about %.0f %s", in_minutes ? seconds / 60 : MAX(seconds, 1),
             in_minutes ? "min" : "s");
    return phrase;
}
