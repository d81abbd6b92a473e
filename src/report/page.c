#include "report/page.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "report/posters.h"
#include "report/section.h"

static void write_gpu(struct page *page, const struct record *record, const struct fact *name)
{
    const json_t *index = facts_find(record->facts, &name->subject, FACT_GPU_INDEX);
    const json_t *memory = facts_find(record->facts, &name->subject, FACT_GPU_MEMORY);
    const char *address = strchr(name->subject.name, '/');
    char line[512];

    TEXT_SET(line, "GPU %lld  %s · %s · %s · %s", json_integer_value(index),
             json_is_string(name->value) ? json_string_value(name->value) : "",
             phrase_capacity((uint64_t)json_integer_value(memory)).text, address ? address + 1 : "",
             name->subject.machine);
    page->ops->paragraph(page, line);
}

void page_compose(struct page *page, const struct record *record)
{
    const struct measurement *next = section_first(record->measurements);

    for (const struct fact *fact = record->facts; fact && next; fact = fact->next)
        if (fact->key == FACT_GPU_NAME)
            write_gpu(page, record, fact);
    while (next)
        next = section_first(section_write(page, record, next));
    posters_write(page, record);
    for (const struct finding *finding = record->findings; finding; finding = finding->next)
        page->ops->finding(page, finding);
}
