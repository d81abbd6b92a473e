#include "record/record.h"

#include <stdlib.h>

#include "base/text.h"

const char *const severity_names[] = {"fault", "suspect", "harmless", NULL};

void record_init(struct record *record, int argc, char *const *argv)
{
    *record = (struct record){.started = time(NULL), .command = json_pack("[s]", "gpupath")};
    for (int i = 1; i < argc; i++)
        json_array_append_new(record->command, json_text(argv[i]));
}

void record_free(struct record *record)
{
    while (record->measurements) {
        struct measurement *measurement = record->measurements;
        record->measurements = measurement->next;
        measurement_free(measurement);
    }
    while (record->findings) {
        struct finding *finding = record->findings;
        record->findings = finding->next;
        json_decref(finding->subjects);
        json_decref(finding->measurements);
        json_decref(finding->evidence);
        free(finding);
    }
    facts_free(record->facts);
    json_decref(record->command);
}

struct measurement *record_add_measurement(struct record *record, const char *test,
                                           struct error *error)
{
    struct measurement *measurement = allocate(1, sizeof(*measurement), error);
    struct measurement **end = &record->measurements;

    if (!measurement)
        return NULL;
    for (measurement->id = 1; *end; end = &(*end)->next)
        measurement->id++;
    TEXT_SET(measurement->test, "%s", test);
    measurement->params = json_object();
    measurement->notes = json_array();
    return *end = measurement;
}

struct finding *record_add_finding(struct record *record, const char *id, enum severity severity,
                                   struct error *error)
{
    struct finding *finding = allocate(1, sizeof(*finding), error);
    struct finding **place = &record->findings;

    if (!finding)
        return NULL;
    while (*place && (*place)->severity <= severity) /* worst first */
        place = &(*place)->next;
    TEXT_SET(finding->id, "%s", id);
    finding->severity = severity;
    finding->subjects = json_array();
    finding->measurements = json_array();
    finding->evidence = json_array();
    finding->next = *place;
    return *place = finding;
}

void finding_cite(struct finding *finding, const struct measurement *measurement, const char *seen)
{
    json_array_append_new(finding->measurements, json_count(measurement->id));
    json_array_append_new(finding->evidence,
                          json_pack("{s:o, s:o}", "source",
                                    json_sprintf("measurement %u", measurement->id), "text",
                                    json_text(seen)));
}

bool record_has_figure(const struct record *record)
{
    for (const struct measurement *each = record->measurements; each; each = each->next)
        if (measurement_has_figure(each))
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

const json_t *record_gpu_fact(const struct record *record, const struct place *place,
                              enum fact_key key)
{
    struct subject gpu;

    TEXT_SET(gpu.machine, "%s", place->machine);
    TEXT_SET(gpu.name, "gpu/%s", place->gpu);
    return facts_find(record->facts, &gpu, key);
}
