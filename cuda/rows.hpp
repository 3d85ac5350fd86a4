// Rows of coordinates on the device.
#ifndef NZ_CUDA_ROWS_HPP
#define NZ_CUDA_ROWS_HPP

#include "lanes.hpp"

#include <cmath>
#include <cstring>

namespace nz {

// This is above every id, and stays so when a row number is added to it.
constexpr uint32_t NO_ID = UINT32_C(1) << 31;

// Their type is not a template argument: each value is read once for a whole warp, so the test
// costs next to nothing, and float and double rows can meet in one kernel.
struct Rows {
    void *data;
    size_t count, dims;
    bool doubles;

    // Rows of doubles are never read as float.
    template <class Real> NZ_DEVICE Real at(size_t row, size_t axis) const {
        const size_t place = row * dims + axis;
        if (sizeof(Real) == sizeof(double) && doubles)
            return static_cast<Real>(static_cast<const double *>(data)[place]);
        return static_cast<const float *>(data)[place];
    }

    NZ_DEVICE void set(size_t row, size_t axis, double value) const {
        if (doubles)
            static_cast<double *>(data)[row * dims + axis] = value;
        else
            static_cast<float *>(data)[row * dims + axis] = static_cast<float>(value);
    }
};

// A caller's points, at their address on the device. They are only read.
inline Rows rows_of(const void *data, const nearz_points &points) {
    return {const_cast<void *>(data), points.count, points.dims, points.type == NEARZ_FLOAT64};
}

inline size_t bytes_of(const Rows &rows) {
    return nz_times(rows.count, rows.dims * (rows.doubles ? sizeof(double) : sizeof(float)));
}

template <class To, class From> NZ_ANYWHERE To same_bits(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

} // namespace nz

#endif
