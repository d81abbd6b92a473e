#include "bench/cluster/plan.h"

#include <glib.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "bench/cluster/schedule.h"
#include "rdma/transports/list.h"
#include "record/from_json.h"
#include "spec/params.h"

#define FOR_EACH_OFFERER(each, plan)                                                               \
    for (struct cluster_member *each = (plan)->members; /* NOLINT(bugprone-macro-parentheses) */   \
         (each) < (plan)->members + (plan)->member_count; (each)++)                                \
        if ((each)->offer)

void cluster_plan_note(struct cluster_plan *plan, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(plan->notes, json_text(note));
}

/* The first node that lacks something, if most do. A few that do are left to fail, and be named. */
static const struct cluster_member *lacked_by_most(const struct cluster_plan *plan,
                                                   const char *thing)
{
    const struct cluster_member *first = NULL;
    int lead = 0;

    FOR_EACH_OFFERER (member, plan) {
        const bool has = json_object_get(member->offer, thing);
        lead += has ? 1 : -1;
        first = first || has ? first : member;
    }
    return lead < 0 ? first : NULL;
}

static void settle_poster(struct cluster_plan *plan)
{
    const struct cluster_member *no_gpu = lacked_by_most(plan, "gpu");
    const struct cluster_member *no_kernels = lacked_by_most(plan, "has_kernels");
    struct test_spec *test = &plan->test;
    const bool needs_kernel = rdma_chose_kernel(test);

    if (test->memory == NOT_CHOSEN)
        test->memory = no_gpu && !needs_kernel && !test->gpu ? MEMORY_HOST : MEMORY_GPU;
    if (test->poster != NOT_CHOSEN)
        return;
    test->poster = no_kernels && !needs_kernel ? POSTER_CPU : POSTER_GPU;
    if (test->poster == POSTER_CPU)
        cluster_plan_note(plan, "The CPU posts, since on most nodes no kernel can. On %s: %s.",
                          no_kernels->name, json_get_text(no_kernels->offer, "gpu_problem"));
}

struct rails {
    const json_t *ports[MAX_NICS];
    unsigned count;
    bool has_more;
    const char *names; /* interned */
};

static struct rails rails_offered(const struct cluster_member *member)
{
    const json_t *nics = json_object_get(member->offer, "nics");
    struct rails rails = {0};
    g_autoptr(GString) names = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(nics) && !rails.has_more; i++) {
        const json_t *port = json_array_get(nics, i);
        if (json_is_true(json_object_get(port, "rail")) &&
            !(rails.has_more = rails.count == MAX_NICS)) {
            rails.ports[rails.count++] = port;
            g_string_append_printf(names, "%s,", json_get_text(port, "name"));
        }
    }
    rails.names = g_intern_string(names->str);
    return rails;
}

/* Those that most nodes offer, so that a port which is down on one is tested there, and fails. */
static struct rails usual_rails(const struct cluster_plan *plan, unsigned *offerers)
{
    json_auto_t *votes = json_object();
    struct rails usual = {0};
    uint64_t most = 0;

    FOR_EACH_OFFERER (member, plan) {
        const struct rails rails = rails_offered(member);
        const uint64_t count = json_get_count(votes, rails.names) + 1;
        if (rails.count == 0)
            continue;
        ++*offerers;
        json_object_set_new_nocheck(votes, rails.names, json_count(count));
        if (count > most || (count == most && rails.count > usual.count)) {
            most = count;
            usual = rails;
        }
    }
    return usual;
}

static const json_t *port_named(const struct cluster_member *member, const json_t *model)
{
    const json_t *nics = json_object_get(member->offer, "nics");

    for (size_t i = 0; i < json_array_size(nics); i++)
        if (json_equal(json_object_get(json_array_get(nics, i), "name"),
                       json_object_get(model, "name")))
            return json_array_get(nics, i);
    return NULL;
}

/* By name. A node that names its ports otherwise has them matched in order. */
static void assign_rails(struct cluster_member *member, const struct rails *usual)
{
    const struct rails own = rails_offered(member);
    bool has_all = true;

    for (unsigned rail = 0; rail < usual->count; rail++)
        has_all &= (member->ports[rail] = port_named(member, usual->ports[rail])) != NULL;
    if (!has_all && own.count == usual->count)
        memcpy(member->ports, own.ports, sizeof(own.ports));
}

/* Of a node's offer, which tells of its GPUs, or of a port in it. */
static bool check_idle(const struct cluster_plan *plan, const json_t *offered, struct error *error)
{
    const char *busy = json_get_text(offered, "busy");

    if (!*busy || plan->test.force)
        return true;
    error_set(error, ERROR_UNAVAILABLE, "%s", busy);
    return fail_with_fix(error, "wait, leave that node out, or add --force");
}

static bool do_without_rdma(struct cluster_plan *plan, struct record *record, struct error *error)
{
    const struct cluster_member *member = plan->members;
    const struct subject program = subject_of(member->name, "gpupath");
    const char *problem = json_get_text(member->offer, "rdma_problem");

    error_set(error, ERROR_UNAVAILABLE, "no two nodes have an RDMA port that can be used");
    if (*problem)
        error_append(error, "; on %s: %s", member->name, problem);
    error_set_fix(error, "gpupath doctor on a node says why");
    if (plan->test.via || nic_chosen_option(&plan->test.nic))
        return false;
    facts_add(&record->facts, &program, FACT_ROUTE_FALLBACK,
              json_pack("{s:o, s:s}", "reason", json_text(error->message), "fix", error->fix),
              "pairing RDMA ports");
    plan->test.via = tcp_transport.name;
    return true;
}

static bool settle_rails(struct cluster_plan *plan, struct rails *usual, struct record *record,
                         struct error *error)
{
    unsigned offerers = 0;
    const struct rails offered = usual_rails(plan, &offerers);

    if (offerers < 2)
        return do_without_rdma(plan, record, error);
    if (offered.has_more)
        cluster_plan_note(plan, "Only the first %d rails are tested; -d names others.", MAX_NICS);
    *usual = offered;
    plan->rails = usual->count;
    if (!plan->test.via)
        plan->test.via =
            (rdma_chose_direct(&plan->test) ? &mlx5_transport : &verbs_transport)->name;
    FOR_EACH_OFFERER (member, plan) {
        assign_rails(member, usual);
        for (unsigned rail = 0; rail < plan->rails; rail++)
            if (!check_idle(plan, member->ports[rail], error))
                return false;
    }
    return true;
}

const char *cluster_gpu_of(const struct cluster_member *member, unsigned rail)
{
    return json_get_text(member->ports[rail] ? member->ports[rail] : member->offer, "gpu");
}

/* The rails of several GPUs together can carry more than the way to host memory does. */
static void settle_peer_memory(struct cluster_plan *plan)
{
    int lead = 0;

    FOR_EACH_OFFERER (member, plan) {
        const char *last_gpu = cluster_gpu_of(member, plan->rails - 1);
        lead += strcmp(cluster_gpu_of(member, 0), last_gpu) != 0 ? 1 : -1;
    }
    if (plan->test.peer_memory == NOT_CHOSEN)
        plan->test.peer_memory = lead > 0 ? plan->test.memory : MEMORY_HOST;
}

static const char *nic_of(const struct cluster_member *member, const struct rails *usual,
                          unsigned rail)
{
    return json_get_text(member->ports[rail] ? member->ports[rail] : usual->ports[rail], "name");
}

static void fill_matrix(const struct cluster_plan *plan, const struct rails *usual,
                        struct matrix *matrix)
{
    const unsigned rail = matrix->rail, far_rail = cluster_far_rail(plan, matrix->pattern, rail);

    spec_write(&plan->test, PARAM_SHARED, matrix->params);
    if (plan->test.latency)
        json_set_text(matrix->params, "latency", latency_kind_names[LATENCY_COMPLETION]);
    json_array_extend(matrix->notes, plan->notes);
    for (unsigned i = 0; i < plan->member_count; i++) {
        const struct cluster_member *member = &plan->members[i];
        struct matrix_node *node = &matrix->nodes[i];
        node->rank = member->rank;
        TEXT_SET(node->machine, "%s", member->name);
        TEXT_SET(node->nic, "%s", nic_of(member, usual, rail));
        TEXT_SET(node->receiving_nic, "%s", nic_of(member, usual, far_rail));
        if (plan->test.poster == POSTER_GPU || plan->test.memory == MEMORY_GPU)
            TEXT_SET(node->gpu, "%s", cluster_gpu_of(member, rail));
    }
}

static unsigned rounds_of(const struct cluster_plan *plan, const struct cluster_config *config,
                          enum traffic_pattern pattern)
{
    const unsigned all = schedule_all_rounds(plan->member_count);

    if (pattern == PATTERN_MANY_TO_ONE)
        return schedule_target_rounds(plan->member_count);
    return config->spec.rounds ? MIN(config->spec.rounds, all) : all;
}

static bool add_matrices(struct cluster_plan *plan, const struct cluster_config *config,
                         const struct rails *usual, struct record *record, struct error *error)
{
    unsigned patterns = config->spec.patterns | 1U << PATTERN_PAIRS;

    if (patterns & 1U << PATTERN_CROSS_RAIL && plan->rails < 2) {
        cluster_plan_note(plan, "There is one rail, so nothing is tested across rails.");
        patterns &= ~(1U << PATTERN_CROSS_RAIL);
    }
    for (enum traffic_pattern pattern = 0; pattern <= PATTERN_MANY_TO_ONE; pattern++) {
        for (unsigned rail = 0; patterns & 1U << pattern && rail < plan->rails; rail++) {
            struct matrix *matrix =
                matrices_add(&record->matrices, pattern, rail, plan->member_count, error);
            if (!matrix)
                return false;
            matrix->planned_rounds = rounds_of(plan, config, pattern);
            fill_matrix(plan, usual, matrix);
            plan->matrices[pattern][rail] = matrix;
        }
    }
    return true;
}

static void keep_inventory(const struct cluster_plan *plan, const struct cluster_member *member,
                           struct record *record)
{
    const struct subject program = subject_of(member->name, "gpupath");
    json_t *inventory = json_object_get(member->offer, "inventory");

    if (plan->test.expect && json_is_object(inventory))
        facts_add(&record->facts, &program, FACT_CHECK_INVENTORY, json_incref(inventory),
                  "cluster");
    json_object_del(member->offer, "inventory");
}

bool cluster_plan_make(struct cluster_plan *plan, const struct cluster_config *config,
                       struct record *record, struct error *error)
{
    struct rails usual = {0};

    plan->test = config->spec;
    plan->test.sizes = rdma_sizes(&config->spec);
    plan->rails = 1;
    FOR_EACH_OFFERER (member, plan) {
        if (!facts_from_json(json_object_get(member->offer, "facts"), member->name, &record->facts,
                             error))
            return fail_within(error, "the offer of %s", member->name);
        json_object_del(member->offer, "facts");
        keep_inventory(plan, member, record);
        if (!check_idle(plan, member->offer, error))
            return false;
    }
    settle_poster(plan);
    if (cluster_may_use_nics(config) && !settle_rails(plan, &usual, record, error))
        return false;
    settle_peer_memory(plan);
    return add_matrices(plan, config, &usual, record, error);
}
