/* What keeps a fleet without outliers from an all-clear. */
#include "base/intern.h"
#include "base/text.h"
#include "fleet/tell.h"
#include "fleet/usual.h"

/*
 * A result is out of date once its peers' are newer by a day, and by three of its own intervals.
 * Where each node has run only once, it is a week.
 */
#define INTERVALS_MISSED 3
#define DAY 86400.0
#define WEEK (7 * DAY)

/* A node that does this much better than usual shows that the usual may be no good. */
#define FAR_BETTER 1.5

/* However wide the noise is, a node is not clear if this share of its peers do so much better. */
#define FASTEST_SHARE 0.15
#define CLEARLY_BETTER (4.0 / 3)

/* A check measures every path, so a result that all nodes have lost is out of date too. */
static time_t last_due(const struct node *node, const struct series *series, time_t measured)
{
    g_autoptr(GPtrArray) latest = node_latest_runs(node, node->runs->len - 1);

    FOR_EACH_POINTER (const struct saved_run, run, latest)
        if (strcmp(run->command, "check") == 0 &&
            strcmp(json_get_text(series->kind->traits, "command"), "check") == 0)
            return run->started;
    return measured;
}

/* The time before which a result is out of date. */
static double oldest_current(const struct group *group, const struct series *series)
{
    g_autoptr(GArray) times = doubles_new(), intervals = doubles_new();

    for (guint i = 0; i < group->nodes->len; i++)
        if (series->standings[i].places > 0)
            doubles_add(times, (double)last_due(group->nodes->pdata[i], series,
                                                series->standings[i].measured));
    FOR_EACH_PLACE (first, end, series)
        if (end - first > 1)
            doubles_add(intervals, difftime(end[-1].run->started, end[-2].run->started));
    if (times->len == 0)
        return 0;
    return quantile_of(times, 0.5) -
           (intervals->len ? fmax(DAY, INTERVALS_MISSED * quantile_of(intervals, 0.5)) : WEEK);
}

static bool is_current(const struct series *series, guint node, double oldest)
{
    const struct standing *standing = &series->standings[node];

    return standing->places > 0 && standing->places == series->common_places &&
           (double)standing->measured >= oldest;
}

/* Of the results that most of its peers have, the first that each node lacks. A release may have
 * changed its settings. */
static void find_gaps(const struct group *group, const struct series **lacking)
{
    g_autofree double *oldest = g_new(double, group->series->len + 1);

    FOR_EACH_POINTER (const struct series, series, group->series)
        oldest[series_at] = oldest_current(group, series);
    for (guint node = 0; node < group->nodes->len; node++) {
        g_autoptr(GHashTable) families = g_hash_table_new(NULL, NULL);
        FOR_EACH_POINTER (const struct series, series, group->series)
            if (is_current(series, node, oldest[series_at]))
                g_hash_table_add(families, (char *)series->kind->family);
        FOR_EACH_POINTER (const struct series, series, group->series)
            if (!lacking[node] && series->usual > 0 && 2 * series->holders > group->nodes->len &&
                !g_hash_table_contains(families, series->kind->family))
                lacking[node] = series;
    }
}

static bool has_results(const struct group *group, guint node)
{
    FOR_EACH_POINTER (const struct series, series, group->series)
        if (series->standings[node].worst)
            return true;
    return false;
}

/* This shows even where no node of the group got further. */
static const char *why_unfinished(const struct node *node)
{
    g_autoptr(GPtrArray) latest = node_latest_runs(node, node->runs->len - 1);

    FOR_EACH_POINTER (const struct saved_run, run, latest) {
        if (run->was_cut_short)
            return intern_printf("the latest %s could not finish", run->command);
        if (run->blames_peer)
            return intern_printf("the latest %s found a fault on another machine", run->command);
    }
    return NULL;
}

/* By this machine's clock or, since that may be the wrong one, by those of most nodes. */
static double present_of(const struct group *group)
{
    g_autoptr(GArray) times = doubles_new();

    FOR_EACH_POINTER (const struct node, node, group->nodes)
        doubles_add(times, (double)node_last_run(node)->started);
    return fmax((double)time(NULL), quantile_of(times, 0.5));
}

/* Such a record would pass for the latest, and hide all that come after it. */
static const char *why_misdated(const struct node *node, double present)
{
    const struct saved_run *run = node_last_run(node);

    return (double)run->started > present + DAY
               ? intern_printf("%s is dated %s, in the future", run->file, time_of(run).text)
               : NULL;
}

/* The worst of many devices strays further by chance, and counts from half of the usual speed. */
static bool is_far_worse(const struct standing *standing, double most_loss)
{
    return standing->loss > M_LN2 || (standing->places > 0 && standing->common_loss > most_loss);
}

/* Nodes that are slow by different amounts look like noise, and lower the usual result too. */
static void find_hidden_losses(const struct group *group, const char **reasons)
{
    FOR_EACH_POINTER (const struct series, series, group->series) {
        g_autoptr(GArray) losses = doubles_new();
        for (guint i = 0; i < group->nodes->len; i++)
            if (series->standings[i].places > 0)
                doubles_add(losses, series->standings[i].common_loss);
        if (losses->len == 0)
            continue;

        const double most = fmin(quantile_of(losses, FASTEST_SHARE), 0) + log(CLEARLY_BETTER);
        for (guint i = 0; i < group->nodes->len; i++)
            if (!reasons[i] && is_far_worse(&series->standings[i], most))
                reasons[i] = intern_printf("%s is far worse than on the fastest nodes, but "
                                           "the results scatter too much to tell what is usual",
                                           series->name);
    }
}

static bool is_far_better(const struct series *series, guint node)
{
    return -series->standings[node].loss > fmax(log(FAR_BETTER), 2 * series->least_loss);
}

/* Gives each node the reason, if a few of its peers are far better than it and all the rest. */
static void find_better_peers(const struct group *group, const char **reasons)
{
    FOR_EACH_POINTER (const struct series, series, group->series) {
        g_autoptr(GPtrArray) better = g_ptr_array_new();
        FOR_EACH_POINTER (struct node, node, group->nodes)
            if (is_far_better(series, node_at))
                g_ptr_array_add(better, node);
        if (better->len == 0)
            continue;

        const char *why =
            intern_printf("%s is far better on %s, so the usual result may be a bad one",
                          series->name, list_of_nodes(better));
        for (guint i = 0; i < group->nodes->len; i++)
            if (!reasons[i] && !is_far_better(series, i))
                reasons[i] = why;
    }
}

static void leave_unchecked(struct fleet *fleet, const GPtrArray *nodes, const char *why)
{
    FOR_EACH_POINTER (struct node, node, nodes)
        node->is_unchecked = true;
    json_array_append_new(fleet->unchecked,
                          json_text(intern_printf("%s: %s", list_of_nodes(nodes), why)));
}

static void tell_gaps_of(struct fleet *fleet, const struct group *group)
{
    const struct series **lacking = g_new0(const struct series *, group->nodes->len);
    const char **outdone = g_new0(const char *, group->nodes->len);
    const double present = present_of(group);
    g_auto(Bundles) bundles = bundles_new();

    find_gaps(group, lacking);
    find_better_peers(group, outdone);
    find_hidden_losses(group, outdone);
    FOR_EACH_POINTER (const struct node, node, group->nodes) {
        const struct series *series = lacking[node_at];
        const char *why = NULL;
        if (series && series->standings[node_at].places == series->common_places)
            why = intern_printf("%s has not been measured lately", series->name);
        else if (series)
            why = intern_printf("%s is missing%s, and most nodes of its type have it", series->name,
                                series->standings[node_at].places ? " for some devices" : "");
        else if (!node->is_compared && has_results(group, node_at))
            why = intern_printf("fewer than %d nodes of one type ran the same tests", FEWEST_PEERS);
        why = why ? why : why_misdated(node, present);
        why = why ? why : why_unfinished(node);
        why = why ? why : outdone[node_at];
        if (why && !node->is_outlier)
            bundles_add(&bundles, g_strdup(why), why, node);
    }
    FOR_EACH_POINTER (const struct bundle, bundle, bundles.each)
        leave_unchecked(fleet, bundle->nodes, bundle->items->pdata[0]);
    g_free(lacking);
    g_free(outdone);
}

void tell_gaps(struct fleet *fleet)
{
    unsigned unread = 0;

    FOR_EACH_POINTER (const struct group, group, fleet->groups) {
        if (group->nodes->len >= FEWEST_PEERS)
            tell_gaps_of(fleet, group);
        else
            leave_unchecked(
                fleet, group->nodes,
                intern_printf("it takes %d nodes of one type to tell what is usual", FEWEST_PEERS));
    }
    FOR_EACH_ELEMENT (const struct loaded_file, file, fleet->files)
        unread += file->problem && !file->is_foreign;
    if (unread > 0)
        json_array_append_new(fleet->unchecked,
                              json_sprintf("%u file%s could not be read", unread, plural(unread)));
}
