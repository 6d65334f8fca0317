#include "formats/destination.h"

#include "base/shortage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 }; /* as many as Linux follows */

rush_status write_error(int code) {
    return system_error(code, "cannot write");
}

/* Replaces the last part of `path` with `name`, or all of it if `name` is absolute. */
static rush_status move_to_sibling(char path[PATH_MAX], const char *name) {
    const char *slash = strrchr(path, '/');
    size_t kept = slash && name[0] != '/' ? (size_t)(slash - path) + 1 : 0;
    if (kept + strlen(name) >= PATH_MAX) return write_error(ENAMETOOLONG);
    memcpy(path + kept, name, strlen(name) + 1);
    return RUSH_OK;
}

/* Unlike realpath, this follows a link whose target does not exist yet. It stops at a link in /proc, where
 * /dev/stdout leads: that stands for an open descriptor, whose holder would not see a renamed file. */
static rush_status follow_links(char path[PATH_MAX]) {
    struct stat proc, link;
    bool has_proc = stat("/proc/self", &proc) == 0;
    for (int followed = 0; followed < MAX_LINKS; followed++) {
        if (lstat(path, &link) != 0 || !S_ISLNK(link.st_mode)) return RUSH_OK;
        if (has_proc && link.st_dev == proc.st_dev) return RUSH_OK;
        char next[PATH_MAX] = {0};
        if (readlink(path, next, sizeof next - 1) < 0) return write_error(errno);
        TRY(move_to_sibling(path, next));
    }
    return write_error(ELOOP);
}

/* Not mkstemp: it ignores the umask, which a thread cannot read without changing it. */
static rush_status open_temporary(destination *out) {
    static atomic_uint serial;
    memcpy(out->temporary, out->target, sizeof out->target);
    do {
        char name[64];
        snprintf(name, sizeof name, ".rushlight-%d-%u.tmp", getpid(), atomic_fetch_add(&serial, 1));
        TRY(move_to_sibling(out->temporary, name));
        out->stream = fopen(out->temporary, "wbxe");
    } while (!out->stream && errno == EEXIST);
    return out->stream ? RUSH_OK : write_error(errno);
}

rush_status destination_open(destination *out, const char *path) {
    *out = (destination){0};
    TRY(move_to_sibling(out->target, path));
    TRY(follow_links(out->target));

    struct stat old;
    if (lstat(out->target, &old) != 0) return open_temporary(out);
    if (!S_ISREG(old.st_mode)) {
        out->stream = fopen(out->target, "wbe");
        return out->stream ? RUSH_OK : write_error(errno);
    }
    if (faccessat(AT_FDCWD, out->target, W_OK, AT_EACCESS) != 0) return write_error(errno);
    TRY(open_temporary(out));
    /* A private file stays private. This fails only where the file system has no permissions. */
    (void)fchmod(fileno(out->stream), old.st_mode & ACCESSPERMS);
    return RUSH_OK;
}

rush_status destination_close(destination *out, rush_status status) {
    bool replaces = out->temporary[0] != '\0';
    if (status == RUSH_OK && replaces && (fflush(out->stream) != 0 || fsync(fileno(out->stream)) != 0))
        status = write_error(errno);
    if (fclose(out->stream) != 0 && status == RUSH_OK) status = write_error(errno);
    if (!replaces) return status;
    if (status == RUSH_OK && rename(out->temporary, out->target) != 0) status = write_error(errno);
    if (status != RUSH_OK) unlink(out->temporary);
    return status;
}

rush_status write_bytes(FILE *stream, const void *bytes, size_t size) {
    return size == 0 || fwrite(bytes, size, 1, stream) == 1 ? RUSH_OK : write_error(errno);
}
