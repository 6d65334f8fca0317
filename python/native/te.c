/* <rushlight/te.h>, function for function. Contexts and kernels are capsules. Every other handle is its
 * address, as an int: the Python classes keep its context alive, and pass it only where it belongs. */
#include "frame.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

static const char CONTEXT_CAPSULE[] = "rushlight.te.context";
static const char KERNEL_CAPSULE[] = "rushlight.te.kernel";

/* The converters are for the format "O&". */

static int as_context(PyObject *capsule, void *c) {
    return (*(rush_te_context **)c = PyCapsule_GetPointer(capsule, CONTEXT_CAPSULE)) != NULL;
}

static int as_kernel(PyObject *capsule, void *k) {
    return (*(rush_te_kernel **)k = PyCapsule_GetPointer(capsule, KERNEL_CAPSULE)) != NULL;
}

static int as_handle(PyObject *address, void *handle) {
    return (*(void **)handle = PyLong_AsVoidPtr(address)) != NULL || !PyErr_Occurred();
}

static int as_dtype(PyObject *object, void *dtype) {
    for (int i = 0; i < PyTuple_Size(classes.dtypes); i++) {
        if (PyTuple_GetItem(classes.dtypes, i) != object) continue;
        *(rush_dtype *)dtype = (rush_dtype)i;
        return true;
    }
    return fail_on_type("a dtype such as rushlight.float32", object);
}

/* Start from {0}, and end with PyMem_Free(items) whether or not parsing succeeded. */
typedef struct handles {
    void *items;
    size_t count;
} handles;

static int as_handles(PyObject *list, void *result) {
    Py_ssize_t count = PyList_Size(list);
    if (count < 0) return false;
    void **items = PyMem_Calloc((size_t)count, sizeof *items);
    *(handles *)result = (handles){(void *)items, (size_t)count};
    if (!items) return PyErr_NoMemory() != NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!as_handle(PyList_GetItem(list, i), (void *)&items[i])) return false;
    return true;
}

/* PyArg_ParseTuple, with rushlight.Error for whatever it raises. */
static bool parse(PyObject *args, const char *format, ...) {
    va_list targets;
    va_start(targets, format);
    bool parsed = PyArg_VaParse(args, format, targets);
    va_end(targets);
    return parsed || fail_at("bad argument");
}

static PyObject *from_handle(const void *handle) {
    return handle ? PyLong_FromVoidPtr((void *)handle) : Py_NewRef(Py_None);
}

static PyObject *from_text(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static PyObject *built(rush_te_context *c, const void *handle) {
    return succeeded(rush_te_take_status(c)) ? from_handle(handle) : NULL;
}

static PyObject *built_text(rush_te_context *c, const char *text) {
    return succeeded(rush_te_take_status(c)) ? from_text(text) : NULL;
}

/* Expressions and tensors. */

static void destroy_context(PyObject *capsule) {
    rush_te_context_destroy(PyCapsule_GetPointer(capsule, CONTEXT_CAPSULE));
}

static PyObject *context(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    rush_te_context *c;
    if (!succeeded(rush_te_context_create(&c))) return NULL;
    PyObject *capsule = PyCapsule_New(c, CONTEXT_CAPSULE, destroy_context);
    if (!capsule) rush_te_context_destroy(c);
    return capsule;
}

static PyObject *size_variable(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_context *c;
    const char *name;
    return parse(args, "O&s", as_context, &c, &name) ? built(c, rush_te_size_variable(c, name)) : NULL;
}

static PyObject *axis(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_context *c;
    const char *name;
    return parse(args, "O&s", as_context, &c, &name) ? built(c, rush_te_axis(c, name)) : NULL;
}

static PyObject *variable(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_context *c;
    const char *name;
    rush_dtype dtype;
    if (!parse(args, "O&sO&", as_context, &c, &name, as_dtype, &dtype)) return NULL;
    return built(c, rush_te_variable(c, name, dtype));
}

static PyObject *number(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_context *c;
    PyObject *object;
    frame f = {0};
    rush_value value;
    bool converted = parse(args, "O&O", as_context, &c, &object) && frame_add_leaf(&f, 0, object, &value);
    PyObject *result = converted ? built(c, rush_te_number(c, value)) : NULL;
    frame_clear(&f);
    return result;
}

static PyObject *apply(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_context *c;
    const char *function;
    handles operands = {0};
    PyObject *result = NULL;
    if (parse(args, "O&sO&", as_context, &c, &function, as_handles, &operands))
        result = built(c, rush_te_apply(c, function, operands.items, operands.count));
    PyMem_Free(operands.items);
    return result;
}

static PyObject *function_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    PyObject *names = PyList_New(0);
    for (size_t i = 0; names && rush_te_function_at(i, NULL); i++) {
        PyObject *name = from_text(rush_te_function_at(i, NULL));
        if (!name || PyList_Append(names, name) < 0) Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

static PyObject *cast(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_context *c;
    void *value;
    rush_dtype dtype;
    if (!parse(args, "O&O&O&", as_context, &c, as_handle, &value, as_dtype, &dtype)) return NULL;
    return built(c, rush_te_cast(c, value, dtype));
}

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_context *c;
    void *source;
    handles indices = {0};
    PyObject *result = NULL;
    if (parse(args, "O&O&O&", as_context, &c, as_handle, &source, as_handles, &indices))
        result = built(c, rush_te_load(c, source, indices.items, indices.count));
    PyMem_Free(indices.items);
    return result;
}

static PyObject *placeholder(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_context *c;
    const char *name;
    rush_dtype dtype;
    handles sizes = {0};
    PyObject *result = NULL;
    if (parse(args, "O&sO&O&", as_context, &c, &name, as_dtype, &dtype, as_handles, &sizes))
        result = built(c, rush_te_placeholder(c, name, dtype, sizes.items, sizes.count));
    PyMem_Free(sizes.items);
    return result;
}

/* rush_te_reduce, or with a reducer of 0 rush_te_compute. */
static PyObject *define(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_context *c;
    const char *name;
    handles axes = {0}, extents = {0};
    Py_ssize_t rank;
    void *reducer, *body;
    PyObject *result = NULL;
    if (parse(args, "O&sO&O&nO&O&", as_context, &c, &name, as_handles, &axes, as_handles, &extents, &rank,
              as_handle, &reducer, as_handle, &body))
        result = built(c, reducer ? rush_te_reduce(c, name, axes.items, extents.items, axes.count,
                                                   (size_t)rank, reducer, body)
                                  : rush_te_compute(c, name, axes.items, extents.items, axes.count, body));
    PyMem_Free(axes.items);
    PyMem_Free(extents.items);
    return result;
}

static PyObject *builtin_reducer(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_context *c;
    const char *name;
    return parse(args, "O&s", as_context, &c, &name) ? built(c, rush_te_builtin_reducer(c, name)) : NULL;
}

static PyObject *custom_reducer(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_context *c;
    void *identity, *total, *next, *combined;
    int reorderable;
    if (!parse(args, "O&O&O&O&O&p", as_context, &c, as_handle, &identity, as_handle, &total, as_handle, &next,
               as_handle, &combined, &reorderable))
        return NULL;
    return built(c, rush_te_custom_reducer(c, identity, total, next, combined, reorderable));
}

static PyObject *expr_dtype(PyObject *Py_UNUSED(module), PyObject *args) {
    void *e;
    if (!parse(args, "O&", as_handle, &e)) return NULL;
    return Py_XNewRef(PyTuple_GetItem(classes.dtypes, rush_te_expr_dtype(e)));
}

static PyObject *buffer_dtype(PyObject *Py_UNUSED(module), PyObject *args) {
    void *b;
    if (!parse(args, "O&", as_handle, &b)) return NULL;
    return Py_XNewRef(PyTuple_GetItem(classes.dtypes, rush_te_buffer_dtype(b)));
}

static PyObject *expr_text(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_context *c;
    void *e;
    return parse(args, "O&O&", as_context, &c, as_handle, &e) ? built_text(c, rush_te_expr_text(c, e)) : NULL;
}

/* Nests. */

static PyObject *nest_create(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_context *c;
    handles outputs = {0};
    rush_te_nest *nest;
    bool created = parse(args, "O&O&", as_context, &c, as_handles, &outputs) &&
                   succeeded(rush_te_nest_create(c, outputs.items, outputs.count, &nest));
    PyMem_Free(outputs.items);
    return created ? from_handle(nest) : NULL;
}

/* With a loop of 0, the whole nest's. */
static PyObject *nest_text(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_context *c;
    void *nest, *loop;
    if (!parse(args, "O&O&O&", as_handle, &nest, as_context, &c, as_handle, &loop)) return NULL;
    return built_text(c, loop ? rush_te_loop_text(nest, loop) : rush_te_nest_text(nest));
}

/* The arguments of a function on a nest, by kind and then in its own order; and its results. */
typedef struct request {
    rush_te_nest *nest;
    handles given;
    long long numbers[2];
    const char *text;

    rush_te_loop *made[2];
    rush_te_loops loops; /* starts as `made` */
    const rush_te_buffer *scratch;
} request;

static rush_status perform(const char *name, request *r) {
    rush_te_nest *nest = r->nest;
    void *const *h = (void *const *)r->given.items;
    const long long *n = r->numbers;
    rush_te_loop **made = r->made;
    if (!strcmp(name, "loops_for")) return rush_te_loops_for(nest, h[0], &r->loops);
    if (!strcmp(name, "loops_in")) return rush_te_loops_in(nest, h[0], &r->loops);
    if (!strcmp(name, "split_with_tail")) return rush_te_split_with_tail(nest, h[0], n[0], made, made + 1);
    if (!strcmp(name, "split_with_mask")) return rush_te_split_with_mask(nest, h[0], n[0], made);
    if (!strcmp(name, "slice_head")) return rush_te_slice_head(nest, h[0], n[0], made);
    if (!strcmp(name, "slice_tail")) return rush_te_slice_tail(nest, h[0], n[0], made);
    if (!strcmp(name, "tile")) return rush_te_tile(nest, h[0], h[1], n[0], n[1], made, made + 1);
    if (!strcmp(name, "reorder")) return rush_te_reorder(nest, r->given.items, r->given.count);
    if (!strcmp(name, "flatten")) return rush_te_flatten(nest, r->given.items, r->given.count);
    if (!strcmp(name, "fuse_loops")) return rush_te_fuse_loops(nest, r->given.items, r->given.count);
    if (!strcmp(name, "normalize")) return rush_te_normalize(nest, h[0]);
    if (!strcmp(name, "distribute_loop")) return rush_te_distribute_loop(nest, h[0], &r->loops);
    if (!strcmp(name, "unroll")) return rush_te_unroll(nest, h[0], n[0]);
    if (!strcmp(name, "vectorize")) return rush_te_vectorize(nest, h[0], n[0]);
    if (!strcmp(name, "parallel")) return rush_te_parallel(nest, h[0]);
    if (!strcmp(name, "set_gpu_block_index")) return rush_te_set_gpu_block_index(nest, h[0], n[0]);
    if (!strcmp(name, "set_gpu_thread_index")) return rush_te_set_gpu_thread_index(nest, h[0], n[0]);
    if (!strcmp(name, "compute_inline")) return rush_te_compute_inline(nest, h[0]);
    if (!strcmp(name, "compute_at")) return rush_te_compute_at(nest, h[0], h[1]);
    if (!strcmp(name, "compress_buffer")) return rush_te_compress_buffer(nest, h[0]);
    if (!strcmp(name, "rfactor")) return rush_te_rfactor(nest, h[0], h[1], &r->scratch);
    if (!strcmp(name, "cache_accesses"))
        return rush_te_cache_accesses(nest, h[0], r->text, h[1], &r->scratch);
    if (!strcmp(name, "simplify")) return rush_te_simplify(nest);
    if (!strcmp(name, "eliminate_dead_stores")) return rush_te_eliminate_dead_stores(nest);
    assert(!strcmp(name, "auto_schedule"));
    return rush_te_auto_schedule(nest, r->text);
}

static PyObject *from_loops(rush_te_loops loops) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < loops.count && loops.items[i]; i++) {
        PyObject *item = from_handle(loops.items[i]);
        if (!item || PyList_Append(list, item) < 0) Py_CLEAR(list);
        Py_XDECREF(item);
    }
    return list;
}

/* Gives a list of the loops, or of the one buffer, that came back. */
static PyObject *nest_call(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    request r = {.loops = {r.made, 2}};
    bool done = parse(args, "O&sO&s|LL", as_handle, &r.nest, &name, as_handles, &r.given, &r.text,
                      &r.numbers[0], &r.numbers[1]) &&
                succeeded(perform(name, &r));
    PyMem_Free(r.given.items);
    if (!done) return NULL;
    return r.scratch ? Py_BuildValue("[N]", from_handle(r.scratch)) : from_loops(r.loops);
}

/* Kernels. */

static void destroy_kernel(PyObject *capsule) {
    rush_te_kernel *k = PyCapsule_GetPointer(capsule, KERNEL_CAPSULE);
    PyThreadState *thread = PyEval_SaveThread(); /* it may wait for a GPU */
    rush_te_kernel_destroy(k);
    PyEval_RestoreThread(thread);
}

/* `pairs` holds the two fields of each parameter. */
static PyObject *compile_with(rush_te_nest *nest, handles pairs, const char *backend) {
    size_t count = pairs.count / 2;
    rush_te_parameter *parameters = PyMem_Calloc(count, sizeof *parameters);
    if (!parameters) return PyErr_NoMemory();
    void *const *fields = (void *const *)pairs.items;
    for (size_t i = 0; i < count; i++)
        parameters[i] = (rush_te_parameter){fields[2 * i], fields[2 * i + 1]};

    rush_te_kernel *k;
    PyThreadState *thread = PyEval_SaveThread();
    rush_status status = rush_te_compile(nest, parameters, count, backend, &k);
    PyEval_RestoreThread(thread);
    PyMem_Free(parameters);
    if (!succeeded(status)) return NULL;
    PyObject *capsule = PyCapsule_New(k, KERNEL_CAPSULE, destroy_kernel);
    if (!capsule) rush_te_kernel_destroy(k);
    return capsule;
}

static PyObject *compile(PyObject *Py_UNUSED(module), PyObject *args) {
    void *nest;
    handles pairs = {0};
    const char *backend;
    PyObject *result = NULL;
    if (parse(args, "O&O&s", as_handle, &nest, as_handles, &pairs, &backend))
        result = compile_with(nest, pairs, backend);
    PyMem_Free(pairs.items);
    return result;
}

static PyObject *kernel_source(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_kernel *k;
    return parse(args, "O&", as_kernel, &k) ? from_text(rush_te_kernel_source(k)) : NULL;
}

static PyObject *call_converted(const rush_te_kernel *k, frame *f, const rush_value *arguments,
                                size_t count) {
    size_t output_count = rush_te_kernel_output_count(k);
    rush_tensor **outputs = (rush_tensor **)PyMem_Calloc(output_count, sizeof(rush_tensor *));
    if (!outputs) return PyErr_NoMemory();
    frame_claim(f);
    PyThreadState *thread = PyEval_SaveThread();
    rush_status status = rush_te_kernel_call(k, arguments, count, outputs, rush_te_kernel_output_count(k));
    PyEval_RestoreThread(thread);

    PyObject *results = succeeded(status) ? PyTuple_New((Py_ssize_t)output_count) : NULL;
    for (size_t i = 0; status == RUSH_OK && i < output_count; i++) {
        rush_value output = rush_value_tensor(outputs[i]);
        PyObject *item = results ? frame_result(f, &output) : NULL;
        if (!item || PyTuple_SetItem(results, (Py_ssize_t)i, item) < 0) Py_CLEAR(results);
        rush_value_clear(&output);
    }
    PyMem_Free((void *)outputs);
    return results;
}

static PyObject *kernel_call(PyObject *Py_UNUSED(module), PyObject *args) {
    rush_te_kernel *k;
    PyObject *given;
    if (!parse(args, "O&O!", as_kernel, &k, &PyTuple_Type, &given)) return NULL;
    size_t count = (size_t)PyTuple_Size(given);
    rush_value *arguments = PyMem_Calloc(count, sizeof *arguments);
    if (!arguments) return PyErr_NoMemory();
    frame f = {0};
    bool converted = true;
    for (size_t i = 0; converted && i < count; i++)
        converted = frame_add_leaf(&f, i, PyTuple_GetItem(given, (Py_ssize_t)i), &arguments[i]) ||
                    fail_at("argument %zu", i);
    PyObject *results = converted ? call_converted(k, &f, arguments, count) : NULL;
    frame_clear(&f);
    PyMem_Free(arguments);
    return results;
}

static PyMethodDef functions[] = {
    {"te_context", context, METH_VARARGS, NULL},
    {"te_size_variable", size_variable, METH_VARARGS, NULL},
    {"te_axis", axis, METH_VARARGS, NULL},
    {"te_variable", variable, METH_VARARGS, NULL},
    {"te_number", number, METH_VARARGS, NULL},
    {"te_apply", apply, METH_VARARGS, NULL},
    {"te_function_names", function_names, METH_VARARGS, NULL},
    {"te_cast", cast, METH_VARARGS, NULL},
    {"te_load", load, METH_VARARGS, NULL},
    {"te_placeholder", placeholder, METH_VARARGS, NULL},
    {"te_define", define, METH_VARARGS, NULL},
    {"te_builtin_reducer", builtin_reducer, METH_VARARGS, NULL},
    {"te_custom_reducer", custom_reducer, METH_VARARGS, NULL},
    {"te_expr_dtype", expr_dtype, METH_VARARGS, NULL},
    {"te_buffer_dtype", buffer_dtype, METH_VARARGS, NULL},
    {"te_expr_text", expr_text, METH_VARARGS, NULL},
    {"te_nest_create", nest_create, METH_VARARGS, NULL},
    {"te_nest_text", nest_text, METH_VARARGS, NULL},
    {"te_nest_call", nest_call, METH_VARARGS, NULL},
    {"te_compile", compile, METH_VARARGS, NULL},
    {"te_kernel_source", kernel_source, METH_VARARGS, NULL},
    {"te_kernel_call", kernel_call, METH_VARARGS, NULL},
    {NULL},
};

bool add_te(PyObject *module) {
    return PyModule_AddFunctions(module, functions) == 0;
}
