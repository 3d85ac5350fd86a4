/* SSE2, which every x86-64 processor has. Included by simd.h. */
#include <emmintrin.h>

NZ_INLINE vreal v_min(vreal a, vreal b) {
    return X86(_mm_min)(a, b);
}

NZ_INLINE vreal v_max(vreal a, vreal b) {
    return X86(_mm_max)(a, b);
}

NZ_INLINE vreal v_sqrt(vreal a) {
    return X86(_mm_sqrt)(a);
}

NZ_INLINE uint32_t v_le(vreal a, vreal b) {
    return (uint32_t)X86(_mm_movemask)(X86(_mm_cmple)(a, b));
}

NZ_INLINE vint i_min(vint a, vint b) {
    return a ^ ((a ^ b) & (a > b));
}

NZ_INLINE vint i_max(vint a, vint b) {
    return b ^ ((a ^ b) & (a > b));
}

NZ_INLINE uint32_t i_signs(vint a) {
    return (uint32_t)_mm_movemask_ps((vfloat)a);
}

NZ_INLINE vreal v_fma(vreal a, vreal b, vreal c) {
    return a * b + c;
}

NZ_INLINE vreal v_zip_low(vreal a, vreal b) {
    return X86(_mm_unpacklo)(a, b);
}

NZ_INLINE vreal v_zip_high(vreal a, vreal b) {
    return X86(_mm_unpackhi)(a, b);
}

#if NZ_REAL_BITS == 64
NZ_INLINE real v_least(vreal a) {
    return _mm_min_sd(a, _mm_unpackhi_pd(a, a))[0];
}

NZ_INLINE vreal v_widen(const float *from) {
    return _mm_cvtps_pd((__m128)_mm_loadl_epi64((const void *)from));
}

NZ_INLINE vfloat v_narrow(vreal a, vreal b) {
    return _mm_movelh_ps(_mm_cvtpd_ps(a), _mm_cvtpd_ps(b));
}
#else
NZ_INLINE real v_least(vreal a) {
    a = _mm_min_ps(a, _mm_movehl_ps(a, a));
    return _mm_min_ss(a, _mm_shuffle_ps(a, a, 1))[0];
}
#endif
