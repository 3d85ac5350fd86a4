// runtime.hpp on a GPU. The one stream is the legacy default stream: it is the only one that every
// DLPack producer can be asked to wait on, and it follows a C caller's blocking streams by itself.
#include "lanes.hpp"
#include "memory.hpp"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include <map>
#include <mutex>

namespace nz {
namespace {

// A failure also stays behind as the "last error", where the next launch would find it.
void forget_error() {
    (void)cudaGetLastError();
}

const char *cause_of(cudaError_t error) {
    switch (error) {
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
        return "there is no NVIDIA driver, or it is too old for this build";
    case cudaErrorNoDevice:
        return "there is no CUDA device";
    case cudaErrorInitializationError:
        return "CUDA cannot start, as happens in a process forked from one that had used it";
    case cudaErrorNoKernelImageForDevice:
        return "this build has no code for the device; set CMAKE_CUDA_ARCHITECTURES";
    case cudaErrorMemoryAllocation:
        return "the CUDA device is out of memory";
    default:
        return cudaGetErrorString(error);
    }
}

void check(cudaError_t error, const char *step) {
    if (error == cudaSuccess)
        return;
    forget_error();
    fail(error == cudaErrorMemoryAllocation ? NEARZ_ERROR_MEMORY : NEARZ_ERROR_DEVICE,
         "%s (%s while %s)", cause_of(error), cudaGetErrorName(error), step);
}

// Mapping fresh memory takes longer than a search, so a pool keeps some between calls. It is a pool
// of our own, since the default one's settings belong to the program.
cudaMemPool_t make_pool(int device) {
    constexpr size_t KEPT_SHARE = 8;
    size_t available = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&available, &total), "measuring memory");
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &properties), "making a memory pool");
    uint64_t kept = total / KEPT_SHARE;
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept),
          "making a memory pool");
    return pool;
}

cudaMemPool_t current_pool() {
    static std::mutex lock;
    static auto *pools = new std::map<int, cudaMemPool_t>; // Threads may outlive static objects.
    const int device = current_device();
    const std::lock_guard<std::mutex> held(lock);
    cudaMemPool_t &pool = (*pools)[device];
    if (!pool)
        pool = make_pool(device);
    return pool;
}

// CUB's algorithms are called twice: first without scratch memory, to learn how much they need.
template <class Algorithm> void with_scratch(const char *step, Algorithm algorithm) {
    size_t bytes = 0;
    check(algorithm(nullptr, bytes), step);
    const Buffer<char> scratch = make_buffer<char>(nz_max(bytes, 1));
    check(algorithm(scratch.get(), bytes), step);
}

} // namespace

int device_count() {
    int count = 0;
    check(cudaGetDeviceCount(&count), "looking for a device");
    return count;
}

int current_device() {
    int device = 0;
    check(cudaGetDevice(&device), "looking for a device");
    return device;
}

void set_device(int device) {
    check(cudaSetDevice(device), "choosing a device");
}

int device_of(const void *memory) {
    if (!memory)
        return HOST;
    cudaPointerAttributes attributes = {};
    check(cudaPointerGetAttributes(&attributes, memory), "locating an array");
    const bool resident =
        attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
    return resident ? attributes.device : HOST;
}

void *allocate(size_t bytes) {
    void *memory = nullptr;
    check(bytes > PTRDIFF_MAX
              ? cudaErrorMemoryAllocation
              : cudaMallocFromPoolAsync(&memory, bytes, current_pool(), cudaStreamLegacy),
          "allocating");
    return memory;
}

// This fails only once the device has, which the next call reports, or as the process ends.
void release(void *memory) noexcept {
    if (cudaFreeAsync(memory, cudaStreamLegacy) != cudaSuccess)
        forget_error();
}

void copy(void *to, const void *from, size_t bytes) {
    check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copying");
}

void wait() {
    check(cudaStreamSynchronize(cudaStreamLegacy), "running kernels");
}

void wait_for_all() {
    check(cudaDeviceSynchronize(), "waiting for the device");
}

void check_launch() {
    check(cudaGetLastError(), "launching a kernel");
}

void sort_pairs(const uint64_t *keys, const uint32_t *values, uint64_t *sorted_keys,
                uint32_t *sorted_values, size_t count, unsigned bits) {
    with_scratch("sorting", [&](void *scratch, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, values,
                                               sorted_values, static_cast<uint32_t>(count), 0,
                                               static_cast<int>(bits), cudaStreamLegacy);
    });
}

void accumulate(uint64_t *values, size_t count) {
    with_scratch("summing", [&](void *scratch, size_t &bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, values, values,
                                             static_cast<uint32_t>(count), cudaStreamLegacy);
    });
}

} // namespace nz
