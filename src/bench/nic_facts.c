#include "bench/nic_facts.h"

#include "base/text.h"

static void add_port(struct fact **facts, const struct subject *nic, const struct survey_port *port)
{
    facts_add(facts, nic, FACT_PORT_STATE, json_text(port->state),
              port->hidden ? "sysfs" : "ibv_query_port");
    if (!port->hidden)
        facts_add(facts, nic, FACT_PORT_LINK_LAYER, json_string(survey_link_layer(port)),
                  "ibv_query_port");
    if (port->mtu)
        facts_add(facts, nic, FACT_PORT_MTU, json_count(port->mtu), "ibv_query_port");
    if (port->rate)
        facts_add(facts, nic, FACT_PORT_RATE, json_count(port->rate), "sysfs");
    if (port->traffic)
        facts_add_from(facts, nic, FACT_PORT_TRAFFIC, json_count(port->traffic),
                       &(struct origin){.source = "sysfs", .when = WHEN_BEFORE_LOAD});
}

void nic_add_facts(struct fact **facts, const char *machine, const struct survey *survey)
{
    struct subject nic;

    TEXT_SET(nic.machine, "%s", machine);
    for (unsigned i = 0; i < survey->port_count; i++) {
        const struct survey_port *port = &survey->ports[i];
        TEXT_SET(nic.name, "nic/%s", port->device);
        if (port->port != 1)
            TEXT_APPEND(nic.name, ":%u", port->port);
        add_port(facts, &nic, port);
    }
}
