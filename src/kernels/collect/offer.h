/* What the scan and its collectors agree on. */
#ifndef NZ_KERNELS_COLLECT_OFFER_H
#define NZ_KERNELS_COLLECT_OFFER_H

#include "simd/simd.h"

/* Distances are offered this many vectors at a time. */
enum { OFFER_VECTORS = 2, OFFER_POINTS = OFFER_VECTORS * LANES };

#endif
