#include "gpu/device.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "base/units.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define PATIENCE_AFTER_INTERRUPT_NS (2 * NS_PER_SECOND)

const char *const memory_model_names[] = {"discrete", "coherent", "integrated", NULL};

static bool is_index(const char *selector)
{
    size_t length = strlen(selector);

    return length > 0 && length < 9 && strspn(selector, "0123456789") == length;
}

/* The hexadecimal part of a UUID, or NULL. Without its prefix it must show a hyphen. */
static const char *uuid_digits(const char *selector)
{
    bool prefixed = strncasecmp(selector, "GPU-", 4) == 0 || strncasecmp(selector, "MIG-", 4) == 0;
    const char *digits = selector + (prefixed ? 4 : 0);

    if (!isxdigit((unsigned char)*digits) || digits[strspn(digits, HEX_DIGITS "-")] != '\0')
        return NULL;
    return prefixed || strchr(digits, '-') ? digits : NULL;
}

/* Takes "18:00.0", "0000:18:00.0" and nvidia-smi's "00000000:18:00.0". */
static bool normalise_pci_address(const char *text, char address[PCI_ADDRESS_SIZE])
{
    bool has_domain = strchr(text, ':') != strrchr(text, ':');
    unsigned long fields[4] = {0};

    for (size_t i = has_domain ? 0 : 1; i < ARRAY_SIZE(fields); i++) {
        size_t digits = strspn(text, HEX_DIGITS);
        if (digits == 0 || digits > (i == 0 ? 8 : 2) || text[digits] != "::."[i])
            return false;
        fields[i] = strtoul(text, NULL, 16);
        text += digits + 1;
    }
    text_format(address, PCI_ADDRESS_SIZE, "%04lx:%02lx:%02lx.%lx", fields[0], fields[1], fields[2],
                fields[3]);
    return true;
}

bool gpu_selector_check(const char *selector, struct error *error)
{
    char address[PCI_ADDRESS_SIZE];

    if (is_index(selector) || uuid_digits(selector) || normalise_pci_address(selector, address))
        return true;
    return fail(error, ERROR_USAGE,
                "'%s' is not an index, a PCI address such as 0000:18:00.0, or a UUID", selector);
}

static bool selects(const char *selector, const struct gpu_identity *identity)
{
    const char *digits = uuid_digits(selector);
    char address[PCI_ADDRESS_SIZE];

    if (is_index(selector))
        return strtol(selector, NULL, 10) == identity->index;
    if (digits)
        return strncasecmp(identity->uuid + strlen("GPU-"), digits, strlen(digits)) == 0;
    return normalise_pci_address(selector, address) && strcmp(address, identity->pci_address) == 0;
}

bool gpu_count(int *count, struct error *error)
{
    return cuda_load(error) && cuda_check(cuda.device_count(count), "counting GPUs", error);
}

static cuda_status read_addresses(struct gpu_identity *identity)
{
    char address[32] = "";
    uint8_t uuid[16] = {0};
    cuda_status status = cuda.device_pci_address(address, sizeof(address), identity->device);

    if (status != CUDA_OK)
        return status;
    normalise_pci_address(address, identity->pci_address);
    status = cuda.device_uuid(uuid, identity->device);
    TEXT_SET(identity->uuid, "GPU");
    for (size_t i = 0; i < sizeof(uuid); i++) {
        bool starts_group = i % 2 == 0 && i != 2 && i <= 10;
        TEXT_APPEND(identity->uuid, "%s%02" PRIx8, starts_group ? "-" : "", uuid[i]);
    }
    return status;
}

static bool read_attribute(const struct gpu_identity *identity, enum cuda_attribute attribute,
                           int *value, struct error *error)
{
    return cuda_check(cuda.device_attribute(value, attribute, identity->device),
                      "reading a GPU's attributes", error);
}

static bool read_memory_system(struct gpu_identity *identity, struct error *error)
{
    int integrated = 0;
    int coherent = 0;
    bool ok =
        read_attribute(identity, CUDA_ATTRIBUTE_INTEGRATED, &integrated, error) &&
        read_attribute(identity, CUDA_ATTRIBUTE_USES_HOST_PAGE_TABLES, &coherent, error) &&
        read_attribute(identity, CUDA_ATTRIBUTE_COPY_ENGINES, &identity->copy_engines, error) &&
        read_attribute(identity, CUDA_ATTRIBUTE_CACHE_BYTES, &identity->cache_bytes, error);

    identity->memory_model = integrated ? MODEL_INTEGRATED
                             : coherent ? MODEL_COHERENT
                                        : MODEL_DISCRETE;
    if (cuda.device_attribute(&identity->numa_node, CUDA_ATTRIBUTE_HOST_NUMA_NODE,
                              identity->device) != CUDA_OK)
        identity->numa_node = -1;
    return ok;
}

bool gpu_identify(int index, struct gpu_identity *identity, struct error *error)
{
    const char *doing = "identifying a GPU";

    *identity = (struct gpu_identity){.index = index};
    return cuda_check(cuda.device_get(&identity->device, index), doing, error) &&
           cuda_check(cuda.device_name(identity->name, sizeof(identity->name), identity->device),
                      doing, error) &&
           cuda_check(cuda.device_memory(&identity->memory_bytes, identity->device), doing,
                      error) &&
           cuda_check(read_addresses(identity), doing, error) &&
           read_attribute(identity, CUDA_ATTRIBUTE_CAPABILITY_MAJOR, &identity->major, error) &&
           read_attribute(identity, CUDA_ATTRIBUTE_CAPABILITY_MINOR, &identity->minor, error) &&
           read_attribute(identity, CUDA_ATTRIBUTE_MULTIPROCESSORS, &identity->multiprocessors,
                          error) &&
           read_memory_system(identity, error);
}

static bool find(const char *selector, struct gpu_identity *found, struct error *error)
{
    char known[sizeof(error->fix)] = "";
    int count;
    int matches = 0;

    if (!gpu_selector_check(selector, error) || !gpu_count(&count, error))
        return false;
    for (int index = 0; index < count; index++) {
        struct gpu_identity identity;
        if (!gpu_identify(index, &identity, error))
            return false;
        TEXT_APPEND(known, "%s%d (%s)", index ? ", " : "", index, identity.pci_address);
        if (selects(selector, &identity) && matches++ == 0)
            *found = identity;
    }
    if (matches == 1)
        return true;
    if (count == 0)
        return fail(error, ERROR_UNAVAILABLE, "the NVIDIA driver sees no GPU");
    if (matches == 0)
        error_set(error, ERROR_UNAVAILABLE, "there is no GPU '%s'", selector);
    else
        error_set(error, ERROR_USAGE, "'%s' matches %d GPUs", selector, matches);
    return fail_with_fix(error, "choose one of %s", known);
}

static bool create_context(struct gpu *gpu, struct error *error)
{
    if (!cuda_check(cuda.context_retain(&gpu->context, gpu->identity.device), "creating a context",
                    error)) {
        gpu->context = NULL;
        error_prefix(error, "GPU %d", gpu->identity.index);
        return fail_with_fix(error, "see in nvidia-smi whether another process holds it");
    }
    return gpu_create_stream(gpu, &gpu->stream, error);
}

struct gpu *gpu_open(const char *selector, struct error *error)
{
    struct gpu *gpu = allocate(1, sizeof(*gpu), error);

    if (gpu && find(selector ? selector : "0", &gpu->identity, error) && create_context(gpu, error))
        return gpu;
    gpu_close(gpu);
    return NULL;
}

void gpu_close(struct gpu *gpu)
{
    if (gpu && gpu->context && !gpu->wedged) {
        gpu_enter(gpu);
        gpu_destroy_stream(gpu, gpu->stream);
        for (size_t i = 0; i < MODULE_COUNT; i++)
            if (gpu->modules[i])
                cuda.module_unload(gpu->modules[i]);
        cuda.context_release(gpu->identity.device);
    }
    free(gpu);
}

bool gpu_create_stream(struct gpu *gpu, cuda_stream *stream, struct error *error)
{
    gpu_enter(gpu);
    return cuda_check(cuda.stream_create(stream, CUDA_STREAM_NON_BLOCKING), "creating a stream",
                      error);
}

void gpu_destroy_stream(struct gpu *gpu, cuda_stream stream)
{
    if (stream && !gpu->wedged) {
        gpu_enter(gpu);
        cuda.stream_destroy(stream);
    }
}

bool gpu_can_reach(const struct gpu *gpu, const struct gpu *peer)
{
    int reachable = 0;

    return gpu != peer &&
           cuda.peer_reachable(&reachable, gpu->identity.device, peer->identity.device) ==
               CUDA_OK &&
           reachable;
}

bool gpu_enable_peer(struct gpu *gpu, const struct gpu *peer, struct error *error)
{
    gpu_enter(gpu);

    cuda_status status = cuda.peer_enable(peer->context, 0);
    return status == CUDA_PEER_ALREADY_ENABLED || cuda_check(status, "enabling peer access", error);
}

void gpu_disable_peer(struct gpu *gpu, const struct gpu *peer)
{
    if (!gpu->wedged) {
        gpu_enter(gpu);
        cuda.peer_disable(peer->context);
    }
}

bool gpu_has_faulted(const struct gpu *gpu)
{
    gpu_enter(gpu);

    cuda_status status = cuda.stream_query(gpu->stream);
    return status != CUDA_OK && status != CUDA_NOT_READY;
}

bool gpu_wait(struct gpu *gpu, cuda_stream stream, uint64_t patience_ns, const char *doing,
              struct error *error)
{
    const uint64_t began = clock_ns();
    unsigned idle_turns = 0;
    cuda_status status;

    gpu_enter(gpu);
    for (bool late = false; (status = cuda.stream_query(stream)) == CUDA_NOT_READY;) {
        if (late) {
            gpu->wedged = true;
            error_set(error, ERROR_TIMEOUT, "%s: GPU %d did not finish within %s", doing,
                      gpu->identity.index, phrase_seconds(seconds_from_ns(patience_ns)).text);
            return fail_with_fix(error, "look for Xid messages in dmesg");
        }
        if (interrupt_raised())
            patience_ns = MIN(patience_ns, PATIENCE_AFTER_INTERRUPT_NS);
        late =
            clock_ns() - began > patience_ns; /* then look once more: we may have been suspended */
        idle_turn(&idle_turns);
    }
    return cuda_check(status, doing, error);
}
