// Puts rows in the order of the Z-curve, and cuts them into leaves. Points and queries both go
// through this.
#ifndef NZ_CUDA_ORDER_HPP
#define NZ_CUDA_ORDER_HPP

#include "entry_points.h"
#include "memory.hpp"
#include "rows.hpp"

namespace nz {

// Runs of consecutive items.
struct Cells {
    size_t count = 0;
    Buffer<uint32_t> starts; // each one's first item, and then the number of items
};

// A cut lies before each item and after the last. It says how coarse a boundary of the curve falls
// there, and is 0 for none.
constexpr uint16_t OUTER_CUT = UINT16_MAX;

// The largest cells of the curve with at most `most` items. Items with no cut between them stay
// together even so.
Cells cut_cells(const uint16_t *cuts, size_t items, unsigned most);

struct Order {
    Buffer<uint32_t> ids; // the row at each position
    Buffer<uint16_t> cuts;
    Cells leaves;
};

struct Extent {
    Buffer<uint64_t> box; // for order_rows()
    bool tiny = false;    // whether squared differences may underflow
};

// Finds the extent of at least one row, and throws if the validator rejects it.
Extent validate_rows(Rows rows, const nz_cuda_validator &validator);

// Leaves have at most `most` rows, or up to NZ_LEAF that share a key.
Order order_rows(Rows rows, Buffer<uint64_t> box, unsigned most);

} // namespace nz

#endif
