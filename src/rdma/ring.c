#include "rdma/ring.h"

#include <endian.h>
#include <infiniband/mlx5dv.h>

#define PREFETCH_DISTANCE 64
#define PREFETCH_LEVEL 2
#define DOORBELL_BYTES ((size_t)2 * CACHE_LINE)

/* One entry of the send queue. Every field is big-endian. */
struct entry {
    struct mlx5_wqe_ctrl_seg control;
    struct mlx5_wqe_raddr_seg remote;
    union {
        struct mlx5_wqe_data_seg data;
        struct {
            struct mlx5_wqe_atomic_seg operands;
            struct mlx5_wqe_data_seg data;
        } atomic;
    };
};

_Static_assert(sizeof(struct entry) == RING_ENTRY_BYTES, "an entry is one basic block");
_Static_assert(__BYTE_ORDER == __LITTLE_ENDIAN, "ring_complete composes bytes into a word");

static const uint8_t opcodes[] = {
    [OPERATION_WRITE] = MLX5_OPCODE_RDMA_WRITE,
    [OPERATION_READ] = MLX5_OPCODE_RDMA_READ,
    [OPERATION_SEND] = MLX5_OPCODE_SEND,
    [OPERATION_ATOMIC] = MLX5_OPCODE_ATOMIC_FA,
};

size_t ring_bytes(uint32_t entries)
{
    return (size_t)2 * entries * RING_ENTRY_BYTES + DOORBELL_BYTES;
}

void ring_invalidate_completions(uint8_t *completions, uint32_t entries)
{
    struct mlx5_cqe64 *entry = (struct mlx5_cqe64 *)completions;

    for (uint32_t i = 0; i < entries; i++)
        entry[i].op_own = MLX5_CQE_INVALID << 4 | MLX5_CQE_OWNER_MASK;
}

void ring_init(struct ring *ring, uint8_t *memory, uint32_t entries, uint32_t queue_number)
{
    size_t queue_bytes = (size_t)entries * RING_ENTRY_BYTES;

    *ring = (struct ring){
        .requests = memory,
        .completions = memory + queue_bytes,
        .doorbell = (const uint64_t *)(memory + 2 * queue_bytes),
        .entries = entries,
        .queue_number = queue_number,
    };
    ring_invalidate_completions(memory + queue_bytes, entries);
}

static inline struct request decode(const struct entry *entry, enum operation operation)
{
    bool atomic = operation == OPERATION_ATOMIC;
    const struct mlx5_wqe_data_seg *data = atomic ? &entry->atomic.data : &entry->data;

    return (struct request){
        .local_address = be64toh(data->addr),
        .remote_address = be64toh(entry->remote.raddr),
        .local_key = be32toh(data->lkey),
        .remote_key = be32toh(entry->remote.rkey),
        .length = be32toh(data->byte_count),
        .operation = operation,
        .addend = atomic ? be64toh(entry->atomic.operands.swap_add) : 0,
    };
}

/* GPUNetIO leaves bytes 8 to 10 and the word after the remote key unset, so they are not read. */
static inline const char *check_control(const struct mlx5_wqe_ctrl_seg *control,
                                        uint32_t queue_number, enum operation operation,
                                        uint64_t index)
{
    uint32_t index_and_opcode = be32toh(control->opmod_idx_opcode);
    uint32_t segments = operation == OPERATION_ATOMIC ? 4 : 3;

    if (UNLIKELY(index_and_opcode >> 8 != (uint16_t)index))
        return "its entry holds another request's index";
    if (UNLIKELY((uint8_t)index_and_opcode != opcodes[operation]))
        return "its operation is not the test's";
    if (UNLIKELY(be32toh(control->qpn_ds) != (queue_number << 8 | segments)))
        return "it names another queue, or has the wrong number of segments";
    if (UNLIKELY(!(control->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE)))
        return "it asks for no completion";
    return NULL;
}

static inline struct refusal check_memory(const struct request *request,
                                          const struct ring_rights *rights)
{
    uint32_t longest = request->operation == OPERATION_ATOMIC ? ATOMIC_SIZE : MAX_MESSAGE_SIZE;
    uint32_t shortest = request->operation == OPERATION_ATOMIC ? ATOMIC_SIZE : 1;

    if (UNLIKELY(request->length < shortest || request->length > longest))
        return (struct refusal){SYNDROME_LOCAL_LENGTH, "its length is impossible, or it is inline"};
    if (UNLIKELY(request->local_key != rights->local.local_key))
        return (struct refusal){SYNDROME_LOCAL_PROTECTION, "its local key is wrong"};
    if (UNLIKELY(!region_holds(&rights->local, request->local_address, request->length)))
        return (struct refusal){SYNDROME_LOCAL_PROTECTION, "its local address is out of bounds"};
    if (UNLIKELY(request->remote_key != rights->remote.remote_key))
        return (struct refusal){SYNDROME_REMOTE_ACCESS, "its remote key is wrong"};
    if (UNLIKELY(!region_holds(&rights->remote, request->remote_address, request->length)))
        return (struct refusal){SYNDROME_REMOTE_ACCESS, "its remote address is out of bounds"};
    return (struct refusal){SYNDROME_NONE, NULL};
}

/*
 * The GPU has just written these entries, so each is a cache miss. They are fetched into the second
 * level, which can have three times as many misses under way as the first.
 */
static inline void prefetch(const struct entry *entry)
{
    __builtin_prefetch(entry, 0, PREFETCH_LEVEL);
}

/* Inlined apart for writes, which takes the tests of the operation out of their loop. */
__attribute__((always_inline)) static inline unsigned
read_as(enum operation operation, const struct ring *ring, const struct ring_rights *rights,
        uint64_t first, unsigned count, struct request *requests, struct refusal *refusal)
{
    /* Copies, so that the compiler need not reload them after each store to `requests`. */
    const struct ring own = *ring;
    const struct ring_rights allowed = *rights;
    const struct entry *entries = (const struct entry *)own.requests;
    const uint64_t mask = own.entries - 1;
    const uint64_t posted = ring_posted(ring);

    for (unsigned i = 0; i < count; i++) {
        const struct entry *entry = &entries[(first + i) & mask];
        if (first + i + PREFETCH_DISTANCE < posted)
            prefetch(&entries[(first + i + PREFETCH_DISTANCE) & mask]);

        const struct request request = decode(entry, operation);
        const char *malformed =
            check_control(&entry->control, own.queue_number, operation, first + i);
        struct refusal verdict = malformed ? (struct refusal){SYNDROME_LOCAL_QUEUE, malformed}
                                           : check_memory(&request, &allowed);
        if (verdict.syndrome != SYNDROME_NONE) {
            *refusal = verdict;
            return i;
        }
        requests[i] = request;
    }
    return count;
}

unsigned ring_read(const struct ring *ring, const struct ring_rights *rights, uint64_t first,
                   unsigned count, struct request *requests, struct refusal *refusal)
{
    if (rights->operation == OPERATION_WRITE)
        return read_as(OPERATION_WRITE, ring, rights, first, count, requests, refusal);
    return read_as(rights->operation, ring, rights, first, count, requests, refusal);
}

void ring_complete(const struct ring *ring, enum operation operation, uint64_t first, uint64_t end,
                   enum syndrome syndrome)
{
    const struct ring own = *ring;
    const uint64_t about = htobe32((uint32_t)opcodes[operation] << 24 | own.queue_number);
    const uint64_t kind = (uint64_t)(syndrome ? MLX5_CQE_REQ_ERR : MLX5_CQE_REQ) << 4;

    for (uint64_t index = first; index < end; index++) {
        uint8_t *entry = own.completions + (index & (own.entries - 1)) * RING_ENTRY_BYTES;
        uint64_t owner = (index & own.entries) != 0;
        uint64_t tail = about | (uint64_t)htobe16((uint16_t)index) << 32 | (kind | owner) << 56;

        if (UNLIKELY(syndrome))
            ((struct mlx5_err_cqe *)entry)->syndrome = (uint8_t)syndrome;
        /* The poster polls this word, so it goes last and in one piece. */
        __atomic_store_n((uint64_t *)(entry + offsetof(struct mlx5_cqe64, sop_drop_qpn)), tail,
                         __ATOMIC_RELEASE);
    }
}
