#include "support/judge.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct neighbour *make_room(const struct trial *trial) {
    return allocate(trial->ranking->points->count + 1, sizeof(struct neighbour));
}

static size_t expect(const struct trial *trial, size_t row, nearz_radii radii,
                     struct neighbour *expected) {
    return ranked_within(trial->ranking, row, radii.values[radii.count == 1 ? 0 : row],
                         trial->options.mask, expected);
}

/* As `expect`, but each pair of the index's own points comes once, and only if both are shown. */
static size_t expect_pairs(const struct trial *trial, size_t row, double radius,
                           struct neighbour *expected) {
    const size_t count = expect(trial, row, (nearz_radii){&radius, 1}, expected);
    if (trial->ranking->queries)
        return count;
    size_t kept = 0;
    for (size_t i = 0; i < count && (!trial->options.mask || trial->options.mask[row]); i++)
        if (expected[i].id > (int64_t)row)
            expected[kept++] = expected[i];
    return kept;
}

void judge_nearest(const struct trial *trial, size_t k, nearz_self self) {
    const struct ranking *ranking = trial->ranking;
    const struct request request = {
        ranking->points, ranking->queries,         self, .rows = ranking->table.rows,
        .k = k,          .options = trial->options};
    const nearz_table table = make_table(&request);
    const struct neighbour missing = {(int64_t)ranking->points->count, INFINITY};
    struct neighbour *expected = make_room(trial);
    for (size_t row = 0; row < table.rows; row++) {
        const size_t first = !ranking->queries && self == NEARZ_SELF_FIRST && is_live(ranking, row);
        expected[0] = (struct neighbour){(int64_t)row, 0};
        const size_t count =
            first +
            expect(trial, row, (nearz_radii){&trial->options.max_distance, 1}, expected + first);
        for (size_t rank = 0; rank < k; rank++) {
            const struct neighbour next = rank < count ? expected[rank] : missing;
            table.ids[row * k + rank] = next.id;
            set_value(table.distances, table.type, row * k + rank, next.distance);
        }
    }
    check_search(engine_name(nearz_index_engine(trial->index)), trial->index, &request, &table);
    free(expected);
    free_table(&table);
}

static int64_t *count_inside(const struct trial *trial, nearz_radii radii) {
    int64_t *counts = allocate(trial->ranking->table.rows, sizeof *counts);
    CHECK_OK(nearz_count(trial->index, trial->ranking->queries, radii, &trial->options, counts));
    return counts;
}

void judge_counts(const struct trial *trial, nearz_radii radii) {
    int64_t *counts = count_inside(trial, radii);
    struct neighbour *expected = make_room(trial);
    for (size_t row = 0; row < trial->ranking->table.rows; row++) {
        const size_t all = expect(trial, row, radii, expected);
        const size_t cap = trial->options.max_count;
        CHECK_THAT((size_t)counts[row] == (all < cap ? all : cap),
                   "row %zu counts %lld of %zu, with the cap %zu", row, (long long)counts[row], all,
                   cap);
    }
    free(expected);
    free(counts);
}

static int compare_ids(const void *a, const void *b) {
    return (int)(((const struct neighbour *)a)->id - ((const struct neighbour *)b)->id);
}

/* Compares `count` of the lists' entries from `begin` on. */
static void judge_entries(const struct trial *trial, const nearz_lists *lists, size_t begin,
                          nearz_order order, struct neighbour *expected, size_t count) {
    CHECK(!lists->distances == (trial->options.omit_distances != 0));
    struct neighbour *found = allocate(count, sizeof *found);
    for (size_t i = 0; i < count; i++)
        found[i] = (struct neighbour){
            lists->ids[begin + i],
            lists->distances ? value_at(lists->distances, lists->type, begin + i) : 0};
    if (order == NEARZ_ORDER_ANY)
        qsort(found, count, sizeof *found, compare_ids);
    if (order != NEARZ_ORDER_DISTANCE)
        qsort(expected, count, sizeof *expected, compare_ids);
    for (size_t i = 0; i < count; i++)
        CHECK_THAT(found[i].id == expected[i].id &&
                       (found[i].distance != 0 || !signbit(found[i].distance)) &&
                       (!lists->distances || found[i].distance == expected[i].distance),
                   "in order %d, entry %zu is %lld at %a, not %lld at %a", order, begin + i,
                   (long long)found[i].id, found[i].distance, (long long)expected[i].id,
                   expected[i].distance);
    free(found);
}

struct streamed {
    const struct trial *trial;
    size_t k;
    nearz_self self;
    const char *name;
    uint8_t *seen;
};

static int judge_batch(void *context, const nearz_neighborhood *found, size_t batch,
                       unsigned thread) {
    const struct streamed *streamed = context;
    const struct trial *trial = streamed->trial;
    const size_t first = !trial->ranking->queries && streamed->self == NEARZ_SELF_FIRST;
    struct neighbour *expected = make_room(trial);
    describe_case("%s", streamed->name);
    CHECK(batch > 0 && thread < trial->options.threads);
    for (; batch--; found++) {
        size_t count =
            expect(trial, found->query, (nearz_radii){&trial->options.max_distance, 1}, expected);
        count = streamed->k && count + first > streamed->k ? streamed->k - first : count;
        CHECK_THAT(found->count == first + count, "query %zu has %zu neighbours, not %zu",
                   found->query, found->count, first + count);
        CHECK(!first || (found->ids[0] == (int64_t)found->query &&
                         (!found->distances || found->distances[0] == 0)));
        const nearz_lists lists = {1, NULL, (int64_t *)found->ids, (void *)found->distances,
                                   NEARZ_FLOAT64};
        judge_entries(trial, &lists, first,
                      streamed->k ? NEARZ_ORDER_DISTANCE : trial->options.order, expected, count);
        streamed->seen[found->query]++;
    }
    free(expected);
    return 0;
}

void judge_neighborhoods(const struct trial *trial, size_t k, nearz_self self) {
    const struct ranking *ranking = trial->ranking;
    char name[256];
    (void)snprintf(name, sizeof name, "%s", case_name());
    struct streamed streamed = {trial, k, self, name, allocate(ranking->table.rows, 1)};
    memset(streamed.seen, 0, ranking->table.rows);
    CHECK_OK(nearz_for_each_neighborhood(trial->index, ranking->queries, k, self, &trial->options,
                                         judge_batch, &streamed));
    for (size_t row = 0; row < ranking->table.rows; row++)
        CHECK(streamed.seen[row] == (ranking->queries || is_live(ranking, row)));
    free(streamed.seen);
}

static void judge_rows(const struct trial *trial, nearz_radii radii, const nearz_lists *lists,
                       size_t first) {
    struct neighbour *expected = make_room(trial);
    CHECK(lists->offsets[0] == 0 && lists->type == trial->ranking->table.type);
    for (size_t row = 0; row < lists->rows; row++) {
        const size_t count = expect(trial, first + row, radii, expected);
        const size_t listed = (size_t)(lists->offsets[row + 1] - lists->offsets[row]);
        CHECK_THAT(listed == count, "row %zu lists %zu, not %zu", first + row, listed, count);
        judge_entries(trial, lists, (size_t)lists->offsets[row], trial->options.order, expected,
                      count);
    }
    free(expected);
}

void judge_lists(const struct trial *trial, nearz_radii radii) {
    nearz_lists lists;
    CHECK_OK(nearz_within(trial->index, trial->ranking->queries, radii, &trial->options, &lists));
    CHECK(lists.rows == trial->ranking->table.rows);
    judge_rows(trial, radii, &lists, 0);
    nearz_lists_free(&lists);
}

void judge_chunks(const struct trial *trial, nearz_radii radii, size_t max_bytes) {
    const size_t rows = trial->ranking->table.rows;
    struct trial uncapped = *trial;
    uncapped.options.max_count = SIZE_MAX;
    int64_t *counts = count_inside(&uncapped, radii);
    for (size_t first = 0; first < rows;) {
        nearz_lists lists;
        CHECK_OK(nearz_within_chunk(trial->index, trial->ranking->queries, radii, counts, first,
                                    max_bytes, &trial->options, &lists));
        CHECK(lists.rows > 0 && lists.rows <= rows - first);
        const size_t entry_bytes = sizeof(int64_t) + (lists.distances ? bytes_of(lists.type) : 0);
        CHECK(lists.rows == 1 || (size_t)lists.offsets[lists.rows] * entry_bytes +
                                         (lists.rows + 1) * sizeof(int64_t) <=
                                     max_bytes);
        judge_rows(trial, radii, &lists, first);
        first += lists.rows;
        nearz_lists_free(&lists);
    }
    free(counts);
}

/* A counting sort, as pairs in any order need not come row by row. */
static void group_by_first(nearz_pair_list *pairs, size_t rows) {
    const size_t size = bytes_of(pairs->type);
    size_t *places = memset(allocate(rows + 1, sizeof *places), 0, (rows + 1) * sizeof *places);
    size_t *sources = allocate(pairs->count, sizeof *sources);
    for (size_t i = 0; i < pairs->count; i++) {
        CHECK((uint64_t)pairs->first[i] < rows);
        places[pairs->first[i] + 1]++;
    }
    for (size_t row = 0; row < rows; row++)
        places[row + 1] += places[row];
    for (size_t i = 0; i < pairs->count; i++)
        sources[places[pairs->first[i]]++] = i;
    char *arrays[] = {(char *)pairs->first, (char *)pairs->second, pairs->distances};
    char *copy = allocate(pairs->count, sizeof(int64_t));
    for (size_t a = 0; a < 3 && arrays[a]; a++) {
        const size_t bytes = a < 2 ? sizeof(int64_t) : size;
        memcpy(copy, arrays[a], pairs->count * bytes);
        for (size_t i = 0; i < pairs->count; i++)
            memcpy(arrays[a] + i * bytes, copy + sources[i] * bytes, bytes);
    }
    free(copy);
    free(sources);
    free(places);
}

void judge_pairs(const struct trial *trial, double radius) {
    nearz_pair_list pairs;
    CHECK_OK(nearz_pairs(trial->index, radius, &trial->options, &pairs));
    if (trial->options.order == NEARZ_ORDER_ANY)
        group_by_first(&pairs, trial->ranking->table.rows);
    const nearz_lists lists = {0, NULL, pairs.second, pairs.distances, pairs.type};
    const nearz_order order =
        trial->options.order == NEARZ_ORDER_ANY ? NEARZ_ORDER_ANY : NEARZ_ORDER_ID;
    struct neighbour *expected = make_room(trial);
    size_t total = 0;
    for (size_t row = 0; row < trial->ranking->table.rows; row++) {
        const size_t count = expect_pairs(trial, row, radius, expected);
        CHECK_THAT(count <= pairs.count - total, "%zu pairs are too few", pairs.count);
        judge_entries(trial, &lists, total, order, expected, count);
        for (size_t i = 0; i < count; i++)
            CHECK(pairs.first[total++] == (int64_t)row);
    }
    CHECK_THAT(total == pairs.count, "there are %zu pairs, not %zu", pairs.count, total);
    free(expected);
    nearz_pair_list_free(&pairs);
}

static double *make_weights(uint64_t seed, size_t count) {
    double *weights = allocate(count, sizeof *weights);
    for (size_t i = 0; i < count; i++)
        weights[i] = floor(draw(seed, i, 0) * 64 - 16) / 8;
    return weights;
}

/* The bins must add up to the running totals. These weights are so short that no sum is rounded. */
static void judge_bins(const struct trial *trial, nearz_radii radii, const double *weights,
                       const double *other_weights, const int64_t *counts, const double *sums) {
    const nearz_points *others = trial->ranking->queries;
    int64_t *bin_counts = allocate(radii.count, sizeof *bin_counts);
    double *bin_sums = allocate(radii.count, sizeof *bin_sums);
    CHECK_OK(nearz_count_pairs_by_bin(trial->index, others, radii, &trial->options, bin_counts));
    CHECK_OK(nearz_weigh_pairs_by_bin(trial->index, weights, others, other_weights, radii,
                                      &trial->options, bin_sums));
    for (size_t i = 0; i < radii.count; i++) {
        int64_t count = 0;
        double sum = 0;
        for (size_t bin = 0; bin < radii.count; bin++) {
            count += radii.values[bin] <= radii.values[i] ? bin_counts[bin] : 0;
            sum += radii.values[bin] <= radii.values[i] ? bin_sums[bin] : 0;
        }
        CHECK_THAT(count == counts[i] && sum == sums[i], "the bins up to %a do not add up",
                   radii.values[i]);
    }
    free(bin_sums);
    free(bin_counts);
}

void judge_pair_counts(const struct trial *trial, nearz_radii radii) {
    const struct ranking *ranking = trial->ranking;
    const nearz_points *others = ranking->queries;
    double *weights = make_weights(1, ranking->points->count);
    double *row_weights = make_weights(others ? 2 : 1, ranking->table.rows);
    int64_t *counts = allocate(radii.count, sizeof *counts);
    double *sums = allocate(radii.count, sizeof *sums);
    CHECK_OK(nearz_count_pairs(trial->index, others, radii, &trial->options, counts));
    CHECK_OK(nearz_weigh_pairs(trial->index, weights, others, others ? row_weights : NULL, radii,
                               &trial->options, sums));
    judge_bins(trial, radii, weights, others ? row_weights : NULL, counts, sums);
    struct neighbour *expected = make_room(trial);
    for (size_t step = 0; step < radii.count; step++) {
        int64_t count = 0;
        double sum = 0;
        for (size_t row = 0; row < ranking->table.rows; row++)
            for (size_t i = expect_pairs(trial, row, radii.values[step], expected); i-- > 0;
                 count++)
                sum += row_weights[row] * weights[expected[i].id];
        CHECK_THAT(counts[step] == count && sums[step] == sum,
                   "within %a are %lld pairs that weigh %g, not %lld and %g", radii.values[step],
                   (long long)counts[step], sums[step], (long long)count, sum);
    }
    free(expected);
    free(sums);
    free(counts);
    free(row_weights);
    free(weights);
}
