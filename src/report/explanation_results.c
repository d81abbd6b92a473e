#include <inttypes.h>

#include "base/text.h"
#include "record/collective_result.h"
#include "record/copy_result.h"
#include "record/jobs.h"
#include "record/series.h"
#include "report/bottleneck.h"
#include "report/explanation.h"
#include "report/path_name.h"

static char *name_of(const struct record *record, const struct measurement *result)
{
    static const char *const words[] = {"op", "dir", "group", "engine", "host_mem"};
    const char *access = json_get_text(result->params, "peer_access");
    const bool is_rdma = !is_copy(result) && !is_collective(result);

    if (!*result->tool && !is_copy(result))
        return path_name(record, result);

    GString *name = g_string_new(*result->tool ? result->tool : result->test);
    g_autofree char *from = nic_names(&result->from, "+");
    g_autofree char *to = nic_names(&result->to, "+");
    if (is_rdma)
        append_item(name, " ", "%s%s%s%s", result->test, *from || *to ? " " : "", from, to);
    if (is_rdma && (endpoint_is_on_gpu(&result->from) || endpoint_is_on_gpu(&result->to)))
        g_string_append(name, ", GPU memory");
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        if (json_object_get(result->params, words[i]))
            append_item(name, " ", "%s", json_get_text(result->params, words[i]));
    if (measurement_has(result, "link", "RDMA") || measurement_has(result, "link", "NVLink"))
        append_item(name, ", ", "%s", json_get_text(result->params, "link"));
    if (*access)
        append_item(name, ", ", "peer access %s", access);
    if (json_object_get(result->params, "numa"))
        append_item(name, ", ", "NUMA %" PRIu64, json_get_count(result->params, "numa"));
    g_string_append_printf(name, "%s%s%s", result->two_way ? ", both ways" : "",
                           json_object_get(result->params, "opposed") ? ", while the other way ran"
                                                                      : "",
                           result->bus_bytes_per_second.median > 0 ? ", busbw" : "");
    return g_string_free(name, FALSE);
}

static void add_row(struct table *table, const struct record *record, const struct series *series)
{
    const struct measurement *best = series->peak;
    const uint64_t size = measurement_size(best);
    const double rate = measurement_limited_rate(best);
    g_autofree char *name = name_of(record, best);

    table_add_row(table);
    if (measurement_job(best) > 0)
        table_set_number(table, "JOB", "%u", measurement_job(best));
    table_set_text(table, "TEST", "%s", name);
    if (rate == 0)
        table_set_number(table, "BEST", "%s %s", phrase_seconds(best->latency.p50).text,
                         latency_kind_names[best->latency.kind]);
    else if (path_is_network(best))
        table_set_number(table, "BEST", "%s, %s", phrase_rate(8 * rate, "b/s").text,
                         phrase_rate(rate, "B/s").text);
    else
        table_set_rate(table, "BEST", rate, "B/s");
    if (size > 0)
        table_set_number(table, "AT", "%s",
                         (size & (size - 1) ? phrase_capacity : phrase_size)(size).text);
    if (rate > 0 && size == 0 && series->count > 1)
        table_set_rate(table, "WORST", measurement_limited_rate(series->lowest), "B/s");
    table_set_limit(table, best);
    if (best->limit.bytes_per_second > 0)
        table_set_bottleneck(table, best);
}

void explanation_add_results(struct page *page)
{
    struct table *table = table_new();
    bool lacks_limit = false;

    FOR_EACH_SERIES (series, page->record)
        if (measurement_has_result(series.peak))
            add_row(table, page->record, &series);
    page_table(page, table);
    FOR_EACH_SERIES (series, page->record) {
        limit_add_basis(page, series.peak);
        page_notes(page, series.peak->notes);
        lacks_limit |= measurement_limited_rate(series.peak) > 0 &&
                       series.peak->limit.bytes_per_second == 0 &&
                       !*text_or_empty(series.peak->limit.basis);
    }
    if (lacks_limit)
        page_paragraph(page, "No limit is shown where the files do not give the link's speed.");
}
