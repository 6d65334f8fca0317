/* Damaged files, and the promises of saving. tests/python checks the formats against their own libraries. */
#include "support.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATH "tensors"
#define NPY_HEADER "{'descr': '<i4', 'fortran_order': False, 'shape': (2, 3), }"
#define SAFETENSORS_HEADER "{\"x\":{\"dtype\":\"I32\",\"shape\":[2,3],\"data_offsets\":[0,24]}}"

static const int32_t elements[] = {1, 2, 3, 4, 5, 6};

/* A file format, as a way to write `elements` after any header, and a way to read them back. */
typedef struct format {
    void (*write)(const char *header);
    rush_status (*read)(rush_tensor **loaded);
    const char *valid_header;
} format;

typedef struct bad_header {
    const char *text;
    rush_status status;
    const char *words;
} bad_header;

static void write_file(const void *prefix, size_t prefix_size, const char *header) {
    FILE *file = fopen(PATH, "wb");
    assert_non_null(file);
    fwrite(prefix, prefix_size, 1, file);
    fputs(header, file);
    fwrite(elements, sizeof elements, 1, file);
    assert_int_equal(fclose(file), 0);
}

static void write_npy(const char *header) {
    const uint8_t prefix[] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, (uint8_t)strlen(header), 0};
    write_file(prefix, sizeof prefix, header);
}

static void write_safetensors(const char *header) {
    uint64_t length = strlen(header);
    write_file(&length, sizeof length, header);
}

static rush_status read_npy(rush_tensor **loaded) {
    return rush_npy_load(PATH, loaded);
}

static rush_status read_safetensors(rush_tensor **loaded) {
    rush_safetensors *file = NULL;
    rush_status status = rush_safetensors_open(PATH, &file);
    if (status == RUSH_OK) status = rush_safetensors_get(file, "x", loaded);
    rush_safetensors_destroy(file);
    return status;
}

static const format npy = {write_npy, read_npy, NPY_HEADER};
static const format safetensors = {write_safetensors, read_safetensors, SAFETENSORS_HEADER};
static const format *const formats[] = {&npy, &safetensors};

static rush_tensor *wrap(rush_dtype dtype, int64_t rows, int64_t columns, const int64_t *strides) {
    rush_memory memory = {.data = (void *)elements, .read_only = true};
    rush_tensor *loaded = NULL;
    assert_ok(rush_tensor_wrap(dtype, 2, (int64_t[]){rows, columns}, strides, &memory, &loaded));
    return loaded;
}

static rush_status save_elements(const char *path) {
    rush_tensor *x = wrap(RUSH_INT32, 2, 3, NULL);
    rush_status status = rush_safetensors_save(path, (const char *[]){"x"}, (const rush_tensor *[]){x}, 1);
    rush_tensor_destroy(x);
    return status;
}

static void assert_holds_elements(const format *kind) {
    rush_tensor *loaded = NULL;
    assert_ok(kind->read(&loaded));
    assert_int_equal(rush_tensor_numel(loaded), COUNT_OF(elements));
    assert_int_equal((uintptr_t)rush_tensor_const_data(loaded) % sizeof(int32_t), 0);
    assert_memory_equal(rush_tensor_const_data(loaded), elements, sizeof elements);
    rush_tensor_destroy(loaded);
}

static void assert_message_has(const char *words) {
    if (!strstr(rush_last_error(), words)) fail_msg("no \"%s\" in: %s", words, rush_last_error());
}

static void assert_headers_refused(const format *kind, const bad_header *headers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        rush_tensor *loaded = NULL;
        kind->write(headers[i].text);
        if (kind->read(&loaded) != headers[i].status) fail_msg("wrong status for %s", headers[i].text);
        assert_null(loaded);
        assert_message_has(PATH ": ");
        assert_message_has(headers[i].words);
    }
}

static struct stat facts_of(const char *path) {
    struct stat facts;
    assert_int_equal(lstat(path, &facts), 0);
    return facts;
}

static void assert_no_temporary_file(void) {
    glob_t found;
    assert_int_equal(glob(".*.tmp", 0, NULL, &found), GLOB_NOMATCH);
    globfree(&found);
}

/* Reading */

static void data_may_start_at_any_byte(void **state) {
    (void)state;
    for (size_t f = 0; f < COUNT_OF(formats); f++) {
        for (int padding = 0; padding < 4; padding++) {
            char header[128];
            snprintf(header, sizeof header, "%s%*s", formats[f]->valid_header, padding, "");
            formats[f]->write(header);
            assert_holds_elements(formats[f]);
        }
    }
}

static void writing_to_a_tensor_leaves_the_file_alone(void **state) {
    (void)state;
    rush_tensor *loaded = NULL;
    void *data = NULL;
    assert_ok(save_elements(PATH));
    assert_ok(read_safetensors(&loaded));
    assert_ok(rush_tensor_mutable_data(loaded, &data));
    memset(data, 0, sizeof elements);
    assert_holds_elements(&safetensors);
    rush_tensor_destroy(loaded);
}

static void every_truncation_is_refused(void **state) {
    (void)state;
    for (size_t f = 0; f < COUNT_OF(formats); f++) {
        formats[f]->write(formats[f]->valid_header);
        for (off_t size = facts_of(PATH).st_size - 1; size >= 0; size--) {
            rush_tensor *loaded = NULL;
            assert_int_equal(truncate(PATH, size), 0);
            assert_int_equal(formats[f]->read(&loaded), RUSH_BAD_FILE);
            if (size > 8) assert_message_has("truncated");
        }
    }
}

static void a_changed_header_never_reaches_past_the_data(void **state) {
    (void)state;
    for (size_t f = 0; f < COUNT_OF(formats); f++) {
        for (size_t position = 0; formats[f]->valid_header[position]; position++) {
            for (const char *byte = "09-,'\"([}\xff"; *byte; byte++) {
                char header[128];
                snprintf(header, sizeof header, "%s", formats[f]->valid_header);
                header[position] = *byte;
                formats[f]->write(header);
                rush_tensor *loaded = NULL;
                if (formats[f]->read(&loaded) != RUSH_OK) continue;
                assert_in_range(rush_tensor_numel(loaded), 0, COUNT_OF(elements));
                rush_tensor_destroy(loaded);
            }
        }
    }
}

static void npy_headers_of_other_writers(void **state) {
    (void)state;
    write_npy("{\"shape\":(2L,3L,),\"descr\":\"=i4\",\"fortran_order\":False}\n");
    assert_holds_elements(&npy);
}

#define NPY_WITH_SHAPE(shape) "{'descr': '<i4', 'fortran_order': True, 'shape': " shape "}"

static void bad_npy_headers(void **state) {
    (void)state;
    static const bad_header headers[] = {
        {"", RUSH_BAD_FILE, "damaged"},
        {"{'descr': '<i4", RUSH_BAD_FILE, "damaged"},
        {"{'descr': '<i4', 'shape': (6,)}", RUSH_BAD_FILE, "damaged"},
        {NPY_WITH_SHAPE("(6,), 'extra': 1"), RUSH_BAD_FILE, "damaged"},
        {NPY_WITH_SHAPE("(-1,)"), RUSH_BAD_FILE, "damaged"},
        {NPY_WITH_SHAPE("(2 3)"), RUSH_BAD_FILE, "damaged"},
        {NPY_WITH_SHAPE("(18446744073709551622,)"), RUSH_BAD_FILE, "damaged"},
        {NPY_WITH_SHAPE("(7,)"), RUSH_BAD_FILE, "needs 28 bytes"},
        {NPY_WITH_SHAPE("(4294967296, 4294967296)"), RUSH_INVALID_ARGUMENT, "too large"},
        {NPY_WITH_SHAPE("(1,1,1,1,1,1,1,1,1,1)"), RUSH_UNSUPPORTED, "10 dimensions"},
    };
    assert_headers_refused(&npy, headers, COUNT_OF(headers));
}

#define ENTRY(shape, offsets) "{\"x\":{\"dtype\":\"I32\",\"shape\":" shape ",\"data_offsets\":" offsets "}}"

static void bad_safetensors_headers(void **state) {
    (void)state;
    static const bad_header headers[] = {
        {"{\"x\":", RUSH_BAD_FILE, "damaged"},
        {"{\"x\":1}", RUSH_BAD_FILE, "damaged"},
        {"{\"x\":1,\"x\":2}", RUSH_BAD_FILE, "duplicate"},
        {"{}", RUSH_NOT_FOUND, "\"x\""},
        {ENTRY("6", "[0,24]"), RUSH_BAD_FILE, "damaged"},
        {ENTRY("[6]", "[0]"), RUSH_BAD_FILE, "damaged"},
        {ENTRY("[6]", "[-4,20]"), RUSH_BAD_FILE, "damaged"},
        {ENTRY("[6]", "[24,0]"), RUSH_BAD_FILE, "damaged"},
        {ENTRY("[6]", "[4,28]"), RUSH_BAD_FILE, "truncated"},
        {ENTRY("[6]", "[0,9223372036854775807]"), RUSH_BAD_FILE, "truncated"},
        {ENTRY("[5]", "[0,24]"), RUSH_BAD_FILE, "needs 20 bytes"},
        {ENTRY("[-2,-3]", "[0,24]"), RUSH_BAD_FILE, "shape"},
        {ENTRY("[6.0]", "[0,24]"), RUSH_BAD_FILE, "shape"},
        {ENTRY("[4294967296,4294967296]", "[0,0]"), RUSH_INVALID_ARGUMENT, "too large"},
    };
    assert_headers_refused(&safetensors, headers, COUNT_OF(headers));
}

/* Saving */

static void saving_keeps_the_order_and_takes_any_strides(void **state) {
    (void)state;
    const char *names[] = {"odd bytes", "transposed", "repeated", "empty"};
    rush_tensor *saved[] = {wrap(RUSH_UINT8, 1, 3, NULL), wrap(RUSH_INT32, 3, 2, (int64_t[]){1, 3}),
                            wrap(RUSH_INT32, 2, 2, (int64_t[]){0, 2}), wrap(RUSH_INT16, 0, 2, NULL)};
    const void *wanted[] = {elements, (int32_t[]){1, 4, 2, 5, 3, 6}, (int32_t[]){1, 3, 1, 3}, ""};
    assert_ok(rush_safetensors_save(PATH, names, (const rush_tensor *const *)saved, COUNT_OF(saved)));

    rush_safetensors *file = NULL;
    assert_ok(rush_safetensors_open(PATH, &file));
    assert_null(rush_safetensors_name(file, COUNT_OF(names)));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        rush_tensor *loaded = NULL;
        assert_string_equal(rush_safetensors_name(file, i), names[i]);
        assert_ok(rush_safetensors_get(file, names[i], &loaded));
        assert_int_equal(rush_tensor_dtype(loaded), rush_tensor_dtype(saved[i]));
        assert_memory_equal(rush_tensor_sizes(loaded), rush_tensor_sizes(saved[i]), 2 * sizeof(int64_t));
        assert_memory_equal(rush_tensor_const_data(loaded), wanted[i],
                            rush_tensor_numel(loaded) * rush_dtype_size(rush_tensor_dtype(loaded)));
        rush_tensor_destroy(loaded);
        rush_tensor_destroy(saved[i]);
    }
    rush_safetensors_destroy(file);
}

static void bad_arguments_write_nothing(void **state) {
    (void)state;
    rush_tensor *x = wrap(RUSH_INT32, 2, 3, NULL), *meta = NULL;
    assert_ok(rush_tensor_empty(RUSH_INT32, 0, NULL, NULL, (rush_device){RUSH_DEVICE_META}, &meta));
    const struct {
        const char *name;
        const rush_tensor *loaded;
        const char *words;
    } seconds[] = {
        {"x", x, "twice"}, {"__metadata__", x, "reserves"}, {"\xff", x, "UTF-8"}, {"y", meta, "CPU"}};
    for (size_t i = 0; i < COUNT_OF(seconds); i++) {
        assert_int_equal(rush_safetensors_save(PATH, (const char *[]){"x", seconds[i].name},
                                               (const rush_tensor *[]){x, seconds[i].loaded}, 2),
                         RUSH_INVALID_ARGUMENT);
        assert_message_has(seconds[i].words);
        assert_int_equal(access(PATH, F_OK), -1);
    }
    rush_tensor_destroy(meta);
    rush_tensor_destroy(x);
}

static void a_failed_write_keeps_the_old_file(void **state) {
    (void)state;
    write_npy(NPY_HEADER);
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){20, usual.rlim_max});
    rush_status status = save_elements(PATH);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(status, RUSH_IO_ERROR);
    assert_holds_elements(&npy);
    assert_no_temporary_file();
}

static void impossible_paths_are_refused(void **state) {
    (void)state;
    assert_int_equal(symlink("link", "link"), 0);
    const char *paths[] = {"", ".", "absent/file", "link"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_int_equal(save_elements(paths[i]), RUSH_IO_ERROR);
    assert_no_temporary_file();
}

static void permissions_come_from_the_umask_or_the_old_file(void **state) {
    (void)state;
    umask(0027);
    assert_ok(save_elements(PATH));
    assert_int_equal(facts_of(PATH).st_mode & ACCESSPERMS, 0640);
    assert_int_equal(chmod(PATH, 0600), 0);
    assert_ok(save_elements(PATH));
    assert_int_equal(facts_of(PATH).st_mode & ACCESSPERMS, 0600);
}

static void the_target_of_a_link_is_created_or_replaced(void **state) {
    (void)state;
    assert_int_equal(symlink(PATH, "link"), 0);
    assert_ok(save_elements("./link"));
    ino_t first = facts_of(PATH).st_ino;
    assert_ok(save_elements("link"));
    assert_int_not_equal(facts_of(PATH).st_ino, first);
    assert_true(S_ISLNK(facts_of("link").st_mode));
    assert_holds_elements(&safetensors);
}

static void a_pipe_is_written_in_place(void **state) {
    (void)state;
    assert_int_equal(mkfifo(PATH, 0600), 0);
    int reader = open(PATH, O_RDONLY | O_NONBLOCK);
    assert_ok(save_elements(PATH));
    char received[256];
    ssize_t size = read(reader, received, sizeof received);
    close(reader);
    assert_true(S_ISFIFO(facts_of(PATH).st_mode));
    assert_in_range(size, sizeof elements, sizeof received);
    assert_memory_equal(received + size - sizeof elements, elements, sizeof elements);
}

static int remove_files(void **state) {
    (void)state;
    unlink(PATH);
    unlink("link");
    return 0;
}

#define IN_FOLDER(function) cmocka_unit_test_teardown(function, remove_files)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(data_may_start_at_any_byte),
        IN_FOLDER(writing_to_a_tensor_leaves_the_file_alone),
        IN_FOLDER(every_truncation_is_refused),
        IN_FOLDER(a_changed_header_never_reaches_past_the_data),
        IN_FOLDER(npy_headers_of_other_writers),
        IN_FOLDER(bad_npy_headers),
        IN_FOLDER(bad_safetensors_headers),
        IN_FOLDER(saving_keeps_the_order_and_takes_any_strides),
        IN_FOLDER(bad_arguments_write_nothing),
        IN_FOLDER(a_failed_write_keeps_the_old_file),
        IN_FOLDER(impossible_paths_are_refused),
        IN_FOLDER(permissions_come_from_the_umask_or_the_old_file),
        IN_FOLDER(the_target_of_a_link_is_created_or_replaced),
        IN_FOLDER(a_pipe_is_written_in_place),
    };
    char folder[] = P_tmpdir "/rushlight-test-XXXXXX";
    if (!cpu_has_chosen_isa() || !mkdtemp(folder) || chdir(folder) != 0) return EXIT_FAILURE;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return rmdir(folder) == 0 ? failures : EXIT_FAILURE;
}
