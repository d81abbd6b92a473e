/* A test that wanted RDMA and got TCP says nothing about the fabric, and must not pass for it. */
#include "diagnose/rules/rules.h"
#include "spec/via.h"

static const struct fact *active_port_of(const struct job *job, const char *machine)
{
    FOR_EACH_FACT (state, job, FACT_PORT_STATE)
        if (strcmp(state->subject.machine, machine) == 0 && fact_is(state, "active"))
            return state;
    return NULL;
}

static void cite_reason(struct finding *finding, const struct fact *route)
{
    finding_cite_text(finding, fact_key_names[route->key], "%s",
                      json_get_text(route->value, "reason"));
}

static void cite_port(struct finding *finding, const struct fact *port)
{
    finding_cite_text(finding, fact_key_names[port->key], "%s of %s is active", port->subject.name,
                      port->subject.machine);
    finding_add_subject(finding, &port->subject);
}

static void report(struct job *job, const struct fact *fallback)
{
    const char *named = json_get_text(fallback->value, "peer");
    const char *peer = *named ? named : "the other nodes"; /* of a cluster */
    const struct fact *ours = active_port_of(job, fallback->subject.machine);
    const struct fact *theirs = active_port_of(job, peer);
    struct finding *finding = ADD_FINDING(
        job, ours && theirs ? "socket-fallback/between-ports" : "socket-fallback/tested",
        .values = {"peer", peer}, .fix = json_get_text(fallback->value, "fix"));

    cite_reason(finding, fallback);
    if (ours && theirs) {
        cite_port(finding, ours);
        if (theirs != ours)
            cite_port(finding, theirs);
    }
    FOR_EACH_MEASUREMENT (each, job)
        if (via_is_sockets(measurement_via(each)))
            json_array_append_new(finding->measurements, json_count(each->id));
}

void rule_socket_fallback(struct job *job)
{
    FOR_EACH_FACT (probe, job, FACT_ROUTE_UNANSWERED)
        cite_reason(ADD_FINDING(job, "rdma-peer-unreachable/probed",
                                .values = {"peer", json_get_text(probe->value, "peer")}),
                    probe);
    FOR_EACH_FACT (fallback, job, FACT_ROUTE_FALLBACK)
        report(job, fallback);
}
