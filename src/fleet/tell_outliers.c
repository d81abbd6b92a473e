/* The nodes that differ from their peers, are slower than they are, or failed. */
#include "base/intern.h"
#include "base/text.h"
#include "fleet/tell.h"
#include "fleet/usual.h"

#define FEWEST_DIPS 3

static const char *difference_in_words(const struct difference *difference, bool with_devices)
{
    return intern_printf("the %s is %s%s, and not %s", difference->property->name,
                         difference->value, with_devices ? in_brackets(difference->devices) : "",
                         difference->usual);
}

static bool has_majority(const struct difference *difference)
{
    return difference->holders >= FEWEST_PEERS && 2 * difference->agreeing > difference->holders;
}

static char *key_of_nodes(const struct difference *difference)
{
    g_autofree char *sum =
        g_compute_checksum_for_data(G_CHECKSUM_MD5, (const guchar *)difference->nodes->pdata,
                                    difference->nodes->len * sizeof(void *));

    return g_strdup_printf("%d %s", has_majority(difference), sum);
}

void tell_differences(struct fleet *fleet, const struct group *group)
{
    g_auto(Bundles) bundles = bundles_new();

    FOR_EACH_POINTER (const struct difference, each, group->differences)
        if (each->property->matters)
            bundles_add(&bundles, key_of_nodes(each), each, NULL);
    FOR_EACH_POINTER (const struct bundle, bundle, bundles.each) {
        const struct difference *first = bundle->items->pdata[0];
        struct finding *finding =
            tell(fleet, first->nodes,
                 (struct claim){
                     has_majority(first) ? "fleet-differs/from-most" : "fleet-differs/split",
                     .values = {"difference", difference_in_words(first, first->nodes->len == 1),
                                "agreeing", phrase_number(first->agreeing).text, "all",
                                phrase_number(first->holders).text}});
        for (guint i = 1; finding && i < bundle->items->len; i++)
            finding_cite_text(finding, "fleet", "also %s",
                              difference_in_words(bundle->items->pdata[i], first->nodes->len == 1));
        if (!has_majority(first) && group->nodes->len >= FEWEST_PEERS)
            json_array_append_new(
                fleet->unchecked,
                json_sprintf("too few nodes agree on the %s to tell which is right",
                             first->property->name));
    }
}

/* A difference explains nothing if most nodes that have it are as fast as the rest. */
static const char *what_sets_apart(const struct node *node, GHashTable *explains)
{
    g_autoptr(GString) words = g_string_new(NULL);
    unsigned count = 0;

    FOR_EACH_POINTER (const struct difference, each, node->differences)
        if (g_hash_table_contains(explains, each) && count++ < 3)
            g_string_append_printf(words, "%s%s", words->len ? "; " : "unlike on its peers, ",
                                   difference_in_words(each, each->nodes->len == 1));
    return count > 0 ? g_intern_string(words->str) : NULL;
}

/* It may be the fast ones that are few, and differ. */
static const char *what_sets_the_fast_apart(const struct group *group, guint slow_nodes)
{
    FOR_EACH_POINTER (const struct difference, each, group->differences) {
        guint slow = 0;
        FOR_EACH_POINTER (const struct node, node, each->nodes)
            slow += node->is_slow;
        if (slow == 0 && 2 * each->nodes->len > group->nodes->len - slow_nodes)
            return intern_printf("on the faster nodes, %s", difference_in_words(each, false));
    }
    return "no recorded fact sets it apart";
}

static GHashTable *differences_that_explain(const struct group *group)
{
    GHashTable *explains = g_hash_table_new(NULL, NULL);

    FOR_EACH_POINTER (struct difference, each, group->differences) {
        guint slow = 0;
        FOR_EACH_POINTER (const struct node, node, each->nodes)
            slow += node->is_slow;
        if (2 * slow >= each->nodes->len && each->agreeing > 1)
            g_hash_table_add(explains, each);
    }
    return explains;
}

/* A node's trouble in one kind of result. */
struct trouble {
    const struct node *node;
    const struct series *series;
    const struct standing *standing;
    const char *apart;
};

static void cite_loss(struct finding *finding, const struct trouble *trouble)
{
    const struct reading *reading = trouble->standing->worst->reading;
    const double usual = value_at(reading->kind, level_of(reading) + trouble->standing->loss);

    cite_run(finding, trouble->node, trouble->standing->worst->run,
             intern_printf("%s%s gave %s, where %s is usual", trouble->series->name,
                           in_brackets(reading->devices),
                           value_in_words(reading->kind, reading->value).text,
                           value_in_words(reading->kind, usual).text));
}

static int worst_first(const void *left, const void *right)
{
    const double one = (*(struct trouble *const *)left)->standing->loss,
                 other = (*(struct trouble *const *)right)->standing->loss;

    return (one < other) - (one > other);
}

static void tell_losses(struct fleet *fleet, const struct bundle *bundle)
{
    g_ptr_array_sort(bundle->items, worst_first);

    const struct trouble *worst = bundle->items->pdata[0];
    struct finding *finding =
        tell(fleet, bundle->nodes,
             (struct claim){worst->standing->is_slow ? "fleet-slow/slow" : "fleet-slow/in-the-tail",
                            .values = {"result", worst->series->name, "up_to",
                                       bundle->nodes->len > 1 ? "up to " : "", "loss",
                                       loss_in_words(worst->series->kind, worst->standing->loss),
                                       "apart", worst->apart}});
    FOR_EACH_POINTER (const struct trouble, each, bundle->items)
        cite_loss(finding, each);
}

void tell_slow_nodes(struct fleet *fleet, const struct group *group)
{
    g_autoptr(GHashTable) explains = differences_that_explain(group);
    g_autoptr(GPtrArray) troubles = g_ptr_array_new_with_free_func(g_free);
    g_auto(Bundles) bundles = bundles_new();
    guint slow_nodes = 0;

    FOR_EACH_POINTER (const struct node, node, group->nodes)
        slow_nodes += node->is_slow;

    const char *otherwise = what_sets_the_fast_apart(group, slow_nodes);
    FOR_EACH_POINTER (const struct node, node, group->nodes) {
        const char *own = node->is_slow ? what_sets_apart(node, explains) : "",
                   *apart = own ? own : otherwise;
        FOR_EACH_POINTER (const struct series, series, group->series) {
            const struct standing *standing = &series->standings[node_at];
            if (node->is_slow ? !standing->is_slow : !standing->is_doubtful)
                continue;

            struct trouble *trouble = g_new(struct trouble, 1);
            *trouble = (struct trouble){node, series, standing, apart};
            g_ptr_array_add(troubles, trouble);
            bundles_add(
                &bundles,
                g_strconcat(apart, own || slow_nodes > MOST_OF_A_CASE ? "" : node->name, NULL),
                trouble, node);
        }
    }
    FOR_EACH_POINTER (const struct bundle, bundle, bundles.each)
        tell_losses(fleet, bundle);
}

/* A node that was slow again and again is not cleared by one good run. */
void tell_dips(struct fleet *fleet, const struct group *group, const struct series *series)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new(), standings = g_ptr_array_new();

    FOR_EACH_POINTER (struct node, node, group->nodes) {
        if (series->standings[node_at].dips >= FEWEST_DIPS && !node->is_slow) {
            g_ptr_array_add(nodes, node);
            g_ptr_array_add(standings, &series->standings[node_at]);
        }
    }
    if (nodes->len == 0)
        return;

    struct finding *finding =
        tell(fleet, nodes,
             (struct claim){"fleet-slow/intermittent", .values = {"result", series->name}});
    FOR_EACH_POINTER (const struct standing, each, standings)
        cite_run(finding, nodes->pdata[each_at], each->dip->run,
                 intern_printf("it fell %u times%s, most recently to %s", each->dips,
                               in_brackets(each->dip->reading->devices),
                               value_in_words(series->kind, each->dip->reading->value).text));
}

void tell_failures(struct fleet *fleet, const struct group *group, const struct series *series)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    struct finding *finding = NULL;

    FOR_EACH_POINTER (struct node, node, group->nodes)
        if (series->standings[node_at].failed && (series->usual > 0 || !node->is_compared))
            g_ptr_array_add(nodes, node);
    if (nodes->len > 0)
        finding = tell(fleet, nodes,
                       (struct claim){"fleet-failed/test", .values = {"result", series->name}});
    FOR_EACH_POINTER (const struct node, node, group->nodes) {
        const struct point *failed = series->standings[node_at].failed;
        if (failed)
            cite_run(finding, node, failed->run,
                     intern_printf("%s%s", failed->reading->failure,
                                   in_brackets(failed->reading->devices)));
    }
}

/* A run that was cut short, or skipped busy devices, does not clear a fault of the one before. */
static const struct saved_run *last_conclusive(const struct node *node, const char *command)
{
    const struct saved_run *found = NULL;

    FOR_EACH_POINTER (const struct saved_run, run, node->runs)
        if (run->command == command && (!found || !run->was_cut_short || run->faults->len > 0))
            found = run;
    return found;
}

/* A fault that all nodes have makes none of them stand out, and is a fault all the same. */
void tell_own_faults(struct fleet *fleet)
{
    g_auto(Bundles) bundles = bundles_new();

    FOR_EACH_POINTER (const struct node, node, fleet->nodes) {
        g_autoptr(GPtrArray) latest = node_latest_runs(node, node->runs->len - 1);
        FOR_EACH_POINTER (const struct saved_run, newest, latest) {
            const struct saved_run *run = last_conclusive(node, newest->command);
            if (run->faults->len > 0)
                bundles_add(&bundles, g_strjoin(" ", run->command, run->faults->pdata[0], NULL),
                            run, node);
        }
    }
    FOR_EACH_POINTER (const struct bundle, bundle, bundles.each) {
        const struct saved_run *first = bundle->items->pdata[0];
        struct finding *finding =
            tell(fleet, bundle->nodes,
                 (struct claim){"fleet-failed/own-fault",
                                .values = {"command", first->command, "fault",
                                           first->faults->pdata[0], "file", first->file}});
        FOR_EACH_POINTER (const struct node, node, bundle->nodes)
            cite_run(finding, node, bundle->items->pdata[node_at], first->faults->pdata[0]);
    }
}
