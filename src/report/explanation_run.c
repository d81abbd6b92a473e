#include <inttypes.h>

#include "base/text.h"
#include "record/jobs.h"
#include "report/explanation.h"

#define MOST_NAMED 6
#define MOST_FILES 12

/* It frees the set. */
static void add_set(struct page *page, const char *label, NameSet *set)
{
    g_autofree char *names = name_set_join(set, ", ", MOST_NAMED);

    if (*names)
        page_paragraph(page, "%s: %s", label, names);
    name_set_free(set);
}

static NameSet *values_of(const struct record *record, enum fact_key key, unsigned job)
{
    NameSet *set = name_set_new();

    for (const struct fact *fact = record->facts; fact; fact = fact->next) {
        if (fact->key != key || fact->job != job)
            continue;
        name_set_add(set, fact_text(fact));
        for (size_t i = 0; i < json_array_size(fact->value); i++)
            name_set_add(set, json_string_value(json_array_get(fact->value, i)));
    }
    return set;
}

static void add_inputs(struct page *page)
{
    const struct fact *facts = page->record->facts;
    NameSet *unknown = name_set_new();
    size_t count = 0;

    FOR_EACH_SUBJECT (input, facts, "", "input/") {
        const struct fact *formats = facts_get(facts, input, FACT_INPUT_FORMATS);
        const struct fact *unread = facts_get(facts, input, FACT_INPUT_UNREAD);
        const size_t known = formats ? json_array_size(formats->value) : 0;
        const char *name =
            formats ? json_get_text(json_array_get(formats->evidence, 0), "source") : "";
        g_autoptr(GString) line = g_string_new(NULL);
        for (size_t i = 0; i < known; i++)
            append_item(line, "; ", "%s", json_string_value(json_array_get(formats->value, i)));
        if (unread)
            append_item(line, ". ", "%s: %s", known ? "Not all was read" : "not read",
                        fact_text(unread));
        if (unread || (known > 0 && ++count <= MOST_FILES))
            page_paragraph(page, "%s: %s", name, line->str);
        else if (known == 0)
            name_set_add(unknown, name);
    }
    if (count > MOST_FILES)
        page_paragraph(page, "and %zu more files", count - MOST_FILES);
    add_set(page, "Nothing recognised in", unknown);
}

static NameSet *hosts_of(const struct record *record, unsigned job, const GList *results)
{
    NameSet *set = name_set_new();

    for (const struct fact *fact = record->facts; fact; fact = fact->next)
        if (fact->job == job)
            name_set_add(set, fact->subject.machine);
    for (; results; results = results->next) {
        const struct measurement *each = results->data;
        name_set_add(set, each->from.machine);
        name_set_add(set, each->to.machine);
    }
    return set;
}

static uint64_t greatest(const struct record *record, enum fact_key key, const char *param,
                         unsigned job, const GList *results)
{
    uint64_t most = 0;

    for (const struct fact *fact = facts_first_of_key(record->facts, key); fact;
         fact = fact->next_of_key)
        most = MAX(most, fact->job == job ? fact_number(fact) : 0);
    for (; results; results = results->next)
        most = MAX(most, json_get_count(((struct measurement *)results->data)->params, param));
    return most;
}

static void add_ranks(struct page *page, unsigned job, const GList *results)
{
    const uint64_t ranks = greatest(page->record, FACT_NCCL_RANKS, "ranks", job, results);
    const uint64_t nodes = greatest(page->record, FACT_NCCL_NODES, "nodes", job, results);

    if (ranks > 0 && nodes > 0)
        page_paragraph(page, "Ranks: %" PRIu64 " on %" PRIu64 " node%s", ranks, nodes,
                       plural(nodes));
    else if (ranks > 0)
        page_paragraph(page, "Ranks: %" PRIu64, ranks);
}

static char *route_words(const json_t *route)
{
    const char *network = json_get_text(route, "network");
    const bool is_direct = json_is_true(json_object_get(route, "gpudirect"));

    if (strstr(network, "Socket"))
        return g_strdup("TCP sockets");
    if (*network)
        return g_strdup_printf("%s %s GPUDirect", network, is_direct ? "with" : "without");
    return g_strdup(strcmp(json_get_text(route, "via"), "SHM") == 0 ? "host memory (SHM)"
                                                                    : "GPU to GPU (P2P)");
}

static void add_job(struct page *page, unsigned job, const GList *results)
{
    const struct record *record = page->record;
    NameSet *within = name_set_new(), *between = name_set_new();

    for (const struct fact *fact = record->facts; fact; fact = fact->next) {
        if (fact->key == FACT_NCCL_ROUTE && fact->job == job) {
            g_autofree char *words = route_words(fact->value);
            name_set_add(*json_get_text(fact->value, "network") ? between : within, words);
        }
    }
    add_set(page, "Hosts", hosts_of(record, job, results));
    add_ranks(page, job, results);
    add_set(page, "NCCL", values_of(record, FACT_NCCL_VERSION, job));
    add_set(page, "Within a node", within);
    if (between->names->len == 0)
        add_set(page, "Network that NCCL chose (the log does not show it in use)",
                values_of(record, FACT_NCCL_NETWORK, job));
    add_set(page, "Between nodes", between);
    add_set(page, "Devices used", values_of(record, FACT_NCCL_USED_DEVICES, job));
}

static void add_job_heading(struct page *page, unsigned job, unsigned count)
{
    const struct fact *first = page->record->facts;

    while (first && first->job != job)
        first = first->next;

    const json_t *seen = first ? json_array_get(first->evidence, 0) : NULL;
    if (seen)
        page_heading(page, "Job %u of %u, at %s:%" PRIu64, job, count,
                     json_get_text(seen, "source"), json_get_count(seen, "line"));
    else
        page_heading(page, "Job %u of %u", job, count);
}

void explanation_add_run(struct page *page)
{
    const unsigned jobs = record_job_count(page->record);
    GQueue results[MAX_JOBS + 1] = {0};

    for (struct measurement *each = page->record->measurements; each; each = each->next)
        g_queue_push_tail(&results[measurement_job(each)], each);
    page_heading(page, "What ran");
    add_inputs(page);
    add_set(page, "GPUs", values_of(page->record, FACT_GPU_NAME, 0));
    add_set(page, "Driver", values_of(page->record, FACT_DRIVER_VERSION, 0));
    for (unsigned job = jobs > 0; job <= jobs; job++) {
        if (job > 0)
            add_job_heading(page, job, jobs);
        add_job(page, job, results[job].head);
    }
    for (unsigned job = 0; job <= jobs; job++)
        g_queue_clear(&results[job]);
}
