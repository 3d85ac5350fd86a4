/* The scan's layout: a copy of the rows, and their codes. */
#include "base/memory.h"
#include "index/build.h"

#include <string.h>

enum {
    /* Outside these bounds codes do not pay, or their dot products could overflow. */
    LEAST_CODED_POINTS = 256,
    LEAST_CODED_DIMS = 8,
    MOST_CODED_DIMS = 1 << 16,
    PART_VALUES = 1 << 16,
};

struct flat_job {
    const struct nz_source *source;
    const struct nz_cloud *flat;
    size_t first, step;
    char *scratch;
    size_t scratch_bytes;
};

static bool run_parts(struct flat_job *job, nz_task_fn *run) {
    job->step = nz_round_up(nz_ceil_div(PART_VALUES, job->flat->dims), NZ_LEAF);
    return nz_parallel(job->source->team, nz_ceil_div(job->flat->count - job->first, job->step),
                       run, job);
}

static void copy_part(void *context, size_t part, unsigned seat) {
    (void)seat;
    const struct flat_job *job = context;
    const struct nz_source *source = job->source;
    const size_t row_bytes = source->rows.dims * source->kernels->coord_bytes;
    const size_t begin = part * job->step;
    const size_t count = nz_min(job->step, source->rows.count - begin);
    memcpy((char *)job->flat->coords + begin * row_bytes,
           (const char *)source->rows.data + begin * row_bytes, count * row_bytes);
    if (source->reports)
        nz_watch_advance(source->team.watch, count);
}

bool nz_build_flat(const struct nz_source *source, struct nz_cloud *flat) {
    const struct nz_rows *rows = &source->rows;
    flat->count = flat->id_count = rows->count;
    flat->capacity = rows->count + source->spare;
    flat->dims = rows->dims;
    flat->borrowed = source->lends;
    if (source->lends) {
        flat->coords = (void *)rows->data;
        return true;
    }
    flat->coords = nz_alloc(flat->capacity * rows->dims, source->kernels->coord_bytes);
    return flat->coords && run_parts(&(struct flat_job){.source = source, .flat = flat}, copy_part);
}

static void code_part(void *context, size_t part, unsigned seat) {
    const struct flat_job *job = context;
    const size_t begin = job->first + part * job->step;
    job->source->kernels->fill_codes(job->flat, begin, nz_min(begin + job->step, job->flat->count),
                                     job->scratch + seat * job->scratch_bytes);
}

bool nz_extend_codes(const struct nz_source *source, const struct nz_cloud *flat, size_t first) {
    if (!flat->codes.bits)
        return true;
    struct flat_job job = {.source = source,
                           .flat = flat,
                           .first = first - first % NZ_LEAF,
                           .scratch_bytes = source->kernels->codes_scratch(flat->dims)};
    job.scratch = nz_alloc(source->team.threads, job.scratch_bytes);
    const bool built = job.scratch && run_parts(&job, code_part);
    nz_free(job.scratch);
    return built;
}

bool nz_build_codes(const struct nz_source *source, struct nz_cloud *flat) {
    if (flat->count < LEAST_CODED_POINTS || flat->dims < LEAST_CODED_DIMS ||
        flat->dims > MOST_CODED_DIMS)
        return true;
    void *scratch = nz_alloc(1, source->kernels->codes_scratch(flat->dims));
    flat->codes.centre = nz_alloc(flat->dims, sizeof *flat->codes.centre);
    if (scratch && flat->codes.centre) {
        source->kernels->plan_codes(flat, scratch);
        flat->codes.blocks = nz_alloc(flat->codes.bytes, 1);
    }
    nz_free(scratch);
    return flat->codes.blocks && nz_extend_codes(source, flat, 0);
}
