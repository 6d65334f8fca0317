/* Whole reads and writes of descriptors. Each gives false if it falls short. */
#ifndef RUSH_BASE_FILE_H
#define RUSH_BASE_FILE_H

#include <errno.h>
#include <stdbool.h>
#include <unistd.h>

static inline bool read_fully(int descriptor, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = read(descriptor, (char *)data + done, size - done);
        if (count == 0 || (count < 0 && errno != EINTR)) return false;
        if (count > 0) done += (size_t)count;
    }
    return true;
}

static inline bool write_fully(int descriptor, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = write(descriptor, (const char *)data + done, size - done);
        if (count == 0 || (count < 0 && errno != EINTR)) return false;
        if (count > 0) done += (size_t)count;
    }
    return true;
}

#endif
