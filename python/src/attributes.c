/* Python objects as the arguments that are not tensors. */
#include "binding.h"

#include <math.h>

/* Clears the current error if it only says that the object is of another kind. */
static bool was_type_error(void) {
  if (!PyErr_ExceptionMatches(PyExc_TypeError)) {
    return false;
  }
  PyErr_Clear();
  return true;
}

static int refuse(const char *expected, PyObject *object) {
  raise_type("expected %s, got %s", expected, Py_TYPE(object)->tp_name);
  return -1;
}

/* An array of one element passes for a number. */
static int check_number(PyObject *object) {
  if (PyLong_Check(object)) {
    return 0;
  }
  return !runtime_get() ? -1 : is_array(object) ? import_check_meaning(object, false) : 0;
}

int int_from_python(PyObject *object, int64_t *out_value) {
  if (check_number(object) < 0) {
    return -1;
  }
  PyObject *integer = PyNumber_Index(object);
  if (!integer) {
    return was_type_error() ? refuse("an integer", object) : -1;
  }
  int overflow = 0;
  *out_value = PyLong_AsLongLongAndOverflow(integer, &overflow);
  if (overflow) {
    raise_invalid("%S does not fit in int64", integer);
  }
  Py_DECREF(integer);
  return overflow ? -1 : 0;
}

PyObject *items_from_python(PyObject *object, const char *expected) {
  if (!PySequence_Check(object) || PyUnicode_Check(object) || PyBytes_Check(object)) {
    refuse(expected, object);
    return NULL;
  }
  const Py_ssize_t count = PySequence_Size(object);
  if (count > TENON_MAX_LIST) {
    return raise_invalid("it has %zd entries, but a list may have at most %d", count,
                         TENON_MAX_LIST);
  }
  return count < 0 ? NULL : PySequence_Tuple(object);
}

int ints_from_python(PyObject *object, tenon_ints *out_ints) {
  PyObject *items = NULL;
  if (PyIndex_Check(object) && !PySequence_Check(object)) {
    items = PyTuple_Pack(1, object);
  } else if (Py_IS_TYPE(object, &tensor_type)) {
    PyObject *array = PyObject_CallMethod(object, "numpy", NULL);
    items = array ? items_from_python(array, "a list of integers") : NULL;
    Py_XDECREF(array);
  } else {
    items = items_from_python(object, "a list of integers");
  }
  if (!items) {
    return -1;
  }
  const Py_ssize_t count = PyTuple_GET_SIZE(items);
  int64_t *values = PyMem_New(int64_t, (size_t)count);
  int outcome = 0;
  if (!values) {
    PyErr_NoMemory();
    outcome = -1;
  }
  for (Py_ssize_t i = 0; outcome == 0 && i < count; i++) {
    outcome = int_from_python(PyTuple_GET_ITEM(items, i), &values[i]);
  }
  Py_DECREF(items);
  if (outcome < 0) {
    PyMem_Free(values);
    return -1;
  }
  *out_ints = (tenon_ints){values, count};
  return 0;
}

PyObject *ints_to_python(const int64_t *items, int64_t count) {
  PyObject *tuple = PyTuple_New(count);
  for (int64_t i = 0; tuple && i < count; i++) {
    PyObject *item = PyLong_FromLongLong(items[i]);
    if (item) {
      PyTuple_SET_ITEM(tuple, i, item);
    } else {
      Py_CLEAR(tuple);
    }
  }
  return tuple;
}

/* An integer past int64 travels as a double, which no integer dtype then accepts. */
static int scalar_from_integer(PyObject *integer, tenon_scalar *out_scalar) {
  int overflow = 0;
  const int64_t exact = PyLong_AsLongLongAndOverflow(integer, &overflow);
  if (!overflow) {
    *out_scalar = tenon_scalar_int(exact);
    return 0;
  }
  const uint64_t large = PyLong_AsUnsignedLongLong(integer);
  if (!PyErr_Occurred()) {
    *out_scalar = (tenon_scalar){TENON_UINT64, .as.int64 = (int64_t)large};
    return 0;
  }
  PyErr_Clear();
  double rounded = PyLong_AsDouble(integer);
  if (PyErr_Occurred()) {
    PyErr_Clear();
    rounded = overflow * (double)INFINITY;
  }
  if (rounded == (double)INT64_MIN) {
    raise_invalid("%S does not fit in int64; pass a float to have it rounded", integer);
    return -1;
  }
  *out_scalar = tenon_scalar_float(rounded);
  return 0;
}

int scalar_from_python(PyObject *object, tenon_scalar *out_scalar) {
  if (PyFloat_Check(object)) {
    *out_scalar = tenon_scalar_float(PyFloat_AS_DOUBLE(object));
    return 0;
  }
  if (Py_IS_TYPE(object, &tensor_type)) { /* complex() would round a large integer */
    PyObject *item = tensor_item(object);
    const int outcome = item ? scalar_from_python(item, out_scalar) : -1;
    Py_XDECREF(item);
    return outcome;
  }
  if (check_number(object) < 0) {
    return -1;
  }
  /* Older NumPy lets its bool pass as an index, but warns. */
  if (PyIndex_Check(object) && strncmp(Py_TYPE(object)->tp_name, "numpy.bool", 10) != 0) {
    PyObject *integer = PyNumber_Index(object);
    if (integer) {
      const int outcome = scalar_from_integer(integer, out_scalar);
      Py_DECREF(integer);
      return outcome;
    }
    if (!was_type_error()) {
      return -1;
    }
  }
  const Py_complex value = PyComplex_AsCComplex(object);
  if (PyErr_Occurred()) {
    return was_type_error() ? refuse("a number", object) : -1;
  }
  *out_scalar = value.imag == 0 && !signbit(value.imag)
                    ? tenon_scalar_float(value.real)
                    : tenon_scalar_complex(value.real, value.imag);
  return 0;
}

int dtype_from_python(PyObject *object, tenon_dtype *out_dtype) {
  PyObject *name = PyUnicode_Check(object)
                       ? Py_BuildValue("O", object)
                       : PyObject_CallMethod(binding.arrays, "dtype_name", "(O)", object);
  const char *text = name ? text_from_python(name) : NULL;
  const tenon_status status = text ? tenon_dtype_parse(text, out_dtype) : TENON_OK;
  if (status) {
    raise_status(status);
  }
  Py_XDECREF(name);
  return text && !status ? 0 : -1;
}
