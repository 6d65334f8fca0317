/* Telling a .pt2 archive from the files that get mistaken for one, and parsing its JSON. */
#include "formats/pt2.h"

#include "base/json.h"
#include "formats/file_kind.h"
#include "formats/pt2_limits.h"

#include <errno.h>
#include <stdlib.h>

#define SCHEMA_MAJOR 8
#define PROGRAM_PATH "models/model.json"
#define WEIGHTS_PATH "data/weights/model_weights_config.json"
#define CONSTANTS_PATH "data/constants/model_constants_config.json"
#define REMEDY                                                                                              \
    "with PyTorch 2.9 or later, make the right file with:\n  torch.export.save(torch.export.export(model, " \
    "example_inputs), \"model.pt2\")"

static rush_status wrong_kind(const char *kind) {
    return FAIL(RUSH_BAD_FILE, "is %s; " REMEDY, kind);
}

/* Of the entries whose paths have `part` in them, starting at a folder's boundary, the one with the shortest.
 */
static const zip_entry *entry_with(const zip *archive, const char *part) {
    const zip_entry *best = NULL;
    for (size_t i = 0; i < archive->count; i++) {
        const char *path = archive->entries[i].path;
        const char *found = strstr(path, part);
        if (found && (found == path || found[-1] == '/') && !has_prefix(path, "__MACOSX/") &&
            (!best || strlen(path) < strlen(best->path)))
            best = &archive->entries[i];
    }
    return best;
}

static rush_status name_other_archive(const zip *archive) {
    if (entry_with(archive, "data/weights/model.pt") ||
        entry_with(archive, "serialized_exported_program.json"))
        return wrong_kind("an archive from PyTorch 2.8 or older, whose weights are pickled");
    if (entry_with(archive, "data/aotinductor/"))
        return wrong_kind("an AOTInductor package, which holds compiled code in place of the graph");
    if (entry_with(archive, "constants.pkl")) return wrong_kind("a TorchScript file, from torch.jit.save");
    if (entry_with(archive, "data.pkl"))
        return wrong_kind("a state dict or other pickle from torch.save, which holds no graph");
    return wrong_kind("a zip file with no exported model in it");
}

const zip_entry *pt2_entry(pt2_loader *loader, const char *folder, const char *name) {
    const char *path = arena_format(&loader->archive.memory, "%s%s%s", loader->root, folder, name);
    return path ? zip_find(&loader->archive, path) : NULL;
}

/* The bound of a size that depends on data can pass 64 bits, which jansson refuses of an integer. Each such
 * number becomes a float, with an exponent in place of its last two digits. */
static void turn_huge_integers_to_floats(char *text) {
    bool is_in_string = false;
    for (char *at = text; *at; at++) {
        if (is_in_string && *at == '\\' && at[1]) {
            at++;
        } else if (*at == '"') {
            is_in_string = !is_in_string;
        } else if (!is_in_string && strchr("-0123456789", *at)) {
            char *end = NULL;
            size_t length = strspn(at, "-+.eE0123456789");
            errno = 0;
            (void)strtoll(at, &end, 10);
            if (errno == ERANGE && end == at + length) end[-2] = 'e', end[-1] = '2';
            at += length - 1;
        }
    }
}

/* Before parsing, which takes tens of times the text's size. pt2_check_support counts them exactly. */
static bool has_too_many_nodes(const storage *json) {
    static const char key[] = "\"target\"";
    const char *at = storage_const_data(json);
    const char *end = at + json->bytes;
    int64_t count = 0;
    while (count <= MAX_GRAPH_NODES && (at = memmem(at, (size_t)(end - at), key, strlen(key)))) {
        count++;
        at++;
    }
    return count > MAX_GRAPH_NODES;
}

static rush_status parse_entry(pt2_loader *loader, const char *path, json_t **parsed) {
    const zip_entry *entry = pt2_entry(loader, path, "");
    if (!entry) return malformed(path);
    if (has_too_many_nodes(entry->contents)) return too_many_nodes();
    json_error_t problem;
    *parsed = parse_json(storage_const_data(entry->contents), (size_t)entry->contents->bytes, 0, &problem);
    if (!*parsed && json_error_code(&problem) == json_error_numeric_overflow) {
        char *text = strndup(storage_const_data(entry->contents), (size_t)entry->contents->bytes);
        if (!text) return out_of_memory();
        turn_huge_integers_to_floats(text);
        *parsed = parse_json(text, strlen(text), 0, &problem);
        free(text);
    }
    return *parsed ? RUSH_OK : FAIL(RUSH_BAD_FILE, "the model is damaged: %s, in %s", problem.text, path);
}

static rush_status check_byte_order(pt2_loader *loader) {
    const zip_entry *entry = pt2_entry(loader, "byteorder", "");
    if (entry && entry->contents->bytes >= 3 && memcmp(storage_const_data(entry->contents), "big", 3) == 0)
        return FAIL(RUSH_UNSUPPORTED, "the model was saved on a big-endian machine");
    return RUSH_OK;
}

/* Example inputs and users' extra files are never read. */
static rush_status choose_entries(pt2_loader *loader, const mapping *file) {
    const double mib = 1 << 20;
    double total = 0, json = 0;
    for (size_t i = 0; i < loader->archive.count; i++) {
        zip_entry *entry = &loader->archive.entries[i];
        if (!has_prefix(entry->path, loader->root)) continue;
        const char *path = entry->path + strlen(loader->root);
        bool is_json = strcmp(path, PROGRAM_PATH) == 0 || strcmp(path, WEIGHTS_PATH) == 0 ||
                       strcmp(path, CONSTANTS_PATH) == 0;
        entry->is_wanted = is_json || has_prefix(path, "data/weights/") ||
                           has_prefix(path, "data/constants/") || strcmp(path, "byteorder") == 0;
        if (entry->is_wanted) total += (double)entry->size;
        if (is_json) json += (double)entry->size;
    }
    if (json > MAX_JSON_MIB * mib)
        return FAIL(RUSH_UNSUPPORTED, "the model has %.1f MiB of JSON; the limit is %d MiB", json / mib,
                    MAX_JSON_MIB);
    if (total <= MAX_INFLATED_MIB * mib || total <= MAX_INFLATED_RATIO * (double)file->size) return RUSH_OK;
    return FAIL(RUSH_UNSUPPORTED,
                "the archive inflates to %.1f MiB; the limit is %d MiB, or %d times the file's size; zip it "
                "without compression",
                total / mib, MAX_INFLATED_MIB, MAX_INFLATED_RATIO);
}

rush_status pt2_open(pt2_loader *loader, mapping *file) {
    if (file->size < strlen(ZIP_MAGIC) || memcmp(file->data, ZIP_MAGIC, strlen(ZIP_MAGIC)) != 0)
        return refuse_file_kind(file->data, file->size, "a .pt2 archive", REMEDY);
    TRY(zip_list(file, &loader->archive));
    const zip_entry *program = entry_with(&loader->archive, PROGRAM_PATH);
    if (!program || entry_with(&loader->archive, "data/weights/model.pt"))
        return name_other_archive(&loader->archive);
    int root_length = (int)(strstr(program->path, PROGRAM_PATH) - program->path);
    loader->root = arena_format(&loader->archive.memory, "%.*s", root_length, program->path);
    if (!loader->root) return RUSH_OUT_OF_MEMORY;
    loader->graph->allowance =
        (double)((int64_t)BASE_ALLOWANCE_GIB << 30) + ALLOWANCE_PER_FILE_BYTE * (double)file->size;
    TRY(choose_entries(loader, file));
    TRY(zip_extract(file, &loader->archive));
    TRY(check_byte_order(loader));
    TRY(parse_entry(loader, PROGRAM_PATH, &loader->program));
    json_int_t major =
        json_integer_value(json_object_get(json_object_get(loader->program, "schema_version"), "major"));
    if (major != SCHEMA_MAJOR) {
        return FAIL(RUSH_UNSUPPORTED,
                    "the model has export schema %lld, but this release reads only schema %d",
                    (long long)major, SCHEMA_MAJOR);
    }
    TRY(parse_entry(loader, WEIGHTS_PATH, &loader->weights));
    TRY(parse_entry(loader, CONSTANTS_PATH, &loader->constants));
    loader->body = json_object_get(json_object_get(loader->program, "graph_module"), "graph");
    return json_is_array(json_object_get(loader->body, "nodes")) ? RUSH_OK : malformed("the graph");
}
