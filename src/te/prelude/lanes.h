/* Conversions between the vectors of generated C. A "part" is WIDTH lanes: one vector of 32-bit numbers, or
 * two of 64-bit ones, which are its low and high halves. A bool is a mask of 32-bit lanes. */

#define WIDTH ((int)(sizeof(vec_i32) / 4))
#define ALL WIDTH
#define HALF_WIDTH (WIDTH / 2)
#define EACH_LANE(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)
#define CONVERT __builtin_convertvector

/* Masked loads and stores. An emulated AVX-512 has none. */
#if defined(HAS_AVX512) || defined(TARGET_AVX2)
#define HAS_MASKS 1
#else
#define HAS_MASKS 0
#endif

/* Into the second cache. The element may lie outside the buffer. */
#define PREFETCH(pointer, offset) \
    __builtin_prefetch((const void *)((size_t)(pointer) + (size_t)(offset) * sizeof *(pointer)), 0, 2)

/* Streaming pays only for whole cache lines, and its stores are unordered until a fence. */
#define STARTS_LINE(pointer) ((size_t)(pointer) % 64 == 0)
#ifdef __x86_64__
#define finish_streaming() __builtin_ia32_sfence()
#else
#define finish_streaming() ((void)0)
#endif

/* Elements as they lie in memory, by their bits. The last is half a part. */
typedef VECTOR_OF(uint8_t, WIDTH) raw8;
typedef VECTOR_OF(uint16_t, 2 * WIDTH) raw16;
typedef vec_i32 raw32;
typedef vec_i64 raw64;

typedef VECTOR_OF(uint32_t, 4 * WIDTH) unsigned_i32;
typedef VECTOR_OF(uint64_t, 4 * WIDTH) unsigned_i64;
typedef VECTOR_OF(int32_t, 2 * WIDTH) half_i32;
typedef VECTOR_OF(float, 2 * WIDTH) half_f32;

#if defined(TARGET_AVX512)
#define LOW_LANES 0, 1, 2, 3, 4, 5, 6, 7
#define HIGH_LANES 8, 9, 10, 11, 12, 13, 14, 15
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#elif defined(TARGET_AVX2)
#define LOW_LANES 0, 1, 2, 3
#define HIGH_LANES 4, 5, 6, 7
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#else
#define LOW_LANES 0, 1
#define HIGH_LANES 2, 3
#define EVEN_LANES 0, 2, 4, 6
#endif

#define POSITIONS_i32 ((vec_i32){LOW_LANES, HIGH_LANES})
#define POSITIONS_i64 ((vec_i64){LOW_LANES})

/* Lanes of two vectors of one integer type, by constant positions. */
#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#define MIX(result, a, b, positions, count) \
    EACH_LANE(i, count)                     \
    (result)[i] = (positions)[i] < (count) ? (a)[(positions)[i]] : (b)[(positions)[i] - (count)]
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (__typeof__(a)){__VA_ARGS__})
#define MIX(result, a, b, positions, count) (result) = __builtin_shuffle(a, b, positions)
#endif

/* The positions are below WIDTH. */
ALWAYS_INLINE vec_i32 permute(vec_i32 v, vec_i32 positions) {
#if !defined(__clang__)
    return __builtin_shuffle(v, positions);
#elif defined(HAS_AVX512)
    return __builtin_ia32_permvarsi512(v, positions);
#elif defined(TARGET_AVX2)
    return __builtin_ia32_permvarsi256(v, positions);
#else
    vec_i32 result;
    EACH_LANE(i, WIDTH) result[i] = v[positions[i]];
    return result;
#endif
}

/* Exchanges each 32-bit lane with the one whose position differs in these bits. */
#define SWAP_LANES(v, bits) ((__typeof__(v))permute((vec_i32)(v), POSITIONS_i32 ^ (bits)))

ALWAYS_INLINE bool is_zero(vec_i32 v) {
#if defined(HAS_AVX512)
    return __builtin_ia32_cmpd512_mask(v, (vec_i32){0}, 4, -1) == 0;
#elif defined(TARGET_AVX2)
    return __builtin_ia32_ptestz256((VECTOR_OF(long long, 32))v, (VECTOR_OF(long long, 32))v);
#else
    return v_all_zero_i64((vec_i64)v);
#endif
}

ALWAYS_INLINE int faults_in(vec_i32 codes) {
    return __builtin_expect(is_zero(codes), 1) ? 0
                                               : (is_zero(codes & 1) ? 0 : 1) + (is_zero(codes & 2) ? 0 : 2);
}

/* For a divisor above 0. Compilers turn it into a multiplication. */
#define div_trunc_by_constant(v, divisor) ((v) / (divisor))
#define div_floor_by_constant(v, divisor) ((vec_i32)((unsigned_i32)((v) ^ (v) >> 31) / (divisor)) ^ (v) >> 31)

/* a - b, or a number of the same sign that is still beyond any lane's offset. */
ALWAYS_INLINE int32_t clamped_difference(int64_t a, int64_t b) {
    int64_t difference;
    if (__builtin_sub_overflow(a, b, &difference)) return a < b ? -INT32_MAX : INT32_MAX;
    return (int32_t)i_minimum(i_maximum(difference, -INT32_MAX), INT32_MAX);
}

ALWAYS_INLINE half_i32 half_of(vec_i32 v, int half) {
#if __has_builtin(__builtin_shufflevector)
    return half ? __builtin_shufflevector(v, v, HIGH_LANES) : __builtin_shufflevector(v, v, LOW_LANES);
#else
    return (union {
               vec_i32 whole;
               half_i32 halves[2];
           }){v}
        .halves[half];
#endif
}

ALWAYS_INLINE vec_i32 joined(half_i32 low, half_i32 high) {
#if __has_builtin(__builtin_shufflevector)
    return __builtin_shufflevector(low, high, LOW_LANES, HIGH_LANES);
#else
    return (union {
               half_i32 halves[2];
               vec_i32 whole;
           }){{low, high}}
        .whole;
#endif
}

/* Between the four number types, as convert.c. gcc takes a widening __builtin_convertvector in several
 * steps, so it gets the instructions by name. */

#if defined(__clang__) || !HAS_MASKS
#define WIDEN(name, from, v, type) CONVERT(v, type)
#elif defined(HAS_AVX512)
#define WIDEN(name, from, v, type) ((type)name##_512((from)(v)))
#define pmovsxdq_512(v) __builtin_ia32_pmovsxdq512_mask(v, (VECTOR_OF(long long, 64)){0}, -1)
#define pmovzxwd_512(v) __builtin_ia32_pmovzxwd512_mask(v, (vec_i32){0}, -1)
#define cvtdq2pd_512(v) __builtin_ia32_cvtdq2pd512_mask(v, (vec_f64){0}, -1)
#define cvtps2pd_512(v) __builtin_ia32_cvtps2pd512_mask(v, (vec_f64){0}, -1, ROUND_AS_USUAL)
#else
#define WIDEN(name, from, v, type) ((type)__builtin_ia32_##name##256((from)(v)))
#endif

typedef VECTOR_OF(short, 2 * WIDTH) shorts;

ALWAYS_INLINE vec_i64 i64_from_i32(vec_i32 v, int half) {
    return WIDEN(pmovsxdq, half_i32, half_of(v, half), vec_i64);
}

ALWAYS_INLINE vec_f64 f64_from_i32(vec_i32 v, int half) {
    return WIDEN(cvtdq2pd, half_i32, half_of(v, half), vec_f64);
}

ALWAYS_INLINE vec_f64 f64_from_f32(vec_f32 v, int half) {
    return WIDEN(cvtps2pd, half_f32, (half_f32)half_of((vec_i32)v, half), vec_f64);
}

ALWAYS_INLINE vec_i32 i32_from_i64(vec_i64 low, vec_i64 high) {
#ifdef TARGET_AVX2
    vec_i32 mixed = SHUFFLE((vec_i32)low, (vec_i32)high, 0, 2, 8, 10, 4, 6, 12, 14);
    return (vec_i32)SHUFFLE((vec_i64)mixed, (vec_i64)mixed, 0, 2, 1, 3);
#else
    return SHUFFLE((vec_i32)low, (vec_i32)high, EVEN_LANES);
#endif
}

ALWAYS_INLINE vec_f32 f32_from_i32(vec_i32 v) {
    return CONVERT(v, vec_f32);
}

ALWAYS_INLINE vec_f32 f32_from_f64(vec_f64 low, vec_f64 high) {
    return (vec_f32)joined((half_i32)CONVERT(low, half_f32), (half_i32)CONVERT(high, half_f32));
}

ALWAYS_INLINE vec_i32 i32_from_f32(vec_f32 v) {
    return CONVERT(v_select_f32(v_abs_f32(v) < 0x1p31F, v, splat_f32(-0x1p31F)), vec_i32);
}

ALWAYS_INLINE half_i32 half_i32_from_f64(vec_f64 v) {
    return CONVERT(v_select_f64(v_abs_f64(v) < 0x1p31, v, splat_f64(-0x1p31)), half_i32);
}

ALWAYS_INLINE vec_i32 i32_from_f64(vec_f64 low, vec_f64 high) {
    return joined(half_i32_from_f64(low), half_i32_from_f64(high));
}

/* Before AVX-512, x86 converts between int64 and floats one lane at a time. Most such numbers are small, and
 * can go by way of int32. */
#if defined(HAS_AVX512) || defined(TARGET_NEON)
#define GOES_BY_INT32(excess) 0
#else
#define GOES_BY_INT32(excess) __builtin_expect(is_zero((vec_i32)(excess)), 1)
#endif
#define PAST_INT32(v) (((v) + 0x80000000) & ~(int64_t)UINT32_MAX)

ALWAYS_INLINE vec_f32 f32_from_i64(vec_i64 low, vec_i64 high) {
    if (GOES_BY_INT32(PAST_INT32(low) | PAST_INT32(high))) return f32_from_i32(i32_from_i64(low, high));
    return (vec_f32)joined((half_i32)CONVERT(low, half_f32), (half_i32)CONVERT(high, half_f32));
}

ALWAYS_INLINE vec_f64 f64_from_i64(vec_i64 v) {
    if (GOES_BY_INT32(PAST_INT32(v))) return f64_from_i32(i32_from_i64(v, v), 0);
    return CONVERT(v, vec_f64);
}

ALWAYS_INLINE vec_i64 i64_from_f64(vec_f64 v) {
    if (GOES_BY_INT32(~(v_abs_f64(v) < 0x1p31))) {
        half_i32 small = CONVERT(v, half_i32);
        return WIDEN(pmovsxdq, half_i32, small, vec_i64);
    }
    return CONVERT(v_select_f64(v_abs_f64(v) < 0x1p63, v, splat_f64(-0x1p63)), vec_i64);
}

ALWAYS_INLINE vec_i64 i64_from_f32(vec_f32 v, int half) {
    return i64_from_f64(f64_from_f32(v, half));
}

/* Narrow elements to and from 32-bit lanes, with zeros above them. */

ALWAYS_INLINE vec_i32 widen16(raw16 v) {
    return WIDEN(pmovzxwd, shorts, v, vec_i32);
}

ALWAYS_INLINE vec_i32 widen8(raw8 v) {
#if defined(HAS_AVX512) && !defined(__clang__)
    return __builtin_ia32_pmovzxbd512_mask((VECTOR_OF(char, 16))v, (vec_i32){0}, -1);
#elif defined(TARGET_AVX2) && !defined(__clang__)
    return __builtin_ia32_pmovzxbd256((VECTOR_OF(char, 16))(VECTOR_OF(int64_t, 16)){(int64_t)v, 0});
#else
    return CONVERT(CONVERT(v, raw16), vec_i32);
#endif
}

ALWAYS_INLINE raw16 narrow16(vec_i32 v) {
    return CONVERT(v, raw16);
}

ALWAYS_INLINE raw8 narrow8(vec_i32 v) {
    return CONVERT(CONVERT(v, raw16), raw8);
}

#define widen32(v) (v)
#define narrow32(v) (v)

/* For each dtype: decode is from memory's bits to lanes, and encode the reverse. wrap gives the value that a
 * number of the lanes' type would have if it were stored and loaded. */

#define wrap_bool(v) ((v) != 0)
#define wrap_uint8(v) ((v)&0xff)
#define wrap_int8(v) ((v) << 24 >> 24)
#define wrap_int16(v) ((v) << 16 >> 16)
#define wrap_float16(v) decode_float16(encode_float16(v))
#define wrap_bfloat16(v) ((vec_f32)rounded_to_bfloat16(v))

#define decode_bool(v) wrap_bool(widen8(v))
#define decode_uint8(v) widen8(v)
#define decode_int8(v) wrap_int8(widen8(v))
#define decode_int16(v) wrap_int16(widen16(v))
#define decode_int32(v) (v)
#define decode_int64(v) (v)
#define decode_bfloat16(v) ((vec_f32)(widen16(v) << 16))
#define decode_float32(v) ((vec_f32)(v))
#define decode_float64(v) ((vec_f64)(v))

#define encode_bool(v) narrow8((v)&1)
#define encode_uint8(v) narrow8(v)
#define encode_int8(v) narrow8(v)
#define encode_int16(v) narrow16(v)
#define encode_int32(v) (v)
#define encode_int64(v) (v)
#define encode_bfloat16(v) narrow16((vec_i32)(rounded_to_bfloat16(v) >> 16))
#define encode_float32(v) ((raw32)(v))
#define encode_float64(v) ((raw64)(v))

ALWAYS_INLINE unsigned_i32 rounded_to_bfloat16(vec_f32 v) {
    unsigned_i32 bits = (unsigned_i32)v;
    vec_f32 rounded = (vec_f32)((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000);
    return (unsigned_i32)v_select_f32(v != v, splat_f32(NAN), rounded);
}

#if defined(HAS_AVX512)
#define decode_float16(v) __builtin_ia32_vcvtph2ps512_mask((shorts)(v), (vec_f32){0}, -1, ROUND_AS_USUAL)
#define encode_float16(v) ((raw16)__builtin_ia32_vcvtps2ph512_mask(v, 0, (shorts){0}, -1))
#elif defined(TARGET_AVX2)
ALWAYS_INLINE vec_f32 decode_float16(raw16 v) {
#ifdef __clang__
    return CONVERT((VECTOR_OF(__fp16, 16))v, vec_f32);
#else
    return __builtin_ia32_vcvtph2ps256((shorts)v);
#endif
}
#define encode_float16(v) ((raw16)__builtin_ia32_vcvtps2ph256(v, 0))
#elif defined(TARGET_NEON)
ALWAYS_INLINE vec_f32 decode_float16(raw16 v) {
    vec_f32 result;
    __asm__("fcvtl %0.4s, %1.4h" : "=w"(result) : "w"(v));
    return result;
}

ALWAYS_INLINE raw16 encode_float16(vec_f32 v) {
    raw16 result;
    __asm__("fcvtn %0.4h, %1.4s" : "=w"(result) : "w"(v));
    return result;
}
#else
OUT_OF_LINE vec_f32 decode_float16(raw16 v) {
    vec_f32 result;
    for (int i = 0; i < WIDTH; i++)
        result[i] = from_float16(v[i]);
    return result;
}

OUT_OF_LINE raw16 encode_float16(vec_f32 v) {
    raw16 result;
    for (int i = 0; i < WIDTH; i++)
        result[i] = to_float16(v[i]);
    return result;
}
#endif
