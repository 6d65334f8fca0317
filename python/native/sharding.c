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

static PyObject *routes(PyObject *self, PyObject *Py_UNUSED(unused)) {
    const rush_router *router = ((router_object *)self)->handle;
    PyObject *list = PyList_New((Py_ssize_t)rush_router_route_count(router));
    for (size_t i = 0; list && i < rush_router_route_count(router); i++) {
        const rush_shard *s = rush_router_route(router, i, &(int32_t){0});
        PyObject *route = Py_BuildValue("iiL", s->rank, s->table, (long long)s->columns);
        if (!route || PyList_SetItem(list, (Py_ssize_t)i, route) != 0) Py_CLEAR(list);
    }
    return list;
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
    size_t route_count = rush_router_route_count(((router_object *)((split_object *)self)->router)->handle);
    PyObject *counts = PyList_New((Py_ssize_t)route_count);
    for (size_t i = 0; counts && i < route_count; i++) {
        PyObject *count = PyLong_FromLongLong(p->counts[i]);
        if (!count || PyList_SetItem(counts, (Py_ssize_t)i, count) != 0) Py_CLEAR(counts);
    }
    PyObject *lengths = counts ? capsule_or_none(p->lengths) : NULL;
    PyObject *indices = lengths ? capsule_or_none(p->indices) : NULL;
    PyObject *weights = indices ? capsule_or_none(p->weights) : NULL;
    return Py_BuildValue("NLNNN", counts, (long long)p->warnings, lengths, indices, weights);
}

typedef enum rearrangement { COMBINE, SPREAD, WEIGHTS_GRADIENT } rearrangement;

static PyObject *rearrange(PyObject *self, PyObject *args, rearrangement kind) {
    const rush_split *handle = ((split_object *)self)->handle;
    PyObject *given, *filled;
    double scale = 1, limit = 0;
    if (!PyArg_ParseTuple(args, "OO|dd", &given, &filled, &scale, &limit)) return NULL;
    frame f = {0};
    rush_tensor *from = NULL, *to = NULL;
    bool done =
        add_named_tensor(&f, "the source", given, &from) && add_named_tensor(&f, "the target", filled, &to);
    if (done) {
        frame_claim(&f);
        PyThreadState *thread = PyEval_SaveThread();
        rush_status status = kind == COMBINE  ? rush_split_combine(handle, from, to)
                             : kind == SPREAD ? rush_split_spread(handle, from, scale, limit, to)
                                              : rush_split_weights_gradient(handle, from, to);
        PyEval_RestoreThread(thread);
        done = succeeded(status);
    }
    frame_clear(&f);
    return done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *combine(PyObject *self, PyObject *args) {
    return rearrange(self, args, COMBINE);
}

static PyObject *spread(PyObject *self, PyObject *args) {
    return rearrange(self, args, SPREAD);
}

static PyObject *weights_gradient(PyObject *self, PyObject *args) {
    return rearrange(self, args, WEIGHTS_GRADIENT);
}

static PyMethodDef router_methods[] = {
    {"routes", routes, METH_NOARGS, NULL}, {"split", split, METH_VARARGS, NULL}, {NULL}};

static PyMethodDef split_methods[] = {
    {"parts", parts, METH_NOARGS, NULL},
    {"combine", combine, METH_VARARGS, NULL},
    {"spread", spread, METH_VARARGS, NULL},
    {"weights_gradient", weights_gradient, METH_VARARGS, NULL},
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
