#include "jobs/normals.h"

#include "base/memory.h"
#include "search/stream.h"

enum {
    NANOSECONDS_PER_FIT = 80,
    ROWS_PER_TASK = 1 << 13, /* enough for a task's overhead not to show */
};

struct fitting {
    const struct nz_search *search;
    const struct nz_normal_kernels *kernels;
    size_t dims, k;
    const double *toward;
    nearz_normal_arrays result;
    double *rows; /* the index's points by id, as neighbourhoods name them */
};

/* Copies `count` points that are stored by axis, as in a leaf, to the rows of their ids. */
static void copy_leaf(const struct fitting *fitting, const nearz_points *stored, size_t begin,
                      size_t count, const uint32_t *ids) {
    const size_t dims = fitting->dims;
    for (size_t i = 0; i < count; i++)
        for (size_t axis = 0; axis < dims; axis++)
            fitting->rows[ids[i] * dims + axis] =
                nz_value_at(stored, begin * dims + axis * count + i);
}

static void copy_rows(void *context, size_t task, unsigned thread) {
    (void)thread;
    const struct fitting *fitting = context;
    const struct nz_cloud *cloud = &fitting->search->index->cloud;
    const nearz_points stored = {cloud->coords, cloud->count, cloud->dims,
                                 cloud->nodes ? fitting->search->index->stored_type
                                              : cloud->row_type};
    const size_t tasks = nz_ceil_div(cloud->count, ROWS_PER_TASK);
    const size_t parts = cloud->nodes ? cloud->node_count : cloud->count;
    for (size_t i = parts * task / tasks; i < parts * (task + 1) / tasks; i++) {
        const struct nz_node *node = cloud->nodes ? &cloud->nodes[i] : NULL;
        if (!node)
            copy_leaf(fitting, &stored, i, 1, &(uint32_t){(uint32_t)nz_row_id(cloud, i)});
        else if (nz_is_leaf(node))
            copy_leaf(fitting, &stored, node->begin, node->count, cloud->ids + node->begin);
    }
}

/* Whether a normal points away from the viewpoint. Without one, or edge on to it, the last axis
 * on which the normal is not 0 decides. */
static bool faces_away(const struct fitting *fitting, const struct nz_fit *fit) {
    const struct nz_period *periods = fitting->search->space.periods;
    double lean = 0;
    for (size_t axis = 0; fitting->toward && axis < fitting->dims; axis++) {
        /* A quarter of each term keeps the sum from overflowing. */
        const double sight = fitting->toward[axis] / 4 - fit->query[axis] / 4;
        lean += fit->normal[axis] * (periods ? nz_centre(sight, periods[axis].length / 4) : sight);
    }
    for (size_t axis = fitting->dims; lean == 0 && axis-- > 0;)
        lean = fit->normal[axis];
    return lean < 0;
}

static void write_fit(const struct fitting *fitting, size_t row, const struct nz_fit *fit) {
    const size_t dims = fitting->dims;
    const nearz_normal_arrays result = fitting->result;
    if (result.counts)
        result.counts[row] = (int64_t)fit->count;
    for (size_t axis = 0; result.eigenvalues && axis < dims; axis++)
        result.eigenvalues[row * dims + axis] = fit->count ? fit->eigenvalues[axis] : NAN;
    if (!result.normals)
        return;
    const bool fitted = fit->count >= dims;
    const double sign = 1 - 2 * (fitted && faces_away(fitting, fit));
    /* Adding 0 turns minus zero into zero. */
    for (size_t axis = 0; axis < dims; axis++)
        result.normals[row * dims + axis] = fitted ? sign * fit->normal[axis] + 0 : NAN;
}

/* Under a mask the stream has one neighbour to spare, since a hidden point is first in its own list
 * but does not count. */
static void start_fit(const struct fitting *fitting, const nearz_neighborhood *neighbours,
                      struct nz_fit *fit) {
    const struct nz_search *search = fitting->search;
    const size_t dims = fitting->dims;
    const size_t row = neighbours->query;
    const bool hidden =
        search->own && neighbours->count && search->options.mask && !search->options.mask[row];
    fit->ids = neighbours->ids + hidden;
    fit->count = nz_min(neighbours->count - hidden, fitting->k ? fitting->k : SIZE_MAX);
    memset(fit->query, 0, sizeof fit->query);
    const bool needs_query = fit->count && (fitting->toward || search->space.periods);
    for (size_t axis = 0; needs_query && axis < dims; axis++)
        fit->query[axis] = search->own ? fitting->rows[row * dims + axis]
                                       : nz_value_at(&search->queries, row * dims + axis);
}

static bool fit_batch(void *context, const struct nz_batch *batch) {
    const struct fitting *fitting = context;
    struct nz_fit fits[NZ_FITS_AT_ONCE];
    size_t rows[NZ_FITS_AT_ONCE];
    for (size_t next = 0; next < batch->count;) {
        size_t count = 0;
        for (; next < batch->count && count < NZ_FITS_AT_ONCE; next++) {
            rows[count] = batch->neighborhoods[next].query;
            start_fit(fitting, &batch->neighborhoods[next], &fits[count]);
            if (fits[count].count)
                count++;
            else
                write_fit(fitting, rows[count], &fits[count]);
        }
        fitting->kernels->fit(&fitting->search->space, fitting->rows, fits, count);
        for (size_t i = 0; i < count; i++)
            write_fit(fitting, rows[i], &fits[i]);
    }
    return true;
}

nearz_status nz_find_normals(struct nz_search *search, size_t k, const double *toward,
                             nearz_normal_arrays result) {
    const struct nz_cloud *cloud = &search->index->cloud;
    const size_t dims = search->space.dims;
    k = nz_min(k, cloud->id_count + 1);
    struct fitting fitting = {search,
                              nz_kernels_for(NZ_DOUBLE)->normals,
                              dims,
                              k,
                              toward,
                              result,
                              nz_alloc(cloud->id_count, dims * sizeof(double))};
    const bool copied =
        fitting.rows && nz_parallel(nz_search_team(search, 5 * cloud->count),
                                    nz_ceil_div(cloud->count, ROWS_PER_TASK), copy_rows, &fitting);
    search->options.order = NEARZ_ORDER_ANY;
    search->options.omit_distances = true;
    const struct nz_stream stream = {.k = k + (k && search->own && search->options.mask),
                                     .self = NEARZ_SELF_FIRST,
                                     .with_removed = true,
                                     .reduce = fit_batch,
                                     .context = &fitting,
                                     .nanoseconds = NANOSECONDS_PER_FIT};
    const nearz_status status =
        copied ? nz_stream_neighborhoods(search, &stream, 0, search->queries.count)
               : nz_search_step(search, false);
    nz_free(fitting.rows);
    return status;
}
