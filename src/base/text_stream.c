#include "base/text_stream.h"

#include <stdlib.h>
#include <string.h>

static ssize_t append(void *cookie, const char *bytes, size_t count) {
    text_stream *stream = cookie;
    size_t needed = stream->length + count + 1;
    if (needed > stream->capacity) {
        char *larger = realloc(stream->text, 2 * needed);
        stream->is_incomplete |= !larger;
        if (!larger) return (ssize_t)count;
        stream->text = larger;
        stream->capacity = 2 * needed;
    }
    memcpy(stream->text + stream->length, bytes, count);
    stream->length += count;
    stream->text[stream->length] = '\0';
    return (ssize_t)count;
}

rush_status text_stream_open(text_stream *stream) {
    *stream = (text_stream){fopencookie(stream, "w", (cookie_io_functions_t){.write = append})};
    return stream->file ? RUSH_OK : out_of_memory();
}

char *text_stream_close(text_stream *stream) {
    bool is_flushed = fclose(stream->file) == 0;
    append(stream, "", 0); /* in case nothing was written */
    if (is_flushed && !stream->is_incomplete) return stream->text;
    free(stream->text);
    (void)out_of_memory();
    return NULL;
}

const char *text_stream_close_into(text_stream *stream, arena *memory) {
    char *text = text_stream_close(stream);
    const char *kept = text ? arena_copy(memory, text, stream->length + 1) : NULL;
    free(text);
    return kept;
}
