#include "base/text.h"
#include "report/explanation.h"
#include "report/not_checked.h"

#define LONGEST_CHAIN 8

static const struct finding *cause_of(const struct record *record, const struct finding *effect)
{
    const struct finding *cause = *effect->caused_by ? record->findings : NULL;

    while (cause &&
           (cause->severity == SEVERITY_HARMLESS || strcmp(cause->id, effect->caused_by) != 0))
        cause = cause->next;
    return cause;
}

struct telling {
    json_t *told;     /* the addresses of findings */
    const char *open; /* the first suspect's next step */
};

/* The worst comes first, but never before what caused it. */
static void write_chain(struct page *page, const struct record *record,
                        const struct finding *effect, struct telling *telling)
{
    const struct finding *chain[LONGEST_CHAIN];
    size_t length = 0;
    char address[32];

    for (; effect && length < LONGEST_CHAIN; effect = cause_of(record, effect))
        chain[length++] = effect;
    while (length > 0) {
        const struct finding *finding = chain[--length];
        TEXT_SET(address, "%p", (const void *)finding);
        if (json_object_get(telling->told, address))
            continue;
        json_object_set_new(telling->told, address, json_null());
        page->ops->finding(page, finding);
        if (!telling->open && *finding->next_step)
            telling->open = finding->next_step;
    }
}

static bool has_fact(const struct record *record, enum fact_key key)
{
    const struct fact *fact = record->facts;

    while (fact && fact->key != key)
        fact = fact->next;
    return fact;
}

/* With no suspect left, what is open is what the files do not show. */
static const char *what_is_missing(const struct record *record)
{
    bool has_collective = false, lacks_limit = false;

    for (const struct measurement *each = record->measurements; each; each = each->next) {
        has_collective |= strcmp(each->test, "collective") == 0;
        lacks_limit |= each->bytes_per_second.median > 0 && each->limit.bytes_per_second == 0;
    }
    if (record->findings && record->findings->severity == SEVERITY_FAULT)
        return "apply the first fix, run the same test again, and explain its output";
    if ((has_collective || has_fact(record, FACT_NCCL_VERSION)) &&
        !has_fact(record, FACT_NCCL_ROUTE))
        return "rerun with NCCL_DEBUG=INFO, which shows the transport that carries the data";
    if (!record_has_figure(record))
        return "run gpupath check, since these files hold no measurement";
    return lacks_limit ? "run gpupath snapshot FILE on the machine and explain it with these "
                         "files, to set each figure against its limit"
                       : NULL;
}

void explanation_write_findings(struct page *page, const struct record *record)
{
    json_auto_t *told = json_object();
    struct telling telling = {.told = told};
    const struct finding *each = record->findings;

    page->ops->heading(page, "Causes");
    if (!each || each->severity == SEVERITY_HARMLESS)
        page->ops->paragraph(page, "What was read shows no cause of low bandwidth.");
    for (; each && each->severity != SEVERITY_HARMLESS; each = each->next)
        write_chain(page, record, each, &telling);
    if (each)
        page->ops->heading(page, "Looks wrong, and is not");
    for (; each; each = each->next)
        page->ops->finding(page, each);

    not_checked_write(page, record);

    const char *next = telling.open ? telling.open : what_is_missing(record);
    if (next) {
        page->ops->heading(page, "Next");
        page->ops->paragraph(page, next);
    }
}
