// The boundary with C: each call chooses its device, ends with its work done, and turns what was
// thrown into a status.
#include "search.hpp"

#include <cstdarg>
#include <cstdio>
#include <utility>

namespace nz {
namespace {

thread_local Failure last_failure;

template <class Work> nearz_status attempt(Work work) noexcept {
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

// A negative device is the thread's current one, which it gets back afterwards. Even after a
// failure, no kernel is left to touch the caller's arrays.
template <class Work> nearz_status on_device(int device, Work work) noexcept {
    int before = HOST;
    const nearz_status status = attempt([&] {
        const int count = device_count();
        if (device >= count)
            fail(NEARZ_ERROR_DEVICE, "there is no CUDA device %d: the last is %d", device,
                 count - 1);
        before = current_device();
        if (device >= 0 && device != before)
            set_device(device);
        work();
        wait();
    });
    const Failure cause = last_failure;
    if (status && before != HOST)
        attempt(wait);
    if (before != HOST && device >= 0 && device != before)
        attempt([&] { set_device(before); });
    last_failure = cause;
    return status;
}

// On the device that holds either array, if any does.
template <class Work>
nearz_status beside(const void *array, const void *other, Work work) noexcept {
    int device = HOST;
    const nearz_status status = attempt([&] {
        device = device_of(array);
        device = device == HOST ? device_of(other) : device;
    });
    return status ? status : on_device(device, work);
}

void destroy(Cloud *cloud) {
    on_device(cloud->device, [&] { delete std::exchange(cloud, nullptr); });
    delete cloud; // if the device is lost
}

nearz_status build(const nearz_points *points, bool tree, nz_cuda_gate gate, int *device,
                   Cloud **result) {
    const auto work = [&] {
        auto cloud = std::make_unique<Cloud>();
        *device = cloud->device = current_device();
        build_cloud(*points, tree, gate, *cloud);
        wait();
        *result = cloud.release();
    };
    return *device < 0 ? beside(points->data, nullptr, work) : on_device(*device, work);
}

nearz_status search_block(const Cloud *cloud, const nz_cuda_job *job) {
    return on_device(cloud->device, [&] { search(*cloud, *job); });
}

nearz_status copy_rows(const Cloud *cloud, void *to) {
    return on_device(cloud->device, [&] {
        Rows rows = cloud->points;
        const Output output(to, bytes_of(rows), "rows");
        rows.data = output.get();
        if (rows.count)
            copy_points(*cloud, 0, rows);
        output.deliver();
    });
}

size_t cloud_bytes(const Cloud *cloud) {
    return bytes_of(*cloud);
}

nearz_status allocate_array(int device, size_t bytes, void **memory) {
    return on_device(device, [&] {
        Buffer<char> array = make_buffer<char>(bytes);
        wait();
        *memory = array.release();
    });
}

// The pool would hand the memory out again at once, though other streams may still be reading it.
void free_array(void *memory) {
    beside(memory, nullptr, [&] {
        const Buffer<void> array(memory);
        wait_for_all();
    });
}

nearz_status copy_array(void *to, const void *from, size_t bytes) {
    return beside(to, from, [&] { copy(to, from, bytes); });
}

const char *message() {
    return last_failure.message;
}

const nz_cuda functions = {build,          search_block, copy_rows,  cloud_bytes, destroy,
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
