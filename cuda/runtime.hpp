// What the back end needs of a device, beside the launches in lanes.hpp. nvidia/ has both for a
// GPU, and tests/cuda/emulated for the host.
//
// All work goes on one stream, in order. Failures are thrown.
#ifndef NZ_CUDA_RUNTIME_HPP
#define NZ_CUDA_RUNTIME_HPP

#include "base/common.h"

#include <nearz/nearz.h>

namespace nz {

struct Failure {
    nearz_status status;
    char message[256];
};

[[noreturn]] void fail(nearz_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

constexpr int HOST = -1;

int device_count();
int current_device();
void set_device(int device);

// The device whose memory this is, or HOST.
int device_of(const void *memory);

// On the current device. Released memory stays valid for the work that is already queued.
void *allocate(size_t bytes);
void release(void *memory) noexcept;

// Between any two memories. The host's side may be used as soon as this returns.
void copy(void *to, const void *from, size_t bytes);

// For the back end's own work, and for everyone's on the current device.
void wait();
void wait_for_all();

// A stable sort by the lowest `bits` of the keys.
void sort_pairs(const uint64_t *keys, const uint32_t *values, uint64_t *sorted_keys,
                uint32_t *sorted_values, size_t count, unsigned bits);

// Adds to each value all those before it.
void accumulate(uint64_t *values, size_t count);

} // namespace nz

#endif
