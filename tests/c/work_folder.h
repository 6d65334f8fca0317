/* A folder for each test, which is its working folder, with the cache in "cache" and temporaries in "tmp". */
#ifndef RUSH_TESTS_WORK_FOLDER_H
#define RUSH_TESTS_WORK_FOLDER_H

#include "support.h"

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static char work_folder[64];

static inline void set_to_work_path(const char *variable, const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", work_folder, name);
    setenv(variable, path, 1);
}

static inline int enter_work_folder(void **state __attribute__((unused))) {
    snprintf(work_folder, sizeof work_folder, "/tmp/rushlight-test-XXXXXX");
    if (!mkdtemp(work_folder) || chdir(work_folder) != 0 || mkdir("tmp", 0700) != 0) return -1;
    set_to_work_path("RUSHLIGHT_CACHE_DIR", "cache");
    set_to_work_path("TMPDIR", "tmp");
    unsetenv("RUSHLIGHT_CACHE_MB");
    return 0;
}

static inline int remove_path(const char *path, const struct stat *about __attribute__((unused)),
                              int kind __attribute__((unused)), struct FTW *walk __attribute__((unused))) {
    return remove(path);
}

static inline int leave_work_folder(void **state) {
    release_kept(state);
    return chdir("/") != 0 ? -1 : nftw(work_folder, remove_path, 8, FTW_DEPTH | FTW_PHYS);
}

#define FOLDER_CASE(name) cmocka_unit_test_setup_teardown(name, enter_work_folder, leave_work_folder)

/* -1 if there is no such folder. */
static inline int count_files(const char *path) {
    DIR *folder = opendir(path);
    if (!folder) return -1;
    int count = 0;
    for (const struct dirent *item = readdir(folder); item; item = readdir(folder))
        count += item->d_name[0] != '.';
    closedir(folder);
    return count;
}

static inline void write_file(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    fclose(file);
}

#endif
