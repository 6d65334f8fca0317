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

ALWAYS_INLINE RAW SIZED(load)(const void *from) {
    return *(const SIZED(unaligned) *)from;
}

ALWAYS_INLINE void SIZED(store)(void *to, RAW v) {
    *(SIZED(unaligned) *)to = v;
}

ALWAYS_INLINE RAW SIZED(load_first)(const void *from, int64_t left) {
    if (left >= COUNT) return SIZED(load)(from);
#if BITS >= 32 && HAS_MASKS
    return (RAW)SIZED(v_load_first_f)(from, left < 0 ? 0 : left);
#else
    return SIZED(load_each)(from, 0, 1, left < 0 ? 0 : left);
#endif
}

/* Unlike a call or a masked store, this leaves the compiler sure that no other pointer reaches the same
 * array, which it can then keep in registers. */
ALWAYS_INLINE void SIZED(move_first)(void *to, RAW v, int64_t left) {
    if (left >= COUNT) {
        SIZED(store)(to, v);
        return;
    }
    EACH_LANE(i, COUNT - 1) {
        if (i < left) ((ELEMENT *)to)[i] = v[i];
    }
}

/* Less than a vector, by two moves that may overlap. */
OUT_OF_LINE void SIZED(store_part)(ELEMENT *to, RAW v, int64_t left) {
    EACH_LANE(halvings, __builtin_ctz(COUNT)) {
        const int count = COUNT / 2 >> halvings;
        if (left < count) continue;
        memcpy(to, &v, count * sizeof *to);
        memcpy(to + left - count, (const ELEMENT *)&v + left - count, count * sizeof *to);
        return;
    }
}

ALWAYS_INLINE void SIZED(store_first)(void *to, RAW v, int64_t left) {
    if (left >= COUNT)
        SIZED(store)(to, v);
    else
#if BITS >= 32 && HAS_MASKS
        SIZED(v_store_first_f)(to, (SIZED(vec_f))v, left < 0 ? 0 : left);
#else
        SIZED(store_part)(to, v, left);
#endif
}

/* Past the caches. `to` is aligned to the vector. */
ALWAYS_INLINE void SIZED(stream)(void *to, RAW v) {
#if defined(__clang__)
    __builtin_nontemporal_store(v, (RAW *)to);
#elif HAS_MASKS && BITS > 8
    __asm__ volatile("vmovntdq %1, %0" : "=m"(*(SIZED(unaligned) *)to) : "v"(v));
#else
    SIZED(store)(to, v);
#endif
}

OUT_OF_LINE RAW SIZED(load_first_strided)(const void *from, int64_t step, int64_t left) {
    RAW v = {0};
    for (int i = 0; i < COUNT && i < left; i++)
        v[i] = ((const ELEMENT *)from)[i * step];
    return v;
}

ALWAYS_INLINE RAW SIZED(load_strided)(const void *from, int64_t step) {
    if (step == 1) return SIZED(load)(from);
    RAW v = {0};
    EACH_LANE(i, COUNT) v[i] = ((const ELEMENT *)from)[i * step];
    return v;
}

#if BITS < 64

typedef VECTOR_OF(JOIN(SIZED(uint), _t), 2 * sizeof(RAW)) SIZED(doubled);

/* Sets the first `count` lanes from two loads, of which the second ends on the last element that is wanted.
 */
#define PICK(result, from, step, count)                                                              \
    do {                                                                                             \
        enum { LENGTH = sizeof(result) / sizeof(ELEMENT) };                                          \
        const int second = ((count)-1) * (step) + 1 - LENGTH;                                        \
        __typeof__(result) early, late, positions = {0};                                             \
        memcpy(&early, from, sizeof early);                                                          \
        memcpy(&late, (from) + second, sizeof late);                                                 \
        EACH_LANE(i, count) positions[i] = i * (step) + (i * (step) < LENGTH ? 0 : LENGTH - second); \
        MIX(result, early, late, positions, LENGTH);                                                 \
    } while (0)

/* For a constant step of -1, 2, 3 or 4. */
ALWAYS_INLINE RAW SIZED(load_every)(const void *from, int step) {
    const ELEMENT *first = from;
    RAW v;
    if (step == -1)
        return SIZED(narrow)(SWAP_LANES(SIZED(widen)(SIZED(load)(first - (COUNT - 1))), COUNT - 1));
    if (step == 2) {
        PICK(v, first, step, COUNT);
        return v;
    }
#if BITS == 32
    RAW high;
    PICK(v, first, step, HALF_WIDTH);
    PICK(high, first + HALF_WIDTH * step, step, HALF_WIDTH);
    return joined(half_of(v, 0), half_of(high, 0));
#else
    SIZED(doubled) both;
    PICK(both, first, step, COUNT);
    memcpy(&v, &both, sizeof v);
    return v;
#endif
}

#endif

ALWAYS_INLINE RAW SIZED(load_within)(const void *from, int64_t at, int64_t step, int64_t span) {
    if (__builtin_expect(step == 1 && at >= 0 && at <= span - COUNT, 1))
        return SIZED(load)((const ELEMENT *)from + at);
    if (step == 1 && (at <= -COUNT || at >= span)) return (RAW){0};
    return SIZED(load_each)(from, at, step, span);
}

ALWAYS_INLINE void SIZED(store_strided)(void *to, int64_t step, RAW v, int64_t left) {
    if (step == 1 && left >= COUNT)
        SIZED(store)(to, v);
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

OUT_OF_LINE RAW SIZED(gather_each)(const ELEMENT *from, vec_i64 low, vec_i64 high, int64_t span,
                                   int64_t left) {
    RAW v = {0};
    EACH_LANE(i, COUNT) {
        int64_t offset = i < HALF_WIDTH ? low[i % HALF_WIDTH] : high[i % HALF_WIDTH];
        v[i] = i < left && (uint64_t)offset < (uint64_t)span ? from[offset] : 0;
    }
    return v;
}

/* Padding and upsampling mostly want lanes that lie between the first and the last, in a window no longer
 * than a vector. Then one load of just that window, and a permutation, will do. */

/* Every lane of `reach` is the position of the window's last element. */
ALWAYS_INLINE RAW SIZED(from_window)(const ELEMENT *start, vec_i32 reach, vec_i32 positions) {
#if BITS == 32 && defined(TARGET_AVX2)
    vec_i32 mask = POSITIONS_i32 - 1 - reach;
    return permute((vec_i32)__builtin_ia32_maskloadps256((const vec_f32 *)start, mask), positions);
#elif BITS == 32 && HAS_MASKS
    return permute((vec_i32)v_load_first_f32((const float *)start, reach[0] + 1), positions);
#else
    if (reach[0] == COUNT - 1) return SIZED(narrow)(permute(SIZED(widen)(SIZED(load)(start)), positions));
    RAW v = {0};
    EACH_LANE(i, COUNT) v[i] = start[positions[i]];
    return v;
#endif
}

/* Gives false unless the lanes are such, and `excess` is all zeros. */
ALWAYS_INLINE bool SIZED(gather_window)(RAW *v, const ELEMENT *from, int64_t at, vec_i32 offsets,
                                        vec_i32 excess, int64_t span, int64_t left) {
    vec_i32 first = permute(offsets, (vec_i32){0});
    vec_i32 last = permute(offsets, splat_i32(COUNT - 1));
    vec_i32 least = v_min_i32(first, last);
    vec_i32 reach = v_max_i32(first, last) - least;
    vec_i32 positions = offsets - least;
    int64_t start = at + least[0];
    excess |= (positions | reach | (reach - positions)) & -COUNT;
    if (!__builtin_expect(left >= COUNT && is_zero(excess) && start >= 0 && start < span - reach[0], 1))
        return 0;
    *v = SIZED(from_window)(from + start, reach, positions);
    return 1;
}

ALWAYS_INLINE RAW SIZED(gather)(const void *from, int64_t at, vec_i64 low, vec_i64 high, int64_t span,
                                int64_t left) {
    RAW v;
    if (SIZED(gather_window)(&v, from, at, i32_from_i64(low, high),
                             (vec_i32)((low | high) & ~(int64_t)INT32_MAX), span, left))
        return v;
    return SIZED(gather_each)(from, low + at, high + at, span, left);
}

ALWAYS_INLINE RAW SIZED(gather_near)(const void *from, int64_t at, vec_i32 offsets, int64_t span,
                                     int64_t left) {
    RAW v;
    if (SIZED(gather_window)(&v, from, at, offsets, (vec_i32){0}, span, left)) return v;
    return SIZED(gather_each)(from, i64_from_i32(offsets, 0) + at, i64_from_i32(offsets, 1) + at, span, left);
}

/* For offsets that never fall from one lane to the next, and rise by at most 1. */
ALWAYS_INLINE RAW SIZED(load_rising)(const void *from, vec_i32 offsets) {
    vec_i32 positions = offsets - permute(offsets, (vec_i32){0});
    return SIZED(from_window)((const ELEMENT *)from + offsets[0], permute(positions, splat_i32(COUNT - 1)),
                              positions);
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
#if BITS == 32 && HAS_MASKS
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

ALWAYS_INLINE void SIZED(transpose_squares)(ELEMENT *to, int64_t to_step, const ELEMENT *from,
                                            const int64_t *offsets) {
    typedef VECTOR_OF(JOIN(SIZED(uint), _t), 16 * SQUARES) row;
    row rows[SIDE], zipped[SIDE];
    EACH_LANE(i, SIDE) {
#if SQUARES == 2
        VECTOR_OF(uint32_t, 16) low, high;
        memcpy(&low, from + offsets[i], 16);
        memcpy(&high, from + offsets[i + SIDE], 16);
#if __has_builtin(__builtin_shufflevector)
        rows[i] = __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
#else
        rows[i] = (row){low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
#endif
#else
        memcpy(&rows[i], from + offsets[i], 16);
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
    EACH_LANE(i, SIDE) * (unaligned_row *)(to + i * to_step) = rows[i];
}

/* to[r * to_step + c] = from[c * from_step + r]. Each row of `to` has room for a multiple of 16 columns, so
 * the last squares repeat the last column; and they overlap the rows before them. */
OUT_OF_LINE void SIZED(transpose)(void *to, int64_t to_step, const void *from, int64_t from_step,
                                  int64_t rows, int64_t columns) {
    ELEMENT *out = to;
    const ELEMENT *in = from;
    for (int64_t c = 0; c < columns && rows >= SIDE; c += SIDE * SQUARES) {
        int64_t offsets[SIDE * SQUARES];
        EACH_LANE(i, SIDE * SQUARES) offsets[i] = i_minimum(c + i, columns - 1) * from_step;
        EACH_LANE(i, SIDE * SQUARES) PREFETCH(in, offsets[i] + columns * from_step); /* the next tile */
        for (int64_t row = 0; row < rows; row += SIDE) {
            int64_t r = i_minimum(row, rows - SIDE);
            SIZED(transpose_squares)(out + r * to_step + c, to_step, in + r, offsets);
        }
    }
    for (int64_t r = 0; r < rows && rows < SIDE; r++) {
        for (int64_t c = 0; c < columns; c++)
            out[r * to_step + c] = in[c * from_step + r];
    }
}

#undef BITS
