/* The public calls on small inputs: defaults, accessors, and an error for each misuse. */
#include "support/request.h"

#include <float.h>
#include <string.h>

static const double five_rows[][2] = {
    {-4.6, -10.55}, {-6.88, -5.4}, {1.24, -2.86}, {1.75, 12.26}, {-2.96, -2.5}};
static const nearz_points five = {five_rows, 5, 2, NEARZ_FLOAT64};

static void worked_example_with_default_options(void) {
    nearz_index *index = NULL;
    CHECK_OK(nearz_index_build(&five, NULL, &index));
    CHECK(nearz_index_count(index) == 5 && nearz_index_dims(index) == 2);
    CHECK(nearz_index_type(index) == NEARZ_FLOAT64);
    CHECK(nearz_index_engine(index) != NEARZ_ENGINE_AUTO);
    const double at[] = {-1, -5};
    double distances[3];
    int64_t ids[3];
    CHECK_OK(nearz_query(index, &(nearz_points){at, 1, 2, NEARZ_FLOAT64}, NULL,
                         &(nearz_table){distances, ids, 1, 3, NEARZ_FLOAT64}));
    CHECK(ids[0] == 2 && ids[1] == 4 && ids[2] == 1);
    CHECK(fabs(distances[0] - hypot(2.24, 2.14)) < 1e-12);
    nearz_index_free(index);
    nearz_index_free(NULL);
    CHECK(strcmp(nearz_version(), NEARZ_VERSION) == 0);
}

static nearz_status refused_build(const nearz_points *points, const nearz_build_options *options) {
    static char junk;
    nearz_index *index = (nearz_index *)&junk;
    const nearz_status status = nearz_index_build(points, options, &index);
    CHECK(index == NULL);
    return status;
}

static void bad_build_arguments(void) {
    static const struct {
        nearz_points points;
        nearz_status status;
        const char *words;
    } cases[] = {
        {{NULL, 5, 2, NEARZ_FLOAT64}, NEARZ_ERROR_ARGUMENT, "NULL"},
        {{five_rows, 5, 0, NEARZ_FLOAT64}, NEARZ_ERROR_ARGUMENT, "dimension"},
        {{five_rows, 5, 2, 0}, NEARZ_ERROR_ARGUMENT, "NEARZ_FLOAT32"},
        {{five_rows, 1, NEARZ_MAX_DIMS + 1, NEARZ_FLOAT32}, NEARZ_ERROR_LIMIT, "dimensions"},
        {{five_rows, (size_t)NEARZ_MAX_POINTS + 1, 1, NEARZ_FLOAT32}, NEARZ_ERROR_LIMIT, "many"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_REFUSED(refused_build(&cases[i].points, NULL), cases[i].status, cases[i].words);
    CHECK_REFUSED(refused_build(NULL, NULL), NEARZ_ERROR_ARGUMENT, "NULL");
    CHECK_REFUSED(nearz_index_build(&five, NULL, NULL), NEARZ_ERROR_ARGUMENT, "NULL");
    nearz_build_options options = nearz_build_defaults();
    options.engine = 99;
    CHECK_REFUSED(refused_build(&five, &options), NEARZ_ERROR_ARGUMENT, "engine");
    options.size = 0;
    CHECK_REFUSED(refused_build(&five, &options), NEARZ_ERROR_ARGUMENT, "size");
}

static void bad_tables(void) {
    nearz_index *index = build(&five, NEARZ_ENGINE_AUTO, 1);
    static double distances[6];
    static int64_t ids[6];
    static const struct {
        nearz_table table;
        nearz_status status;
        const char *words;
    } cases[] = {
        {{distances, ids, 5, 0, NEARZ_FLOAT64}, NEARZ_ERROR_ARGUMENT, "k must"},
        {{NULL, ids, 5, 1, NEARZ_FLOAT64}, NEARZ_ERROR_ARGUMENT, "NULL"},
        {{distances, NULL, 5, 1, NEARZ_FLOAT64}, NEARZ_ERROR_ARGUMENT, "NULL"},
        {{distances, ids, 5, 1, NEARZ_FLOAT32}, NEARZ_ERROR_ARGUMENT, "NEARZ_FLOAT64"},
        {{distances, ids, 6, 1, NEARZ_FLOAT64}, NEARZ_ERROR_ARGUMENT, "6 rows"},
        {{distances, ids, 5, SIZE_MAX / 4, NEARZ_FLOAT64}, NEARZ_ERROR_LIMIT, "too large"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const nearz_table *table = &cases[i].table;
        CHECK_REFUSED(nearz_query(index, &five, NULL, table), cases[i].status, cases[i].words);
        CHECK_REFUSED(nearz_graph(index, NEARZ_SELF_FIRST, 0, NULL, table), cases[i].status,
                      cases[i].words);
    }
    nearz_index_free(index);
}

static void bad_search_arguments(void) {
    const nearz_status bad = NEARZ_ERROR_ARGUMENT;
    nearz_index *index = build(&five, NEARZ_ENGINE_AUTO, 1);
    struct request request = graph_request(&five, 1);
    const nearz_table table = make_table(&request);
    CHECK_REFUSED(nearz_query(NULL, &five, NULL, &table), bad, "NULL");
    CHECK_REFUSED(nearz_query(index, NULL, NULL, &table), bad, "NULL");
    CHECK_REFUSED(nearz_query(index, &five, NULL, NULL), bad, "NULL");
    CHECK_REFUSED(nearz_query(index, &(nearz_points){five_rows, 5, 1, NEARZ_FLOAT64}, NULL, &table),
                  bad, "index has 2");
    CHECK_REFUSED(nearz_graph(NULL, NEARZ_SELF_FIRST, 0, NULL, &table), bad, "NULL");
    CHECK_REFUSED(nearz_graph(index, NEARZ_SELF_FIRST, 0, NULL, NULL), bad, "NULL");
    CHECK_REFUSED(nearz_graph(index, 7, 0, NULL, &table), bad, "self");
    CHECK_REFUSED(nearz_graph(index, NEARZ_SELF_FIRST, 1, NULL, &table), bad, "beyond");
    CHECK_REFUSED(nearz_graph(index, NEARZ_SELF_FIRST, SIZE_MAX, NULL, &table), bad, "beyond");
    request.options.max_distance = NAN;
    CHECK_REFUSED(try_search(index, &request, &table), bad, "max_distance");
    request.options.max_distance = -1;
    CHECK_REFUSED(try_search(index, &request, &table), bad, "max_distance");
    request.options.size = 1;
    CHECK_REFUSED(try_search(index, &request, &table), bad, "size");
    free_table(&table);
    nearz_index_free(index);
}

/* The same value is refused among points and among queries, whichever thread meets it. */
static void check_bad_value(nearz_type type, nearz_engine engine, size_t at, double value,
                            const char *words) {
    const nearz_status status = isfinite(value) ? NEARZ_ERROR_RANGE : NEARZ_ERROR_VALUE;
    const nearz_points points = make_points(UNIFORM, type, 12001, 3);
    nearz_index *index = build(&(nearz_points){points.data, 50, 3, type}, engine, 3);
    set_value((void *)points.data, type, at, value);
    const struct request request = query_request(&points, &points, 1);
    const nearz_table table = make_table(&request);
    CHECK_REFUSED(try_search(index, &request, &table), status, words);
    nearz_index_free(index);
    CHECK_REFUSED(try_build(&points, engine, 3, &index), status, words);
    free_table(&table);
    free_points(&points);
}

static void bad_values_are_named_by_row(void) {
    for (nearz_type type = NEARZ_FLOAT32; type <= NEARZ_FLOAT64; type++) {
        for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_SCAN; engine++) {
            const double largest = type == NEARZ_FLOAT32 ? FLT_MAX : DBL_MAX;
            check_bad_value(type, engine, 0, NAN, "row 0 has NaN in column 0");
            check_bad_value(type, engine, 36002, NAN, "row 12000 has NaN in column 2");
            check_bad_value(type, engine, 21001, -INFINITY, "row 7000 has infinity in column 1");
            check_bad_value(type, engine, 31, 2 * sqrt(largest), "row 10 is out of range");
            check_bad_value(type, engine, 32, -largest, "row 10 is out of range");
        }
    }
}

static void an_extent_that_underflows_is_refused(void) {
    const float singles[] = {0, 1e-25F, 3e-25F};
    const double doubles[] = {0, 1e-200, 3e-200};
    CHECK_REFUSED(refused_build(&(nearz_points){singles, 3, 1, NEARZ_FLOAT32}, NULL),
                  NEARZ_ERROR_RANGE, "underflow");
    CHECK_REFUSED(refused_build(&(nearz_points){doubles, 3, 1, NEARZ_FLOAT64}, NULL),
                  NEARZ_ERROR_RANGE, "underflow");
}

void run_tests(void) {
    RUN(worked_example_with_default_options);
    RUN(bad_build_arguments);
    RUN(bad_tables);
    RUN(bad_search_arguments);
    RUN(bad_values_are_named_by_row);
    RUN(an_extent_that_underflows_is_refused);
}
