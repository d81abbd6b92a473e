#include "record/record.h"

#include <glib.h>
#include <stdlib.h>

#include "base/text.h"
#include "config.h"

void record_init(struct record *record, int argc, char *const *argv)
{
    *record = (struct record){.started = time(NULL), .command = json_pack("[s]", "gpupath")};
    TEXT_SET(record->version, "%s", GPUPATH_VERSION);
    for (int i = 1; i < argc; i++)
        json_array_append_new(record->command, json_text(argv[i]));
}

void record_clear_findings(struct record *record)
{
    while (record->findings)
        finding_remove(&record->findings);
}

void record_free(struct record *record)
{
    while (record->measurements) {
        struct measurement *measurement = record->measurements;
        record->measurements = measurement->next;
        measurement_free(measurement);
    }
    record_clear_findings(record);
    matrices_free(record->matrices);
    facts_free(record->facts);
    json_decref(record->command);
    json_decref(record->comparison);
    json_decref(record->fleet);
}

struct phrase record_started(const struct record *record)
{
    struct phrase started;
    struct tm utc;

    strftime(started.text, sizeof(started.text), RECORD_TIME_FORMAT,
             gmtime_r(&record->started, &utc));
    return started;
}

struct measurement *record_add_measurement(struct record *record, const char *test,
                                           struct error *error)
{
    return record_add_measurement_after(record, NULL, test, error);
}

struct measurement *record_add_measurement_after(struct record *record, struct measurement *earlier,
                                                 const char *test, struct error *error)
{
    struct measurement *measurement = allocate(1, sizeof(*measurement), error);
    struct measurement **end = earlier ? &earlier->next : &record->measurements;

    if (!measurement)
        return NULL;
    for (measurement->id = earlier ? earlier->id + 1 : 1; *end; end = &(*end)->next)
        measurement->id++;
    measurement->test = g_intern_string(test);
    measurement->tool = measurement->experiment = "";
    measurement->params = json_object();
    measurement->notes = json_array();
    measurement->evidence = json_array();
    return *end = measurement;
}

/* It goes after those whose severity is less than `before`. */
static struct finding *place_finding(struct record *record, struct finding *finding,
                                     unsigned before)
{
    struct finding **place = &record->findings;

    while (*place && *place != finding)
        place = &(*place)->next;
    if (*place)
        *place = finding->next;
    for (place = &record->findings; *place && (*place)->severity < before;)
        place = &(*place)->next;
    finding->next = *place;
    return *place = finding;
}

struct finding *record_insert_finding(struct record *record, struct finding *finding)
{
    return place_finding(record, finding, finding->severity + 1);
}

void record_put_first(struct record *record, struct finding *finding)
{
    place_finding(record, finding, finding->severity);
}

struct finding *record_finding(const struct record *record, const char *id)
{
    struct finding *each = record->findings;

    while (each && strcmp(each->id, id) != 0)
        each = each->next;
    return each;
}

const char *record_command(const struct record *record)
{
    const char *name = json_string_value(json_array_get(record->command, 1));

    return name ? name : "";
}

bool record_is_anonymous(const struct record *record)
{
    const char *last = json_string_value(json_array_get(record->command, 2));

    return (json_array_size(record->command) == 3 && strcmp(last, ANONYMIZE_FLAG) == 0) ||
           facts_first_of_key(record->facts, FACT_RUN_ANONYMIZED);
}

unsigned record_count_findings(const struct record *record, enum severity severity)
{
    unsigned count = 0;

    for (const struct finding *each = record->findings; each; each = each->next)
        count += each->severity == severity;
    return count;
}

bool record_has_result(const struct record *record)
{
    for (const struct measurement *each = record->measurements; each; each = each->next)
        if (measurement_has_result(each))
            return true;
    for (const struct matrix *each = record->matrices; each; each = each->next)
        if (each->rounds > 0)
            return true;
    return false;
}

const struct measurement *record_measurement(const struct record *record, uint64_t id)
{
    const struct measurement *each = record->measurements;

    while (each && each->id != id)
        each = each->next;
    return each;
}

struct measurement *record_last(const struct record *record)
{
    struct measurement *last = record->measurements;

    while (last && last->next)
        last = last->next;
    return last;
}

struct measurement *record_after(const struct record *record, const struct measurement *last)
{
    return last ? last->next : record->measurements;
}

const struct finding *finding_about(const struct record *record,
                                    const struct measurement *measurement, const char *id)
{
    for (const struct finding *each = record->findings; each; each = each->next)
        if (each->severity != SEVERITY_HARMLESS && strcmp(each->id, id) == 0 &&
            finding_concerns(each, measurement))
            return each;
    return NULL;
}

const json_t *record_gpu_fact(const struct record *record, const struct endpoint *endpoint,
                              enum fact_key key)
{
    const struct subject gpu = endpoint_gpu(endpoint);

    return facts_find(record->facts, &gpu, key);
}
