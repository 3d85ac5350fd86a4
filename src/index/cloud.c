/* The flat layout, and what all clouds share. */
#include "base/memory.h"
#include "index/build.h"

struct flat_job {
    const struct nz_source *source;
    const struct nz_cloud *flat;
    size_t step;
};

static void fill_part(void *context, size_t part, unsigned seat) {
    (void)seat;
    const struct flat_job *job = context;
    const size_t begin = part * job->step;
    const size_t end = nz_min(begin + job->step, job->flat->count);
    job->source->kernels->fill_flat(&job->source->rows, job->flat, begin, end);
    nz_watch_advance(job->source->team.watch, end - begin);
}

bool nz_build_flat(const struct nz_source *source, struct nz_cloud *flat) {
    const struct nz_rows *rows = &source->rows;
    *flat = (struct nz_cloud){.count = rows->count, .dims = rows->dims};
    flat->coords = nz_alloc(rows->count * rows->dims, source->kernels->coord_bytes);
    struct flat_job job = {source, flat, nz_round_up(nz_ceil_div(65536, rows->dims), NZ_LEAF)};
    if (flat->coords &&
        nz_parallel(source->team, nz_ceil_div(rows->count, job.step), fill_part, &job))
        return true;
    nz_cloud_free(flat);
    return false;
}

void nz_cloud_free(struct nz_cloud *cloud) {
    nz_free(cloud->coords);
    nz_free(cloud->ids);
    nz_free(cloud->nodes);
    nz_free(cloud->boxes);
    *cloud = (struct nz_cloud){0};
}

size_t nz_cloud_bytes(const struct nz_cloud *cloud, size_t coord_bytes) {
    const size_t row_bytes = cloud->dims * coord_bytes;
    return cloud->count * (row_bytes + (cloud->ids ? sizeof *cloud->ids : 0)) +
           cloud->node_count * (2 * row_bytes + sizeof *cloud->nodes);
}
