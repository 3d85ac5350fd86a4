// Launches, and what the lanes of a warp do together, on a GPU.
#ifndef NZ_CUDA_LANES_HPP
#define NZ_CUDA_LANES_HPP

#include "runtime.hpp"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#error "nearz needs compute capability 8.0 or later: set CMAKE_CUDA_ARCHITECTURES"
#endif

#define NZ_DEVICE __device__ __forceinline__
#define NZ_ANYWHERE __host__ __device__ __forceinline__
#define NZ_LAMBDA [=] __device__
// Arrays stay in registers only if every loop over them is unrolled.
#define NZ_UNROLLED _Pragma("unroll")

namespace nz {

// Every lane must make each of these calls together. Only sync() orders shared memory.
namespace warp {

constexpr unsigned SIZE = 32;
constexpr unsigned ALL = ~0U;

NZ_DEVICE unsigned lane() {
    return threadIdx.x;
}

NZ_DEVICE void sync() {
    __syncwarp();
}

NZ_DEVICE bool any(bool vote) {
    return __any_sync(ALL, vote);
}

NZ_DEVICE uint32_t either(uint32_t bits) {
    return __reduce_or_sync(ALL, bits);
}

NZ_DEVICE uint32_t least(uint32_t value) {
    return __reduce_min_sync(ALL, value);
}

template <class T> NZ_DEVICE T from_lane(T value, unsigned source) {
    return __shfl_sync(ALL, value, static_cast<int>(source));
}

} // namespace warp

NZ_DEVICE unsigned lowest_bit(uint32_t bits) {
    return __ffs(static_cast<int>(bits)) - 1;
}

NZ_DEVICE unsigned bit_width(uint32_t value) {
    return 32 - __clz(static_cast<int>(value));
}

// An atomic minimum. Most calls change nothing, and reading first keeps them from contending.
NZ_DEVICE void lower_to(uint64_t *least, uint64_t value) {
    if (value < *static_cast<volatile uint64_t *>(least))
        atomicMin(reinterpret_cast<unsigned long long *>(least), value);
}

void check_launch();

constexpr unsigned BLOCK = 256;

template <class Body> __global__ void __launch_bounds__(BLOCK) run_each(size_t count, Body body) {
    const size_t i = static_cast<size_t>(blockIdx.x) * BLOCK + threadIdx.x;
    if (i < count)
        body(i);
}

// Calls body(i) for each i below `count`, in any order.
template <class Body> void for_each(size_t count, Body body) {
    if (!count)
        return;
    run_each<<<static_cast<unsigned>(nz_ceil_div(count, BLOCK)), BLOCK>>>(count, body);
    check_launch();
}

// The assembler rejects launch bounds that ask for more blocks than a multiprocessor can hold.
// Compute capabilities 8.0, 9.0 and 10.0 hold 32, and every other holds at least 16.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 800 && __CUDA_ARCH__ != 900 && __CUDA_ARCH__ != 1000
constexpr unsigned MOST_RESIDENT = 16;
#else
constexpr unsigned MOST_RESIDENT = 32;
#endif

template <class Kernel>
constexpr unsigned RESIDENT_BLOCKS =
    Kernel::RESIDENT < MOST_RESIDENT ? Kernel::RESIDENT : MOST_RESIDENT;

// A block is one warp, so that a slow one holds up no other.
template <class Kernel, class Task>
__global__ void __launch_bounds__(warp::SIZE, RESIDENT_BLOCKS<Kernel>) run_warp(const Task task) {
    __shared__ typename Kernel::Shared shared;
    Kernel::run(task, blockIdx.x, shared);
}

// Calls Kernel::run(task, number, shared) in every lane of `count` warps, at least one.
// Kernel::RESIDENT warps should fit a multiprocessor's registers.
template <class Kernel, class Task> void for_each_warp(size_t count, const Task &task) {
    run_warp<Kernel><<<static_cast<unsigned>(count), warp::SIZE>>>(task);
    check_launch();
}

} // namespace nz

#endif
