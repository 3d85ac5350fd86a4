// Arrays on the device.
#ifndef NZ_CUDA_MEMORY_HPP
#define NZ_CUDA_MEMORY_HPP

#include "runtime.hpp"

#include <memory>

namespace nz {

struct Releaser {
    void operator()(void *memory) const noexcept {
        release(memory);
    }
};

template <class T> using Buffer = std::unique_ptr<T, Releaser>;

template <class T> Buffer<T> make_buffer(size_t count) {
    return Buffer<T>(count ? static_cast<T *>(allocate(nz_times(count, sizeof(T)))) : nullptr);
}

template <class T> T fetch(const T *on_device) {
    T value;
    copy(&value, on_device, sizeof value);
    return value;
}

// Whether a caller's array is on the current device rather than the host.
inline bool is_resident(const void *array, const char *what) {
    const int device = device_of(array);
    if (device != HOST && device != current_device())
        fail(NEARZ_ERROR_ARGUMENT, "%s: the array is on CUDA device %d, but the index is on %d",
             what, device, current_device());
    return device != HOST;
}

// A caller's array, or a copy of it if it is on the host.
class Input {
  public:
    Input(const void *array, size_t bytes, const char *what) : given(array) {
        if (!array || !bytes || is_resident(array, what))
            return;
        staged = make_buffer<char>(bytes);
        copy(staged.get(), array, bytes);
    }

    const void *get() const {
        return staged ? staged.get() : given;
    }

  private:
    const void *given;
    Buffer<char> staged;
};

// A caller's array, or a stand-in for it if it is on the host.
class Output {
  public:
    Output(void *array, size_t size, const char *what)
        : given(array), bytes(size),
          staged(make_buffer<char>(is_resident(array, what) ? 0 : size)) {}

    void *get() const {
        return staged ? staged.get() : given;
    }

    void copy_back() const {
        if (staged)
            copy(given, staged.get(), bytes);
    }

  private:
    void *given;
    size_t bytes;
    Buffer<char> staged;
};

} // namespace nz

#endif
