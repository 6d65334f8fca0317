/* The device layer: contexts, launches, streams, and the life of memory under queued work. */
#include "kernels.h"
#include "tensor/dlpack_abi.h"

#include <cuda.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static const char TEXT[] = "extern \"C\" __global__ void add(long long *x, long long n) {\n"
                           "    x[blockIdx.x * blockDim.x + threadIdx.x] += n;\n"
                           "}\n"
                           "extern \"C\" __global__ void reverse_through(long long *x, long long at) {\n"
                           "    extern __shared__ long long staged[];\n"
                           "    staged[at + threadIdx.x] = x[threadIdx.x];\n"
                           "    __syncthreads();\n"
                           "    x[threadIdx.x] = staged[at + blockDim.x - 1 - threadIdx.x];\n"
                           "}\n";

enum { COUNT = 96 };

static cuda_module *module_on(int device) {
    static cuda_module *loaded[CUDA_MAX_DEVICES];
    if (!loaded[device]) loaded[device] = load_module(device, TEXT);
    return loaded[device];
}

static void add(rush_value t, long long n) {
    assert_ok(launch_on(t, module_on(t.tensor->device.index), "add", line_of(COUNT / 32, 32), n));
}

static void assert_counts_from(rush_value t, int64_t first) {
    rush_value here = moved_to(t, CPU);
    for (int64_t i = 0; i < COUNT; i++)
        assert_int_equal(AT(here, i), first + i);
}

static rush_cuda_stream enter_new_stream(int device) {
    rush_cuda_stream stream = NULL;
    assert_ok(rush_cuda_stream_create(device, &stream));
    assert_ok(rush_cuda_set_current_stream(device, stream));
    return stream;
}

static rush_value lazy_clone_of(rush_value t) {
    rush_tensor *clone = NULL;
    assert_ok(rush_tensor_lazy_clone(t.tensor, &clone));
    return rush_value_tensor(clone);
}

/* Not kept, so that a test can destroy it part way. */
static rush_value owned_counting(int device) {
    rush_tensor *t = NULL;
    assert_ok(rush_tensor_empty(RUSH_INT64, 1, (int64_t[]){COUNT}, NULL, GPU(device), &t));
    assert_ok(cuda_copy(GPU(device), data_of(rush_value_tensor(t)), CPU,
                        data_of(CALL("arange.default", INT(COUNT))), COUNT * sizeof(int64_t)));
    return rush_value_tensor(t);
}

TEST(kernels_run_on_every_device) {
    assert_true(rush_cuda_device_count() > 0);
    for (int device = 0; device < rush_cuda_device_count(); device++) {
        rush_value t = counting(COUNT, device);
        add(t, 5);
        assert_counts_from(t, 5);
    }
}

TEST(the_callers_context_is_untouched) {
    CUcontext mine = NULL, after = NULL;
    int last = rush_cuda_device_count() - 1;
    add(counting(COUNT, 0), 1);
    assert_int_equal(DRIVER(cuCtxGetCurrent)(&after), CUDA_SUCCESS);
    assert_null(after);
    assert_int_equal(DRIVER(cuDevicePrimaryCtxRetain)(&mine, last), CUDA_SUCCESS);
    assert_int_equal(DRIVER(cuCtxPushCurrent_v2)(mine), CUDA_SUCCESS);
    add(counting(COUNT, 0), 1);
    assert_int_equal(DRIVER(cuCtxPopCurrent_v2)(&after), CUDA_SUCCESS);
    assert_ptr_equal(after, mine);
}

TEST(a_block_may_have_all_the_shared_memory) {
    cuda_properties properties;
    assert_ok(cuda_describe(0, &properties));
    rush_value t = counting(COUNT, 0);
    cuda_geometry geometry = line_of(1, COUNT);
    geometry.shared_bytes = properties.max_shared_bytes;
    assert_ok(launch_on(t, module_on(0), "reverse_through", geometry, geometry.shared_bytes / 8 - COUNT));
    rush_value here = moved_to(t, CPU);
    for (int64_t i = 0; i < COUNT; i++)
        assert_int_equal(AT(here, i), COUNT - 1 - i);
    geometry.shared_bytes++;
    assert_refused(launch_on(t, module_on(0), "reverse_through", geometry, 0), "bytes of shared memory");
}

TEST(bad_requests_are_refused) {
    rush_value t = counting(COUNT, 0);
    cuda_module *module = module_on(0);
    assert_ok(launch_on(t, module, "add", line_of(0, 32), 1));
    assert_refused(launch_on(t, module, "add", line_of(INT64_C(1) << 32, 1), 1), "4294967296 blocks along x");
    assert_refused(launch_on(t, module, "add", (cuda_geometry){{1, 65536, 1}, {1, 1, 1}}, 1), "along y");
    assert_refused(launch_on(t, module, "add", (cuda_geometry){{1, 1, 1}, {64, 32, 1}}, 1), "2048 threads");
    assert_refused(launch_on(t, module, "absent", line_of(1, 1), 1), "not found");
    assert_refused(cuda_module_load(0, "neither ELF nor PTX", &module), "cuModuleLoadData");
    assert_counts_from(t, 0);

    rush_tensor *made = NULL;
    assert_refused(rush_tensor_empty(RUSH_INT8, 0, NULL, NULL, GPU(99), &made), "no device cuda:99");
    assert_refused(rush_cuda_set_current_stream(-1, NULL), "no device cuda:-1");
    assert_int_equal(rush_tensor_empty(RUSH_INT8, 1, (int64_t[]){INT64_C(1) << 45}, NULL, GPU(0), &made),
                     RUSH_OUT_OF_MEMORY);
    assert_non_null(strstr(rush_last_error(), "out of memory on cuda:0"));
}

TEST(a_stream_waits_for_another) {
    rush_value t = counting(COUNT, 0);
    rush_cuda_stream first = enter_new_stream(0);
    add(t, 1);
    rush_cuda_stream second = enter_new_stream(0);
    assert_ok(rush_cuda_stream_wait(0, second, first));
    assert_counts_from(t, 1);
    rush_cuda_stream_destroy(0, first);
    assert_ptr_equal(rush_cuda_current_stream(0), second);
    rush_cuda_stream_destroy(0, second);
    assert_null(rush_cuda_current_stream(0));
}

static void *read_current_stream(void *unused) {
    (void)unused;
    return rush_cuda_current_stream(0);
}

TEST(each_thread_has_its_own_current_stream) {
    rush_cuda_stream stream = enter_new_stream(0);
    pthread_t thread;
    void *seen = stream;
    assert_int_equal(pthread_create(&thread, NULL, read_current_stream, NULL), 0);
    pthread_join(thread, &seen);
    assert_null(seen);
    rush_cuda_stream_destroy(0, stream);
}

TEST(a_copy_between_gpus_follows_both_streams) {
    if (rush_cuda_device_count() < 2) skip();
    rush_cuda_stream streams[] = {enter_new_stream(0), enter_new_stream(1)};
    for (int first = 0; first < 2; first++) {
        rush_value from = counting(COUNT, 0), to = counting(COUNT, 1);
        add(from, 7);
        add(to, 100);
        CALL("copy_.default", to, from);
        add(to, 1);
        assert_ok(cuda_finish(first));
        assert_counts_from(to, 8);
    }
    for (int device = 0; device < 2; device++)
        rush_cuda_stream_destroy(device, streams[device]);
}

TEST(memory_outlasts_work_on_any_stream) {
    for (int device = 0; device < rush_cuda_device_count(); device++) {
        rush_value source = owned_counting(device);
        rush_cuda_stream stream = enter_new_stream(device);
        add(source, 3);
        rush_value copy = CALL("clone.default", source);
        assert_ok(rush_cuda_set_current_stream(device, NULL));
        rush_value_clear(&source);
        assert_ok(rush_cuda_synchronize(device));
        assert_counts_from(copy, 3);
        rush_cuda_stream_destroy(device, stream);
    }
}

TEST(lazy_clones_share_until_written) {
    rush_value original = counting(COUNT, 0), clone = keep(lazy_clone_of(original));
    const void *shared = rush_tensor_const_data(original.tensor);
    assert_ptr_equal(rush_tensor_const_data(clone.tensor), shared);
    add(clone, 10);
    add(original, 1);
    assert_ptr_not_equal(rush_tensor_const_data(clone.tensor), shared);
    assert_ptr_equal(rush_tensor_const_data(original.tensor), shared);
    assert_counts_from(clone, 10);
    assert_counts_from(original, 1);
}

/* The original is the sole owner by the time that it is written, but the clone's copy is only queued. */
TEST(lazy_clones_are_independent_across_streams) {
    rush_value original = counting(COUNT, 0), clone = keep(lazy_clone_of(original));
    rush_cuda_stream stream = enter_new_stream(0);
    add(clone, 10);
    assert_ok(rush_cuda_set_current_stream(0, NULL));
    add(original, 1);
    assert_counts_from(original, 1);
    rush_cuda_stream_destroy(0, stream);
    assert_counts_from(clone, 10);
}

static void note_release(void *released) {
    *(bool *)released = true;
}

TEST(borrowed_memory_goes_back_after_its_last_use) {
    static bool released;
    rush_value lender = counting(COUNT, 0);
    rush_memory memory = {data_of(lender), GPU(0), .release = note_release, .owner = &released};
    rush_tensor *borrower = NULL;
    assert_ok(rush_tensor_wrap(RUSH_INT64, 1, (int64_t[]){COUNT}, NULL, &memory, &borrower));
    add(rush_value_tensor(borrower), 2);
    rush_tensor_destroy(borrower);
    if (on_stand_in()) assert_false(released);
    assert_ok(rush_cuda_synchronize(0));
    assert_true(released);
    assert_counts_from(lender, 2);
}

TEST(dlpack_names_the_device_and_shares_its_memory) {
    int device = rush_cuda_device_count() - 1;
    rush_value original = counting(COUNT, device), clone = keep(lazy_clone_of(original));
    dlpack_managed *managed = NULL;
    rush_tensor *imported = NULL;
    assert_ok(rush_tensor_to_dlpack(original.tensor, &managed));
    assert_int_equal(managed->tensor.device_type, DLPACK_CUDA);
    assert_int_equal(managed->tensor.device_id, device);
    assert_ok(rush_tensor_from_dlpack(managed, &imported));
    add(keep(rush_value_tensor(imported)), 4);
    assert_counts_from(original, 4);
    assert_counts_from(clone, 0);
}

TEST(work_on_one_stream_never_waits_for_the_device) {
    if (!on_stand_in()) skip();
    stand_in_totals before = DRIVER(stand_in_read_totals)();
    rush_cuda_stream stream = enter_new_stream(0);
    rush_value t = counting(COUNT, 0);
    add(keep(lazy_clone_of(t)), 1);
    add(t, 1);
    release_kept(NULL);
    rush_cuda_stream_destroy(0, stream);
    stand_in_totals after = DRIVER(stand_in_read_totals)();
    assert_int_equal(after.device_waits, before.device_waits);
    assert_int_equal(after.allocations, before.allocations);
    assert_int_equal(after.events, before.events);
}

TEST(a_queued_free_makes_room) {
    if (!on_stand_in()) skip();
    for (int round = 0; round < 2; round++) {
        void *memory = NULL;
        assert_ok(cuda_allocate(0, INT64_C(1100) << 20, &memory));
        cuda_free(0, memory);
    }
}

TEST(a_module_may_be_unloaded_with_kernels_queued) {
    cuda_module *module = load_module(0, TEXT);
    rush_value t = counting(COUNT, 0);
    assert_ok(launch_on(t, module, "add", line_of(1, COUNT), 6));
    cuda_module_unload(0, module);
    assert_counts_from(t, 6);
}

TEST(a_tensor_file_takes_only_cpu_tensors) {
    const rush_tensor *t = counting(COUNT, 0).tensor;
    assert_refused(rush_safetensors_save("never-written", (const char *[]){"t"}, &t, 1), "is not on the CPU");
}

TEST(a_forked_child_is_told_why_it_has_no_gpu) {
    rush_value t = owned_counting(0);
    pid_t child = fork();
    if (child == 0) {
        rush_value_clear(&t);
        _exit(rush_cuda_synchronize(0) == RUSH_DEVICE_ERROR && strstr(rush_last_error(), "forked") ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    assert_counts_from(keep(t), 0);
}

RUN_TESTS(GPU_CASE(kernels_run_on_every_device), GPU_CASE(the_callers_context_is_untouched),
          GPU_CASE(a_block_may_have_all_the_shared_memory), GPU_CASE(bad_requests_are_refused),
          GPU_CASE(a_stream_waits_for_another), GPU_CASE(each_thread_has_its_own_current_stream),
          GPU_CASE(a_copy_between_gpus_follows_both_streams), GPU_CASE(memory_outlasts_work_on_any_stream),
          GPU_CASE(lazy_clones_share_until_written), GPU_CASE(lazy_clones_are_independent_across_streams),
          GPU_CASE(borrowed_memory_goes_back_after_its_last_use),
          GPU_CASE(dlpack_names_the_device_and_shares_its_memory),
          GPU_CASE(work_on_one_stream_never_waits_for_the_device), GPU_CASE(a_queued_free_makes_room),
          GPU_CASE(a_module_may_be_unloaded_with_kernels_queued),
          GPU_CASE(a_tensor_file_takes_only_cpu_tensors), GPU_CASE(a_forked_child_is_told_why_it_has_no_gpu))
