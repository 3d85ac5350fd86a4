#include "search.h"

#include "buffer.h"

static size_t type_bytes(nearz_type type) {
    return type == NEARZ_FLOAT32 ? sizeof(float) : sizeof(double);
}

/* Makes its own result, which in a loop of single queries is quicker than taking one. */
FUNCTION(query) {
    const nearz_index *index = take_index(call);
    nearz_search_options options = take_options(call);
    const nearz_points queries = take_array(call, 0);
    options.max_distance = take_double(call);
    const nearz_type type =
        call->failed ? NEARZ_FLOAT64 : nearz_result_type(nearz_index_type(index), queries.type);
    nearz_table table;
    PyObject *result = take_new_table(call, type, &table);
    /* One query on a tree is too short to need Ctrl-C, and is quicker without a callback. */
    if (!call->failed && queries.count == 1 && call->progress == Py_None &&
        nearz_index_engine(index) != NEARZ_ENGINE_SCAN)
        options.progress = NULL;
    if (!RUN(call, nearz_query(index, &queries, &options, &table)))
        Py_CLEAR(result);
    return result;
}

FUNCTION(query_into) {
    const nearz_index *index = take_index(call);
    nearz_search_options options = take_options(call);
    const nearz_points queries = take_array(call, 0);
    options.max_distance = take_double(call);
    const nearz_table table = take_table(call);
    return none_if(RUN(call, nearz_query(index, &queries, &options, &table)));
}

FUNCTION(graph) {
    const nearz_index *index = take_index(call);
    nearz_search_options options = take_options(call);
    const nearz_self self = take_size(call) ? NEARZ_SELF_FIRST : NEARZ_SELF_LEFT_OUT;
    const size_t first = take_size(call);
    options.max_distance = take_double(call);
    const nearz_table table = take_table(call);
    return none_if(RUN(call, nearz_graph(index, self, first, &options, &table)));
}

/* Queries times points times dimensions: some milliseconds at worst. */
enum { BRIEF_WORK = 1 << 20 };

/* The arguments that radius searches start with. */
struct ball {
    const nearz_index *index;
    nearz_search_options options;
    nearz_points storage;
    const nearz_points *queries;
    nearz_radii radii;
};

static void take_ball(struct call *call, struct ball *ball) {
    ball->index = take_index(call);
    ball->options = take_options(call);
    ball->queries = take_queries(call, &ball->storage);
    ball->radii = take_radii(call);
    /* Such a search is too short to need Ctrl-C, and is quicker without a callback. */
    if (!call->failed && ball->queries && call->progress == Py_None &&
        ball->queries->count * ball->queries->dims <=
            BRIEF_WORK / (nearz_index_count(ball->index) + 1))
        ball->options.progress = NULL;
}

static void take_list_options(struct call *call, nearz_search_options *options) {
    options->order = (nearz_order)take_size(call);
    options->omit_distances = !take_size(call);
}

static PyObject *wrap_lists(const struct call *call, const nearz_lists *lists) {
    const size_t count = lists->offsets ? (size_t)lists->offsets[lists->rows] : 0;
    const struct owned_array arrays[] = {{lists->offsets, lists->rows + 1, sizeof(int64_t)},
                                         {lists->ids, count, sizeof(int64_t)},
                                         {lists->distances, count, type_bytes(lists->type)}};
    return wrap_arrays(call, arrays, 3);
}

FUNCTION(count_within) {
    struct ball ball;
    take_ball(call, &ball);
    ball.options.max_count = take_size(call);
    int64_t *counts = take_output(call);
    return none_if(
        RUN(call, nearz_count(ball.index, ball.queries, ball.radii, &ball.options, counts)));
}

FUNCTION(count_pairs) {
    struct ball ball;
    take_ball(call, &ball);
    const bool cumulative = take_size(call);
    int64_t *counts = take_output(call);
    return none_if(RUN(call, (cumulative ? nearz_count_pairs : nearz_count_pairs_by_bin)(
                                 ball.index, ball.queries, ball.radii, &ball.options, counts)));
}

FUNCTION(weigh_pairs) {
    struct ball ball;
    take_ball(call, &ball);
    const bool cumulative = take_size(call);
    const double *weights = take_array(call, 0).data;
    const double *other_weights = take_array(call, 0).data;
    double *sums = take_output(call);
    return none_if(RUN(call, (cumulative ? nearz_weigh_pairs : nearz_weigh_pairs_by_bin)(
                                 ball.index, weights, ball.queries, other_weights, ball.radii,
                                 &ball.options, sums)));
}

FUNCTION(within) {
    struct ball ball;
    take_ball(call, &ball);
    take_list_options(call, &ball.options);
    nearz_lists lists = {0};
    return RUN(call, nearz_within(ball.index, ball.queries, ball.radii, &ball.options, &lists))
               ? wrap_lists(call, &lists)
               : NULL;
}

FUNCTION(within_chunk) {
    struct ball ball;
    take_ball(call, &ball);
    take_list_options(call, &ball.options);
    const int64_t *counts = take_array(call, 0).data;
    const size_t first = take_size(call);
    const size_t max_bytes = take_size(call);
    nearz_lists lists = {0};
    return RUN(call, nearz_within_chunk(ball.index, ball.queries, ball.radii, counts, first,
                                        max_bytes, &ball.options, &lists))
               ? wrap_lists(call, &lists)
               : NULL;
}

PyObject *wrap_pairs(const struct call *call, const nearz_pair_list *list) {
    const struct owned_array arrays[] = {{list->first, list->count, sizeof(int64_t)},
                                         {list->second, list->count, sizeof(int64_t)},
                                         {list->distances, list->count, type_bytes(list->type)}};
    return wrap_arrays(call, arrays, 3);
}

FUNCTION(pairs) {
    const nearz_index *index = take_index(call);
    nearz_search_options options = take_options(call);
    const double radius = take_double(call);
    take_list_options(call, &options);
    nearz_pair_list list = {0};
    return RUN(call, nearz_pairs(index, radius, &options, &list)) ? wrap_pairs(call, &list) : NULL;
}

FUNCTION(in_box) {
    const nearz_index *index = take_index(call);
    const nearz_search_options options = take_options(call);
    const double *low = take_array(call, 0).data;
    const double *high = take_array(call, 0).data;
    nearz_lists lists = {0};
    return RUN(call, nearz_in_box(index, low, high, &options, &lists)) ? wrap_lists(call, &lists)
                                                                       : NULL;
}

PyMethodDef search_functions[] = {
    ENTRY(query),       ENTRY(query_into),  ENTRY(graph),          ENTRY(count_within),
    ENTRY(count_pairs), ENTRY(weigh_pairs), ENTRY(within),         ENTRY(within_chunk),
    ENTRY(pairs),       ENTRY(in_box),      {NULL, NULL, 0, NULL},
};
