#include "kernels/tree/reach.h"
#include "kernels/units/unit.h"

#if NZ_REAL_BITS == 64
#include "kernels/tree/in_box.h"
#endif

/* As report_distances, but for arrays without padding, which may mark missing neighbours. */
static void report_values(const struct nz_space *space, const void *unrooted, size_t count,
                          void *reported) {
    enum { AT_ONCE = 64 };
    for (size_t first = 0; first < count; first += AT_ONCE) {
        const real *from = (const real *)unrooted + first;
        const size_t size = nz_min(AT_ONCE, count - first);
        real values[AT_ONCE] = {0};
        memcpy(values, from, size * sizeof *from);
        report_distances(space, values, size);
        for (size_t i = 0; i < size; i++)
            ((real *)reported)[first + i] = from[i] < INFINITY ? values[i] : INFINITY;
    }
}

const struct nz_geometry_kernels NZ_EXPORTED(geometry) = {
    .real_bytes = sizeof(real),
    .limit_for = limit_for,
    .report = report_values,
    .reach_scratch = reach_scratch,
    .reach = reach_boxes,
#if NZ_REAL_BITS == 64
    .in_box = in_box,
#endif
};
