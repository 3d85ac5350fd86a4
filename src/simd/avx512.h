/* AVX-512 F, DQ, BW, VL and VNNI. Included by simd.h. */
#include <immintrin.h>

NZ_INLINE vreal v_min(vreal a, vreal b) {
    return X86(_mm512_min)(a, b);
}

NZ_INLINE vreal v_max(vreal a, vreal b) {
    return X86(_mm512_max)(a, b);
}

NZ_INLINE vreal v_sqrt(vreal a) {
    return X86(_mm512_sqrt)(a);
}

NZ_INLINE real v_least(vreal a) {
    return X86(_mm512_reduce_min)(a);
}

NZ_INLINE vint i_min(vint a, vint b) {
    return (vint)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

NZ_INLINE vint i_max(vint a, vint b) {
    return (vint)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

NZ_INLINE uint32_t i_signs(vint a) {
    return _mm512_movepi32_mask((__m512i)a);
}

NZ_INLINE vreal v_fma(vreal a, vreal b, vreal c) {
    return X86(_mm512_fmadd)(a, b, c);
}

NZ_INLINE vreal zip_from(vreal a, vreal b, unsigned first) {
    vbits order;
    NZ_UNROLL
    for (unsigned i = 0; i < LANES; i++)
        order[i] = first + i / 2 + i % 2 * LANES;
    return X86(_mm512_permutex2var)(a, (__m512i)order, b);
}

NZ_INLINE vreal v_zip_low(vreal a, vreal b) {
    return zip_from(a, b, 0);
}

NZ_INLINE vreal v_zip_high(vreal a, vreal b) {
    return zip_from(a, b, LANES / 2);
}

/* v_append compresses in a register: compressing to memory is microcoded on Zen 4. */
#if NZ_REAL_BITS == 64
NZ_INLINE uint32_t v_le(vreal a, vreal b) {
    return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ);
}

NZ_INLINE void v_append(real *values, uint32_t *ids, uint32_t lanes, vreal from,
                        const uint32_t *from_ids) {
    const __m256i all = _mm256_loadu_si256((const void *)from_ids);
    _mm512_storeu_pd(values, _mm512_mask_compress_pd(from, lanes, from));
    _mm256_storeu_si256((void *)ids, _mm256_mask_compress_epi32(all, lanes, all));
}

NZ_INLINE vreal v_widen(const float *from) {
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
}

NZ_INLINE vfloat v_narrow(vreal a, vreal b) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), _mm512_cvtpd_ps(b), 1);
}
#else
NZ_INLINE uint32_t v_le(vreal a, vreal b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
}

NZ_INLINE void v_append(real *values, uint32_t *ids, uint32_t lanes, vreal from,
                        const uint32_t *from_ids) {
    const __m512i all = _mm512_loadu_si512(from_ids);
    _mm512_storeu_ps(values, _mm512_mask_compress_ps(from, lanes, from));
    _mm512_storeu_si512(ids, _mm512_mask_compress_epi32(all, lanes, all));
}
#endif
