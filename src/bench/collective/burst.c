#include "bench/collective/burst.h"

#include <sched.h>

/* The collective that is timed, or the barrier. */
struct call {
    struct collective_case test;
    struct case_layout layout;
    uint8_t *input, *output;
};

static cuda_stream stream_of(const struct burst *burst)
{
    return burst->data->buffer.gpu->stream;
}

bool burst_join(struct burst *burst, const struct nccl_id *id, struct error *error)
{
    const struct case_layout *layout = &burst->data->layout;
    const char *doing = "creating an event";

    return buffer_create(&burst->token, MEMORY_GPU, burst->data->buffer.gpu,
                         2 * sizeof(uint64_t) * layout->ranks, error) &&
           cuda_check(cuda.event_create(&burst->start, 0), doing, error) &&
           cuda_check(cuda.event_create(&burst->end, 0), doing, error) &&
           nccl_check(nccl.join(&burst->communicator, (int)layout->ranks, *id, (int)layout->rank),
                      "joining the other ranks", error);
}

static nccl_status send_and_receive(const struct burst *burst, const uint8_t *input, unsigned to,
                                    uint8_t *output, unsigned from, size_t count)
{
    const enum nccl_type type = burst->data->test.type;
    const nccl_status status =
        nccl.send(input, count, type, (int)to, burst->communicator, stream_of(burst));

    return status == NCCL_OK
               ? nccl.receive(output, count, type, (int)from, burst->communicator, stream_of(burst))
               : status;
}

static nccl_status exchange(const struct burst *burst, const struct call *call)
{
    const size_t bytes = format_of(call->test.type).bytes;
    nccl_status status = nccl.group_start();

    for (struct exchange each = {0};
         status == NCCL_OK && case_next_exchange(&call->test, &call->layout, &each);)
        if (each.count > 0)
            status = send_and_receive(burst, call->input + each.first * bytes, each.to,
                                      call->output + each.first * bytes, each.from, each.count);
    return status == NCCL_OK ? nccl.group_end() : status;
}

/* In each step, two ranks swap all the parts that they hold so far. */
static nccl_status exchange_in_pairs(const struct burst *burst, const struct call *call)
{
    const struct case_layout *layout = &call->layout;
    const size_t bytes = layout->count * format_of(call->test.type).bytes;
    nccl_status status = NCCL_OK;

    for (unsigned held = 1; status == NCCL_OK && held < layout->ranks; held *= 2) {
        const unsigned peer = layout->rank ^ held, first = layout->rank / held * held;
        status = nccl.group_start();
        if (status == NCCL_OK)
            status =
                send_and_receive(burst, call->output + first * bytes, peer,
                                 call->output + (first ^ held) * bytes, peer, held * layout->count);
        if (status == NCCL_OK)
            status = nccl.group_end();
    }
    return status;
}

static bool copy_own_part(const struct burst *burst, const struct call *call, struct error *error)
{
    const size_t bytes = call->layout.count * format_of(call->test.type).bytes;
    const uint8_t *own = call->output + call->layout.rank * bytes;

    return own == call->input ||
           cuda_check(cuda.copy(address_of(own), address_of(call->input), bytes, stream_of(burst)),
                      "copying a rank's own part", error);
}

/* A part to the root from every rank, or from the root to every rank. */
static nccl_status exchange_with_root(const struct burst *burst, const struct call *call)
{
    const enum nccl_type type = call->test.type;
    const struct case_layout *layout = &call->layout;
    const size_t count = layout->count, bytes = count * format_of(type).bytes;
    const bool gathers = call->test.op == GATHER;
    const unsigned at_root = layout->rank == ROOT_RANK ? layout->ranks : 0;
    nccl_status status = nccl.group_start();

    for (unsigned i = 0; status == NCCL_OK && i < (gathers ? 1 : at_root); i++)
        status = nccl.send(call->input + i * bytes, count, type, gathers ? ROOT_RANK : (int)i,
                           burst->communicator, stream_of(burst));
    for (unsigned i = 0; status == NCCL_OK && i < (gathers ? at_root : 1); i++)
        status = nccl.receive(call->output + i * bytes, count, type, gathers ? (int)i : ROOT_RANK,
                              burst->communicator, stream_of(burst));
    return status == NCCL_OK ? nccl.group_end() : status;
}

static nccl_status call_nccl(const struct burst *burst, const struct call *call)
{
    const void *input = call->input;
    void *output = call->output;
    const size_t count = call->layout.count;
    const enum nccl_type type = call->test.type;
    nccl_communicator communicator = burst->communicator;
    cuda_stream stream = stream_of(burst);

    switch (call->test.op) {
    case ALL_REDUCE:
        return nccl.all_reduce(input, output, count, type, NCCL_SUM, communicator, stream);
    case ALL_GATHER:
        return nccl.all_gather(input, output, count, type, communicator, stream);
    case REDUCE_SCATTER:
        return nccl.reduce_scatter(input, output, count, type, NCCL_SUM, communicator, stream);
    case BROADCAST:
        return nccl.broadcast(input, output, count, type, ROOT_RANK, communicator, stream);
    case REDUCE:
        return nccl.reduce(input, output, count, type, NCCL_SUM, ROOT_RANK, communicator, stream);
    case GATHER:
    case SCATTER:
        return exchange_with_root(burst, call);
    case HYPERCUBE:
        return exchange_in_pairs(burst, call);
    default:
        return exchange(burst, call);
    }
}

static bool queue_one(const struct burst *burst, const struct call *call, struct error *error)
{
    return (call->test.op != HYPERCUBE || copy_own_part(burst, call, error)) &&
           nccl_check(call_nccl(burst, call), collective_op_names[burst->data->test.op], error);
}

static bool queue(const struct burst *burst, uint64_t count, struct error *error)
{
    const struct collective_data *data = burst->data;
    uint8_t *buffer = pointer_from(data->buffer.address);
    const struct call call = {data->test, data->layout, buffer + data->layout.input.offset,
                              buffer + data->layout.output.offset};
    bool ok = true;

    for (uint64_t i = 0; ok && i < count; i++)
        ok = queue_one(burst, &call, error);
    return ok;
}

/* It yields at every turn, since a launcher may have put NCCL's own threads on the same core. */
static bool drain(const struct burst *burst, struct error *error)
{
    const char *doing = collective_op_names[burst->data->test.op];
    nccl_status late = NCCL_OK;
    cuda_status status;

    while ((status = cuda.stream_query(stream_of(burst))) == CUDA_NOT_READY) {
        if (!nccl_check(nccl.late_error(burst->communicator, &late), doing, error) ||
            !nccl_check(late, doing, error))
            return false;
        sched_yield();
    }
    return cuda_check(status, doing, error);
}

static bool await(const struct burst *burst, struct error *error)
{
    burst->progress.tell(burst->progress.self);
    return drain(burst, error);
}

/*
 * A collective in which every rank hears from every other is its own barrier. An all-reduce might
 * make connections of its own, or be ruled out by NCCL_ALGO.
 */
static bool queue_barrier(const struct burst *burst, struct error *error)
{
    const struct collective_case *test = &burst->data->test;
    uint8_t *token = pointer_from(burst->token.address);
    struct call call = {*test, burst->data->layout, token, token + burst->token.size / 2};

    call.layout.count = 1;
    if (!case_has_parts(test) || test->op == GATHER || test->op == SCATTER)
        call.test.op = ALL_REDUCE;
    else if (test->op == ALL_TO_ALL_V)
        call.test.op = ALL_TO_ALL;
    return queue_one(burst, &call, error);
}

static bool queue_blocking(const struct burst *burst, struct burst_order order, struct error *error)
{
    const bool meets = order.blocking == BLOCK_AND_MEET && burst->data->layout.ranks > 1;
    bool ok = true;

    for (uint64_t i = 0; ok && i < order.count; i++)
        ok = queue(burst, 1, error) && drain(burst, error) &&
             (!meets || (queue_barrier(burst, error) && drain(burst, error)));
    return ok;
}

static bool launch(const struct burst *burst, struct burst_order order, cuda_graph_instance graph,
                   struct error *error)
{
    bool ok = true;

    if (!graph)
        return order.blocking ? queue_blocking(burst, order, error)
                              : queue(burst, order.count, error);
    for (uint64_t i = 0; ok && i < MAX(order.launches, 1); i++)
        ok = cuda_check(cuda.graph_launch(graph, stream_of(burst)), "timing collectives", error);
    return ok;
}

static bool capture(const struct burst *burst, uint64_t count, cuda_graph_instance *instance,
                    struct error *error)
{
    const char *doing = "capturing a graph";
    cuda_stream stream = stream_of(burst);
    cuda_graph graph;

    /* NCCL's threads may allocate meanwhile, which the global mode forbids. */
    return cuda_check(cuda.capture_begin(stream, CUDA_CAPTURE_THIS_THREAD), doing, error) &&
           queue(burst, count, error) &&
           cuda_check(cuda.capture_end(stream, &graph), doing, error) &&
           cuda_check(cuda.graph_instantiate(instance, graph, 0), doing, error) &&
           cuda_check(cuda.graph_destroy(graph), doing, error) &&
           cuda_check(cuda.graph_upload(*instance, stream), doing, error);
}

bool burst_run(struct burst *burst, struct burst_order order, double *seconds, struct error *error)
{
    const char *doing = "timing collectives";
    cuda_stream stream = stream_of(burst);
    cuda_graph_instance graph = NULL;
    float ms = 0;
    const bool ok = (!burst->data->test.graph || capture(burst, order.count, &graph, error)) &&
                    queue_barrier(burst, error) && await(burst, error) &&
                    cuda_check(cuda.event_record(burst->start, stream), doing, error) &&
                    launch(burst, order, graph, error) &&
                    cuda_check(cuda.event_record(burst->end, stream), doing, error) &&
                    await(burst, error) &&
                    cuda_check(cuda.event_elapsed(&ms, burst->start, burst->end), doing, error);

    *seconds = (double)ms / 1e3;
    return ok && (!graph || cuda_check(cuda.graph_release(graph), doing, error));
}
