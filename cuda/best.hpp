// The k best of each lane's query, in registers.
//
// Inserting a neighbour at once would cost the whole warp K steps whenever any one lane had one. So
// candidates wait in a short queue for each lane, and sorting networks merge all the queues at
// once. A k above K takes several passes, each of which finds the best K after those already
// written.
#ifndef NZ_CUDA_BEST_HPP
#define NZ_CUDA_BEST_HPP

#include "refine.hpp"
#include "task.hpp"

namespace nz {

// The sizes of K that are compiled. The smaller one needs fewer registers.
constexpr unsigned FEW_SLOTS = 8;
constexpr unsigned MANY_SLOTS = 32;
// Candidates offered between checks of the queues. More save votes, but need longer queues.
constexpr unsigned STEP = 4;

constexpr NZ_ANYWHERE int log2_of(unsigned power) {
    int log = 0;
    while (power >>= 1)
        log++;
    return log;
}

template <class Real> NZ_DEVICE void put_in_order(Neighbour<Real> &a, Neighbour<Real> &b) {
    const bool swap = precedes(b, a);
    const Neighbour<Real> first = {swap ? b.distance : a.distance, swap ? b.id : a.id};
    b = {swap ? a.distance : b.distance, swap ? a.id : b.id};
    a = first;
}

// One layer of a network: the places whose `bit` is `value` meet those `gap` further on.
template <class Real, unsigned N>
NZ_DEVICE void exchange(Neighbour<Real> (&list)[N], unsigned bit, unsigned value, unsigned gap) {
    NZ_UNROLLED
    for (unsigned i = 0; i < N; i++)
        if ((i & bit) == value && i + gap < N)
            put_in_order(list[i], list[i + gap]);
}

// Batcher's merge exchange (Knuth, Algorithm 5.2.2M).
template <class Real, unsigned N> NZ_DEVICE void sort(Neighbour<Real> (&list)[N]) {
    constexpr int TOP = log2_of(N) - 1;
    NZ_UNROLLED
    for (int p = TOP; p >= 0; p--) {
        exchange(list, 1U << p, 0, 1U << p);
        NZ_UNROLLED
        for (int q = TOP; q > 0; q--)
            if (q > p)
                exchange(list, 1U << p, 1U << p, (1U << q) - (1U << p));
    }
}

// For a list that rises and then falls.
template <class Real, unsigned N> NZ_DEVICE void sort_bitonic(Neighbour<Real> (&list)[N]) {
    constexpr int TOP = log2_of(N) - 1;
    NZ_UNROLLED
    for (int p = TOP; p >= 0; p--)
        exchange(list, 1U << p, 0, 1U << p);
}

template <class Real, unsigned K> class Best {
  public:
    static constexpr unsigned QUEUE = K < 16 ? K : 16;

    struct Shared {
        Neighbour<Real> queues[QUEUE][warp::SIZE];
        size_t rows[warp::SIZE];
    };

    // The first `lanes` lanes each have a row of the table. The others repeat one of their queries.
    NZ_DEVICE Best(Shared &memory, uint32_t own_id, size_t row, unsigned lanes)
        : shared(memory), self(own_id), used_lanes(lanes) {
        shared.rows[warp::lane()] = row;
    }

    NZ_DEVICE Neighbour<Real> worst() const {
        return kept[K - 1];
    }

    // A source hands out tiles of candidates: restart(), then next_tile(worst) for each one's size
    // or 0 at the end, and candidate(i) for i up to the next multiple of STEP. A candidate at
    // infinity is none.
    template <class Source> NZ_DEVICE void answer(const Task<Real> &task, Source &source) {
        for (unsigned column = 0; column < task.table.k; column += K) {
            const auto wanted = static_cast<unsigned>(nz_min(task.table.k - column, K));
            // Slots to spare hold the least possible value, so that the worst is always the last.
            NZ_UNROLLED
            for (unsigned i = 0; i < K; i++)
                kept[i] = {i < K - wanted ? LEAST : task.limit, i < K - wanted ? 0 : NO_ID};
            source.restart();
            collect(source, static_cast<unsigned>(nz_min(wanted / 2, QUEUE - STEP)));
            write(task.table, column, wanted);
            floor = {worst().distance, worst().id + 1};
        }
    }

  private:
    static constexpr Real LEAST = Tiny<Real>::ZERO; // No distance is below this, refined or not.

    // The queues are merged once any lane has more than `most_waiting`, and at the end. Both go
    // through one call, so that the sorting networks are compiled once.
    template <class Source> NZ_DEVICE void collect(Source &source, unsigned most_waiting) {
        unsigned at = 0;
        unsigned size = 0;
        do {
            if (at >= size) {
                at = 0;
                size = source.next_tile(worst());
            }
            if (size)
                offer(source, at);
            at += STEP;
            if (warp::any(waiting > (size ? most_waiting : 0)))
                merge();
        } while (size);
    }

    // This tests only distances. merge() settles ties by id, and drops the query's own point.
    template <class Source> NZ_DEVICE void offer(const Source &source, unsigned first) {
        Neighbour<Real> offered[STEP];
        NZ_UNROLLED
        for (unsigned i = 0; i < STEP; i++)
            offered[i] = source.candidate(first + i);
        NZ_UNROLLED
        for (const Neighbour<Real> &next : offered)
            if (next.distance <= worst().distance && next.distance >= floor.distance)
                shared.queues[waiting++][warp::lane()] = next;
    }

    NZ_DEVICE void merge() {
        Neighbour<Real> fresh[QUEUE];
        NZ_UNROLLED
        for (unsigned i = 0; i < QUEUE; i++) {
            fresh[i] = shared.queues[i][warp::lane()];
            if ((i >= waiting) | (fresh[i].id == self) | precedes(fresh[i], floor))
                fresh[i].distance = INFINITY;
        }
        waiting = 0;
        sort(fresh);
        NZ_UNROLLED
        for (unsigned i = 0; i < QUEUE; i++)
            put_in_order(kept[K - 1 - i], fresh[i]);
        sort_bitonic(kept);
    }

    // Results pass through the queues' memory, so that neighbouring lanes write neighbouring slots
    // of one row. Each slot is rotated by its number, which keeps both steps free of bank
    // conflicts.
    NZ_DEVICE void write(const Table<Real> &table, unsigned column, unsigned wanted) {
        const unsigned lane = warp::lane();
        const unsigned slot = lane % QUEUE;
        NZ_UNROLLED
        for (unsigned part = 0; part < K; part += QUEUE) {
            warp::sync();
            NZ_UNROLLED
            for (unsigned i = 0; i < QUEUE; i++)
                shared.queues[i][(lane + i) % warp::SIZE] = kept[part + i];
            warp::sync();
            if (part + slot >= K - wanted)
                for (unsigned owner = lane / QUEUE; owner < used_lanes; owner += warp::SIZE / QUEUE)
                    table.write(shared.rows[owner], column + part + slot - (K - wanted),
                                shared.queues[slot][(owner + slot) % warp::SIZE]);
        }
        warp::sync();
    }

    Shared &shared;
    uint32_t self;
    unsigned used_lanes;
    unsigned waiting = 0;
    Neighbour<Real> floor = {LEAST, 0}; // the least that this pass may keep
    Neighbour<Real> kept[K];
};

} // namespace nz

#endif
