#include "formats/kernel_file.h"

#include "base/json.h"
#include "formats/destination.h"
#include "formats/file_kind.h"
#include "graph/model.h"

#include <rushlight/runtime.h>

#include <stdlib.h>
#include <xxhash.h>

#define FORMAT_VERSION 1
#define REMEDY "make one with `rushlight compile`"

/* Then come the header, which is JSON, and the images in its order. */
typedef struct preamble {
    char magic[8];
    uint32_t version, header_bytes;
    uint64_t checksum; /* XXH3 of all that follows */
} preamble;

static rush_status damaged(void) {
    return FAIL(RUSH_BAD_FILE, "the kernel file is damaged; " REMEDY);
}

typedef struct graph_name {
    char text[17];
} graph_name;

static graph_name name_of(const graph *g) {
    graph_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64, g->fingerprint);
    return name;
}

/* Reading */

/* A fixed number is itself, and an argument is a list of its index. */
static rush_status read_pattern(arena *memory, json_t *given, region_pattern *p) {
    const char *form = NULL;
    json_t *numbers = NULL;
    if (unpack_json(given, "{ss si si si si so}", "form", &form, "loose", &p->loose_count, "per_axis",
                    &p->per_axis, "rank", &p->rank, "arguments", &p->argument_count, "numbers",
                    &numbers) != 0 ||
        p->rank < 0 || p->rank > MAX_REGION_AXES || p->loose_count < 0 || p->per_axis < FIRST_AXIS_STEP ||
        p->argument_count < 0 || p->argument_count > MAX_PATTERN_ARGUMENTS ||
        (int64_t)json_array_size(numbers) != p->loose_count + (int64_t)p->rank * p->per_axis)
        return damaged();
    p->form = arena_format(memory, "%s", form);
    p->numbers = ARENA_NEW(memory, pattern_number, json_array_size(numbers));
    if (!p->form || !p->numbers) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < json_array_size(numbers); i++) {
        json_t *number = json_array_get(numbers, i);
        pattern_number *n = &p->numbers[i];
        *n = (pattern_number){json_integer_value(number), FIXED};
        if (!json_is_integer(number) && (unpack_json(number, "[i]", &n->argument) != 0 || n->argument < 0 ||
                                         n->argument >= p->argument_count))
            return damaged();
    }
    return RUSH_OK;
}

static rush_status load_best_image(const json_t *images, const uint8_t *next, const uint8_t *end,
                                   te_cpu_library **library) {
    isa wanted = ISA_BASELINE;
    TRY(isa_chosen(&wanted));
    isa best = ISA_COUNT;
    const uint8_t *start = NULL;
    json_int_t size = 0;
    for (size_t i = 0; i < json_array_size(images); i++) {
        const char *name = NULL;
        json_int_t bytes = 0;
        isa set = ISA_COUNT;
        if (unpack_json(json_array_get(images, i), "{ss sI}", "isa", &name, "bytes", &bytes) != 0 ||
            bytes < 0 || bytes > end - next)
            return damaged();
        if (isa_from_name(name, &set) == RUSH_OK && set >= wanted && set < best && isa_runs_here(set)) {
            best = set;
            start = next;
            size = bytes;
        }
        next += bytes;
    }
    if (best == ISA_COUNT) {
        return FAIL(RUSH_UNSUPPORTED, "the kernel file has no code that runs on %s; compile it with --isa %s",
                    isa_name(wanted), isa_name(wanted));
    }
    return te_cpu_load(start, (size_t)size, library);
}

static rush_status read_contents(json_t *header, const uint8_t *images_start, const uint8_t *end,
                                 const graph *g, generated_kernels *kernels) {
    const char *made_for = NULL;
    const char *architecture = NULL;
    json_t *patterns = NULL;
    json_t *images = NULL;
    if (unpack_json(header, "{ss ss so so}", "graph", &made_for, "architecture", &architecture, "patterns",
                    &patterns, "images", &images) != 0)
        return damaged();
    REQUIRE(strcmp(made_for, name_of(g).text) == 0,
            "the kernel file was made for a model with other operators, numbers or shapes; " REMEDY);
    if (strcmp(architecture, isa_architecture()) != 0) {
        return FAIL(RUSH_UNSUPPORTED, "the kernel file is for %s, but this machine is %s; " REMEDY,
                    architecture, isa_architecture());
    }
    size_t count = json_array_size(patterns);
    if (count == 0) return RUSH_OK;
    kernels->patterns = ARENA_NEW(&kernels->memory, region_pattern, count);
    if (!kernels->patterns) return RUSH_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++)
        TRY(read_pattern(&kernels->memory, json_array_get(patterns, i), &kernels->patterns[i]));
    TRY(load_best_image(images, images_start, end, &kernels->library));
    kernels->count = count;
    kernels->origin = "file";
    return te_cpu_kernel_at(kernels->library, count - 1) ? RUSH_OK : damaged();
}

static rush_status read_mapped(const mapping *file, const graph *g, generated_kernels *kernels) {
    preamble start;
    if (file->size < sizeof start.magic || memcmp(file->data, KERNEL_FILE_MAGIC, sizeof start.magic) != 0)
        return refuse_file_kind(file->data, file->size, "a kernel file", REMEDY);
    if (file->size < sizeof start) return damaged();
    memcpy(&start, file->data, sizeof start);
    if (start.version > FORMAT_VERSION) {
        return FAIL(RUSH_UNSUPPORTED,
                    "the kernel file has version %" PRIu32 ", from a later release; " REMEDY, start.version);
    }
    const uint8_t *rest = file->data + sizeof start;
    size_t size = file->size - sizeof start;
    if (start.version == 0 || start.header_bytes > size || XXH3_64bits(rest, size) != start.checksum)
        return damaged();
    json_t *header = parse_json((const char *)rest, start.header_bytes, 0, NULL);
    rush_status status = read_contents(header, rest + start.header_bytes, rest + size, g, kernels);
    json_decref(header);
    return status;
}

rush_status kernel_file_read(const char *path, const graph *g, generated_kernels *kernels) {
    mapping *file = NULL;
    rush_status status = mapping_open(path, &file);
    if (status == RUSH_OK) status = read_mapped(file, g, kernels);
    mapping_release(file);
    return error_in(status, path);
}

/* Writing */

static json_t *pattern_json(const region_pattern *p) {
    json_t *numbers = json_array();
    for (const pattern_number *n = p->numbers; numbers && n < p->numbers + pattern_size(p); n++) {
        if (json_array_append_new(numbers, n->argument == FIXED ? json_integer(n->value)
                                                                : json_pack("[i]", n->argument)) == 0)
            continue;
        json_decref(numbers);
        return NULL;
    }
    return json_pack("{ss si si si si so}", "form", p->form, "loose", p->loose_count, "per_axis", p->per_axis,
                     "rank", p->rank, "arguments", p->argument_count, "numbers", numbers);
}

/* NULL if memory runs out. An image with no data is left out. */
static json_t *header_json(const graph *g, const generated_kernels *kernels, const te_image *images) {
    json_t *header = json_pack("{ss ss ss s[] s[]}", "release", RUSH_VERSION, "graph", name_of(g).text,
                               "architecture", isa_architecture(), "patterns", "images");
    bool complete = header;
    for (size_t i = 0; i < kernels->count; i++)
        complete &= json_array_append_new(json_object_get(header, "patterns"),
                                          pattern_json(&kernels->patterns[i])) == 0;
    for (isa set = 0; set < ISA_COUNT; set++) {
        if (!images[set].data) continue;
        json_t *image = json_pack("{ss sI}", "isa", isa_name(set), "bytes", (json_int_t)images[set].size);
        complete &= json_array_append_new(json_object_get(header, "images"), image) == 0;
    }
    if (!complete) json_decref(header);
    return complete ? header : NULL;
}

static rush_status write_file(const char *path, const json_t *header, const te_image *images,
                              arena *scratch) {
    size_t header_bytes = json_dumpb(header, NULL, 0, JSON_COMPACT);
    size_t size = header_bytes;
    for (isa set = 0; set < ISA_COUNT; set++)
        size += images[set].size;
    char *contents = arena_allocate(scratch, 1, sizeof(preamble) + size);
    if (!contents) return RUSH_OUT_OF_MEMORY;
    char *rest = contents + sizeof(preamble);
    if (header_bytes == 0 || json_dumpb(header, rest, header_bytes, JSON_COMPACT) == 0)
        return out_of_memory();
    char *next = rest + header_bytes;
    for (isa set = 0; set < ISA_COUNT; set++) {
        if (images[set].data) next = mempcpy(next, images[set].data, images[set].size);
    }
    preamble start = {KERNEL_FILE_MAGIC, FORMAT_VERSION, (uint32_t)header_bytes, XXH3_64bits(rest, size)};
    memcpy(contents, &start, sizeof start);
    destination out;
    TRY(destination_open(&out, path));
    return destination_close(&out, write_bytes(out.stream, contents, sizeof start + size));
}

static rush_status choose_sets(const char *const *names, size_t count, bool *chosen) {
    for (isa set = 0; set < ISA_COUNT; set++)
        chosen[set] = count == 0 && isa_fits_architecture(set);
    for (size_t i = 0; i < count; i++) {
        isa set = ISA_BASELINE;
        TRY(isa_from_name(names[i], &set));
        REQUIRE(isa_fits_architecture(set),
                "%s is no instruction set of %s; compile on a machine that has it", names[i],
                isa_architecture());
        chosen[set] = true;
    }
    return RUSH_OK;
}

rush_status rush_model_save_kernels(const rush_model *model, const char *path, const char *const *isas,
                                    size_t isa_count) {
    REQUIRE(!is_for_gpu(&model->graph),
            "a kernel file holds code for CPUs; for a GPU, load the model once to fill the kernel cache");
    bool chosen[ISA_COUNT];
    TRY(choose_sets(isas, isa_count, chosen));
    generated_kernels kernels = {0};
    te_image images[ISA_COUNT] = {{0}};
    json_t *header = NULL;
    rush_status status = generated_find(&kernels, &model->graph);
    for (isa set = 0; set < ISA_COUNT && status == RUSH_OK && kernels.count > 0; set++) {
        if (chosen[set]) status = generated_compile(&kernels, set, &images[set]);
    }
    if (status == RUSH_OK && !(header = header_json(&model->graph, &kernels, images)))
        status = out_of_memory();
    if (status == RUSH_OK) status = error_in(write_file(path, header, images, &kernels.memory), path);
    json_decref(header);
    for (isa set = 0; set < ISA_COUNT; set++)
        free(images[set].data);
    generated_free(&kernels);
    return status;
}
