/* Cuts the widest axis at its median, which is found by selection. */
#include "base/order.h"
#include "build/cut.h"

enum { KEYING_STEP = 8192 };

struct keying {
    const struct nz_source *source;
    uint64_t *items;
    size_t count, axis;
    double centre;
};

static void key_part(void *context, size_t part, unsigned thread) {
    (void)thread;
    const struct keying *keying = context;
    const size_t begin = part * KEYING_STEP;
    keying->source->kernels->axis_keys(&keying->source->rows, keying->items + begin,
                                       nz_min(KEYING_STEP, keying->count - begin), keying->axis,
                                       keying->centre);
}

/* The median of three samples, which a far outlier does not move. */
static double typical_value(const struct keying *keying) {
    const struct nz_rows *rows = &keying->source->rows;
    double values[3];
    for (size_t i = 0; i < 3; i++) {
        const uint32_t row = (uint32_t)keying->items[keying->count * (i + 1) / 4];
        const size_t at = row * rows->dims + keying->axis;
        values[i] = keying->source->kernels->coord_bytes == sizeof(float)
                        ? ((const float *)rows->data)[at]
                        : ((const double *)rows->data)[at];
    }
    const double low = values[0] < values[1] ? values[0] : values[1];
    const double high = values[0] < values[1] ? values[1] : values[0];
    return values[2] < low ? low : values[2] > high ? high : values[2];
}

size_t nz_cut_median(const struct nz_cutter *cutter, struct nz_range *range) {
    const size_t dims = cutter->source.rows.dims;
    struct keying keying = {&cutter->source, nz_range_items(cutter, range), range->count, 0, 0};
    if (!nz_box_of_items(&cutter->source, keying.items, range->count, cutter->box))
        return 0;
    double width = 0;
    for (size_t axis = 0; axis < dims; axis++) {
        if (cutter->box[dims + axis] - cutter->box[axis] > width) {
            width = cutter->box[dims + axis] - cutter->box[axis];
            keying.axis = axis;
        }
    }
    /* Equal keys are separated by id, which lets searches among equal points prune by id. */
    keying.centre = typical_value(&keying);

    if (!nz_parallel(cutter->source.team, nz_ceil_div(range->count, KEYING_STEP), key_part,
                     &keying))
        return 0;
    nz_select(keying.items, range->count, range->count / 2);
    return range->count / 2;
}
