/* What all searches share.
 *
 * Any number of searches may run on one index at once. One that takes queries fails with
 * NEARZ_ERROR_VALUE for a row that the metric cannot take, and with NEARZ_ERROR_RANGE for a row so
 * far away that its distances would overflow. */
#ifndef NEARZ_SEARCH_H
#define NEARZ_SEARCH_H

#include <nearz/index.h>

#include <math.h> /* for INFINITY, which stands for no limit on a distance */

NEARZ_BEGIN_DECLARATIONS

typedef enum nearz_order {
    NEARZ_ORDER_DISTANCE = 0, /* nearest first, and then by id */
    NEARZ_ORDER_ID,
    NEARZ_ORDER_ANY, /* the fastest; it depends on the engine and the threads */
} nearz_order;

/* What becomes of a query's own point, where the queries are the index's points. It is known by id,
 * so equal points are ordinary neighbours at distance 0. */
typedef enum nearz_self {
    NEARZ_SELF_LEFT_OUT = 0,
    NEARZ_SELF_FIRST, /* as one of the k */
} nearz_self;

/* Every search also accepts NULL for the defaults. */
typedef struct nearz_search_options {
    size_t size;
    const uint8_t *mask; /* NULL, or a byte per id; a zero hides that point */
    size_t mask_count;
    double max_distance;     /* for nearest neighbours and neighbourhoods; inclusive */
    size_t max_count;        /* for nearz_count(), which stops counting there */
    nearz_order order;       /* within each list */
    int omit_distances;      /* from lists */
    unsigned threads;        /* 0 is the index's setting */
    nearz_progress progress; /* counts queries */
    void *progress_context;
} nearz_search_options;

/* Fills options of `size` bytes with the defaults: no mask, no limits, and nearest first. */
NEARZ_API void nearz_search_options_init(nearz_search_options *options, size_t size);

/* Returns those defaults. */
static inline nearz_search_options nearz_search_defaults(void) {
    nearz_search_options options;
    nearz_search_options_init(&options, sizeof options);
    return options;
}

NEARZ_END_DECLARATIONS

#endif
