/* Compiled code for random programs under random schedules agrees with the evaluator, faults included. */
#include "te_schedules.h"
#include "work_folder.h"

#include "te/cpu/cpu.h"
#include "te/toolchain/toolchain.h"

enum { BATCH = 25 };

static te_cpu_library *compile_all(const te_function *functions, size_t count, uint64_t first_seed) {
    isa target = ISA_BASELINE;
    char *source = NULL;
    te_image image = {0};
    te_cpu_library *library = NULL;
    assert_ok(isa_chosen(&target));
    assert_ok(te_print_c(functions, count, target, &source));
    if (getenv("TE_TRACE")) puts(source);
    rush_status status = te_compile_c(source, target, &image);
    free(source);
    if (status != RUSH_OK) fail_msg("seeds from %llu: %s", (unsigned long long)first_seed, rush_last_error());
    assert_ok(te_cpu_load(image.data, image.size, &library));
    free(image.data);
    return library;
}

static void check_kernel(const random_program *p, const te_function *f, const te_cpu_kernel *compiled) {
    for (int number = 0; number < TRIALS; number++) {
        int threads = number == 1 ? 1 : 3;
        trial_data got = make_trial(p, f, number), want = evaluate_trial(p, f, number);
        int64_t bytes = 0;
        assert_ok(te_cpu_workspace_bytes(compiled, got.scalars, threads, &bytes));
        void *workspace = guarded_memory((size_t)bytes);
        got.status = te_cpu_run(compiled, got.buffers, got.scalars, workspace, threads);
        assert_agrees(p, f, &got, &want);
        assert_true(guards_are_intact(workspace, (size_t)bytes));
        free_guarded(workspace);
        free_trial(&got);
        free_trial(&want);
    }
}

TEST(compiled_programs_agree_with_the_evaluator) {
#ifdef EMULATED
    skip(); /* the compiler makes code for the host */
#endif
    seed_range seeds = seeds_for(BATCH);
    for (uint64_t done = 0; done < seeds.count; done += BATCH) {
        static random_program programs[BATCH];
        te_function functions[BATCH];
        size_t count = (size_t)min64(BATCH, (int64_t)(seeds.count - done));
        for (size_t i = 0; i < count; i++) {
            programs[i] = make_program(seeds.first + done + i);
            schedule_somehow(&programs[i], TE_FOR_CPU, &(schedule_tally){0});
            functions[i] = function_of(&programs[i]);
        }
        te_cpu_library *library = compile_all(functions, count, seeds.first + done);
        for (size_t i = 0; i < count; i++) {
            check_kernel(&programs[i], &functions[i], te_cpu_kernel_at(library, i));
            free_program(&programs[i]);
        }
        te_cpu_unload(library);
    }
}

RUN_TESTS(FOLDER_CASE(compiled_programs_agree_with_the_evaluator))
