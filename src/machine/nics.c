/* RDMA devices and their ports: from sysfs, which a container sees whole, and from verbs. */
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/text.h"
#include "machine/probe.h"
#include "rdma/verbs/device.h"
#include "record/pcie.h"

#define DEVICES "/sys/class/infiniband"
#define NODES "/sys/class/infiniband_verbs"
#define LONGEST_GID_GAP 16

/* A context takes milliseconds to make, and a host can have a thousand virtual functions. */
#define MOST_CONTEXTS 32

struct port {
    struct subject subject;
    unsigned number;
    const char *folder;
};

static struct port port_of(const char *device, unsigned number)
{
    struct port port = {.number = number};

    port.subject = machine_subject("nic/%s", nic_label(device, number).text);
    port.folder = intern_printf(DEVICES "/%s/ports/%u", device, number);
    return port;
}

/* "4: ACTIVE" */
static const char *name_in(const struct reading *reading)
{
    const char *colon = strstr(reading->text, ": ");

    return colon ? colon + 2 : reading->text;
}

static void read_state(struct probe *probe, const struct port *port)
{
    const struct reading state = probe_read("%s/state", port->folder);
    const struct reading physical = probe_read("%s/phys_state", port->folder);
    uint64_t number;
    bool known = reading_number(&state, &number);

    probe_require(probe, &port->subject, FACT_PORT_STATE,
                  known ? json_text(verbs_port_state_name((enum ibv_port_state)number)) : NULL,
                  &state);
    if (*physical.text)
        probe_add(probe, &port->subject, FACT_PORT_PHYSICAL_STATE, json_text(name_in(&physical)),
                  physical.path);
}

/* "400 Gb/sec (4X NDR)" or "2.5 Gb/sec (1X SDR)" */
static void read_rate(struct probe *probe, const struct port *port, bool on_ethernet)
{
    const char *interface =
        fact_text(facts_get(*probe->facts, &port->subject, FACT_PORT_INTERFACE));
    const struct reading rate = probe_read("%s/rate", port->folder);
    const char *lanes = strchr(rate.text, '(');
    char *rest;
    uint64_t tenths = 10 * strtoull(rate.text, &rest, 10);

    tenths += text_starts_with(rest, ".5") ? 5 : 0;

    const uint64_t stated = tenths * 100000000 / 8;
    const uint64_t trusted =
        nic_trusted_rate(stated, on_ethernet, probe_number("/sys/class/net/%s/speed", interface));
    probe_require(probe, &port->subject, FACT_PORT_RATE, trusted ? json_count(trusted) : NULL,
                  &rate);
    if (lanes && trusted == stated)
        probe_add(probe, &port->subject, FACT_PORT_LANES,
                  json_stringn(lanes + 1, strcspn(lanes + 1, ")")), rate.path);
}

/* "fe80:0000:0000:0000:0000:0000:0000:0000": whatever its prefix, it names no interface. */
static bool is_empty_gid(const char *text)
{
    const char *second_half = text + MIN(strlen(text), strlen("fe80:0000:0000:0000"));

    return !*text || strcmp(second_half, ":0000:0000:0000:0000") == 0;
}

/* The kernel fills a table from its start, but a container sees others' entries as empty. */
static void read_gids(struct probe *probe, const struct port *port)
{
    for (unsigned index = 0, last = MAX_GID_INDEX; index <= last; index++) {
        const struct reading value = probe_read("%s/gids/%u", port->folder, index);
        if (value.failure == ENOENT)
            return;
        if (is_empty_gid(value.text))
            continue;

        const struct subject gid = machine_subject("gid/%s/%u", subject_id(&port->subject), index);
        const struct reading interface = probe_read("%s/gid_attrs/ndevs/%u", port->folder, index);
        last = MIN(index + LONGEST_GID_GAP, MAX_GID_INDEX);
        probe_add_text(probe, &gid, FACT_GID_VALUE, value);
        probe_add_text(probe, &gid, FACT_GID_TYPE,
                       probe_read("%s/gid_attrs/types/%u", port->folder, index));
        probe_add_text(probe, &gid, FACT_GID_INTERFACE, interface);
        if (!facts_get(*probe->facts, &port->subject, FACT_PORT_INTERFACE))
            probe_add_text(probe, &port->subject, FACT_PORT_INTERFACE, interface);
    }
}

static void read_identity(struct probe *probe, const struct subject *nic, const char *device)
{
    const struct reading function = probe_resolve(DEVICES "/%s/device", device);
    const struct reading parent = probe_read(DEVICES "/%s/parent", device);
    const struct reading node = probe_read(DEVICES "/%s/node_desc", device);
    /* Soft-RoCE and Soft-iWARP may point at the PCI device of the interface that they run on. */
    bool software =
        !parent.failure || strcmp(node.text, "rxe") == 0 || strstr(node.text, "iWARP stack");
    struct subject address;

    if (!software && pci_subject_of("", basename(function.text), &address))
        probe_add(probe, nic, FACT_NIC_PCI, json_text(subject_id(&address)), function.path);
    probe_add(probe, nic, FACT_NIC_SOFTWARE, json_boolean(software), node.path);
    probe_add_text(probe, nic, FACT_NIC_MODEL, probe_read(DEVICES "/%s/hca_type", device));
    probe_add_text(probe, nic, FACT_NIC_BOARD, probe_read(DEVICES "/%s/board_id", device));
    probe_add_text(probe, nic, FACT_NIC_FIRMWARE, probe_read(DEVICES "/%s/fw_ver", device));
    probe_add_text(probe, nic, FACT_NIC_GUID, probe_read(DEVICES "/%s/node_guid", device));
}

static void read_port(struct probe *probe, const struct port *port)
{
    const struct reading layer = probe_read("%s/link_layer", port->folder);

    read_state(probe, port);
    probe_add_text(probe, &port->subject, FACT_PORT_LINK_LAYER, layer);
    if (strcmp(layer.text, "InfiniBand") == 0)
        probe_add_number(probe, &port->subject, FACT_PORT_SM_LID,
                         probe_read("%s/sm_lid", port->folder), 1);
    read_gids(probe, port);
    read_rate(probe, port, strcmp(layer.text, "Ethernet") == 0);
}

/* What this process got when it tried to open a device. */
struct access {
    struct ibv_context *context;
    bool opens;
    const char *obstacle;
};

/* From each device's name to its node's, such as uverbs3. */
static json_t *list_nodes(void)
{
    json_auto_t *names = probe_list(NODES);
    json_t *nodes = json_object();
    const char *name;

    FOR_EACH_NAME (name, names)
        json_set_text(nodes, probe_read(NODES "/%s/ibdev", name).text, name);
    return nodes;
}

/* Only opening it tells: a control group can forbid a node that is there and looks writable. */
static bool try_node(const char *device, const json_t *nodes, struct access *access)
{
    const char *node = json_get_text(nodes, device);
    int file = *node ? probe_open(O_RDWR, "/dev/infiniband/%s", node) : -1;

    if (file >= 0)
        return close(file) == 0;
    if (*node)
        access->obstacle = intern_printf("%s: /dev/infiniband/%s: %m", device, node);
    else
        access->obstacle = intern_printf("%s has no verbs node: ib_uverbs is not loaded", device);
    return false;
}

/* `listed` is what libibverbs finds, or NULL if it is not to be asked. */
static struct access try_device(const char *device, const json_t *nodes, struct ibv_device **listed)
{
    struct access access = {0};
    struct error ignored;

    access.opens = try_node(device, nodes, &access);
    if (!access.opens || !listed)
        return access;
    while (*listed && strcmp((*listed)->name, device) != 0)
        listed++;
    if (*listed)
        access.context = verbs_open_context(*listed, &ignored);
    access.opens = access.context;
    access.obstacle = intern_printf("%s: libibverbs %s", device,
                                    *listed ? "cannot open it" : "has no provider for it");
    return access;
}

static void add_access(struct probe *probe, const struct port *port, const struct access *access)
{
    const struct origin origin = {"/dev/infiniband", .text = access->opens ? "" : access->obstacle};
    struct ibv_port_attr attributes;

    facts_add_from(probe->facts, &port->subject, FACT_NIC_OPENS, json_boolean(access->opens),
                   &origin);
    if (!access->context || !verbs_query_port(access->context, port->number, &attributes)) {
        probe_miss(probe, &port->subject, FACT_PORT_MTU, "libibverbs could not query the port",
                   "libibverbs");
        return;
    }
    probe_add(probe, &port->subject, FACT_PORT_MTU,
              json_count(verbs_mtu_bytes(attributes.active_mtu)), "libibverbs");
    probe_add(probe, &port->subject, FACT_PORT_MAX_MTU,
              json_count(verbs_mtu_bytes(attributes.max_mtu)), "libibverbs");
}

static void read_device(struct probe *probe, const char *device, const json_t *nodes,
                        struct ibv_device **listed)
{
    json_auto_t *numbers = probe_list(DEVICES "/%s/ports", device);
    const struct access access = try_device(device, nodes, listed);
    const char *number;

    FOR_EACH_NAME (number, numbers) {
        const struct port port = port_of(device, (unsigned)strtoul(number, NULL, 10));
        read_identity(probe, &port.subject, device);
        read_port(probe, &port);
        add_access(probe, &port, &access);
    }
    if (access.context)
        ibv.close_device(access.context);
}

void probe_nics(struct probe *probe)
{
    json_auto_t *devices = probe_list(DEVICES);
    json_auto_t *nodes = list_nodes();
    struct error ignored;
    const bool has_verbs = json_array_size(devices) > 0 && probe_is_live() && verbs_load(&ignored);
    struct ibv_device **listed = has_verbs ? verbs_list_devices(&ignored) : NULL;
    struct ibv_device *empty_list[] = {NULL};
    struct ibv_device **known = listed ? listed : empty_list;
    unsigned count = 0;
    const char *device;

    FOR_EACH_NAME (device, devices)
        read_device(probe, device, nodes, has_verbs && count++ < MOST_CONTEXTS ? known : NULL);
    if (listed)
        ibv.free_devices(listed);
}

static void read_counters_in(const struct port *port, const char *folder, json_t *counters)
{
    json_auto_t *names = probe_list("%s/%s", port->folder, folder);
    const char *name;
    uint64_t count;

    FOR_EACH_NAME (name, names) {
        const struct reading reading = probe_read("%s/%s/%s", port->folder, folder, name);
        const bool is_setting = strcmp(name, "lifespan") == 0;
        if (!is_setting && reading_number(&reading, &count))
            json_set_count(counters, name, count);
    }
}

void probe_nic_counters(struct probe *probe, const struct subject *nic)
{
    const char *colon = strchrnul(subject_id(nic), ':');
    json_auto_t *counters = json_object();

    g_autofree char *device = g_strndup(subject_id(nic), (size_t)(colon - subject_id(nic)));

    const struct port port = port_of(device, *colon ? (unsigned)strtoul(colon + 1, NULL, 10) : 1);
    read_counters_in(&port, "counters", counters);
    read_counters_in(&port, "hw_counters", counters);
    if (json_object_size(counters) > 0)
        probe_add(probe, &port.subject, FACT_PORT_COUNTERS, json_incref(counters), port.folder);
    else
        probe_miss(probe, &port.subject, FACT_PORT_COUNTERS, KERNEL_SILENT, port.folder);
}
