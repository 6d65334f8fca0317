/* The entries of a mapped zip file. */
#ifndef RUSH_FORMATS_ZIP_H
#define RUSH_FORMATS_ZIP_H

#include "base/arena.h"
#include "tensor/storage.h"

typedef struct zip_entry {
    const char *path;
    storage *contents; /* mapped if the entry is stored, and inflated if not */
} zip_entry;

typedef struct zip {
    arena memory;
    zip_entry *entries; /* by path */
    size_t count;
} zip;

/* Starts from a zeroed zip, which needs zip_free whatever happens. */
RUSH_MUST_USE rush_status zip_read(mapping *file, zip *archive);
void zip_free(zip *archive);

/* NULL if there is none. */
const zip_entry *zip_find(const zip *archive, const char *path);

#endif
