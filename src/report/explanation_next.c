#include "base/text.h"
#include "catalog/catalog.h"
#include "record/collective_result.h"
#include "record/events.h"
#include "report/explanation.h"

#define INTO_EXPLAIN " 2>&1 | gpupath explain"
#define FULL_LOG "NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV,NET,GRAPH JOB" INTO_EXPLAIN
#define DOCTOR "sudo gpupath doctor"
#define TRACE "gpupath trace -- PROGRAM"
#define EACH_COPY                                                                                  \
    "It lists each copy's size and time. A summary does not, so its copies were not judged. With " \
    "CUDA 12 or later, " TRACE " also names the calls."

struct step {
    const char *command, *purpose;
};

static const struct step whole_logs = {
    "gpupath explain LOGS",
    "LOGS is a folder with the whole output of every rank, and the dmesg "
    "of every host. It shows each rank's transport and NICs, and which rank failed first."};

static const struct step doctor = {
    DOCTOR, "Run it on each host. It reads the settings and the PCIe tree that these files show "
            "only in part."};

static bool has_fact(const struct record *record, enum fact_key key)
{
    const struct fact *fact = record->facts;

    while (fact && fact->key != key)
        fact = fact->next;
    return fact;
}

static bool has_event(const struct record *record, const char *event)
{
    FOR_EACH_MACHINE (machine, record->facts)
        if (event_of(record->facts, machine, event))
            return true;
    return false;
}

static bool tells_of_nccl(const struct record *record)
{
    bool is_own = false; /* gpupath's records note NCCL's version and variables, used or not */

    for (const struct measurement *each = record->measurements; each; each = each->next) {
        if (is_collective(each))
            return true;
        is_own |= !*each->tool;
    }
    return has_fact(record, FACT_NCCL_ROUTE) || has_fact(record, FACT_NCCL_NETWORK) ||
           has_fact(record, FACT_LOG_WARNING) ||
           (!is_own && (has_fact(record, FACT_NCCL_VERSION) || has_fact(record, FACT_VARIABLE)));
}

/* A saved record may come from anyone, and the command is meant to be pasted into a shell. */
static bool is_variable_name(const char *name)
{
    return *name && !name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")];
}

static struct step step_without_tuning(const struct record *record, GString *command)
{
    g_string_assign(command, "env");
    for (const struct finding *each = record->findings; each; each = each->next) {
        const char *subject = text_at(each->subjects, 0);
        const char *name = subject ? strchr(subject, '/') : NULL;
        if (name && each->severity == SEVERITY_SUSPECT && strcmp(each->id, "forced-tuning") == 0 &&
            is_variable_name(name + 1) && !strstr(command->str, name + 1))
            g_string_append_printf(command, " -u %s", name + 1);
    }
    g_string_append_printf(command, "%s JOB" INTO_EXPLAIN,
                           has_info_log(record->facts) ? "" : " NCCL_DEBUG=INFO");
    return (struct step){command->str,
                         "It shows the transport, and whether NCCL's own tuning is faster."};
}

static struct step step_for(const struct record *record, const struct finding *suspect)
{
    const struct measurement *result = record_measurement(
        record, (uint64_t)json_integer_value(json_array_get(suspect->measurements, 0)));
    const bool is_short = strcmp(suspect->id, "message-too-small") == 0;

    if (result && is_short && is_collective(result))
        return (struct step){"JOB -b 8 -e 8G -f 2" INTO_EXPLAIN,
                             "It sweeps to the sizes at which bandwidth levels off."};
    if (result && strcmp(suspect->id, "below-healthy-range") == 0 && is_collective(result))
        return (struct step){FULL_LOG, "It shows the transport that carries the data."};
    if (result && is_short && json_object_get(result->params, "post"))
        return (struct step){"gpupath write HOST -a",
                             "It sweeps to the sizes at which bandwidth levels off."};

    const struct entry *entry = catalog_entry(suspect->id);
    if (entry && json_object_get(entry->file.root, "run"))
        return (struct step){json_get_text(entry->file.root, "run"),
                             json_get_text(entry->file.root, "why")};
    return doctor;
}

/* With no suspect left, what is open is whether the fix works, or what the files do not show. */
static struct step step_for_the_rest(const struct record *record, bool has_fault)
{
    bool lacks_limit = false;

    for (const struct measurement *each = record->measurements; each; each = each->next)
        lacks_limit |=
            *each->tool && each->bytes_per_second.median > 0 && each->limit.bytes_per_second == 0;
    if (has_fact(record, FACT_TRACE_PROGRAM))
        return (struct step){has_fault ? TRACE : NULL,
                             "It shows whether these findings are gone, and what is left."};
    if (has_event(record, EVENT_NVPROF_SUMMARY) && !has_fact(record, FACT_TRACE_COPIES))
        return (struct step){"nvprof --print-gpu-trace PROGRAM" INTO_EXPLAIN, EACH_COPY};
    if (has_event(record, EVENT_NSIGHT_SUMMARY) && !has_fact(record, FACT_TRACE_COPIES))
        return (struct step){"nsys stats -r cuda_gpu_trace REPORT" INTO_EXPLAIN, EACH_COPY};
    if (tells_of_nccl(record) && (has_fault || !has_fact(record, FACT_NCCL_ROUTE)))
        return (struct step){
            FULL_LOG,
            "It shows the transport that carries the data, and anything else that slows it."};
    if (has_fault || !record_has_result(record))
        return (struct step){"gpupath check",
                             "It measures each of the machine's paths against its limit."};
    return (struct step){lacks_limit ? "gpupath snapshot machine.json" : NULL,
                         "Run it on the machine, and explain that file together with these. It "
                         "shows the links that give each result its limit."};
}

/* A fault that stopped the job has its own step, and otherwise its fix is what remains to try. */
static struct step step_for_fault(const struct record *record, const struct finding *fault)
{
    const struct entry *entry = catalog_entry(fault->id);

    if (strcmp(fault->id, "job-failed") == 0)
        return tells_of_nccl(record) || strcasestr(fault->summary, "nccl")
                   ? (struct step){FULL_LOG, "It shows each rank's transport and NICs, and which "
                                             "rank failed first."}
                   : whole_logs;
    if (has_fact(record, FACT_LOG_ERROR) && entry && json_object_get(entry->file.root, "run"))
        return step_for(record, fault);
    return step_for_the_rest(record, true);
}

/* Nobody is asked for what the files hold already, or for a tool that their fabric lacks. */
static struct step fit_step(const struct record *record, struct step step,
                            const struct finding *first)
{
    if (strcmp(step.command, "ibstat") == 0 &&
        (has_event(record, EVENT_EFA_DEVICE) || has_event(record, EVENT_CXI_DEVICE)))
        return (struct step){"fi_info -l", "Run it where the job runs. It lists efa or cxi if the "
                                           "job can use that fabric."};
    if (strcmp(step.command, FULL_LOG) != 0 || !has_info_log(record->facts))
        return step;
    if (!first || strcmp(first->id, "job-failed") == 0 || strcmp(first->id, "nccl-warning") == 0)
        return whole_logs;
    if (first->severity == SEVERITY_SUSPECT)
        return doctor;
    return (struct step){"JOB" INTO_EXPLAIN, "It shows whether the fix works, and what is left."};
}

void explanation_add_next(struct page *page, const struct finding *first)
{
    const struct record *record = page->record;
    const bool has_fault = record->findings && record->findings->severity == SEVERITY_FAULT;
    g_autoptr(GString) command = g_string_new("");
    struct step step;

    if (!first)
        step = step_for_the_rest(record, false);
    else if (first->severity == SEVERITY_FAULT)
        step = step_for_fault(record, first);
    else if (strcmp(first->id, "forced-tuning") == 0)
        step = step_without_tuning(record, command);
    else
        step = step_for(record, first);
    if (!step.command)
        return;
    step = fit_step(record, step, first);
    page_heading(page, "Next");
    page_paragraph(page, "%s", step.command);
    page_paragraph(
        page, "%s%s%s%s",
        has_fault && !has_fact(record, FACT_LOG_ERROR) ? "Run it after you fix the faults above. "
                                                       : "",
        step.purpose, strstr(step.command, "JOB") ? " JOB is the command that you ran." : "",
        strstr(step.command, "HOST") ? " HOST is the other host, with gpupath serve running." : "");
}
