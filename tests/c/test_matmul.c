/* Matmul, convolution and attention against plain loops in double precision, at random sizes. */
#include "support.h"

/* Calls with one thread and with three, which must give the same bits. */
static rush_value call_threaded(const char *name, const rush_value *arguments, size_t count) {
    assert_ok(rush_set_threads(1));
    rush_value alone = call_op(name, arguments, count);
    assert_ok(rush_set_threads(3));
    rush_value shared = call_op(name, arguments, count);
    assert_memory_equal(data_of(alone), data_of(shared), (size_t)tensor_bytes(alone.tensor));
    return shared;
}
#define THREADED(name, ...) call_threaded("aten." name, COUNTED(rush_value, __VA_ARGS__))

static rush_value random_matrix(rush_dtype dtype, int64_t rows, int64_t columns) {
    return random_below(2) ? RANDOM(dtype, rows, columns) : CALL("t.default", RANDOM(dtype, columns, rows));
}

static void check_addmm(rush_dtype dtype, int64_t m, int64_t n, int64_t k) {
    rush_value a = random_matrix(dtype, m, k);
    rush_value b = random_matrix(dtype, k, n);
    bool is_bias = random_below(2);
    rush_value addend = RANDOM(dtype, is_bias ? 1 : m, n);
    rush_value got = THREADED("addmm.default", addend, a, b);
    for (int64_t i = 0; i < m * n; i += 1 + (k > 100) * random_below(20)) {
        double want = AT(addend, is_bias ? 0 : i / n, i % n);
        for (int64_t d = 0; d < k; d++)
            want += AT(a, i / n, d) * AT(b, d, i % n);
        assert_near(AT(got, i / n, i % n), want, rounding_in(dtype, k));
    }
}

TEST(matmul_covers_every_tile_and_block_shape) {
    for (int trial = 0; trial < 150; trial++)
        check_addmm(computed_dtypes[trial % 3], 1 + trial % 17, random_from(1, 100), random_from(0, 20));
    check_addmm(RUSH_FLOAT32, 270, 21, 300);
    check_addmm(RUSH_FLOAT32, 9, 530, 270);
    check_addmm(RUSH_FLOAT64, 50, 50, 600);
}

typedef struct convolution {
    rush_value input, weight;
    int64_t stride, padding, dilation, groups;
} convolution;

static double convolve_at(const convolution *c, int64_t n, int64_t channel, int64_t y, int64_t x) {
    const int64_t *w = c->weight.tensor->sizes;
    const int64_t *in = c->input.tensor->sizes;
    double sum = 0;
    for (int64_t tap = 0; tap < w[2] * w[3]; tap++) {
        int64_t row = y * c->stride - c->padding + tap / w[3] * c->dilation;
        int64_t column = x * c->stride - c->padding + tap % w[3] * c->dilation;
        for (int64_t k = 0; k < w[1] && row >= 0 && row < in[2] && column >= 0 && column < in[3]; k++) {
            sum += AT(c->input, n, channel / (w[0] / c->groups) * w[1] + k, row, column) *
                   AT(c->weight, channel, k, tap / w[3], tap % w[3]);
        }
    }
    return sum;
}

static void check_convolution(const convolution *c) {
    const tensor *weight = c->weight.tensor;
    rush_value bias = RANDOM(weight->dtype, weight->sizes[0]);
    rush_value got = THREADED("conv2d.default", c->input, c->weight, bias, INT(c->stride), INT(c->padding),
                              INT(c->dilation), INT(c->groups));
    const int64_t *out = got.tensor->sizes;
    int64_t depth = tensor_numel(weight) / weight->sizes[0];
    for (int64_t i = 0; i < tensor_numel(got.tensor); i += 1 + random_below(depth / 8 + 1)) {
        int64_t x = i % out[3];
        int64_t y = i / out[3] % out[2];
        int64_t channel = i / out[3] / out[2] % out[1];
        int64_t n = i / out[3] / out[2] / out[1];
        assert_near(AT(got, n, channel, y, x), AT(bias, channel) + convolve_at(c, n, channel, y, x),
                    rounding_in(weight->dtype, depth));
    }
}

TEST(convolution_covers_groups_strides_and_dilations) {
    for (int trial = 0; trial < 48; trial++) {
        rush_dtype dtype = computed_dtypes[trial % 3];
        bool depthwise = trial % 4 == 0;
        int64_t groups = depthwise ? random_from(2, 37) : random_from(1, 3);
        int64_t in = depthwise ? 1 : random_from(1, 9);
        int64_t out = depthwise ? 1 : random_from(1, 20);
        check_convolution(
            &(convolution){RANDOM(dtype, 2, groups * in, random_from(5, 9), random_from(5, 9)),
                           RANDOM(dtype, groups * out, in, random_from(1, 3), random_from(1, 3)),
                           random_from(1, 2), random_below(3), random_from(1, 2), groups});
    }
    /* Many rows; more depth than one block; more taps than one block lists. */
    check_convolution(
        &(convolution){RANDOM(RUSH_FLOAT32, 1, 5, 30, 30), RANDOM(RUSH_FLOAT32, 19, 5, 3, 3), 1, 1, 1, 1});
    check_convolution(&(convolution){RANDOM(RUSH_FLOAT32, 1, 130, 14, 14),
                                     RANDOM(RUSH_FLOAT32, 50, 130, 3, 3), 1, 1, 1, 1});
    check_convolution(
        &(convolution){RANDOM(RUSH_FLOAT32, 1, 2, 20, 20), RANDOM(RUSH_FLOAT32, 3, 2, 9, 9), 1, 0, 2, 1});
}

typedef struct attention {
    rush_value query, key, value, mask;
    bool causal;
} attention;

static void check_query(const attention *a, rush_value got, int64_t head, int64_t q) {
    const int64_t *k = a->key.tensor->sizes;
    int64_t shared = head / (a->query.tensor->sizes[0] / k[0]);
    double weights[400] = {0};
    double total = 0;
    for (int64_t key = 0; key < k[1] && !(a->causal && key > q); key++) {
        double score = 0;
        for (int64_t d = 0; d < k[2]; d++)
            score += AT(a->query, head, q, d) * AT(a->key, shared, key, d) / sqrt((double)k[2]);
        weights[key] = exp(score);
        if (a->mask.kind == RUSH_KIND_TENSOR)
            weights[key] *=
                a->mask.tensor->dtype == RUSH_BOOL ? AT(a->mask, q, key) : exp(AT(a->mask, q, key));
        total += weights[key];
    }
    for (int64_t d = 0; d < got.tensor->sizes[2]; d++) {
        double want = 0;
        for (int64_t key = 0; key < k[1] && total > 0; key++)
            want += weights[key] / total * AT(a->value, shared, key, d);
        assert_near(AT(got, head, q, d), want, rounding_in(got.tensor->dtype, 0));
    }
}

TEST(attention_covers_masks_and_key_blocks) {
    for (int trial = 0; trial < 16; trial++) {
        rush_dtype dtype = computed_dtypes[trial % 2];
        int64_t queries = random_from(1, trial == 6 ? 200 : 60);
        int64_t keys = trial < 8 ? random_from(129, 300) : random_from(1, 20);
        int64_t depth = random_from(1, 12);
        int kind = trial / 2 % 4;
        attention a = {RANDOM(dtype, 4, queries, depth), RANDOM(dtype, 2, keys, depth),
                       RANDOM(dtype, 2, keys, random_from(1, 12)), NONE, kind == 3};
        if (kind == 1 || kind == 2) a.mask = RANDOM(dtype, queries, keys);
        if (kind == 2) a.mask = CALL("gt.Scalar", a.mask, rush_value_float(0.8));
        rush_value got = THREADED("scaled_dot_product_attention.default", a.query, a.key, a.value, a.mask,
                                  INT(0), rush_value_bool(a.causal), NONE, rush_value_bool(true));
        for (int64_t i = 0; i < 4 * queries; i += 3)
            check_query(&a, got, i / queries, i % queries);
    }
}

RUN_TESTS(CASE(matmul_covers_every_tile_and_block_shape),
          CASE(convolution_covers_groups_strides_and_dilations), CASE(attention_covers_masks_and_key_blocks))
