/* The host's side of an index on a GPU. The device's side is in cuda/. */
#include "backend/backend.h"
#include "base/error.h"
#include "base/memory.h"
#include "entry_points.h"

#include <nearz/device.h>

/* Queries go in batches. Large ones are dense among the points, so their packets share leaves, but
 * a call can be cancelled only between batches. Where memory is short, batches are halved. */
enum { LEAST_BATCH = 32, LEAST_SCAN_BATCH = 1 << 12, MOST_BATCH = 1 << 24 };
static const size_t batch_bytes = (size_t)4 << 30;
static const size_t scan_batch_terms = (size_t)4 << 40; /* differences that a batch takes */

static nearz_status unsupported(const char *what) {
    return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                   "an index on CUDA finds only nearest neighbours, by Euclidean distance; for %s, "
                   "build one on the CPU",
                   what);
}

static nearz_status need_backend(void) {
    if (!nz_cuda_backend)
        return NZ_FAIL(NEARZ_ERROR_DEVICE,
                       "this build of nearz has no CUDA; build it with -DNEARZ_CUDA=ON, or with "
                       "pip install . -Ccmake.define.NEARZ_CUDA=ON");
    return NEARZ_OK;
}

static nearz_status with_message(nearz_status status) {
    return status ? NZ_FAIL(status, "%s", nz_cuda_backend->message()) : NEARZ_OK;
}

/* Rows are validated by the CPU's own checks. Those fail for some row exactly if they fail for a
 * corner of the box around the rows, so only two corners need to be checked. */
struct range_check {
    const nearz_index *index;
    bool of_points;  /* or else of queries */
    nearz_type type; /* of the arithmetic */
    double *box;     /* the index's for points, and scratch for queries */
    double *corners; /* scratch */
    bool tiny;       /* whether the last rows that were validated have tiny values */
};

static nearz_status check_rows(const struct range_check *check, const nearz_points *rows) {
    return check->of_points ? nz_index_check_points(check->index, rows, check->box)
                            : nz_check_queries(&check->index->space, &check->index->extent, rows, 1,
                                               &(bool){false});
}

static bool is_tiny(double magnitude, nearz_type type) {
    const float single = (float)magnitude;
    const void *value = type == NEARZ_FLOAT32 ? (const void *)&single : &magnitude;
    bool tiny = false;
    nz_kernels_of(type, type)->build->first_beyond(value, 1, INFINITY, &tiny);
    return tiny;
}

static enum nz_cuda_verdict validate(void *context, double least_magnitude) {
    struct range_check *check = context;
    const size_t dims = check->index->dims;
    memcpy(check->corners, check->box, 2 * dims * sizeof *check->box);
    for (size_t i = 0; i < 2 * dims; i++)
        if (!isfinite(check->box[i]))
            check->box[0] = -INFINITY; /* as nz_box_of_rows marks it */
    if (check->type == NEARZ_FLOAT32)
        nz_narrow(check->corners, 2 * dims, check->corners);
    if (check_rows(check, &(nearz_points){check->corners, 2, dims, check->type}))
        return NZ_CUDA_INVALID;
    check->tiny = is_tiny(least_magnitude, check->type);
    return check->tiny ? NZ_CUDA_TINY : NZ_CUDA_ORDINARY;
}

/* Copies rows that were rejected to the host, so that the error can name the row and column. */
static nearz_status name_bad_row(const struct range_check *check, nearz_points rows) {
    const size_t values = rows.count * rows.dims;
    void *given = nz_alloc(values, nz_type_bytes(rows.type));
    double *doubles = rows.type == check->type ? NULL : nz_alloc(values, sizeof *doubles);
    nearz_status status = given && (doubles || rows.type == check->type)
                              ? nz_cuda_copy(given, rows.data, values * nz_type_bytes(rows.type))
                              : nz_out_of_memory();
    if (!status && doubles)
        nz_widen(given, values, doubles);
    rows = (nearz_points){doubles ? doubles : given, rows.count, rows.dims, check->type};
    if (!status && !(status = check_rows(check, &rows)))
        status = NZ_FAIL(NEARZ_ERROR_VALUE, "the rows changed while they were being read");
    nz_free(given);
    nz_free(doubles);
    return status;
}

static nearz_status check_covered(const nearz_index *index) {
    const nearz_build_options *options = &index->options;
    if (index->map == NZ_MAP_WRAP)
        return unsupported("a periodic box");
    if (index->map || index->space.norm != NZ_L2 || index->space.report != NZ_REPORT_ROOT)
        return unsupported("another metric");
    if (index->type != NEARZ_FLOAT32 && index->type != NEARZ_FLOAT64)
        return unsupported("points that are neither float32 nor float64");
    if (options->engine == NEARZ_ENGINE_KDTREE)
        return unsupported("the kdtree engine");
    if (options->engine == NEARZ_ENGINE_ZCURVE && index->dims > NZ_CUDA_TREE_DIMS)
        return unsupported("a tree in more than 8 dimensions");
    return need_backend();
}

static nearz_status fill_index(nearz_index *index, const nearz_points *points) {
    nearz_build_options *options = &index->options;
    if (options->engine == NEARZ_ENGINE_AUTO)
        options->engine =
            points->dims <= NZ_CUDA_TREE_DIMS ? NEARZ_ENGINE_ZCURVE : NEARZ_ENGINE_SCAN;
    index->cloud.count = index->cloud.id_count = points->count;

    struct range_check check = {
        index, true, points->type, index->extent.box, nz_alloc(2 * points->dims, sizeof(double)),
        false};
    if (!check.corners)
        return nz_out_of_memory();
    struct nz_cuda_cloud *cloud = NULL;
    const nearz_status status =
        nz_cuda_backend->build(points, options->engine == NEARZ_ENGINE_ZCURVE,
                               (struct nz_cuda_validator){index->extent.box, validate, &check},
                               &options->device_number, &cloud);
    index->on_device = cloud;
    nz_free(check.corners);
    nz_index_set_magnitude(index);
    nz_allow_for_tiny(&index->space, check.tiny);
    return status == NEARZ_ERROR_VALUE ? name_bad_row(&check, *points) : with_message(status);
}

static void free_index(nearz_index *index) {
    if (index && index->on_device)
        nz_cuda_backend->destroy(index->on_device);
    nz_index_free(index);
}

static nearz_status build(const nearz_points *points, const nearz_build_options *options,
                          struct nz_monitor *monitor, nearz_index **index) {
    nearz_index *made = nz_index_alloc(points, options);
    nearz_status status = made ? check_covered(made) : nz_out_of_memory();
    if (!status)
        status = nz_monitor_poll(monitor) ? fill_index(made, points) : nz_stopped(monitor);
    if (!status)
        status = nz_completed(monitor);
    if (status)
        free_index(made);
    else
        *index = made;
    return status;
}

static size_t most_batch_rows(const nearz_index *index, const nearz_table *table) {
    const size_t value_bytes = nz_type_bytes(table->type);
    const size_t row_bytes = table->k * (value_bytes + sizeof(int64_t)) + index->dims * value_bytes;
    const size_t rows = nz_min(nz_max(batch_bytes / row_bytes, LEAST_BATCH), MOST_BATCH);
    const size_t terms = nz_max(index->cloud.count, 1) * index->dims;
    return index->options.engine == NEARZ_ENGINE_SCAN
               ? nz_min(rows, nz_max(scan_batch_terms / terms, LEAST_SCAN_BATCH))
               : rows;
}

static struct nz_cuda_batch part_of(struct nz_cuda_batch batch, size_t first, size_t rows) {
    if (batch.queries.data)
        batch.queries = nz_points_from(&batch.queries, first, rows);
    batch.queries.count = batch.table.rows = rows;
    batch.first_id += first;
    batch.table.distances =
        (char *)batch.table.distances + first * batch.table.k * nz_type_bytes(batch.table.type);
    batch.table.ids += first * batch.table.k;
    return batch;
}

static nearz_status run_batches(const nearz_index *index, const struct nz_cuda_batch *whole,
                                struct nz_monitor *monitor) {
    size_t most = most_batch_rows(index, &whole->table);
    for (size_t first = 0; first < whole->table.rows && nz_monitor_poll(monitor);) {
        const size_t rows = nz_batch_size(whole->table.rows - first, most);
        const struct nz_cuda_batch batch = part_of(*whole, first, rows);
        const nearz_status status = nz_cuda_backend->search(index->on_device, &batch);
        if (status == NEARZ_ERROR_MEMORY && rows > LEAST_BATCH) {
            most = nz_ceil_div(rows, 2);
            continue;
        }
        if (status)
            return status == NEARZ_ERROR_VALUE
                       ? name_bad_row(whole->validator.context, whole->queries)
                       : with_message(status);
        first += rows;
        nz_monitor_advance(monitor, rows);
    }
    return nz_completed(monitor);
}

static nearz_status nearest(const nearz_index *index, const nearz_points *queries,
                            enum nz_self self, size_t first, const nearz_search_options *options,
                            const nearz_table *table) {
    const nearz_type type = table->type;
    if (table->k > NEARZ_CUDA_MAX_K)
        return NZ_FAIL(NEARZ_ERROR_LIMIT, "k is %zu, but the limit on CUDA is %d", table->k,
                       NEARZ_CUDA_MAX_K);
    if (queries && queries->type != NEARZ_FLOAT32 && queries->type != NEARZ_FLOAT64)
        return unsupported("queries that are neither float32 nor float64");
    double *box = nz_alloc(4 * index->dims, sizeof *box);
    if (!box)
        return nz_out_of_memory();
    struct range_check check = {index, false, type, box, box + 2 * index->dims, false};
    const struct nz_geometry_kernels *geometry = nz_kernels_of(type, type)->geometry;
    struct nz_space plain = index->space;
    struct nz_space refined = index->space;
    plain.refine = 0;
    refined.refine = NZ_REFINE_TINY;

    const struct nz_cuda_batch batch = {
        .queries = queries ? *queries : (nearz_points){NULL, table->rows, index->dims, type},
        .first_id = first,
        .self_first = self == NZ_SELF_FIRST,
        /* No float is tiny as a double. */
        .tiny_points = index->space.refine & NZ_REFINE_TINY && index->type == type,
        .limit = geometry->limit_for(&plain, options->max_distance),
        .refined_limit = geometry->limit_for(&refined, options->max_distance),
        .mask = options->mask,
        .table = *table,
        .validator = {box, validate, &check},
    };
    struct nz_monitor monitor;
    nz_monitor_start(&monitor, options->progress, options->progress_context, table->rows);
    const nearz_status status = run_batches(index, &batch, &monitor);
    nz_free(box);
    return status;
}

static nearz_status copy_rows(const nearz_index *index, void *rows) {
    return with_message(nz_cuda_backend->rows(index->on_device, rows));
}

static size_t index_bytes(const nearz_index *index) {
    return nz_index_bytes(index) + nz_cuda_backend->bytes(index->on_device);
}

const struct nz_backend nz_backend_cuda = {build,       nearest,    copy_rows,
                                           index_bytes, free_index, unsupported};

nearz_status nz_cuda_alloc(int device_number, size_t bytes, void **memory) {
    const nearz_status status = need_backend();
    return status ? status : with_message(nz_cuda_backend->alloc(device_number, bytes, memory));
}

void nz_cuda_free(void *memory) {
    if (memory && nz_cuda_backend)
        nz_cuda_backend->free(memory);
}

nearz_status nz_cuda_copy(void *to, const void *from, size_t bytes) {
    const nearz_status status = need_backend();
    return status || !bytes ? status : with_message(nz_cuda_backend->copy(to, from, bytes));
}
