/* The kernel cache on disk. Any number of threads and processes may use it at once. It only ever saves time:
 * where there is no folder to trust, or a file cannot be read or written, nothing is found or kept. */
#ifndef RUSH_TE_TOOLCHAIN_CACHE_H
#define RUSH_TE_TOOLCHAIN_CACHE_H

#include <rushlight/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The caller frees `data`. */
typedef struct te_image {
    void *data;
    size_t size;
    bool was_cached;
    bool lacks_folder; /* the cache is on, but there is no folder to trust */
} te_image;

typedef struct te_cache_key {
    uint64_t high, low;
} te_cache_key;

/* Start from {0}, and add everything that the image depends on. */
void te_cache_key_add(te_cache_key *key, const char *text);

/* Gives the entry under `key`, or else calls `make` and keeps what it gives. Failures are not kept. */
typedef rush_status te_image_maker(const void *recipe, te_image *image);
RUSH_MUST_USE rush_status te_cached(te_cache_key key, te_image_maker *make, const void *recipe,
                                    te_image *image);

#endif
