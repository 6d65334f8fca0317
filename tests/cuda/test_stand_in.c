/* The stand-in must compute what a GPU computes, and catch the mistakes that it is there to catch. On a real
 * GPU the first kind of test checks our reading of CUDA, and the second kind is skipped. */
#include "kernels.h"

#include <unistd.h>

#define KERNEL(name, body)                                                                                   \
    "extern \"C\" __global__ void " #name "(long long *x, long long n) {\nint t = threadIdx.x;\n" body "\n}" \
    "\n"

/* clang-format off */
static const char TEXT[] =
    KERNEL(place, "long long b = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;\n"
                  "long long i = ((b * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + t;\n"
                  "x[i] += i;")
    KERNEL(block_sum, "__shared__ double partial[32];\n"
                      "double sum = x[blockIdx.x * blockDim.x + t];\n"
                      "for (int by = 16; by > 0; by /= 2) sum += __shfl_xor_sync(~0u, sum, by);\n"
                      "if (t % 32 == 0) partial[t / 32] = sum;\n"
                      "__syncthreads();\n"
                      "sum = 0;\n"
                      "for (int w = 0; w < blockDim.x / 32; w++) sum += partial[w];\n"
                      "x[blockIdx.x * blockDim.x + t] = (long long)sum + __syncthreads_or(t == n);")
    KERNEL(lanes, "if (t >= 24) return;\n"
                  "unsigned m = 0xffffff;\n"
                  "x[t] = __shfl_down_sync(m, t, 3, 8);\n"
                  "x[32 + t] = __shfl_up_sync(m, t, 3, 8);\n"
                  "x[64 + t] = __shfl_sync(m, t, 9, 8);\n"
                  "x[96 + t] = __ballot_sync(m, t % 2);\n"
                  "atomicAdd((int *)&x[127], __float_as_int(1.0f) >> 23);")
    KERNEL(no_barrier, "__shared__ long long s[64];\ns[t] = x[t];\nx[t] = s[63 - t];")
    KERNEL(some_leave, "if (t < 5) __syncthreads();")
    KERNEL(two_barriers, "if (t < 5) __syncthreads();\nelse __syncthreads();")
    KERNEL(stuck_warp, "if (t < 5) x[t] = __shfl_xor_sync(~0u, t, 1);\n__syncthreads();")
    KERNEL(past_global, "x[n] = t;")
    KERNEL(past_shared, "__shared__ int s[8];\ns[n] = t;\n__syncthreads();\nx[0] = s[0];")
    KERNEL(past_dynamic, "extern __shared__ int d[];\nd[n] = t;")
    KERNEL(past_local, "int a[4] = {0};\n__syncthreads();\na[n] = t;\nx[t] = a[t % 4];")
    KERNEL(misaligned, "*(int *)((char *)x + n) = t;")
    "extern \"C\" __global__ void __launch_bounds__(32) bounded(long long *x, long long n) {}\n";
/* clang-format on */

static cuda_module *the_module(void) {
    static cuda_module *loaded;
    if (!loaded) loaded = load_module(0, TEXT);
    return loaded;
}

static rush_value result_of(const char *name, int64_t count, cuda_geometry geometry, long long n) {
    rush_value t = counting(count, 0);
    assert_ok(launch_on(t, the_module(), name, geometry, n));
    return moved_to(t, CPU);
}

TEST(every_thread_runs_once) {
    rush_value x = result_of("place", 720, (cuda_geometry){{4, 3, 2}, {5, 2, 3}}, 0);
    for (int64_t i = 0; i < 720; i++)
        assert_int_equal(AT(x, i), 2 * i);
}

TEST(blocks_reduce_through_shuffles_and_shared_memory) {
    for (int64_t n = -1; n < 1; n++) {
        rush_value x = result_of("block_sum", 3072, line_of(3, 1024), n);
        for (int64_t i = 0; i < 3072; i++)
            assert_int_equal(AT(x, i), (i / 1024 << 20) + 1023 * 1024 / 2 + (n == 0));
    }
}

TEST(shuffles_keep_to_their_groups) {
    rush_value x = result_of("lanes", 128, line_of(1, 32), 0);
    for (int64_t t = 0; t < 24; t++) {
        assert_int_equal(AT(x, t), t % 8 < 5 ? t + 3 : t);
        assert_int_equal(AT(x, 32 + t), t % 8 >= 3 ? t - 3 : t);
        assert_int_equal(AT(x, 64 + t), t / 8 * 8 + 1);
        assert_int_equal(AT(x, 96 + t), 0xaaaaaa);
    }
    assert_int_equal(AT(x, 127), 127 + 24 * 127);
}

TEST(launch_bounds_are_enforced) {
    assert_ok(launch_on(counting(1, 0), the_module(), "bounded", line_of(1, 32), 0));
    assert_refused(launch_on(counting(1, 0), the_module(), "bounded", line_of(1, 33), 0), "cuLaunchKernel");
}

TEST(a_missing_barrier_shows) {
    if (!on_stand_in()) skip();
    rush_value x = result_of("no_barrier", 64, line_of(1, 64), 0);
    int wrong = 0;
    for (int64_t t = 0; t < 64; t++)
        wrong += AT(x, t) != (double)(63 - t);
    assert_int_equal(wrong, 32);
}

TEST(a_missing_wait_shows) {
    if (!on_stand_in()) skip();
    rush_value t = counting(64, 0);
    rush_cuda_stream stream = NULL;
    assert_ok(rush_cuda_stream_create(0, &stream));
    assert_ok(launch_on(t, the_module(), "place", line_of(1, 64), 0));
    assert_ok(rush_cuda_set_current_stream(0, stream));
    assert_int_equal(AT(moved_to(t, CPU), 5), 5);
    rush_cuda_stream_destroy(0, stream);
    assert_int_equal(AT(moved_to(t, CPU), 5), 10);
}

/* The GPU's process inherits the standard error when it starts, which is after any fault. */
static void assert_faults(FILE *log, const char *name, long long n, const char *words) {
    rush_value t = counting(64, 0);
    cuda_geometry geometry = line_of(1, 64);
    geometry.shared_bytes = 32;
    long start = lseek(fileno(log), 0, SEEK_END);
    assert_ok(launch_on(t, the_module(), name, geometry, n));
    assert_refused(cuda_finish(0), "an earlier kernel faulted");
    assert_false(DRIVER(stand_in_recover)());
    char report[1024] = "";
    assert_true(pread(fileno(log), report, sizeof report - 1, start) > 0);
    if (!strstr(report, words)) fail_msg("%s: \"%s\" lacks \"%s\"", name, report, words);
}

static int saved_error = -1;

static int restore_standard_error(void **state) {
    if (saved_error >= 0) dup2(saved_error, STDERR_FILENO);
    return finish_gpu_test(state);
}

TEST(faults_are_caught_and_explained) {
    if (!on_stand_in()) skip();
    FILE *log = tmpfile();
    assert_non_null(log);
    saved_error = dup(STDERR_FILENO);
    dup2(fileno(log), STDERR_FILENO);
    rush_value on_host = NEW(RUSH_INT64, 64);
    assert_ok(launch_on(on_host, the_module(), "place", line_of(1, 64), 0));
    assert_false(DRIVER(stand_in_recover)());

    assert_faults(log, "some_leave", 0, "5 threads wait at the barrier");
    assert_faults(log, "two_barriers", 0, "threads wait at the barriers on lines");
    assert_faults(log, "stuck_warp", 0, "a warp waits for a lane");
    assert_faults(log, "past_global", 64, "heap-buffer-overflow");
    assert_faults(log, "past_global", -1, "heap-buffer-overflow");
#ifndef __clang__
    assert_faults(log, "past_shared", 8, "global-buffer-overflow");
#endif
    assert_faults(log, "past_dynamic", 8, "use-after-poison");
    assert_faults(log, "past_local", 4, "stack-buffer-overflow");
    assert_faults(log, "misaligned", 2, "misaligned address");
    fclose(log);
}

RUN_TESTS(GPU_CASE(every_thread_runs_once), GPU_CASE(blocks_reduce_through_shuffles_and_shared_memory),
          GPU_CASE(shuffles_keep_to_their_groups), GPU_CASE(launch_bounds_are_enforced),
          GPU_CASE(a_missing_barrier_shows), GPU_CASE(a_missing_wait_shows),
          cmocka_unit_test_teardown(faults_are_caught_and_explained, restore_standard_error))
