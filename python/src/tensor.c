/* tenon.Tensor. */
#include "binding.h"

#include <unwind.h>

static tenon_tensor *tensor_of(PyObject *self) { return ((tensor_object *)self)->tensor; }

PyObject *tensor_to_python(tenon_tensor *tensor) {
  tensor_object *self = tensor ? PyObject_New(tensor_object, &tensor_type) : NULL;
  if (!self) {
    tenon_tensor_release(tensor);
    return NULL;
  }
  self->tensor = tensor;
  self->as_bits = false;
  return (PyObject *)self;
}

static void tensor_dealloc(PyObject *self) {
  tenon_tensor_release(tensor_of(self));
  PyObject_Free(self);
  release_deferred();
}

tenon_tensor *tensor_move(tenon_tensor *tensor, tenon_device *device, bool fresh) {
  tenon_tensor *moved = NULL;
  PyThreadState *thread = runtime_detach();
  tenon_status status =
      fresh ? tenon_tensor_create(device, tenon_tensor_dtype(tensor), tenon_tensor_rank(tensor),
                                  tenon_tensor_shape(tensor), &moved)
            : tenon_tensor_to(tensor, device, &moved);
  if (fresh && !status) {
    status = tenon_tensor_copy(moved, tensor);
  }
  runtime_attach(thread);
  if (status) {
    raise_status(status);
    tenon_tensor_release(moved);
    return NULL;
  }
  return moved;
}

int tensor_address(tenon_tensor *tensor, void **out_address) {
  const tenon_status status = tenon_tensor_data(tensor, out_address);
  if (status) {
    raise_status(status);
    return -1;
  }
  borrowed_buffer *first = borrowed_find(tensor);
  if (first) {
    first->exported = true;
  }
  return 0;
}

PyObject *tensor_from_dlpack(PyObject *module, PyObject *args, PyObject *keywords) {
  (void)module;
  static char *names[] = {"", "device", "copy", NULL};
  PyObject *object = NULL;
  PyObject *name = Py_None;
  PyObject *copy = Py_None;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|$OO:from_dlpack", names, &object, &name,
                                   &copy)) {
    return NULL;
  }
  const int always_copy = PyObject_IsTrue(copy);
  const bool never_copy = !always_copy && copy != Py_None;
  const int flags = IMPORT_ARRAY_ONLY | IMPORT_KEPT | (never_copy ? IMPORT_NO_COPY : 0);
  tenon_tensor *tensor = always_copy < 0 ? NULL : import_tensor(object, flags, NULL);
  if (!tensor) {
    blame_argument("from_dlpack", "x", -1);
    return run_deferred(NULL);
  }
  tenon_device *current = tenon_tensor_device(tensor);
  tenon_device *device = name == Py_None ? current : runtime_device(name);
  tenon_tensor *result = NULL;
  if (device == current && !always_copy) {
    result = tenon_tensor_retain(tensor);
  } else if (device && never_copy) {
    raise_exchange("from_dlpack: copy is False, but x is not on %s", tenon_device_name(device));
  } else if (device) {
    result = tensor_move(tensor, device, true);
  }
  tenon_tensor_release(tensor);
  return run_deferred(tensor_to_python(result));
}

/* ---- The buffer protocol ---- */

static const char *buffer_format(tenon_dtype dtype) {
  switch (dtype) {
  case TENON_BOOL: return "?";
  case TENON_UINT8: return "B";
  case TENON_UINT16: return "H";
  case TENON_UINT32: return "I";
  case TENON_UINT64: return sizeof(long) == 8 ? "L" : "Q";
  case TENON_INT8: return "b";
  case TENON_INT16: return "h";
  case TENON_INT32: return "i";
  case TENON_INT64: return sizeof(long) == 8 ? "l" : "q";
  case TENON_FLOAT16: return "e";
  case TENON_FLOAT32: return "f";
  case TENON_FLOAT64: return "d";
  case TENON_COMPLEX64: return "Zf";
  case TENON_COMPLEX128: return "Zd";
  default: return NULL;
  }
}

static bool has_order(const Py_buffer *view, int flags) {
  const bool rows = (flags & PyBUF_STRIDES) != PyBUF_STRIDES ||
                    (flags & PyBUF_C_CONTIGUOUS) == PyBUF_C_CONTIGUOUS;
  return (!rows || PyBuffer_IsContiguous(view, 'C')) &&
         ((flags & PyBUF_F_CONTIGUOUS) != PyBUF_F_CONTIGUOUS || PyBuffer_IsContiguous(view, 'F')) &&
         ((flags & PyBUF_ANY_CONTIGUOUS) != PyBUF_ANY_CONTIGUOUS ||
          PyBuffer_IsContiguous(view, 'A'));
}

static _Unwind_Reason_Code clear_if_running(struct _Unwind_Context *frame, void *address) {
  uintptr_t *function = address;
  *function = _Unwind_GetRegionStart(frame) == *function ? 0 : *function;
  return *function ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* torch.asarray prefers a buffer to DLPack, asks for no format, and takes the bytes for float32.
 * It has no hook, and torch.frombuffer, readinto and hashlib make the very same requests and are
 * right to. So only the stack tells. */
static bool is_inside_torch_asarray(void) {
  PyObject *torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  PyObject *asarray = torch && PyModule_Check(torch)
                          ? PyDict_GetItemString(PyModule_GetDict(torch), "asarray")
                          : NULL;
  if (!asarray || !PyCFunction_Check(asarray)) {
    return false;
  }
  uintptr_t function = (uintptr_t)PyCFunction_GET_FUNCTION(asarray);
  _Unwind_Backtrace(clear_if_running, &function);
  return !function;
}

static int tensor_get_buffer(PyObject *self, Py_buffer *view, int flags) {
  /* Given a NULL address, NumPy would allocate memory of its own. */
  static _Alignas(16) char nothing[16];
  tenon_tensor *tensor = tensor_of(self);
  const Py_ssize_t size = (Py_ssize_t)tenon_dtype_size(tenon_tensor_dtype(tensor));
  const char *bits = size == 1 ? "B" : "H";
  const char *format =
      ((tensor_object *)self)->as_bits ? bits : buffer_format(tenon_tensor_dtype(tensor));
  void *address = NULL;
  view->obj = NULL;
  if (!runtime_cpu()) {
    return -1;
  }
  if (!format || tenon_tensor_device(tensor) != binding.cpu) {
    raise_exchange("a %s tensor on %s has no buffer: call .numpy()",
                   tenon_dtype_name(tenon_tensor_dtype(tensor)),
                   tenon_device_name(tenon_tensor_device(tensor)));
    return -1;
  }
  if (!(flags & PyBUF_FORMAT) && is_inside_torch_asarray()) {
    PyErr_Clear(); /* it asks a second time, with the first refusal still set */
    raise_exchange("torch.asarray would lose the dtype and the shape: call torch.from_dlpack");
    return -1;
  }
  if (tensor_address(tensor, &address) < 0) {
    return -1;
  }
  const int32_t rank = tenon_tensor_rank(tensor);
  Py_ssize_t *layout = PyMem_New(Py_ssize_t, 2 * TENON_MAX_RANK);
  if (!layout) {
    PyErr_NoMemory();
    return -1;
  }
  for (int32_t axis = 0; axis < rank; axis++) {
    layout[axis] = tenon_tensor_shape(tensor)[axis];
    layout[rank + axis] = (Py_ssize_t)((size_t)tenon_tensor_strides(tensor)[axis] * (size_t)size);
  }
  *view = (Py_buffer){.buf = address ? address : nothing,
                      .len = (Py_ssize_t)tenon_tensor_bytes(tensor),
                      .itemsize = size,
                      .readonly = tenon_tensor_is_read_only(tensor),
                      .ndim = rank,
                      .format = flags & PyBUF_FORMAT ? (char *)format : NULL,
                      .shape = rank ? layout : NULL,
                      .strides = rank ? layout + rank : NULL,
                      .internal = layout};
  if (((flags & PyBUF_WRITABLE) && view->readonly) || !has_order(view, flags)) {
    PyMem_Free(layout);
    raise_exchange("the tensor is read-only, or not contiguous in the order asked for");
    return -1;
  }
  if ((flags & PyBUF_STRIDES) != PyBUF_STRIDES) {
    view->strides = NULL;
  }
  if (!(flags & PyBUF_ND)) {
    view->ndim = 1;
    view->shape = NULL;
  }
  Py_INCREF(self);
  view->obj = self;
  return 0;
}

static void tensor_release_buffer(PyObject *self, Py_buffer *view) {
  (void)self;
  PyMem_Free(view->internal);
}

/* ---- Methods ---- */

static PyObject *tensor_numpy(PyObject *self, PyObject *unused) {
  (void)unused;
  tenon_tensor *tensor = tensor_of(self);
  if (!runtime_cpu()) {
    return NULL;
  }
  PyObject *host = tensor_to_python(tenon_tensor_device(tensor) == binding.cpu
                                        ? tenon_tensor_retain(tensor)
                                        : tensor_move(tensor, binding.cpu, false));
  if (!host) {
    return run_deferred(NULL);
  }
  const tenon_dtype dtype = tenon_tensor_dtype(tensor);
  const bool as_bits = !buffer_format(dtype);
  ((tensor_object *)host)->as_bits = as_bits;
  PyObject *array =
      PyObject_CallMethod(binding.arrays, "to_numpy", "Nz", PyMemoryView_FromObject(host),
                          as_bits ? tenon_dtype_name(dtype) : NULL);
  Py_DECREF(host);
  return run_deferred(array);
}

static PyObject *tensor_array(PyObject *self, PyObject *args, PyObject *keywords) {
  static char *names[] = {"dtype", "copy", NULL};
  PyObject *dtype = Py_None;
  PyObject *copy = Py_None;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OO:__array__", names, &dtype, &copy) ||
      !runtime_cpu()) {
    return NULL;
  }
  return PyObject_CallMethod(binding.arrays, "as_array", "OOOi", self, dtype, copy,
                             tenon_tensor_device(tensor_of(self)) == binding.cpu);
}

static PyObject *tensor_to(PyObject *self, PyObject *args, PyObject *keywords) {
  static char *names[] = {"backend", NULL};
  PyObject *name = NULL;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "O:to", names, &name)) {
    return NULL;
  }
  tenon_device *device = runtime_device(name);
  return run_deferred(device ? tensor_to_python(tensor_move(tensor_of(self), device, false))
                             : NULL);
}

static PyObject *tensor_reduce(PyObject *self, PyObject *unused) {
  (void)unused;
  return Py_BuildValue("N(NN)", PyObject_GetAttrString(binding.arrays, "restore_tensor"),
                       tensor_numpy(self, NULL), PyObject_GetAttrString(self, "device"));
}

static PyObject *tensor_repr(PyObject *self) {
  return PyObject_CallMethod(binding.arrays, "describe_tensor", "Os", self,
                             tenon_dtype_name(tenon_tensor_dtype(tensor_of(self))));
}

PyObject *tensor_item(PyObject *self) {
  return PyObject_CallMethod(binding.arrays, "only_item", "O", self);
}

/* Without these, int() and float() would parse the buffer as text, and NumPy calls them for the
 * tensors of rank 0 in a list. */
static PyObject *tensor_as_number(PyObject *self, PyTypeObject *kind) {
  return PyObject_CallFunction((PyObject *)kind, "N", tensor_item(self));
}

static PyObject *tensor_int(PyObject *self) { return tensor_as_number(self, &PyLong_Type); }
static PyObject *tensor_float(PyObject *self) { return tensor_as_number(self, &PyFloat_Type); }

static PyObject *tensor_complex(PyObject *self, PyObject *unused) {
  (void)unused;
  return tensor_as_number(self, &PyComplex_Type);
}

static int tensor_bool(PyObject *self) {
  if (tenon_tensor_count(tensor_of(self)) != 1) {
    return 1;
  }
  PyObject *truth = tensor_as_number(self, &PyBool_Type);
  const int outcome = truth ? truth == Py_True : -1;
  Py_XDECREF(truth);
  return outcome;
}

static PyObject *tensor_shape(PyObject *self, void *unused) {
  (void)unused;
  return ints_to_python(tenon_tensor_shape(tensor_of(self)), tenon_tensor_rank(tensor_of(self)));
}

static PyObject *tensor_ndim(PyObject *self, void *unused) {
  (void)unused;
  return PyLong_FromLong(tenon_tensor_rank(tensor_of(self)));
}

static PyObject *tensor_size(PyObject *self, void *unused) {
  (void)unused;
  return PyLong_FromLongLong(tenon_tensor_count(tensor_of(self)));
}

static PyObject *tensor_dtype(PyObject *self, void *unused) {
  (void)unused;
  return PyObject_CallMethod(binding.arrays, "numpy_dtype", "s",
                             tenon_dtype_name(tenon_tensor_dtype(tensor_of(self))));
}

static PyObject *tensor_device(PyObject *self, void *unused) {
  (void)unused;
  return text_to_python(tenon_device_name(tenon_tensor_device(tensor_of(self))));
}

static PyMethodDef methods[] = {
    {"numpy", tensor_numpy, METH_NOARGS,
     "numpy($self)\n--\n\nThe elements as an array: the same memory on the CPU, else a copy."},
    {"to", (PyCFunction)(void (*)(void))tensor_to, METH_VARARGS | METH_KEYWORDS,
     "to($self, backend)\n--\n\n"
     "The elements, contiguous, on 'NAME' or 'NAME:INDEX'; no copy if they are that already."},
    {"__array__", (PyCFunction)(void (*)(void))tensor_array, METH_VARARGS | METH_KEYWORDS,
     "__array__($self, dtype=None, copy=None)\n--\n\n"},
    {"__dlpack__", (PyCFunction)(void (*)(void))dlpack_export, METH_VARARGS | METH_KEYWORDS,
     "__dlpack__($self, *, stream=None, max_version=None, dl_device=None, copy=None)\n--\n\n"},
    {"__dlpack_device__", dlpack_device, METH_NOARGS, "__dlpack_device__($self)\n--\n\n"},
    {"__complex__", tensor_complex, METH_NOARGS, NULL},
    {"__reduce__", tensor_reduce, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef properties[] = {
    {"shape", tensor_shape, NULL, "The extents, as a tuple.", NULL},
    {"ndim", tensor_ndim, NULL, "The rank.", NULL},
    {"size", tensor_size, NULL, "The number of elements.", NULL},
    {"dtype", tensor_dtype, NULL, "The NumPy dtype, which also compares equal to its name.", NULL},
    {"device", tensor_device, NULL, "Where the elements are, such as 'opencl:0'.", NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

static PyNumberMethods number_slots = {
    .nb_bool = tensor_bool, .nb_int = tensor_int, .nb_float = tensor_float};
static PyBufferProcs buffer_slots = {tensor_get_buffer, tensor_release_buffer};

PyTypeObject tensor_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "tenon.Tensor",
    .tp_doc = "Elements on one device. Ops and tenon.from_dlpack make them.",
    .tp_basicsize = sizeof(tensor_object),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = tensor_dealloc,
    .tp_repr = tensor_repr,
    .tp_as_number = &number_slots,
    .tp_as_buffer = &buffer_slots,
    .tp_methods = methods,
    .tp_getset = properties,
};
