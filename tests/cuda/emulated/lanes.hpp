// cuda/nvidia/lanes.hpp on the host, so that the very same kernels run without a GPU.
#ifndef TEST_EMULATED_LANES_HPP
#define TEST_EMULATED_LANES_HPP

#include "runtime.hpp"

#include <cstring>
#include <functional>

#define NZ_DEVICE inline
#define NZ_ANYWHERE inline
#define NZ_LAMBDA [=]
#define NZ_UNROLLED

namespace nz {
namespace warp {

constexpr unsigned SIZE = 32;

struct Barrier {
    uint64_t values[SIZE];
    uint64_t either, least;
};

// Returns once all lanes have come. The test ends if they are not all at the same line.
const Barrier &barrier_at(uint64_t value, int line);

// Runs each lane on a stack of its own, one at a time, from barrier to barrier.
void run(const std::function<void()> &body, bool backwards);

unsigned lane();

inline void sync(int line = __builtin_LINE()) {
    barrier_at(0, line);
}

inline bool any(bool vote, int line = __builtin_LINE()) {
    return barrier_at(vote, line).either;
}

inline uint32_t either(uint32_t bits, int line = __builtin_LINE()) {
    return static_cast<uint32_t>(barrier_at(bits, line).either);
}

inline uint32_t least(uint32_t value, int line = __builtin_LINE()) {
    return static_cast<uint32_t>(barrier_at(value, line).least);
}

template <class T> T from_lane(T value, unsigned source, int line = __builtin_LINE()) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    memcpy(&value, &barrier_at(bits, line).values[source], sizeof value);
    return value;
}

} // namespace warp

inline unsigned lowest_bit(uint32_t bits) {
    return nz_lowest_bit(bits);
}

inline unsigned bit_width(uint32_t value) {
    return nz_bit_width(value);
}

inline void lower_to(uint64_t *least, uint64_t value) {
    *least = value < *least ? value : *least;
}

// Calls the body for each number below `count`, out of order, with the device's memory open.
void launch(size_t count, const std::function<void(size_t)> &body);

[[noreturn]] void crash(const char *reason);

template <class Body> void for_each(size_t count, Body body) {
    if (count)
        launch(count, body);
}

template <class Kernel, class Task> void for_each_warp(size_t count, const Task &task) {
    launch(count, [&](size_t number) {
        // Zeros would be the best of neighbours, and all ones are NaN.
        typename Kernel::Shared shared;
        memset(&shared, number % 3 ? 0 : 0xff, sizeof shared);
        warp::run([&] { Kernel::run(task, number, shared); }, number % 2);
    });
}

} // namespace nz

#endif
