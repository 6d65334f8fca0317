#include "dlpack.h"

#include "tensor/dlpack_abi.h"
#include "tensor_object.h"

#include <stdlib.h>

static const char VERSIONED[] = "dltensor_versioned", USED_VERSIONED[] = "used_dltensor_versioned";
static const char LEGACY[] = "dltensor", USED_LEGACY[] = "used_dltensor";

/* DLPack's table of C functions. Through it PyTorch exports a tensor about ten times as fast
 * as through __dlpack__. */
typedef struct exchange_api {
    uint32_t major, minor;
    const struct exchange_api *previous;
    void (*allocate)(void);
    int (*export_object)(void *object, dlpack_managed **managed);
    void (*import_object)(void);
    void (*describe_object)(void);
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} exchange_api;

typedef struct producer_traits {
    PyObject *type;
    const exchange_api *api; /* NULL if the type has none */
    bool produces, is_torch;
} producer_traits;

static struct { PyObject *dlpack, *dlpack_device, *is_neg, *no_arguments, *version_keywords; } constants;

bool dlpack_initialize(void) {
    constants.dlpack = PyUnicode_InternFromString("__dlpack__");
    constants.dlpack_device = PyUnicode_InternFromString("__dlpack_device__");
    constants.is_neg = PyUnicode_InternFromString("is_neg");
    constants.no_arguments = PyTuple_New(0);
    constants.version_keywords = Py_BuildValue("{s(ii)}", "max_version", DLPACK_MAJOR, DLPACK_MINOR);
    return constants.dlpack && constants.dlpack_device && constants.is_neg && constants.no_arguments &&
           constants.version_keywords;
}

static const exchange_api *find_exchange_api(PyObject *type) {
    PyObject *capsule = PyObject_GetAttrString(type, "__dlpack_c_exchange_api__");
    const exchange_api *api = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    PyErr_Clear();
    while (api && api->major != DLPACK_MAJOR)
        api = api->previous;
    return api;
}

/* Remembers the last few types, because looking up an absent attribute costs more than an import. */
static producer_traits traits_of(PyObject *object) {
    enum { REMEMBERED = 8 };
    static producer_traits remembered[REMEMBERED];
    static unsigned next;

    PyObject *type = (PyObject *)Py_TYPE(object);
    for (int i = 0; i < REMEMBERED; i++)
        if (remembered[i].type == type) return remembered[i];

    producer_traits traits = {.type = Py_NewRef(type), .api = find_exchange_api(type)};
    traits.produces = PyObject_HasAttr(type, constants.dlpack);
    traits.is_torch = PyObject_HasAttrString(type, "resolve_neg");
    producer_traits *slot = &remembered[next++ % REMEMBERED];
    PyObject *forgotten = slot->type;
    *slot = traits;
    Py_XDECREF(forgotten);
    return traits;
}

bool dlpack_is_producer(PyObject *object) {
    return traits_of(object).produces;
}

static void delete_managed(dlpack_managed *managed) {
    saved_exception saved = exception_save();
    if (managed->deleter) managed->deleter(managed);
    exception_restore(saved);
}

static void delete_legacy(dlpack_unversioned *legacy) {
    if (legacy->deleter) legacy->deleter(legacy);
}

/* The two adapters use malloc, as their deleters may run on any thread, without the GIL. */

static void delete_versioned_adapter(dlpack_managed *adapter) {
    delete_legacy(adapter->context);
    free(adapter);
}

static void delete_legacy_adapter(dlpack_unversioned *adapter) {
    dlpack_managed *managed = adapter->context;
    managed->deleter(managed);
    free(adapter);
}

/* Takes ownership on success. */
static bool import_managed(dlpack_managed *managed, imported_tensor *imported) {
    imported->read_only = managed->flags & (DLPACK_READ_ONLY | DLPACK_IS_COPIED);
    return succeeded(rush_tensor_from_dlpack(managed, &imported->handle));
}

static bool import_legacy(dlpack_unversioned *legacy, imported_tensor *imported) {
    dlpack_managed *adapter = malloc(sizeof *adapter);
    if (!adapter) {
        PyErr_NoMemory();
        return false;
    }
    *adapter =
        (dlpack_managed){DLPACK_MAJOR, DLPACK_MINOR, legacy, delete_versioned_adapter, 0, legacy->tensor};
    if (import_managed(adapter, imported)) return true;
    free(adapter);
    return false;
}

bool dlpack_import_capsule(PyObject *capsule, imported_tensor *imported) {
    if (PyCapsule_IsValid(capsule, VERSIONED))
        return import_managed(PyCapsule_GetPointer(capsule, VERSIONED), imported) &&
               PyCapsule_SetName(capsule, USED_VERSIONED) == 0;
    if (PyCapsule_IsValid(capsule, LEGACY))
        return import_legacy(PyCapsule_GetPointer(capsule, LEGACY), imported) &&
               PyCapsule_SetName(capsule, USED_LEGACY) == 0;
    return fail("expected a DLPack capsule that has not been used, found %R", capsule);
}

/* DLPack's C functions do not order streams, but they name the producer's. */
static bool follow_producer(const exchange_api *api, imported_tensor *imported) {
    rush_device device = rush_tensor_device(imported->handle);
    if (device.type != RUSH_DEVICE_CUDA) return true;
    void *stream = NULL;
    if (api->current_stream(DLPACK_CUDA, device.index, &stream) != 0) return false;
    imported->names_stream = true;
    imported->stream = stream;
    return succeeded(rush_cuda_stream_wait(device.index, rush_cuda_current_stream(device.index), stream));
}

void dlpack_hand_back(const imported_tensor *imported) {
    if (!imported->names_stream) return;
    int device = rush_tensor_device(imported->handle).index;
    /* A device that fails here fails the producer's next call too. */
    rush_status unreported =
        rush_cuda_stream_wait(device, imported->stream, rush_cuda_current_stream(device));
    (void)unreported;
}

static bool import_through_api(PyObject *producer, const exchange_api *api, imported_tensor *imported) {
    dlpack_managed *managed = NULL;
    if (api->export_object(producer, &managed) != 0) return false;
    if (!import_managed(managed, imported)) {
        delete_managed(managed);
        return false;
    }
    if (follow_producer(api, imported)) return true;
    destroy_handle(imported->handle);
    *imported = (imported_tensor){0};
    return false;
}

/* The number of the producer's GPU, or -1. If it cannot say, __dlpack__ gives the reason. */
static int gpu_of(PyObject *producer) {
    PyObject *device = PyObject_CallMethodObjArgs(producer, constants.dlpack_device, NULL);
    int type = DLPACK_CPU, index = -1;
    if (!device || !PyArg_ParseTuple(device, "ii", &type, &index)) PyErr_Clear();
    Py_XDECREF(device);
    return type == DLPACK_CUDA || type == DLPACK_CUDA_MANAGED ? index : -1;
}

/* The keywords for __dlpack__, which calls the default stream 1. */
static PyObject *keywords_for(int gpu, bool versioned) {
    if (gpu < 0) return versioned ? Py_NewRef(constants.version_keywords) : PyDict_New();
    unsigned long long handle = (uintptr_t)rush_cuda_current_stream(gpu);
    return Py_BuildValue(versioned ? "{sKs(ii)}" : "{sK}", "stream", handle ? handle : 1, "max_version",
                         DLPACK_MAJOR, DLPACK_MINOR);
}

static PyObject *ask_for_capsule(PyObject *method, int gpu, bool versioned) {
    PyObject *keywords = keywords_for(gpu, versioned);
    PyObject *capsule = keywords ? PyObject_Call(method, constants.no_arguments, keywords) : NULL;
    Py_XDECREF(keywords);
    return capsule;
}

static bool import_through_method(PyObject *producer, imported_tensor *imported) {
    PyObject *method = PyObject_GetAttr(producer, constants.dlpack);
    if (!method) return false;
    int gpu = gpu_of(producer);
    PyObject *capsule = ask_for_capsule(method, gpu, true);
    if (!capsule && PyErr_ExceptionMatches(PyExc_TypeError)) { /* a producer from before DLPack 1.0 */
        PyErr_Clear();
        capsule = ask_for_capsule(method, gpu, false);
    }
    Py_DECREF(method);
    if (!capsule) return false;
    bool done = dlpack_import_capsule(capsule, imported);
    saved_exception saved = exception_save();
    Py_DECREF(capsule);
    exception_restore(saved);
    return done;
}

/* PyTorch exports a lazily negated tensor with the wrong sign, so that one is copied. Its __dlpack__
 * refuses a tensor that requires a gradient; its C function does not. */
static bool import_from_torch(PyObject *producer, const exchange_api *api, imported_tensor *imported) {
    PyObject *is_neg = PyObject_CallMethodObjArgs(producer, constants.is_neg, NULL);
    if (!is_neg) return false;
    bool negated = is_neg == Py_True;
    Py_DECREF(is_neg);
    if (api && !negated) {
        if (import_through_api(producer, api, imported)) return true;
        PyErr_Clear(); /* __dlpack__ gives the reason without a C++ backtrace */
    }

    PyObject *detached = PyObject_CallMethod(producer, "detach", NULL);
    PyObject *resolved = detached ? PyObject_CallMethod(detached, "resolve_neg", NULL) : NULL;
    bool done = resolved && import_through_method(resolved, imported);
    if (done && negated) imported->read_only = true;
    Py_XDECREF(resolved);
    Py_XDECREF(detached);
    return done;
}

bool dlpack_import(PyObject *producer, imported_tensor *imported) {
    producer_traits traits = traits_of(producer);
    if (traits.is_torch) return import_from_torch(producer, traits.api, imported);
    return traits.api ? import_through_api(producer, traits.api, imported)
                      : import_through_method(producer, imported);
}

static void destroy_versioned_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, VERSIONED)) delete_managed(PyCapsule_GetPointer(capsule, VERSIONED));
}

static void destroy_legacy_capsule(PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, LEGACY)) return;
    saved_exception saved = exception_save();
    delete_legacy(PyCapsule_GetPointer(capsule, LEGACY));
    exception_restore(saved);
}

static PyObject *legacy_capsule(dlpack_managed *managed) {
    dlpack_unversioned *adapter = malloc(sizeof *adapter);
    if (!adapter) return PyErr_NoMemory();
    *adapter = (dlpack_unversioned){managed->tensor, managed, delete_legacy_adapter};
    PyObject *capsule = PyCapsule_New(adapter, LEGACY, destroy_legacy_capsule);
    if (!capsule) free(adapter);
    return capsule;
}

PyObject *dlpack_export(rush_tensor *handle, bool versioned, bool copied) {
    dlpack_managed *managed;
    if (!succeeded(rush_tensor_to_dlpack(handle, &managed))) return NULL;
    if (copied) managed->flags |= DLPACK_IS_COPIED;
    PyObject *capsule =
        versioned ? PyCapsule_New(managed, VERSIONED, destroy_versioned_capsule) : legacy_capsule(managed);
    if (!capsule) delete_managed(managed);
    return capsule;
}
