/* HDBSCAN (Campello, Moulavi and Sander), with scikit-learn's rules for choosing and numbering.
 *
 * The spanning tree's edges, lightest first, merge the points into a binary tree. Read from the
 * top, a cluster sheds small parts as the density rises, until it vanishes or splits into two that
 * are both large enough. Density is one over an edge's weight. */
#include "jobs/hdbscan.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/union_find.h"
#include "jobs/spanning_tree.h"

#define NO_CLUSTER UINT32_MAX

/* Cluster 0 is all the points, and parents come before their children. */
struct cluster {
    uint32_t parent;
    size_t size;
    bool splits, selected;
    double birth, death; /* the densities at which it appears, and ends */
    double stability, children_stability;
    uint32_t widened; /* what replaces it, if it appears within `epsilon` */
    uint32_t owner;   /* the highest selected cluster that holds it, or NO_CLUSTER */
    int64_t label;
};

/* Nodes are the ids, and then the merges. */
struct hierarchy {
    const nearz_hdbscan_settings *settings;
    size_t id_count, merge_count;
    nearz_merge *merges;
    uint32_t *homes; /* by node: the last cluster that holds it */
    double *exits;   /* by node: the density at which it leaves that cluster */
    struct cluster *clusters;
    uint32_t cluster_count;
};

/* ---- The binary tree ---- */

/* Turns each edge to point away from the lowest id, as Prim's method finds them, because that
 * decides the order of the labels. It strips leaves: once a point has a single edge left, the
 * exclusive or of its edges' numbers is that edge. */
static bool orient_edges(const nearz_pair_list *edges, size_t id_count) {
    struct {
        uint32_t degree, edges;
    } *points = nz_alloc_zeroed(id_count, sizeof *points);
    if (!points)
        return false;
    int64_t root = INT64_MAX;
    for (uint32_t edge = 0; edge < edges->count; edge++) {
        const int64_t first = edges->first[edge];
        const int64_t second = edges->second[edge];
        points[first].degree++;
        points[first].edges ^= edge;
        points[second].degree++;
        points[second].edges ^= edge;
        root = first < root ? first : root;
    }
    for (int64_t id = 0; id < (int64_t)id_count; id++) {
        for (int64_t leaf = id; leaf != root && points[leaf].degree == 1;) {
            const uint32_t edge = points[leaf].edges;
            const int64_t parent = edges->first[edge] ^ edges->second[edge] ^ leaf;
            edges->first[edge] = parent;
            edges->second[edge] = leaf;
            points[leaf].degree = 0;
            points[parent].degree--;
            points[parent].edges ^= edge;
            leaf = parent;
        }
    }
    nz_free(points);
    return true;
}

static size_t size_of(const struct hierarchy *tree, int64_t node) {
    return (size_t)node < tree->id_count ? 1
                                         : (size_t)tree->merges[(size_t)node - tree->id_count].size;
}

static bool merge_edges(const struct hierarchy *tree, const nearz_pair_list *edges) {
    nz_set_parent *parents = nz_alloc(tree->id_count, sizeof *parents);
    uint32_t *tops = nz_alloc(tree->id_count, sizeof *tops); /* by root: the node of its set */
    const bool allocated = parents && tops;
    if (allocated) {
        nz_sets_start(parents, 0, tree->id_count);
        for (uint32_t id = 0; id < tree->id_count; id++)
            tops[id] = id;
    }
    const nearz_points weights = {edges->distances, edges->count, 1, edges->type};
    for (size_t i = 0; allocated && i < edges->count; i++) {
        const uint32_t left = nz_set_root(parents, (uint32_t)edges->first[i]);
        const uint32_t right = nz_set_root(parents, (uint32_t)edges->second[i]);
        const size_t size = size_of(tree, tops[left]) + size_of(tree, tops[right]);
        tree->merges[i] =
            (nearz_merge){tops[left], tops[right], nz_value_at(&weights, i), (int64_t)size};
        nz_sets_join(parents, left, right);
        tops[left] = tops[right] = (uint32_t)(tree->id_count + i);
    }
    nz_free(parents);
    nz_free(tops);
    return allocated;
}

/* ---- Condensing it ---- */

/* Undoes a merge within a cluster, and queues the parts that are large enough to go on. */
static size_t undo_merge(struct hierarchy *tree, uint32_t node, uint32_t *queue) {
    const nearz_merge merge = tree->merges[node - tree->id_count];
    const int64_t parts[] = {merge.left, merge.right};
    const size_t sizes[] = {size_of(tree, merge.left), size_of(tree, merge.right)};
    const size_t least = tree->settings->min_cluster_size;
    const uint32_t home = tree->homes[node];
    struct cluster *cluster = &tree->clusters[home];
    const double density = cluster->death = merge.distance > 0 ? 1 / merge.distance : INFINITY;
    cluster->splits = sizes[0] >= least && sizes[1] >= least;
    size_t queued = 0;
    for (size_t side = 0; side < 2; side++) {
        tree->homes[parts[side]] = cluster->splits ? tree->cluster_count : home;
        tree->exits[parts[side]] = density;
        if (cluster->splits)
            tree->clusters[tree->cluster_count++] =
                (struct cluster){.parent = home, .size = sizes[side], .birth = density};
        if (cluster->splits || sizes[side] < least)
            cluster->stability += (density - cluster->birth) * (double)sizes[side];
        if (sizes[side] >= least)
            queue[queued++] = (uint32_t)parts[side];
    }
    return queued;
}

/* Goes breadth first, which is the order in which clusters are numbered. */
static void condense(struct hierarchy *tree, uint32_t *queue) {
    queue[0] = (uint32_t)(tree->id_count + tree->merge_count - 1);
    tree->homes[queue[0]] = 0;
    tree->clusters[0] = (struct cluster){0};
    tree->cluster_count = 1;
    for (size_t next = 0, end = 1; next < end; next++)
        end += undo_merge(tree, queue[next], queue + end);
    /* The points of a part that was shed all leave with it. */
    for (size_t i = tree->merge_count - 1; i-- > 0;) {
        const nearz_merge merge = tree->merges[i];
        if ((size_t)merge.size >= tree->settings->min_cluster_size)
            continue;
        tree->homes[merge.left] = tree->homes[merge.right] = tree->homes[tree->id_count + i];
        tree->exits[merge.left] = tree->exits[merge.right] = tree->exits[tree->id_count + i];
    }
}

/* ---- Selecting clusters ---- */

/* By excess of mass, a cluster is selected unless its descendants are more stable together. */
static void select_clusters(const struct hierarchy *tree) {
    const nearz_hdbscan_settings *settings = tree->settings;
    struct cluster *clusters = tree->clusters;
    if (clusters->splits) /* scikit-learn measures the root where it splits. */
        clusters->size = clusters[1].size + clusters[2].size;
    for (uint32_t number = tree->cluster_count; number-- > 0;) {
        struct cluster *cluster = &clusters[number];
        const bool beaten = cluster->children_stability > cluster->stability ||
                            cluster->size > settings->max_cluster_size;
        cluster->selected = settings->select_leaves
                                ? number && !cluster->splits
                                : !beaten && (number || settings->allow_single_cluster);
        clusters[cluster->parent].children_stability +=
            beaten ? cluster->children_stability : cluster->stability;
    }
}

/* Finds each cluster's owner, and numbers the owners. */
static void find_owners(const struct hierarchy *tree) {
    int64_t label = 0;
    for (uint32_t number = 0; number < tree->cluster_count; number++) {
        struct cluster *cluster = &tree->clusters[number];
        cluster->owner = number ? tree->clusters[cluster->parent].owner : NO_CLUSTER;
        if (cluster->owner == NO_CLUSTER && cluster->selected) {
            cluster->owner = number;
            cluster->label = label++;
        }
    }
}

/* An owner that appears at a distance below `epsilon` gives way to its first ancestor that does
 * not. */
static void widen_clusters(const struct hierarchy *tree) {
    const double epsilon = tree->settings->epsilon;
    struct cluster *clusters = tree->clusters;
    for (uint32_t number = 1; number < tree->cluster_count; number++) {
        struct cluster *cluster = &clusters[number];
        const struct cluster *parent = &clusters[cluster->parent];
        if (cluster->parent)
            cluster->widened = 1 / parent->birth > epsilon ? cluster->parent : parent->widened;
        else
            cluster->widened = tree->settings->allow_single_cluster ? 0 : number;
        if (cluster->owner == number && 1 / cluster->birth < epsilon)
            clusters[cluster->widened].selected = true;
    }
}

static void label_points(const struct hierarchy *tree, const nearz_hdbscan_result *result) {
    const double epsilon = tree->settings->epsilon;
    /* Where the root is the one cluster, only its densest points belong to it. */
    const double root_density = epsilon > 0 ? 1 / epsilon : tree->clusters->death;
    for (size_t id = 0; id < tree->id_count; id++) {
        const uint32_t home = tree->homes[id];
        const uint32_t number = home == NO_CLUSTER ? home : tree->clusters[home].owner;
        if (number == NO_CLUSTER || (number == 0 && tree->exits[id] < root_density))
            continue;
        const struct cluster *owner = &tree->clusters[number];
        result->labels[id] = owner->label;
        result->probabilities[id] =
            tree->exits[id] < owner->death ? tree->exits[id] / owner->death : 1;
    }
}

static bool find_clusters(struct hierarchy *tree, const nearz_hdbscan_result *result) {
    const size_t nodes = tree->id_count + tree->merge_count;
    const size_t most_leaves = (tree->merge_count + 1) / tree->settings->min_cluster_size;
    uint32_t *queue = nz_alloc(tree->merge_count, sizeof *queue);
    tree->homes = nz_alloc(nodes, sizeof *tree->homes);
    tree->exits = nz_alloc(nodes, sizeof *tree->exits);
    tree->clusters = nz_alloc(2 * most_leaves + 1, sizeof *tree->clusters);
    const bool allocated = queue && tree->homes && tree->exits && tree->clusters;
    if (allocated) {
        for (size_t id = 0; id < tree->id_count; id++)
            tree->homes[id] = NO_CLUSTER;
        condense(tree, queue);
        select_clusters(tree);
        find_owners(tree);
        widen_clusters(tree);
        find_owners(tree);
        label_points(tree, result);
    }
    nz_free(queue);
    nz_free(tree->homes);
    nz_free(tree->exits);
    nz_free(tree->clusters);
    return allocated;
}

nearz_status nz_hdbscan(struct nz_search *search, const nearz_hdbscan_settings *settings,
                        const nearz_hdbscan_result *result) {
    const size_t id_count = search->queries.count;
    for (size_t id = 0; id < id_count; id++) {
        result->labels[id] = -1;
        result->probabilities[id] = 0;
    }
    nearz_pair_list edges = {0};
    nearz_status status = nz_spanning_tree(search, settings->min_points, &edges);
    struct hierarchy tree = {settings, id_count, edges.count, .merges = result->merges};
    struct nz_monitor *monitor = &search->monitor;
    if (!status && edges.count)
        status =
            nz_search_step(search, orient_edges(&edges, id_count) && nz_monitor_poll(monitor) &&
                                       merge_edges(&tree, &edges) && nz_monitor_poll(monitor) &&
                                       find_clusters(&tree, result));
    nz_free(edges.first);
    nz_free(edges.second);
    nz_free(edges.distances);
    return status;
}
