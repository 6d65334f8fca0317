#include "base/mapping.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/shortage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t physical_bytes(void) {
    return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

static rush_status map_descriptor(int descriptor, mapping *file) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0) return FAIL(RUSH_IO_ERROR, "%s", strerror(errno));
    if (S_ISDIR(facts.st_mode)) return FAIL(RUSH_IO_ERROR, "this is a directory, not a file");
    if (!S_ISREG(facts.st_mode)) return FAIL(RUSH_IO_ERROR, "not a regular file, so it cannot be mapped");
    if (facts.st_size == 0) return FAIL(RUSH_BAD_FILE, "the file is empty");
    file->size = (size_t)facts.st_size;
    file->is_paged = file->size > physical_bytes() / 2;
    file->data = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (file->data == MAP_FAILED) return system_error(errno, "cannot map the file");
    return RUSH_OK;
}

rush_status mapping_open(const char *path, mapping **file) {
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return FAIL(RUSH_IO_ERROR, "%s", strerror(errno));
    mapping *opened = calloc(1, sizeof *opened);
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

/* A fault maps its neighbours too, as much as a huge page of them, so advice covers whole huge pages. */
static void advise(const mapping *file, const void *start, size_t size, int advice) {
    if (file->is_borrowed) return;
    size_t first = (size_t)((const uint8_t *)start - file->data);
    size_t begin = first / HUGE_PAGE * HUGE_PAGE;
    size_t end = (first + size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    madvise((void *)(file->data + begin), (end < file->size ? end : file->size) - begin, advice);
}

void mapping_evict(const mapping *file, const void *start, size_t size) {
    advise(file, start, size, MADV_DONTNEED);
}

void mapping_expect_lookups(const mapping *file, const void *start, size_t size) {
    /* Huge pages are read whole, which would thrash on a file that memory cannot hold. */
    bool fits = file->size < physical_bytes() / 4;
    if (fits && size >= HUGE_PAGE) advise(file, start, size, MADV_HUGEPAGE);
}
