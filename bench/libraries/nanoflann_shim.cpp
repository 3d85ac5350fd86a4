// Tuned nanoflann behind a C interface. It is compiled once per coordinate type (SHIM_REAL) and
// dimension (SHIM_DIMENSIONS), so that the distance loops unroll.

#include "cloud.hpp"

#include <nanoflann.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <thread>
#include <vector>

namespace {

using Real = SHIM_REAL;
using Match = nanoflann::ResultItem<uint32_t, Real>;

constexpr int dimensions = SHIM_DIMENSIONS;

// Queries that a thread claims at a time: few enough to even out dense and sparse regions.
constexpr size_t block_size = 512;

using Cloud = RowCloud<Real, dimensions>;
using Metric = nanoflann::L2_Simple_Adaptor<Real, Cloud>;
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

// Calls work(begin, end) on every block of [0, count), the caller being one of the threads.
template <class Work> void for_each_block(size_t count, unsigned threads, Work work) {
    std::atomic<size_t> next{0};
    auto drain = [&] {
        for (size_t begin; (begin = next.fetch_add(block_size)) < count;)
            work(begin, std::min(begin + block_size, count));
    };
    std::vector<std::thread> others;
    for (unsigned t = 1; t < threads; t++)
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

// Writes the k neighbours that follow the nearest `skip`.
void shim_nearest(const Index *index, const Real *queries, size_t count, size_t k, size_t skip,
                  Real *distances, int64_t *ids) {
    const Batch batch(*index, queries);
    for_each_block(count, index->threads, [&](size_t begin, size_t end) {
        std::vector<uint32_t> found(skip + k);
        std::vector<Real> squares(skip + k);
        for (size_t turn = begin; turn < end; turn++) {
            index->tree.knnSearch(batch.point(turn), skip + k, found.data(), squares.data());
            const size_t first = batch.row(turn) * k;
            for (size_t rank = 0; rank < k; rank++) {
                distances[first + rank] = std::sqrt(squares[skip + rank]);
                ids[first + rank] = found[skip + rank];
            }
        }
    });
}

// Finds each query's neighbours, nearest first, and writes how many there are.
Lists *shim_within(const Index *index, const Real *queries, size_t count, double radius,
                   int64_t *lengths) {
    const Batch batch(*index, queries);
    auto *lists = new Lists((count + block_size - 1) / block_size);
    for_each_block(count, index->threads, [&](size_t begin, size_t end) {
        std::vector<Match> matches;
        std::vector<Match> &list = (*lists)[begin / block_size];
        for (size_t turn = begin; turn < end; turn++) {
            index->tree.radiusSearch(batch.point(turn), Real(radius * radius), matches);
            lengths[batch.row(turn)] = static_cast<int64_t>(matches.size());
            list.insert(list.end(), matches.begin(), matches.end());
        }
    });
    return lists;
}

// Moves the result of shim_within into CSR arrays and frees it.
void shim_flatten(const Index *index, const Real *queries, size_t count, Lists *lists,
                  const int64_t *offsets, int64_t *ids, Real *distances) {
    const Batch batch(*index, queries);
    for_each_block(count, index->threads, [&](size_t begin, size_t end) {
        const Match *match = (*lists)[begin / block_size].data();
        for (size_t turn = begin; turn < end; turn++) {
            const size_t row = batch.row(turn);
            for (int64_t slot = offsets[row]; slot < offsets[row + 1]; slot++, match++) {
                ids[slot] = match->first;
                distances[slot] = std::sqrt(match->second);
            }
        }
    });
    delete lists;
}

} // extern "C"
