/* Decodes ring entries, as mlx5dv.h lays them out. */
#include "connectx.h"

/* The segments before the data, or 0 for an opcode that this NIC lacks. */
static uint32_t header_segments(uint8_t opcode)
{
    if (is_atomic(opcode))
        return 3;
    if (opcode == MLX5_OPCODE_RDMA_WRITE || opcode == MLX5_OPCODE_RDMA_WRITE_IMM ||
        opcode == MLX5_OPCODE_RDMA_READ)
        return 2;
    return is_send(opcode) || opcode == MLX5_OPCODE_NOP;
}

static void read_target(struct descriptor *descriptor)
{
    struct mlx5_wqe_raddr_seg target;
    struct mlx5_wqe_atomic_seg atomic = {0};

    memcpy(&target, descriptor->bytes + SEGMENT, SEGMENT);
    if (is_atomic(descriptor->opcode))
        memcpy(&atomic, descriptor->bytes + 2 * SEGMENT, SEGMENT);
    descriptor->remote =
        (struct span){.address = be64toh(target.raddr), .key = be32toh(target.rkey)};
    descriptor->operand = be64toh(atomic.swap_add);
    descriptor->compare = be64toh(atomic.compare);
}

static const char *read_data(struct descriptor *descriptor, uint32_t first, uint32_t segments)
{
    for (uint32_t i = first; i < segments; i++) {
        struct mlx5_wqe_data_seg segment;
        memcpy(&segment, descriptor->bytes + i * SEGMENT, SEGMENT);
        if (!(be32toh(segment.byte_count) & MLX5_INLINE_SEG)) {
            span_list_add(&descriptor->local, &segment);
            continue;
        }
        descriptor->inline_data = descriptor->bytes + i * SEGMENT + sizeof(segment.byte_count);
        descriptor->local.length = be32toh(segment.byte_count) & ~(uint32_t)MLX5_INLINE_SEG;
        if (i != first || is_fetch(descriptor->opcode))
            return "inline data where there can be none";
        if (round_up(descriptor->local.length + sizeof(segment.byte_count), SEGMENT) !=
            (segments - i) * SEGMENT)
            return "inline data that does not match its size";
        break;
    }
    if (is_atomic(descriptor->opcode) && descriptor->local.length != sizeof(uint64_t))
        return "an atomic result that is not 8 bytes";
    return NULL;
}

const char *descriptor_read(const struct qp *qp, uint32_t index, struct descriptor *descriptor)
{
    struct mlx5_wqe_ctrl_seg control;

    memcpy(&control, slot_of(&qp->send, index), sizeof(control));
    uint32_t first_word = be32toh(control.opmod_idx_opcode);
    uint32_t segments = be32toh(control.qpn_ds) & 0x3f;
    uint32_t headers = header_segments((uint8_t)first_word);

    descriptor->index = index;
    descriptor->blocks = 1;
    descriptor->opcode = (uint8_t)first_word;
    descriptor->is_signalled = control.fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE;
    descriptor->immediate = control.imm;
    descriptor->inline_data = NULL;
    descriptor->local.count = 0;
    descriptor->local.length = 0;
    if ((first_word >> 8 & 0xffff) != (index & 0xffff))
        return "another index: it is stale, or was overwritten";
    if (be32toh(control.qpn_ds) >> 8 != qp->verbs.qp_num)
        return "another queue's number";
    if (headers == 0 || first_word >> 24)
        return "an unknown opcode";
    if (segments < headers || segments > MAX_DESCRIPTOR / SEGMENT)
        return "an impossible size";

    descriptor->blocks = (uint32_t)round_up(segments * SEGMENT, BLOCK) / BLOCK;
    for (uint32_t i = 0; i < descriptor->blocks; i++)
        memcpy(descriptor->bytes + i * BLOCK, slot_of(&qp->send, index + i), BLOCK);
    read_target(descriptor);
    return descriptor->opcode == MLX5_OPCODE_NOP ? NULL : read_data(descriptor, headers, segments);
}

void receive_spans(const struct qp *qp, uint32_t index, struct span_list *list)
{
    const struct mlx5_wqe_data_seg *segments = (const void *)slot_of(&qp->receive, index);

    list->count = 0;
    list->length = 0;
    for (uint32_t i = 0; i < qp->receive.max_segments; i++) {
        if (be32toh(segments[i].lkey) == MLX5_INVALID_LKEY)
            break;
        span_list_add(list, &segments[i]);
    }
}
