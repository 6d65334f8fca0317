#include "base/mapping.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static rush_status map_descriptor(int descriptor, mapping *file) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0) return FAIL(RUSH_IO_ERROR, "%s", strerror(errno));
    if (S_ISDIR(facts.st_mode)) return FAIL(RUSH_IO_ERROR, "this is a directory, not a file");
    if (!S_ISREG(facts.st_mode)) return FAIL(RUSH_IO_ERROR, "not a regular file, so it cannot be mapped");
    if (facts.st_size == 0) return FAIL(RUSH_BAD_FILE, "the file is empty");
    file->size = (size_t)facts.st_size;
    file->data = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (file->data == MAP_FAILED) return FAIL(RUSH_IO_ERROR, "cannot map the file: %s", strerror(errno));
    /* Huge pages spare table lookups their TLB misses. They are read whole, so not for a file that may not
     * fit. */
    if (facts.st_size / sysconf(_SC_PAGESIZE) < sysconf(_SC_PHYS_PAGES) / 4)
        madvise((void *)file->data, file->size, MADV_HUGEPAGE);
    return RUSH_OK;
}

rush_status mapping_open(const char *path, mapping **file) {
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return FAIL(RUSH_IO_ERROR, "%s", strerror(errno));
    mapping *opened = malloc(sizeof *opened);
    rush_status status = opened ? map_descriptor(descriptor, opened) : out_of_memory();
    close(descriptor);
    if (status != RUSH_OK) {
        free(opened);
        return status;
    }
    atomic_init(&opened->references, 1);
    *file = opened;
    return RUSH_OK;
}

mapping *mapping_retain(mapping *file) {
    atomic_fetch_add(&file->references, 1);
    return file;
}

void mapping_release(mapping *file) {
    if (!file || atomic_fetch_sub(&file->references, 1) != 1) return;
    munmap((void *)file->data, file->size);
    free(file);
}

void mapping_evict(const mapping *file, const void *start, size_t size) {
    /* A fault maps its neighbours too, as much as a huge page of them, so the range is widened. */
    const size_t margin = (size_t)2 << 20;
    size_t first = (size_t)((const uint8_t *)start - file->data);
    size_t begin = first / margin * margin;
    size_t end = (first + size + margin - 1) / margin * margin;
    madvise((void *)(file->data + begin), (end < file->size ? end : file->size) - begin, MADV_DONTNEED);
}
