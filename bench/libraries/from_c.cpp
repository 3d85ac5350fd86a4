// Times nearz's C interface beside nanoflann where a Python call would drown the difference: single
// queries, a sliding window and single inserts, on uniform 3-D floats.
//
// Usage: from_c POINTS THREADS. Each line of output is a case, our seconds, theirs, and whether the
// two found the same distances, with tabs between them.

#include "cloud.hpp"

#include <nanoflann.hpp>
#include <nearz/nearz.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr size_t dims = 3;
constexpr size_t leaf_size = 32;

using Cloud = RowCloud<float, dims>;
using Metric = nanoflann::L2_Simple_Adaptor<float, Cloud>;
using Fixed = nanoflann::KDTreeSingleIndexAdaptor<Metric, Cloud, dims>;
using Dynamic = nanoflann::KDTreeSingleIndexDynamicAdaptor<Metric, Cloud, dims>;

unsigned threads;

nanoflann::KDTreeSingleIndexAdaptorParams parameters(unsigned builders) {
    return {leaf_size, nanoflann::KDTreeSingleIndexAdaptorFlags::None, builders};
}

std::vector<float> uniform(size_t count, unsigned seed) {
    std::mt19937 source(seed);
    std::vector<float> values(count * dims);
    for (float &value : values)
        value = std::uniform_real_distribution<float>()(source);
    return values;
}

nearz_points rows(const std::vector<float> &values, size_t first, size_t count) {
    return {values.data() + first * dims, count, dims, NEARZ_FLOAT32};
}

void require(nearz_status status) {
    if (status != NEARZ_OK) {
        std::fprintf(stderr, "%s\n", nearz_error_message());
        std::exit(1);
    }
}

nearz_index *build(nearz_points points) {
    nearz_build_options options = nearz_build_defaults();
    options.threads = threads;
    nearz_index *index = nullptr;
    require(nearz_index_build(&points, &options, &index));
    return index;
}

template <class Work> double seconds(Work work, int runs = 1) {
    double best = INFINITY;
    for (int run = 0; run < runs; run++) {
        const auto start = std::chrono::steady_clock::now();
        work();
        best = std::min(
            best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return best;
}

struct Answer {
    size_t k;
    std::vector<float> distances;
    std::vector<int64_t> ids;

    Answer(size_t count, size_t neighbours) : k(neighbours), distances(count * k), ids(count * k) {}

    void ask(const nearz_index *index, nearz_points queries, size_t row = 0) {
        const nearz_table table = {&distances[row * k], &ids[row * k], queries.count, k,
                                   NEARZ_FLOAT32};
        require(nearz_query(index, &queries, nullptr, &table));
    }

    template <class Tree>
    void ask(const Tree &tree, const float *queries, size_t begin, size_t end) {
        for (size_t row = begin; row < end; row++) {
            nanoflann::KNNResultSet<float, int64_t> found(k);
            found.init(&ids[row * k], &distances[row * k]);
            tree.findNeighbors(found, queries + row * dims);
            for (size_t slot = row * k; slot < (row + 1) * k; slot++)
                distances[slot] = std::sqrt(distances[slot]);
        }
    }

    template <class Tree> void ask_in_parallel(const Tree &tree, nearz_points queries) {
        const auto share = [&](size_t part) {
            ask(tree, static_cast<const float *>(queries.data), queries.count * part / threads,
                queries.count * (part + 1) / threads);
        };
        std::vector<std::thread> others;
        for (size_t part = 1; part < threads; part++)
            others.emplace_back(share, part);
        share(0);
        for (std::thread &other : others)
            other.join();
    }

    bool matches(const Answer &other) const {
        for (size_t slot = 0; slot < distances.size(); slot++)
            if (!(std::abs(distances[slot] - other.distances[slot]) <= 1e-5F * distances[slot]))
                return false;
        return true;
    }
};

void report(const std::string &name, double ours, double theirs, bool same) {
    std::printf("%s\t%g\t%g\t%d\n", name.c_str(), ours, theirs, same);
}

void single_queries(size_t count, size_t k) {
    constexpr size_t asked = 30000;
    const std::vector<float> points = uniform(count, 0);
    const std::vector<float> queries = uniform(asked, 1);
    nearz_index *index = build(rows(points, 0, count));
    const Cloud cloud{points.data(), count};
    const Fixed tree(dims, cloud, parameters(threads));
    Answer ours(asked, k), theirs(asked, k);
    const double our_time = seconds(
        [&] {
            for (size_t row = 0; row < asked; row++)
                ours.ask(index, rows(queries, row, 1), row);
        },
        3);
    const double their_time = seconds([&] { theirs.ask(tree, queries.data(), 0, asked); }, 3);
    report("one query on " + std::to_string(count) + ", k=" + std::to_string(k), our_time / asked,
           their_time / asked, ours.matches(theirs));
    nearz_index_free(index);
}

// Every point is replaced once, so that the cycles of rebuilding on both sides are all counted.
void sliding_window(size_t count, size_t k) {
    constexpr size_t steps = 100;
    const size_t step = count / steps;
    const std::vector<float> points = uniform(2 * count, 0);
    const std::vector<float> queries = uniform(count, 1);
    nearz_index *index = build(rows(points, 0, count));
    const Cloud cloud{points.data(), count};
    Dynamic tree(dims, cloud, parameters(threads));
    Answer ours(step, k), theirs(step, k), fresh(step, k);
    std::vector<int64_t> ids(step);
    double changing = 0, searching = 0, their_time = 0, sampled = 0, fresh_time = 0;
    bool same = true;
    for (size_t first = 0; first < steps * step; first += step) {
        const nearz_points added = rows(points, count + first, step);
        const nearz_points asked = rows(queries, first, step);
        changing += seconds([&] {
            for (size_t i = 0; i < step; i++)
                ids[i] = static_cast<int64_t>(first + i);
            require(nearz_index_add(index, &added));
            require(nearz_index_remove(index, ids.data(), step));
        });
        searching += seconds([&] { ours.ask(index, asked); });
        their_time += seconds([&] {
            tree.addPoints(count + first, count + first + step - 1);
            for (size_t id = first; id < first + step; id++)
                tree.removePoint(id);
            theirs.ask_in_parallel(tree, asked);
        });
        same &= ours.matches(theirs);
        if (first / step % 5 == 0) { // out of step with the rebuilds, which come every 7 steps
            nearz_index *other = build(rows(points, first + step, count));
            fresh_time += seconds([&] { fresh.ask(other, asked); }, 2);
            sampled += seconds([&] { ours.ask(index, asked); }, 2);
            same &= ours.distances == fresh.distances;
            nearz_index_free(other);
        }
    }
    const std::string suffix = ", k=" + std::to_string(k);
    report("window: one step" + suffix, (changing + searching) / steps, their_time / steps, same);
    report("fresh: searches in the window" + suffix, sampled * 5 / steps, fresh_time * 5 / steps,
           same);
    nearz_index_free(index);
}

void single_inserts(size_t count) {
    const size_t asked = count / 100;
    const std::vector<float> points = uniform(count, 0);
    const std::vector<float> queries = uniform(asked, 1);
    nearz_index *index = build(rows(points, 0, 0));
    const Cloud cloud{points.data(), 0};
    Dynamic tree(dims, cloud, parameters(1)); // Threads would only slow its many small builds.
    const double our_time = seconds([&] {
        for (size_t row = 0; row < count; row++) {
            const nearz_points one = rows(points, row, 1);
            require(nearz_index_add(index, &one));
        }
        Answer(1, 1).ask(index, rows(queries, 0, 1)); // It indexes the last of them.
    });
    const double their_time = seconds([&] {
        for (size_t row = 0; row < count; row++)
            tree.addPoints(row, row);
    });
    nearz_index *other = build(rows(points, 0, count));
    Answer ours(asked, 1), theirs(asked, 1);
    const double fresh_time = seconds([&] { ours.ask(other, rows(queries, 0, asked)); }, 5);
    const double search_time = seconds([&] { ours.ask(index, rows(queries, 0, asked)); }, 5);
    theirs.ask_in_parallel(tree, rows(queries, 0, asked));
    report("insert: one point", our_time / count, their_time / count, ours.matches(theirs));
    report("fresh: searches after the inserts, k=1", search_time, fresh_time, ours.matches(theirs));
    nearz_index_free(other);
    nearz_index_free(index);
}

} // namespace

int main(int count, char **arguments) {
    if (count != 3)
        return 2;
    const size_t points = std::stoul(arguments[1]);
    threads = std::stoul(arguments[2]);
    for (const size_t size : {points / 100, points})
        for (const size_t k : {1, 10, 50})
            single_queries(size, k);
    for (const size_t k : {1, 10})
        sliding_window(points / 5, k);
    single_inserts(points);
}
