/* gpupath's own records and snapshots. Their findings are left behind, to be worked out anew. */
#include <stdio.h>

#include "readers/formats/formats.h"
#include "record/from_json.h"

const struct format record_reader = {.name = "gpupath's records and snapshots"};

static unsigned shifted(unsigned id, unsigned offset)
{
    return id > 0 ? id + offset : 0;
}

static void renumber(struct measurement *measurement, unsigned offset, unsigned runs)
{
    const json_t *id;
    size_t i;

    measurement->id += offset;
    measurement->experiment_of = shifted(measurement->experiment_of, offset);
    for (i = 0; i < measurement->flow_count; i++)
        measurement->flows[i].alone_id = shifted(measurement->flows[i].alone_id, offset);
    json_array_foreach (measurement->sweep.measurements, i, id)
        json_array_set_new(measurement->sweep.measurements, i,
                           json_count((uint64_t)json_integer_value(id) + offset));
    if (json_object_get(measurement->params, "run"))
        json_set_count(measurement->params, "run",
                       json_get_count(measurement->params, "run") + runs);
}

static void take_measurements(struct reading *reading, struct record *saved)
{
    struct measurement **end = &reading->record->measurements;
    const unsigned runs = reading->runs;
    unsigned offset = 0;

    for (; *end; end = &(*end)->next)
        offset++;
    for (; saved->measurements && reading->result_count < MAX_RESULTS; end = &(*end)->next) {
        *end = saved->measurements;
        saved->measurements = (*end)->next;
        (*end)->next = NULL;
        renumber(*end, offset, runs);
        reading->runs = MAX(reading->runs, (unsigned)json_get_count((*end)->params, "run"));
        if (reading->result_count++ == 0)
            reading->first_result = *end;
    }
    if (saved->measurements)
        reading_pass_over(reading, "only the first %d results are kept", MAX_RESULTS);
}

static void take_matrices(struct record *record, struct record *saved)
{
    struct matrix **end = &record->matrices;

    while (*end)
        end = &(*end)->next;
    *end = saved->matrices;
    saved->matrices = NULL;
}

/* Every format begins alike, so one that is newer or cut short is known for what it is. */
static bool is_record(const char *text)
{
    int length = 0;

    sscanf(text, " { \"format\" : %*[0-9] , \"version\"%n", &length);
    return length > 0 || (strstr(text, "\"started\"") && strstr(text, "\"facts\""));
}

bool record_read_json(struct reading *reading, const char *text, size_t size)
{
    struct record saved;

    if (!is_record(text))
        return false;
    if (!record_from_json_text(text, size, &saved, reading->error)) {
        reading_fail(reading);
        return true;
    }
    reading->format = READER_record;
    reading_recognise(reading);
    for (const struct fact *fact = saved.facts; fact; fact = fact->next) {
        if (fact->key == FACT_INPUT_UNREAD)
            reading_pass_over(reading, "%s", fact_text(fact));
        else if (!scan(fact->subject.name, "input/"))
            reading_add_copy(reading, fact);
    }
    if (saved.matrices && record_is_anonymous(&saved)) {
        const struct subject program = subject_of(saved.matrices->nodes[0].machine, "gpupath");
        reading_add(reading, &program, FACT_RUN_ANONYMIZED, json_true());
    }
    if (saved.fleet)
        reading_pass_over(reading, "it is the record of a fleet, which gpupath report shows");
    if (record_finding(&saved, "regression"))
        reading_pass_over(reading, "it holds a regression, which gpupath report shows");
    reading->parts.jobs = MAX(reading->parts.jobs, record_job_count(&saved));
    take_measurements(reading, &saved);
    take_matrices(reading->record, &saved);
    record_free(&saved);
    return true;
}
