#include "formats/zip.h"

#include "tensor/tensor.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* Deflate shrinks nothing by more than about 1030 times. */
#define MAX_INFLATION 1100
/* Enough for any dtype. */
#define ENTRY_ALIGNMENT 8

static rush_status damaged(struct archive *reader) {
    if (errno == ENOMEM) return out_of_memory();
    const char *reason = archive_error_string(reader);
    return FAIL(RUSH_BAD_FILE, "the archive is damaged or cut short (%s)",
                reason ? reason : "an entry's size is wrong");
}

typedef struct source {
    const mapping *file;
    int64_t position;
} source;

static la_ssize_t read_source(struct archive *reader, void *data, const void **block) {
    (void)reader;
    source *s = data;
    int64_t rest = (int64_t)s->file->size - s->position;
    *block = s->file->data + s->position;
    s->position += rest;
    return rest;
}

static la_int64_t seek_source(struct archive *reader, void *data, la_int64_t offset, int whence) {
    (void)reader;
    source *s = data;
    int64_t size = (int64_t)s->file->size;
    int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? s->position : size;
    return offset < -base || offset > size - base ? ARCHIVE_FAILED : (s->position = base + offset);
}

/* archive_read_open_memory would do, but it crashes or leaks when memory runs out. */
static int open_source(struct archive *reader, source *s) {
    archive_read_set_read_callback(reader, read_source);
    archive_read_set_seek_callback(reader, seek_source);
    int outcome = archive_read_set_callback_data(reader, s);
    return outcome == ARCHIVE_OK ? archive_read_open1(reader) : outcome;
}

/* libarchive hands out a stored entry as one block that points into the mapping. */
static rush_status read_contents(struct archive *reader, mapping *file, int64_t size, storage **contents) {
    const void *block = NULL;
    size_t length = 0;
    la_int64_t offset = 0;
    if (size / MAX_INFLATION > (int64_t)file->size) return damaged(reader);
    if (size > 0 && archive_read_data_block(reader, &block, &length, &offset) != ARCHIVE_OK)
        return damaged(reader);
    if (length == (size_t)size && (uintptr_t)block - (uintptr_t)file->data < file->size)
        return storage_map(file, block, size, ENTRY_ALIGNMENT, contents);

    void *data = NULL;
    TRY(storage_allocate(size, contents));
    TRY(storage_mutable_data(*contents, &data));
    for (int64_t done = 0; done < size;) {
        if (offset != done || length > (size_t)(size - done)) return damaged(reader);
        if (length > 0) memcpy((char *)data + done, block, length);
        done += (int64_t)length;
        if (done < size && archive_read_data_block(reader, &block, &length, &offset) != ARCHIVE_OK)
            return damaged(reader);
    }
    return RUSH_OK;
}

static rush_status list_entries(struct archive *reader, struct archive_entry *header, mapping *file,
                                zip *archive) {
    for (size_t name_bytes = 0;;) {
        int outcome = archive_read_next_header2(reader, header);
        if (outcome == ARCHIVE_EOF) return RUSH_OK;
        if (outcome < ARCHIVE_WARN || !archive_entry_pathname(header) || archive_entry_size(header) < 0)
            return damaged(reader);
        zip_entry *entries =
            arena_extend(&archive->memory, archive->entries, archive->count, sizeof *entries);
        const char *path = arena_format(&archive->memory, "%s", archive_entry_pathname(header));
        if (!entries || !path) return RUSH_OUT_OF_MEMORY;
        name_bytes += strlen(path);
        if (name_bytes > file->size)
            return FAIL(RUSH_BAD_FILE, "the archive is damaged: its headers overlap");
        archive->entries = entries;
        entries[archive->count++] = (zip_entry){path, archive_entry_size(header)};
        /* Reading each header faults in its neighbourhood, which would add up to much of the file. */
        size_t position = (size_t)archive_filter_bytes(reader, 0);
        if (position < file->size) mapping_evict(file, file->data + position, 1);
    }
}

static rush_status extract_entries(struct archive *reader, struct archive_entry *header, mapping *file,
                                   zip *archive) {
    for (size_t i = 0; i < archive->count; i++) {
        zip_entry *entry = &archive->entries[i];
        int outcome = archive_read_next_header2(reader, header);
        if (outcome == ARCHIVE_EOF || outcome < ARCHIVE_WARN) return damaged(reader);
        if (!entry->is_wanted) continue;
        TRY(read_contents(reader, file, entry->size, &entry->contents));
        storage_evict(entry->contents);
    }
    return RUSH_OK;
}

static rush_status walk(mapping *file, zip *archive,
                        rush_status (*visit)(struct archive *reader, struct archive_entry *header,
                                             mapping *file, zip *archive)) {
    struct archive *reader = archive_read_new();
    /* libarchive does not check its own allocation of a header. */
    struct archive_entry *header = reader ? archive_entry_new2(reader) : NULL;
    if (!header) {
        archive_read_free(reader);
        return out_of_memory();
    }
    errno = 0;
    /* libarchive converts names to the thread's locale, and drops those that it cannot. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t previous = uselocale(utf8);
    source bytes = {file};
    /* Checking the CRCs would read every weight. */
    bool is_open = archive_read_support_format_zip_seekable(reader) == ARCHIVE_OK &&
                   archive_read_set_format_option(reader, "zip", "ignorecrc32", "1") == ARCHIVE_OK &&
                   open_source(reader, &bytes) == ARCHIVE_OK;
    rush_status status = is_open ? visit(reader, header, file, archive) : damaged(reader);
    archive_entry_free(header);
    archive_read_free(reader);
    uselocale(previous);
    if (utf8) freelocale(utf8);
    return status;
}

rush_status zip_list(mapping *file, zip *archive) {
    return walk(file, archive, list_entries);
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const zip_entry *)a)->path, ((const zip_entry *)b)->path);
}

rush_status zip_extract(mapping *file, zip *archive) {
    TRY(walk(file, archive, extract_entries));
    if (archive->entries) qsort(archive->entries, archive->count, sizeof(zip_entry), compare_entries);
    return RUSH_OK;
}

void zip_free(zip *archive) {
    for (size_t i = 0; i < archive->count; i++)
        storage_release(archive->entries[i].contents);
    arena_free(&archive->memory);
}

const zip_entry *zip_find(const zip *archive, const char *path) {
    if (archive->count == 0) return NULL;
    const zip_entry *entry =
        bsearch(&(zip_entry){path}, archive->entries, archive->count, sizeof(zip_entry), compare_entries);
    return entry && entry->contents ? entry : NULL;
}
