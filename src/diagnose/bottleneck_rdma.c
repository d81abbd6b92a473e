/* The bottlenecks of an RDMA result below its limit, in the order of asking. */
#include <glib.h>

#include "base/text.h"
#include "diagnose/limit.h"
#include "diagnose/reasoning.h"
#include "gpu/kernels/wqe.h"

/* A part that can do no more than this by itself leaves the whole no room. */
#define LITTLE_ROOM 1.4

/* What four times the size gains when half of the time is the cost of each message. */
#define PER_MESSAGE_GAIN 1.6

static struct phrase message_rate(const struct measurement *measurement)
{
    return phrase_rate(measurement->ops_per_second.median, "/s");
}

static enum bottleneck_kind cpu_side(const struct reasoning *self)
{
    return by_kernel(&self->spec) ? BOTTLENECK_RELAY : BOTTLENECK_CPU;
}

/* Each request crosses the GPU's link if the ring lies in host memory. */
static void check_ring(struct reasoning *self)
{
    struct measurement ring = {.tool = "",
                               .test = "",
                               .experiment = "",
                               .from = *measurement_near(self->result),
                               .to.memory = "host"};
    const double rate = self->result->ops_per_second.median * WQE_BYTES;

    if (!by_kernel(&self->spec) || self->spec.rings == MEMORY_GPU || self->result->two_way)
        return;
    TEXT_SET(ring.from.memory, "gpu");
    ring.from.nic_count = 0;

    const struct limit limit = limit_of(self->record->facts, &ring);
    if (limit.bytes_per_second > 0 && rate >= limit.healthy_least)
        conclude(self, limit.hop, "the %d-byte requests themselves take %s, which fills the %s",
                 WQE_BYTES, phrase_rate(rate, "B/s").text, limit.basis);
    json_decref(limit.assumed);
}

static void judge_memcpy(struct reasoning *self)
{
    const bool can_grow = can_double_cpus(self->record, self->result);
    const struct measurement *tried =
        ask_for(self, can_grow ? EXPERIMENT_MORE_CPUS : EXPERIMENT_FEWER_CPUS);

    if (!tried)
        conclude_last(self, cpu_side(self), "one CPU copies it all, and there is no other to try");
    else if (can_grow ? outruns(self, tried, self->result) : outruns(self, self->result, tried))
        conclude(self, cpu_side(self),
                 "the rate depends on the number of CPUs, and is %s with %u in place of %u",
                 rate_of(tried).text, cpu_threads_of(tried), cpu_threads(&self->spec));
    else if (!can_grow && outruns(self, tried, self->result))
        leave_unknown(self, "repeat it on an idle machine, and look for a quota on CPU time",
                      "half as many CPUs copy faster, at %s", rate_of(tried).text);
    else
        conclude_last(self, BOTTLENECK_HOST_MEMORY,
                      "%s as many CPUs copy at much the same rate, %s", can_grow ? "twice" : "half",
                      rate_of(tried).text);
}

static void check_long_memcpy(struct reasoning *self)
{
    if (is_long_memcpy(&self->spec))
        judge_memcpy(self);
}

static void check_window(struct reasoning *self)
{
    const struct measurement *deeper = gain_of(self, EXPERIMENT_MORE_DEPTH);

    if (deeper)
        conclude(self, BOTTLENECK_WINDOW,
                 "too little is in flight: a depth of %u, not %u, gives %s", spec_of(deeper).depth,
                 self->spec.depth, rate_of(deeper).text);
}

static void check_bursts_and_signals(struct reasoning *self)
{
    const struct measurement *plain = gain_of(self, EXPERIMENT_PLAIN_STREAM);

    if (plain && self->spec.burst)
        conclude(
            self, BOTTLENECK_WINDOW,
            "it posts in bursts, each of which waits for the one before; a plain stream gives %s",
            rate_of(plain).text);
    else if (plain)
        conclude(self, BOTTLENECK_NIC_RATE, "the signals take time; without them it is %s",
                 rate_of(plain).text);
}

static void check_relay_kernel(struct reasoning *self)
{
    const struct measurement *wider = gain_of(self, EXPERIMENT_RELAY_SMS);

    if (wider)
        conclude(self, BOTTLENECK_RELAY, "the relay kernel has too few SMs: %u, not %u, give %s",
                 spec_of(wider).relay_sms, self->spec.relay_sms, rate_of(wider).text);
}

static void judge_kernel(struct reasoning *self, const struct measurement *wider,
                         const struct measurement *before)
{
    if (!outruns(self, wider, before))
        return;
    if (!spec_batches(&self->spec))
        conclude(self, BOTTLENECK_POSTER, "--style %s posts %s, and the batching kernel %s",
                 post_style_names[self->spec.style], message_rate(before).text,
                 message_rate(wider).text);
    conclude(self, BOTTLENECK_POSTER,
             "the kernel has too few threads: %u on each of %u queue%s post %s, against %s",
             spec_of(wider).threads, spec_of(wider).queues, plural(spec_of(wider).queues),
             message_rate(wider).text, message_rate(before).text);
}

/* Posting alone is no slower than with bytes to carry, unless other work disturbed it. */
static const struct measurement *best_posting(const struct reasoning *self,
                                              const struct measurement *alone)
{
    const bool was_disturbed =
        !self->spec.both_ways && alone->ops_per_second.median < self->result->ops_per_second.median;

    return was_disturbed ? self->result : alone;
}

static void judge_kernel_or_relay(struct reasoning *self, const struct measurement *tried)
{
    const struct measurement *alone = best_posting(self, tried);

    judge_kernel(self, ask_for(self, EXPERIMENT_POSTER_THREADS), alone);
    judge_kernel(self, ask_for(self, EXPERIMENT_POSTER_QUEUES), alone);

    const struct measurement *relays = ask_for(self, EXPERIMENT_RELAY_THREADS);
    if (outruns(self, relays, alone))
        conclude(self, BOTTLENECK_RELAY,
                 "more posting threads gain nothing, while %u relay threads take %s, against %s",
                 cpu_threads_of(relays), message_rate(relays).text, message_rate(alone).text);
    if (self->spec.relay_sms)
        conclude_last(self, BOTTLENECK_POSTER,
                      "it is no faster with nothing carried, nor with more threads, queues or SMs");
    if (!can_double_cpus(self->record, self->result))
        conclude_last(self, BOTTLENECK_RELAY,
                      "it is no faster with nothing carried or with more posting threads, and the "
                      "relay has no more CPUs");
    leave_unknown(self, "vary --threads, --batch and --relay-threads with --via null",
                  "poster and relay alone reach only %s, and more threads help neither",
                  message_rate(alone).text);
}

static void check_posting(struct reasoning *self)
{
    const struct measurement *result = self->result;
    const struct measurement *alone =
        via_carries_nothing(self->spec.via) ? result : ask_for(self, EXPERIMENT_POSTING);
    const double posted =
        result->ops_per_second.median / (result->two_way && alone != result ? 2 : 1);

    if (via_can(self->spec.via, CAN_READ_RINGS))
        judge_kernel(self, ask_for(self, EXPERIMENT_POSTER_THREADS), result);
    if (!alone || alone->ops_per_second.median > LITTLE_ROOM * posted)
        return;
    if (by_kernel(&self->spec))
        judge_kernel_or_relay(self, alone);
    conclude(self, BOTTLENECK_POSTER, "the CPU posts no more than %s, even with nothing carried",
             message_rate(alone).text);
}

static bool is_staged(const struct measurement *result)
{
    return measurement_has(result, "registration", "staged") ||
           measurement_has(result, "peer_registration", "staged");
}

static void check_kernel_route(struct reasoning *self)
{
    const bool on_gpu = self->spec.memory == MEMORY_GPU || self->spec.peer_memory == MEMORY_GPU;
    const struct measurement *by_cpu =
        by_kernel(&self->spec)
            ? gain_of(self, on_gpu ? EXPERIMENT_CPU_FROM_GPU : EXPERIMENT_CPU_FROM_HOST)
            : NULL;

    if (by_cpu)
        conclude(self,
                 via_can(self->spec.via, CAN_READ_RINGS) ? BOTTLENECK_POSTER : BOTTLENECK_RELAY,
                 "the same path gives %s when the CPU posts", rate_of(by_cpu).text);
}

static bool gave_no_result(const struct reasoning *self, enum experiment_kind kind)
{
    const struct measurement *outcome = experiment_outcome(self->record, self->result, kind);

    return outcome && outcome->bytes_per_second.median == 0;
}

static void check_gpu_memory(struct reasoning *self)
{
    const struct measurement *from_host = gain_of(self, EXPERIMENT_CPU_FROM_HOST);
    const struct measurement *own_link = from_host ? ask_for(self, EXPERIMENT_GPU_LINK) : NULL;

    if (!from_host)
        return;
    if (own_link && !outruns(self, own_link, self->result))
        conclude(self, host_link_of(self->record, measurement_near(self->result)),
                 "host memory gives %s, but the GPU's own link only %s", rate_of(from_host).text,
                 rate_of(own_link).text);
    if (is_staged(self->result) || self->result->from.nic_count == 0)
        conclude(self, BOTTLENECK_CPU,
                 "GPU memory is staged through the host's, which alone gives %s",
                 rate_of(from_host).text);
    if (gave_no_result(self, EXPERIMENT_GPU_LINK) || gave_no_result(self, EXPERIMENT_CPU_FROM_GPU))
        leave_unknown(
            self, "see in the record why that experiment failed, and repeat it",
            "host memory gives %s, but an experiment that tells the pairing from the GPU's own "
            "link or its posting gave no result",
            rate_of(from_host).text);
    conclude(self, BOTTLENECK_PAIRING,
             "the NIC moves host memory at %s, and is slow only with the GPU's",
             rate_of(from_host).text);
}

static void check_cpus(struct reasoning *self)
{
    const struct measurement *cpus =
        gain_of(self, EXPERIMENT_MORE_QUEUES) ? NULL : gain_of(self, EXPERIMENT_MORE_CPUS);

    if (cpus)
        conclude(self, cpu_side(self), "more queues alone gain nothing, but with %u CPUs it is %s",
                 cpu_threads_of(cpus), rate_of(cpus).text);
}

static void check_message_rate(struct reasoning *self)
{
    const struct measurement *result = self->result;
    const struct measurement *queues = gain_of(self, EXPERIMENT_MORE_QUEUES);
    const struct measurement *larger = gain_of(self, EXPERIMENT_LARGER);
    g_autofree char *whose = g_strconcat(queues ? "a queue of " : "",
                                         result->from.nic_count ? "the NIC" : self->spec.via, NULL);

    if (self->spec.operation == OPERATION_ATOMIC)
        conclude_last(self, BOTTLENECK_NIC_RATE, "%s completes %s, however fast they are posted",
                      whose, message_rate(result).text);
    if (larger &&
        (result_saturates(larger) ||
         larger->bytes_per_second.median >= PER_MESSAGE_GAIN * result->bytes_per_second.median))
        conclude(self, BOTTLENECK_NIC_RATE,
                 "%s takes %s messages, however fast they are posted; with %s each it is %s", whose,
                 message_rate(result).text, phrase_size(measurement_size(larger)).text,
                 rate_of(larger).text);
}

static void check_one_queue(struct reasoning *self)
{
    const struct measurement *queues = gain_of(self, EXPERIMENT_MORE_QUEUES);

    if (queues)
        conclude(self, via_is_network(self->spec.via) ? BOTTLENECK_LINK : BOTTLENECK_ENGINE,
                 "each queue gets only a part of the path: %u queues give %s",
                 spec_of(queues).queues, rate_of(queues).text);
}

static void check_local_path(struct reasoning *self)
{
    const struct test_spec *spec = &self->spec;

    if (is_memcpy(spec))
        judge_memcpy(self);
    else if (via_is_local(spec->via))
        conclude_last(self, local_hop_of(self),
                      "posting has room, and more depth, queues and size gain nothing");
}

static bool runs_in_software(const struct reasoning *self)
{
    const struct endpoint *near = measurement_near(self->result);
    const struct subject nic = subject_of(near->machine, "nic/%s", endpoint_nic(near, 0));

    return near->nic_count == 0 ||
           fact_is_true(facts_get(self->record->facts, &nic, FACT_NIC_SOFTWARE));
}

/* Nothing about the requests matters, so it is the wire or what feeds it. Loopback tells which. */
static void check_network(struct reasoning *self)
{
    const struct measurement *looped = gain_of(self, EXPERIMENT_LOOPBACK);

    if (looped)
        conclude_last(self, BOTTLENECK_LINK,
                      "no setting changes the bytes a second, and in loopback this end does %s: it "
                      "is the network, or the far end",
                      rate_of(looped).text);
    if (runs_in_software(self))
        conclude_last(self, BOTTLENECK_CPU,
                      "software moves these bytes, and is no faster in loopback");
    leave_unknown(self,
                  "try another NIC or slot, and see gpupath doctor as root for ACS, payload size "
                  "and relaxed ordering",
                  "the NIC is as slow in loopback, whatever the settings and the memory");
}

bottleneck_check *const rdma_checks[] = {
    check_ring,         check_long_memcpy,
    check_window,       check_bursts_and_signals,
    check_relay_kernel, check_posting,
    check_kernel_route, check_gpu_memory,
    check_cpus,         check_message_rate,
    check_one_queue,    check_local_path,
    check_network,      NULL,
};
