/*
 * It works on the record's JSON and treats all text as private unless it is listed as gpupath's
 * own, so that a member which is added later is covered too.
 */
#include "record/anonymize.h"

#include <stdlib.h>

#include "base/text.h"
#include "record/from_json.h"
#include "record/secrets.h"
#include "record/to_json.h"
#include "record/variables.h"

enum content {
    CONTENT_TEXT,   /* anything at all */
    CONTENT_TERM,   /* unless it is a sentence: gpupath's word, or a device's name or address */
    CONTENT_PUBLIC, /* a version, which may look like an IP address */
    CONTENT_HOST,
    CONTENT_SOURCE,
    CONTENT_PRIVATE,
};

static const struct {
    enum content content;
    const char *const *names; /* of members, or of the settings that a comparison lists */
} members[] = {
    {CONTENT_HOST, (const char *const[]){"machine", "from_machine", "to_machine", "host", NULL}},
    {CONTENT_SOURCE, (const char *const[]){"source", "record", NULL}},
    {CONTENT_PRIVATE, (const char *const[]){"frames", "cupti", NULL}},
    {CONTENT_PUBLIC,
     (const char *const[]){
         "version",  "peer_version", "started",   "key",     "id",       "caused_by",
         "severity", "status",       "cause",     "when",    "change",   "verdict",
         "quantity", "param",        "event",     "finding", "findings", "variable",
         "symptom",  "what",         "recovered", NULL}},
    {CONTENT_TERM,
     (const char *const[]){"subject", "subjects", "params", "test", "tool", "memory", "gpu", "nic",
                           "nics", "receiving_nic", "verified", "kind", "leg", "bound_by", "hop",
                           "pattern", "interface", "differences", NULL}},
};

struct walk {
    struct stand_ins *stand_ins;
    bool only_learns; /* every name must be known before any text is rewritten */
};

/* Of the value of a fact, or of a change in one. */
static enum content content_of_fact(const json_t *fact)
{
    static const char *const versions[] = {".version", ".firmware", ".vbios", ".release", NULL};
    const char *key = json_get_text(fact, "key");

    if (strcmp(key, "name") == 0 && strcmp(json_get_text(fact, "subject"), "host") == 0)
        return CONTENT_HOST;
    if (strcmp(key, fact_key_names[FACT_NCCL_LIBRARY]) == 0)
        return CONTENT_PRIVATE;
    if (text_index(versions, strchr(key, '.')) >= 0)
        return CONTENT_PUBLIC;
    return text_starts_with(key, "log.") || text_starts_with(key, "route.") ? CONTENT_TEXT
                                                                            : CONTENT_TERM;
}

static bool is_variable(const json_t *fact)
{
    return strcmp(json_get_text(fact, "key"), fact_key_names[FACT_VARIABLE]) == 0;
}

static enum content content_named(const char *name, enum content otherwise)
{
    for (size_t i = 0; i < ARRAY_SIZE(members); i++)
        if (text_index(members[i].names, name) >= 0)
            return members[i].content;
    return otherwise;
}

static enum content content_of(const json_t *object, const char *name, enum content outer)
{
    static const char *const values[] = {"value", "old", "new", NULL};
    const char *subject = json_get_text(object, "subject"), *text = json_get_text(object, name);

    if (text_index(values, name) >= 0 && is_variable(object) && strchr(subject, '/'))
        return variable_is_public(strchr(subject, '/') + 1, text) ? CONTENT_TERM : CONTENT_PRIVATE;
    if (text_index(values, name) >= 0 && *subject)
        return content_of_fact(object);
    if (text_index(values, name) >= 0 && json_object_get(object, "param"))
        return content_named(json_get_text(object, "param"), CONTENT_TERM);
    if (strcmp(name, "name") == 0 && json_object_get(object, "processes"))
        return CONTENT_PRIVATE; /* of a traced program */
    if (strcmp(name, "peer") == 0 && outer == CONTENT_TEXT)
        return CONTENT_HOST;
    return content_named(name, outer == CONTENT_PUBLIC ? CONTENT_TEXT : outer);
}

/* Any other source is a library, a system call or a part of gpupath. */
static bool is_users_file(const json_t *owner, const json_t *evidence)
{
    static const char *const others[] = {"", "stdin", "NCCL's log", "$NCCL_CONF_FILE", NULL};
    const char *source = json_get_text(evidence, "source");
    const char *key = json_get_text(owner, "key");

    return text_index(others, source) < 0 && !path_is_of_system(source) &&
           (!owner || text_starts_with(key, "input.") || json_object_get(evidence, "line") ||
            strcmp(key, fact_key_names[FACT_CHECK_EXPECTED]) == 0);
}

static bool is_of_fleet(const json_t *finding, const json_t *evidence)
{
    return text_starts_with(json_get_text(finding, "id"), "fleet-") &&
           strcmp(json_get_text(evidence, "source"), "fleet") != 0;
}

static char *rewritten(const struct walk *walk, const char *text, enum content content)
{
    const bool is_term =
        content == CONTENT_TERM && !strchr(text, ' ') && !text_starts_with(text, "node/");

    if (content == CONTENT_SOURCE && stand_ins_know_file(walk->stand_ins, text))
        return g_strdup(stand_in_for_file(walk->stand_ins, text));
    if (content == CONTENT_PRIVATE)
        return g_strdup(HIDDEN);
    if (content == CONTENT_HOST)
        return g_strdup(stand_in_for_host(walk->stand_ins, text));
    return content == CONTENT_PUBLIC
               ? g_strdup(text)
               : stand_ins_apply(walk->stand_ins, text, is_term ? HIDE_ADDRESSES : HIDE_NAMES_TOO);
}

/* A name can be a member's too, as in a map from each NIC to its distance. */
static void rename_members(const struct walk *walk, json_t *object)
{
    json_auto_t *before = json_copy(object);
    const char *name;
    json_t *member;

    json_object_clear(object);
    json_object_foreach (before, name, member) {
        g_autofree char *renamed = rewritten(walk, name, CONTENT_TERM);
        json_object_set(object, renamed, member);
    }
}

/* "cudaMemcpy in step (a.cu:7), from main (a.cu:9): 3 times, ..." */
static void hide_call_site(json_t *evidence)
{
    const char *text = json_get_text(evidence, "text");
    const char *site = strstr(text, " in "), *rest = g_strrstr(text, ": ");

    if (site && rest && site < rest)
        json_object_set_new(evidence, "text",
                            json_sprintf("%.*s%s", (int)(site - text), text, rest));
}

/* A machine's own files may hold anything, and tell no more than the value. */
static void trim_evidence(const struct walk *walk, const json_t *owner)
{
    const char *key = json_get_text(owner, "key");
    json_t *evidence;
    size_t i;

    if (*json_get_text(owner, "record")) /* one of a fleet's */
        stand_in_for_file(walk->stand_ins, json_get_text(owner, "record"));
    json_array_foreach (json_object_get(owner, "evidence"), i, evidence) {
        if (is_users_file(owner, evidence) || is_of_fleet(owner, evidence))
            stand_in_for_file(walk->stand_ins, json_get_text(evidence, "source"));
        if (strcmp(json_get_text(evidence, "source"), "trace") == 0)
            hide_call_site(evidence);
        if (*key && strcmp(key, fact_key_names[FACT_NIC_OPENS]) != 0 &&
            (is_variable(owner) || !json_object_get(evidence, "line")))
            json_object_del(evidence, "text");
    }
}

// NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth of what it reads
static void visit(const struct walk *walk, json_t *json, enum content content, bool is_value)
{
    const char *name;
    json_t *member;
    size_t i;

    if (json_string_length(json) > 0 && (!walk->only_learns || content == CONTENT_HOST)) {
        g_autofree char *text = rewritten(walk, json_string_value(json), content);
        if (!walk->only_learns)
            json_string_set(json, text);
    }
    json_array_foreach (json, i, member)
        visit(walk, member, content, is_value);
    if (!json_is_object(json))
        return;
    if (walk->only_learns)
        trim_evidence(walk, json);
    json_object_foreach (json, name, member)
        visit(walk, member, content_of(json, name, content),
              is_value || strcmp(name, "value") == 0);
    if (is_value && !walk->only_learns)
        rename_members(walk, json);
}

/* Whether the word came back as a setting or a device, and so is none of the user's own. */
static bool is_term(const struct record *record, const char *word)
{
    const char *name;
    json_t *value;

    for (const struct measurement *each = record->measurements; each; each = each->next)
        json_object_foreach (each->params, name, value)
            if (json_is_string(value) && strcmp(json_string_value(value), word) == 0)
                return true;
    for (const struct fact *each = record->facts; each; each = each->next)
        if (strcmp(subject_id(&each->subject), word) == 0)
            return true;
    return false;
}

/* A HOST that never answered is known only from the command line. */
static void learn_from_command(const struct record *record, struct stand_ins *stand_ins)
{
    static const char *const with_terms[] = {"--format", "--via",      "--post",
                                             "--mem",    "--peer-mem", NULL};

    for (size_t i = 2; i < json_array_size(record->command); i++) {
        const char *before = json_string_value(json_array_get(record->command, i - 1));
        const char *word = json_string_value(json_array_get(record->command, i));
        if (g_ascii_isalpha(*word) && text_index(with_terms, before) < 0 && !is_term(record, word))
            stand_ins_add_word(stand_ins, word);
    }
}

static void anonymize(json_t *document, const struct record *record, struct stand_ins *stand_ins)
{
    const json_t *comparison = json_object_get(document, "comparison");
    const json_t *sides[] = {json_object_get(comparison, "old"),
                             json_object_get(comparison, "new")};

    visit(&(struct walk){stand_ins, .only_learns = true}, document, CONTENT_TEXT, false);
    for (size_t i = 0; i < ARRAY_SIZE(sides); i++)
        if (is_users_file(NULL, sides[i]))
            stand_in_for_file(stand_ins, json_get_text(sides[i], "source"));
    learn_from_command(record, stand_ins);
    visit(&(struct walk){stand_ins, .only_learns = false}, document, CONTENT_TEXT, false);
    json_object_set_new(document, "command",
                        json_pack("[s, s, s]", "gpupath", record_command(record), ANONYMIZE_FLAG));
}

bool record_anonymized(const struct record *record, struct stand_ins *stand_ins,
                       struct record *copy, struct error *error)
{
    char *text = record_to_json_text(record, error);
    json_auto_t *document = text ? json_loads(text, 0, NULL) : NULL;

    free(text);
    if (!document)
        return fail(error, ERROR_UNAVAILABLE, "out of memory while anonymizing the record");
    anonymize(document, record, stand_ins);
    return record_from_json(document, copy, error) || fail_within(error, "anonymizing");
}

bool record_anonymize(struct record *record, struct stand_ins *stand_ins, struct error *error)
{
    struct record copy;

    if (!record_anonymized(record, stand_ins, &copy, error))
        return false;
    record_free(record);
    *record = copy;
    return true;
}
