#include "rdma/curve.h"

static void thin_out(struct curve *curve)
{
    curve->count /= 2;
    for (unsigned i = 0; i < curve->count; i++)
        curve->points[i] = curve->points[2 * i + 1];
    curve->spacing_ns = curve->points[curve->count - 1].at_ns / curve->count;
}

void curve_add(struct curve *curve, struct curve_point point)
{
    const struct curve_point *end = curve->points + curve->count;

    if (point.completed <= (curve->count > 0 ? end[-1].completed : 0))
        return;
    if (curve->count > 0 && point.at_ns <= end[-1].at_ns) {
        point.at_ns = end[-1].at_ns;
        curve->count--;
    } else if (curve->count > 1 && end[-1].at_ns - end[-2].at_ns < curve->spacing_ns) {
        curve->count--;
    } else if (curve->count == CURVE_POINTS) {
        thin_out(curve);
    }
    curve->points[curve->count++] = point;
}

double curve_completed_at(const struct curve *curve, uint64_t at_ns)
{
    struct curve_point before = {0, 0};

    for (unsigned i = 0; i < curve->count; before = curve->points[i++]) {
        const struct curve_point after = curve->points[i];
        if (at_ns < after.at_ns) {
            double part = (double)(at_ns - before.at_ns) / (double)(after.at_ns - before.at_ns);
            return (double)before.completed + part * (double)(after.completed - before.completed);
        }
    }
    return (double)before.completed;
}
