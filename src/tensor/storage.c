#include "tensor/storage.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "device/cuda.h"
#include "device/memory.h"

#include <stdlib.h>

enum { SMALL_BYTES = 768 };

typedef struct buffer {
    atomic_int references;
    rush_memory memory;
    bool visible_outside; /* someone else may write it, so it is never shared between storages */
    bool owns_gpu_memory;
    atomic_bool was_shared; /* a lazy clone that has left may still have reads queued on a GPU */
    cuda_usage usage;
} buffer;

static void release_mapping(void *file) {
    mapping_release(file);
}

static bool is_on_gpu(const buffer *b) {
    return b->memory.device.type == RUSH_DEVICE_CUDA;
}

static void *use_data(buffer *b) {
    if (is_on_gpu(b)) cuda_usage_note(&b->usage, b->memory.device.index);
    return b->memory.data;
}

static void buffer_release(buffer *b) {
    if (!b || atomic_fetch_sub(&b->references, 1) != 1) return;
    const rush_memory *memory = &b->memory;
    if (b->owns_gpu_memory)
        cuda_free_after(memory->device.index, memory->data, &b->usage);
    else if (memory->release && is_on_gpu(b))
        cuda_release_after(memory->device.index, memory->release, memory->owner, &b->usage);
    else if (memory->release)
        memory->release(memory->owner);
    free(b);
}

/* The data follows the buffer in one block, since an aligned allocation costs as much as a small operator. */
static rush_status small_buffer_allocate(int64_t bytes, buffer **created) {
    buffer *b = malloc(sizeof *b + CACHE_LINE - 1 + (size_t)round_up(max64(bytes, 1), CACHE_LINE));
    if (!b) return out_of_memory();
    char *end = (char *)(b + 1);
    *b = (buffer){.references = 1, .memory = {.data = end + -(uintptr_t)end % CACHE_LINE}};
    *created = b;
    return RUSH_OK;
}

/* `contents` is on the same device. */
static rush_status buffer_allocate(rush_device device, int64_t bytes, const void *contents,
                                   int64_t content_bytes, buffer **created) {
    if (device.type == RUSH_DEVICE_CPU && bytes <= SMALL_BYTES && !contents)
        return small_buffer_allocate(bytes, created);
    buffer *b = malloc(sizeof *b);
    if (!b) return out_of_memory();
    bool on_gpu = device.type == RUSH_DEVICE_CUDA;
    void *data = NULL;
    rush_status status = on_gpu ? cuda_allocate(device.index, bytes, &data) : host_allocate(bytes, &data);
    if (status != RUSH_OK) {
        free(b);
        return status;
    }
    *b = (buffer){
        .references = 1,
        .memory = {.data = data, .device = device, .release = on_gpu ? NULL : host_free, .owner = data},
        .owns_gpu_memory = on_gpu};
    status = cuda_copy(device, use_data(b), device, contents, content_bytes);
    if (status == RUSH_OK)
        *created = b;
    else
        buffer_release(b);
    return status;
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

static rush_status storage_copy(rush_device device, const void *contents, int64_t bytes, storage **created) {
    buffer *b = NULL;
    TRY(buffer_allocate(device, bytes, contents, contents ? bytes : 0, &b));
    return storage_over(b, bytes, created);
}

rush_status storage_allocate_on(rush_device device, int64_t bytes, storage **created) {
    return storage_copy(device, NULL, bytes, created);
}

rush_status storage_allocate(int64_t bytes, storage **created) {
    return storage_allocate_on((rush_device){RUSH_DEVICE_CPU, 0}, bytes, created);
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
    if (file->is_borrowed || (uintptr_t)start % (uintptr_t)alignment != 0) {
        TRY(storage_copy((rush_device){RUSH_DEVICE_CPU, 0}, start, bytes, created));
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

static void release_storage(void *s) {
    storage_release(s);
}

rush_status storage_window(storage *whole, int64_t offset, int64_t bytes, storage **window) {
    rush_memory memory = {(char *)use_data(whole->buffer) + offset, whole->buffer->memory.device,
                          .release = release_storage, .owner = whole};
    TRY(storage_wrap(&memory, bytes, window));
    storage_retain(whole);
    return RUSH_OK;
}

rush_status storage_lazy_clone(const storage *original, storage **clone) {
    buffer *b = original->buffer;
    if (b->visible_outside) return storage_copy(b->memory.device, use_data(b), original->bytes, clone);
    if (is_on_gpu(b)) atomic_store(&b->was_shared, true);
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
    return use_data(s->buffer);
}

/* The old buffer is released only after it is read, so its last other holder cannot write it meanwhile. */
static rush_status move_to_own_buffer(storage *s, int64_t bytes) {
    buffer *own = NULL;
    TRY(buffer_allocate(s->buffer->memory.device, bytes, use_data(s->buffer), s->bytes, &own));
    buffer_release(s->buffer);
    s->buffer = own;
    s->bytes = bytes;
    return RUSH_OK;
}

rush_status storage_mutable_data(storage *s, void **data) {
    buffer *b = s->buffer;
    if (b->memory.read_only || atomic_load(&b->references) > 1) {
        TRY(move_to_own_buffer(s, s->bytes));
    } else if (atomic_load(&b->was_shared)) {
        TRY(cuda_usage_take_over(&b->usage, b->memory.device.index));
        atomic_store(&b->was_shared, false);
    }
    *data = use_data(s->buffer);
    return RUSH_OK;
}

rush_status storage_expose(storage *s) {
    void *data = NULL;
    TRY(storage_mutable_data(s, &data));
    s->buffer->visible_outside = true;
    cuda_usage_lose_track(&s->buffer->usage);
    return RUSH_OK;
}

bool storage_is_exposed(const storage *s) {
    return s->buffer->visible_outside;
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

bool storage_is_paged(const storage *s) {
    const rush_memory *memory = s && s->buffer ? &s->buffer->memory : NULL;
    return memory && memory->release == release_mapping && ((const mapping *)memory->owner)->is_paged;
}

void storage_expect_lookups(const storage *s) {
    const rush_memory *memory = &s->buffer->memory;
    if (memory->release == release_mapping)
        mapping_expect_lookups(memory->owner, memory->data, (size_t)s->bytes);
}
