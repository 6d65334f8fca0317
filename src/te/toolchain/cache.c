#include "te/toolchain/cache.h"

#include "base/arena.h"
#include "base/arithmetic.h"
#include "base/file.h"
#include "base/setting.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <xxhash.h>

/* An entry is named by its key in hexadecimal. While it is written, another number follows the key. */
#define ENTRY_SUFFIX ".rushlight-kernel"
#define PARTIAL_SUFFIX ".rushlight-partial"

enum {
    FORMAT_VERSION = 1,
    DEFAULT_MEGABYTES = 256,
    KEY_DIGITS = 32,
    PARTIAL_DIGITS = KEY_DIGITS + 16,
    NAME_SIZE = 80,
    DISK_BLOCK = 4096,
    ABANDONED_SECONDS = 3600,
};

/* The image follows. */
typedef struct entry_header {
    char magic[12];
    uint32_t version;
    te_cache_key key;
    uint64_t size, checksum;
} entry_header;

void te_cache_key_add(te_cache_key *key, const char *text) {
    XXH128_hash_t part = XXH3_128bits(text, strlen(text));
    const uint64_t both[] = {key->high, key->low, part.high64, part.low64};
    XXH128_hash_t whole = XXH3_128bits(both, sizeof both);
    *key = (te_cache_key){whole.high64, whole.low64};
}

static entry_header header_for(te_cache_key key, const te_image *image) {
    return (entry_header){"RUSHLIGHTKC", FORMAT_VERSION, key, image->size,
                          XXH3_64bits(image->data, image->size)};
}

static void name_entry(te_cache_key key, char name[NAME_SIZE]) {
    snprintf(name, NAME_SIZE, "%016" PRIx64 "%016" PRIx64 ENTRY_SUFFIX, key.high, key.low);
}

/* Entries are run, so whoever else could write one could run code as this user. */
static bool is_trusted(const struct stat *about) {
    return about->st_uid == geteuid() && !(about->st_mode & (S_IWGRP | S_IWOTH));
}

static bool locate_folder(char path[PATH_MAX]) {
    const char *chosen = text_setting("RUSHLIGHT_CACHE_DIR");
    if (chosen) return snprintf(path, PATH_MAX, "%s", chosen) < PATH_MAX;
    const char *caches = text_setting("XDG_CACHE_HOME");
    if (caches && caches[0] == '/') return snprintf(path, PATH_MAX, "%s/rushlight", caches) < PATH_MAX;
    /* Under sudo it may be someone else's home, and a folder made there would shut them out of the cache. */
    const char *home = text_setting("HOME");
    struct stat about;
    if (!home || stat(home, &about) != 0 || about.st_uid != geteuid()) return false;
    return snprintf(path, PATH_MAX, "%s/.cache/rushlight", home) < PATH_MAX;
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
}

/* NULL if there is none to trust. Everything goes through this handle, so the folder that was checked is the
 * one that is used, whatever happens to its path. */
static DIR *open_folder(void) {
    char path[PATH_MAX];
    if (!locate_folder(path)) return NULL;
    DIR *folder = opendir(path);
    if (!folder && errno == ENOENT) {
        make_folders(path);
        folder = opendir(path);
    }
    struct stat about;
    if (!folder || (fstat(dirfd(folder), &about) == 0 && is_trusted(&about))) return folder;
    closedir(folder);
    return NULL;
}

static bool read_entry(int file, te_cache_key key, te_image *image) {
    struct stat about;
    entry_header header;
    if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode) || !is_trusted(&about)) return false;
    if (!read_fully(file, &header, sizeof header)) return false;
    if (header.size == 0 || header.size != (uint64_t)about.st_size - sizeof header) return false;
    te_image found = {malloc(header.size), header.size, .was_cached = true};
    if (found.data && read_fully(file, found.data, found.size)) {
        entry_header expected = header_for(key, &found);
        if (memcmp(&header, &expected, sizeof header) == 0) {
            *image = found;
            return true;
        }
    }
    free(found.data);
    return false;
}

static bool find_entry(int folder, te_cache_key key, te_image *image) {
    char name[NAME_SIZE];
    name_entry(key, name);
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0) return false;
    bool found = read_entry(file, key, image);
    /* The time of modification is the time of last use, since many mounts keep no access times. */
    if (found) futimens(file, NULL);
    close(file);
    return found;
}

/* There is no fsync: an entry that a crash tears fails its checksum. */
static void write_entry(int folder, te_cache_key key, const te_image *image) {
    static atomic_uint writes;
    char name[NAME_SIZE], partial[NAME_SIZE];
    name_entry(key, name);
    snprintf(partial, sizeof partial, "%.*s%08x%08x" PARTIAL_SUFFIX, KEY_DIGITS, name, (unsigned)getpid(),
             atomic_fetch_add(&writes, 1));
    int file = openat(folder, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) return;
    entry_header header = header_for(key, image);
    bool written = write_fully(file, &header, sizeof header) && write_fully(file, image->data, image->size);
    if (close(file) != 0 || !written || renameat(folder, partial, folder, name) != 0)
        unlinkat(folder, partial, 0);
}

static bool is_named(const char *name, size_t digits, const char *suffix) {
    return strspn(name, "0123456789abcdef") == digits && strcmp(name + digits, suffix) == 0;
}

typedef struct listed_entry {
    char name[NAME_SIZE];
    struct timespec used;
    int64_t bytes;
} listed_entry;

static int by_last_use(const void *left, const void *right) {
    struct timespec a = ((const listed_entry *)left)->used, b = ((const listed_entry *)right)->used;
    if (a.tv_sec != b.tv_sec) return a.tv_sec < b.tv_sec ? -1 : 1;
    return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

/* Removes what dead writers left, and then the least recently used entries until the rest fit. */
static void trim(DIR *folder, int64_t limit) {
    arena memory = {0};
    listed_entry *entries = NULL;
    size_t count = 0;
    int64_t total = 0;
    for (const struct dirent *item = readdir(folder); item; item = readdir(folder)) {
        bool partial = is_named(item->d_name, PARTIAL_DIGITS, PARTIAL_SUFFIX);
        if (!partial && !is_named(item->d_name, KEY_DIGITS, ENTRY_SUFFIX)) continue;
        struct stat about;
        if (fstatat(dirfd(folder), item->d_name, &about, AT_SYMLINK_NOFOLLOW) != 0) continue;
        if (!S_ISREG(about.st_mode)) continue;
        if (partial) {
            if (about.st_mtime < time(NULL) - ABANDONED_SECONDS) unlinkat(dirfd(folder), item->d_name, 0);
            continue;
        }
        listed_entry *longer = arena_extend(&memory, entries, count, sizeof *entries);
        if (!longer) break;
        entries = longer;
        entries[count] = (listed_entry){.used = about.st_mtim, .bytes = round_up(about.st_size, DISK_BLOCK)};
        memcpy(entries[count].name, item->d_name, KEY_DIGITS + sizeof ENTRY_SUFFIX);
        total += entries[count++].bytes;
    }
    if (entries && total > limit) qsort(entries, count, sizeof *entries, by_last_use);
    for (size_t i = 0; i < count && total > limit; i++) {
        unlinkat(dirfd(folder), entries[i].name, 0);
        total -= entries[i].bytes;
    }
    arena_free(&memory);
}

rush_status te_cached(te_cache_key key, te_image_maker *make, const void *recipe, te_image *image) {
    int64_t megabytes = DEFAULT_MEGABYTES;
    TRY(number_setting("RUSHLIGHT_CACHE_MB", 0, INT32_MAX, &megabytes));
    int64_t limit = megabytes << 20;
    errno = 0;
    DIR *folder = limit > 0 ? open_folder() : NULL;
    if (!folder) {
        if (errno == ENOMEM) return out_of_memory();
        TRY(make(recipe, image));
        image->lacks_folder = limit > 0;
        return RUSH_OK;
    }

    rush_status status = RUSH_OK;
    errno = 0;
    if (!find_entry(dirfd(folder), key, image)) {
        status = errno == ENOMEM ? out_of_memory() : make(recipe, image);
        if (status == RUSH_OK && image->size + sizeof(entry_header) <= (uint64_t)limit) {
            write_entry(dirfd(folder), key, image);
            trim(folder, limit);
        }
    }
    closedir(folder);
    return status;
}
