/* Python objects as tensors. An ordinary NumPy array comes through the buffer protocol, which costs
 * far less than DLPack's two calls; tenon._arrays first makes any other kind ordinary. */
#include "binding.h"

tenon_tensor *import_borrowed(tenon_buffer *buffer, borrowed_buffer *borrowed, int flags,
                              PyObject *producer) {
  buffer->struct_size = sizeof *buffer;
  buffer->release = defer_release;
  buffer->user_data = borrowed;
  tenon_tensor *tensor = NULL;
  const tenon_status status = tenon_tensor_wrap(binding.cpu, buffer, &tensor);
  if (status) {
    raise_status(status);
    defer_release(borrowed);
  } else if (flags & IMPORT_KEPT) {
    borrowed_keep(borrowed, tensor, producer);
  }
  return tensor;
}

/* 0 unless the elements are native ones of a dtype that Tenon has. */
static tenon_dtype dtype_of_view(const Py_buffer *view) {
  const char *format = view->format;
  if (format[0] == 'Z') {
    return format[1] == 'f' ? TENON_COMPLEX64 : format[1] == 'd' ? TENON_COMPLEX128 : 0;
  }
  if (format[0] == '\0' || format[1] != '\0') {
    return 0;
  }
  switch (format[0]) {
  case '?': return TENON_BOOL;
  case 'B': return TENON_UINT8;
  case 'H': return TENON_UINT16;
  case 'I':
  case 'L':
  case 'Q': return view->itemsize == 8 ? TENON_UINT64 : TENON_UINT32;
  case 'b': return TENON_INT8;
  case 'h': return TENON_INT16;
  case 'i':
  case 'l':
  case 'q': return view->itemsize == 8 ? TENON_INT64 : TENON_INT32;
  case 'e': return TENON_FLOAT16;
  case 'f': return TENON_FLOAT32;
  case 'd': return TENON_FLOAT64;
  default: return 0;
  }
}

static void release_view(borrowed_buffer *self) { PyBuffer_Release(&self->as.view); }

/* Gives NULL with no exception if the array is not ordinary. A `dtype` of 0 takes the array's. */
static tenon_tensor *import_ordinary(PyObject *array, tenon_dtype dtype, int flags) {
  borrowed_buffer *borrowed = borrowed_create();
  if (!borrowed) {
    return NULL;
  }
  Py_buffer *view = &borrowed->as.view;
  if (PyObject_GetBuffer(array, view, PyBUF_RECORDS_RO) < 0) {
    PyErr_Clear();
    PyMem_Free(borrowed);
    return NULL;
  }
  borrowed->release = release_view;
  int64_t shape[TENON_MAX_RANK];
  int64_t strides[TENON_MAX_RANK];
  tenon_buffer buffer = {.flags = view->readonly ? TENON_BUFFER_READ_ONLY : 0,
                         .dtype = dtype ? dtype : dtype_of_view(view),
                         .rank = view->ndim,
                         .shape = shape,
                         .strides = strides,
                         .data = view->buf};
  if (view->ndim > TENON_MAX_RANK) {
    defer_release(borrowed);
    return raise_invalid("its rank is %d, but the most is %d", buffer.rank, TENON_MAX_RANK);
  }
  /* Every element size is a power of two. */
  const size_t size = buffer.dtype ? (size_t)view->itemsize : 1;
  size_t misaligned = (uintptr_t)view->buf & ((size < 8 ? size : 8) - 1);
  for (int axis = 0; axis < view->ndim; axis++) {
    shape[axis] = view->shape[axis];
    strides[axis] = view->strides[axis] / (Py_ssize_t)size;
    misaligned |= shape[axis] > 1 ? (size_t)view->strides[axis] & (size - 1) : 0;
  }
  if (!buffer.dtype || misaligned) {
    defer_release(borrowed);
    return NULL;
  }
  return import_borrowed(&buffer, borrowed, flags, NULL);
}

static int note_write_back(PyObject **write_backs, PyObject *entry) {
  if (!*write_backs) {
    *write_backs = PyList_New(0);
  }
  return *write_backs ? PyList_Append(*write_backs, entry) : -1;
}

int import_note_write(tenon_tensor *tensor, PyObject **write_backs) {
  const borrowed_buffer *first = borrowed_find(tensor);
  return first && first->producer ? note_write_back(write_backs, first->producer) : 0;
}

int import_check_meaning(PyObject *object, bool writing) {
  if (Py_IS_TYPE(object, binding.ndarray)) {
    return 0;
  }
  PyObject *done = PyObject_CallMethod(binding.arrays, "check_meaning", "Oi", object, writing);
  Py_XDECREF(done);
  return done ? 0 : -1;
}

static tenon_tensor *import_adapted(PyObject *object, int flags, PyObject **write_backs) {
  PyObject *adapted =
      PyObject_CallMethod(binding.arrays, "adapt", "Oiii", object, flags & IMPORT_WRITABLE,
                          flags & IMPORT_NO_COPY, flags & IMPORT_ARRAY_ONLY);
  PyObject *array = NULL;
  PyObject *name = NULL;
  PyObject *write_back = NULL;
  tenon_dtype dtype = 0;
  tenon_tensor *tensor = NULL;
  if (adapted && PyArg_ParseTuple(adapted, "OUO", &array, &name, &write_back) &&
      dtype_from_python(name, &dtype) == 0 &&
      (write_back == Py_None || note_write_back(write_backs, write_back) == 0)) {
    tensor = import_ordinary(array, dtype, flags);
    if (!tensor && !PyErr_Occurred()) {
      raise_exchange("NumPy would not lend the memory of this %U array", name);
    }
  }
  Py_XDECREF(adapted);
  return tensor;
}

bool is_array(PyObject *object) {
  return !PyList_CheckExact(object) && !PyTuple_CheckExact(object) &&
         (PyObject_TypeCheck(object, binding.ndarray) || dlpack_is_producer(object));
}

tenon_tensor *import_tensor(PyObject *object, int flags, PyObject **write_backs) {
  const bool writing = flags & IMPORT_WRITABLE;
  if (Py_IS_TYPE(object, &tensor_type)) {
    tenon_tensor *tensor = ((tensor_object *)object)->tensor;
    return writing && import_note_write(tensor, write_backs) < 0 ? NULL
                                                                 : tenon_tensor_retain(tensor);
  }
  if (!runtime_cpu() || import_check_meaning(object, writing) < 0) {
    return NULL;
  }
  if (PyObject_TypeCheck(object, binding.ndarray)) {
    tenon_tensor *tensor = import_ordinary(object, 0, flags);
    if (tensor || PyErr_Occurred()) {
      return tensor;
    }
  } else if (dlpack_is_producer(object)) {
    return writing && note_write_back(write_backs, object) < 0 ? NULL
                                                               : dlpack_import(object, flags);
  }
  return import_adapted(object, flags, write_backs);
}
