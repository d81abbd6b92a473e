#include "record/series.h"

double series_rate(const struct measurement *figure)
{
    return figure->bus_bytes_per_second.median > 0 ? figure->bus_bytes_per_second.median
                                                   : figure->bytes_per_second.median;
}

static bool belong_together(const struct measurement *one, const struct measurement *other)
{
    return one == other ||
           json_equal(json_object_get(one->params, "run"), json_object_get(other->params, "run"));
}

struct series series_from(const struct measurement *first)
{
    struct series series = {first, first, 0, first, first, first};

    for (; series.end && belong_together(first, series.end); series.end = series.end->next) {
        const struct measurement *each = series.end;
        const uint64_t size = json_get_count(each->params, "size");
        const uint64_t largest = json_get_count(series.largest->params, "size");
        series.count++;
        if (series_rate(each) > series_rate(series.peak))
            series.peak = each;
        if (series_rate(each) < series_rate(series.lowest))
            series.lowest = each;
        if (size > largest || (size == largest && series_rate(each) > series_rate(series.largest)))
            series.largest = each;
    }
    return series;
}
