/* Between the driver and the process that plays the GPU. Addresses here are that process's own. */
#ifndef STAND_IN_PROTOCOL_H
#define STAND_IN_PROTOCOL_H

#include "kernel_abi.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

enum { GPU_SOCKET = 0 }; /* its standard input */

/* The GPU replies to each with a word, and never with a failure: on any fault it reports and exits. */
typedef enum request_kind {
    REQUEST_ALLOCATE, /* the reply is the address */
    REQUEST_FREE,
    REQUEST_WRITE, /* followed by the bytes */
    REQUEST_READ,  /* the bytes come before the reply */
    REQUEST_COPY,
    REQUEST_FILL,     /* `from` is the byte */
    REQUEST_DESCRIBE, /* followed by a kernel_name; a kernel_facts comes before the reply */
    REQUEST_RUN,      /* followed by a kernel_name, a launch_shape, and `bytes` of arguments */
} request_kind;

typedef struct request {
    word kind, to, from, bytes;
} request;

typedef struct kernel_name {
    char library[PATH_MAX], name[256];
} kernel_name;

typedef struct kernel_facts {
    bool exists;
    int max_threads;
    char parameters[MAX_KERNEL_PARAMETERS + 1];
} kernel_facts;

typedef struct launch_shape {
    dim3 grid, block;
    unsigned shared_bytes;
} launch_shape;

static inline bool send_all(int socket, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        ssize_t sent = send(socket, (const char *)data + done, bytes - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) return false;
        if (sent > 0) done += (size_t)sent;
    }
    return true;
}

static inline bool receive_all(int socket, void *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        ssize_t received = recv(socket, (char *)data + done, bytes - done, 0);
        if (received == 0 || (received < 0 && errno != EINTR)) return false;
        if (received > 0) done += (size_t)received;
    }
    return true;
}

#endif
