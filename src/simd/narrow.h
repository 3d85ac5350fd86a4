/* Loads a vector of doubles from int8, uint8 or float16 values. */
#ifndef NZ_SIMD_NARROW_H
#define NZ_SIMD_NARROW_H

#include "simd/simd.h"

#include <nearz/common.h>

/* With only two lanes, converting one value at a time is about as quick. */
#if NZ_REAL_BITS == 64 && defined(__AVX2__) && VECTOR_BYTES > 16
#define HAS_NARROW_LOADS

NZ_INLINE vreal v_load_narrow(const void *from, nearz_type type) {
    const __m128i packed = _mm_loadu_si128(from); /* Arrays are padded, so this may read on. */
#if VECTOR_BYTES == 64
    return type == NEARZ_FLOAT16 ? _mm512_cvtps_pd(_mm256_cvtph_ps(packed))
           : type == NEARZ_INT8  ? _mm512_cvtepi32_pd(_mm256_cvtepi8_epi32(packed))
                                 : _mm512_cvtepi32_pd(_mm256_cvtepu8_epi32(packed));
#else
    return type == NEARZ_FLOAT16 ? _mm256_cvtps_pd(_mm_cvtph_ps(packed))
           : type == NEARZ_INT8  ? _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(packed))
                                 : _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(packed));
#endif
}
#endif

#endif
