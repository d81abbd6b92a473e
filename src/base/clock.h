/* The monotonic clock, and ways to wait on it. */
#pragma once

#include <sched.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t ns_from_timespec(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec timespec_from_ns(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

static inline double seconds_from_ns(uint64_t ns)
{
    return (double)ns / 1e9;
}

static inline uint64_t ns_from_seconds(double seconds)
{
    return (uint64_t)(seconds * 1e9 + 0.5);
}

static inline uint64_t clock_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return ns_from_timespec(now);
}

static inline uint64_t clock_resolution_ns(void)
{
    struct timespec step;

    clock_getres(CLOCK_MONOTONIC, &step);
    return ns_from_timespec(step);
}

/* A signal ends the nap early. */
static inline void clock_nap(uint64_t ns)
{
    struct timespec length = timespec_from_ns(ns);

    nanosleep(&length, NULL);
}

/*
 * One idle turn of a polling loop. It spins at first, for latency, and then yields, because with
 * more pollers than cores the awaited thread may need this one. Zero *idle_turns on progress.
 */
static inline void idle_turn(unsigned *idle_turns)
{
    if (++*idle_turns % 256 == 0) {
        sched_yield();
        return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
