/* The steps of a search over points that are split among several indexes, with the same bits as one
 * index of them all. The caller moves the data between the shards.
 *
 * Two distances can differ and yet share a root, so shards give "unrooted" distances. Only the
 * functions here can compare those, and they are reported once they have been merged. Boxes lie in
 * the "mapped" space where the metric is a plain norm. Both have the type of a mapped row (see
 * nearz_metric_info). Give points and queries the same type. `space` is any index with the type,
 * dimensions and metric of the shards; an empty one will do. */
#ifndef NEARZ_SHARDS_H
#define NEARZ_SHARDS_H

#include <nearz/nearest.h>

NEARZ_BEGIN_DECLARATIONS

typedef struct nearz_shard {
    const nearz_index *index; /* built with `partial` set */
    const int64_t *ids;       /* each point's global id; they must rise */
    int64_t missing;          /* the global id for a slot with no neighbour */
} nearz_shard;

/* Works and fails as nearz_query() does, with unrooted distances and global ids. NULL `queries` are
 * the shard's own points, each leaving itself out. */
NEARZ_API nearz_status nearz_shard_nearest(nearz_shard shard, const nearz_points *queries,
                                           const nearz_search_options *options,
                                           const nearz_table *result);

/* Merges row i of `more` into row `rows[i]` of `best`, or into row i if `rows` is NULL. The tables
 * must have the same k and type. */
NEARZ_API nearz_status nearz_shard_merge(const nearz_table *best, const nearz_table *more,
                                         const int64_t *rows);

/* Turns unrooted distances into the ones that searches report, in the index's type. */
NEARZ_API nearz_status nearz_shard_report(const nearz_index *space, const void *unrooted,
                                          size_t count, void *distances);

/* Checks rows as a search checks its queries, and writes them as mapped. `mapped` may be NULL where
 * mapping changes nothing: with no periods, and a metric that does not map. */
NEARZ_API nearz_status nearz_shard_map(const nearz_index *space, const nearz_points *points,
                                       void *mapped);

/* Checks rows likewise, and writes the box around them once they are mapped: lower bounds, then
 * upper bounds. For no rows they are infinity and minus infinity. */
NEARZ_API nearz_status nearz_shard_box(const nearz_index *space, const nearz_points *points,
                                       double *box);

/* A k-d tree of `count` + 1 shards. Among n shards from number f on, cut f + n / 2 - 1 separates
 * the first n / 2 from the rest. A row goes with the first ones if it is below the cut's pivot.
 * They are compared on the cut's axis, then on the following axes in turn, and at last by id, so
 * that even equal points can be separated. */
typedef struct nearz_cuts {
    size_t count;
    const int64_t *axes;
    const double *pivots; /* a mapped row for each cut */
    const int64_t *ids;
} nearz_cuts;

/* Writes the shard of each mapped row. Their ids count up from `first_id`. */
NEARZ_API nearz_status nearz_shard_assign(const nearz_points *mapped, int64_t first_id,
                                          nearz_cuts cuts, int32_t *shards);

typedef struct nearz_reach {
    const void *boxes; /* for each, a mapped row of lower bounds and then one of upper bounds */
    size_t box_count;
    const void *limits; /* NULL, or an unrooted distance for each query */
    double radius;      /* a reported distance that limits every query; may be infinite */
    uint8_t *reaching;  /* result: for each query, whether it reaches any box */
    uint8_t *reached;   /* result: for each box, whether any query reaches it */
} nearz_reach;

/* Finds which mapped queries reach which boxes. A query reaches a box unless all of the box is
 * beyond its limit, rounding included. */
NEARZ_API nearz_status nearz_shard_reach(const nearz_index *space, const nearz_points *mapped,
                                         const nearz_reach *reach);

NEARZ_END_DECLARATIONS

#endif
