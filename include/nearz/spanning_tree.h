/* The minimum spanning tree of an index's points, and HDBSCAN's clusters from it. */
#ifndef NEARZ_SPANNING_TREE_H
#define NEARZ_SPANNING_TREE_H

#include <nearz/radius.h>

NEARZ_BEGIN_DECLARATIONS

/* Lists the edges of the minimum spanning tree of the points that remain and that the mask shows.
 * Each has first < second. They are in order of weight, then of first and then of second, and the
 * tree is the one that Kruskal's method finds in that order, so it is unique.
 *
 * With `min_points` = 1, an edge weighs its length. Above 1, it weighs the largest of its length
 * and each end's distance to its `min_points`-th nearest point, itself included: HDBSCAN's mutual
 * reachability. Where there are two points or more, `min_points` must not exceed their number.
 *
 * Free the result with nearz_pair_list_free(). On failure it is empty. */
NEARZ_API nearz_status nearz_spanning_tree(const nearz_index *index, size_t min_points,
                                           const nearz_search_options *options,
                                           nearz_pair_list *result);

/* These are scikit-learn's parameters, and have its meanings. */
typedef struct nearz_hdbscan_settings {
    size_t min_points;       /* as for nearz_spanning_tree() */
    size_t min_cluster_size; /* at least 2 */
    size_t max_cluster_size; /* SIZE_MAX for no limit; it does not apply to leaves */
    double epsilon;          /* clusters that part at a shorter distance are kept together */
    int select_leaves;       /* the smallest clusters, rather than the most stable ones */
    int allow_single_cluster;
} nearz_hdbscan_settings;

/* One step of single linkage. Its two parts are ids or, from nearz_index_id_count() on, the earlier
 * merges in their order. */
typedef struct nearz_merge {
    int64_t left, right;
    double distance;
    int64_t size; /* the points in both parts */
} nearz_merge;

/* The caller's arrays. */
typedef struct nearz_hdbscan_result {
    int64_t *labels;       /* by id: from 0, or -1 for noise and for hidden or removed points */
    double *probabilities; /* by id: how firmly the point belongs to its cluster, from 0 to 1 */
    nearz_merge *merges;   /* one for each edge of the spanning tree, so one fewer than points */
} nearz_hdbscan_result;

/* Clusters the points by HDBSCAN, from the tree that nearz_spanning_tree() gives. */
NEARZ_API nearz_status nearz_hdbscan(const nearz_index *index,
                                     const nearz_hdbscan_settings *settings,
                                     const nearz_search_options *options,
                                     const nearz_hdbscan_result *result);

NEARZ_END_DECLARATIONS

#endif
