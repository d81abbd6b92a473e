#include "bench/rdma_route.h"

#include "base/text.h"
#include "gpu/kernel.h"

static void pass_over(struct route *route, const char *consequence, const struct error *why)
{
    char note[sizeof(why->message) + sizeof(why->fix) + 128];

    TEXT_SET(note, "%s: %s.", consequence, why->message);
    if (*why->fix)
        TEXT_APPEND(note, " To change that, %s.", why->fix);
    json_array_append_new(route->notes, json_text(note));
}

static bool requires_gpu(const struct rdma_choices *choices)
{
    return choices->gpu || rdma_chose_kernel(choices) || choices->memory == MEMORY_GPU ||
           choices->peer_memory == MEMORY_GPU;
}

static bool open_gpu(const struct rdma_choices *choices, struct route *route, struct error *error)
{
    struct error why;

    if (!requires_gpu(choices) && route->poster == POSTER_CPU && route->memory == MEMORY_HOST)
        return true;
    route->gpu = gpu_open(choices->gpu, &why);
    if (route->gpu)
        return true;
    if (requires_gpu(choices)) {
        *error = why;
        return false;
    }
    route->poster = POSTER_CPU;
    route->memory = MEMORY_HOST;
    pass_over(route, "No GPU can be used, so the CPU posts from host memory", &why);
    return true;
}

static bool load_kernels(const struct rdma_choices *choices, struct route *route,
                         struct error *error)
{
    struct error why;

    if (route->poster == POSTER_CPU || kernel_module_load(route->gpu, MODULE_POST, &why))
        return true;
    if (rdma_chose_kernel(choices)) {
        *error = why;
        return fail_within(error, "a kernel cannot post");
    }
    route->poster = POSTER_CPU;
    pass_over(route, "A kernel cannot post, so the CPU does", &why);
    return true;
}

static int chosen_or(int choice, int otherwise)
{
    return choice == NOT_CHOSEN ? otherwise : choice;
}

bool route_open(const struct rdma_choices *choices, struct route *route, struct error *error)
{
    *route = (struct route){
        .via = transport_find(choices->via ? choices->via : "local", error),
        .poster = (enum poster_kind)chosen_or(choices->poster, POSTER_GPU),
        .memory = (enum memory_kind)chosen_or(choices->memory, MEMORY_GPU),
        .peer_memory = (enum memory_kind)chosen_or(choices->peer_memory, MEMORY_HOST),
        .notes = json_array(),
    };
    return route->via && open_gpu(choices, route, error) && load_kernels(choices, route, error);
}

void route_close(struct route *route)
{
    gpu_close(route->gpu);
    json_decref(route->notes);
}
