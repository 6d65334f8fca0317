/* Tensors, copy-on-write, views and DLPack. */
#include "support.h"

#include "kernels/kernel.h"
#include "tensor/dlpack_abi.h"

_Static_assert(_Generic(rush_tensor_const_data(NULL), const void * : 1, default : 0) &&
                   _Generic((kernel_io){0}.inputs[0], const void * : 1, default : 0),
               "writing to an input must not compile");

static const void *address(rush_value v) {
    return rush_tensor_const_data(v.tensor);
}

static rush_value lazy_clone(rush_value v) {
    rush_tensor *clone = NULL;
    assert_ok(rush_tensor_lazy_clone(v.tensor, &clone));
    return keep(rush_value_tensor(clone));
}

TEST(a_write_through_a_view_copies_only_its_side) {
    rush_value original = CALL("arange.default", INT(6));
    rush_value clone = lazy_clone(original);
    rush_value tail = CALL("slice.Tensor", clone, INT(0), INT(4));
    const void *shared = address(original);
    CALL("add.Tensor", clone, original);
    assert_ptr_equal(address(clone), shared);

    CALL("add_.Tensor", tail, INT(10));
    assert_ptr_not_equal(address(clone), shared);
    assert_near(AT(clone, 3), 3, 0);
    assert_near(AT(clone, 5), 15, 0);
    assert_near(AT(original, 5), 5, 0);
    assert_ptr_equal(data_of(original), shared);
}

TEST(memory_that_others_can_write_is_cloned_at_once) {
    rush_value lent = VECTOR(RUSH_FLOAT32, 1, 2);
    assert_ptr_not_equal(address(lazy_clone(lent)), address(lent));

    rush_value own = CALL("arange.default", INT(4));
    rush_value before = lazy_clone(own);
    dlpack_managed *exported = NULL;
    assert_ok(rush_tensor_to_dlpack(own.tensor, &exported));
    rush_value after = lazy_clone(own);
    ((int64_t *)exported->tensor.data)[1] = 7;
    exported->deleter(exported);
    assert_near(AT(own, 1), 7, 0);
    assert_near(AT(before, 1), 1, 0);
    assert_near(AT(after, 1), 1, 0);
}

TEST(an_alias_keeps_one_tensor_of_a_list) {
    rush_value pieces = NONE;
    rush_tensor *alias = NULL;
    assert_ok(
        try_op("aten.split.Tensor", COUNTED(rush_value, CALL("arange.default", INT(4)), INT(2)), &pieces));
    assert_ok(rush_tensor_alias(pieces.list.items[1].tensor, &alias));
    rush_value_clear(&pieces);
    release_kept(NULL);
    assert_near(AT(keep(rush_value_tensor(alias)), 1), 3, 0);
}

static void count_release(void *counter) {
    ++*(int *)counter;
}

TEST(read_only_memory_is_never_written) {
    static const float numbers[] = {1, 2, 3};
    int releases = 0;
    rush_memory memory = {(void *)&numbers[2], .read_only = true, .release = count_release,
                          .owner = &releases};
    rush_tensor *reversed = NULL;
    assert_ok(rush_tensor_wrap(RUSH_FLOAT32, 1, (int64_t[]){3}, (int64_t[]){-1}, &memory, &reversed));
    rush_value v = keep(rush_value_tensor(reversed));
    CALL("mul_.Tensor", v, INT(2));
    assert_near(AT(v, 0), 6, 0);
    assert_near(AT(v, 2), 2, 0);
    assert_int_equal(releases, 1);
}

TEST(dlpack_round_trips_every_dtype) {
    for (rush_dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        rush_value view = CALL("t.default", NEW(dtype, 2, 3));
        dlpack_managed *managed = NULL;
        rush_tensor *back = NULL;
        assert_ok(rush_tensor_to_dlpack(view.tensor, &managed));
        assert_ok(rush_tensor_from_dlpack(managed, &back));
        keep(rush_value_tensor(back));
        assert_int_equal(rush_tensor_dtype(back), dtype);
        assert_true(same_layout(back, view.tensor));
        assert_ptr_equal(rush_tensor_const_data(back), address(view));
    }
}

TEST(impossible_tensors_are_refused) {
    const rush_device cpu = {RUSH_DEVICE_CPU, 0};
    int64_t ones[] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
    int64_t huge[] = {INT64_C(1) << 32, 0, INT64_C(1) << 32};
    rush_tensor *t = NULL;
    assert_refused(rush_tensor_empty(RUSH_INT8, 9, ones, NULL, cpu, &t), "up to 8 dimensions");
    assert_refused(rush_tensor_empty(RUSH_INT8, 3, huge, NULL, cpu, &t), "too large");
    assert_refused(rush_tensor_empty(RUSH_INT8, 1, (int64_t[]){-1}, NULL, cpu, &t), "negative");
    assert_refused(rush_tensor_empty(RUSH_INT8, 1, (int64_t[]){3}, (int64_t[]){INT64_MIN}, cpu, &t),
                   "strides");
    assert_refused(rush_tensor_empty(DTYPE_COUNT, 1, ones, NULL, cpu, &t), "not a dtype");
    assert_refused(rush_tensor_empty(RUSH_INT8, 1, ones, NULL, (rush_device){(rush_device_type)9, 0}, &t),
                   "not a device type");
    assert_refused(rush_tensor_wrap(RUSH_INT64, 1, ones, NULL, &(rush_memory){(char *)ones + 1}, &t),
                   "aligned");
    assert_null(t);
}

static double flat_element(rush_value v, int64_t index) {
    int64_t place[RUSH_MAX_RANK] = {0};
    for (int d = v.tensor->rank - 1; d >= 0; index /= v.tensor->sizes[d--])
        place[d] = index % v.tensor->sizes[d];
    return element_at(v, place, (size_t)v.tensor->rank);
}

TEST(reshaping_any_view_keeps_the_order_of_elements) {
    for (int trial = 0; trial < 200; trial++) {
        int64_t a = random_from(1, 9);
        int64_t b = random_from(1, 70);
        rush_value x = RANDOM(computed_dtypes[trial % 3], a, 2, b, 3);
        x = CALL("transpose.int", x, INT(random_below(4)), INT(random_below(4)));
        x = CALL("slice.Tensor", x, INT(random_below(4)), NONE, NONE, INT(random_from(1, 2)));
        rush_value y = CALL("reshape.default", x, INTS(x.tensor->sizes[random_below(4)], 1, -1));
        for (int64_t i = 0; i < tensor_numel(x.tensor); i++)
            assert_near(flat_element(y, i), flat_element(x, i), 0);
    }
}

TEST(out_forms_resize_and_survive_overlap) {
    rush_value x = CALL("arange.default", INT(40));
    rush_value out = CALL("arange.default", INT(0));
    CALL("neg.out", x, out);
    assert_near(AT(out, 39), -39, 0);

    CALL("add_.Tensor", CALL("slice.Tensor", x, INT(0), INT(1)),
         CALL("slice.Tensor", x, INT(0), INT(0), INT(39)));
    for (int64_t i = 1; i < 40; i++)
        assert_near(AT(x, i), (double)(2 * i - 1), 0);

    REFUSED("zero stride", "neg.out", x, CALL("expand.default", NEW(RUSH_INT64, 1), INTS(40)));
    REFUSED("cannot be stored", "div_.Tensor", x, INT(2));
    REFUSED("cannot grow", "neg.out", x, NEW(RUSH_INT64, 3));
}

RUN_TESTS(CASE(a_write_through_a_view_copies_only_its_side),
          CASE(memory_that_others_can_write_is_cloned_at_once), CASE(an_alias_keeps_one_tensor_of_a_list),
          CASE(read_only_memory_is_never_written), CASE(dlpack_round_trips_every_dtype),
          CASE(impossible_tensors_are_refused), CASE(reshaping_any_view_keeps_the_order_of_elements),
          CASE(out_forms_resize_and_survive_overlap))
