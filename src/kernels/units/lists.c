#include "kernels/units/unit.h"

#if NZ_BUILDS
#include "kernels/lists/order.h"
#include "kernels/lists/scan.h"
#if NZ_REAL_BITS == 64
#include "kernels/lists/images.h"
#endif

const struct nz_list_kernels NZ_EXPORTED(lists) = {
    .scan = scan_set,
#if NZ_REAL_BITS == 64
    .measure_images = measure_images,
#endif
    .write_nearest = write_nearest,
};
#endif
