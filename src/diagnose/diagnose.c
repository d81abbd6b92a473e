#include "diagnose/diagnose.h"

#include "diagnose/rules/rules.h"

static rule *const rules[] = {
    rule_failed_transfers, rule_direct_route, rule_shared_gpu, rule_copy_duplex,
    rule_copy_peers,       rule_copy_host,    rule_gpu_busy,   rule_socket_fallback,
};

bool diagnose(struct record *record, struct error *error)
{
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
        if (!rules[i](record, error))
            return false;
    return true;
}
