/* Changing a .pt2 file's bytes would mostly test libarchive and jansson. This edits one entry, and zips the
 * file again. */
#include "fuzzing.h"
#include "pt2_edits.h"

#include "formats/zip.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>
#include <string.h>

/* Each gives new contents, to be freed, or NULL. */

static char *edited_json(const zip_entry *entry, void (*edit)(json_t *), size_t *size) {
    json_t *root = json_loadb(storage_const_data(entry->contents), *size, 0, NULL);
    if (!root) return NULL;
    do
        edit(root);
    while (below(4) == 0);
    char *text = json_dumps(root, JSON_COMPACT);
    json_decref(root);
    if (text) *size = strlen(text);
    return text;
}

/* Weights hold indices and offsets too. */
static char *edited_data(const zip_entry *entry, size_t *size) {
    int64_t number = awkward_number(0);
    char *data = calloc(1, *size + sizeof number);
    if (!data) return NULL;
    memcpy(data, storage_const_data(entry->contents), *size);
    memcpy(data + below(*size / sizeof number) * sizeof number, &number, sizeof number);
    if (below(8) == 0) *size = below(*size);
    return data;
}

static bool write_entry(struct archive *writer, const zip_entry *entry, bool is_edited) {
    size_t size = (size_t)entry->size;
    char *edited = !is_edited                          ? NULL
                   : strstr(entry->path, "model.json") ? edited_json(entry, edit_program, &size)
                   : strstr(entry->path, ".json")      ? edited_json(entry, edit_weights, &size)
                                                       : edited_data(entry, &size);
    struct archive_entry *header = archive_entry_new();
    archive_entry_set_pathname(header, entry->path);
    archive_entry_set_filetype(header, AE_IFREG);
    archive_entry_set_size(header, (la_int64_t)size);
    bool is_written =
        archive_write_header(writer, header) == ARCHIVE_OK &&
        archive_write_data(writer, edited ? edited : storage_const_data(entry->contents), size) >= 0;
    archive_entry_free(header);
    free(edited);
    return is_written;
}

static size_t choose_entry(const zip *archive) {
    const char *part = below(4) ? "model.json" : below(3) ? "weights_config" : NULL;
    for (size_t i = 0; i < archive->count && part; i++) {
        if (strstr(archive->entries[i].path, part)) return i;
    }
    return below(archive->count);
}

/* Gives the size, or 0 if there is no room. */
static size_t write_edited(const zip *archive, uint8_t *data, size_t room) {
    size_t size = 0, chosen = choose_entry(archive);
    struct archive *writer = archive_write_new();
    bool is_written = archive_write_set_format_zip(writer) == ARCHIVE_OK &&
                      archive_write_zip_set_compression_store(writer) == ARCHIVE_OK &&
                      archive_write_set_bytes_per_block(writer, 0) == ARCHIVE_OK &&
                      archive_write_open_memory(writer, data, room, &size) == ARCHIVE_OK;
    for (size_t i = 0; i < archive->count && is_written; i++)
        is_written = write_entry(writer, &archive->entries[i], i == chosen);
    is_written &= archive_write_close(writer) == ARCHIVE_OK;
    archive_write_free(writer);
    return is_written ? size : 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    enum { EDITS_PER_BYTE_MUTATION = 50 };
    srandom(seed);
    zip archive = {0};
    mapping file = {.references = 1, .data = data, .size = size};
    bool is_read = below(EDITS_PER_BYTE_MUTATION) > 0 && zip_list(&file, &archive) == RUSH_OK;
    for (size_t i = 0; i < archive.count; i++)
        archive.entries[i].is_wanted = true;
    /* The contents are copies (exact_memory.c), so the file can be written over. */
    size_t written =
        is_read && zip_extract(&file, &archive) == RUSH_OK ? write_edited(&archive, data, room) : 0;
    zip_free(&archive);
    return written ? written : LLVMFuzzerMutate(data, size, room);
}
