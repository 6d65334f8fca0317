/* A file mapped read-only, and shared by reference count. */
#ifndef RUSH_BASE_MAPPING_H
#define RUSH_BASE_MAPPING_H

#include <rushlight/status.h>

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct mapping {
    atomic_int references;
    const uint8_t *data;
    size_t size;   /* never 0: an empty file is refused */
    bool is_paged; /* it is larger than half of physical memory, so many of its pages will be on disk */
    /* It is a caller's buffer, which lasts only for the call. It is then never retained, advised on or
     * released. */
    bool is_borrowed;
} mapping;

/* The message of a failure leaves the path to the caller. */
RUSH_MUST_USE rush_status mapping_open(const char *path, mapping **file);
mapping *mapping_retain(mapping *file);
void mapping_release(mapping *file);

/* Takes a range out of resident memory. It stays readable. */
void mapping_evict(const mapping *file, const void *start, size_t size);

/* Asks for a range to be read into huge pages, which spare scattered reads their TLB misses. */
void mapping_expect_lookups(const mapping *file, const void *start, size_t size);

#endif
