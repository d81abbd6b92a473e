#include "report/page.h"
#include "record/copy_figure.h"
#include "report/copy_sections.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "report/not_checked.h"
#include "report/posters.h"
#include "report/section.h"

/* Only a GPU that the run opened has an index. */
static void write_gpu(struct page *page, const struct record *record, const struct fact *index)
{
    const struct subject *gpu = &index->subject;
    uint64_t memory = fact_number(facts_get(record->facts, gpu, FACT_GPU_MEMORY));
    char line[512];

    TEXT_SET(line, "GPU %" PRIu64 "  %s · %s · %s · %s", fact_number(index),
             fact_text(facts_get(record->facts, gpu, FACT_GPU_NAME)), phrase_capacity(memory).text,
             subject_id(gpu), gpu->machine);
    page->ops->paragraph(page, line);
}

void page_write_details(struct page *page, const struct finding *finding,
                        void (*write)(struct page *page, const char *label, const char *text))
{
    char text[1024];

    for (size_t i = 0; i < json_array_size(finding->evidence); i++) {
        const json_t *evidence = json_array_get(finding->evidence, i);
        uint64_t line = json_get_count(evidence, "line");
        text[0] = '\0';
        if (line > 0)
            TEXT_SET(text, "%s:%" PRIu64 ": ", json_get_text(evidence, "source"), line);
        TEXT_APPEND(text, "%s", json_get_text(evidence, "text"));
        write(page, "seen", text);
    }
    TEXT_SET(text, "about %.0f%% of the path's bandwidth", 100 * finding->cost);
    write(page, "cost", finding->cost > 0 ? text : "");
    write(page, "cause", finding->caused_by);
    write(page, "fix", finding->fix);
    write(page, "undo", finding->undo);
    write(page, "next", finding->next_step);
}

void page_compose(struct page *page, const struct record *record)
{
    const struct measurement *next = section_first(record->measurements);

    for (const struct fact *fact = record->facts; fact && next; fact = fact->next)
        if (fact->key == FACT_GPU_INDEX)
            write_gpu(page, record, fact);
    while (next)
        next = section_first(
            (is_copy(next) ? copy_sections_write : section_write)(page, record, next));
    posters_write(page, record);
    for (const struct finding *finding = record->findings; finding; finding = finding->next)
        page->ops->finding(page, finding);
    not_checked_write(page, record);
}
