/* Winograd's convolution on each instruction set, against the plain one in float64. */
#include "support.h"

#include "ops/convolution.h"

static rush_value widened(rush_value t) {
    return CALL("to.dtype", t, rush_value_dtype(RUSH_FLOAT64));
}

static rush_value channels_last(int64_t images, int64_t channels, int64_t height, int64_t width) {
    return CALL("permute.default", RANDOM(RUSH_FLOAT32, images, height, width, channels), INTS(0, 3, 1, 2));
}

static void check(int64_t in, int64_t out, int64_t height, int64_t width, int64_t padding, int threads) {
    rush_value image = channels_last(2, in, height, width);
    rush_value weight = RANDOM(RUSH_FLOAT32, out, in, 3, 3);
    rush_value bias = RANDOM(RUSH_FLOAT32, out);
    const filter_axis axes[] = {{height, height + 2 * padding - 2, 3, 1, padding, 1},
                                {width, width + 2 * padding - 2, 3, 1, padding, 1}};
    rush_value result = channels_last(2, out, axes[0].output_size, axes[1].output_size);

    op_context context = {.threads = threads};
    filter_bank filters = as_filter_bank(weight.tensor, 1, false);
    filters.by_winograd = true;
    tensor packed = describe_packed_filters(&filters);
    context_allocate(&context, &packed);
    emit_pack_filters(&context, &packed, &filters);
    emit_convolution(&context, result.tensor, image.tensor,
                     &(convolution){filters, &packed, bias.tensor, axes});
    assert_ok(context.status);
    context_free(&context);

    rush_value wanted =
        CALL("conv2d.default", widened(image), widened(weight), widened(bias), INTS(1), INTS(padding));
    double error =
        *(double *)data_of(CALL("max.default", CALL("abs.default", CALL("sub.Tensor", wanted, result))));
    assert_near(error, 0, 1e-5 * *(double *)data_of(CALL("max.default", wanted)));
}

TEST(any_channels_sizes_and_threads) {
    for (int i = 0; i < 20; i++) {
        check(random_from(16, 40), random_from(16, 110), random_from(3, 14), random_from(3, 14),
              random_below(3), (int)random_from(1, 5));
    }
    check(16, 300, 5, 5, 1, 1);
    check(17, 16, 21, 30, 1, 1);
}

RUN_TESTS(CASE(any_channels_sizes_and_threads))
