/* Loads models, and runs them on flattened inputs. */
#include "frame.h"

#include <string.h>

static const char MODEL_CAPSULE[] = "rushlight.model";

/* A model with one state. Runners with other states share the model through `owner`. */
typedef struct runner_object {
    PyObject ob_base;
    PyObject *owner;
    const rush_model *model;
    size_t input_count, output_count;
    PyObject *written; /* bytes: for each input, whether forward() may write it */
    rush_state *state; /* NULL, as is its guard, unless the model is stateful */
    guard *state_guard;
} runner_object;

static PyTypeObject *runner_type;

static void destroy_model_capsule(PyObject *capsule) {
    rush_model_destroy(PyCapsule_GetPointer(capsule, MODEL_CAPSULE));
}

static void runner_dealloc(PyObject *object) {
    runner_object *self = (runner_object *)object;
    rush_state_destroy(self->state);
    guard_release(self->state_guard);
    Py_XDECREF(self->written);
    Py_XDECREF(self->owner);
    free_instance(object);
}

static bool create_state(runner_object *self) {
    self->state_guard = guard_create();
    if (!self->state_guard) return false;
    PyThreadState *thread = PyEval_SaveThread();
    rush_status status = rush_state_create(self->model, &self->state);
    PyEval_RestoreThread(thread);
    return succeeded(status);
}

static PyObject *create_runner(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *owner, *written;
    if (!PyArg_ParseTuple(args, "OS", &owner, &written)) return NULL;
    const rush_model *model = PyCapsule_GetPointer(owner, MODEL_CAPSULE);
    if (!model) return NULL;
    if ((size_t)PyBytes_Size(written) != rush_model_input_count(model)) {
        fail("expected a flag for each of the model's inputs");
        return NULL;
    }
    runner_object *self = (runner_object *)PyType_GenericAlloc(runner_type, 0);
    if (!self) return NULL;
    self->owner = Py_NewRef(owner);
    self->model = model;
    self->input_count = rush_model_input_count(model);
    self->output_count = rush_model_output_count(model);
    self->written = Py_NewRef(written);
    if (rush_model_is_stateful(model) && !create_state(self)) Py_CLEAR(self);
    return (PyObject *)self;
}

/* Gives an array, to be freed with PyMem_Free, of the inputs and then room for the outputs. */
static rush_value *convert_inputs(const runner_object *self, frame *f, PyObject *inputs) {
    if (!PyTuple_Check(inputs) || (size_t)PyTuple_Size(inputs) != self->input_count) {
        fail("expected a tuple of %zu inputs", self->input_count);
        return NULL;
    }
    rush_value *values = PyMem_Calloc(self->input_count + self->output_count, sizeof *values);
    if (!values) PyErr_NoMemory();
    for (size_t i = 0; values && i < self->input_count; i++) {
        PyObject *input = PyTuple_GetItem(inputs, (Py_ssize_t)i);
        if (input == Py_Ellipsis || frame_add_leaf(f, i, input, &values[i])) continue;
        fail_at("input '%s'", rush_model_input_name(self->model, i));
        PyMem_Free(values);
        return NULL;
    }
    return values;
}

static bool check_no_lost_write(const runner_object *self, const frame *f) {
    const operand *lost = frame_find_lost_write(f);
    return !lost || fail("input '%s' is read-only, but the model writes to it; pass a writable copy",
                         rush_model_input_name(self->model, lost->argument));
}

static PyObject *take_outputs(frame *f, rush_value *outputs, size_t count) {
    rush_value list = rush_value_list(outputs, count);
    return frame_result(f, &list);
}

static PyObject *run_converted(runner_object *self, frame *f, rush_value *inputs) {
    if (self->state && !frame_add_guard(f, (PyObject *)self, (claim){self->state_guard, true})) return NULL;
    const char *written = PyBytes_AsString(self->written);
    for (size_t i = 0; i < self->input_count; i++) {
        if (!written[i] || frame_mark_written(f, i)) continue;
        fail_at("input '%s'", rush_model_input_name(self->model, i));
        return NULL;
    }
    frame_claim(f);

    rush_value *outputs = inputs + self->input_count;
    PyThreadState *thread = PyEval_SaveThread();
    rush_status status =
        rush_model_run(self->model, self->state, inputs, self->input_count, outputs, self->output_count);
    PyEval_RestoreThread(thread);
    if (!succeeded(status)) return NULL;

    PyObject *list = check_no_lost_write(self, f) ? take_outputs(f, outputs, self->output_count) : NULL;
    for (size_t i = 0; i < self->output_count; i++)
        rush_value_clear(&outputs[i]);
    return list;
}

static PyObject *plan_converted(runner_object *self, frame *f, rush_value *inputs) {
    frame_claim(f);
    rush_value report;
    PyThreadState *thread = PyEval_SaveThread();
    rush_status status = rush_model_plan(self->model, inputs, self->input_count, &report);
    PyEval_RestoreThread(thread);
    if (!succeeded(status)) return NULL;
    PyObject *text = frame_result(f, &report);
    rush_value_clear(&report);
    return text;
}

static PyObject *with_inputs(PyObject *object, PyObject *inputs,
                             PyObject *(*action)(runner_object *, frame *, rush_value *)) {
    runner_object *self = (runner_object *)object;
    frame f = {0};
    rush_value *values = convert_inputs(self, &f, inputs);
    PyObject *returned = values ? action(self, &f, values) : NULL;
    PyMem_Free(values);
    frame_clear(&f);
    return returned;
}

static PyObject *runner_run(PyObject *self, PyObject *inputs) {
    return with_inputs(self, inputs, run_converted);
}

static PyObject *runner_plan(PyObject *self, PyObject *inputs) {
    return with_inputs(self, inputs, plan_converted);
}

static PyObject *load_model(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *source;
    const char *path = NULL, *device;
    int is_path, threads, fuse, embedding_bits;
    long long scratch_limit;
    Py_ssize_t length;
    rush_load_options options = RUSH_LOAD_OPTIONS_INIT;
    if (!PyArg_ParseTuple(args, "Spsipz#ipL:load", &source, &is_path, &device, &threads, &fuse,
                          &options.kernels, &length, &embedding_bits, &options.allow_tf32, &scratch_limit) ||
        (is_path && !PyArg_Parse(source, "y", &path)) ||
        !succeeded(rush_device_parse(device, &options.device)))
        return NULL;
    options.embedding_bits = embedding_bits;
    if (options.kernels && strlen(options.kernels) != (size_t)length)
        return PyErr_Format(PyExc_ValueError, "embedded null byte");
    options.threads = threads;
    options.no_fuse = !fuse;
    options.scratch_limit = scratch_limit;

    rush_model *model;
    const char *contents = PyBytes_AsString(source);
    size_t size = (size_t)PyBytes_Size(source);
    PyThreadState *thread = PyEval_SaveThread();
    rush_status status = path ? rush_model_load(path, &options, &model)
                              : rush_model_load_buffer(contents, size, &options, &model);
    PyEval_RestoreThread(thread);
    if (!succeeded(status)) return NULL;
    PyObject *capsule = PyCapsule_New(model, MODEL_CAPSULE, destroy_model_capsule);
    if (!capsule) rush_model_destroy(model);
    return capsule;
}

static PyObject *describe_model(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const rush_model *model = PyCapsule_GetPointer(capsule, MODEL_CAPSULE);
    return model ? PyUnicode_FromString(rush_model_description(model)) : NULL;
}

static PyObject *release_scratch(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const rush_model *model = PyCapsule_GetPointer(capsule, MODEL_CAPSULE);
    if (!model) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    rush_model_release_scratch(model);
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

static PyObject *generated_source(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const rush_model *model = PyCapsule_GetPointer(capsule, MODEL_CAPSULE);
    rush_value source;
    if (!model || !succeeded(rush_model_generated_source(model, &source))) return NULL;
    PyObject *text = PyUnicode_FromString(source.string);
    rush_value_clear(&source);
    return text;
}

static PyObject *save_kernels(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule, *names;
    const char *path;
    if (!PyArg_ParseTuple(args, "OyO!:save_kernels", &capsule, &path, &PyTuple_Type, &names)) return NULL;
    const rush_model *model = PyCapsule_GetPointer(capsule, MODEL_CAPSULE);
    size_t count = (size_t)PyTuple_Size(names);
    const char **isas = PyMem_Calloc(count + 1, sizeof *isas);
    if (!isas) return PyErr_NoMemory();
    bool done = model;
    for (size_t i = 0; done && i < count; i++)
        done = PyArg_Parse(PyTuple_GetItem(names, (Py_ssize_t)i), "s", &isas[i]);
    if (done) {
        PyThreadState *thread = PyEval_SaveThread();
        rush_status status = rush_model_save_kernels(model, path, isas, count);
        PyEval_RestoreThread(thread);
        done = succeeded(status);
    }
    PyMem_Free(isas);
    return done ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef methods[] = {
    {"run", runner_run, METH_O, NULL},
    {"plan", runner_plan, METH_O, NULL},
    {NULL},
};

static PyType_Slot slots[] = {{Py_tp_dealloc, runner_dealloc}, {Py_tp_methods, methods}, {0}};

static PyType_Spec spec = {"rushlight._native.Runner", sizeof(runner_object), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

static PyMethodDef functions[] = {
    {"load_model", load_model, METH_VARARGS, NULL},
    {"describe_model", describe_model, METH_O, NULL},
    {"generated_source", generated_source, METH_O, NULL},
    {"save_kernels", save_kernels, METH_VARARGS, NULL},
    {"create_runner", create_runner, METH_VARARGS, NULL},
    {"release_scratch", release_scratch, METH_O, NULL},
    {NULL},
};

bool add_model(PyObject *module) {
    runner_type = add_type(module, &spec);
    return runner_type && PyModule_AddFunctions(module, functions) == 0;
}
