// One warp measures 32 queries, one in each lane, against a slice of the points. It takes them in
// tiles of 32 points by a few axes, and each lane keeps a sum for each of those points.
#ifndef NZ_CUDA_SCAN_HPP
#define NZ_CUDA_SCAN_HPP

#include "best.hpp"

namespace nz {

// Each slice has its own rows of the table, one slice after the other.
template <class Real> struct ScanTask : Task<Real> { size_t packets, slice_points; };

template <class Real, bool REFINES> class Scan {
  public:
    static constexpr unsigned TILE = warp::SIZE;
    static constexpr unsigned AXES = 64 / sizeof(Real);

    // Padded against bank conflicts, and aligned for wide loads.
    struct alignas(16) Column {
        Real of[TILE + 16 / sizeof(Real)];
    };

    struct Shared {
        Column points[AXES], queries[AXES];
        Real sums[TILE][warp::SIZE];
    };

    NZ_DEVICE Scan(const ScanTask<Real> &scan, Shared &memory, size_t packet, size_t slice)
        : task(scan), shared(memory), first_query(packet * warp::SIZE),
          begin(slice * scan.slice_points),
          end(nz_min(begin + scan.slice_points, scan.points.count)) {}

    NZ_DEVICE void restart() {
        next = begin;
    }

    NZ_DEVICE unsigned next_tile(Neighbour<Real> worst) {
        const unsigned lane = warp::lane();
        while (next < end) {
            const size_t id = next + lane;
            const uint32_t shown =
                warp::either(uint32_t{id < end && (!task.mask || task.mask[id])} << lane);
            next += TILE;
            if (!shown)
                continue;
            Real sums[TILE];
            measure<false>(next - TILE, sums);
            Real least = INFINITY;
            NZ_UNROLLED
            for (const Real sum : sums)
                least = std::fmin(least, sum);
            const bool any_tiny = REFINES && warp::any(is_tiny(least));
            if (!any_tiny && !warp::any(least <= worst.distance))
                continue;
            NZ_UNROLLED
            for (unsigned i = 0; i < TILE; i++)
                shared.sums[i][lane] = shown >> i & 1 ? sums[i] : static_cast<Real>(INFINITY);
            if (any_tiny)
                refine_tile(next - TILE);
            return TILE;
        }
        return 0;
    }

    NZ_DEVICE Neighbour<Real> candidate(unsigned i) const {
        return {shared.sums[i][warp::lane()], static_cast<uint32_t>(next - TILE + i)};
    }

  private:
    // Neighbouring lanes read neighbouring values. The last row stands in for those past it.
    static NZ_DEVICE void stage(const Rows &rows, size_t first_row, size_t first_axis,
                                Column (&to)[AXES]) {
        const unsigned axis = warp::lane() % AXES;
        if (first_axis + axis >= rows.dims)
            return;
        NZ_UNROLLED
        for (unsigned step = 0; step < TILE; step += warp::SIZE / AXES) {
            const unsigned row = step + warp::lane() / AXES;
            to[axis].of[row] =
                rows.at<Real>(nz_min(first_row + row, rows.count - 1), first_axis + axis);
        }
    }

    template <bool MAGNIFIED> NZ_DEVICE void measure(size_t first_point, Real (&sums)[TILE]) {
        NZ_UNROLLED
        for (Real &sum : sums)
            sum = 0;
        for (size_t first_axis = 0; first_axis < task.points.dims; first_axis += AXES) {
            warp::sync();
            stage(task.points, first_point, first_axis, shared.points);
            stage(task.queries, first_query, first_axis, shared.queries);
            warp::sync();
            const auto axes = static_cast<unsigned>(nz_min(AXES, task.points.dims - first_axis));
            for (unsigned axis = 0; axis < axes; axis++) {
                const Real from = shared.queries[axis].of[warp::lane()];
                NZ_UNROLLED
                for (unsigned i = 0; i < TILE; i++)
                    sums[i] = NZ_ADD_SQUARE(sums[i],
                                            difference<MAGNIFIED>(from, shared.points[axis].of[i]));
            }
        }
    }

    NZ_DEVICE void refine_tile(size_t first_point) {
        Real magnified[TILE];
        measure<true>(first_point, magnified);
        NZ_UNROLLED
        for (unsigned i = 0; i < TILE; i++) {
            Real &sum = shared.sums[i][warp::lane()];
            sum = is_tiny(sum) ? refine(magnified[i]) : sum;
        }
    }

    const ScanTask<Real> &task;
    Shared &shared;
    size_t first_query, begin, end;
    size_t next = 0;
};

template <class Real, bool REFINES> struct ScanKernel {
    static constexpr unsigned RESIDENT = 8;

    struct Shared {
        typename Best<Real, MANY_SLOTS>::Shared best;
        typename Scan<Real, REFINES>::Shared scan;
    };

    static NZ_DEVICE void run(const ScanTask<Real> &task, size_t number, Shared &shared) {
        const size_t packet = number % task.packets;
        const size_t slice = number / task.packets;
        const size_t size = nz_min(task.queries.count - packet * warp::SIZE, warp::SIZE);
        const size_t row = packet * warp::SIZE + nz_min(warp::lane(), size - 1);
        Scan<Real, REFINES> scan(task, shared.scan, packet, slice);
        Best<Real, MANY_SLOTS>(shared.best, static_cast<uint32_t>(task.first_self + row),
                               slice * task.queries.count + row, static_cast<unsigned>(size))
            .answer(task, scan);
    }
};

// Merges the slices' sorted rows. Each thread takes one slot, finds its rank among all the slices
// by binary search, and writes it there. Empty slots are equal, and are ranked by slice.
template <class Real> struct SliceMerger {
    Table<Real> found, table;
    size_t rows, slices;

    NZ_DEVICE void operator()(size_t i) const {
        const size_t row = i / table.k % rows;
        const size_t own_slice = i / table.k / rows;
        const Neighbour<Real> own = found.read(i / table.k, i % table.k);
        size_t rank = i % table.k;
        for (size_t slice = 0; slice < slices && rank < table.k; slice++) {
            size_t low = 0;
            for (size_t high = slice == own_slice ? 0 : table.k; low < high;) {
                const size_t middle = (low + high) / 2;
                const Neighbour<Real> other = found.read(slice * rows + row, middle);
                if (slice < own_slice ? !precedes(own, other) : precedes(other, own))
                    low = middle + 1;
                else
                    high = middle;
            }
            rank += low;
        }
        if (rank < table.k)
            table.write(row, rank, own);
    }
};

} // namespace nz

#endif
