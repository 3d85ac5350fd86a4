#include "support/request.h"

#include <stdlib.h>

struct request graph_request(const nearz_points *points, size_t k) {
    return (struct request){points, .rows = points->count, .k = k,
                            .options = nearz_search_defaults()};
}

struct request query_request(const nearz_points *points, const nearz_points *queries, size_t k) {
    return (struct request){points, queries, .rows = queries->count, .k = k,
                            .options = nearz_search_defaults()};
}

nearz_table make_table(const struct request *request) {
    const nearz_points *queries = request->queries ? request->queries : request->points;
    const nearz_type type = nearz_result_type(request->points->type, queries->type);
    const size_t slots = request->rows * request->k;
    return (nearz_table){allocate(slots, bytes_of(type)), allocate(slots, sizeof(int64_t)),
                         request->rows, request->k, type};
}

void free_table(const nearz_table *table) {
    free(table->distances);
    free(table->ids);
}

nearz_build_options options_in(struct space space, nearz_engine engine, unsigned threads) {
    nearz_build_options options = nearz_build_defaults();
    options.metric = space.metric;
    options.p = space.p;
    options.periods = space.periods;
    options.engine = engine;
    options.threads = threads;
    return options;
}

nearz_status try_build_in(struct space space, const nearz_points *points, nearz_engine engine,
                          unsigned threads, nearz_index **index) {
    const nearz_build_options options = options_in(space, engine, threads);
    return nearz_index_build(points, &options, index);
}

nearz_status try_build(const nearz_points *points, nearz_engine engine, unsigned threads,
                       nearz_index **index) {
    return try_build_in((struct space){0}, points, engine, threads, index);
}

nearz_status try_search(const nearz_index *index, const struct request *request,
                        const nearz_table *table) {
    if (request->queries)
        return nearz_query(index, request->queries, &request->options, table);
    return nearz_graph(index, request->self, request->first, &request->options, table);
}

nearz_index *build_in(struct space space, const nearz_points *points, nearz_engine engine,
                      unsigned threads) {
    nearz_index *index = NULL;
    CHECK_OK(try_build_in(space, points, engine, threads, &index));
    return index;
}

nearz_index *build(const nearz_points *points, nearz_engine engine, unsigned threads) {
    return build_in((struct space){0}, points, engine, threads);
}

nearz_table search(const nearz_index *index, const struct request *request) {
    const nearz_table table = make_table(request);
    CHECK_OK(try_search(index, request, &table));
    return table;
}

void check_same_row(const char *who, const nearz_table *found, size_t row,
                    const nearz_table *expected, size_t expected_row) {
    for (size_t rank = 0; rank < found->k; rank++) {
        const size_t at = row * found->k + rank;
        const size_t expected_at = expected_row * expected->k + rank;
        const double distance = value_at(found->distances, found->type, at);
        const double wanted = value_at(expected->distances, expected->type, expected_at);
        CHECK_THAT(found->ids[at] == expected->ids[expected_at] && distance == wanted &&
                       !signbit(distance) == !signbit(wanted),
                   "%s, k = %zu: row %zu of %zu, rank %zu is %lld at %a, not %lld at %a", who,
                   found->k, row, found->rows, rank, (long long)found->ids[at], distance,
                   (long long)expected->ids[expected_at], wanted);
    }
}

void check_same_table(const char *who, const nearz_table *found, const nearz_table *expected) {
    for (size_t row = 0; row < expected->rows; row++)
        check_same_row(who, found, row, expected, row);
}

void check_search(const char *who, const nearz_index *index, const struct request *request,
                  const nearz_table *expected) {
    const nearz_table found = search(index, request);
    check_same_table(who, &found, expected);
    free_table(&found);
}

const char *engine_name(nearz_engine engine) {
    static const char *const names[] = {"auto", "zcurve", "kdtree", "scan"};
    return names[engine];
}
