/* Naming a file that is not of the format asked for. */
#ifndef RUSH_FORMATS_FILE_KIND_H
#define RUSH_FORMATS_FILE_KIND_H

#include <rushlight/status.h>

#include <stddef.h>

#define ZIP_MAGIC "PK\3\4"
#define KERNEL_FILE_MAGIC "RUSHKERN"
#define NPY_MAGIC "\x93NUMPY"

/* Says what the first bytes show the file to be, that it is not `wanted` ("a .npy file"), and the remedy. */
rush_status refuse_file_kind(const void *data, size_t size, const char *wanted, const char *remedy);

#endif
