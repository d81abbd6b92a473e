#include "readers/messages.h"

#include "catalog/catalog.h"
#include "readers/formats/formats.h"
#include "readers/nccl_prefix.h"
#include "readers/positions.h"
#include "readers/programs.h"
#include "readers/rdma_errors.h"
#include "readers/timestamp.h"

#define TELLING_LENGTH 48 /* after which a warning has addresses */
#define WARNING_LENGTH 127
#define MOST_KEPT 4   /* of one role in a row: a thousand ranks repeat the same */
#define LEAST_STEPS 3 /* other ranks may print one or two after a rank has died */
#define TRACEBACK_LINES 200
#define LAST_LINES 20 /* of a source, in which a complaint may be what ended it */
#define HINT_LINES 40 /* before an error, within which a hint may be its cause */

/* What the patterns that match one line say of it. */
struct said {
    struct reading *reading;
    unsigned meanings;
    const char *event; /* the first */
    json_t *events, *groups;
    const struct message *rdma_error; /* the first that has to be decoded */
};

/* People quote messages without their prefix, and PyTorch repeats the last error so. */
static void add_event(struct reading *reading, const char *event, json_t *groups)
{
    const struct subject own = SUBJECT(reading, "log");

    memmove(reading->machine, reading_log_machine(reading), sizeof(reading->machine));
    if (json_object_size(groups) > 0 && reading_is_new(reading, event, strlen(event) + 1))
        reading_add_to(reading, "log", FACT_LOG_GROUPS, json_pack("{s:O}", event, groups));
    reading_add_event(reading, event);
    memcpy(reading->machine, own.machine, sizeof(reading->machine));
}

static void note_event(struct said *said, const char *event, unsigned meanings, json_t *groups)
{
    said->meanings |= meanings;
    if (*event) {
        add_event(said->reading, event, groups);
        said->events = said->events ? said->events : json_object();
        json_add_key(said->events, event);
    }
    said->event = *said->event ? said->event : event;
}

/* NCCL tells as INFO of the calls that it only tries, and of peers that leave at the end. */
static bool is_only_info(const struct logged_line *line)
{
    return !line->warning && strstr(line->whole, "NCCL INFO");
}

static void note_rdma_error(struct said *said, const struct logged_line *line)
{
    if (!said->rdma_error || (said->meanings & MEANS_SURVIVED) || is_only_info(line))
        return;

    json_auto_t *groups = said->groups ? json_copy(said->groups) : json_object();
    const char *event = rdma_error_decode(said->rdma_error, line->text, groups);
    note_event(said, event,
               said->rdma_error->meanings | (strcmp(event, EVENT_FLUSHED) == 0 ? MEANS_EFFECT : 0),
               groups);
}

static void note_match(const struct match *match, void *context)
{
    const struct message *message = match->data;
    json_auto_t *groups = match_groups(match);
    struct said *said = context;

    if (is_rdma_error(message))
        said->rdma_error = said->rdma_error ? said->rdma_error : message;
    else
        note_event(said, message->event, message->meanings, groups);
    if (said->groups)
        json_object_update_missing(said->groups, groups);
    else
        said->groups = json_incref(groups);
}

static enum error_role role_of(unsigned meanings)
{
    if (meanings & (MEANS_EXIT | MEANS_TRACEBACK))
        return ERROR_ROLE_EXIT;
    if (meanings & MEANS_EFFECT)
        return ERROR_ROLE_EFFECT;
    return meanings & MEANS_STATUS ? ERROR_ROLE_STATUS : ERROR_ROLE_CAUSE;
}

static json_t *error_of(enum error_role role, const char *message)
{
    g_autofree char *start = g_strndup(message, QUOTE_SIZE);

    return json_pack("{s:s, s:o}", "role", error_role_names[role], "message", json_text(start));
}

static json_t *time_of(const struct logged_line *line)
{
    json_t *time = timestamp_in(line->whole);

    return time ? time : timestamp_in(line->time);
}

static json_t *describe(const struct reading *reading, const struct logged_line *line,
                        const struct said *said, enum error_role role)
{
    const char *named = json_get_text(said->groups, "rank"), *rank = *named ? named : line->rank;
    const char *host = json_get_text(said->groups, "host");
    json_t *error = error_of(role, line->warning ? line->warning : line->text);

    rank = *rank ? rank
                 : nccl_rank(reading, host,
                             g_ascii_strtoull(json_get_text(said->groups, "pid"), NULL, 10));
    json_object_set_new(error, "time", time_of(line));
    json_set_text(error, "event", said->event);
    if (said->events) {
        json_object_set_new(error, "events", json_member_names(said->events));
        json_object_set(error, "groups", json_object_size(said->groups) > 0 ? said->groups : NULL);
    }
    json_set_text(error, "rank", rank);
    json_set_text(error, "host", json_get_text(reading->rank_hosts, rank));
    json_set_text(error, "host", *reading->machine == UNNAMED_MARK ? line->host : reading->machine);
    json_set_text(error, "host", host);
    return error;
}

struct held_error {
    struct subject log;
    struct citation citation;
    json_t *value;
};

static void release(struct errors *errors, struct reading *reading, bool is_kept)
{
    if (!errors->held)
        return;
    FOR_EACH_ELEMENT (struct held_error, each, errors->held)
        if (is_kept)
            reading_add_cited(reading, &each->citation, &each->log, FACT_LOG_ERROR, each->value);
        else
            json_decref(each->value);
    g_clear_pointer(&errors->held, g_array_unref);
}

static void hold(struct errors *errors, const struct reading *reading, struct citation citation,
                 json_t *value)
{
    const struct held_error error = {reading_log_subject(reading), citation, value};

    if (!errors->held)
        errors->held = g_array_new(false, false, sizeof(error));
    g_array_append_val(errors->held, error);
}

/* The kernel's log spans many jobs and may be of many hosts, so each day and host counts anew. */
static bool has_new_event(struct errors *errors, const struct reading *reading,
                          const struct logged_line *line, const struct said *said)
{
    const size_t before = json_object_size(errors->events);
    const struct finding_case *its = catalog_case(said->event);

    errors->events = errors->events ? errors->events : json_object();
    json_object_update(errors->events, said->events);
    if (its && case_says(its, "from_kernel")) {
        json_auto_t *time = time_of(line);
        g_autofree char *key =
            g_strdup_printf("%s %.4s %s %s", said->event, text_or_empty(json_string_value(time)),
                            reading->machine, line->host);
        json_add_key(errors->events, key);
    }
    return json_object_size(errors->events) > before;
}

static void add_error(struct errors *errors, struct reading *reading,
                      const struct logged_line *line, const struct said *said)
{
    const enum error_role role = role_of(said->meanings);
    /* PyTorch tags only an exception that nothing has caught. */
    const bool is_fatal = (said->meanings & MEANS_FATAL) ||
                          (said->meanings & (MEANS_EXIT | MEANS_EFFECT)) == MEANS_EXIT ||
                          (strstr(line->whole, "[rank") && strstr(line->text, "Error:"));

    if (!errors->is_pending && errors->hint.line > 0 &&
        reading->line - errors->hint.line <= HINT_LINES)
        hold(errors, reading, errors->hint, error_of(ERROR_ROLE_HINT, errors->hint.text));
    errors->is_pending = true;
    errors->last_line = reading->line;
    errors->steps = 0;
    errors->result_count = reading->result_count;
    errors->other_programs |= programs_ruled_out(line->text);
    reading->uses++;
    if (has_new_event(errors, reading, line, said) || errors->kept[role][is_fatal]++ < MOST_KEPT ||
        errors->is_root) {
        json_t *error = describe(reading, line, said, role);
        json_object_set_new(error, "fatal", is_fatal ? json_true() : NULL);
        json_object_set_new(error, "root", errors->is_root ? json_true() : NULL);
        hold(errors, reading, reading_citation(reading), error);
    }
    errors->is_root = false;
    if (is_fatal || errors->recoveries < MOST_KEPT)
        release(errors, reading, true);
}

/* People paste the table of a test that works after the error of a job that does not. */
static bool has_own_result(const struct errors *errors, const struct reading *reading)
{
    return reading->result_count > errors->result_count && reading->last_result &&
           !(program_of(reading->last_result->tool) & errors->other_programs);
}

static void note_progress(struct errors *errors, struct reading *reading, unsigned meanings)
{
    errors->steps += (meanings & MEANS_STEP) != 0;
    if (errors->steps < LEAST_STEPS && !(meanings & MEANS_STARTED) &&
        !has_own_result(errors, reading))
        return;
    reading->text = "";
    if (!errors->held)
        reading_add_to(reading, "log", FACT_LOG_PROGRESS, json_count(reading->line));
    release(errors, reading, false);
    json_decref(errors->heading);
    json_decref(errors->events);
    *errors = (struct errors){.recoveries = errors->recoveries + 1, .positions = errors->positions};
}

/* "socket.timeout: timed out" or "OutOfResources", which no statement looks like. */
static bool names_a_class(const char *text)
{
    const size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.");

    return text_starts_with(text + length, ": ") && strcspn(text, "." G_CSET_a_2_z) < length &&
           (g_ascii_isupper(*text) || memchr(text, '.', length));
}

/* A traceback ends in its exception, whatever the class is called. Returns what the line means. */
static unsigned follow_traceback(struct errors *errors, const char *text, unsigned meanings)
{
    const bool is_ignored = errors->ignored_lines > 0;

    if (meanings & MEANS_IGNORED) {
        errors->ignored_lines = TRACEBACK_LINES;
        return 0;
    }
    errors->ignored_lines -= is_ignored;
    if (meanings & MEANS_TRACEBACK) {
        errors->traceback_lines = TRACEBACK_LINES;
        return is_ignored ? 0 : meanings | MEANS_ERROR;
    }
    if (errors->traceback_lines == 0)
        return meanings;
    errors->traceback_lines--;
    if (!(meanings & MEANS_ERROR) && !names_a_class(text))
        return meanings;
    errors->traceback_lines = errors->ignored_lines = 0;
    return is_ignored ? 0 : meanings | MEANS_ERROR;
}

/* PyTorch repeats NCCL's last warning after the status. Ranks may write in between. */
static bool follow_quote(struct errors *errors, const struct reading *reading,
                         const struct logged_line *line, unsigned meanings)
{
    const bool is_quote = errors->is_pending && errors->quoted_line == reading->line &&
                          word_is(&errors->quoting_rank, line->rank) &&
                          !text_starts_with(line->text, "File ");

    if (meanings & MEANS_QUOTES) {
        errors->quoted_line = reading->line + 1;
        TEXT_SET(errors->quoting_rank.text, "%s", line->rank);
    }
    return is_quote && !(meanings & MEANS_QUOTES) && !is_only_info(line);
}

/* A launcher's summary gives the host and the rank in the lines before a process's status. */
static void follow_summary(struct errors *errors, struct said *said)
{
    errors->is_root |= (said->meanings & MEANS_ROOT) != 0;
    if (!errors->heading && (said->meanings & MEANS_HEADING))
        errors->heading = json_object();
    if (said->meanings & MEANS_HEADING)
        json_object_update(errors->heading, said->groups);
    if ((said->meanings & MEANS_EXIT) && !said->groups)
        said->groups = g_steal_pointer(&errors->heading);
}

/* Ranks and retries repeat a warning with other numbers in it. */
static void add_warning(struct reading *reading, const char *message, const char *event)
{
    const uint64_t kind[] = {seen_hash_text(0, event),
                             seen_hash_shape(message, strnlen(message, TELLING_LENGTH))};

    reading->parts.current.is_under_way |=
        strcmp(event, EVENT_NO_VERBS_LIBRARY) != 0 && !scan(message, "NET/OFI");
    if (!*message || !reading_is_new(reading, (const char *)kind, sizeof(kind)))
        return;

    g_autofree char *start = g_strndup(message, WARNING_LENGTH);
    json_t *warning = json_pack("{s:o}", "message", json_text(start));
    json_set_text(warning, "event", event);
    reading_add_to(reading, "log", FACT_LOG_WARNING, warning);
}

static void follow_complaints(struct errors *errors, struct reading *reading,
                              const struct said *said)
{
    if (said->meanings & (MEANS_STEP | MEANS_STARTED))
        errors->complaint.line = 0;
    if ((said->meanings & ~(unsigned)MEANS_HINT) != MEANS_COMPLAINT || *said->event)
        return;
    if (errors->complaint.line == 0 || reading->line - errors->last_complaint > LAST_LINES)
        errors->complaint = reading_citation(reading);
    errors->last_complaint = reading->line;
    reading->uses++;
}

/* No list of messages is whole, and a program's last words usually say why it stopped. */
static void note_last_complaint(const struct errors *errors, struct reading *reading)
{
    if (reading->is_trial || errors->is_pending || errors->complaint.line == 0 ||
        reading->line - errors->last_complaint > LAST_LINES)
        return;

    json_auto_t *groups = json_pack("{s:o}", "message", json_text(errors->complaint.text));
    reading_recall(reading, &errors->complaint);
    add_event(reading, EVENT_ENDS_IN_COMPLAINT, groups);
}

/* An error may go on in the next line, with its reason in quotes. */
static bool gives_reason(const struct errors *errors, const struct reading *reading,
                         const struct logged_line *line)
{
    return errors->is_pending && errors->last_line + 1 == reading->line &&
           (*line->text == '\'' || *line->text == '"');
}

void messages_read(struct errors *errors, struct reading *reading, const struct logged_line *line)
{
    struct said said = {reading, .event = ""};

    errors->numbers_matter =
        catalog_match(line->text, gives_reason(errors, reading, line), note_match, &said);
    if (line->is_handled && (said.meanings & (MEANS_ERROR | MEANS_TRACEBACK | MEANS_COMPLAINT)) &&
        !(said.meanings & MEANS_FATAL))
        said.meanings = MEANS_SURVIVED;
    note_rdma_error(&said, line);
    if (said.meanings & MEANS_POSITION)
        positions_note(&errors->positions, reading, said.groups, line->whole);
    if (line->warning)
        add_warning(reading, line->warning, said.event);
    reading->excuses += (said.meanings & (MEANS_IGNORED | MEANS_SURVIVED)) != 0;
    reading->uses +=
        (said.meanings & (MEANS_IGNORED | MEANS_HEADING | MEANS_ROOT | MEANS_QUOTES)) != 0;
    if ((said.meanings & MEANS_EFFECT) && is_only_info(line))
        said.meanings = 0;
    said.meanings = follow_traceback(errors, line->text, said.meanings);
    follow_summary(errors, &said);

    if (reading->format == READER_messages)
        follow_complaints(errors, reading, &said);

    const bool is_quote = follow_quote(errors, reading, line, said.meanings);
    if (said.meanings & MEANS_SURVIVED)
        said.meanings &= ~(unsigned)MEANS_HINT;
    else if (line->warning || is_quote) /* NCCL has no other word for an error */
        said.meanings |= MEANS_ERROR;
    if (said.meanings & MEANS_FAILURE)
        add_error(errors, reading, line, &said);
    else if (errors->is_pending)
        note_progress(errors, reading, said.meanings);
    else if ((said.meanings & MEANS_HINT) && reading->format == READER_messages)
        errors->hint = reading_citation(reading);
    json_decref(said.groups);
    json_decref(said.events);
}

const struct format messages_reader = {.name = "messages of NCCL, CUDA, PyTorch, Python, MPI, "
                                               "Slurm, an RDMA library or the kernel"};

void messages_finish(struct errors *errors, struct reading *reading)
{
    reading->format = READER_messages;
    note_last_complaint(errors, reading);
    release(errors, reading, true);
    positions_finish(errors->positions, reading);
    json_decref(errors->heading);
    json_decref(errors->events);
}
