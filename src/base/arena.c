#include "base/arena.h"

#include "base/shortage.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_BLOCK_BYTES = 960, MAX_BLOCK_BYTES = 1 << 16, FIRST_CAPACITY = 4 };

typedef struct arena_block {
    struct arena_block *previous;
    size_t size;
    max_align_t data[];
} arena_block;

static bool add_block(arena *a, size_t needed) {
    size_t size = a->blocks ? 2 * a->blocks->size : FIRST_BLOCK_BYTES;
    if (size > MAX_BLOCK_BYTES) size = MAX_BLOCK_BYTES;
    if (size < needed) size = needed;
    arena_block *block = malloc(sizeof *block + size);
    if (!block) return false;
    block->previous = a->blocks;
    block->size = size;
    *a = (arena){block, (char *)block->data, (char *)block->data + size};
    return true;
}

void *arena_allocate(arena *a, size_t count, size_t size) {
    size_t bytes = 0;
    bool fits = !__builtin_mul_overflow(count, size, &bytes) && bytes < PTRDIFF_MAX / 2;
    bytes = (bytes + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
    if (!fits || ((!a->next || bytes > (size_t)(a->end - a->next)) && !add_block(a, bytes))) {
        (void)note_shortage();
        return NULL;
    }
    void *memory = a->next;
    a->next += bytes;
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a block's data is never NULL */
    return memset(memory, 0, bytes);
}

void *arena_copy(arena *a, const void *source, size_t size) {
    void *copy = arena_allocate(a, 1, size);
    return copy && size ? memcpy(copy, source, size) : copy;
}

char *arena_vformat(arena *a, const char *format, va_list arguments) {
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    if (length < 0) {
        (void)note_shortage();
        return NULL;
    }
    char *copy = arena_copy(a, text, (size_t)length + 1);
    free(text);
    return copy;
}

char *arena_format(arena *a, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(a, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_extend(arena *a, void *items, size_t count, size_t size) {
    bool full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    if (!full) return items;
    void *larger = arena_allocate(a, count ? 2 * count : FIRST_CAPACITY, size);
    return larger && count ? memcpy(larger, items, count * size) : larger;
}

void arena_free(arena *a) {
    while (a->blocks) {
        arena_block *previous = a->blocks->previous;
        free(a->blocks);
        a->blocks = previous;
    }
    *a = (arena){0};
}
