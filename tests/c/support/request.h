/* One description of a search, which both the library and the naive loop can answer. */
#ifndef TEST_REQUEST_H
#define TEST_REQUEST_H

#include "support/data.h"

/* All zero is open Euclidean space. */
struct space {
    nearz_metric metric;
    double p;
    const double *periods;
};

struct request {
    const nearz_points *points;
    const nearz_points *queries; /* NULL for a graph */
    nearz_self self;
    size_t first, rows, k;
    nearz_search_options options;
    struct space space;
};

struct request graph_request(const nearz_points *points, size_t k);
struct request query_request(const nearz_points *points, const nearz_points *queries, size_t k);

nearz_table make_table(const struct request *request);
void free_table(const nearz_table *table);

nearz_build_options options_in(struct space space, nearz_engine engine, unsigned threads);
nearz_status try_build_in(struct space space, const nearz_points *points, nearz_engine engine,
                          unsigned threads, nearz_index **index);
nearz_status try_build(const nearz_points *points, nearz_engine engine, unsigned threads,
                       nearz_index **index);
nearz_status try_search(const nearz_index *index, const struct request *request,
                        const nearz_table *table);

/* These must succeed. */
nearz_index *build_in(struct space space, const nearz_points *points, nearz_engine engine,
                      unsigned threads);
nearz_index *build(const nearz_points *points, nearz_engine engine, unsigned threads);
nearz_table search(const nearz_index *index, const struct request *request);

/* Compares the bits of two rows. `who` names the first in the message. */
void check_same_row(const char *who, const nearz_table *found, size_t row,
                    const nearz_table *expected, size_t expected_row);
void check_same_table(const char *who, const nearz_table *found, const nearz_table *expected);

/* Searches, and compares the result with `expected`. */
void check_search(const char *who, const nearz_index *index, const struct request *request,
                  const nearz_table *expected);

const char *engine_name(nearz_engine engine);

#endif
