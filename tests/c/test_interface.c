/* What programs in other languages, or built against other versions, rely on. */
#include "support/request.h"

#include <stdatomic.h>
#include <stdlib.h>

static const double rows[] = {0, 0, 0, 90, 1, NAN};
static const nearz_points two = {rows, 2, 2, NEARZ_FLOAT64};

static void errors_carry_their_row_and_column(void) {
    nearz_index *index = NULL;
    CHECK(nearz_index_build(&(nearz_points){rows, 3, 2, NEARZ_FLOAT64}, NULL, &index));
    const nearz_error *error = nearz_last_error();
    CHECK(error->status == NEARZ_ERROR_VALUE && error->row == 2 && error->column == 1);
    CHECK(strcmp(error->input, "points") == 0 && strcmp(error->detail, "has NaN in column 1") == 0);
    CHECK(strcmp(nearz_error_message(), "points: row 2 has NaN in column 1") == 0);

    CHECK(nearz_index_build(NULL, NULL, &index));
    error = nearz_last_error();
    CHECK(!error->input && error->row == -1 && error->column == -1);
    CHECK(error->status == NEARZ_ERROR_ARGUMENT && error->detail == error->message);
}

/* Returns the distance along a quarter of the equator. */
static double quarter_circle(const nearz_build_options *options) {
    nearz_index *index = NULL;
    CHECK_OK(nearz_index_build(&two, options, &index));
    double distance = 0;
    int64_t id = 0;
    CHECK_OK(nearz_graph(index, NEARZ_SELF_LEFT_OUT, 0, NULL,
                         &(nearz_table){&distance, &id, 1, 1, NEARZ_FLOAT64}));
    nearz_index_free(index);
    return distance;
}

static void options_can_grow(void) {
    const size_t first_size = offsetof(nearz_build_options, unit);
    nearz_build_options options;
    memset(&options, 0xff, sizeof options);
    nearz_build_options_init(&options, first_size);
    CHECK(options.size == first_size && options.p == 2 && (uintptr_t)options.unit == UINTPTR_MAX);
    options.metric = NEARZ_METRIC_HAVERSINE;
    CHECK(fabs(quarter_circle(&options) - 10007557.2) < 0.1);

    struct {
        nearz_build_options known;
        size_t added;
    } later = {.added = 7};
    nearz_build_options_init(&later.known, sizeof later);
    later.known.metric = NEARZ_METRIC_HAVERSINE;
    later.known.unit = "deg";
    CHECK(later.added == 0 && fabs(quarter_circle(&later.known) - 90) < 1e-13);
    later.added = 1;
    nearz_index *index = NULL;
    CHECK_REFUSED(nearz_index_build(&two, &later.known, &index), NEARZ_ERROR_ARGUMENT, "version");
}

static void metrics_and_units_describe_themselves(void) {
    nearz_index *index = NULL;
    const double periods[] = {1, 1};
    nearz_metric metric = 0;
    for (const nearz_metric_info *info; (info = nearz_describe_metric(metric)); metric++) {
        nearz_build_options options = nearz_build_defaults();
        options.metric = metric;
        options.periods = periods;
        const nearz_points one = {rows + 3, 1, 2, NEARZ_FLOAT64};
        CHECK((nearz_index_build(&one, &options, &index) == NEARZ_OK) == info->takes_periods);
        nearz_index_free(index);
        options.periods = NULL;
        options.unit = nearz_unit_name(1);
        CHECK((nearz_index_build(&one, &options, &index) == NEARZ_OK) == info->takes_unit);
        CHECK(!index || strcmp(nearz_index_options(index).unit, "km") == 0);
        nearz_index_free(index);
    }
    CHECK(metric > NEARZ_METRIC_HAVERSINE && !nearz_unit_name(5));
    CHECK(nearz_result_type(NEARZ_FLOAT32, NEARZ_FLOAT32) == NEARZ_FLOAT32);
    CHECK(nearz_result_type(NEARZ_FLOAT32, NEARZ_FLOAT64) == NEARZ_FLOAT64);
}

static int stop_at_once(void *calls, const nearz_neighborhood *found, size_t count,
                        unsigned thread) {
    CHECK(found && count && thread < nearz_default_threads());
    ++*(atomic_size_t *)calls;
    return 1;
}

static void a_reducer_can_cancel(void) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT32, 5000, 3);
    nearz_set_default_threads(1);
    CHECK(nearz_default_threads() == 1);
    for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_SCAN; engine++) {
        nearz_index *index = build(&points, engine, 0);
        atomic_size_t calls = 0;
        CHECK_REFUSED(nearz_for_each_neighborhood(index, NULL, 3, NEARZ_SELF_LEFT_OUT, NULL,
                                                  stop_at_once, &calls),
                      NEARZ_CANCELLED, "cancelled");
        CHECK(calls == 1);
        CHECK_REFUSED(nearz_for_each_neighborhood(index, NULL, 3, 0, NULL, NULL, NULL),
                      NEARZ_ERROR_ARGUMENT, "reducer");
        nearz_index_free(index);
    }
    nearz_set_default_threads(0);
    free_points(&points);
}

void run_tests(void) {
    RUN(errors_carry_their_row_and_column);
    RUN(options_can_grow);
    RUN(metrics_and_units_describe_themselves);
    RUN(a_reducer_can_cancel);
}
