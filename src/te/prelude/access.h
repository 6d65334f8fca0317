/* Loads and stores of one vector, for generated C. It appears once for each BITS that elements have. `left`
 * is how many lanes are in use, and may be more than a vector has, or none. `span` is one more than a
 * buffer's greatest offset; a lane outside it loads as 0. */

#define SIZED(name) JOIN(name, BITS)
#define JOIN(a, b) JOIN_TOKENS(a, b)
#define JOIN_TOKENS(a, b) a##b
#define RAW SIZED(raw)
#define ELEMENT SIZED(element)
#define COUNT ((int)(sizeof(RAW) / sizeof(ELEMENT)))

typedef JOIN(SIZED(uint), _t) ELEMENT __attribute__((may_alias));
typedef RAW SIZED(unaligned) __attribute__((aligned(1), may_alias));

OUT_OF_LINE RAW SIZED(load_each)(const ELEMENT *from, int64_t at, int64_t step, int64_t span) {
    RAW v = {0};
    EACH_LANE(i, COUNT) v[i] = (uint64_t)(at + i * step) < (uint64_t)span ? from[at + i * step] : 0;
    return v;
}

OUT_OF_LINE void SIZED(store_each)(ELEMENT *to, int64_t step, RAW v, int64_t left) {
    for (int i = 0; i < COUNT && i < left; i++)
        to[i * step] = v[i];
}

ALWAYS_INLINE RAW SIZED(load)(const void *from, int64_t left) {
    if (left >= COUNT) return *(const SIZED(unaligned) *)from;
#if BITS >= 32 && (defined(HAS_AVX512) || defined(TARGET_AVX2))
    return (RAW)SIZED(v_load_first_f)(from, i_maximum(left, 0));
#else
    return SIZED(load_each)(from, 0, 1, i_maximum(left, 0));
#endif
}

ALWAYS_INLINE void SIZED(store)(void *to, RAW v, int64_t left) {
    if (left >= COUNT)
        *(SIZED(unaligned) *)to = v;
    else
#if BITS >= 32 && (defined(HAS_AVX512) || defined(TARGET_AVX2))
        SIZED(v_store_first_f)(to, (SIZED(vec_f))v, i_maximum(left, 0));
#else
        SIZED(store_each)(to, 1, v, left);
#endif
}

ALWAYS_INLINE RAW SIZED(load_strided)(const void *from, int64_t step, int64_t left) {
    const ELEMENT *first = from;
    if (step == 1) return SIZED(load)(first, left);
    if (left <= 0) return (RAW){0};
    if (left < COUNT) {
        int64_t before = i_maximum(-step * (left - 1), 0);
        return SIZED(load_each)(first - before, before, step, i_abs(step) * (left - 1) + 1);
    }
#if BITS == 32
    if (__builtin_constant_p(step) && step == -1)
        return permute(load32(first - (COUNT - 1), COUNT), COUNT - 1 - POSITIONS_i32);
    /* The second load starts one early, so that it ends on the last element that is wanted. */
    if (__builtin_constant_p(step) && step == 2)
        return i32_from_i64((vec_i64)load32(first, COUNT),
                            (vec_i64)((unsigned_i64)load32(first + COUNT - 1, COUNT) >> 32));
#endif
    RAW v = {0};
    EACH_LANE(i, COUNT) v[i] = first[i * step];
    return v;
}

ALWAYS_INLINE RAW SIZED(load_within)(const void *from, int64_t at, int64_t step, int64_t span) {
    int64_t last;
    bool overflows = __builtin_mul_overflow(step, COUNT - 1, &last) || __builtin_add_overflow(at, last, &last);
    if (__builtin_expect(!overflows && (uint64_t)at < (uint64_t)span && (uint64_t)last < (uint64_t)span, 1))
        return SIZED(load_strided)((const ELEMENT *)from + at, step, COUNT);
    return SIZED(load_each)(from, at, step, span);
}

ALWAYS_INLINE void SIZED(store_strided)(void *to, int64_t step, RAW v, int64_t left) {
    if (step == 1)
        SIZED(store)(to, v, left);
    else
        SIZED(store_each)(to, step, v, left);
}

#if BITS == 64

OUT_OF_LINE RAW gather64(const void *from, int64_t at, vec_i64 offsets, int64_t span, int64_t left) {
    const ELEMENT *first = from;
    RAW v = {0};
    offsets += at;
    EACH_LANE(i, COUNT) v[i] = i < left && (uint64_t)offsets[i] < (uint64_t)span ? first[offsets[i]] : 0;
    return v;
}

OUT_OF_LINE void scatter64(void *to, vec_i64 offsets, RAW v, vec_i64 mask) {
    for (int i = 0; i < COUNT; i++) {
        if (mask[i]) ((ELEMENT *)to)[offsets[i]] = v[i];
    }
}

#else

OUT_OF_LINE RAW SIZED(gather_each)(const ELEMENT *from, vec_i64 low, vec_i64 high, int64_t span, int64_t left) {
    RAW v = {0};
    EACH_LANE(i, COUNT) {
        int64_t offset = i < HALF_WIDTH ? low[i % HALF_WIDTH] : high[i % HALF_WIDTH];
        v[i] = i < left && (uint64_t)offset < (uint64_t)span ? from[offset] : 0;
    }
    return v;
}

/* Padding and upsampling mostly want lanes that lie between the first and the last, in a window no longer
 * than a vector. Then one load of just that window, and a permutation, will do. */

ALWAYS_INLINE bool SIZED(is_window)(int64_t start, int64_t reach, int64_t span, int64_t left) {
    return left >= COUNT && (uint64_t)reach < COUNT && start >= 0 && start < span - reach;
}

ALWAYS_INLINE RAW SIZED(from_window)(const ELEMENT *start, int64_t reach, vec_i32 positions) {
#if BITS == 32 && (defined(HAS_AVX512) || defined(TARGET_AVX2))
    return permute((vec_i32)v_load_first_f32((const float *)start, reach + 1), positions);
#else
    if (reach == COUNT - 1) return SIZED(narrow)(permute(SIZED(widen)(SIZED(load)(start, COUNT)), positions));
    RAW v = {0};
    EACH_LANE(i, COUNT) v[i] = start[positions[i]];
    return v;
#endif
}

ALWAYS_INLINE RAW SIZED(gather)(const void *from, int64_t at, vec_i64 low, vec_i64 high, int64_t span,
                                int64_t left) {
    int64_t least = i_minimum(low[0], high[HALF_WIDTH - 1]);
    int64_t reach = i_maximum(low[0], high[HALF_WIDTH - 1]) - least;
    vec_i32 positions = i32_from_i64(low - least, high - least);
    vec_i32 excess = (vec_i32)(((low - least) | (high - least)) & -COUNT) | (positions > (int32_t)reach);
    if (__builtin_expect(SIZED(is_window)(at + least, reach, span, left) && is_zero(excess), 1))
        return SIZED(from_window)((const ELEMENT *)from + (at + least), reach, positions);
    return SIZED(gather_each)(from, low + at, high + at, span, left);
}

ALWAYS_INLINE RAW SIZED(gather_near)(const void *from, int64_t at, vec_i32 offsets, int64_t span,
                                     int64_t left) {
    int64_t least = i_minimum(offsets[0], offsets[COUNT - 1]);
    int64_t reach = i_maximum(offsets[0], offsets[COUNT - 1]) - least;
    vec_i32 positions = offsets - (int32_t)least;
    vec_i32 excess = (unsigned_i32)positions > (uint32_t)reach;
    if (__builtin_expect(SIZED(is_window)(at + least, reach, span, left) && is_zero(excess), 1))
        return SIZED(from_window)((const ELEMENT *)from + (at + least), reach, positions);
    return SIZED(gather_each)(from, i64_from_i32(offsets, 0) + at, i64_from_i32(offsets, 1) + at, span, left);
}

OUT_OF_LINE void SIZED(scatter)(void *to, vec_i64 low, vec_i64 high, RAW v, vec_i32 mask) {
    for (int i = 0; i < COUNT; i++) {
        if (mask[i]) ((ELEMENT *)to)[i < HALF_WIDTH ? low[i] : high[i - HALF_WIDTH]] = v[i];
    }
}

#endif

/* Transposing goes by rows of 16 bytes, or by pairs of them where the vectors allow. Each round interleaves
 * row i with row i + SIDE / 2, and log2(SIDE) rounds transpose a square. */

#undef ZIP_LOW
#undef ZIP_HIGH
#undef SQUARES
#define SIDE (128 / BITS)
#if BITS == 32 && (defined(HAS_AVX512) || defined(TARGET_AVX2))
#define SQUARES 2
#define ZIP_LOW 0, 8, 1, 9, 4, 12, 5, 13
#define ZIP_HIGH 2, 10, 3, 11, 6, 14, 7, 15
#else
#define SQUARES 1
#if BITS == 8
#define ZIP_LOW 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define ZIP_HIGH 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#elif BITS == 16
#define ZIP_LOW 0, 8, 1, 9, 2, 10, 3, 11
#define ZIP_HIGH 4, 12, 5, 13, 6, 14, 7, 15
#elif BITS == 32
#define ZIP_LOW 0, 4, 1, 5
#define ZIP_HIGH 2, 6, 3, 7
#else
#define ZIP_LOW 0, 2
#define ZIP_HIGH 1, 3
#endif
#endif

ALWAYS_INLINE void SIZED(transpose_squares)(ELEMENT *to, int64_t to_step, const ELEMENT *from, int64_t from_step) {
    typedef VECTOR_OF(JOIN(SIZED(uint), _t), 16 * SQUARES) row;
    row rows[SIDE], zipped[SIDE];
    EACH_LANE(i, SIDE) {
#if SQUARES == 2
        VECTOR_OF(uint32_t, 16) low, high;
        memcpy(&low, from + i * from_step, 16);
        memcpy(&high, from + (i + SIDE) * from_step, 16);
#if __has_builtin(__builtin_shufflevector)
        rows[i] = __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
#else
        rows[i] = (row){low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
#endif
#else
        memcpy(&rows[i], from + i * from_step, 16);
#endif
    }
    EACH_LANE(round, __builtin_ctz(SIDE)) {
        EACH_LANE(i, SIDE / 2) {
            zipped[2 * i] = SHUFFLE(rows[i], rows[i + SIDE / 2], ZIP_LOW);
            zipped[2 * i + 1] = SHUFFLE(rows[i], rows[i + SIDE / 2], ZIP_HIGH);
        }
        EACH_LANE(i, SIDE) rows[i] = zipped[i];
    }
    typedef row unaligned_row __attribute__((aligned(1), may_alias));
    EACH_LANE(i, SIDE) *(unaligned_row *)(to + i * to_step) = rows[i];
}

/* to[r * to_step + c] = from[c * from_step + r] */
OUT_OF_LINE void SIZED(transpose)(void *to, int64_t to_step, const void *from, int64_t from_step, int64_t rows,
                                  int64_t columns) {
    ELEMENT *out = to;
    const ELEMENT *in = from;
    int64_t whole_rows = rows & -SIDE;
    int64_t whole_columns = columns & -(SIDE * SQUARES);
    for (int64_t c = 0; c < whole_columns; c += SIDE * SQUARES) {
        for (int64_t r = 0; r < whole_rows; r += SIDE)
            SIZED(transpose_squares)(out + r * to_step + c, to_step, in + c * from_step + r, from_step);
    }
    for (int64_t c = whole_rows == rows ? whole_columns : 0; c < columns; c++) {
        for (int64_t r = c < whole_columns ? whole_rows : 0; r < rows; r++)
            out[r * to_step + c] = in[c * from_step + r];
    }
}

#undef BITS
