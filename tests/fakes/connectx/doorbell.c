/*
 * Decides how far the NIC may read a send ring: as far as a doorbell announced and the record, read
 * at that moment, confirmed.
 *
 * A real register passes on every store, but this one is memory and keeps only the last. So where
 * queues share a register, a doorbell for one may have hidden another's, and their records alone
 * are believed. A record that moves while its register stays silent is still never acted on.
 */
#include "connectx.h"

/* Turns a 16-bit index into the nearest full one. */
static uint32_t widen(const struct qp *qp, uint32_t index)
{
    uint32_t executed = qp->progress.executed;
    uint16_t ahead = (uint16_t)(index - executed);

    return ahead <= qp->send.slots ? executed + ahead : executed - (uint16_t)(executed - index);
}

static uint32_t later(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) > 0 ? a : b;
}

static uint32_t earlier(uint32_t a, uint32_t b)
{
    return later(a, b) == a ? b : a;
}

static uint32_t recorded(const struct qp *qp)
{
    return widen(qp, record_read(&qp->record[MLX5_SND_DBR]));
}

/* The provider rings with its last request's index and size; GPUNetIO with the next index. */
static void announce(struct qp *qp, uint32_t index, uint32_t segments)
{
    struct progress *progress = &qp->progress;
    uint32_t end = widen(qp, index + (uint32_t)round_up(segments * SEGMENT, BLOCK) / BLOCK);

    ++*(qp->uses_post_send ? &COUNT(posted_doorbells) : &COUNT(direct_doorbells));
    if (!qp_is(qp, IBV_QPS_RTS) && !qp_is(qp, IBV_QPS_ERR)) {
        violation("doorbell-state", "queue %#x was rung before it was ready", qp->verbs.qp_num);
    } else if (later(end, progress->executed - qp->send.slots) != end) {
        violation("doorbell-index", "index %u is outside the ring, which is at %u with %u slots",
                  index, progress->executed & 0xffff, qp->send.slots);
    } else {
        progress->announced = later(progress->announced, end);
        progress->released = later(progress->released, earlier(progress->announced, recorded(qp)));
    }
}

static void trust_neighbours(const struct qp *rung)
{
    for (unsigned i = 0; i < queues_end; i++) {
        struct qp *qp = queues[i];
        if (!qp || qp == rung || qp->doorbell != rung->doorbell ||
            (!qp_is(qp, IBV_QPS_RTS) && !qp_is(qp, IBV_QPS_ERR)))
            continue;
        qp->progress.released = later(qp->progress.released, recorded(qp));
        qp->progress.announced = later(qp->progress.announced, qp->progress.released);
    }
}

static bool take_from(const struct doorbell_register *doorbell, uint32_t offset)
{
    uint64_t *word = (uint64_t *)(doorbell->address + offset);

    if (__atomic_load_n(word, __ATOMIC_RELAXED) == 0)
        return false;
    uint64_t value = be64toh(__atomic_exchange_n(word, 0, __ATOMIC_ACQ_REL));
    struct qp *qp = qp_find(value >> 8 & MASK_24);

    if (!qp || qp->doorbell != doorbell) {
        violation("doorbell-queue", "%016llx names no queue of this register",
                  (unsigned long long)value);
        return true;
    }
    announce(qp, value >> 40 & 0xffff, value & 0x3f);
    if (doorbell->users > 1)
        trust_neighbours(qp);
    return true;
}

bool doorbell_take(struct qp *qp)
{
    bool first = take_from(qp->doorbell, 0);

    return take_from(qp->doorbell, qp->doorbell->half) || first;
}

/* Record and doorbell are separate stores, so they may differ for a while, but not for good. */
void doorbell_audit(struct qp *qp, bool is_final)
{
    struct progress *progress = &qp->progress;
    uint32_t record = recorded(qp);
    bool agree = record == progress->released && progress->announced == progress->released;

    if (agree || progress->awaited_index != progress->released || !progress->disagreed_since) {
        progress->awaited_index = progress->released;
        progress->disagreed_since = agree ? 0 : clock_ns();
    }
    if (agree || progress->has_complained ||
        (!is_final && clock_ns() - progress->disagreed_since < settings.patience_ns))
        return;
    progress->has_complained = true;
    violation(later(record, progress->announced) == record ? "no-doorbell" : "no-record",
              "queue %#x stands at %u, with its record at %u and its doorbell at %u",
              qp->verbs.qp_num, progress->released, record, progress->announced);
}
