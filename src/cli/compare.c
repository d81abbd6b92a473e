/* gpupath compare */
#include <glib.h>

#include "base/text.h"
#include "cli/command_line.h"
#include "cli/output.h"

/* The words of a command line that say what to measure, and not where the answer goes. */
static json_t *request_of(const struct record *record)
{
    static const char *const flags[] = {"--json", "--report_gbits", "--why", "--try",
                                        "-y",     "--yes",          NULL};
    static const char *const with_value[] = {"-o",     "--output",   "--format", "-p",
                                             "--port", "--key-file", "--expect", "--tolerance",
                                             "--log",  NULL};
    json_t *request = json_array();

    for (size_t i = 1; i < json_array_size(record->command); i++) {
        json_t *word = json_array_get(record->command, i);
        const char *text = json_string_value(word);
        const size_t length = text_starts_with(text, "--") ? strcspn(text, "=") : strnlen(text, 2);

        g_autofree char *name = g_strndup(text, length);
        if (text_index(with_value, name) >= 0)
            i += text[length] == '\0';
        else if (text_index(flags, name) < 0)
            json_array_append(request, word);
    }
    return request;
}

static bool has_only_own_results(const struct record *record)
{
    const struct measurement *each = record->measurements;

    while (each && !*each->tool)
        each = each->next;
    return (record->measurements || record->matrices) && !each;
}

static bool had_same_request(const struct record *old, const struct record *new)
{
    json_auto_t *before = request_of(old);
    json_auto_t *after = request_of(new);

    return json_array_size(before) > 0 && !record_is_anonymous(old) && json_equal(before, after) &&
           has_only_own_results(old) && has_only_own_results(new);
}

/* The result is the new record itself, with the comparison added. */
static enum exit_status compare_with(const struct output *output, struct record *record)
{
    struct baseline *old = output->baseline;
    struct record new;
    struct error error;
    const bool ok = side_load(old->later_path, &new, &error);

    if (!ok) {
        record_free(&new);
        return output_finish(output, record, &error);
    }
    old->same_request = had_same_request(&old->record, &new);
    if (!new.command) {
        new.command = json_incref(record->command);
        new.started = record->started;
        TEXT_SET(new.version, "%s", record->version);
    }
    record_free(record);
    return output_finish(output, &new, NULL);
}

static bool check_operands(const struct arguments *arguments, struct error *error)
{
    if (arguments->operand_count < 2) {
        error_set(error, ERROR_USAGE, "compare needs two files");
        return fail_with_fix(error, "try gpupath compare before.json after.json");
    }
    return strcmp(arguments->operands[0], "-") != 0 || strcmp(arguments->operands[1], "-") != 0 ||
           fail(error, ERROR_USAGE, "only one side can come from standard input");
}

static enum exit_status run(const struct invocation *invocation)
{
    struct baseline old = NO_BASELINE;
    struct output output = {.view = VIEW_COMPARISON, .baseline = &old};
    const struct option_group groups[] = {
        {"Options", tolerance_option, &old}, {"Output", output_options, &output}, {0}};
    struct arguments arguments;
    enum exit_status status;
    struct record record;
    struct error error;

    if (!command_parse(invocation, groups, &arguments, &status))
        return status;
    if (!check_operands(&arguments, &error))
        return command_fail(&error);
    old.path = arguments.operands[0];
    old.later_path = arguments.operands[1];
    return output_begin(&output, invocation, &record, &status) ? compare_with(&output, &record)
                                                               : status;
}

const struct command compare_command = {
    .name = "compare",
    .operands = "OLD NEW",
    .most_operands = 2,
    .summary = "what got faster or slower between two runs, and what changed",
    .description =
        "Matches the results of two runs, and calls each faster, slower or within noise. "
        "Lists what changed on the machines, and the findings that came or went. Either side is "
        "a record, a snapshot, or the output of perftest, nccl-tests, nvbandwidth or GPUNetIO's "
        "examples. A regression gives exit status 1.",
    .examples = "  gpupath compare before.json after.json      what did an upgrade change?\n"
                "  gpupath compare a b --tolerance 3           on a steady machine\n"
                "  gpupath compare trace1.json trace2.json     what did fixing a program gain?\n"
                "  gpupath compare nvbandwidth.txt copy.json   beside another tool\n",
    .statuses =
        "0 every result of OLD was judged, and none regressed; 1 a regression; 2 bad command line "
        "or unreadable input; 3 cannot tell, as when NEW lacks a result or was not read whole.",
    .run = run,
};
