/* The entries of a mapped zip file. They are listed first, so that a caller can refuse or pass over them
 * before anything is inflated. */
#ifndef RUSH_FORMATS_ZIP_H
#define RUSH_FORMATS_ZIP_H

#include "base/arena.h"
#include "tensor/storage.h"

typedef struct zip_entry {
    const char *path;
    int64_t size; /* once inflated */
    bool is_wanted;
    storage *contents; /* of a wanted entry: mapped if it is stored, and inflated if not */
} zip_entry;

typedef struct zip {
    arena memory;
    zip_entry *entries; /* in the file's order, and after zip_extract by path */
    size_t count;
} zip;

/* Starts from a zeroed zip, which needs zip_free whatever happens. */
RUSH_MUST_USE rush_status zip_list(mapping *file, zip *archive);
RUSH_MUST_USE rush_status zip_extract(mapping *file, zip *archive);
void zip_free(zip *archive);

/* After zip_extract. NULL if there is none, or it was not wanted. */
const zip_entry *zip_find(const zip *archive, const char *path);

#endif
