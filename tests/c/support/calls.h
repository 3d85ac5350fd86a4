/* One way to make every kind of search, for tests of what they have in common. */
#ifndef TEST_CALLS_H
#define TEST_CALLS_H

#include "support/request.h"

enum call {
    QUERY,
    COUNT,
    WITHIN,
    WITHIN_CHUNK,
    PAIRS,
    COUNT_PAIRS,
    WEIGH_PAIRS,
    IN_BOX,
    SPANNING_TREE,
    FIND_CLUSTERS,
    NORMALS, /* or mean distances, in a space that has no normals */
    CALL_COUNT
};

/* The same points in one of the spaces that map them or not, with float64 queries and a mask. */
struct setting {
    nearz_points points, queries;
    struct space space;
    double radius;
    nearz_search_options options;
};

enum { SETTING_COUNT = 5, CHUNK_START = 7 };

struct setting open_setting(size_t number);
void close_setting(const struct setting *setting);

/* Adds bytes, if there are any, to a hash. */
void absorb(uint64_t *digest, const void *values, size_t bytes);

/* Allocates nothing itself. On success `digest` is a hash of the answer; on failure, checks that
 * there is no answer left to free. */
nearz_status try_call(const nearz_index *index, enum call call, const struct setting *setting,
                      uint64_t *digest);

/* The digest from a new index, on one thread. */
uint64_t serial_digest(enum call call, const struct setting *setting);

#endif
