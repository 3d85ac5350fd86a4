// Tiny distances, with the bits that src/kernels/geometry/refine.h gives them on the CPU.
//
// Where a sum of squares is below the smallest normal number, the differences are magnified and
// summed again. The result is held as a negative number that rises with the distance, so it comes
// before all plain sums. Only a search that has tiny coordinates runs the kernels that do this.
#ifndef NZ_CUDA_REFINE_HPP
#define NZ_CUDA_REFINE_HPP

#include "layout/contract.h"
#include "rows.hpp"

#include <cfloat>

namespace nz {

template <class Real> struct Tiny;

template <> struct Tiny<float> {
    using Bits = uint32_t;
    static constexpr float BELOW = FLT_MIN, ZERO = -FLT_MAX;
    static constexpr float MAGNIFY = NZ_MAGNIFY_32, MOST_MAGNIFIED = NZ_MOST_MAGNIFIED_32;
};

template <> struct Tiny<double> {
    using Bits = uint64_t;
    static constexpr double BELOW = DBL_MIN, ZERO = -DBL_MAX;
    static constexpr double MAGNIFY = NZ_MAGNIFY_64, MOST_MAGNIFIED = NZ_MOST_MAGNIFIED_64;
};

template <class Real> NZ_DEVICE bool is_tiny(Real plain_sum) {
    return plain_sum < Tiny<Real>::BELOW;
}

template <bool MAGNIFIED, class Real> NZ_DEVICE Real difference(Real from, Real to) {
    return MAGNIFIED ? (from - to) * Tiny<Real>::MAGNIFY : from - to;
}

// Turns a magnified sum into its negative form, and back.
template <class Real> NZ_DEVICE Real flip_tiny(Real value) {
    using Bits = typename Tiny<Real>::Bits;
    return same_bits<Real>(same_bits<Bits>(Tiny<Real>::ZERO) - same_bits<Bits>(value));
}

template <class Real> NZ_DEVICE Real refine(Real magnified_sum) {
    return flip_tiny(std::fmin(magnified_sum, Tiny<Real>::MOST_MAGNIFIED));
}

// The distance that is reported for an unrooted one, refined or not.
template <class Real> NZ_DEVICE Real report_refined(Real unrooted) {
    constexpr double SHRINK = 1 / static_cast<double>(Tiny<Real>::MAGNIFY);
    if (unrooted >= 0)
        return std::sqrt(unrooted);
    return static_cast<Real>(std::sqrt(static_cast<double>(flip_tiny(unrooted))) * SHRINK);
}

} // namespace nz

#endif
