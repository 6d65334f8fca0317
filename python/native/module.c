/* The module rushlight._native, and the settings that belong to the whole process. */
#include "module.h"

#include "dlpack.h"
#include "guard.h"

python_classes classes;

PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    if (type && PyModule_AddType(module, type) < 0) Py_CLEAR(type);
    return type;
}

void free_instance(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static PyObject *register_classes(PyObject *Py_UNUSED(module), PyObject *args) {
    python_classes given;
    if (!PyArg_ParseTuple(args, "OO!O!O!O!O", &given.error, &PyType_Type, &given.tensor, &PyTuple_Type,
                          &given.dtypes, &PyTuple_Type, &given.layouts, &PyTuple_Type, &given.memory_formats,
                          &given.import_if_sparse))
        return NULL;
    Py_INCREF(args); /* keeps them for the life of the process */
    classes = given;
    Py_RETURN_NONE;
}

static PyObject *isa(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    const char *name;
    return succeeded(rush_isa(&name)) ? PyUnicode_FromString(name) : NULL;
}

static PyObject *get_num_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return PyLong_FromLong(rush_threads());
}

static PyObject *set_num_threads(PyObject *Py_UNUSED(module), PyObject *args) {
    int count;
    if (!PyArg_ParseTuple(args, "i:set_num_threads", &count) || !succeeded(rush_set_threads(count)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *manual_seed(PyObject *Py_UNUSED(module), PyObject *seed) {
    uint64_t bits = PyLong_AsUnsignedLongLongMask(seed);
    if (PyErr_Occurred()) return NULL;
    rush_set_seed(bits);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"register_classes", register_classes, METH_VARARGS, NULL},
    {"isa", isa, METH_NOARGS, "isa()\n--\n\nThe instruction set in use: avx512, avx2, neon or baseline."},
    {"get_num_threads", get_num_threads, METH_NOARGS,
     "get_num_threads()\n--\n\nThe threads of operators, and of models loaded without a count."},
    {"set_num_threads", set_num_threads, METH_VARARGS,
     "set_num_threads(count, /)\n--\n\nSets what get_num_threads() gives; 0 restores the default."},
    {"manual_seed", manual_seed, METH_O,
     "manual_seed(seed, /)\n--\n\nRestarts the random operators' stream, from the low 64 bits of an int."},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "rushlight._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (!module) return NULL;
    classes.error = PyExc_RuntimeError;
    if (guards_initialize() && dlpack_initialize() && add_tensor(module) && add_operators(module) &&
        add_custom_operators(module) && add_model(module) && add_cuda(module) && add_te(module) &&
        add_embeddings(module) && add_sharding(module) &&
        PyModule_AddStringConstant(module, "version", rush_version()) == 0)
        return module;
    Py_DECREF(module);
    return NULL;
}
