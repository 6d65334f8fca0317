#include "tensor/storage.h"

#include "base/error.h"
#include "device/memory.h"

#include <stdlib.h>
#include <string.h>

typedef struct buffer {
    atomic_int references;
    rush_memory memory;
    bool visible_outside; /* someone else may write it, so it is never shared between storages */
} buffer;

static void release_mapping(void *file) {
    mapping_release(file);
}

static void buffer_release(buffer *b) {
    if (!b || atomic_fetch_sub(&b->references, 1) != 1) return;
    if (b->memory.release) b->memory.release(b->memory.owner);
    free(b);
}

static rush_status buffer_allocate(int64_t bytes, const void *contents, int64_t content_bytes,
                                   buffer **created) {
    void *data = NULL;
    TRY(host_allocate(bytes, &data));
    buffer *b = malloc(sizeof *b);
    if (!b) {
        free(data);
        return out_of_memory();
    }
    if (content_bytes > 0) memcpy(data, contents, (size_t)content_bytes);
    *b = (buffer){.references = 1, .memory = {.data = data, .release = free, .owner = data}};
    *created = b;
    return RUSH_OK;
}

/* Takes the reference to `b`, even on failure. */
static rush_status storage_over(buffer *b, int64_t bytes, storage **created) {
    storage *s = malloc(sizeof *s);
    if (!s) {
        buffer_release(b);
        return out_of_memory();
    }
    *s = (storage){.references = 1, .bytes = bytes, .buffer = b};
    *created = s;
    return RUSH_OK;
}

static rush_status storage_copy(const void *contents, int64_t bytes, storage **created) {
    buffer *b = NULL;
    TRY(buffer_allocate(bytes, contents, contents ? bytes : 0, &b));
    return storage_over(b, bytes, created);
}

rush_status storage_allocate(int64_t bytes, storage **created) {
    return storage_copy(NULL, bytes, created);
}

rush_status storage_wrap(const rush_memory *memory, int64_t bytes, storage **created) {
    buffer *b = malloc(sizeof *b);
    if (!b) return out_of_memory();
    *b = (buffer){.references = 1, .visible_outside = true};
    TRY(storage_over(b, bytes, created));
    (*created)->buffer->memory = *memory;
    return RUSH_OK;
}

rush_status storage_map(mapping *file, const void *start, int64_t bytes, int64_t alignment,
                        storage **created) {
    if ((uintptr_t)start % (uintptr_t)alignment != 0) {
        TRY(storage_copy(start, bytes, created));
        mapping_evict(file, start, (size_t)bytes);
        return RUSH_OK;
    }
    rush_memory memory = {
        .data = (void *)start, .read_only = true, .release = release_mapping, .owner = file};
    TRY(storage_wrap(&memory, bytes, created));
    (*created)->buffer->visible_outside = false;
    mapping_retain(file);
    return RUSH_OK;
}

rush_status storage_lazy_clone(const storage *original, storage **clone) {
    buffer *b = original->buffer;
    if (b->visible_outside) return storage_copy(b->memory.data, original->bytes, clone);
    atomic_fetch_add(&b->references, 1);
    return storage_over(b, original->bytes, clone);
}

storage *storage_retain(storage *s) {
    if (s) atomic_fetch_add(&s->references, 1);
    return s;
}

void storage_release(storage *s) {
    if (!s || atomic_fetch_sub(&s->references, 1) != 1) return;
    buffer_release(s->buffer);
    free(s);
}

const void *storage_const_data(const storage *s) {
    return s->buffer->memory.data;
}

/* The old buffer is released only after it is read, so its last other holder cannot write it meanwhile. */
static rush_status move_to_own_buffer(storage *s, int64_t bytes) {
    buffer *own = NULL;
    TRY(buffer_allocate(bytes, s->buffer->memory.data, s->bytes, &own));
    buffer_release(s->buffer);
    s->buffer = own;
    s->bytes = bytes;
    return RUSH_OK;
}

rush_status storage_mutable_data(storage *s, void **data) {
    if (s->buffer->memory.read_only || atomic_load(&s->buffer->references) > 1)
        TRY(move_to_own_buffer(s, s->bytes));
    *data = s->buffer->memory.data;
    return RUSH_OK;
}

rush_status storage_expose(storage *s) {
    void *data = NULL;
    TRY(storage_mutable_data(s, &data));
    s->buffer->visible_outside = true;
    return RUSH_OK;
}

rush_status storage_grow(storage *s, int64_t bytes) {
    if (bytes <= s->bytes) return RUSH_OK;
    if (s->buffer->visible_outside && s->bytes > 0)
        return FAIL(RUSH_INVALID_ARGUMENT, "memory that is shared with another library cannot grow");
    return move_to_own_buffer(s, bytes);
}

void storage_evict(const storage *s) {
    const rush_memory *memory = &s->buffer->memory;
    if (memory->release == release_mapping) mapping_evict(memory->owner, memory->data, (size_t)s->bytes);
}

void storage_expect_lookups(const storage *s) {
    const rush_memory *memory = &s->buffer->memory;
    if (memory->release == release_mapping)
        mapping_expect_lookups(memory->owner, memory->data, (size_t)s->bytes);
}
