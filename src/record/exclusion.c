#include "record/exclusion.h"

#include "base/host_list.h"
#include "base/text.h"

#define NODE_PREFIX "node/"

/* Only so many slow nodes are tried again alone, and the rest are no better for that. */
static bool blames_its_nodes(const struct finding *finding)
{
    static const char *const untried[] = {"slow-node", "slow-nic", "transfers-fail", NULL};

    return finding->severity == SEVERITY_FAULT || text_index(untried, finding->id) >= 0;
}

/*
 * Slurm knows a node without its domain, or the rank that tells it from a namesake. A rank that
 * never joined has no name. The list goes into shell commands, so it holds nothing but host names.
 */
static char *slurm_name(const char *node)
{
    g_autofree char *host = g_strndup(node, strcspn(node, "#"));

    if (!g_hostname_is_ip_address(host))
        host[strcspn(host, ".")] = '\0';
    if (!g_ascii_isalnum(*host) || text_starts_with(node, "rank#") ||
        host[strspn(host, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.")])
        return NULL;
    return g_steal_pointer(&host);
}

char *record_nodes_to_exclude(const struct record *record)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    /* The made-up names of an anonymized record may be those of other, healthy nodes. */
    const bool has_real_nodes = record->matrices && !record_is_anonymous(record);

    for (const struct finding *each = record->findings; each && has_real_nodes; each = each->next) {
        for (size_t i = 0; blames_its_nodes(each) && i < json_array_size(each->subjects); i++) {
            const char *subject = json_string_value(json_array_get(each->subjects, i));
            char *name =
                slurm_name(text_starts_with(subject, NODE_PREFIX) ? subject + strlen(NODE_PREFIX)
                                                                  : each->machine);
            if (name)
                g_ptr_array_add(names, name);
        }
    }
    return host_list_of(names);
}
