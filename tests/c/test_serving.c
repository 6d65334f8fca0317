/* Models as a service uses them: from many threads, replaced while they run, and across a fork. */
#include "support.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define MODEL FIXTURES "/torch-2.14.pt2"

enum { CALLERS = 4, SHAPES = 300, ROWS = 10, VERSIONS = 20 };

typedef struct question {
    rush_value inputs[2], answer;
} question;

/* More than the plan cache holds, and large enough for the workers to join in. */
static question questions[SHAPES];

static rush_model *load(int threads, int64_t scratch_limit) {
    rush_load_options options = RUSH_LOAD_OPTIONS_INIT;
    options.threads = threads;
    options.scratch_limit = scratch_limit;
    rush_model *model = NULL;
    assert_ok(rush_model_load(MODEL, &options, &model));
    return model;
}

static void make_questions(void) {
    rush_model *model = load(1, 0);
    for (int64_t i = 0; i < SHAPES; i++) {
        int64_t bags = 1 + i * (i % 25 ? 1 : 20);
        question *q = &questions[i];
        *q = (question){{NEW(RUSH_INT64, 3 * bags), NEW(RUSH_INT64, bags)}};
        for (int64_t k = 0; k < 3 * bags; k++)
            set_flat(q->inputs[0], k, (double)random_below(ROWS));
        for (int64_t bag = 0; bag < bags; bag++)
            set_flat(q->inputs[1], bag, (double)(3 * bag));
        assert_ok(rush_model_run(model, NULL, q->inputs, 2, &q->answer, 1));
        keep(q->answer);
    }
    rush_model_destroy(model);
}

/* Threads cannot assert, since cmocka would jump to another's stack. */
static bool is_answer(rush_value *output, const question *q) {
    bool is_same = same_sizes(output->tensor, q->answer.tensor) &&
                   memcmp(rush_tensor_const_data(output->tensor), rush_tensor_const_data(q->answer.tensor),
                          (size_t)tensor_bytes(output->tensor)) == 0;
    rush_value_clear(output);
    return is_same;
}

static bool answers(const rush_model *model, const question *q) {
    rush_value output = NONE;
    return rush_model_run(model, NULL, q->inputs, 2, &output, 1) == RUSH_OK && is_answer(&output, q);
}

typedef struct service {
    pthread_mutex_t lock;
    rush_model *current;
    pthread_t callers[CALLERS];
    atomic_int requests, wrong;
    atomic_bool is_closing;
} service;

static rush_model *borrow(service *s) {
    pthread_mutex_lock(&s->lock);
    rush_model *model = rush_model_retain(s->current);
    pthread_mutex_unlock(&s->lock);
    return model;
}

/* One request in ten has its offsets for ids, and the last of those is no row. */
static void *call_until_closing(void *argument) {
    service *s = argument;
    while (!s->is_closing) {
        int number = s->requests++;
        const question *q = &questions[number * 7 % SHAPES];
        rush_model *model = borrow(s);
        if (number % 10 == 9 && q->inputs[1].tensor->sizes[0] > ROWS) {
            rush_value inputs[] = {q->inputs[1], questions->inputs[1]};
            s->wrong += rush_model_run(model, NULL, inputs, 2, &(rush_value){0}, 1) == RUSH_OK ||
                        !strstr(rush_last_error(), "index 12 at position [4]");
        } else {
            s->wrong += !answers(model, q);
        }
        rush_model_destroy(model);
    }
    return NULL;
}

static void open_service(service *s) {
    make_questions();
    *s = (service){PTHREAD_MUTEX_INITIALIZER, load(CALLERS + 2, 0)};
    for (int i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&s->callers[i], NULL, call_until_closing, s), 0);
}

static void let_requests_pass(service *s, int count) {
    for (int end = s->requests + count; s->requests < end;)
        usleep(1000);
}

static void close_service(service *s) {
    s->is_closing = true;
    for (int i = 0; i < CALLERS; i++)
        pthread_join(s->callers[i], NULL);
    rush_model_destroy(s->current);
    assert_int_equal(s->wrong, 0);
}

TEST(callers_share_a_model_whose_scratch_is_released_meanwhile) {
    service s;
    open_service(&s);
    for (int i = 0; i < 5; i++) {
        let_requests_pass(&s, SHAPES);
        rush_model_release_scratch(s.current);
    }
    close_service(&s);
}

/* In a block of exactly its size, which is spoiled and freed at once. */
static rush_model *load_from_buffer(int threads) {
    mapping *file = NULL;
    assert_ok(mapping_open(MODEL, &file));
    char *bytes = malloc(file->size);
    assert_non_null(bytes);
    memcpy(bytes, file->data, file->size);
    rush_load_options options = RUSH_LOAD_OPTIONS_INIT;
    options.threads = threads;
    rush_model *model = NULL;
    assert_refused(rush_model_load_buffer(bytes, 0, NULL, &model), "buffer is empty");
    assert_refused(rush_model_load_buffer(bytes, file->size / 2, NULL, &model), "the model's buffer: ");
    assert_ok(rush_model_load_buffer(bytes, file->size, &options, &model));
    assert_memory_equal(bytes, file->data, file->size);
    explicit_bzero(bytes, file->size);
    free(bytes);
    mapping_release(file);
    return model;
}

TEST(a_model_is_replaced_while_requests_run) {
    service s;
    open_service(&s);
    for (int version = 0; version < VERSIONS; version++) {
        rush_model *next = version % 2 ? load(1 + version % 7, 0) : load_from_buffer(1 + version % 7);
        pthread_mutex_lock(&s.lock);
        rush_model *old = s.current;
        s.current = next;
        pthread_mutex_unlock(&s.lock);
        rush_model_destroy(old);
        let_requests_pass(&s, 30);
    }
    close_service(&s);
}

TEST(a_state_keeps_its_model_alive) {
    make_questions();
    rush_model *model = load(1, 0);
    rush_state *held = NULL;
    assert_ok(rush_state_create(model, &held));
    rush_model_destroy(model);
    assert_true(answers(model, &questions[5]));
    rush_state_destroy(held);
}

TEST(a_child_runs_the_model_that_its_busy_parent_loaded) {
#if defined(EMULATED) || defined(SANITIZED)
    skip(); /* neither qemu-user nor a sanitizer's allocator survives the fork of a busy process */
#endif
    service s;
    open_service(&s);
    for (int i = 0; i < 10; i++) {
        let_requests_pass(&s, 20);
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            bool is_right = true;
            for (int k = 0; k < SHAPES; k += 5)
                is_right &= answers(s.current, &questions[k]);
            _exit(!is_right);
        }
        int status = -1;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
    }
    close_service(&s);
}

TEST(a_request_past_the_scratch_limit_is_refused) {
    make_questions();
    rush_model *model = load(1, 4096);
    assert_int_equal(rush_model_run(model, NULL, questions[275].inputs, 2, &(rush_value){0}, 1),
                     RUSH_INVALID_ARGUMENT);
    assert_non_null(strstr(rush_last_error(), "scratch limit is 4096"));
    assert_true(answers(model, &questions[3]));
    rush_model_destroy(model);
}

RUN_TESTS(CASE(callers_share_a_model_whose_scratch_is_released_meanwhile),
          CASE(a_model_is_replaced_while_requests_run), CASE(a_state_keeps_its_model_alive),
          CASE(a_child_runs_the_model_that_its_busy_parent_loaded),
          CASE(a_request_past_the_scratch_limit_is_refused))
