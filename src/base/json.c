/* jansson 2.14 gathers each token in a buffer, and carries on if that cannot grow: it drops a character, and
 * may then abort or overrun the heap. So it is given ["padding",TEXT], whose first token grows the buffer
 * enough for all the rest, and is cut off within that token if it could not. */
#include "base/json.h"

#include "base/shortage.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* jansson recurses, and its own limit of 2,048 would overflow a small stack. */
#define MAX_JSON_DEPTH 400

enum { OPENING, PADDING, COMMA, TEXT, CLOSING, PART_COUNT };

typedef struct feed {
    struct {
        const char *bytes; /* NULL for spaces */
        size_t length;
    } parts[PART_COUNT];
    int current;
    bool was_cut;
} feed;

/* jansson asks for more only when it has used all that it was given. */
static size_t give_bytes(void *buffer, size_t room, void *data) {
    feed *f = data;
    while (f->current < PART_COUNT && f->parts[f->current].length == 0)
        f->current++;
    f->was_cut |= f->current == COMMA && errno == ENOMEM;
    if (f->was_cut || f->current == PART_COUNT) return 0;
    const char *bytes = f->parts[f->current].bytes;
    size_t count = room < f->parts[f->current].length ? room : f->parts[f->current].length;
    f->parts[f->current].length -= count;
    if (!bytes) return memset(buffer, ' ', count), count;
    f->parts[f->current].bytes += count;
    return memcpy(buffer, bytes, count), count;
}

/* No token is longer than the stretch between two quotes. The buffer doubles, so padding that just passes a
 * power of two leaves room for its own closing quote. */
static size_t padding_for(const char *text, size_t length) {
    enum { MARGIN = 4 };
    size_t half = 16;
    for (size_t at = 0, start = 0; at < length; at++) {
        if (at - start + MARGIN >= 2 * half) half *= 2;
        if (text[at] == '"') start = at;
        at += text[at] == '\\';
    }
    return half + MARGIN;
}

static bool is_too_deep(const char *text, size_t length) {
    bool is_in_string = false;
    int64_t depth = 0;
    for (size_t at = 0; at < length && depth <= MAX_JSON_DEPTH; at++) {
        is_in_string ^= text[at] == '"';
        if (is_in_string)
            at += text[at] == '\\';
        else
            depth += (text[at] == '[' || text[at] == '{') - (text[at] == ']' || text[at] == '}');
    }
    return depth > MAX_JSON_DEPTH;
}

json_t *parse_json(const char *text, size_t length, size_t flags, json_error_t *problem) {
    json_error_t unread;
    if (!problem) problem = &unread;
    if (is_too_deep(text, length)) {
        *problem = (json_error_t){0};
        (void)snprintf(problem->text, sizeof problem->text, "JSON may be nested %d deep", MAX_JSON_DEPTH);
        return NULL;
    }
    size_t padding = padding_for(text, length);
    json_t *pair = NULL;
    bool was_cut = true;
    /* A malloc that finds memory only at its second source also sets errno, but seldom twice running. */
    for (int tries = 0; was_cut && tries < 2; tries++) {
        feed f = {{{"[\"", 2}, {NULL, padding}, {"\",", 2}, {text, length}, {"]", 1}}};
        errno = 0;
        pair = json_load_callback(give_bytes, &f, flags, problem);
        was_cut = f.was_cut;
    }
    if (!pair && errno == ENOMEM) (void)note_shortage();
    json_t *value = json_array_get(pair, 1);
    bool is_valid = json_array_size(pair) == 2 && (json_is_object(value) || json_is_array(value));
    json_t *parsed = is_valid ? json_incref(value) : NULL;
    if (pair && !is_valid) *problem = (json_error_t){.text = "one object or array expected"};
    if (!pair) problem->position -= (int)(padding + strlen("[\"\","));
    json_decref(pair);
    return parsed;
}

int unpack_json(json_t *root, const char *format, ...) {
    json_error_t problem;
    va_list arguments;
    va_start(arguments, format);
    int outcome = json_vunpack_ex(root, &problem, 0, format, arguments);
    va_end(arguments);
    if (outcome != 0 && json_error_code(&problem) == json_error_out_of_memory) (void)note_shortage();
    return outcome;
}
