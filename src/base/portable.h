/* For headers that both the C compiler and nvcc read. */
#pragma once

#ifdef __CUDACC__
#define SHARED_INLINE static inline __host__ __device__
#else
#define SHARED_INLINE static inline
#endif
