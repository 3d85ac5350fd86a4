// Puts rows in the order of the Z-curve, and cuts them into leaves. Points and queries both go
// through this.
#ifndef NZ_CUDA_ORDER_HPP
#define NZ_CUDA_ORDER_HPP

#include "backend.h"
#include "memory.hpp"
#include "rows.hpp"

namespace nz {

struct Order {
    Buffer<uint32_t> ids; // the row at each position
    // Before each position and after the last: how coarse a cut of the curve falls there, or 0.
    Buffer<uint16_t> cuts;
    Buffer<uint32_t> starts; // each leaf's first position, and then the number of rows
    size_t leaves = 0;
};

// Finds the box around at least one row, puts it to the gate, and returns it for order_rows().
Buffer<uint64_t> survey(Rows rows, const nz_cuda_gate &gate);

// Leaves are the largest cells of the curve with at most `most` rows. Rows that share a key stay
// together even so, up to NZ_LEAF of them.
Order order_rows(Rows rows, Buffer<uint64_t> box, unsigned most);

} // namespace nz

#endif
