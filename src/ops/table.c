/* Looks operators up by name. Only the names are listed at first use; a schema is parsed when it is needed.
 */
#include "ops/table.h"

#include "base/lock.h"
#include "base/text.h"

#include <stdatomic.h>
#include <string.h>

#define FAMILY(name) extern const op_row name##_rows[];
#include "ops/families.h"
#undef FAMILY

static const op_row *const families[] = {
#define FAMILY(name) name##_rows,
#include "ops/families.h"
#undef FAMILY
};

enum { BUCKET_COUNT = 2048 };

typedef struct table_entry {
    const char *name;
    struct table_entry *next_in_bucket;
    bool is_public;
    const op_row *row;
    op_form form;
    bool is_claimed;             /* a program has registered this very name; the lock guards it */
    _Atomic(const rush_op *) op; /* NULL until it is derived */
} table_entry;

/* Entries are only ever added, under the lock, so a search takes none. */
static struct {
    arena memory;
    _Atomic(table_entry *) buckets[BUCKET_COUNT];
    table_entry **listed; /* the public ones */
    size_t listed_count;
    atomic_bool is_built;
} table;

static size_t bucket_of(const char *name) {
    size_t hash = 0;
    for (; *name; name++)
        hash = hash * 31 + (unsigned char)*name;
    return hash % BUCKET_COUNT;
}

static table_entry *find_entry(const char *name) {
    table_entry *entry = atomic_load(&table.buckets[bucket_of(name)]);
    while (entry && strcmp(entry->name, name) != 0)
        entry = entry->next_in_bucket;
    return entry;
}

/* Lists an entry, which no search finds until it is published. NULL if memory runs out. */
static table_entry *new_entry(const char *name, const op_row *row, op_form form, bool is_public) {
    table_entry *entry = ARENA_NEW(&table.memory, table_entry, 1);
    if (!entry) return NULL;
    if (is_public) {
        table_entry **listed =
            arena_extend(&table.memory, table.listed, table.listed_count, sizeof(table_entry *));
        if (!listed) return NULL;
        table.listed = listed;
        listed[table.listed_count++] = entry;
    }
    *entry = (table_entry){name, NULL, is_public, row, form};
    return entry;
}

static void publish(table_entry *entry) {
    _Atomic(table_entry *) *bucket = &table.buckets[bucket_of(entry->name)];
    entry->next_in_bucket = atomic_load(bucket);
    atomic_store(bucket, entry);
}

/* The passes' own operators, and Python's arithmetic on sizes. */
static bool is_hidden(const op_row *row) {
    return has_prefix(row->schema, "rush::") || has_prefix(row->schema, "_operator::") ||
           has_prefix(row->schema, "math::") || has_prefix(row->schema, "torch::");
}

static rush_status add_built_in(const op_row *row) {
    bool is_public = !is_hidden(row);
    for (op_form form = 0; form < FORM_COUNT; form++) {
        if (!form_name(row, form)) continue;
        const char *name = schema_full_name(&table.memory, row->schema, form_name(row, form));
        table_entry *entry = name ? new_entry(name, row, form, is_public) : NULL;
        if (!entry) return RUSH_OUT_OF_MEMORY;
        publish(entry);
    }
    return RUSH_OK;
}

static rush_status build(void) {
    arena_free(&table.memory);
    table.listed = NULL;
    table.listed_count = 0;
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        atomic_store_explicit(&table.buckets[i], NULL, memory_order_relaxed);
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        for (const op_row *row = families[family]; row->schema; row++)
            TRY(add_built_in(row));
    }
    return RUSH_OK;
}

/* Not pthread_once, since a build that ran out of memory is tried again. */
static rush_status ensure_built(void) {
    if (atomic_load(&table.is_built)) return RUSH_OK;
    lock_object(&table);
    rush_status status = atomic_load(&table.is_built) ? RUSH_OK : build();
    atomic_store(&table.is_built, status == RUSH_OK);
    unlock_object(&table);
    return status;
}

static rush_status op_of(table_entry *entry, const rush_op **op) {
    const rush_op *derived = atomic_load(&entry->op);
    rush_status status = RUSH_OK;
    if (!derived) {
        lock_object(&table);
        derived = atomic_load(&entry->op);
        if (!derived) status = derive_form(&table.memory, entry->row, entry->form, &derived);
        atomic_store(&entry->op, derived);
        unlock_object(&table);
    }
    if (status == RUSH_OK) *op = derived;
    return error_in(status, entry->name);
}

rush_status op_lookup(const char *name, const rush_op **op) {
    TRY(ensure_built());
    table_entry *entry = find_entry(name);
    *op = NULL;
    return entry ? op_of(entry, op) : RUSH_OK;
}

/* A program's own `foo_` or `foo.out` takes the name from a form that was derived from its `foo`. It takes
 * one from a built-in row too, so a release that gains an operator of torchvision's breaks no program. The
 * table keeps the arena, so that leak checkers can reach it. */
static rush_status add_forms(const rush_op *const forms[FORM_COUNT], arena *memory) {
    if (!arena_copy(&table.memory, memory, sizeof *memory)) return RUSH_OUT_OF_MEMORY;
    /* All the forms are added, or none. */
    size_t first_new = table.listed_count;
    for (op_form form = 0; form < FORM_COUNT; form++) {
        const rush_op *op = forms[form];
        if (!op || find_entry(op->schema.name)) continue;
        table_entry *entry = new_entry(op->schema.name, op->row, form, true);
        if (!entry) {
            table.listed_count = first_new;
            return RUSH_OUT_OF_MEMORY;
        }
        atomic_store(&entry->op, op);
    }
    *memory = (arena){0};
    for (size_t i = first_new; i < table.listed_count; i++)
        publish(table.listed[i]);
    table_entry *claimed = find_entry(forms[FORM_FUNCTIONAL]->schema.name);
    claimed->is_claimed = true;
    atomic_store(&claimed->op, forms[FORM_FUNCTIONAL]);
    return RUSH_OK;
}

rush_status table_add(const op_row *row, arena *memory) {
    TRY(ensure_built());
    REQUIRE(!is_hidden(row) && !has_prefix(row->schema, "aten::") && !has_prefix(row->schema, "rushlight::"),
            "the namespace '%.*s' is the library's; register under a name of your own",
            (int)strcspn(row->schema, ":"), row->schema);
    const rush_op *forms[FORM_COUNT] = {0};
    TRY(derive_form(memory, row, FORM_FUNCTIONAL, &forms[FORM_FUNCTIONAL]));
    for (op_form form = FORM_FUNCTIONAL + 1; form < FORM_COUNT; form++)
        if (form_name(row, form)) TRY(derive_form(memory, row, form, &forms[form]));
    lock_object(&table);
    const table_entry *taken = find_entry(forms[FORM_FUNCTIONAL]->schema.name);
    rush_status status = taken && taken->is_claimed
                             ? FAIL(RUSH_INVALID_ARGUMENT, "%s is already registered", taken->name)
                             : add_forms(forms, memory);
    unlock_object(&table);
    return status;
}

bool op_writes(const rush_op *op, const rush_value *arguments, int index) {
    if (!op->row->cpu && !(op->row->traits & OP_COMPOSITE)) return false;
    return op->schema.parameters[index].written || (op->row->writes && op->row->writes(arguments, index));
}

rush_status rush_op_find(const char *name, const rush_op **op) {
    TRY(ensure_built());
    table_entry *entry = find_entry(name);
    if (!entry || !entry->is_public)
        return FAIL(RUSH_NOT_FOUND, "there is no operator %s; names have the form aten.relu.default", name);
    return op_of(entry, op);
}

const rush_op *rush_op_at(size_t index) {
    if (ensure_built() != RUSH_OK) return NULL;
    lock_object(&table);
    table_entry *entry = index < table.listed_count ? table.listed[index] : NULL;
    unlock_object(&table);
    const rush_op *op = NULL;
    return entry && op_of(entry, &op) == RUSH_OK ? op : NULL;
}

const rush_op *rush_op_functional(const rush_op *op) {
    const rush_op *functional = NULL;
    return op_lookup(op->functional.name, &functional) == RUSH_OK ? functional : NULL;
}

const char *rush_op_name(const rush_op *op) {
    return op->schema.name;
}

const char *rush_op_schema(const rush_op *op) {
    return op->schema.text;
}

size_t rush_op_parameter_count(const rush_op *op) {
    return (size_t)op->schema.parameter_count;
}

size_t rush_op_positional_count(const rush_op *op) {
    return (size_t)op->schema.positional_count;
}

const char *rush_op_parameter_name(const rush_op *op, size_t index) {
    return index < rush_op_parameter_count(op) ? op->schema.parameters[index].name : NULL;
}

size_t rush_op_result_count(const rush_op *op) {
    return (size_t)op->schema.result_count;
}

bool rush_op_parameter_is_written(const rush_op *op, size_t index) {
    return index < rush_op_parameter_count(op) && op->schema.parameters[index].written;
}

int rush_op_result_parameter(const rush_op *op, size_t index) {
    if (index >= rush_op_result_count(op) || !op->schema.results[index].written) return -1;
    return op->form == FORM_OUT ? op->schema.parameter_count - op->schema.result_count + (int)index : 0;
}
