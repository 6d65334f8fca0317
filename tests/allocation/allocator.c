#include "allocator.h"

#include "base/arena.h"
#include "base/shortage.h"

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* glibc and the linker fix the names. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* ASan calls malloc while it starts, before its checks can run. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#define REPLACEMENT UNCHECKED __attribute__((visibility("default")))

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/lsan_interface.h>
#define NEXT(name) __interceptor_##name

/* Behind this allocator, LeakSanitizer would not know the dynamic linker's blocks. Leaks are counted here. */
REPLACEMENT int __lsan_is_turned_off(void) {
    return 1;
}
#else
#define NEXT(name) __libc_##name
#endif

void *NEXT(malloc)(size_t size);
void *NEXT(calloc)(size_t count, size_t size);
void *NEXT(realloc)(void *block, size_t size);
void *NEXT(memalign)(size_t alignment, size_t size);
void NEXT(free)(void *block);

static _Thread_local allocation_judge *current_judge;
static _Thread_local long live;

void judge_allocations(allocation_judge *judge) {
    current_judge = judge;
}

long live_allocations(void) {
    return live;
}

UNCHECKED static bool fails(void) {
    static _Thread_local volatile bool is_judging;
    allocation_judge *judge = current_judge;
    if (!judge || is_judging) return false;
    int saved = errno;
    is_judging = true;
    bool verdict = judge();
    is_judging = false;
    errno = verdict ? ENOMEM : saved;
    return verdict;
}

UNCHECKED static void *fresh(void *block, size_t undefined_bytes) {
    if (!block) return NULL;
    live++;
    return current_judge ? memset(block, 0x5a, undefined_bytes) : block;
}

REPLACEMENT void *malloc(size_t size) {
    return fails() ? NULL : fresh(NEXT(malloc)(size), size);
}

REPLACEMENT void *calloc(size_t count, size_t size) {
    return fails() ? NULL : fresh(NEXT(calloc)(count, size), 0);
}

REPLACEMENT void free(void *block) {
    if (block) live--;
    NEXT(free)(block);
}

REPLACEMENT void *realloc(void *block, size_t size) {
    if (!block) return malloc(size);
    if (size == 0) live--;
    return size > 0 && fails() ? NULL : NEXT(realloc)(block, size);
}

REPLACEMENT int posix_memalign(void **block, size_t alignment, size_t size) {
    void *made = fails() ? NULL : fresh(NEXT(memalign)(alignment, size), size);
    if (made) *block = made;
    return made ? 0 : ENOMEM;
}

/* glibc's versions of the next three call malloc, but ASan's do not. */

REPLACEMENT void *reallocarray(void *block, size_t count, size_t size) {
    size_t bytes = 0;
    return realloc(block, __builtin_mul_overflow(count, size, &bytes) ? PTRDIFF_MAX : bytes);
}

REPLACEMENT char *strndup(const char *text, size_t limit) {
    size_t length = strnlen(text, limit);
    char *copy = calloc(length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

REPLACEMENT char *strdup(const char *text) {
    return strndup(text, strlen(text));
}

/* The linker sends the library's calls of these to the wrappers. */
#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name
WRAPPED(mmap);
WRAPPED(munmap);
WRAPPED(pthread_create);
WRAPPED(arena_allocate);
WRAPPED(arena_copy);
WRAPPED(arena_extend);
WRAPPED(arena_format);

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset) {
    void *mapped = fails() ? MAP_FAILED : __real_mmap(address, size, protection, flags, descriptor, offset);
    live += mapped != MAP_FAILED;
    return mapped;
}

int __wrap_munmap(void *address, size_t size) {
    live--;
    return __real_munmap(address, size);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                          void *argument) {
    return fails() ? EAGAIN : __real_pthread_create(thread, attributes, start, argument);
}

/* Which request finds its arena full depends on the model, so any of them may fail. */
static void *from_arena(void *memory) {
    if (!memory || !fails()) return memory;
    (void)note_shortage();
    return NULL;
}

void *__wrap_arena_allocate(arena *a, size_t count, size_t size) {
    return from_arena(__real_arena_allocate(a, count, size));
}

void *__wrap_arena_copy(arena *a, const void *source, size_t size) {
    return from_arena(__real_arena_copy(a, source, size));
}

void *__wrap_arena_extend(arena *a, void *items, size_t count, size_t size) {
    void *extended = __real_arena_extend(a, items, count, size);
    return extended == items ? items : from_arena(extended);
}

char *__wrap_arena_format(arena *a, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(a, format, arguments);
    va_end(arguments);
    return from_arena(text);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
