// runtime.hpp on a GPU. The one stream is the legacy default stream: it is the only one that every
// DLPack producer can be asked to wait on, and it follows a C caller's blocking streams by itself.
#include "lanes.hpp"
#include "memory.hpp"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cudaTypedefs.h>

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

void check(CUresult result, const char *step) {
    if (result != CUDA_SUCCESS)
        fail(result == CUDA_ERROR_OUT_OF_MEMORY ? NEARZ_ERROR_MEMORY : NEARZ_ERROR_DEVICE,
             "the CUDA driver failed with error %d while %s", static_cast<int>(result), step);
}

// Going through the runtime saves linking to the driver, which a machine without a GPU lacks.
template <class Function> Function driver_function(const char *name) {
    void *address = nullptr;
#if CUDART_VERSION >= 12050
    check(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault), "starting");
#else
    check(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault), "starting");
#endif
    if (!address)
        fail(NEARZ_ERROR_DEVICE, "the NVIDIA driver has no %s", name);
    return reinterpret_cast<Function>(address);
}

// The runtime's own ways to restore a device and to locate a pointer both create a context on the
// thread's current device. That would take hundreds of megabytes of a GPU that is not being used.
struct Driver {
    PFN_cuDeviceGet_v2000 get_device = driver_function<PFN_cuDeviceGet_v2000>("cuDeviceGet");
    PFN_cuDevicePrimaryCtxRetain_v7000 retain_context =
        driver_function<PFN_cuDevicePrimaryCtxRetain_v7000>("cuDevicePrimaryCtxRetain");
    PFN_cuCtxPushCurrent_v4000 push_context =
        driver_function<PFN_cuCtxPushCurrent_v4000>("cuCtxPushCurrent");
    PFN_cuCtxPopCurrent_v4000 pop_context =
        driver_function<PFN_cuCtxPopCurrent_v4000>("cuCtxPopCurrent");
    PFN_cuPointerGetAttributes_v7000 describe_pointer =
        driver_function<PFN_cuPointerGetAttributes_v7000>("cuPointerGetAttributes");
};

const Driver &driver() {
    static const Driver functions = (device_count(), Driver()); // Counting starts the driver.
    return functions;
}

// Makes one value for each device, on first use. They are never destroyed, because threads may
// outlive static objects.
template <class Value> Value once_per_device(int device, Value (*make)(int device)) {
    static std::mutex lock;
    static auto *values = new std::map<int, Value>;
    const std::lock_guard<std::mutex> held(lock);
    const auto found = values->find(device);
    return (found != values->end() ? found : values->emplace(device, make(device)).first)->second;
}

CUcontext primary_context(int number) {
    CUdevice device = 0;
    CUcontext context = nullptr;
    check(driver().get_device(&device, number), "choosing a device");
    check(driver().retain_context(&context, device), "choosing a device");
    return context;
}

// Mapping fresh memory takes longer than a search, so a pool keeps some between calls. It is a pool
// of our own, since the default one's settings belong to the program.
struct Pool {
    cudaMemPool_t handle; // null where there are no pools, as on some virtual GPUs
    size_t spare_bytes;   // to keep, beyond those in use
};

Pool make_pool(int device) {
    const char *step = "making a memory pool";
    int supported = 0;
    check(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, device), step);
    if (!supported)
        return {nullptr, 0};
    size_t available = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&available, &total), step);
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    Pool pool = {nullptr, total / 8};
    check(cudaMemPoolCreate(&pool.handle, &properties), step);
    // The release threshold counts memory in use too, so a large index would leave no room for
    // scratch. wait() trims the pool instead.
    uint64_t never = UINT64_MAX;
    check(cudaMemPoolSetAttribute(pool.handle, cudaMemPoolAttrReleaseThreshold, &never), step);
    return pool;
}

Pool current_pool() {
    return once_per_device(current_device(), make_pool);
}

void check_size(size_t bytes) {
    check(bytes > PTRDIFF_MAX ? cudaErrorMemoryAllocation : cudaSuccess, "allocating");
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

// In the relaxed capture mode, allocating and freeing do not spoil a graph that is being captured.
DeviceScope::DeviceScope(int device) {
    forget_error(); // An error from before this call must not be blamed on our next launch.
    if (device != current_device()) {
        check(driver().push_context(once_per_device(device, primary_context)), "choosing a device");
        switched = true;
    }
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    (void)cudaThreadExchangeStreamCaptureMode(&mode); // If it fails, so will the work.
    saved = mode;
}

DeviceScope::~DeviceScope() {
    auto mode = static_cast<cudaStreamCaptureMode>(saved);
    (void)cudaThreadExchangeStreamCaptureMode(&mode);
    CUcontext ours = nullptr;
    if (switched)
        (void)driver().pop_context(&ours);
}

// The driver leaves the values at 0 for memory that it does not know.
int device_of(const void *memory) {
    if (!memory)
        return HOST;
    unsigned type = 0;
    unsigned managed = 0;
    int device = 0;
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *values[] = {&type, &managed, &device};
    check(driver().describe_pointer(3, names, values, reinterpret_cast<CUdeviceptr>(memory)),
          "locating an array");
    return type == CU_MEMORYTYPE_DEVICE || managed ? device : HOST;
}

void *allocate(size_t bytes) {
    const Pool pool = current_pool();
    if (!pool.handle)
        return allocate_for_caller(bytes);
    void *memory = nullptr;
    check_size(bytes);
    check(cudaMallocFromPoolAsync(&memory, bytes, pool.handle, cudaStreamLegacy), "allocating");
    return memory;
}

// Every call ends with its work done, so while the stream is blocked none is queued on it.
void release(void *memory) noexcept {
    try {
        if (!current_pool().handle || stream_is_blocked())
            release_for_caller(memory);
        else
            check(cudaFreeAsync(memory, cudaStreamLegacy), "freeing");
    } catch (...) {
        // The device has failed, which the next call reports, or the process is ending.
    }
}

// A pool would hand freed memory out again at once, while other streams may still be reading it.
void *allocate_for_caller(size_t bytes) {
    void *memory = nullptr;
    check_size(bytes);
    check(cudaMalloc(&memory, bytes), "allocating");
    return memory;
}

void release_for_caller(void *memory) noexcept {
    if (cudaFree(memory) != cudaSuccess)
        forget_error();
}

void copy(void *to, const void *from, size_t bytes) {
    check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copying");
}

void wait() {
    check(cudaStreamSynchronize(cudaStreamLegacy), "running kernels");
    const Pool pool = current_pool();
    if (!pool.handle)
        return;
    const char *step = "trimming the memory pool";
    uint64_t used = 0;
    check(cudaMemPoolGetAttribute(pool.handle, cudaMemPoolAttrUsedMemCurrent, &used), step);
    check(cudaMemPoolTrimTo(pool.handle, used + pool.spare_bytes), step);
}

// The legacy stream is unusable while a blocking stream is captured. Asking does no harm.
bool stream_is_blocked() noexcept {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    const cudaError_t error = cudaStreamIsCapturing(cudaStreamLegacy, &status);
    if (error != cudaSuccess)
        forget_error();
    return error == cudaErrorStreamCaptureImplicit;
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
