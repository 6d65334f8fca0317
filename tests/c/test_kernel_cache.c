#include "work_folder.h"

#include "te/toolchain/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>

/* An image of `size` bytes, each `fill`. */
typedef struct filled {
    char fill;
    size_t size;
} filled;

static rush_status make_filled(const void *recipe, te_image *image) {
    const filled *wanted = recipe;
    *image = (te_image){memset(malloc(wanted->size), wanted->fill, wanted->size), wanted->size};
    return RUSH_OK;
}

static te_cache_key key_for(char fill) {
    te_cache_key key = {0};
    te_cache_key_add(&key, (char[]){fill, 0});
    return key;
}

typedef enum outcome { MADE, FOUND, WRONG } outcome;

static outcome fetch_sized(char fill, size_t size) {
    te_image image = {0};
    if (te_cached(key_for(fill), make_filled, &(filled){fill, size}, &image) != RUSH_OK) return WRONG;
    bool right = image.size == size;
    for (size_t i = 0; right && i < size; i++)
        right = ((const char *)image.data)[i] == fill;
    free(image.data);
    return !right ? WRONG : image.was_cached ? FOUND : MADE;
}

static outcome fetch(char fill) {
    return fetch_sized(fill, 100);
}

static const char *entry_path(char fill) {
    static char paths[2][128];
    te_cache_key key = key_for(fill);
    snprintf(paths[fill % 2], 128, "cache/%016" PRIx64 "%016" PRIx64 ".rushlight-kernel", key.high, key.low);
    return paths[fill % 2];
}

static int permissions_of(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 ? (int)(about.st_mode & 0777) : -1;
}

static void make_older(const char *path, int seconds) {
    struct timespec then = {time(NULL) - seconds, 0};
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

TEST(entries_are_found_again_and_private) {
    mode_t mask = umask(0);
    assert_int_equal(fetch('a'), MADE);
    umask(mask);
    assert_int_equal(fetch('b'), MADE);
    assert_int_equal(fetch('a'), FOUND);
    assert_int_equal(count_files("cache"), 2);
    assert_int_equal(permissions_of("cache"), 0700);
    assert_int_equal(permissions_of(entry_path('a')), 0600);
}

TEST(a_key_knows_where_its_parts_end) {
    te_cache_key one = {0}, other = {0};
    te_cache_key_add(&one, "ab");
    te_cache_key_add(&one, "c");
    te_cache_key_add(&other, "a");
    te_cache_key_add(&other, "bc");
    assert_memory_not_equal(&one, &other, sizeof one);
}

TEST(the_folder_follows_the_environment) {
    set_to_work_path("HOME", ".");
    set_to_work_path("XDG_CACHE_HOME", "xdg");
    set_to_work_path("RUSHLIGHT_CACHE_DIR", "deep/er/cache");
    assert_int_equal(fetch('a'), MADE);
    assert_int_equal(count_files("deep/er/cache"), 1);
    unsetenv("RUSHLIGHT_CACHE_DIR");
    assert_int_equal(fetch('a'), MADE);
    assert_int_equal(count_files("xdg/rushlight"), 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    assert_int_equal(fetch('a'), MADE);
    assert_int_equal(count_files(".cache/rushlight"), 1);
    assert_int_equal(fetch('a'), FOUND);
}

static void assert_uncached(void) {
    assert_int_equal(fetch('a'), MADE);
    assert_int_equal(fetch('a'), MADE);
}

TEST(without_a_folder_nothing_is_kept) {
    write_file("cache", "a file", 6);
    assert_uncached();
    unsetenv("RUSHLIGHT_CACHE_DIR");
    unsetenv("XDG_CACHE_HOME");
    set_to_work_path("HOME", "missing");
    assert_uncached();
    assert_int_equal(count_files("missing"), -1);
    unsetenv("HOME");
    assert_uncached();
}

TEST(a_read_only_folder_is_still_read) {
    assert_int_equal(fetch('b'), MADE);
    assert_int_equal(chmod("cache", 0500), 0);
    assert_int_equal(fetch('b'), FOUND);
    if (geteuid() != 0) assert_uncached();
    assert_int_equal(chmod("cache", 0700), 0);
}

TEST(what_others_can_write_is_not_trusted) {
    assert_int_equal(fetch('a'), MADE);
    for (mode_t writer = S_IWOTH; writer <= S_IWGRP; writer <<= 3) {
        assert_int_equal(chmod("cache", 0700 | writer), 0);
        assert_uncached();
        assert_int_equal(fetch('b'), MADE);
        assert_int_equal(count_files("cache"), 1);
    }
    assert_int_equal(chmod("cache", 0700), 0);
    assert_int_equal(chmod(entry_path('a'), 0666), 0);
    assert_int_equal(fetch('a'), MADE);
    assert_int_equal(fetch('a'), FOUND);
    /* Only root can give a file away. */
    if (chown(entry_path('a'), geteuid() + 1, (gid_t)-1) == 0) assert_int_equal(fetch('a'), MADE);
    if (chown("cache", geteuid() + 1, (gid_t)-1) == 0) assert_uncached();
}

static void assert_replaced(void) {
    assert_int_equal(fetch('a'), MADE);
    assert_int_equal(fetch('a'), FOUND);
}

TEST(a_damaged_entry_is_replaced) {
    assert_replaced();
    char good[256] = {0};
    int file = open(entry_path('a'), O_RDONLY);
    ssize_t size = read(file, good, sizeof good);
    close(file);
    assert_in_range(size, 101, 255);
    for (ssize_t at = 0; at < size; at++) {
        good[at] ^= 1;
        write_file(entry_path('a'), good, (size_t)size);
        good[at] ^= 1;
        assert_replaced();
        write_file(entry_path('a'), good, (size_t)at);
        assert_replaced();
    }
    write_file(entry_path('a'), good, (size_t)size + 1);
    assert_replaced();

    assert_int_equal(fetch('b'), MADE);
    assert_int_equal(rename(entry_path('b'), entry_path('a')), 0);
    assert_replaced();
    assert_int_equal(unlink(entry_path('a')) | mkfifo(entry_path('a'), 0600), 0);
    assert_replaced();
    assert_int_equal(rename(entry_path('a'), "moved") | symlink("../moved", entry_path('a')), 0);
    assert_replaced();
}

TEST(the_least_recently_used_go_first) {
    setenv("RUSHLIGHT_CACHE_MB", "1", 1);
    for (const char *fill = "abc"; *fill; fill++) {
        assert_int_equal(fetch_sized(*fill, 300000), MADE);
        make_older(entry_path(*fill), 'z' - *fill);
    }
    assert_int_equal(fetch_sized('a', 300000), FOUND);
    assert_int_equal(fetch_sized('d', 300000), MADE);
    assert_int_equal(permissions_of(entry_path('b')), -1);
    assert_int_equal(count_files("cache"), 3);

    /* One that could never fit displaces nothing. */
    assert_int_equal(fetch_sized('e', 2000000), MADE);
    assert_int_equal(fetch_sized('c', 300000), FOUND);
    assert_int_equal(count_files("cache"), 3);
}

TEST(only_its_own_files_are_removed) {
    setenv("RUSHLIGHT_CACHE_MB", "1", 1);
    const char *const names[] = {
        "cache/0123456789abcdef0123456789abcdef0000000100000001.rushlight-partial",
        "cache/notes.rushlight-kernel",
        "cache/0123456789abcdef0123456789abcdef",
        "cache/0123456789abcdef0123456789abcdef.rushlight-kernel.bak",
        "cache/0123456789abcdef0123456789abcdef0000000100000002.rushlight-partial",
    };
    assert_int_equal(mkdir("cache", 0700), 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        write_file(names[i], "x", 1);
        if (i + 1 < COUNT_OF(names)) make_older(names[i], 86400);
    }
    assert_int_equal(fetch_sized('a', 700000), MADE);
    assert_int_equal(fetch_sized('b', 700000), MADE);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(access(names[i], F_OK) == 0, i > 0);
    assert_int_equal(count_files("cache"), COUNT_OF(names));
}

TEST(the_size_setting_is_checked) {
    setenv("RUSHLIGHT_CACHE_MB", "0", 1);
    assert_uncached();
    assert_int_equal(count_files("cache"), -1);
    const char *const wrong[] = {"1G", "-1", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        setenv("RUSHLIGHT_CACHE_MB", wrong[i], 1);
        assert_int_equal(fetch('a'), WRONG);
        assert_non_null(strstr(rush_last_error(), "RUSHLIGHT_CACHE_MB"));
    }
}

/* Six keys compete for room for five. Gives NULL if every image was right. */
static void *churn(void *failure) {
    for (int i = 0; i < 40; i++)
        if (fetch_sized((char)('a' + i * i % 11), 200000) == WRONG) return failure;
    return NULL;
}

static bool churn_on_threads(void) {
    pthread_t threads[2];
    bool right = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, churn, threads);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *failure = NULL;
        pthread_join(threads[i], &failure);
        right = right && !failure;
    }
    return right;
}

TEST(processes_and_threads_may_race) {
    setenv("RUSHLIGHT_CACHE_MB", "1", 1);
    int descriptors = count_files("/proc/self/fd");
    pid_t child = fork();
    if (child == 0) _exit(!churn_on_threads());
    assert_true(churn_on_threads());
    int ending = -1;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_int_equal(ending, 0);
    assert_in_range(count_files("cache"), 1, 5);
    assert_int_equal(count_files("/proc/self/fd"), descriptors);
}

RUN_TESTS(FOLDER_CASE(entries_are_found_again_and_private), CASE(a_key_knows_where_its_parts_end),
          FOLDER_CASE(the_folder_follows_the_environment), FOLDER_CASE(without_a_folder_nothing_is_kept),
          FOLDER_CASE(a_read_only_folder_is_still_read), FOLDER_CASE(what_others_can_write_is_not_trusted),
          FOLDER_CASE(a_damaged_entry_is_replaced), FOLDER_CASE(the_least_recently_used_go_first),
          FOLDER_CASE(only_its_own_files_are_removed), FOLDER_CASE(the_size_setting_is_checked),
          FOLDER_CASE(processes_and_threads_may_race))
