#include "diagnose/compare/result.h"

#include <glib.h>
#include <stdlib.h>

#include "base/text.h"
#include "diagnose/compare/trace_results.h"
#include "record/collective_result.h"
#include "record/copy_result.h"
#include "spec/via.h"

/* A tool that names no size copies at least this much at a time, as nvbandwidth does by default. */
#define UNTOLD_SIZE (64 * MIB)

static const char *const *const traits_by_role[] = {
    [ROLE_KIND] = (const char *const[]){"test", "latency", "dir", "op", "pattern", NULL},
    [ROLE_PATH] =
        (const char *const[]){"post",       "style",      "from_memory", "to_memory",   "both_ways",
                              "in_process", "server",     "rails",       "verify_all",  "engine",
                              "group",      "host_mem",   "peer_op",     "peer_access", "opposed",
                              "gpus",       "ranks",      "nodes",       "type",        "in_place",
                              "graph",      "shared_gpu", "bytes",       "spread",      NULL},
    [ROLE_ROUTE] = (const char *const[]){"size", "via", "calls", NULL},
    [ROLE_DEVICE] = (const char *const[]){"from_machine", "to_machine", "from_gpu", "to_gpu",
                                          "from_nics", "to_nics", "rail", NULL},
};

void traits_drop_incidental(json_t *traits)
{
    static const char *const incidental[] = {"run",    "slots",        "samples",      "duration",
                                             "verify", "peer_version", "bidirectional"};

    for (size_t i = 0; i < ARRAY_SIZE(incidental); i++)
        json_object_del(traits, incidental[i]);
}

enum role trait_role(const char *trait)
{
    enum role role = ROLE_KIND;

    while (role < ROLE_SETTING && text_index(traits_by_role[role], trait) < 0)
        role++;
    return role;
}

struct gathering {
    const struct record *record;
    const struct counterparts *counterparts;
};

static struct subject new_name(const struct gathering *gathering, struct subject subject,
                               struct result *result)
{
    struct subject new;

    if (gathering->record == gathering->counterparts->new)
        return subject;
    if (counterpart_of(gathering->counterparts, &subject, &new))
        return new;
    result->lost_device |= device_is_gone(gathering->counterparts, &subject);
    return subject;
}

static void set_end_trait(struct result *result, const char *end, const char *part,
                          const char *text)
{
    g_autofree char *name = g_strdup_printf("%s_%s", end, part);

    json_set_text(result->traits, name, text);
}

static void describe_end(const struct gathering *gathering, const char *end,
                         const struct endpoint *endpoint, struct result *result)
{
    const char *machine = endpoint->machine;
    g_autoptr(GString) nics = g_string_new(NULL);

    set_end_trait(result, end, "memory", endpoint->memory);
    if (*machine)
        set_end_trait(result, end, "machine",
                      new_name(gathering, subject_of(machine, "host"), result).machine);
    if (*endpoint->gpu) {
        const struct subject gpu = new_name(gathering, endpoint_gpu(endpoint), result);
        set_end_trait(result, end, "gpu", subject_id(&gpu));
    }
    for (unsigned i = 0; i < endpoint->nic_count; i++) {
        const struct subject nic =
            new_name(gathering, subject_of(machine, "nic/%s", endpoint->nics[i]), result);
        g_string_append_printf(nics, "%s%s", i ? "+" : "", subject_id(&nic));
    }
    set_end_trait(result, end, "nics", nics->str);
}

static void set_default(json_t *traits, const char *name, json_t *value)
{
    if (!json_object_get(traits, name))
        json_object_set(traits, name, value);
    json_decref(value);
}

/* It has one way to copy, and so does not name it. */
static void spell_out_nvbandwidth(const struct measurement *measurement, json_t *traits)
{
    if (measurement->latency.kind == LATENCY_NONE)
        set_default(traits, "calls", json_string("ahead"));
    if (copy_has(measurement, "dir", "peer"))
        set_default(traits, "peer_access", json_string("on"));
    else if (!copy_has(measurement, "dir", "d2d"))
        set_default(traits, "host_mem", json_string("pinned"));
}

/* A param that is present only when it is chosen is known to be off when it is absent. */
static void spell_out(const struct measurement *measurement, json_t *traits)
{
    if (is_collective(measurement) && !*measurement->tool)
        set_default(traits, "shared_gpu", json_false());
    if (is_copy(measurement)) {
        set_default(traits, "group", json_string("single"));
        set_default(traits, "opposed", json_false());
    }
    if (strcmp(measurement->tool, "nvbandwidth") == 0)
        spell_out_nvbandwidth(measurement, traits);
    if (json_object_get(traits, "post")) {
        set_default(traits, "rate", json_real(0));
        json_object_set_new(
            traits, "in_process",
            json_boolean(!*measurement->tool && !json_object_get(traits, "server") &&
                         strcmp(measurement->from.machine, measurement->to.machine) == 0));
    }
    json_object_set_new(traits, "both_ways", json_boolean(measurement->two_way));
    json_object_set_new(traits, "verify_all",
                        json_boolean(strcmp(json_get_text(traits, "verify"), "all") == 0));
}

static void append_end(GString *path, const struct record *record, const struct endpoint *endpoint,
                       bool with_machine)
{
    const bool names_machine = with_machine && *endpoint->machine;

    if (names_machine)
        g_string_append_printf(path, "%s%s", endpoint->machine, *endpoint->memory ? " " : "");
    if (endpoint_is_on_gpu(endpoint))
        g_string_append(path, *endpoint->gpu ? copy_endpoint_name(record, endpoint).text : "GPU");
    else if (*endpoint->memory || !names_machine)
        g_string_append(path, *endpoint->memory ? endpoint->memory : "peer");
    for (unsigned i = 0; i < endpoint->nic_count; i++)
        g_string_append_printf(path, "%s%s", i ? "+" : " ", endpoint->nics[i]);
}

static const char *name_path(const struct record *record, const struct measurement *measurement)
{
    const bool apart = strcmp(measurement->from.machine, measurement->to.machine) != 0;

    if (is_copy(measurement) || is_traced(measurement))
        return copy_path_name(record, measurement);
    if (is_collective(measurement))
        return g_intern_string(collective_team_name(measurement).text);

    g_autoptr(GString) path = g_string_new(NULL);
    append_end(path, record, &measurement->from, apart);
    g_string_append(path, measurement->two_way ? " ↔ " : " → ");
    append_end(path, record, &measurement->to, apart);
    return g_intern_string(path->str);
}

static void describe(const struct gathering *gathering, const struct measurement *measurement,
                     struct result *result)
{
    /* nvbandwidth gives the total of both ways under the name of either. */
    const bool is_download = copy_has(measurement, "dir", "d2h");
    const bool is_duplex =
        measurement->two_way && (is_download || copy_has(measurement, "dir", "h2d"));
    const bool turned = is_duplex && is_download;
    json_t *traits = result->traits = json_copy(measurement->params);

    json_set_text(traits, "tool", *measurement->tool ? measurement->tool : "gpupath");
    json_set_text(traits, "test", measurement->test);
    json_set_text(traits, "dir", is_duplex ? "duplex" : NULL);
    describe_end(gathering, "from", turned ? &measurement->to : &measurement->from, result);
    describe_end(gathering, "to", turned ? &measurement->from : &measurement->to, result);
    if (measurement_near(measurement)->nic_count > 0 && json_object_get(traits, "post"))
        json_set_count(traits, "rails", measurement_near(measurement)->nic_count);
    if (measurement->placement.share > 0)
        json_set_count(traits, "pages_on_node", measurement->placement.node);
    spell_out(measurement, traits);
    if (is_traced(measurement))
        trace_add_traits(gathering->record, measurement, traits);
    traits_drop_incidental(traits);
    result->path = name_path(gathering->record, measurement);
}

struct result *results_append(struct results *results, struct error *error)
{
    if (results->count == results->room) {
        struct result *each = reallocarray(results->each, 2 * results->room + 16, sizeof(*each));
        if (!each) {
            error_set_errno(error, ERROR_UNAVAILABLE, "gathering the results");
            return NULL;
        }
        results->each = each;
        results->room = 2 * results->room + 16;
    }
    results->each[results->count] = (struct result){.reason = ""};
    return &results->each[results->count++];
}

static bool add_measurement(const struct gathering *gathering,
                            const struct measurement *measurement, struct results *results,
                            struct error *error)
{
    struct result *result = results_append(results, error);

    if (!result)
        return false;
    result->id = measurement->id;
    result->status = measurement->status;
    if (is_traced(measurement) || is_beside_collective(gathering->record, measurement))
        result->standing = BY_THE_WAY;
    describe(gathering, measurement, result);
    if (measurement->status == STATUS_OK)
        return bands_of(measurement, result->bands, error);
    result->reason = measurement->reason.message;
    return true;
}

static bool add_both_ways(const struct gathering *gathering, struct results *results,
                          struct error *error)
{
    struct measurement both;
    bool ok = true;

    for (const struct measurement *each = gathering->record->measurements; ok && each;
         each = each->next) {
        if (trace_join_ways(gathering->record, each, &both)) {
            ok = add_measurement(gathering, &both, results, error);
            json_decref(both.params);
        }
    }
    return ok;
}

bool results_gather(const struct record *record, const struct counterparts *counterparts,
                    struct results *results, struct error *error)
{
    const struct gathering gathering = {record, counterparts};

    *results = (struct results){0};
    if (traces_go_both_ways(counterparts->old, counterparts->new) &&
        !add_both_ways(&gathering, results, error))
        return false;
    for (const struct measurement *each = record->measurements; each; each = each->next)
        if (!each->experiment_of && !add_measurement(&gathering, each, results, error))
            return false;
    return true;
}

void results_free(struct results *results)
{
    for (size_t i = 0; i < results->count; i++)
        json_decref(results->each[i].traits);
    free(results->each);
}

bool result_has_value(const struct result *result)
{
    bool any = false;

    for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
        any |= result->bands[quantity].value > 0;
    return any;
}

bool result_is_own(const struct result *result)
{
    return strcmp(json_get_text(result->traits, "tool"), "gpupath") == 0;
}

char *result_key(const struct result *result, enum role last)
{
    json_auto_t *kept = json_object();
    const char *name;
    json_t *value;

    json_object_foreach (result->traits, name, value)
        if (trait_role(name) <= last || strcmp(name, "tool") == 0)
            json_object_set(kept, name, value);
    return json_dumps(kept, JSON_COMPACT | JSON_SORT_KEYS);
}

bool results_share(const struct result *old, const struct result *new, const char *trait)
{
    return json_equal(json_object_get(old->traits, trait), json_object_get(new->traits, trait));
}

static bool uses_network(const struct result *result)
{
    const char *via = json_get_text(result->traits, "via");

    return !*via || via_is_network(via);
}

/*
 * Between two tools, any setting that differs may be all there is to a gap. Within one, the effect
 * of a setting is what its user wants to know.
 */
static bool parts_them(const struct result *old, const struct result *new, const char *trait,
                       bool same_request)
{
    const bool is_via = strcmp(trait, "via") == 0;

    switch (trait_role(trait)) {
    case ROLE_ROUTE:
        return !same_request || (is_via && uses_network(old) != uses_network(new));
    case ROLE_DEVICE:
        return false;
    case ROLE_SETTING:
        return !results_share(old, new, "tool") && strcmp(trait, "tool") != 0;
    default:
        return true;
    }
}

static bool is_small_beside_unsized(const struct result *one, const struct result *other)
{
    const uint64_t size = json_get_count(one->traits, "size");

    return size > 0 && size < UNTOLD_SIZE && !json_object_get(other->traits, "size") &&
           other->bands[QUANTITY_BYTES].value > 0 && other->bands[QUANTITY_LATENCY].value == 0;
}

/* The rows of nccl-tests do not name their collective, and the heading may be lost. */
static bool is_unnamed_op(const struct result *old, const struct result *new, const char *trait)
{
    return strcmp(trait, "op") == 0 &&
           !json_object_get(old->traits, trait) != !json_object_get(new->traits, trait);
}

enum likeness results_likeness(const struct result *old, const struct result *new,
                               bool same_request, unsigned *distance)
{
    static const unsigned weights[] = {
        [ROLE_PATH] = 1000, [ROLE_ROUTE] = 1000, [ROLE_DEVICE] = 30, [ROLE_SETTING] = 1};
    enum likeness likeness =
        is_small_beside_unsized(old, new) || is_small_beside_unsized(new, old) ? UNLIKE : ALIKE;
    const char *name;
    json_t *value;

    for (const char *const *each = traits_by_role[ROLE_KIND]; *each; each++)
        if (strcmp(json_get_text(old->traits, *each), json_get_text(new->traits, *each)) != 0 &&
            !is_unnamed_op(old, new, *each))
            return UNRELATED;
    *distance = 0;
    json_object_foreach (old->traits, name, value) {
        const json_t *other = json_object_get(new->traits, name);
        if (!other || json_equal(value, other))
            continue;
        *distance += weights[trait_role(name)];
        if (parts_them(old, new, name, same_request))
            likeness = UNLIKE;
    }
    return likeness;
}

json_t *results_differences(const struct result *old, const struct result *new)
{
    json_auto_t *all = json_copy(old->traits);
    json_t *differences = json_array();
    const char *name;
    json_t *unused;

    json_object_update(all, new->traits);
    json_object_foreach (all, name, unused) {
        json_t *before = json_object_get(old->traits, name);
        json_t *after = json_object_get(new->traits, name);
        const bool is_untold = is_unnamed_op(old, new, name) ||
                               (trait_role(name) <= ROLE_ROUTE && !results_share(old, new, "tool"));
        if (before && after ? !json_equal(before, after) : is_untold)
            json_array_append_new(differences, json_pack("{s:s, s:O*, s:O*}", "param", name, "old",
                                                         before, "new", after));
    }
    return differences;
}
