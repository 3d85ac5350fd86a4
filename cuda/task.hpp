// A search, as the kernels see it.
#ifndef NZ_CUDA_TASK_HPP
#define NZ_CUDA_TASK_HPP

#include "layout/cloud.h"
#include "layout/contract.h"
#include "rows.hpp"

namespace nz {

// Its distance is unrooted.
template <class Real> struct alignas(2 * sizeof(Real)) Neighbour {
    Real distance;
    uint32_t id;
};

template <class Real> NZ_DEVICE bool precedes(Neighbour<Real> a, Neighbour<Real> b) {
    return NZ_PRECEDES(a.distance, a.id, b.distance, b.id);
}

template <class Real> struct Table {
    Real *distances;
    int64_t *ids;
    size_t stride;
    unsigned k;
    uint32_t missing; // the id for a slot with no neighbour
    bool rooted;      // whether write() takes the square root

    NZ_DEVICE void write(size_t row, size_t column, Neighbour<Real> found) const {
        const bool present = found.id < missing;
        const Real distance = rooted ? std::sqrt(found.distance) : found.distance;
        distances[row * stride + column] = present ? distance : static_cast<Real>(INFINITY);
        ids[row * stride + column] = present ? found.id : missing;
    }

    NZ_DEVICE Neighbour<Real> read(size_t row, size_t column) const {
        return {distances[row * stride + column],
                static_cast<uint32_t>(ids[row * stride + column])};
    }
};

template <class Real> struct Task {
    Rows points, queries;
    const uint8_t *mask;
    uint32_t first_self; // the id of the first row's own point, or NO_ID
    Real limit;
    Table<Real> table;
};

} // namespace nz

#endif
