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

// While this lives, the thread works on that device. Afterwards the thread's CUDA state is what it
// was before, and no other device has been initialised.
class DeviceScope {
  public:
    explicit DeviceScope(int device);
    ~DeviceScope();
    DeviceScope(const DeviceScope &) = delete;
    DeviceScope &operator=(const DeviceScope &) = delete;

  private:
    bool switched = false;
    int saved = 0; // what the implementation has to restore
};

// The device whose memory this is, or HOST.
int device_of(const void *memory);

// The back end's own memory, on the current device. Released memory stays valid for the work that
// is already queued on the one stream.
void *allocate(size_t bytes);
void release(void *memory) noexcept;

// Memory for the caller, who may use it on any stream.
void *allocate_for_caller(size_t bytes);
void release_for_caller(void *memory) noexcept;

// Between any two memories. The host's side may be used as soon as this returns.
void copy(void *to, const void *from, size_t bytes);

// Waits for the back end's work on the current device.
void wait();

// Whether the program is capturing a CUDA graph in a way that any use of our stream would spoil.
bool stream_is_blocked() noexcept;

// A stable sort by the lowest `bits` of the keys.
void sort_pairs(const uint64_t *keys, const uint32_t *values, uint64_t *sorted_keys,
                uint32_t *sorted_values, size_t count, unsigned bits);

// Adds to each value all those before it.
void accumulate(uint64_t *values, size_t count);

} // namespace nz

#endif
