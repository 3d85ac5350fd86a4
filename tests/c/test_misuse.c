/* An error for each misuse of the metrics, the radius searches and the Z-values. */
#include "support/request.h"

static const double line_rows[][2] = {{0, 1}, {1, 1}, {2, 1}, {3, 1}};
static const nearz_points line = {line_rows, 4, 2, NEARZ_FLOAT64};
static const nearz_radii unit = {(const double[]){1}, 1};

static void bad_spaces(void) {
    const struct {
        struct space space;
        const char *words;
    } cases[] = {
        {{99, 0, NULL}, "not a metric"},
        {{NEARZ_METRIC_MINKOWSKI, 0.99, NULL}, "p must"},
        {{NEARZ_METRIC_MINKOWSKI, NAN, NULL}, "p must"},
        {{NEARZ_METRIC_COSINE, 0, (const double[]){1, 1}}, "periodic"},
        {{NEARZ_METRIC_EUCLIDEAN, 0, (const double[]){1, -1}}, "axis 1"},
    };
    nearz_index *index = NULL;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_REFUSED(try_build_in(cases[i].space, &line, NEARZ_ENGINE_AUTO, 1, &index),
                      NEARZ_ERROR_ARGUMENT, cases[i].words);
}

#define CHECK_MISUSE(call, words) CHECK_REFUSED(call, NEARZ_ERROR_ARGUMENT, words)

static void null_pointers(void) {
    nearz_index *index = build(&line, NEARZ_ENGINE_AUTO, 1);
    int64_t counts[4] = {0};
    nearz_lists lists;
    nearz_pair_list pairs;
    CHECK_MISUSE(nearz_count(NULL, &line, unit, NULL, counts), "NULL");
    CHECK_MISUSE(nearz_count(index, &line, unit, NULL, NULL), "NULL");
    CHECK_MISUSE(nearz_count(index, &line, (nearz_radii){NULL, 1}, NULL, counts), "NULL");
    CHECK_MISUSE(nearz_within(NULL, &line, unit, NULL, &lists), "NULL");
    CHECK_MISUSE(nearz_within(index, &line, unit, NULL, NULL), "NULL");
    CHECK_MISUSE(nearz_within_chunk(index, &line, unit, NULL, 0, 1, NULL, &lists), "NULL");
    CHECK_MISUSE(nearz_pairs(NULL, 1, NULL, &pairs), "NULL");
    CHECK_MISUSE(nearz_pairs(index, 1, NULL, NULL), "NULL");
    CHECK_MISUSE(nearz_count_pairs(NULL, NULL, unit, NULL, counts), "NULL");
    CHECK_MISUSE(nearz_count_pairs(index, NULL, unit, NULL, NULL), "NULL");
    CHECK_MISUSE(nearz_weigh_pairs(index, NULL, NULL, NULL, unit, NULL, NULL), "NULL");
    CHECK_MISUSE(nearz_in_box(NULL, line_rows[0], line_rows[1], NULL, &lists), "NULL");
    CHECK_MISUSE(nearz_in_box(index, NULL, line_rows[1], NULL, &lists), "NULL");
    nearz_search_options options = nearz_search_defaults();
    options.order = 3;
    CHECK_MISUSE(nearz_within(index, &line, unit, &options, &lists), "not an order");
    CHECK_MISUSE(nearz_pairs(index, 1, &options, &pairs), "not an order");
    nearz_index_free(index);
}

/* Too few would overrun the lists, and too many would leave entries unwritten. */
static void a_chunk_with_wrong_counts(void) {
    enum { ROWS = 300 };
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT32, ROWS, 8);
    static const int64_t wrong[] = {0, 1, ROWS - 2, ROWS + 1, -1, INT64_MAX, INT64_MIN};
    const nearz_radii all = {(const double[]){9}, 1};
    for (size_t i = 0; i < COUNT_OF(wrong) * 3 * 4; i++) {
        describe_case("case %zu", i);
        nearz_index *index = build(&points, NEARZ_ENGINE_ZCURVE + i % 3, 3);
        const nearz_points *queries = i / 3 % 2 ? &points : NULL;
        const size_t first = i / 6 % 2 ? ROWS - 2 : 0;
        int64_t counts[ROWS];
        nearz_lists lists;
        CHECK_OK(nearz_count(index, queries, all, NULL, counts));
        CHECK_MISUSE(
            nearz_within_chunk(index, queries, unit, counts, first, SIZE_MAX, NULL, &lists),
            "counts");
        CHECK_MISUSE(nearz_within_chunk(index, queries, all, counts, ROWS, SIZE_MAX, NULL, &lists),
                     "beyond");
        counts[ROWS - 1] = wrong[i / 12];
        CHECK_MISUSE(nearz_within_chunk(index, queries, all, counts, first, SIZE_MAX, NULL, &lists),
                     "counts");
        memset(counts, 0, sizeof counts);
        CHECK_MISUSE(nearz_within_chunk(index, queries, all, counts, first, SIZE_MAX, NULL, &lists),
                     "counts");
        CHECK(!lists.offsets && !lists.ids && !lists.distances);
        nearz_index_free(index);
    }
    free_points(&points);
}

static void bad_z_value_formats(void) {
    static const struct {
        nearz_morton_format format;
        const char *words;
    } cases[] = {
        {{0, NEARZ_UNSIGNED, 1, 8}, "dimensions"}, {{1, 0, 1, 8}, "bytes"},
        {{1, NEARZ_SIGNED, 3, 8}, "bytes"},        {{1, NEARZ_FLOATING, 1, 8}, "bytes"},
        {{1, NEARZ_UNSIGNED, 1, 0}, "bits"},       {{1, NEARZ_UNSIGNED, 8, 65}, "bits"},
        {{1, NEARZ_FLOATING, 4, 33}, "bits"},      {{1, NEARZ_UNSIGNED, 8, 64}, "NULL"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK_MISUSE(nearz_morton_encode(cases[i].format, NULL, 1, NULL), cases[i].words);
        CHECK_MISUSE(nearz_morton_decode(cases[i].format, NULL, 1, NULL), cases[i].words);
        CHECK_MISUSE(nearz_morton_argsort(cases[i].format, NULL, 1, NULL), cases[i].words);
    }
}

void run_tests(void) {
    RUN(bad_spaces);
    RUN(null_pointers);
    RUN(a_chunk_with_wrong_counts);
    RUN(bad_z_value_formats);
}
