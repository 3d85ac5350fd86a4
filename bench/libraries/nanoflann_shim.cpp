// Tuned nanoflann behind a C interface. It is compiled once per coordinate type (SHIM_REAL),
// metric (SHIM_MANHATTAN, 0 or 1) and dimension (SHIM_DIMENSIONS), so that the distance loops
// unroll.

#include "cloud.hpp"

#include <nanoflann.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <thread>
#include <type_traits>
#include <vector>

namespace {

using Real = SHIM_REAL;
using Match = nanoflann::ResultItem<uint32_t, Real>;

constexpr int dimensions = SHIM_DIMENSIONS;

constexpr bool manhattan = SHIM_MANHATTAN;

using Cloud = RowCloud<Real, dimensions>;
// nanoflann's manual recommends the simple adaptor for few dimensions only.
using Euclidean = std::conditional_t<dimensions <= 8, nanoflann::L2_Simple_Adaptor<Real, Cloud>,
                                     nanoflann::L2_Adaptor<Real, Cloud>>;
using Metric = std::conditional_t<manhattan, nanoflann::L1_Adaptor<Real, Cloud>, Euclidean>;
using Tree = nanoflann::KDTreeSingleIndexAdaptor<Metric, Cloud, dimensions>;

struct Index {
    Cloud cloud;
    Tree tree;
    unsigned threads;

    Index(Cloud points, size_t leaf_size, unsigned thread_count)
        : cloud(points),
          tree(dimensions, cloud,
               {leaf_size, nanoflann::KDTreeSingleIndexAdaptorFlags::None, thread_count}),
          threads(thread_count) {}
};

// Null `queries` stand for the indexed points. Those are visited in tree order, so that successive
// searches find their nodes in the cache.
struct Batch {
    const Real *points;
    const uint32_t *order;

    Batch(const Index &index, const Real *queries)
        : points(queries ? queries : index.cloud.points),
          order(queries ? nullptr : index.tree.vAcc_.data()) {}

    size_t row(size_t turn) const {
        return order ? order[turn] : turn;
    }
    const Real *point(size_t turn) const {
        return points + row(turn) * dimensions;
    }
};

// nanoflann works in squared Euclidean distances.
Real distance_of(Real measure) {
    return manhattan ? measure : std::sqrt(measure);
}

// It takes only what lies below a limit, so the limit is the next number up.
Real limit_for(double radius) {
    return std::nextafter(Real(manhattan ? radius : radius * radius), Real(INFINITY));
}

// Hands each point within the limit to `take`.
template <class Take> struct Ball {
    Real limit;
    Take take;

    bool addPoint(Real measure, uint32_t id) {
        take(id, measure);
        return true;
    }
    Real worstDist() const {
        return limit;
    }
    bool full() const {
        return true;
    }
    void sort() {}
};

template <class Take>
void for_each_within(const Index &index, const Real *query, Real limit, Take take) {
    Ball<Take> ball{limit, take};
    index.tree.findNeighbors(ball, query);
}

// The nearest of the points that a mask shows.
struct Shown : nanoflann::KNNResultSet<Real, uint32_t> {
    const uint8_t *mask;

    Shown(size_t k, const uint8_t *shown) : KNNResultSet(k), mask(shown) {}

    bool addPoint(Real measure, uint32_t id) {
        return !mask[id] || KNNResultSet::addPoint(measure, id);
    }
};

// Queries that a thread claims at a time: few enough to even out dense and sparse regions.
size_t block_size(size_t count) {
    return std::clamp<size_t>(count / 64, 1, 512);
}

// Calls work(begin, end) on every block of [0, count), the caller being one of the threads.
template <class Work> void for_each_block(size_t count, unsigned threads, Work work) {
    const size_t size = block_size(count);
    std::atomic<size_t> next{0};
    auto drain = [&] {
        for (size_t begin; (begin = next.fetch_add(size)) < count;)
            work(begin, std::min(begin + size, count));
    };
    std::vector<std::thread> others;
    for (size_t t = 1; t < std::min<size_t>(threads, count); t++)
        others.emplace_back(drain);
    drain();
    for (std::thread &other : others)
        other.join();
}

// Radius results wait here, one list per block, until the caller has allocated the flat arrays.
using Lists = std::vector<std::vector<Match>>;

} // namespace

extern "C" {

Index *shim_build(const Real *points, size_t count, size_t leaf_size, size_t threads) {
    return new Index({points, count}, leaf_size, static_cast<unsigned>(threads));
}

void shim_free(Index *index) {
    delete index;
}

// Writes the k neighbours that follow the nearest `skip`. `mask` may be null.
void shim_nearest(const Index *index, const Real *queries, size_t count, size_t k, size_t skip,
                  const uint8_t *mask, Real *distances, int64_t *ids) {
    const Batch batch(*index, queries);
    for_each_block(count, index->threads, [&](size_t begin, size_t end) {
        std::vector<uint32_t> found(skip + k);
        std::vector<Real> measures(skip + k);
        for (size_t turn = begin; turn < end; turn++) {
            if (mask) {
                Shown shown(skip + k, mask);
                shown.init(found.data(), measures.data());
                index->tree.findNeighbors(shown, batch.point(turn));
            } else {
                index->tree.knnSearch(batch.point(turn), skip + k, found.data(), measures.data());
            }
            const size_t first = batch.row(turn) * k;
            for (size_t rank = 0; rank < k; rank++) {
                distances[first + rank] = distance_of(measures[skip + rank]);
                ids[first + rank] = found[skip + rank];
            }
        }
    });
}

void shim_count(const Index *index, const Real *queries, size_t count, double radius,
                int64_t *counts) {
    const Batch batch(*index, queries);
    const Real limit = limit_for(radius);
    for_each_block(count, index->threads, [&](size_t begin, size_t end) {
        for (size_t turn = begin; turn < end; turn++) {
            int64_t found = 0;
            for_each_within(*index, batch.point(turn), limit, [&](uint32_t, Real) { found++; });
            counts[batch.row(turn)] = found;
        }
    });
}

// Finds each query's neighbours, and writes how many there are. For `pairs` they are those with
// higher ids, in any order. Otherwise they are all, nearest first.
Lists *shim_within(const Index *index, const Real *queries, size_t count, double radius, bool pairs,
                   int64_t *lengths) {
    const Batch batch(*index, queries);
    const Real limit = limit_for(radius);
    auto *lists = new Lists(count / block_size(count) + 1);
    for_each_block(count, index->threads, [&](size_t begin, size_t end) {
        std::vector<Match> &list = (*lists)[begin / block_size(count)];
        for (size_t turn = begin; turn < end; turn++) {
            const size_t first = list.size();
            const size_t least_id = pairs ? batch.row(turn) + 1 : 0;
            for_each_within(*index, batch.point(turn), limit, [&](uint32_t id, Real measure) {
                if (id >= least_id)
                    list.emplace_back(id, measure);
            });
            if (!pairs)
                std::sort(list.begin() + first, list.end(), nanoflann::IndexDist_Sorter());
            lengths[batch.row(turn)] = static_cast<int64_t>(list.size() - first);
        }
    });
    return lists;
}

// Moves the result of shim_within into CSR arrays and frees it.
void shim_flatten(const Index *index, const Real *queries, size_t count, Lists *lists,
                  const int64_t *offsets, int64_t *ids, Real *distances) {
    const Batch batch(*index, queries);
    for_each_block(count, index->threads, [&](size_t begin, size_t end) {
        const Match *match = (*lists)[begin / block_size(count)].data();
        for (size_t turn = begin; turn < end; turn++) {
            const size_t row = batch.row(turn);
            for (int64_t slot = offsets[row]; slot < offsets[row + 1]; slot++, match++) {
                ids[slot] = match->first;
                distances[slot] = distance_of(match->second);
            }
        }
    });
    delete lists;
}

} // extern "C"
