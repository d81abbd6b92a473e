#include "report/collectives.h"

#include <math.h>

#include "base/shell.h"
#include "base/text.h"
#include "record/collective_result.h"
#include "report/charts.h"
#include "report/path_name.h"
#include "report/results.h"

/* What a shell takes as it stands. */
#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_,.:=-"

#define TRIED_TITLE "Settings tried"

static bool is_set(const json_t *object, const char *member)
{
    return json_is_true(json_object_get(object, member));
}

/* "NET/IB over mlx5_0+mlx5_1". */
static char *route_of(const struct measurement *result)
{
    const char *interface = json_get_text(result->params, "interface");
    g_autofree char *nics = nic_names(&result->from, "+");

    return g_strconcat(json_get_text(result->params, "transport"), *interface ? " over " : "",
                       interface, *nics ? " over " : "", nics, NULL);
}

static void add_heading(struct page *page, const struct measurement *result)
{
    const json_t *params = result->params;
    const struct subject host = subject_of(result->from.machine, "host");
    const uint64_t ranks = json_get_count(params, "ranks");
    const char *plugin = json_get_text(params, "plugin");
    g_autofree char *route = route_of(result);
    g_autoptr(GString) line = g_string_new("NCCL ");

    page_heading(page, "%s · %s%s%s%s", json_get_text(params, "op"),
                 collective_team_name(result).text, is_set(params, "graph") ? " · CUDA graph" : "",
                 is_set(params, "shared_gpu") ? ": ranks share a GPU" : "",
                 ranks == 1 ? ": no link involved" : "");
    g_string_append(line, fact_text(facts_get(page->record->facts, &host, FACT_NCCL_VERSION)));
    if (json_object_get(params, "spread"))
        append_item(line, " · ", "parts weighted %g by distance", json_get_real(params, "spread"));
    if (*route)
        append_item(line, " · ", "via %s", route);
    else if (ranks > 1)
        append_item(line, " · ", "its log names no transport");
    if (*plugin)
        append_item(line, " · ", "plugin %s · GPUDirect RDMA %s", plugin,
                    is_set(params, "gpudirect") ? "on" : "off");
    page_paragraph(page, "%s", line->str);
}

static void add_row(struct table *table, const struct page *page, const struct measurement *result)
{
    const struct spread *rate = &result->bytes_per_second;
    const double bus = result->bus_bytes_per_second.median, ops = result->ops_per_second.median;
    const uint64_t size = measurement_size(result);

    table_add_row(table);
    table_set_number(table, "SIZE", "%s", phrase_size(size).text);
    table_set_text(table, "TYPE", "%s", json_get_text(result->params, "type"));
    table_set_text(table, "PLACE", "%s", is_set(result->params, "in_place") ? "in" : "out");
    table_set_time(table, "TIME", ops > 0 ? 1 / ops : (double)size / rate->median);
    table_set_rate(table, "ALGBW", rate->median, "B/s");
    if (bus > 0)
        table_set_rate(table, "BUSBW", bus, "B/s");
    if (bus > 0 && (page->bits || json_object_get(result->params, "plugin")))
        table_set_rate(table, "BITS", 8 * bus, "b/s");
    if (result->sample_count > 1)
        table_set_spread(table, rate);
    table_set_outcome(table, result);
}

const struct measurement *collectives_add(struct page *page, const struct measurement *first)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    const struct measurement *end = first;
    struct table *table = table_new();

    add_heading(page, first);
    for (; end && is_own_collective(end) && !*end->experiment; end = end->next) {
        g_ptr_array_add(results, (void *)end);
        if (end->bytes_per_second.median > 0)
            add_row(table, page, end);
    }
    page_table(page, table);
    results_add_notes(page, results);
    return end;
}

static char *assignment(const char *variable, const json_t *value)
{
    if (!json_is_string(value))
        return g_strconcat("unset ", shell_word(variable), NULL);
    return g_strconcat(shell_word(variable), "=", shell_word(json_string_value(value)), NULL);
}

char *tried_setting_name(const json_t *tried)
{
    return assignment(json_get_text(tried, "variable"), json_object_get(tried, "value"));
}

/* A step of --try. Each is on top of those that were kept before it. */
struct step {
    char *name;
    const json_t *tried; /* NULL for the first, which changes nothing */
    const struct measurement *result;
    double rate; /* 0 unless it succeeded */
};

static void step_free(void *data)
{
    struct step *step = data;

    g_free(step->name);
    g_free(step);
}

static void add_step(GPtrArray *steps, const json_t *tried, const struct measurement *result)
{
    struct step *step = g_new(struct step, 1);

    *step = (struct step){tried ? tried_setting_name(tried) : g_strdup("as it is"), tried, result,
                          result->status == STATUS_OK ? measurement_limited_rate(result) : 0};
    g_ptr_array_add(steps, step);
}

static GPtrArray *steps_of(const struct record *record)
{
    GPtrArray *steps = g_ptr_array_new_with_free_func(step_free);

    for (const struct fact *fact = record->facts; fact; fact = fact->next) {
        if (fact->key != FACT_NCCL_TRIAL)
            continue;

        const struct measurement *result =
            record_measurement(record, json_get_count(fact->value, "measurement"));
        const struct measurement *first =
            result ? record_measurement(record, result->experiment_of) : NULL;
        if (first && steps->len == 0)
            add_step(steps, NULL, first);
        if (first)
            add_step(steps, fact->value, result);
    }
    return steps;
}

static void add_step_row(struct table *table, const struct step *step)
{
    const double gain = json_get_real(step->tried, "gain");
    const char *kept = is_set(step->tried, "kept") ? "yes" : "no";
    g_autofree char *route = route_of(step->result);

    table_add_row(table);
    table_set_text(table, "CHANGE", "%s", step->name);
    table_set_text(table, "FOR", "%s", json_get_text(step->tried, "finding"));
    table_set_number(table, "BUSBW", "%s",
                     step->rate > 0 ? phrase_rate(step->rate, "B/s").text
                                    : status_names[step->result->status]);
    table_set_number(table, "GAIN", "%s", "");
    if (gain > 0)
        table_set_number(table, "GAIN", "%.2f×", gain);
    table_set_text(table, "KEPT", "%s", step->tried ? kept : "");
    table_set_text(table, "VIA", "%s", route);
}

/* A record may come from anyone, and these lines are meant to be pasted into a shell. */
static void add_exports(struct page *page, json_t *settings)
{
    const char *variable;
    json_t *value;

    page_paragraph(page, settings ? "To keep the gain, put this before the job on every node:"
                                  : "No change helped.");
    json_object_foreach (settings, variable, value) {
        g_autofree char *line = assignment(variable, value);
        const char *words = line + (json_is_string(value) ? 0 : strlen("unset "));
        if (!words[strspn(words, PLAIN)])
            page_code(page, "%s%s", json_is_string(value) ? "export " : "", line);
    }
}

void tried_settings_add(struct page *page)
{
    g_autoptr(GPtrArray) steps = steps_of(page->record);
    struct table *table = table_new();
    json_t *best = NULL;

    FOR_EACH_IN (const struct step, step, steps)
        add_step_row(table, step);
    if (!page_headed_table(page, TRIED_TITLE, table))
        return;
    FOR_EACH_IN (const struct step, step, steps) {
        if (step->tried && step->result->status == STATUS_FAILED)
            page_paragraph(page, "After %s: %s", step->name, step->result->reason.message);
        if (is_set(step->tried, "kept"))
            best = json_object_get(step->tried, "settings");
    }
    add_exports(page, best);
}

void tried_settings_add_chart(struct page *page)
{
    g_autoptr(GPtrArray) steps = steps_of(page->record);
    double scale = 0;

    if (steps->len == 0)
        return;

    struct bar_chart *chart = bar_chart_add(page, SECTION_EXPERIMENTS, g_strdup(TRIED_TITLE));
    chart->subtitle = g_strdup("Bus bandwidth. A change in grey was not kept.");
    FOR_EACH_IN (const struct step, step, steps)
        scale = fmax(scale, fmax(step->rate, step->result->limit.bytes_per_second));
    FOR_EACH_IN (const struct step, step, steps) {
        struct bar *bar = bar_add(chart, page, step->name);
        bar->detail = g_strdup(json_get_text(step->result->params, "transport"));
        bar->value = result_phrase(step->result);
        bar->is_grey = step->tried && !is_set(step->tried, "kept");
        bar->length = step->rate;
        bar->scale = scale;
        bar->limit = &step->result->limit;
    }
}
