/* AVX2. Included by simd.h. */
#include <immintrin.h>

NZ_INLINE vreal v_min(vreal a, vreal b) {
    return X86(_mm256_min)(a, b);
}

NZ_INLINE vreal v_max(vreal a, vreal b) {
    return X86(_mm256_max)(a, b);
}

NZ_INLINE vreal v_sqrt(vreal a) {
    return X86(_mm256_sqrt)(a);
}

NZ_INLINE uint32_t v_le(vreal a, vreal b) {
    return (uint32_t)X86(_mm256_movemask)(X86(_mm256_cmp)(a, b, _CMP_LE_OQ));
}

NZ_INLINE vint i_min(vint a, vint b) {
    return (vint)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

NZ_INLINE vint i_max(vint a, vint b) {
    return (vint)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

NZ_INLINE uint32_t i_signs(vint a) {
    return (uint32_t)_mm256_movemask_ps((vfloat)a);
}

NZ_INLINE vreal v_fma(vreal a, vreal b, vreal c) {
    return X86(_mm256_fmadd)(a, b, c);
}

NZ_INLINE vreal v_zip_low(vreal a, vreal b) {
    return X86(_mm256_permute2f128)(X86(_mm256_unpacklo)(a, b), X86(_mm256_unpackhi)(a, b), 0x20);
}

NZ_INLINE vreal v_zip_high(vreal a, vreal b) {
    return X86(_mm256_permute2f128)(X86(_mm256_unpacklo)(a, b), X86(_mm256_unpackhi)(a, b), 0x31);
}

/* For each set of four lanes, the chosen lanes' numbers, a byte each. */
static const uint32_t chosen_lanes[16] = {0,      0,        1,        0x0100,    2,      0x0200,
                                          0x0201, 0x020100, 3,        0x0300,    0x0301, 0x030100,
                                          0x0302, 0x030200, 0x030201, 0x03020100};

NZ_INLINE __m128i chosen_order(uint32_t lanes) {
    return _mm_cvtepu8_epi32(_mm_cvtsi32_si128((int)chosen_lanes[lanes & 15]));
}

NZ_INLINE void append_four(void *to, const void *from, __m128i order) {
    _mm_storeu_ps(to, _mm_permutevar_ps(_mm_loadu_ps(from), order));
}

#if NZ_REAL_BITS == 64
NZ_INLINE real v_least(vreal a) {
    const __m128d half = _mm_min_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1));
    return _mm_min_sd(half, _mm_unpackhi_pd(half, half))[0];
}

NZ_INLINE void v_append(real *values, uint32_t *ids, uint32_t lanes, vreal from,
                        const uint32_t *from_ids) {
    const __m128i order = chosen_order(lanes);
    const vbits lane = (vbits)_mm256_cvtepu32_epi64(order);
    const vbits halves = (lane << 1) | (lane << 33) | UINT64_C(1) << 32;
    _mm256_storeu_pd(values, (vreal)_mm256_permutevar8x32_ps((vfloat)from, (__m256i)halves));
    append_four(ids, from_ids, order);
}

NZ_INLINE vreal v_widen(const float *from) {
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
}

NZ_INLINE vfloat v_narrow(vreal a, vreal b) {
    return _mm256_set_m128(_mm256_cvtpd_ps(b), _mm256_cvtpd_ps(a));
}
#else
NZ_INLINE real v_least(vreal a) {
    __m128 half = _mm_min_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    half = _mm_min_ps(half, _mm_movehl_ps(half, half));
    return _mm_min_ss(half, _mm_movehdup_ps(half))[0];
}

NZ_INLINE void v_append(real *values, uint32_t *ids, uint32_t lanes, vreal from,
                        const uint32_t *from_ids) {
    NZ_UNROLL
    for (int half = 0; half < 8; half += 4) {
        const __m128i order = chosen_order(lanes >> half);
        const int place = half ? __builtin_popcount(lanes & 15) : 0;
        append_four(values + place, (const real *)&from + half, order);
        append_four(ids + place, from_ids + half, order);
    }
}
#endif
