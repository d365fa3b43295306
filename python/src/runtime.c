/* The process's one runtime, its devices, and what it can say about them. */
#include "binding.h"

#include <math.h>
#include <unistd.h>

binding_state binding;
_Thread_local bool is_detached;

static const char DEVICE_CAPSULE[] = "tenon.device";

/* Runs the handlers of signals that have come, which only the main thread may do. One that raises
 * leaves its exception with the thread, which a framework that called the core would drop. */
static int interrupted(void *unused) {
  (void)unused;
  if (gettid() != getpid() || !is_detached) {
    return 0;
  }
  const PyGILState_STATE state = PyGILState_Ensure();
  const bool raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
  PyGILState_Release(state);
  return raised;
}

static tenon_status create_runtime(PyObject *paths) {
  tenon_config *config = NULL;
  tenon_status status = tenon_config_create(&config);
  for (Py_ssize_t i = 0; !status && i < PyList_GET_SIZE(paths); i++) {
    status = tenon_config_add_search_path(config, PyBytes_AS_STRING(PyList_GET_ITEM(paths, i)));
  }
  if (!status) {
    tenon_config_set_log(config, defer_log, NULL);
    tenon_config_set_interrupt(config, interrupted, NULL);
    /* Keeping the GIL here is what makes one thread start the runtime, and none fork meanwhile. */
    status = tenon_runtime_create(config, &binding.runtime);
  }
  tenon_config_destroy(config);
  return status;
}

/* Imports what the package needs, and gives the paths of other packages' plugins. */
static PyObject *prepare(void) {
  PyObject *start = PyImport_ImportModule("tenon._start");
  PyObject *made = start ? PyObject_CallMethod(start, "prepare", NULL) : NULL;
  PyObject *arrays = NULL;
  PyObject *ndarray = NULL;
  PyObject *paths = NULL;
  if (made && PyArg_ParseTuple(made, "OOO", &arrays, &ndarray, &paths)) {
    Py_INCREF(arrays);
    Py_INCREF(ndarray);
    Py_INCREF(paths);
    Py_XSETREF(binding.arrays, arrays);
    Py_XSETREF(binding.ndarray, (PyTypeObject *)ndarray);
  }
  Py_XDECREF(start);
  Py_XDECREF(made);
  return paths;
}

tenon_runtime *runtime_get(void) {
  if (binding.runtime) {
    return binding.runtime;
  }
  PyObject *paths = prepare();
  if (!paths) {
    return NULL;
  }
  /* Python code ran, so another thread may have got here first. */
  const tenon_status status = binding.runtime ? TENON_OK : create_runtime(paths);
  Py_DECREF(paths);
  return status ? raise_status(status) : binding.runtime;
}

void runtime_shut_down(void) {
  /* A daemon thread that is still inside a call needs the runtime until the process ends. */
  if (binding.detached_calls == 0) {
    tenon_runtime_release(binding.runtime);
  }
  memset(&binding, 0, sizeof binding);
}

static tenon_device *open_device(const char *name) {
  if (!runtime_get()) {
    return NULL;
  }
  tenon_device *device = NULL;
  PyThreadState *thread = runtime_detach();
  const tenon_status status = tenon_device_get(binding.runtime, name, &device);
  runtime_attach(thread);
  return status ? raise_status(status) : device;
}

tenon_device *runtime_cpu(void) {
  if (!binding.cpu) {
    binding.cpu = open_device("cpu");
  }
  return binding.cpu;
}

tenon_device *runtime_device(PyObject *name) {
  const char *text = text_from_python(name);
  return text ? open_device(text) : NULL;
}

tenon_device *runtime_default_device(bool *out_chosen) {
  PyObject *capsule = NULL;
  if (PyContextVar_Get(binding.chosen_device, NULL, &capsule) < 0) {
    return NULL;
  }
  *out_chosen = capsule != NULL;
  if (capsule) {
    tenon_device *device = PyCapsule_GetPointer(capsule, DEVICE_CAPSULE);
    Py_DECREF(capsule);
    return device;
  }
  if (!binding.selected) {
    binding.selected = open_device(NULL);
  }
  return binding.selected;
}

static PyObject *py_open_device(PyObject *module, PyObject *name) {
  (void)module;
  tenon_device *device = runtime_device(name);
  return run_deferred(device ? Py_BuildValue("NN", PyCapsule_New(device, DEVICE_CAPSULE, NULL),
                                             text_to_python(tenon_device_name(device)))
                             : NULL);
}

static PyObject *py_current_device(PyObject *module, PyObject *unused) {
  (void)module;
  (void)unused;
  bool chosen = false;
  tenon_device *device = runtime_default_device(&chosen);
  return run_deferred(device ? text_to_python(tenon_device_name(device)) : NULL);
}

static PyObject *none_or_error(tenon_status status) {
  return run_deferred(status ? raise_status(status) : Py_BuildValue(""));
}

static PyObject *py_set(PyObject *module, PyObject *args) {
  (void)module;
  const char *name = NULL;
  const char *value = NULL;
  if (!PyArg_ParseTuple(args, "sz", &name, &value) || !runtime_get()) {
    return run_deferred(NULL);
  }
  binding.selected = NULL;
  return none_or_error(tenon_runtime_set(binding.runtime, name, value));
}

static PyObject *py_synchronize(PyObject *module, PyObject *args) {
  (void)module;
  PyObject *name = NULL;
  double seconds = INFINITY;
  if (!PyArg_ParseTuple(args, "O|d", &name, &seconds)) {
    return NULL;
  }
  tenon_device *device = NULL;
  if (name != Py_None) {
    device = runtime_device(name);
    if (!device) {
      return run_deferred(NULL);
    }
  } else if (!binding.runtime) {
    Py_RETURN_NONE;
  }
  PyThreadState *thread = runtime_detach();
  const tenon_status status =
      device ? tenon_device_wait_for(device, seconds) : tenon_runtime_wait(binding.runtime);
  runtime_attach(thread);
  return none_or_error(status);
}

static PyObject *py_memory(PyObject *module, PyObject *name) {
  (void)module;
  tenon_device *device = runtime_device(name);
  tenon_memory_stats stats = {.struct_size = sizeof stats};
  if (!device || tenon_device_memory(device, &stats) != TENON_OK) {
    return run_deferred(NULL);
  }
  return run_deferred(Py_BuildValue("{sKsKsKsK}", "used_bytes",
                                    (unsigned long long)stats.used_bytes, "cached_bytes",
                                    (unsigned long long)stats.cached_bytes, "deferred_bytes",
                                    (unsigned long long)stats.deferred_bytes, "peak_bytes",
                                    (unsigned long long)stats.peak_bytes));
}

static PyObject *py_trim(PyObject *module, PyObject *name) {
  (void)module;
  tenon_device *device = runtime_device(name);
  if (!device) {
    return run_deferred(NULL);
  }
  PyThreadState *thread = runtime_detach();
  tenon_device_trim(device);
  runtime_attach(thread);
  return none_or_error(TENON_OK);
}

/* Takes over `item`, and drops the list if anything failed. */
static void append(PyObject **list, PyObject *item) {
  if (!item || PyList_Append(*list, item) < 0) {
    Py_CLEAR(*list);
  }
  Py_XDECREF(item);
}

static PyObject *py_backends(PyObject *module, PyObject *unused) {
  (void)module;
  (void)unused;
  PyObject *list = runtime_get() ? PyList_New(0) : NULL;
  for (size_t i = 0; list && tenon_backend_at(binding.runtime, i); i++) {
    append(&list, text_to_python(tenon_backend_at(binding.runtime, i)->name));
  }
  return run_deferred(list);
}

static PyObject *py_devices(PyObject *module, PyObject *name) {
  (void)module;
  const char *backend = runtime_get() ? text_from_python(name) : NULL;
  if (!backend) {
    return run_deferred(NULL);
  }
  int32_t count = 0;
  PyThreadState *thread = runtime_detach();
  tenon_status status = tenon_backend_count_devices(binding.runtime, backend, &count);
  runtime_attach(thread);
  PyObject *list = status ? raise_status(status) : PyList_New(0);
  for (int32_t i = 0; list && i < count; i++) {
    tenon_device_info info = {.struct_size = sizeof info};
    status = tenon_backend_describe_device(binding.runtime, backend, i, &info);
    append(&list, status
                      ? raise_status(status)
                      : Py_BuildValue("NNK", text_to_python(info.name), text_to_python(info.detail),
                                      (unsigned long long)info.memory_bytes));
  }
  return run_deferred(list);
}

static PyObject *py_kernel_dtypes(PyObject *module, PyObject *args) {
  (void)module;
  const char *backend = NULL;
  const char *name = NULL;
  if (!PyArg_ParseTuple(args, "ss", &backend, &name) || !runtime_get()) {
    return run_deferred(NULL);
  }
  const tenon_op *op = NULL;
  const tenon_status status = tenon_op_find(binding.runtime, name, &op);
  PyObject *list = status ? raise_status(status) : PyList_New(0);
  for (size_t i = 0; list && tenon_dtype_at(i); i++) {
    if (tenon_backend_kernel(op, backend, tenon_dtype_at(i))) {
      append(&list, text_to_python(tenon_dtype_name(tenon_dtype_at(i))));
    }
  }
  return run_deferred(list);
}

static PyObject *py_fallbacks(PyObject *module, PyObject *unused) {
  (void)module;
  (void)unused;
  PyObject *list = PyList_New(0);
  tenon_fallback record = {.struct_size = sizeof record};
  for (size_t i = 0; list && binding.runtime && tenon_fallback_at(binding.runtime, i, &record);
       i++) {
    append(&list, Py_BuildValue("sNzKN", record.backend, text_to_python(record.op),
                                tenon_dtype_name(record.dtype), (unsigned long long)record.count,
                                text_to_python(record.reason)));
  }
  return list;
}

static PyObject *py_op_names(PyObject *module, PyObject *only_built_in) {
  (void)module;
  PyObject *list = runtime_get() ? PyList_New(0) : NULL;
  for (size_t i = 0; list && tenon_op_at(binding.runtime, i); i++) {
    const tenon_op *op = tenon_op_at(binding.runtime, i);
    if (only_built_in != Py_True || !tenon_op_plugin(op)) {
      append(&list, text_to_python(tenon_op_schema(op)->name));
    }
  }
  return run_deferred(list);
}

static PyObject *py_runtime_address(PyObject *module, PyObject *unused) {
  (void)module;
  (void)unused;
  return run_deferred(runtime_get() ? PyLong_FromVoidPtr(binding.runtime) : NULL);
}

/* These two pass a tensor to an adapter, and take one over from it. */
static PyObject *py_tensor_address(PyObject *module, PyObject *args) {
  (void)module;
  tensor_object *object;
  return PyArg_ParseTuple(args, "O!", &tensor_type, &object) ? PyLong_FromVoidPtr(object->tensor)
                                                             : NULL;
}

static PyObject *py_tensor_at(PyObject *module, PyObject *address) {
  (void)module;
  return tensor_to_python(PyLong_AsVoidPtr(address));
}

static PyObject *py_begin_exit(PyObject *module, PyObject *unused) {
  (void)module;
  (void)unused;
  stop_deferring();
  Py_RETURN_NONE;
}

PyMethodDef runtime_functions[] = {
    {"open_device", py_open_device, METH_O, NULL},
    {"current_device", py_current_device, METH_NOARGS,
     "current_device()\n--\n\nThe device that a call on host arrays runs on, such as 'cpu:0'."},
    {"set", py_set, METH_VARARGS, NULL},
    {"synchronize", py_synchronize, METH_VARARGS, NULL},
    {"memory", py_memory, METH_O, NULL},
    {"trim", py_trim, METH_O, NULL},
    {"backends", py_backends, METH_NOARGS, NULL},
    {"devices", py_devices, METH_O, NULL},
    {"kernel_dtypes", py_kernel_dtypes, METH_VARARGS, NULL},
    {"fallbacks", py_fallbacks, METH_NOARGS, NULL},
    {"op_names", py_op_names, METH_O, NULL},
    {"describe_op", op_describe, METH_O, NULL},
    {"runtime_address", py_runtime_address, METH_NOARGS, NULL},
    {"tensor_address", py_tensor_address, METH_VARARGS, NULL},
    {"tensor_at", py_tensor_at, METH_O, NULL},
    {"begin_exit", py_begin_exit, METH_NOARGS, NULL},
    {"from_dlpack", (PyCFunction)(void (*)(void))tensor_from_dlpack, METH_VARARGS | METH_KEYWORDS,
     "from_dlpack(x, /, *, device=None, copy=None)\n--\n\n"
     "A Tensor over the memory of a NumPy array, a DLPack producer or a DLPack capsule.\n\n"
     "`device` moves the result. copy=True always copies, and copy=False fails where it would."},
    {NULL, NULL, 0, NULL},
};
