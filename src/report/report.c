#include "report/report.h"

#include <stdlib.h>

#include "record/to_json.h"
#include "report/csv.h"
#include "report/page.h"

const char *const report_format_names[] = {"text", "json", "csv", "markdown", NULL};

static bool write_json(const struct record *record, FILE *out, struct error *error)
{
    char *text = record_to_json_text(record, error);

    if (!text)
        return false;
    fputs(text, out);
    free(text);
    return true;
}

bool report_write(const struct record *record, enum report_format format, struct report_style style,
                  FILE *out, struct error *error)
{
    struct page page = {.out = out, .style = style};

    if (format == FORMAT_JSON && !write_json(record, out, error))
        return false;
    if (format == FORMAT_CSV)
        csv_write(record, out);
    if (format == FORMAT_TEXT || format == FORMAT_MARKDOWN) {
        page.ops = format == FORMAT_TEXT ? &text_page : &markdown_page;
        page_compose(&page, record);
    }
    if (fflush(out) != 0 || ferror(out))
        return fail_errno(error, ERROR_UNAVAILABLE, "writing the report");
    return true;
}
