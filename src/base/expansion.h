/* Sums that are rounded only once. */
#ifndef NZ_BASE_EXPANSION_H
#define NZ_BASE_EXPANSION_H

#include "base/common.h"

enum { NZ_MOST_PRODUCTS = 8 };

/* The double nearest to a - b + the sum of integers[i] * values[i * stride], for up to
 * NZ_MOST_PRODUCTS products. No term may be near overflow. */
double nz_rounded_once(double a, double b, const double *integers, const double *values,
                       size_t stride, size_t count);

#endif
