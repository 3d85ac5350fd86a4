// The boundary with C: each call chooses its device, ends with its work done, and turns what was
// thrown into a status.
#include "search.hpp"

#include <cstdarg>
#include <cstdio>
#include <utility>

namespace nz {
namespace {

thread_local Failure last_failure;

template <class Work> nearz_status catch_failure(Work work) noexcept {
    try {
        work();
        return NEARZ_OK;
    } catch (const Failure &failure) {
        last_failure = failure;
    } catch (const std::bad_alloc &) {
        last_failure = {NEARZ_ERROR_MEMORY, "out of memory"};
    }
    return last_failure.status;
}

// A negative number stands for the thread's current device.
int resolve_device(int device) {
    const int count = device_count();
    if (device >= count)
        fail(NEARZ_ERROR_DEVICE, "there is no CUDA device %d: the last is %d", device, count - 1);
    return device < 0 ? current_device() : device;
}

// Even after a failure, no kernel is left running that could touch the caller's arrays.
template <class Work> nearz_status on_device(int device, Work work) noexcept {
    return catch_failure([&] {
        const DeviceScope scope(resolve_device(device));
        try {
            work();
            wait();
        } catch (...) {
            catch_failure(wait);
            throw;
        }
    });
}

// Works on the device that holds either array, or else on the current one.
template <class Work>
nearz_status on_device_of(const void *array, const void *other, Work work) noexcept {
    int device = HOST;
    const nearz_status status = catch_failure([&] {
        device = device_of(array);
        device = device == HOST ? device_of(other) : device;
    });
    return status ? status : on_device(device, work);
}

// A garbage collector may free an index or an array at any moment, even while the program captures
// a CUDA graph. Synchronising the device would spoil that capture, so neither function does.
void destroy(Cloud *cloud) {
    catch_failure([&] {
        const DeviceScope scope(cloud->device);
        delete std::exchange(cloud, nullptr);
        if (!stream_is_blocked())
            wait(); // This lets the pool give the memory back.
    });
    delete cloud; // It is still there if the device has failed.
}

void free_array(void *memory) {
    catch_failure([&] {
        const DeviceScope scope(resolve_device(device_of(memory)));
        release_for_caller(memory);
    });
}

nearz_status build(const nearz_points *points, bool tree, nz_cuda_validator validator, int *device,
                   Cloud **result) {
    const auto work = [&] {
        auto cloud = std::make_unique<Cloud>();
        *device = cloud->device = current_device();
        build_cloud(*points, tree, validator, *cloud);
        wait();
        *result = cloud.release();
    };
    return *device < 0 ? on_device_of(points->data, nullptr, work) : on_device(*device, work);
}

nearz_status search_batch(const Cloud *cloud, const nz_cuda_batch *batch) {
    return on_device(cloud->device, [&] { search(*cloud, *batch); });
}

nearz_status copy_rows(const Cloud *cloud, void *to) {
    return on_device(cloud->device, [&] {
        Rows rows = cloud->points;
        const Output output(to, bytes_of(rows), "rows");
        rows.data = output.get();
        if (rows.count)
            copy_points(*cloud, 0, rows);
        output.copy_back();
    });
}

size_t cloud_bytes(const Cloud *cloud) {
    return bytes_of(*cloud);
}

nearz_status allocate_array(int device, size_t bytes, void **memory) {
    return catch_failure([&] {
        const DeviceScope scope(resolve_device(device));
        *memory = bytes ? allocate_for_caller(bytes) : nullptr;
    });
}

nearz_status copy_array(void *to, const void *from, size_t bytes) {
    return on_device_of(to, from, [&] { copy(to, from, bytes); });
}

const char *message() {
    return last_failure.message;
}

const nz_cuda functions = {build,          search_batch, copy_rows,  cloud_bytes, destroy,
                           allocate_array, free_array,   copy_array, message};

} // namespace

// NOLINTNEXTLINE(cert-dcl50-cpp): the compiler checks the format.
void fail(nearz_status status, const char *format, ...) {
    Failure failure = {status, {}};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(failure.message, sizeof failure.message, format, arguments);
    va_end(arguments);
    throw Failure(failure);
}

} // namespace nz

const nz_cuda *const nz_cuda_backend = &nz::functions;
