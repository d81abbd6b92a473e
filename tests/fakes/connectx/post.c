/* ibv_post_send and ibv_post_recv. They reach the NIC only through ring, record and register. */
#include "connectx.h"

struct draft {
    _Alignas(uint64_t) uint8_t bytes[MAX_DESCRIPTOR];
    uint32_t length;
};

static void *append(struct draft *draft, uint32_t length)
{
    uint8_t *place = draft->bytes + draft->length;

    draft->length += length;
    return memset(place, 0, length);
}

static int opcode_for(enum ibv_wr_opcode opcode)
{
    static const uint8_t opcodes[] = {
        [IBV_WR_RDMA_WRITE] = MLX5_OPCODE_RDMA_WRITE,
        [IBV_WR_RDMA_WRITE_WITH_IMM] = MLX5_OPCODE_RDMA_WRITE_IMM,
        [IBV_WR_SEND] = MLX5_OPCODE_SEND,
        [IBV_WR_SEND_WITH_IMM] = MLX5_OPCODE_SEND_IMM,
        [IBV_WR_RDMA_READ] = MLX5_OPCODE_RDMA_READ,
        [IBV_WR_ATOMIC_CMP_AND_SWP] = MLX5_OPCODE_ATOMIC_CS,
        [IBV_WR_ATOMIC_FETCH_AND_ADD] = MLX5_OPCODE_ATOMIC_FA,
    };

    return (size_t)opcode < ARRAY_SIZE(opcodes) ? opcodes[opcode] : -1;
}

static void append_target(struct draft *draft, const struct ibv_send_wr *request, uint8_t opcode)
{
    struct mlx5_wqe_raddr_seg *target = append(draft, SEGMENT);

    if (!is_atomic(opcode)) {
        target->raddr = htobe64(request->wr.rdma.remote_addr);
        target->rkey = htobe32(request->wr.rdma.rkey);
        return;
    }
    struct mlx5_wqe_atomic_seg *atomic = append(draft, SEGMENT);
    bool swaps = opcode == MLX5_OPCODE_ATOMIC_CS;

    target->raddr = htobe64(request->wr.atomic.remote_addr);
    target->rkey = htobe32(request->wr.atomic.rkey);
    atomic->swap_add = htobe64(swaps ? request->wr.atomic.swap : request->wr.atomic.compare_add);
    atomic->compare = htobe64(swaps ? request->wr.atomic.compare_add : 0);
}

/* The CPU reads inline data, with no key; so it cannot come from a GPU. */
static bool append_inline(struct draft *draft, const struct qp *qp,
                          const struct ibv_send_wr *request)
{
    struct mlx5_wqe_inl_data_seg *header;
    uint64_t total = 0;

    for (int i = 0; i < request->num_sge; i++)
        total += request->sg_list[i].length;
    if (total > qp->attributes.cap.max_inline_data || total == 0)
        return total == 0;
    header = append(draft, (uint32_t)round_up(sizeof(*header) + total, SEGMENT));
    header->byte_count = htobe32((uint32_t)total | MLX5_INLINE_SEG);

    uint8_t *to = (uint8_t *)(header + 1);
    for (const struct ibv_sge *piece = request->sg_list; total; total -= piece++->length) {
        nic_lock();
        const struct mr *mr =
            memory_find(qp->verbs.pd, (struct span){piece->addr, piece->length, piece->lkey}, 0);
        if (mr && mr->on_gpu)
            violation("inline-from-gpu", "ibv_post_send would crash reading GPU memory");
        nic_unlock();
        to = mempcpy(to, pointer_from(piece->addr), piece->length);
    }
    return true;
}

static void append_segments(struct draft *draft, const struct ibv_sge *pieces, int count,
                            bool for_atomic)
{
    for (int i = 0; i < count; i++) {
        if (pieces[i].length)
            mlx5dv_set_data_seg(append(draft, SEGMENT), for_atomic ? 8 : pieces[i].length,
                                pieces[i].lkey, pieces[i].addr);
    }
}

static bool is_full(const struct work_queue *queue)
{
    return queue->head - queue->tail >= queue->max_requests;
}

static void book(struct work_queue *queue, uint32_t index, uint64_t id)
{
    queue->ids[index & (queue->slots - 1)] = id;
    queue->heads[index & (queue->slots - 1)] = queue->head++;
}

static int write_send(struct qp *qp, const struct ibv_send_wr *request, uint64_t *doorbell)
{
    int opcode = opcode_for(request->opcode);
    bool signalled = qp->signals_all || request->send_flags & IBV_SEND_SIGNALED;
    struct draft draft;

    if (opcode < 0)
        return EINVAL;
    if (is_full(&qp->send) || qp->verbs.state < IBV_QPS_RTS ||
        (uint32_t)request->num_sge > qp->send.max_segments)
        return ENOMEM;

    draft.length = 0;
    struct mlx5_wqe_ctrl_seg *control = append(&draft, SEGMENT);
    if (!is_send((uint8_t)opcode))
        append_target(&draft, request, (uint8_t)opcode);
    if (!(request->send_flags & IBV_SEND_INLINE))
        append_segments(&draft, request->sg_list, request->num_sge, is_atomic((uint8_t)opcode));
    else if (!append_inline(&draft, qp, request))
        return ENOMEM;
    control->opmod_idx_opcode = htobe32((qp->posted_blocks & 0xffff) << 8 | (uint32_t)opcode);
    control->qpn_ds = htobe32(qp->verbs.qp_num << 8 | draft.length / SEGMENT);
    control->fm_ce_se = signalled ? MLX5_WQE_CTRL_CQ_UPDATE : 0;
    control->imm = request->imm_data;

    book(&qp->send, qp->posted_blocks, request->wr_id);
    for (uint32_t done = 0; done < draft.length; done += BLOCK)
        memcpy(slot_of(&qp->send, qp->posted_blocks++), draft.bytes + done,
               MIN(draft.length - done, BLOCK));
    memcpy(doorbell, control, sizeof(*doorbell));
    return 0;
}

/* The doorbell is the first eight bytes of the last request. */
static void ring(struct qp *qp, uint64_t doorbell)
{
    uint32_t offset = atomic_fetch_xor(&qp->doorbell->next_offset, qp->doorbell->half);

    qp->uses_post_send = true;
    record_write(&qp->record[MLX5_SND_DBR], qp->posted_blocks & 0xffff);
    __atomic_exchange_n((uint64_t *)(qp->doorbell->address + offset), doorbell, __ATOMIC_ACQ_REL);
}

int post_send(struct ibv_qp *verbs, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    struct qp *qp = (struct qp *)verbs;
    uint64_t doorbell = 0;
    int status = 0;

    pthread_mutex_lock(&verbs->mutex);
    if (record_read(&qp->record[MLX5_SND_DBR]) != (qp->posted_blocks & 0xffff))
        violation("mixed-posting", "ibv_post_send on a queue that was also posted to directly");
    for (; request && status == 0; request = request->next) {
        status = write_send(qp, request, &doorbell);
        if (status != 0)
            *refused = request;
    }
    if (doorbell)
        ring(qp, doorbell);
    pthread_mutex_unlock(&verbs->mutex);
    return status;
}

static int write_receive(struct qp *qp, const struct ibv_recv_wr *request)
{
    struct work_queue *queue = &qp->receive;
    struct draft draft;

    if (is_full(queue))
        return ENOMEM;
    if (qp->verbs.state == IBV_QPS_RESET || (uint32_t)request->num_sge > queue->max_segments)
        return EINVAL;
    draft.length = 0;
    append_segments(&draft, request->sg_list, request->num_sge, false);
    if (draft.length < queue->stride)
        mlx5dv_set_data_seg(append(&draft, SEGMENT), 0, MLX5_INVALID_LKEY, 0);
    memcpy(slot_of(queue, queue->head), draft.bytes, draft.length);
    book(queue, queue->head, request->wr_id);
    return 0;
}

int post_receive(struct ibv_qp *verbs, struct ibv_recv_wr *request, struct ibv_recv_wr **refused)
{
    struct qp *qp = (struct qp *)verbs;
    int status = 0;

    pthread_mutex_lock(&verbs->mutex);
    for (; request && status == 0; request = request->next) {
        status = write_receive(qp, request);
        if (status != 0)
            *refused = request;
    }
    record_write(&qp->record[MLX5_RCV_DBR], qp->receive.head & 0xffff);
    pthread_mutex_unlock(&verbs->mutex);
    return status;
}
