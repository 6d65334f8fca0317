/* Reductions, norms, pooling, lookups and resampling against plain loops, at random sizes. */
#include "support.h"

TEST(reductions_cover_each_axis_and_tail) {
    for (int trial = 0; trial < 45; trial++) {
        rush_dtype dtype = computed_dtypes[trial % 3];
        int64_t inner = trial % 2 ? 1 : random_from(2, 70);
        int64_t length = trial >= 6 ? random_from(1, 70) : inner == 1 ? 9000 : 300;
        rush_value x = RANDOM(dtype, 2, length, inner);
        rush_value sums = CALL("sum.dim_IntList", x, INT(1));
        rush_value peaks = CALL("amax.default", x, INT(1));
        rush_value troughs = CALL("amin.default", x, INT(1));
        rush_value running = CALL("cumsum.default", x, INT(1));
        for (int64_t i = 0; i < 2 * inner; i++) {
            double sum = 0;
            double peak = -INFINITY;
            double trough = INFINITY;
            for (int64_t k = 0; k < length; k++) {
                double element = AT(x, i / inner, k, i % inner);
                sum += element;
                peak = fmax(peak, element);
                trough = fmin(trough, element);
                assert_near(AT(running, i / inner, k, i % inner), sum, rounding_in(dtype, k));
            }
            assert_near(AT(sums, i / inner, i % inner), sum, rounding_in(dtype, length));
            assert_near(AT(peaks, i / inner, i % inner), peak, 0);
            assert_near(AT(troughs, i / inner, i % inner), trough, 0);
        }
    }
}

TEST(softmax_and_norms_match_their_formulas) {
    for (int64_t length = 3; length < 140; length += 7) {
        rush_dtype dtype = computed_dtypes[length % 2];
        rush_value x = RANDOM(dtype, 1, length);
        rush_value weight = RANDOM(dtype, length);
        rush_value bias = RANDOM(dtype, length);
        rush_value softmax = CALL("softmax.int", x, INT(1));
        rush_value layer = CALL("layer_norm.default", x, INTS(length), weight, bias);
        rush_value group = CALL("group_norm.default", x, INT(1), weight, bias);
        double mean = 0;
        double squares = 0;
        double total = 0;
        for (int64_t i = 0; i < length; i++) {
            mean += AT(x, 0, i) / (double)length;
            squares += AT(x, 0, i) * AT(x, 0, i) / (double)length;
            total += exp(AT(x, 0, i));
        }
        for (int64_t i = 0; i < length; i++) {
            double normal =
                (AT(x, 0, i) - mean) / sqrt(squares - mean * mean + 1e-5) * AT(weight, i) + AT(bias, i);
            assert_near(AT(softmax, 0, i), exp(AT(x, 0, i)) / total, rounding_in(dtype, 0) / (double)length);
            assert_near(AT(layer, 0, i), normal, rounding_in(dtype, 0));
            assert_near(AT(group, 0, i), normal, rounding_in(dtype, 0));
        }
    }
}

TEST(adaptive_pooling_matches_its_windows) {
    for (int trial = 0; trial < 12; trial++) {
        int64_t channels = random_from(1, 80);
        int64_t n = random_from(1, 9);
        int64_t o = random_from(1, 5);
        rush_value x = RANDOM(computed_dtypes[trial % 2], channels, n, n);
        rush_value means = CALL("adaptive_avg_pool2d.default", x, INT(o));
        const rush_value *peaks = CALL("adaptive_max_pool2d.default", x, INT(o)).list.items;
        rush_value whole = CALL("max_pool2d.default", x, INT(n));
        rush_value whole_want = CALL("amax.default", x, INTS(1, 2));
        for (int64_t i = 0; i < channels * o * o; i++) {
            int64_t c = i / (o * o);
            int64_t y = i / o % o;
            int64_t z = i % o;
            double sum = 0;
            double count = 0;
            int64_t best = -1;
            for (int64_t r = y * n / o; r < ceil_div((y + 1) * n, o); r++) {
                for (int64_t s = z * n / o; s < ceil_div((z + 1) * n, o); s++) {
                    count++;
                    sum += AT(x, c, r, s);
                    if (best < 0 || AT(x, c, r, s) > AT(x, c, best / n, best % n)) best = r * n + s;
                }
            }
            assert_near(AT(means, c, y, z), sum / count, rounding_in(x.tensor->dtype, 0));
            assert_near(AT(peaks[0], c, y, z), AT(x, c, best / n, best % n), 0);
            assert_near(AT(peaks[1], c, y, z), (double)best, 0);
            assert_near(AT(whole, c, 0, 0), AT(whole_want, c), 0);
        }
    }
}

#define BAG_ARGUMENTS(table, indices, offsets, mode) \
    table, indices, offsets, INT(0), INT(mode), INT(0), NONE, INT(0), NONE

TEST(bags_pool_rows_of_every_width) {
    rush_value offsets = VECTOR(RUSH_INT64, 0, 0, 1, 30);
    rush_value indices = NEW(RUSH_INT64, 50);
    for (int i = 0; i < 50; i++)
        set_flat(indices, i, (double)random_below(7));
    for (int64_t width = 1; width < 300; width += 1 + width / 3) {
        int64_t mode = random_below(3);
        rush_dtype dtype = computed_dtypes[random_below(2)];
        rush_value table =
            random_below(3) ? RANDOM(dtype, 7, width) : CALL("t.default", RANDOM(dtype, width, 7));
        rush_value got =
            CALL("embedding_bag.padding_idx", BAG_ARGUMENTS(table, indices, offsets, mode)).list.items[0];
        for (int64_t i = 0; i < 4 * width; i++) {
            int64_t begin = (int64_t)AT(offsets, i / width);
            int64_t end = i / width == 3 ? 50 : (int64_t)AT(offsets, i / width + 1);
            double want = 0;
            for (int64_t k = begin; k < end; k++) {
                double x = AT(table, (int64_t)AT(indices, k), i % width);
                want = mode == 0    ? want + x
                       : mode == 1  ? want + x / (double)(end - begin)
                       : k == begin ? x
                                    : fmax(want, x);
            }
            assert_near(AT(got, i / width, i % width), want, rounding_in(dtype, end - begin));
        }
    }
}

TEST(bad_indices_say_which_and_where) {
    rush_value table = RANDOM(RUSH_FLOAT32, 4, 3);
    rush_value indices = VECTOR(RUSH_INT64, 1, 2, 4, -1);
    for (int mode = 0; mode < 3; mode++) {
        REFUSED("index 4 at position [2] is out of range for a table of 4 rows (entry 1 of bag 1)",
                "embedding_bag.padding_idx", BAG_ARGUMENTS(table, indices, VECTOR(RUSH_INT64, 0, 1), mode));
    }
    REFUSED("offsets[1] is 900000", "embedding_bag.padding_idx",
            BAG_ARGUMENTS(table, indices, VECTOR(RUSH_INT64, 0, 900000, 1), 0));
    REFUSED("index 4 at position [1, 0]", "embedding.default", table,
            CALL("view.default", indices, INTS(2, 2)));
}

TEST(resampling_reads_the_right_cells) {
    const rush_value channels_last = {RUSH_KIND_MEMORY_FORMAT, .memory_format = RUSH_CHANNELS_LAST};
    for (int trial = 0; trial < 12; trial++) {
        int64_t n = random_from(3, 20);
        rush_value x = RANDOM(computed_dtypes[trial % 3], 1, 5, n, n);
        if (trial % 2) x = CALL("contiguous.default", x, channels_last);
        rush_value edged = CALL("pad.default", x, INTS(2, -1, -1, 3), rush_value_string("replicate"));
        rush_value framed = CALL("pad.default", x, INTS(2, -1, -1, 3), rush_value_string("constant"), INT(7));
        rush_value doubled = CALL("upsample_nearest2d.vec", x, INTS(2 * n, 2 * n), NONE);
        for (int64_t i = 0; i < 5 * (n + 2) * (n + 1); i++) {
            int64_t c = i % 5;
            int64_t y = i / 5 % (n + 2);
            int64_t z = i / 5 / (n + 2);
            double nearest = AT(x, 0, c, min64(y + 1, n - 1), max64(z - 2, 0));
            assert_near(AT(edged, 0, c, y, z), nearest, 0);
            assert_near(AT(framed, 0, c, y, z), y + 1 < n && z >= 2 ? nearest : 7, 0);
            assert_near(AT(doubled, 0, c, y, z), AT(x, 0, c, y / 2, z / 2), 0);
        }
    }
}

RUN_TESTS(CASE(reductions_cover_each_axis_and_tail), CASE(softmax_and_norms_match_their_formulas),
          CASE(adaptive_pooling_matches_its_windows), CASE(bags_pool_rows_of_every_width),
          CASE(bad_indices_say_which_and_where), CASE(resampling_reads_the_right_cells))
