/* <rushlight/sharding.h>: the router and the splits under rushlight.torch.ShardedEmbeddingBags. */
#include "embeddings.h"

#include <rushlight/sharding.h>

typedef struct router_object {
    PyObject ob_base;
    rush_router *handle;
} router_object;

typedef struct split_object {
    PyObject ob_base;
    rush_split *handle;
    PyObject *router;
} split_object;

static PyTypeObject *router_type, *split_type;

static void router_dealloc(PyObject *object) {
    rush_router_destroy(((router_object *)object)->handle);
    free_instance(object);
}

static void split_dealloc(PyObject *object) {
    rush_split_destroy(((split_object *)object)->handle);
    Py_XDECREF(((split_object *)object)->router);
    free_instance(object);
}

static bool read_shard(PyObject *fields, rush_shard *s) {
    long long numbers[4];
    *s = (rush_shard)RUSH_SHARD_INIT;
    if (!PyArg_ParseTuple(fields, "iiLLLL", &s->table, &s->rank, &numbers[0], &numbers[1], &numbers[2],
                          &numbers[3]))
        return false;
    s->first_row = numbers[0];
    s->rows = numbers[1];
    s->first_column = numbers[2];
    s->columns = numbers[3];
    return true;
}

static PyObject *create_router(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *given, *features;
    int pooling, bounds, gpu;
    if (!PyArg_ParseTuple(args, "O!O!iii", &PyTuple_Type, &given, &PyTuple_Type, &features, &pooling, &bounds,
                          &gpu))
        return NULL;
    router_object *self = (router_object *)PyType_GenericAlloc(router_type, 0);
    if (!self) return NULL;
    size_t count = (size_t)PyTuple_Size(given);
    rush_shard *shards = allocate_items(count, sizeof *shards);
    rush_embeddings_options options = RUSH_EMBEDDINGS_OPTIONS_INIT;
    options.pooling = (rush_pooling)pooling;
    options.bounds = (rush_bounds)bounds;
    bool done = shards && read_features(features, &options);
    for (size_t i = 0; done && i < count; i++)
        done = read_shard(PyTuple_GetItem(given, (Py_ssize_t)i), &shards[i]);
    rush_device device = gpu < 0 ? (rush_device){RUSH_DEVICE_CPU} : (rush_device){RUSH_DEVICE_CUDA, gpu};
    if (!done || !succeeded(rush_router_create(shards, count, &options, device, &self->handle)))
        Py_CLEAR(self);
    PyMem_Free((void *)options.feature_tables);
    PyMem_Free(shards);
    return (PyObject *)self;
}

static PyObject *split(PyObject *router, PyObject *args) {
    PyObject *objects[3];
    if (!PyArg_ParseTuple(args, "OOO", &objects[0], &objects[1], &objects[2])) return NULL;
    split_object *made = (split_object *)PyType_GenericAlloc(split_type, 0);
    if (!made) return NULL;
    made->router = Py_NewRef(router);
    frame f = {0};
    rush_bags bags;
    bool done = add_bags(&f, objects, &bags);
    if (done) {
        frame_claim(&f);
        PyThreadState *thread = PyEval_SaveThread();
        rush_status status = rush_router_split(((router_object *)router)->handle, &bags, &made->handle);
        PyEval_RestoreThread(thread);
        done = succeeded(status);
    }
    frame_clear(&f);
    if (!done) Py_CLEAR(made);
    return (PyObject *)made;
}

static PyObject *parts(PyObject *self, PyObject *Py_UNUSED(unused)) {
    const rush_split_parts *p = rush_split_get_parts(((split_object *)self)->handle);
    PyObject *counts = PyList_New((Py_ssize_t)p->route_count);
    for (size_t i = 0; counts && i < p->route_count; i++) {
        PyObject *count = PyLong_FromLongLong(p->counts[i]);
        if (!count || PyList_SetItem(counts, (Py_ssize_t)i, count) != 0) Py_CLEAR(counts);
    }
    PyObject *lengths = counts ? capsule_or_none(p->lengths) : NULL;
    PyObject *indices = lengths ? capsule_or_none(p->indices) : NULL;
    PyObject *weights = indices ? capsule_or_none(p->weights) : NULL;
    return Py_BuildValue("NLNNN", counts, (long long)p->warnings, lengths, indices, weights);
}

typedef rush_status combiner(const rush_split *split, const rush_tensor *sent, rush_tensor **result);

static PyObject *combine_by(combiner *function, PyObject *self, PyObject *sent) {
    frame f = {0};
    rush_tensor *from = NULL, *to = NULL;
    PyObject *result = NULL;
    if (add_named_tensor(&f, "what the owners sent", sent, &from)) {
        frame_claim(&f);
        PyThreadState *thread = PyEval_SaveThread();
        rush_status status = function(((split_object *)self)->handle, from, &to);
        PyEval_RestoreThread(thread);
        if (succeeded(status)) result = capsule_or_none(to);
    }
    destroy_handle(to);
    frame_clear(&f);
    return result;
}

static PyObject *combine(PyObject *self, PyObject *rows) {
    return combine_by(rush_split_combine, self, rows);
}

static PyObject *weights_gradient(PyObject *self, PyObject *routed) {
    return combine_by(rush_split_weights_gradient, self, routed);
}

static PyObject *spread(PyObject *self, PyObject *args) {
    PyObject *gradient, *rows;
    double scale, limit;
    if (!PyArg_ParseTuple(args, "OddO", &gradient, &scale, &limit, &rows)) return NULL;
    frame f = {0};
    rush_tensor *from = NULL, *to = NULL;
    bool done =
        add_named_tensor(&f, "the gradient", gradient, &from) && add_named_tensor(&f, "the rows", rows, &to);
    if (done) {
        frame_claim(&f);
        PyThreadState *thread = PyEval_SaveThread();
        rush_status status = rush_split_spread(((split_object *)self)->handle, from, scale, limit, to);
        PyEval_RestoreThread(thread);
        done = succeeded(status);
    }
    frame_clear(&f);
    return done ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef router_methods[] = {{"split", split, METH_VARARGS, NULL}, {NULL}};

static PyMethodDef split_methods[] = {
    {"parts", parts, METH_NOARGS, NULL},
    {"combine", combine, METH_O, NULL},
    {"spread", spread, METH_VARARGS, NULL},
    {"weights_gradient", weights_gradient, METH_O, NULL},
    {NULL},
};

static PyType_Slot router_slots[] = {{Py_tp_dealloc, router_dealloc}, {Py_tp_methods, router_methods}, {0}};
static PyType_Slot split_slots[] = {{Py_tp_dealloc, split_dealloc}, {Py_tp_methods, split_methods}, {0}};

static PyType_Spec router_spec = {"rushlight._native.Router", sizeof(router_object), 0,
                                  Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, router_slots};
static PyType_Spec split_spec = {"rushlight._native.Split", sizeof(split_object), 0,
                                 Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, split_slots};

static PyMethodDef functions[] = {{"create_router", create_router, METH_VARARGS, NULL}, {NULL}};

bool add_sharding(PyObject *module) {
    router_type = add_type(module, &router_spec);
    split_type = router_type ? add_type(module, &split_spec) : NULL;
    return split_type && PyModule_AddFunctions(module, functions) == 0;
}
