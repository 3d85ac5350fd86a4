/* Each file in this folder is compiled once for each precision and instruction set, with:
 *
 *   NZ_COORD_BITS   32 or 64, for the stored points
 *   NZ_REAL_BITS    32 or 64, for the arithmetic
 *   NZ_VARIANT      a suffix for the names that it exports, such as double_avx2 */
#ifndef NZ_KERNELS_UNITS_UNIT_H
#define NZ_KERNELS_UNITS_UNIT_H

#define NZ_PASTE(name, variant) nz_##name##_##variant
#define NZ_EXPAND(name, variant) NZ_PASTE(name, variant)
#define NZ_EXPORTED(name) NZ_EXPAND(name, NZ_VARIANT)

/* Only a unit whose two types are the same builds. */
#define NZ_BUILDS (NZ_COORD_BITS == NZ_REAL_BITS)

#endif
