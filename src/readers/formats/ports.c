/* ibstat, ibstatus and ibv_devinfo, which say much the same of a port in different words. */
#include <inttypes.h>
#include <strings.h>

#include "readers/formats/formats.h"

struct state {
    struct word device; /* empty before the first */
    uint64_t port;
};

struct subject port_subject(const struct reading *reading, const char *device, uint64_t port)
{
    return port > 1 ? SUBJECT(reading, "nic/%s:%" PRIu64, device, port)
                    : SUBJECT(reading, "nic/%s", device);
}

static bool add(struct reading *reading, const struct state *state, enum fact_key key,
                json_t *value)
{
    const struct subject nic =
        port_subject(reading, *state->device.text ? state->device.text : "unnamed", state->port);

    return value && reading_add(reading, &nic, key, value);
}

static json_t *port_state(const char *word)
{
    static const char *const states[] = {"down", "initializing", "armed", "active"};

    for (size_t i = 0; i < ARRAY_SIZE(states); i++)
        if (strncasecmp(word, states[i], 4) == 0)
            return json_string(states[i]);
    return NULL;
}

static json_t *rate_of(double gigabits)
{
    return gigabits < 1e6 ? json_count((uint64_t)(gigabits * 1e9 / 8)) : NULL;
}

static bool begin_device(struct state *state, const struct word *name, uint64_t port)
{
    *state = (struct state){*name, port};
    return true;
}

static bool read_ibstat(struct reading *reading, void *context, const char *line)
{
    struct state *state = context;
    struct word word;
    uint64_t number;
    double rate;

    if (scan(line, "CA '%w'", &word))
        return begin_device(state, &word, 1);
    if (reading->is_command && scan(line, "*ibstat %w", &word) && is_letter(*word.text))
        return begin_device(state, &word, 1);
    if (scan(line, "Port %u:$", &number)) {
        state->port = number;
        return true;
    }
    if (scan(line, "Physical state: %w", &word))
        return add(reading, state, FACT_PORT_PHYSICAL_STATE, json_text(word.text));
    if (!*state->device.text && state->port == 0)
        return false;
    if (scan(line, "State: %w$", &word) && !strstr(line, "N/A"))
        return add(reading, state, FACT_PORT_STATE, port_state(word.text));
    if (scan(line, "Rate: %f", &rate))
        return add(reading, state, FACT_PORT_RATE, rate_of(rate));
    if (scan(line, "SM lid: %u", &number))
        return add(reading, state, FACT_PORT_SM_LID, json_count(number));
    if (scan(line, "Link layer: %w", &word))
        return add(reading, state, FACT_PORT_LINK_LAYER, json_text(word.text));
    if (scan(line, "CA type: %w", &word))
        return add(reading, state, FACT_NIC_MODEL, json_text(word.text));
    return scan(line, "Firmware version: %w", &word) &&
           add(reading, state, FACT_NIC_FIRMWARE, json_text(word.text));
}

static bool read_ibstatus(struct reading *reading, void *context, const char *line)
{
    struct state *state = context;
    struct word word;
    uint64_t number;
    double rate;

    if (scan(line, "Infiniband device '%w' port %u", &word, &number))
        return begin_device(state, &word, number);
    if (scan(line, "state: %_u: %w", &word))
        return add(reading, state, FACT_PORT_STATE, port_state(word.text));
    if (scan(line, "phys state: %_u: %w", &word))
        return add(reading, state, FACT_PORT_PHYSICAL_STATE, json_text(word.text));
    if (scan(line, "rate: %f Gb/sec (%t)", &rate, &word))
        return add(reading, state, FACT_PORT_RATE, rate_of(rate)) &&
               add(reading, state, FACT_PORT_LANES, json_text(word.text));
    if (!*state->device.text || !scan(line, "link_layer: %w", &word))
        return false;
    add(reading, state, FACT_PORT_LINK_LAYER, json_text(word.text));
    *state = (struct state){0}; /* ibv_devinfo has this line too */
    return true;
}

struct devinfo {
    struct state port;
    uint64_t lanes;
};

static bool read_gid(struct reading *reading, const struct state *state, const char *line)
{
    const char *device = *state->device.text ? state->device.text : "unnamed";
    struct word value;
    uint64_t index;

    if (!scan(line, "GID[ %u]: %w,", &index, &value) && !scan(line, "GID[ %u]: %w", &index, &value))
        return false;

    const struct subject nic = port_subject(reading, device, state->port);
    const char *version = strstr(line, "RoCE v");
    return gids_add(reading, &nic, index, value.text, version ? version + strlen("RoCE ") : "");
}

static bool read_devinfo(struct reading *reading, void *context, const char *line)
{
    struct devinfo *devinfo = context;
    struct state *state = &devinfo->port;
    struct word word;
    uint64_t number;
    double rate;

    if (scan(line, "hca_id: %w", &word))
        return begin_device(state, &word, 1);
    if (scan(line, "state: PORT_%w", &word))
        return add(reading, state, FACT_PORT_STATE, port_state(word.text));
    if (scan(line, "active_mtu: %u", &number))
        return add(reading, state, FACT_PORT_MTU, json_count(number));
    if (scan(line, "max_mtu: %u", &number))
        return add(reading, state, FACT_PORT_MAX_MTU, json_count(number));
    if (scan(line, "active_speed: %f Gbps", &rate) && devinfo->lanes > 0)
        return add(reading, state, FACT_PORT_RATE, rate_of(rate * (double)devinfo->lanes));
    if (scan(line, "active_width: %uX", &devinfo->lanes) || read_gid(reading, state, line))
        return true;
    if (!*state->device.text)
        return false;
    if (scan(line, "port: %u$", &number)) {
        state->port = number;
        return true;
    }
    if (scan(line, "link_layer: %w", &word))
        return add(reading, state, FACT_PORT_LINK_LAYER, json_text(word.text));
    if (scan(line, "sm_lid: %u", &number))
        return add(reading, state, FACT_PORT_SM_LID, json_count(number));
    if (scan(line, "board_id: %w", &word))
        return add(reading, state, FACT_NIC_BOARD, json_text(word.text));
    return scan(line, "fw_ver: %w", &word) &&
           add(reading, state, FACT_NIC_FIRMWARE, json_text(word.text));
}

const struct format ibstat_reader = {"ibstat", sizeof(struct state), .read = read_ibstat,
                                     .is_inventory = true};
const struct format ibstatus_reader = {"ibstatus", sizeof(struct state), .read = read_ibstatus,
                                       .is_inventory = true};
const struct format devinfo_reader = {"ibv_devinfo", sizeof(struct devinfo), .read = read_devinfo,
                                      .is_inventory = true};
