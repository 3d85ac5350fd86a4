/* No input is a trap. Costs are the kernels' count of coordinates compared, never time. */
#include "search/nearest.h"
#include "support/request.h"

#include <stdio.h>

static double work_per_row(const nearz_index *index, const struct request *request) {
    const nearz_table table = make_table(request);
    struct nz_search counted;
    CHECK_OK(nz_search_start(&counted, index, request->queries, &request->options));
    const enum nz_self self = request->queries ? NZ_SELF_UNKNOWN : NZ_SELF_LEFT_OUT;
    CHECK_OK(nz_search_end(&counted,
                           nz_search_step(&counted, nz_fill_table(&counted, self, 0, &table))));
    free_table(&table);
    return (double)counted.work / (double)table.rows;
}

struct task {
    nearz_engine engine;
    nearz_type type;
    size_t count, dims, k;
    size_t queries; /* 0 for a graph */
};

static double cost(enum shape shape, struct task task) {
    const nearz_points points = make_points(shape, task.type, task.count, task.dims);
    describe_points(shape, &points);
    nearz_points queries = points;
    queries.count = task.queries;
    nearz_index *index = build(&points, task.engine, 1);
    const struct request request =
        task.queries ? query_request(&points, &queries, task.k) : graph_request(&points, task.k);
    const double work = work_per_row(index, &request);
    nearz_index_free(index);
    free_points(&points);
    return work;
}

static void no_shape_costs_thrice_uniform(void) {
    static const struct task tasks[] = {
        {NEARZ_ENGINE_ZCURVE, NEARZ_FLOAT64, 30000, 3, 8, 0},
        {NEARZ_ENGINE_ZCURVE, NEARZ_FLOAT32, 30000, 2, 1, 0},
        {NEARZ_ENGINE_KDTREE, NEARZ_FLOAT32, 30000, 3, 3, 0},
        {NEARZ_ENGINE_ZCURVE, NEARZ_FLOAT64, 30000, 3, 8, 60},
    };
    size_t traps = 0;
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        const double uniform = cost(UNIFORM, tasks[i]);
        for (enum shape shape = UNIFORM + 1; shape < SHAPE_COUNT; shape++) {
            if (skip_case())
                continue;
            const double work = cost(shape, tasks[i]);
            printf("  %5.2f times uniform: task %zu, %s\n", work / uniform, i, case_name());
            /* Across hundreds of octaves, all smaller points tie for a query at any one scale.
             * Where squares underflow as well, a query is searched twice. */
            traps += work > (shape == NEAR_ZERO ? 12 : shape == MANY_SCALES ? 6 : 3) * uniform;
        }
    }
    describe_case("see above");
    CHECK(traps == 0);
}

/* Quadratic work would be 16 times as much for each row. */
static void work_per_row_hardly_grows(void) {
    static const enum shape shapes[] = {UNIFORM, ALL_EQUAL, EQUAL_BLOCK, OUTLIER, HEAVY_TAIL};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        if (skip_case())
            continue;
        struct task task = {NEARZ_ENGINE_AUTO, NEARZ_FLOAT64, 8000, 3, 4, 0};
        const double small = cost(shapes[i], task);
        task.count *= 16;
        const double large = cost(shapes[i], task);
        CHECK_THAT(large > 0 && large <= 2 * small, "from %.0f to %.0f a row", small, large);
    }
}

static void a_tree_visits_a_small_part_of_the_points(void) {
    for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_KDTREE; engine++) {
        const struct task task = {engine, NEARZ_FLOAT32, 30000, 3, 8, 60};
        CHECK(cost(UNIFORM, task) < (double)(task.count * task.dims) / 50);
    }
}

/* Only their ids tell equal points apart, which takes a bound that equals their distance. */
static void equal_points_are_passed_over_in_every_metric(void) {
    const nearz_points points = make_points(ALL_EQUAL, NEARZ_FLOAT64, 20000, 2);
    for (nearz_metric metric = 0; metric <= NEARZ_METRIC_HAVERSINE; metric++) {
        nearz_index *index =
            build_in((struct space){metric, 3, NULL}, &points, NEARZ_ENGINE_ZCURVE, 1);
        for (size_t count = 5; count <= 100; count *= 20) {
            const nearz_points queries = make_queries(UNIFORM, NEARZ_FLOAT64, count, 2);
            const struct request request = query_request(&points, &queries, 3);
            const double work = work_per_row(index, &request);
            describe_case("metric %d, %zu queries", metric, count);
            CHECK_THAT(work < (double)points.count / 10, "a row costs %.0f", work);
            free_points(&queries);
        }
        nearz_index_free(index);
    }
    free_points(&points);
}

void run_tests(void) {
    RUN(a_tree_visits_a_small_part_of_the_points);
    RUN(work_per_row_hardly_grows);
    RUN(no_shape_costs_thrice_uniform);
    RUN(equal_points_are_passed_over_in_every_metric);
}
