/* The scan's layout: a copy of the rows, and their codes. */
#include "base/memory.h"
#include "build/build.h"
#include "layout/values.h"

#include <string.h>

enum {
    /* Outside these bounds codes do not pay, or their dot products could overflow. */
    LEAST_CODED_POINTS = 256,
    LEAST_CODED_DIMS = 8,
    MOST_CODED_DIMS = 1 << 16,
    MOST_BYTE_DIMS = 1 << 15,
    PART_VALUES = 1 << 16, /* in one task */
};

struct flat_loop {
    const struct nz_source *source;
    const struct nz_cloud *flat;
    size_t first, step;
    char *scratch;
    size_t scratch_bytes;
};

static bool run_parts(struct flat_loop *loop, nz_task_fn *run) {
    loop->step = nz_round_up(nz_ceil_div(PART_VALUES, loop->flat->dims), NZ_LEAF);
    return nz_parallel(loop->source->team, nz_ceil_div(loop->flat->count - loop->first, loop->step),
                       run, loop);
}

static void copy_part(void *context, size_t part, unsigned thread) {
    (void)thread;
    const struct flat_loop *loop = context;
    const struct nz_source *source = loop->source;
    const size_t row_bytes = source->rows.dims * nz_type_bytes(source->type);
    const size_t begin = part * loop->step;
    const size_t count = nz_min(loop->step, source->rows.count - begin);
    memcpy((char *)loop->flat->coords + begin * row_bytes,
           (const char *)source->rows.data + begin * row_bytes, count * row_bytes);
    if (source->reports)
        nz_monitor_advance(source->team.monitor, count);
}

bool nz_build_flat(const struct nz_source *source, struct nz_cloud *flat) {
    const struct nz_rows *rows = &source->rows;
    flat->count = flat->id_count = rows->count;
    flat->capacity = rows->count + source->spare;
    flat->dims = rows->dims;
    flat->row_type = source->type;
    flat->borrowed = source->borrow_rows;
    if (source->borrow_rows) {
        flat->coords = (void *)rows->data;
        return true;
    }
    flat->coords = nz_alloc(flat->capacity * rows->dims, nz_type_bytes(source->type));
    return flat->coords &&
           run_parts(&(struct flat_loop){.source = source, .flat = flat}, copy_part);
}

static void code_part(void *context, size_t part, unsigned thread) {
    const struct flat_loop *loop = context;
    const size_t begin = loop->first + part * loop->step;
    loop->source->kernels->fill_codes(loop->flat, begin,
                                      nz_min(begin + loop->step, loop->flat->count),
                                      loop->scratch + thread * loop->scratch_bytes);
}

bool nz_extend_codes(const struct nz_source *source, const struct nz_cloud *flat, size_t first) {
    if (!flat->codes.blocks)
        return true;
    struct flat_loop loop = {.source = source,
                             .flat = flat,
                             .first = first - first % NZ_LEAF,
                             .scratch_bytes = source->kernels->codes_scratch(flat->dims)};
    loop.scratch = nz_alloc(source->team.threads, loop.scratch_bytes);
    const bool built = loop.scratch && run_parts(&loop, code_part);
    nz_free(loop.scratch);
    return built;
}

/* Bytes are their own codes. Sixteen bits would double the size of float16, so those are made again
 * in each search. */
static bool stores_codes(const struct nz_cloud *flat) {
    return nz_type_bytes(flat->row_type) > (flat->codes.coding == NZ_CODES_16 ? 2U : 1U);
}

bool nz_build_codes(const struct nz_source *source, bool products, struct nz_cloud *flat) {
    flat->codes.products = products;
    if (flat->count < LEAST_CODED_POINTS || flat->dims < LEAST_CODED_DIMS ||
        flat->dims > (nz_type_bytes(flat->row_type) == 1 ? MOST_BYTE_DIMS : MOST_CODED_DIMS))
        return true;
    void *scratch = nz_alloc(1, source->kernels->codes_scratch(flat->dims));
    flat->codes.centre = nz_alloc(flat->dims, sizeof *flat->codes.centre);
    const bool planned = scratch && flat->codes.centre;
    if (planned)
        source->kernels->plan_codes(flat, scratch);
    nz_free(scratch);
    if (!planned || !stores_codes(flat))
        return planned;
    flat->codes.bytes = source->kernels->codes_bytes(flat);
    flat->codes.blocks = nz_alloc(flat->codes.bytes, 1);
    return flat->codes.blocks && nz_extend_codes(source, flat, 0);
}
