/* nccl-tests' tables, in the layouts since 2019, and its JSON. */
#include <inttypes.h>
#include <math.h>

#include "readers/formats/formats.h"
#include "readers/nccl_prefix.h"

#define MOST_WORDS 32
#define PLACEMENTS 2 /* out of place, then in place */

struct run {
    unsigned number;
    const char *op;
    uint64_t ranks_per_process, ranks, nodes;
    bool is_excerpt; /* some ranks' lines are left out */
    bool split;      /* into groups, each a communicator of its own */
    bool has_rows, times_cpu;
    struct endpoint first, last;
    double peak;
};

/* It is printed in three parts, between which NCCL's messages may come. */
struct row {
    uint64_t size;
    struct word type;
    unsigned placements;
    struct citation citation;
};

struct state {
    struct run run;
    struct row row;
    struct citation last_rank;

    /* Signs of several runs at once, since the last heading. */
    unsigned first_ranks, averages;
    bool doubled_rows;
    bool awaits_ranks; /* "Using devices" has been followed only by comments */
};

static const char *op_named_in(const char *text)
{
    static const char *const ops[][2] = {
        {"all_reduce_perf", "all-reduce"},
        {"all_gather_perf", "all-gather"},
        {"reduce_scatter_perf", "reduce-scatter"},
        {"alltoall_perf", "all-to-all"},
        {"alltoallv_perf", "all-to-all-v"},
        {"sendrecv_perf", "send-recv"},
        {"broadcast_perf", "broadcast"},
        {"reduce_perf", "reduce"},
        {"scatter_perf", "scatter"},
        {"gather_perf", "gather"},
        {"hypercube_perf", "hypercube"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
        if (strstr(text, ops[i][0]))
            return ops[i][1];
    return NULL;
}

static void begin_run(struct reading *reading, struct state *state)
{
    state->run = (struct run){reading_new_run(reading), .op = op_named_in(reading->command)};
    state->row.placements = PLACEMENTS;
}

/* "[0000:1b:00]", or the bus alone in older versions, which is no address. */
static void add_rank(struct reading *reading, struct run *run, const char *host, uint64_t device,
                     const char *bus, const char *model)
{
    char machine[MACHINE_NAME_SIZE];
    struct endpoint *endpoint = run->ranks++ == 0 ? &run->first : &run->last;

    TEXT_SET(machine, "%s", reading->machine);
    if (!TEXT_FIT(reading->machine, "%.*s", (int)strcspn(host, "."), host))
        reading_pass_over(reading, "the name of a rank's host is too long");
    nccl_know_host(reading, reading->machine);
    run->nodes += reading_is_new(reading, (const char *)&run->number, sizeof(run->number));
    *endpoint = (struct endpoint){.memory = "gpu"};
    TEXT_SET(endpoint->machine, "%s", reading->machine);
    if (!scan(bus, "%_x:%_x:%_x$") || !TEXT_FIT(endpoint->gpu, "%s.0", bus))
        TEXT_SET(endpoint->gpu, "%" PRIu64, device);

    const struct subject gpu = SUBJECT(reading, "gpu/%s", endpoint->gpu);
    reading_add(reading, &gpu, FACT_GPU_NAME, json_text(model));
    TEXT_SET(reading->machine, "%s", machine);
}

static void place_result(struct measurement *result, const struct run *run)
{
    result->from = run->first;
    result->to = run->ranks > 1 ? run->last : run->first;
    if (!run->is_excerpt || run->nodes > 1)
        json_set_count(result->params, "nodes", run->nodes);
    if (!run->is_excerpt && !run->split)
        json_set_count(result->params, "ranks", run->ranks);
}

/* Then the algbw in the table is the busbw again, and not size over time. */
static bool omits_own_part(const struct run *run)
{
    return g_strcmp0(run->op, "hypercube") == 0;
}

/* alltoallv_perf prints the sum of its parts, each rounded down to 16 bytes. */
static uint64_t size_asked_for(const struct run *run, uint64_t printed)
{
    return g_strcmp0(run->op, "all-to-all-v") == 0 && run->ranks > 0 && !run->is_excerpt
               ? round_up(printed, 16 * run->ranks)
               : printed;
}

static void add_result(struct reading *reading, struct run *run, const struct row *row,
                       const double results[3])
{
    struct part *part = &reading->parts.current;
    const double seconds = results[0] / 1e6, algorithm = results[1] * 1e9, bus = results[2] * 1e9;
    struct measurement *result =
        row->size > 0 ? reading_add_result(reading, "nccl-tests", "collective", run->number) : NULL;

    if (!result)
        return;
    if (!part->first_result)
        part->first_result = result;
    part->is_under_way = true;
    /* One rank has no bus bandwidth, or in a broadcast as much as the algorithm. */
    run->is_excerpt |= run->ranks == 1 && bus > 0 && (bus != algorithm || omits_own_part(run));
    if (run->ranks > 0)
        place_result(result, run);
    TEXT_SET(result->from.memory, "gpu");
    TEXT_SET(result->to.memory, "gpu");
    if (!run->op && algorithm > 1e9 && bus > 1.1 * algorithm)
        run->op = "all-reduce"; /* no other moves more than its size */
    json_set_text(result->params, "op", run->op);
    json_set_count(result->params, "size", size_asked_for(run, row->size));
    json_set_text(result->params, "type", row->type.text);
    json_object_set_new(result->params, "in_place", json_boolean(row->placements == 1));
    result->bytes_per_second = one_value((algorithm > 0 && !omits_own_part(run)) || seconds == 0
                                             ? algorithm
                                             : (double)row->size / seconds);
    result->bus_bytes_per_second = one_value(bus);
    run->peak = fmax(run->peak, bus);
}

/* Time, algorithm bandwidth and bus bandwidth. They must fit the size, or are another row's. */
static bool are_results(const struct state *state, const char *const *words, double results[3])
{
    for (size_t i = 0; i < 3; i++)
        if (!word_is_number(words[i], &results[i]))
            return false;
    if (results[0] == 0 || !strpbrk(words[1], ".,"))
        return false;

    const double expected = (double)state->row.size / results[0] / 1e3;
    const double rounding = strchr(words[0], 'e') ? 0.06 : 0.02; /* "1.0e+07" has two digits */
    if (omits_own_part(&state->run))
        return results[1] == results[2] &&
               (state->run.times_cpu || results[1] <= 0.011 + (1 + rounding) * expected);
    return state->run.times_cpu || fabs(expected - results[1]) <= 0.011 + rounding * expected;
}

static bool read_results(struct reading *reading, struct state *state, const char *text)
{
    const char *words[MOST_WORDS];
    char copy[QUOTE_SIZE * 2];
    const size_t count = split_words(text, copy, sizeof(copy), words, MOST_WORDS);
    const unsigned before = state->row.placements;
    double results[3];

    for (size_t i = 0; i + 3 <= count && state->row.placements < PLACEMENTS; i++) {
        if (!are_results(state, words + i, results))
            continue;
        if (text == reading->text)
            TEXT_APPEND(state->row.citation.text, " %s", text);
        reading_recall(reading, &state->row.citation);
        add_result(reading, &state->run, &state->row, results);
        state->row.placements++;
        i += 3;
    }
    return state->row.placements > before;
}

/* Only its rows have no redop, no root, and two equal bandwidths that do not fit the size. */
static bool is_hypercubes_row(const struct state *state, const char *text)
{
    const char *words[4];
    char copy[QUOTE_SIZE * 2];
    double results[3] = {0};

    return split_words(text, copy, sizeof(copy), words, 4) == 4 && strcmp(words[0], "-1") == 0 &&
           !are_results(state, words + 1, results) && results[1] > 0 && results[1] == results[2];
}

static bool is_type(const char *word)
{
    return scan(word, "float") || scan(word, "half") || scan(word, "double") ||
           scan(word, "int%_u") || scan(word, "uint%_u") || scan(word, "bfloat") ||
           scan(word, "f8e") || scan(word, "fp8");
}

static uint64_t processes_launched(const char *command)
{
    uint64_t count;

    return op_named_in(command) && (strstr(command, "mpi") || strstr(command, "srun")) &&
                   (scan(command, "*-np %u", &count) || scan(command, "*--ntasks=%u", &count) ||
                    scan(command, "*run -n %u", &count))
               ? count
               : 0;
}

/* The last row of a run that crashed or hung has no results either, but nothing follows it. */
static void end_row(struct reading *reading, const struct state *state)
{
    if (state->run.has_rows && state->row.size > 0 && state->row.placements == 0)
        reading_pass_over(reading, "the results of nccl-tests in line %" PRIu64 " are unreadable",
                          state->row.citation.line);
}

static bool read_row(struct reading *reading, struct state *state, const char *line)
{
    struct row row = {0};
    const char *rest = scan(line, "%u %_u %w", &row.size, &row.type);
    struct run *run = &state->run;

    if (!rest || !is_type(row.type.text))
        return run->has_rows && read_results(reading, state, line);
    end_row(reading, state);
    if (run->number == 0)
        begin_run(reading, state);
    if (!run->has_rows && run->ranks > 0 && run->ranks == run->ranks_per_process &&
        !run->is_excerpt && processes_launched(reading->command) > 1)
        reading_add_event(reading, EVENT_RANKS_MISSING);
    state->doubled_rows |= run->has_rows && row.size > 0 && row.size == state->row.size &&
                           word_is(&row.type, state->row.type.text);
    run->has_rows = true;
    row.citation = reading_citation(reading);
    state->row = row;
    if (!run->op && is_hypercubes_row(state, rest))
        run->op = "hypercube";
    read_results(reading, state, rest);
    return true;
}

static bool end_run(struct reading *reading, struct state *state, double average)
{
    end_row(reading, state);
    if (++state->averages > 1 && (state->doubled_rows || state->first_ranks > 1))
        reading_add_event(reading, EVENT_RUNS_OVERLAP);
    reading_add_to(reading, "nccl", FACT_NCCL_AVERAGE,
                   json_pack("{s:f, s:f}", "average", average * 1e9, "peak", state->run.peak));
    state->run = (struct run){0};
    return true;
}

static void pass_heading(struct reading *reading, struct state *state)
{
    if (state->averages > 0) {
        state->averages = state->first_ranks = 0;
        state->doubled_rows = false;
    }
    if (state->run.number == 0 || state->run.has_rows)
        begin_run(reading, state);
}

static bool read_rank(struct reading *reading, struct state *state, const char *text)
{
    struct word host, bus, model;
    uint64_t rank, process, device, group = 0;
    const char *rest = scan(text, "Rank %u ", &rank);

    if (rest && scan(rest, "Group"))
        rest = scan(rest, "Group %u ", &group);
    if (!rest ||
        !scan(rest, "Pid %u on %w device %u [%w] %t", &process, &host, &device, &bus, &model))
        return false;
    pass_heading(reading, state);
    state->awaits_ranks = false;
    if (rank == 0 && state->run.ranks > 0) {
        state->run.number = reading_new_run(reading);
        state->run.ranks = state->run.nodes = 0;
    }
    nccl_know_rank(reading, host.text, process, rank);
    state->first_ranks += rank == 0;
    state->last_rank = reading_citation(reading);
    state->run.is_excerpt = rank > state->run.ranks;
    state->run.split |= group > 0;
    add_rank(reading, &state->run, host.text, device, bus.text, model.text);
    return true;
}

/* Markdown takes "#" for a heading, so it may be gone. */
static bool read_comment(struct reading *reading, struct state *state, const char *text)
{
    uint64_t threads, gpus, wrong = 0;
    double average;

    if (scan(text, "Avg bus bandwidth : %f", &average))
        return end_run(reading, state, average);
    if (scan(text, "Out of bounds values : %u", &wrong) ||
        scan(text, "Collective test concluded:")) { /* an excerpt may leave out the average */
        state->run.ranks_per_process = 0;
        reading_add_event(reading, wrong > 0 ? EVENT_WRONG_VALUES : NULL);
    } else if (scan(text, "Collective test starting:")) {
        pass_heading(reading, state);
        state->run.op = op_named_in(text);
    } else if (scan(text, "nThread %u nGpus %u", &threads, &gpus)) {
        part_end_if_under_way(reading);
        pass_heading(reading, state);
        state->run.ranks_per_process = threads * gpus;
    } else if (scan(text, "Using devices$")) {
        if (state->awaits_ranks && state->run.ranks_per_process > 0)
            reading_add_event(reading, EVENT_RUNS_OVERLAP);
        state->awaits_ranks = true;
    } else if (scan(text, "size count type")) {
        pass_heading(reading, state);
        state->run.times_cpu = strstr(text, "cputime");
    } else {
        return read_rank(reading, state, text);
    }
    return true;
}

static bool read_line(struct reading *reading, void *context, const char *line)
{
    struct state *state = context;

    state->awaits_ranks &= *line == '#';
    return is_digit(*line) ? read_row(reading, state, line)
                           : read_comment(reading, state, skip_blanks(line + (*line == '#')));
}

/* A run that failed or hung has no result to say on how many nodes it was. */
static void finish(struct reading *reading, void *context)
{
    const struct state *state = context;
    const struct run *run = &state->run;
    const struct subject log = subject_of(run->last.machine, "log");
    const bool is_one_process = run->ranks > 1 && run->ranks == run->ranks_per_process &&
                                processes_launched(reading->command) <= 1;

    if (run->ranks_per_process > 0) /* it has its first line, and not its last */
        reading_note_no_end(reading, "nccl-tests");
    if (run->ranks_per_process > 0 && run->ranks > 1 && !run->has_rows && !reading->ends_in_error)
        reading_add_cited(reading, &state->last_rank, &log, FACT_LOG_EVENT,
                          json_string(EVENT_NO_FIRST_ROW));
    if (run->has_rows || (run->nodes < 2 && (!is_one_process || run->is_excerpt)))
        return;

    const struct subject nccl = subject_of(run->last.machine, "nccl");
    reading_add_cited(reading, &state->last_rank, &nccl, FACT_NCCL_NODES, json_count(run->nodes));
}

const struct format nccl_tests_reader = {"nccl-tests, as a table or JSON", sizeof(struct state),
                                         .read = read_line, .finish = finish};

static void read_result(struct reading *reading, struct run *run, const json_t *result)
{
    static const char *const placements[] = {"out_of_place", "in_place"};
    struct row row = {.size = json_get_count(result, "size"), .citation.line = reading->line};

    TEXT_SET(row.type.text, "%s", json_get_text(result, "type"));
    for (; row.placements < PLACEMENTS; row.placements++) {
        const json_t *part = json_object_get(result, placements[row.placements]);
        const double results[] = {json_get_real(part, "time"), json_get_real(part, "alg_bw"),
                                  json_get_real(part, "bus_bw")};
        TEXT_SET(row.citation.text, "size %" PRIu64 ", %s: alg_bw %g, bus_bw %g", row.size,
                 placements[row.placements], results[1], results[2]);
        reading_recall(reading, &row.citation);
        if (part && results[1] < 1e9 && results[2] < 1e9 && (results[0] == 0 || results[0] > 1e-9))
            add_result(reading, run, &row, results);
        if (json_get_real(part, "nwrong") > 0)
            reading_add_event(reading, EVENT_WRONG_VALUES);
    }
    reading->text = "";
}

bool nccl_tests_read_json(struct reading *reading, const json_t *document)
{
    const json_t *devices = json_object_get(json_object_get(document, "config"), "devices");
    const char *program = json_string_value(json_array_get(json_object_get(document, "args"), 0));
    const uint64_t version = json_get_count(document, "nccl_version");
    const json_t *entry;
    struct word name, value;
    size_t i;

    if (version == 0)
        return false;

    struct run run = {reading_new_run(reading), .op = op_named_in(program ? program : "")};
    reading->format = READER_nccl_tests;
    part_end_if_under_way(reading);
    json_array_foreach (devices, i, entry)
        add_rank(reading, &run, json_get_text(entry, "hostname"), json_get_count(entry, "device"),
                 json_get_text(entry, "device_hex"), json_get_text(entry, "device_info"));
    if (run.ranks > 0)
        TEXT_SET(reading->machine, "%s", run.first.machine);
    reading_add_to(reading, "host", FACT_NCCL_VERSION,
                   json_sprintf("%" PRIu64 ".%" PRIu64 ".%" PRIu64, version / 10000,
                                version / 100 % 100, version % 100));
    json_array_foreach (json_object_get(document, "env"), i, entry)
        if (json_is_string(entry) && scan(json_string_value(entry), "%w=%t", &name, &value))
            variables_set(reading, name.text, value.text);
    json_array_foreach (json_object_get(document, "results"), i, entry)
        read_result(reading, &run, entry);
    return true;
}
