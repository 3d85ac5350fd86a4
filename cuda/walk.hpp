// One warp searches the tree for a packet of neighbouring queries, one in each lane. All lanes go
// to a node if any of them can still gain from it.
//
// Coordinates are padded with zeros to D axes, which changes no bit of a distance.
#ifndef NZ_CUDA_WALK_HPP
#define NZ_CUDA_WALK_HPP

#include "best.hpp"

namespace nz {

template <class Real> struct TreeTask : Task<Real> {
    const uint32_t *ids;
    const nz_node *nodes;
    Rows boxes;
    nz_family top;

    // As in the queries' Order.
    const uint32_t *packet_starts, *query_rows;
    bool queries_in_order;
};

template <class Real, unsigned D, bool REFINES> class Walk {
  public:
    struct alignas(16) Point {
        Real at[D];
        uint32_t id;
    };

    struct alignas(16) Child {
        Real low[D];
        uint32_t least_id;
        Real high[D];
    };

    struct Shared {
        Point leaf[NZ_LEAF];
        Child family[NZ_FANOUT];
        nz_node nodes[NZ_FANOUT];
    };

    NZ_DEVICE Walk(const TreeTask<Real> &tree, Shared &memory, size_t query_row)
        : task(tree), shared(memory) {
        load(task.queries, query_row, 0, query);
    }

    NZ_DEVICE void restart() {
        depth = pending = 0;
        defer(task.top, all_of(task.top));
    }

    NZ_DEVICE unsigned next_tile(Neighbour<Real> worst) {
        while (pending || depth) {
            if (!pending) {
                resume(worst);
                continue;
            }
            const unsigned child = choose_child(worst);
            pending &= ~(1U << child);
            if (!warp::any(precedes(bound(query, child), worst)))
                continue;
            const nz_node node = shared.nodes[child];
            if (nz_is_leaf(&node)) {
                stage_leaf(node);
                return node.count;
            }
            if (pending)
                defer(family, pending);
            defer(node.children, all_of(node.children));
            pending = 0;
        }
        return 0;
    }

    NZ_DEVICE Neighbour<Real> candidate(unsigned i) const {
        const Point point = shared.leaf[i];
        return {measure(query, point.at), point.id};
    }

  private:
    static NZ_DEVICE uint32_t all_of(nz_family children) {
        return (1U << nz_family_size(children)) - 1;
    }

    template <bool MAGNIFIED>
    static NZ_DEVICE Real sum_of_squares(const Real (&from)[D], const Real (&to)[D]) {
        Real sum = -0.0;
        NZ_UNROLLED
        for (unsigned axis = 0; axis < D; axis++)
            sum = NZ_ADD_SQUARE(sum, difference<MAGNIFIED>(from[axis], to[axis]));
        return sum;
    }

    static NZ_DEVICE Real measure(const Real (&from)[D], const Real (&to)[D]) {
        const Real sum = sum_of_squares<false>(from, to);
        return REFINES && is_tiny(sum) ? refine(sum_of_squares<true>(from, to)) : sum;
    }

    // A lower bound on the neighbours in a child. The nearest place in its box is measured just as
    // a point is, and rounding is monotone.
    NZ_DEVICE Neighbour<Real> bound(const Real (&from)[D], unsigned number) const {
        const Child child = shared.family[number];
        Real nearest[D];
        NZ_UNROLLED
        for (unsigned axis = 0; axis < D; axis++)
            nearest[axis] = std::fmin(std::fmax(from[axis], child.low[axis]), child.high[axis]);
        return {measure(from, nearest), child.least_id};
    }

    NZ_DEVICE void load(const Rows &rows, size_t row, size_t column, Real (&to)[D]) const {
        NZ_UNROLLED
        for (unsigned axis = 0; axis < D; axis++)
            to[axis] = axis < task.points.dims ? rows.at<Real>(row, column + axis) : 0;
    }

    // Lane i holds entry i of the stack, which has at most one for each level.
    NZ_DEVICE void defer(nz_family children, uint32_t unvisited) {
        if (warp::lane() == depth++) {
            deferred_family = children;
            deferred_pending = unvisited;
        }
    }

    // Takes a family off the stack, and drops the children that no lane needs.
    NZ_DEVICE void resume(Neighbour<Real> worst) {
        family = warp::from_lane(deferred_family, --depth);
        uint32_t unvisited = warp::from_lane(deferred_pending, depth);
        const unsigned lane = warp::lane();
        warp::sync();
        if (unvisited >> lane & 1) {
            const size_t number = nz_family_first(family) + lane;
            const nz_node node = task.nodes[number];
            Child child;
            load(task.boxes, number, 0, child.low);
            load(task.boxes, number, task.points.dims, child.high);
            child.least_id = node.least_id;
            shared.family[lane] = child;
            shared.nodes[lane] = node;
        }
        warp::sync();
        uint32_t needed = 0;
        for (; unvisited; unvisited &= unvisited - 1) {
            const unsigned child = lowest_bit(unvisited);
            needed |= uint32_t{precedes(bound(query, child), worst)} << child;
        }
        pending = warp::either(needed);
    }

    // The nearest child for the lane whose limit is the largest. A packet's queries may lie far
    // apart, and no one order of children would then suit them all.
    NZ_DEVICE unsigned choose_child(Neighbour<Real> worst) const {
        if (!(pending & (pending - 1)))
            return lowest_bit(pending);
        const unsigned lane = warp::lane();
        const unsigned leader = first_lane(~high_bits(worst.distance));
        Real from[D];
        NZ_UNROLLED
        for (unsigned axis = 0; axis < D; axis++)
            from[axis] = warp::from_lane(query[axis], leader);
        // Lane i stands for child i.
        bool eligible = pending >> lane & 1;
        const Neighbour<Real> own = bound(from, eligible ? lane : lowest_bit(pending));
        eligible = is_least(eligible, high_bits(own.distance));
        if constexpr (sizeof(Real) == sizeof(uint64_t))
            eligible = is_least(eligible, static_cast<uint32_t>(ordered_bits(own.distance)));
        return first_lane(eligible ? own.id : UINT32_MAX);
    }

    using Bits = typename Tiny<Real>::Bits;

    // An integer that orders as the distance does. Only refined distances can be negative.
    static NZ_DEVICE Bits ordered_bits(Real distance) {
        constexpr Bits SIGN = Bits{1} << (8 * sizeof(Bits) - 1);
        const auto bits = same_bits<Bits>(distance);
        if (!REFINES)
            return bits;
        return bits & SIGN ? ~bits : bits | SIGN;
    }

    static NZ_DEVICE uint32_t high_bits(Real distance) {
        return static_cast<uint32_t>(ordered_bits(distance) >> (8 * sizeof(Bits) - 32));
    }

    static NZ_DEVICE bool is_least(bool eligible, uint32_t value) {
        return warp::least(eligible ? value : UINT32_MAX) == value && eligible;
    }

    // A lane with the least value, leaving aside the values' five lowest bits.
    static NZ_DEVICE unsigned first_lane(uint32_t value) {
        return warp::least(value / warp::SIZE * warp::SIZE + warp::lane()) % warp::SIZE;
    }

    NZ_DEVICE void stage_leaf(const nz_node &leaf) {
        const unsigned lane = warp::lane();
        const size_t place = leaf.begin + nz_min(lane, leaf.count - 1);
        Point point;
        load(task.points, place, 0, point.at);
        point.id = task.ids[place];
        if (lane >= leaf.count || (task.mask && !task.mask[point.id]))
            point.at[0] = INFINITY;
        warp::sync();
        shared.leaf[lane] = point;
        warp::sync();
    }

    const TreeTask<Real> &task;
    Shared &shared;
    Real query[D];
    // The family in shared memory, and a bit for each child still to visit.
    nz_family family = 0;
    uint32_t pending = 0;
    unsigned depth = 0;
    nz_family deferred_family = 0;
    uint32_t deferred_pending = 0;
};

template <class Real, unsigned D, unsigned K, bool REFINES = false> struct TreeKernel {
    static_assert(NZ_LEAF == warp::SIZE);
    // More resident warps hide more latency, but leave each fewer registers for its neighbours.
    static constexpr unsigned RESIDENT = (K == FEW_SLOTS ? 96 : 64) / sizeof(Real);

    struct Shared {
        typename Best<Real, K>::Shared best;
        typename Walk<Real, D, REFINES>::Shared walk;
    };

    static NZ_DEVICE void run(const TreeTask<Real> &task, size_t packet, Shared &shared) {
        const uint32_t begin = task.packet_starts[packet];
        const uint32_t size = task.packet_starts[packet + 1] - begin;
        const size_t place = begin + nz_min(warp::lane(), size - 1);
        const uint32_t row = task.query_rows[place];
        Walk<Real, D, REFINES> walk(task, shared.walk, task.queries_in_order ? place : row);
        Best<Real, K>(shared.best, task.first_self + row, row, size).answer(task, walk);
    }
};

} // namespace nz

#endif
