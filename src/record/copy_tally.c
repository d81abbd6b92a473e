#include "record/copy_tally.h"

#include "base/text.h"

/* A copy that begins within this part of its own length after another has waited for it. */
#define QUEUED_GAP 0.1

const char *const copy_way_names[] = {"h2d", "d2h", "d2d", "peer", NULL};

static double overlap(const struct copy_event *event, const struct copy_event *earlier)
{
    return MAX(MIN(event->end, earlier->end) - MAX(event->start, earlier->start), 0);
}

static void weigh_against_opposite(struct copy_tally *tally, const struct copy_event *event)
{
    struct copy_sums *sums = &tally->ways[event->way];
    const struct copy_sums *opposite =
        &tally->ways[event->way == COPY_UPLOAD ? COPY_DOWNLOAD : COPY_UPLOAD];
    const struct copy_event *before = &opposite->last;
    const double seconds = event->end - event->start;
    const double gap = event->start - before->end;

    if (opposite->copies == 0)
        return;
    sums->opposed_seconds += overlap(event, before);
    if (gap >= -QUEUED_GAP * seconds && gap <= QUEUED_GAP * seconds &&
        tally->kernel_start <= before->start && event->bytes >= SMALL_COPY_BYTES)
        sums->queued_seconds += MIN(seconds, before->end - before->start);
}

void copy_tally_add(struct copy_tally *tally, const struct copy_event *event)
{
    struct copy_sums *sums = &tally->ways[event->way];
    const double seconds = event->end - event->start;

    if (event->way == COPY_UPLOAD || event->way == COPY_DOWNLOAD) {
        weigh_against_opposite(tally, event);
        tally->several_streams |= tally->has_copies && event->stream != tally->stream;
        tally->stream = event->stream;
        tally->has_copies = true;
    }
    if (event->stream != sums->last.stream)
        sums->shared_seconds += overlap(event, &sums->last);
    sums->seconds += seconds - overlap(event, &sums->last);
    sums->copies++;
    sums->bytes += event->bytes;
    if (event->bytes < SMALL_COPY_BYTES) {
        sums->small_copies++;
        sums->small_seconds += seconds;
    } else if (event->pageable) {
        sums->pageable_bytes += event->bytes;
        sums->pageable_seconds += seconds;
    }
    if (event->end >= sums->last.end)
        sums->last = *event;
}

void copy_tally_add_kernel(struct copy_tally *tally, double start)
{
    tally->kernel_start = start;
}

static json_t *sums_to_json(const struct copy_sums *sums)
{
    return json_pack("{s:o, s:o, s:f, s:f, s:f, s:f, s:o, s:f, s:o, s:f}", "copies",
                     json_count(sums->copies), "bytes", json_count(sums->bytes), "seconds",
                     sums->seconds, "shared_seconds", sums->shared_seconds, "opposed_seconds",
                     sums->opposed_seconds, "queued_seconds", sums->queued_seconds, "small_copies",
                     json_count(sums->small_copies), "small_seconds", sums->small_seconds,
                     "pageable_bytes", json_count(sums->pageable_bytes), "pageable_seconds",
                     sums->pageable_seconds);
}

json_t *copy_tally_fact(const struct copy_tally *tally)
{
    json_t *value = json_pack("{s:b}", "one_stream", !tally->several_streams);

    for (size_t way = 0; way < COPY_WAYS; way++)
        if (tally->ways[way].copies > 0)
            json_object_set_new(value, copy_way_names[way], sums_to_json(&tally->ways[way]));
    return value;
}

static struct place place_at(const char *machine, const struct subject *gpu, bool on_host)
{
    struct place place = {0};

    TEXT_SET(place.machine, "%s", machine);
    TEXT_SET(place.memory, "%s", on_host ? "host" : "gpu");
    TEXT_SET(place.gpu, "%s", gpu && !on_host ? subject_id(gpu) : "");
    return place;
}

void copy_describe_ends(struct measurement *measurement, enum copy_way way,
                        const struct subject *gpu, const struct subject *peer)
{
    measurement->from = place_at(gpu->machine, gpu, way == COPY_UPLOAD);
    measurement->to =
        place_at(gpu->machine, way == COPY_TO_PEER ? peer : gpu, way == COPY_DOWNLOAD);
    json_set_text(measurement->params, "dir", copy_way_names[way]);
}

void copy_tally_describe(const struct copy_tally *tally, enum copy_way way,
                         const struct subject *gpu, struct measurement *measurement)
{
    const struct copy_sums *sums = &tally->ways[way];
    const double rate = sums->seconds > 0 ? (double)sums->bytes / sums->seconds : 0;

    copy_describe_ends(measurement, way, gpu, NULL);
    json_set_count(measurement->params, "copies", sums->copies);
    json_set_count(measurement->params, "size", sums->bytes / MAX(sums->copies, 1));
    measurement->bytes_per_second = (struct spread){rate, rate, rate};
}
