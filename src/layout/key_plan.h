/* Where the bits of a Z-value come from, on the CPU and on a GPU alike. */
#ifndef NZ_LAYOUT_KEY_PLAN_H
#define NZ_LAYOUT_KEY_PLAN_H

#include "base/common.h"

/* How to make Z-values inside a box: each axis is scaled to an integer, and key bit b, counted
 * from the top, is bit `source_bit[b]` of the integer of `axes[source_axis[b]]`. */
enum { NZ_KEY_BITS = 32 };
struct nz_key_plan {
    size_t axis_count;
    struct {
        size_t axis;
        double low, scale;
    } axes[NZ_KEY_BITS];
    uint8_t source_axis[NZ_KEY_BITS], source_bit[NZ_KEY_BITS];
};

/* Each key bit halves the axis along which cells are widest, so cells stay about cubic however flat
 * the data is. Returns false if the box is a point. */
NZ_INLINE bool nz_plan_keys(const double *box, size_t dims, struct nz_key_plan *plan) {
    double widths[NZ_KEY_BITS];
    size_t count = 0;
    for (size_t axis = 0; axis < dims; axis++) { /* the widest axes, widest first */
        const double width = box[dims + axis] - box[axis];
        if (width < 0x1p-900 || (count == NZ_KEY_BITS && width <= widths[count - 1]))
            continue;
        size_t place = count < NZ_KEY_BITS ? count++ : count - 1;
        for (; place > 0 && widths[place - 1] < width; place--) {
            widths[place] = widths[place - 1];
            plan->axes[place] = plan->axes[place - 1];
        }
        widths[place] = width;
        plan->axes[place].axis = axis;
        plan->axes[place].low = box[axis];
        plan->axes[place].scale = (0x1p31 - 1) / width;
    }
    uint8_t used[NZ_KEY_BITS] = {0};
    plan->axis_count = 0;
    for (size_t bit = 0; bit < NZ_KEY_BITS && count > 0; bit++) {
        size_t widest = 0;
        for (size_t a = 1; a < count; a++)
            widest = widths[a] > widths[widest] ? a : widest;
        /* Bit 31 of a cell is always clear, and pads the key of an axis that is used up. */
        plan->source_axis[bit] = (uint8_t)widest;
        plan->source_bit[bit] = used[widest] < 31 ? 30 - used[widest]++ : 31;
        plan->axis_count = nz_max(plan->axis_count, widest + 1);
        widths[widest] /= 2;
    }
    return count > 0;
}

#endif
