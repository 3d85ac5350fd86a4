/* The host's side of an index on a GPU. The device's side is in cuda/. */
#include "backend/backend.h"
#include "base/error.h"
#include "base/memory.h"
#include "entry_points.h"

#include <nearz/device.h>

/* Queries go in blocks: large, so that they are dense among the points, but small enough to be
 * cancelled within a second or so. Where memory is short, blocks are halved. */
enum { LEAST_BLOCK = 32, LEAST_SCAN_BLOCK = 1 << 12, MOST_BLOCK = 1 << 24 };
static const size_t block_bytes = (size_t)4 << 30;
static const size_t scan_block_terms = (size_t)4 << 40;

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

static nearz_status explained(nearz_status status) {
    return status ? NZ_FAIL(status, "%s", nz_cuda_backend->message()) : NEARZ_OK;
}

/* Rows are judged by the CPU's own checks. Those fail for some row exactly if they fail for a
 * corner of the box around the rows. */
struct inspection {
    const nearz_index *index;
    bool of_points;  /* whose box is the index's, or else of queries */
    nearz_type type; /* of the arithmetic */
    double *box;     /* the index's, or scratch */
    double *corners; /* scratch */
};

static nearz_status inspect(const struct inspection *inspection, const nearz_points *rows) {
    return inspection->of_points
               ? nz_index_check_points(inspection->index, rows, inspection->box)
               : nz_check_queries(&inspection->index->space, &inspection->index->extent, rows,
                                  &(bool){false});
}

static bool admits(void *context) {
    const struct inspection *inspection = context;
    const size_t dims = inspection->index->dims;
    memcpy(inspection->corners, inspection->box, 2 * dims * sizeof *inspection->box);
    for (size_t i = 0; i < 2 * dims; i++)
        if (!isfinite(inspection->box[i]))
            inspection->box[0] = -INFINITY; /* as nz_box_of_rows marks it */
    if (inspection->type == NEARZ_FLOAT32)
        nz_narrow(inspection->corners, 2 * dims, inspection->corners);
    return !inspect(inspection, &(nearz_points){inspection->corners, 2, dims, inspection->type});
}

/* Only rows that have been refused come to the host, to find the one to name. */
static nearz_status name_bad_row(const struct inspection *inspection, nearz_points rows) {
    const size_t values = rows.count * rows.dims;
    void *given = nz_alloc(values, nz_type_bytes(rows.type));
    double *doubles = rows.type == inspection->type ? NULL : nz_alloc(values, sizeof *doubles);
    nearz_status status = given && (doubles || rows.type == inspection->type)
                              ? nz_cuda_copy(given, rows.data, values * nz_type_bytes(rows.type))
                              : nz_out_of_memory();
    if (!status && doubles)
        nz_widen(given, values, doubles);
    rows = (nearz_points){doubles ? doubles : given, rows.count, rows.dims, inspection->type};
    if (!status && !(status = inspect(inspection, &rows)))
        status = NZ_FAIL(NEARZ_ERROR_VALUE, "the rows changed while they were being read");
    nz_free(given);
    nz_free(doubles);
    return status;
}

static nearz_status check_covered(const nearz_index *index) {
    const nearz_build_options *options = &index->options;

    if (index->map == NZ_MAP_WRAP)
        return unsupported("a periodic box");
    if (index->map || index->space.norm != NZ_L2)
        return unsupported("another metric");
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

    struct inspection inspection = {index, true, points->type, index->extent.box,
                                    nz_alloc(2 * points->dims, sizeof(double))};
    if (!inspection.corners)
        return nz_out_of_memory();
    struct nz_cuda_cloud *cloud = NULL;
    const nearz_status status =
        nz_cuda_backend->build(points, options->engine == NEARZ_ENGINE_ZCURVE,
                               (struct nz_cuda_gate){index->extent.box, admits, &inspection},
                               &options->device_number, &cloud);
    index->on_device = cloud;
    nz_free(inspection.corners);
    nz_index_set_magnitude(index);
    return status == NEARZ_ERROR_VALUE ? name_bad_row(&inspection, *points) : explained(status);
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

static size_t block_rows(const nearz_index *index, const nearz_table *table) {
    const size_t value_bytes = nz_type_bytes(table->type);
    const size_t row_bytes = table->k * (value_bytes + sizeof(int64_t)) + index->dims * value_bytes;
    const size_t rows = nz_min(nz_max(block_bytes / row_bytes, LEAST_BLOCK), MOST_BLOCK);
    const size_t terms = nz_max(index->cloud.count, 1) * index->dims;
    return index->options.engine == NEARZ_ENGINE_SCAN
               ? nz_min(rows, nz_max(scan_block_terms / terms, LEAST_SCAN_BLOCK))
               : rows;
}

static struct nz_cuda_job part_of(struct nz_cuda_job job, size_t first, size_t rows) {
    if (job.queries.data)
        job.queries = nz_points_from(&job.queries, first, rows);
    job.queries.count = job.table.rows = rows;
    job.first_id += first;
    job.table.distances =
        (char *)job.table.distances + first * job.table.k * nz_type_bytes(job.table.type);
    job.table.ids += first * job.table.k;
    return job;
}

static nearz_status run_blocks(const nearz_index *index, const struct nz_cuda_job *job,
                               struct nz_monitor *monitor) {
    size_t block = block_rows(index, &job->table);
    for (size_t first = 0; first < job->table.rows && nz_monitor_poll(monitor);) {
        const size_t rows = nz_min(block, job->table.rows - first);
        const struct nz_cuda_job part = part_of(*job, first, rows);
        const nearz_status status = nz_cuda_backend->search(index->on_device, &part);
        if (status == NEARZ_ERROR_MEMORY && rows > LEAST_BLOCK) {
            block = nz_ceil_div(rows, 2);
            continue;
        }
        if (status)
            return status == NEARZ_ERROR_VALUE ? name_bad_row(job->gate.context, job->queries)
                                               : explained(status);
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
    double *box = nz_alloc(4 * index->dims, sizeof *box);
    if (!box)
        return nz_out_of_memory();
    struct inspection inspection = {index, false, type, box, box + 2 * index->dims};

    const struct nz_cuda_job job = {
        .queries = queries ? *queries : (nearz_points){NULL, table->rows, index->dims, type},
        .first_id = first,
        .self_first = self == NZ_SELF_FIRST,
        .limit =
            nz_kernels_of(type, type)->geometry->limit_for(&index->space, options->max_distance),
        .mask = options->mask,
        .table = *table,
        .gate = {box, admits, &inspection},
    };
    struct nz_monitor monitor;
    nz_monitor_start(&monitor, options->progress, options->progress_context, table->rows);
    const nearz_status status = run_blocks(index, &job, &monitor);
    nz_free(box);
    return status;
}

static nearz_status copy_rows(const nearz_index *index, void *rows) {
    return explained(nz_cuda_backend->rows(index->on_device, rows));
}

static size_t index_bytes(const nearz_index *index) {
    return nz_index_bytes(index) + nz_cuda_backend->bytes(index->on_device);
}

const struct nz_backend nz_backend_cuda = {build,       nearest,    copy_rows,
                                           index_bytes, free_index, unsupported};

nearz_status nz_cuda_alloc(int device_number, size_t bytes, void **memory) {
    const nearz_status status = need_backend();
    return status ? status : explained(nz_cuda_backend->alloc(device_number, bytes, memory));
}

void nz_cuda_free(void *memory) {
    if (memory && nz_cuda_backend)
        nz_cuda_backend->free(memory);
}

nearz_status nz_cuda_copy(void *to, const void *from, size_t bytes) {

    const nearz_status status = need_backend();
    return status || !bytes ? status : explained(nz_cuda_backend->copy(to, from, bytes));
}
