/* What the parts of the .pt2 loader share. The format's reference is torch/_export/serde/schema.py. Nothing
 * in a file is trusted, and no pickle is ever read. */
#ifndef RUSH_FORMATS_PT2_H
#define RUSH_FORMATS_PT2_H

#include "base/text.h"
#include "formats/zip.h"
#include "graph/graph.h"

typedef struct pt2_loader {
    graph *graph;
    zip archive;
    const char *root; /* the archive's top folder, with its slash */
    json_t *program, *weights, *constants;
    json_t *body;           /* program.graph_module.graph, or the subgraph that is being read */
    json_t *value_ids;      /* by name in `body` */
    json_t *weight_ids;     /* by name in the module */
    json_t *storage_owners; /* a value's id by the path of its storage */
    json_t *symbol_indices; /* by name */
    int64_t weight_bytes;
    int loop_depth;
    bool autocasts;
} pt2_loader;

static inline rush_status malformed(const char *what) {
    return FAIL(RUSH_BAD_FILE, "the model is damaged: %s is missing or malformed", what);
}

/* jansson gives NULL for what is absent or of another type, and accepts NULL. */
static inline const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* pt2_archive.c */

/* Names any other kind of file, with the way to make the right one. */
RUSH_MUST_USE rush_status pt2_open(pt2_loader *loader, mapping *file);

/* Finds an entry by its path below the top folder; NULL if there is none. */
const zip_entry *pt2_entry(pt2_loader *loader, const char *folder, const char *name);

/* pt2_values.c */

RUSH_MUST_USE rush_status pt2_read_dtype(const json_t *code, rush_dtype *dtype);

/* The value of a SymInt, or of its example; false if it has none. */
bool pt2_read_size(const json_t *size, int64_t *example);

/* The TensorMeta of a value in `body`; NULL if there is none. */
const json_t *pt2_tensor_meta(const pt2_loader *loader, const char *name);

/* The name that an Argument refers to; NULL for a literal or a list. */
const char *pt2_reference(const json_t *argument);

/* A value may have several names. The first that the file describes gives it its `exported`. */
RUSH_MUST_USE rush_status pt2_define(pt2_loader *loader, const char *name, graph_value *value);
/* Tokens keep a functionalised graph's effects in order. Nodes run in order anyway, so one is None. */
RUSH_MUST_USE rush_status pt2_define_token(pt2_loader *loader, const char *name);
/* Looks a name up in one of the loader's maps; NULL if it is not there. */
graph_value *pt2_find(const pt2_loader *loader, const json_t *ids, const char *name);
RUSH_MUST_USE rush_status pt2_read_argument(pt2_loader *loader, const json_t *argument, graph_value **value);

/* Maps a parameter, buffer or constant, by its name in the module. */
RUSH_MUST_USE rush_status pt2_read_weight(pt2_loader *loader, const char *name, graph_value **value);

/* pt2_nodes.c */

/* Lists, in one message, everything in the graph that this release cannot run. */
RUSH_MUST_USE rush_status pt2_check_support(pt2_loader *loader);
RUSH_MUST_USE rush_status pt2_read_nodes(pt2_loader *loader);

/* pt2_subgraphs.c */

bool pt2_is_higher_order(const char *name);
/* NULL unless that argument of the node is a subgraph. */
json_t *pt2_subgraph(const json_t *node, size_t index);
RUSH_MUST_USE rush_status pt2_read_higher_order(pt2_loader *loader, const char *name, const json_t *entry,
                                                const graph_node *origin);

/* pt2_casts.c; both are for a node that is about to be added */

RUSH_MUST_USE rush_status pt2_add_autocasts(pt2_loader *loader, graph_node *node);
RUSH_MUST_USE rush_status pt2_keep_transfer_a_copy(pt2_loader *loader, const json_t *entry, graph_node *node);

/* pt2_signature.c */

RUSH_MUST_USE rush_status pt2_read_inputs(pt2_loader *loader);
RUSH_MUST_USE rush_status pt2_read_outputs(pt2_loader *loader);

/* pt2_fingerprint.c */

uint64_t pt2_fingerprint(const pt2_loader *loader);

/* pt2_structure.c */

/* Describes how forward()'s arguments and results nest, and names the inputs. */
RUSH_MUST_USE rush_status pt2_read_structure(pt2_loader *loader);
RUSH_MUST_USE rush_status pt2_read_guards(pt2_loader *loader);

#endif
