#include "cli/as/nccl_tests_output.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "bench/collective/case.h"
#include "cli/as/tool.h"
#include "config.h"
#include "machine/describe.h"
#include "report/printable.h"

#define JSON_VERSION 2
#define TOLERATED_SHARE 0.9 /* of NCCL_TESTS_MIN_BW */

static int nccl_version(const struct record *record)
{
    const struct subject host = machine_subject("host");
    g_auto(GStrv) parts =
        g_strsplit(fact_text(facts_get(record->facts, &host, FACT_NCCL_VERSION)), ".", 3);
    int code = 0;

    for (char **part = parts; *part; part++)
        code = 100 * code + (int)g_ascii_strtoull(*part, NULL, 10);
    return code;
}

static json_t *print_device(const struct record *record, const struct fact *rank)
{
    const char *address = json_get_text(rank->value, "address");
    const int number = (int)g_ascii_strtoull(subject_id(&rank->subject), NULL, 10);
    const int pid = (int)json_get_count(rank->value, "pid");
    const int device = (int)json_get_count(rank->value, "device");
    g_autofree char *slot = g_strndup(address, strcspn(address, "."));
    struct endpoint end = {0};

    TEXT_SET(end.machine, "%s", rank->subject.machine);
    TEXT_SET(end.gpu, "%s", address);

    const char *name =
        text_or_empty(json_string_value(record_gpu_fact(record, &end, FACT_GPU_NAME)));
    g_autofree char *line =
        g_strdup_printf("#  Rank %2d Group  0 Pid %6d on %10s device %2d [%s] %s", number, pid,
                        end.machine, device, slot, name);
    print_safely(stdout, line, false);
    putchar('\n');
    return json_pack("{s:i, s:i, s:i, s:o, s:i, s:o, s:o}", "rank", number, "group", 0, "pid", pid,
                     "hostname", json_text(end.machine), "device", device, "device_hex",
                     json_text(slot), "device_info", json_text(name));
}

static json_t *print_config(const struct nccl_tests_output *self)
{
    const struct test_spec *spec = self->spec;
    const struct size_steps *steps = &spec->steps;
    const bool multiplies = steps->factor > 1, checks = spec->verify != VERIFY_NONE;
    const uint64_t step = multiplies ? steps->factor : steps->step;
    json_t *devices = json_array();

    printf("# nThread %u nGpus %u minBytes %" PRIu64 " maxBytes %" PRIu64 " step: %" PRIu64
           "(%s) warmup iters: %" PRIu64 " iters: %" PRIu64
           " agg iters: 1 validation: %d graph: %u\n#\n# Using devices\n",
           self->threads, self->gpus, steps->first, steps->last, step,
           multiplies ? "factor" : "bytes", spec->sampling.warm_up_messages,
           spec->sampling.messages, checks, spec->graph_launches);
    for (const struct fact *rank = facts_first_of_key(self->record->facts, FACT_NCCL_RANK); rank;
         rank = rank->next_of_key)
        json_array_append_new(devices, print_device(self->record, rank));
    return json_pack(
        "{s:i, s:i, s:o, s:o, s:o, s:o, s:o, s:i, s:i, s:i, s:b, s:o}", "nthreads", self->threads,
        "ngpus", self->gpus, "minimum_bytes", json_count(steps->first), "maximum_bytes",
        json_count(steps->last), multiplies ? "step_factor" : "step_bytes", json_count(step),
        "warmup_iters", json_count(spec->sampling.warm_up_messages), "iterations",
        json_count(spec->sampling.messages), "aggregated_iterations", 1, "validation", checks,
        "graph", spec->graph_launches, "blocking_collectives", spec->blocking, "devices", devices);
}

static void print_head(struct nccl_tests_output *self)
{
    const int version = nccl_version(self->record);
    json_t *arguments = json_copy(self->record->command);

    while (json_array_size(arguments) > 0 &&
           strcmp(json_string_value(json_array_get(arguments, 0)), self->program) != 0)
        json_array_remove(arguments, 0);
    printf("# nccl-tests version gpupath-%s nccl-headers=%d nccl-library=%d\n"
           "# Collective test starting: %s\n",
           GPUPATH_VERSION, version, version, self->program);
    self->document =
        json_pack("{s:i, s:o, s:i, s:o, s:[]}", "version", JSON_VERSION, "args", arguments,
                  "nccl_version", version, "config", print_config(self), "results");
    puts("#\n"
         "#                                                              out-of-place              "
         "         in-place          \n"
         "#       size         count      type   redop    root     time   algbw   busbw  #wrong    "
         " time   algbw   busbw  #wrong \n"
         "#        (B)    (elements)                               (us)  (GB/s)  (GB/s)            "
         " (us)  (GB/s)  (GB/s)         ");
}

void nccl_tests_output_progress(void *printer, const struct measurement *measurement)
{
    struct nccl_tests_output *self = printer;

    (void)measurement;
    if (!self->document)
        print_head(self);
}

/* With as many decimals as fit, up to two. */
static void print_figure(double value, int width)
{
    int decimals = 2;

    while (decimals > 0 && snprintf(NULL, 0, "%.*f", decimals, value) > width)
        decimals--;
    printf("  %*.*f", width, decimals, value);
}

/* Where the factor is always 1, nccl-tests keeps it for a lone rank too. */
static double bus_bandwidth(const struct measurement *result)
{
    const unsigned ranks = (unsigned)json_get_count(result->params, "ranks");
    struct collective_case test;
    struct error ignored;

    case_from_json(result->params, &test, &ignored);

    const bool grows = case_has_parts(&test) || test.op == ALL_REDUCE;
    return (grows ? case_bus_factor(&test, ranks) : 1) * result->bytes_per_second.median / 1e9;
}

/* A wrong element ends the run, so a row that was checked has none. */
static json_t *print_half(const struct measurement *result)
{
    const double microseconds = 1e6 * mean_seconds_each(result);
    const double bus = bus_bandwidth(result);
    const bool omits_own_part = measurement_has(result, "op", collective_op_names[HYPERCUBE]);
    const double algorithm = omits_own_part ? bus : result->bytes_per_second.median / 1e9;
    const bool was_checked = result->verified != VERIFIED_NONE;

    print_figure(microseconds, 7);
    print_figure(algorithm, 6);
    print_figure(bus, 6);
    printf("  %6s", was_checked ? "0" : "N/A");
    return json_pack("{s:f, s:f, s:f, s:o}", "time", microseconds, "alg_bw", algorithm, "bus_bw",
                     bus, "nwrong", was_checked ? json_real(0) : json_null());
}

/* What each program happens to print, whether it reduces or not. */
static const char *redop_of(const struct collective_case *test)
{
    if (test->op == HYPERCUBE)
        return "";
    return case_reduces(test) || test->op == SEND_RECV ? "sum" : "none";
}

void nccl_tests_output_result(void *printer, const struct measurement *result)
{
    struct nccl_tests_output *self = printer;
    struct collective_case test;
    struct error ignored;

    case_from_json(result->params, &test, &ignored);
    if (!test.in_place) {
        self->out_of_place = result;
        return;
    }

    const unsigned ranks = (unsigned)json_get_count(result->params, "ranks");
    const uint64_t size = case_moved_bytes(&test, ranks);
    const uint64_t count = case_layout_of(&test, 0, ranks, 0).count;
    const bool has_root =
        test.op == BROADCAST || test.op == REDUCE || test.op == GATHER || test.op == SCATTER;
    const char *type = collective_type_names[test.type];
    const char *reduction = redop_of(&test);
    const char *root = has_root ? "     0" : "    -1";

    printf("%12" PRIu64 "  %12" PRIu64 "  %8s  %6s  %s", size, count, type, reduction, root);

    json_t *row = json_pack("{s:o, s:o, s:s, s:s, s:s, s:o}", "size", json_count(size), "count",
                            json_count(count), "type", type, "redop", reduction, "root", root,
                            "out_of_place", print_half(self->out_of_place));
    json_object_set_new(row, "in_place", print_half(result));
    json_set_count(row, "actual_iterations", self->spec->sampling.messages);
    json_array_append_new(json_object_get(self->document, "results"), row);
    putchar('\n');
}

/* A size too small to give each rank an element has no row here, and counts as 0 as it does there.
 */
static double average_bus_bandwidth(const struct record *record)
{
    double sum = 0, count = 0;

    for (const struct measurement *each = record->measurements; each; each = each->next) {
        sum += measurement_has_result(each) ? bus_bandwidth(each) : 0;
        count++;
    }
    return sum / count;
}

static bool print_foot(const struct nccl_tests_output *self, struct error *error)
{
    const double average = average_bus_bandwidth(self->record);
    const bool is_judged = self->least_bandwidth > 0;
    const bool is_enough = average >= TOLERATED_SHARE * self->least_bandwidth;
    const char *verdict = is_enough ? "OK" : "FAILED";

    printf("# Avg bus bandwidth    : %g %s\n#\n# Collective test concluded: %s\n\n", average,
           is_judged ? verdict : "", self->program);
    json_object_set_new(self->document, "average_bus_bandwidth",
                        json_pack("{s:f, s:o}", "bandwidth", average, "okay",
                                  is_judged ? json_boolean(is_enough) : json_string("unchecked")));
    return is_enough || fail(error, ERROR_UNAVAILABLE,
                             "the average is more than a tenth below NCCL_TESTS_MIN_BW");
}

bool nccl_tests_output_finish(struct nccl_tests_output *self, const struct error *failure,
                              const char *path, struct error *error)
{
    const bool is_wrong = failure && failure->kind == ERROR_WRONG_BYTES;

    if (is_wrong && !self->document)
        print_head(self);

    json_auto_t *document = self->document;
    if (!document)
        return true;
    if (is_wrong || !failure) {
        printf("# Out of bounds values : %s\n", is_wrong ? "1 FAILED" : "0 OK");
        json_object_set_new(document, "out_of_bounds",
                            json_pack("{s:i, s:b}", "count", is_wrong, "okay", !is_wrong));
    }

    const bool ok = failure || print_foot(self, error);
    g_autofree char *text = json_dumps(document, JSON_COMPACT);
    return (!path || file_replace(path, text, 0666, error)) && ok;
}
