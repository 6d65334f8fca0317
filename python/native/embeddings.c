/* <rushlight/embedding.h>: row formats, and the handle under rushlight.torch's embedding modules. */
#include "embeddings.h"

typedef struct embeddings_object {
    PyObject ob_base;
    rush_embeddings *handle;
    guard *guard; /* lookups read, and backward passes write */
    size_t table_count, feature_count;
} embeddings_object;

static PyTypeObject *embeddings_type;

void *allocate_items(size_t count, size_t size) {
    void *items = PyMem_Calloc(count, size);
    return items ? items : PyErr_NoMemory();
}

bool add_named_tensor(frame *f, const char *name, PyObject *object, rush_tensor **handle) {
    rush_value value;
    if (!is_tensor(object) && !dlpack_is_producer(object))
        fail_on_type("a tensor", object);
    else if (frame_add_leaf(f, 0, object, &value))
        return (*handle = value.tensor) != NULL;
    return fail_at("%s", name);
}

static bool add_optional_tensor(frame *f, const char *name, PyObject *object, rush_tensor **handle) {
    return object == Py_None || add_named_tensor(f, name, object, handle);
}

bool add_bags(frame *f, PyObject *const objects[3], rush_bags *bags) {
    rush_tensor *indices = NULL, *offsets = NULL, *weights = NULL;
    bool done = add_named_tensor(f, "indices", objects[0], &indices) &&
                add_named_tensor(f, "offsets", objects[1], &offsets) &&
                add_optional_tensor(f, "per_sample_weights", objects[2], &weights);
    *bags = (rush_bags){sizeof(rush_bags), indices, offsets, weights, NULL, 0};
    return done;
}

bool read_features(PyObject *features, rush_embeddings_options *options) {
    options->feature_count = (size_t)PyTuple_Size(features);
    int32_t *tables = allocate_items(options->feature_count, sizeof *tables);
    options->feature_tables = tables;
    bool done = tables != NULL;
    for (size_t i = 0; done && i < options->feature_count; i++)
        done = PyArg_Parse(PyTuple_GetItem(features, (Py_ssize_t)i), "i", &tables[i]);
    return done;
}

PyObject *capsule_or_none(rush_tensor *handle) {
    return handle ? dlpack_export(handle, true, false) : Py_NewRef(Py_None);
}

static PyObject *row_bytes(PyObject *Py_UNUSED(module), PyObject *args) {
    int format;
    long long width;
    if (!PyArg_ParseTuple(args, "iL:row_bytes", &format, &width)) return NULL;
    int64_t bytes = rush_row_bytes((rush_row_format)format, width);
    return succeeded(bytes < 0 ? RUSH_INVALID_ARGUMENT : RUSH_OK) ? PyLong_FromLongLong(bytes) : NULL;
}

/* Dequantises if there is a width, and otherwise quantises. */
static PyObject *convert_rows(PyObject *source, rush_row_format format, const long long *width) {
    frame f = {0};
    rush_tensor *from = NULL, *to = NULL;
    PyObject *result = NULL;
    if (add_named_tensor(&f, width ? "rows" : "values", source, &from)) {
        frame_claim(&f);
        PyThreadState *thread = PyEval_SaveThread();
        rush_status status =
            width ? rush_rows_dequantize(from, format, *width, &to) : rush_rows_quantize(from, format, &to);
        PyEval_RestoreThread(thread);
        if (succeeded(status)) result = tensor_object_create(to, NULL);
    }
    frame_clear(&f);
    return result;
}

static PyObject *quantize_rows(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *values;
    int format;
    if (!PyArg_ParseTuple(args, "Oi:quantize_rows", &values, &format)) return NULL;
    return convert_rows(values, (rush_row_format)format, NULL);
}

static PyObject *dequantize_rows(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *rows;
    int format;
    long long width;
    if (!PyArg_ParseTuple(args, "OiL:dequantize_rows", &rows, &format, &width)) return NULL;
    return convert_rows(rows, (rush_row_format)format, &width);
}

static PyObject *optimizer_moments(PyObject *Py_UNUSED(module), PyObject *args) {
    int kind;
    if (!PyArg_ParseTuple(args, "i", &kind)) return NULL;
    return Py_BuildValue("ii", rush_optimizer_moments((rush_optimizer_kind)kind, 0),
                         rush_optimizer_moments((rush_optimizer_kind)kind, 1));
}

static void embeddings_dealloc(PyObject *object) {
    embeddings_object *self = (embeddings_object *)object;
    saved_exception saved = exception_save();
    rush_embeddings_destroy(self->handle);
    exception_restore(saved);
    guard_release(self->guard);
    free_instance(object);
}

static bool read_table(frame *f, PyObject *fields, rush_table *table) {
    PyObject *rows, *remap, *moments[2];
    int format, paged;
    long long width, first_row = 0, first_column = 0;
    rush_tensor *remap_handle = NULL;
    *table = (rush_table)RUSH_TABLE_INIT;
    if (!PyArg_ParseTuple(fields, "OiLOpOO|LL", &rows, &format, &width, &remap, &paged, &moments[0],
                          &moments[1], &first_row, &first_column) ||
        !add_named_tensor(f, "its rows", rows, &table->rows) ||
        !add_optional_tensor(f, "the remap", remap, &remap_handle) ||
        !add_optional_tensor(f, "the first moment", moments[0], &table->moments[0]) ||
        !add_optional_tensor(f, "the second moment", moments[1], &table->moments[1]))
        return false;
    table->format = (rush_row_format)format;
    table->width = width;
    table->remap = remap_handle;
    table->paged = paged;
    table->first_row = first_row;
    table->first_column = first_column;
    return true;
}

static bool create_handle(embeddings_object *self, PyObject *tables, PyObject *features,
                          rush_embeddings_options options) {
    frame f = {0};
    rush_table *described = allocate_items(self->table_count, sizeof *described);
    bool done = described && read_features(features, &options);
    for (size_t i = 0; done && i < self->table_count; i++)
        done =
            read_table(&f, PyTuple_GetItem(tables, (Py_ssize_t)i), &described[i]) || fail_at("table %zu", i);
    done = done && succeeded(rush_embeddings_create(described, self->table_count, &options, &self->handle));
    PyMem_Free((void *)options.feature_tables);
    PyMem_Free(described);
    frame_clear(&f);
    return done;
}

static PyObject *create_embeddings(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *tables, *features;
    int pooling, bounds, output_format;
    if (!PyArg_ParseTuple(args, "O!O!iii", &PyTuple_Type, &tables, &PyTuple_Type, &features, &pooling,
                          &bounds, &output_format))
        return NULL;
    rush_embeddings_options options = RUSH_EMBEDDINGS_OPTIONS_INIT;
    options.pooling = (rush_pooling)pooling;
    options.bounds = (rush_bounds)bounds;
    options.output_format = (rush_row_format)output_format;
    embeddings_object *self = (embeddings_object *)PyType_GenericAlloc(embeddings_type, 0);
    if (!self) return NULL;
    self->table_count = (size_t)PyTuple_Size(tables);
    self->feature_count = (size_t)PyTuple_Size(features);
    self->guard = guard_create();
    if (!self->guard || !create_handle(self, tables, features, options)) Py_CLEAR(self);
    return (PyObject *)self;
}

/* One method call on a batch. Start from zeros and `self`, and end with finish. */
typedef struct batch_call {
    embeddings_object *self;
    frame frame;
    rush_bags bags;
    int64_t *batch_sizes;
    rush_tensor *gradient, **table_gradients;
    rush_tensor *result;
} batch_call;

static bool read_batch_sizes(batch_call *call, PyObject *sizes) {
    if (!PyTuple_Check(sizes)) return fail_on_type("a tuple of batch sizes", sizes);
    size_t count = (size_t)PyTuple_Size(sizes);
    if (count % call->self->feature_count != 0)
        return fail("there are %zu batch sizes, but each of %zu features needs as many as the others", count,
                    call->self->feature_count);
    call->bags.ranks = count / call->self->feature_count;
    call->bags.batch_sizes = call->batch_sizes = allocate_items(count, sizeof *call->batch_sizes);
    for (size_t i = 0; call->batch_sizes && i < count; i++) {
        call->batch_sizes[i] = PyLong_AsLongLong(PyTuple_GetItem(sizes, (Py_ssize_t)i));
        if (PyErr_Occurred()) return fail_at("batch size %zu", i);
    }
    return call->batch_sizes != NULL;
}

static bool read_bags(batch_call *call, PyObject *fields, bool writes) {
    PyObject *objects[3], *sizes;
    frame *f = &call->frame;
    if (!PyArg_ParseTuple(fields, "OOOO", &objects[0], &objects[1], &objects[2], &sizes) ||
        !add_bags(f, objects, &call->bags))
        return false;
    return (sizes == Py_None || read_batch_sizes(call, sizes)) &&
           frame_add_guard(f, (PyObject *)call->self, (claim){call->self->guard, writes});
}

static PyObject *finish(batch_call *call, bool done) {
    PyObject *result = done ? capsule_or_none(call->result) : NULL;
    destroy_handle(call->result);
    PyMem_Free(call->batch_sizes);
    PyMem_Free(call->table_gradients);
    frame_clear(&call->frame);
    return result;
}

static PyObject *lookup(PyObject *self, PyObject *bags) {
    batch_call call = {(embeddings_object *)self};
    if (!read_bags(&call, bags, false)) return finish(&call, false);
    frame_claim(&call.frame);
    PyThreadState *thread = PyEval_SaveThread();
    rush_status status = rush_embeddings_lookup(call.self->handle, &call.bags, &call.result);
    PyEval_RestoreThread(thread);
    return finish(&call, succeeded(status));
}

static PyObject *lookup_into(PyObject *self, PyObject *args) {
    PyObject *bags, *given;
    rush_tensor *output = NULL;
    if (!PyArg_ParseTuple(args, "O!O", &PyTuple_Type, &bags, &given)) return NULL;
    batch_call call = {(embeddings_object *)self};
    if (!read_bags(&call, bags, false) || !add_named_tensor(&call.frame, "the output", given, &output))
        return finish(&call, false);
    frame_claim(&call.frame);
    PyThreadState *thread = PyEval_SaveThread();
    rush_status status = rush_embeddings_lookup_into(call.self->handle, &call.bags, output);
    PyEval_RestoreThread(thread);
    return finish(&call, succeeded(status));
}

/* With no optimizer, it adds to the call's table gradients. */
static bool run_backward(batch_call *call, PyObject *bags, PyObject *gradient,
                         const rush_optimizer *optimizer, bool wants_weights_gradient) {
    if (!read_bags(call, bags, true) ||
        !add_named_tensor(&call->frame, "the gradient", gradient, &call->gradient))
        return false;
    frame_claim(&call->frame);
    rush_embeddings *handle = call->self->handle;
    rush_tensor **result = wants_weights_gradient ? &call->result : NULL;
    PyThreadState *thread = PyEval_SaveThread();
    rush_status status = optimizer
                             ? rush_embeddings_update(handle, &call->bags, call->gradient, optimizer, result)
                             : rush_embeddings_add_gradients(handle, &call->bags, call->gradient,
                                                             call->table_gradients, result);
    PyEval_RestoreThread(thread);
    return succeeded(status);
}

static PyObject *update(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"",
                            "",
                            "",
                            "kind",
                            "decay",
                            "step",
                            "seed",
                            "stochastic_rounding",
                            "learning_rate",
                            "eps",
                            "weight_decay",
                            "beta1",
                            "beta2",
                            "momentum",
                            "eta",
                            "max_gradient",
                            "max_norm",
                            NULL};
    PyObject *bags, *gradient;
    int wants_weights_gradient, kind, decay, stochastic_rounding;
    long long step;
    unsigned long long seed;
    rush_optimizer o = RUSH_OPTIMIZER_INIT;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O!OpiiLKpddddddddd:update", names, &PyTuple_Type, &bags,
                                     &gradient, &wants_weights_gradient, &kind, &decay, &step, &seed,
                                     &stochastic_rounding, &o.learning_rate, &o.eps, &o.weight_decay,
                                     &o.beta1, &o.beta2, &o.momentum, &o.eta, &o.max_gradient, &o.max_norm))
        return NULL;
    o.kind = (rush_optimizer_kind)kind;
    o.decay = (rush_decay)decay;
    o.stochastic_rounding = stochastic_rounding;
    o.step = step;
    o.seed = seed;
    batch_call call = {(embeddings_object *)self};
    return finish(&call, run_backward(&call, bags, gradient, &o, wants_weights_gradient));
}

static bool read_table_gradients(batch_call *call, PyObject *tensors) {
    size_t count = call->self->table_count;
    if ((size_t)PyTuple_Size(tensors) != count)
        return fail("expected a gradient for each of %zu tables", count);
    call->table_gradients = allocate_items(count, sizeof(rush_tensor *));
    bool done = call->table_gradients != NULL;
    for (size_t i = 0; done && i < count; i++)
        done = add_named_tensor(&call->frame, "a table's gradient", PyTuple_GetItem(tensors, (Py_ssize_t)i),
                                &call->table_gradients[i]);
    return done;
}

static PyObject *add_gradients(PyObject *self, PyObject *args) {
    PyObject *bags, *gradient, *table_gradients;
    int wants_weights_gradient;
    if (!PyArg_ParseTuple(args, "O!OpO!:add_gradients", &PyTuple_Type, &bags, &gradient,
                          &wants_weights_gradient, &PyTuple_Type, &table_gradients))
        return NULL;
    batch_call call = {(embeddings_object *)self};
    return finish(&call, read_table_gradients(&call, table_gradients) &&
                             run_backward(&call, bags, gradient, NULL, wants_weights_gradient));
}

static PyObject *warnings(PyObject *object, PyObject *Py_UNUSED(unused)) {
    const embeddings_object *self = (embeddings_object *)object;
    int64_t count = 0;
    claim reading = {self->guard, false};
    claims_acquire(&reading, 1);
    PyThreadState *thread = PyEval_SaveThread();
    rush_status status = rush_embeddings_warnings(self->handle, &count);
    PyEval_RestoreThread(thread);
    claims_release(&reading, 1);
    return succeeded(status) ? PyLong_FromLongLong(count) : NULL;
}

static PyMethodDef methods[] = {
    {"lookup", lookup, METH_VARARGS, NULL},
    {"lookup_into", lookup_into, METH_VARARGS, NULL},
    {"update", AS_METHOD(update), METH_VARARGS | METH_KEYWORDS, NULL},
    {"add_gradients", add_gradients, METH_VARARGS, NULL},
    {"warnings", warnings, METH_NOARGS, NULL},
    {NULL},
};

static PyType_Slot slots[] = {{Py_tp_dealloc, embeddings_dealloc}, {Py_tp_methods, methods}, {0}};

static PyType_Spec spec = {"rushlight._native.Embeddings", sizeof(embeddings_object), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

static PyMethodDef functions[] = {
    {"row_bytes", row_bytes, METH_VARARGS, NULL},
    {"quantize_rows", quantize_rows, METH_VARARGS, NULL},
    {"dequantize_rows", dequantize_rows, METH_VARARGS, NULL},
    {"optimizer_moments", optimizer_moments, METH_VARARGS, NULL},
    {"create_embeddings", create_embeddings, METH_VARARGS, NULL},
    {NULL},
};

bool add_embeddings(PyObject *module) {
    embeddings_type = add_type(module, &spec);
    return embeddings_type && PyModule_AddFunctions(module, functions) == 0;
}
