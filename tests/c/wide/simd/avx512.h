/* Stands in for src/simd/avx512.h: the same operations, lane by lane in plain C. */

static inline vreal v_min(vreal a, vreal b) {
    for (int i = 0; i < LANES; i++)
        a[i] = a[i] < b[i] ? a[i] : b[i];
    return a;
}

static inline vreal v_max(vreal a, vreal b) {
    return -v_min(-a, -b);
}

static inline vreal v_sqrt(vreal a) {
    for (int i = 0; i < LANES; i++)
        a[i] = (real)__builtin_sqrt(a[i]); /* Rounding a root twice is harmless. */
    return a;
}

static inline real v_least(vreal a) {
    real least = a[0];
    for (int i = 1; i < LANES; i++)
        least = a[i] < least ? a[i] : least;
    return least;
}

static inline vint i_min(vint a, vint b) {
    for (int i = 0; i < INT_LANES; i++)
        a[i] = a[i] < b[i] ? a[i] : b[i];
    return a;
}

static inline vint i_max(vint a, vint b) {
    return a ^ b ^ i_min(a, b);
}

static inline uint32_t v_le(vreal a, vreal b) {
    uint32_t lanes = 0;
    for (int i = 0; i < LANES; i++)
        lanes |= (uint32_t)(a[i] <= b[i]) << i;
    return lanes;
}

static inline uint32_t i_signs(vint a) {
    uint32_t lanes = 0;
    for (int i = 0; i < INT_LANES; i++)
        lanes |= (uint32_t)(a[i] < 0) << i;
    return lanes;
}

static inline vreal v_fma(vreal a, vreal b, vreal c) {
    return a * b + c;
}

static inline vreal zip_from(vreal a, vreal b, int first) {
    vreal zipped = {0};
    for (int i = 0; i < LANES; i++)
        zipped[i] = (i % 2 ? b : a)[first + i / 2];
    return zipped;
}

static inline vreal v_zip_low(vreal a, vreal b) {
    return zip_from(a, b, 0);
}

static inline vreal v_zip_high(vreal a, vreal b) {
    return zip_from(a, b, LANES / 2);
}

/* Writes whole vectors, as the instructions do. */
static inline void v_append(real *values, uint32_t *ids, uint32_t lanes, vreal from,
                            const uint32_t *from_ids) {
    memcpy(values, &from, sizeof from);
    memcpy(ids, from_ids, LANES * sizeof *ids);
    for (int i = 0; i < LANES; i++) {
        if (lanes >> i & 1) {
            *values++ = from[i];
            *ids++ = from_ids[i];
        }
    }
}

#if NZ_REAL_BITS == 64
static inline vreal v_widen(const float *from) {
    vreal wide = {0};
    for (int i = 0; i < LANES; i++)
        wide[i] = from[i];
    return wide;
}

static inline vfloat v_narrow(vreal a, vreal b) {
    vfloat narrow = {0};
    for (int i = 0; i < LANES; i++) {
        narrow[i] = (float)a[i];
        narrow[LANES + i] = (float)b[i];
    }
    return narrow;
}
#endif
