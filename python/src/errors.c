/* Statuses as exceptions, and text in both directions. The classes are in tenon._errors. */
#include "binding.h"

static PyObject *errors;

int errors_init(void) {
  errors = PyImport_ImportModule("tenon._errors");
  return errors ? 0 : -1;
}

PyObject *text_to_python(const char *text) {
  if (!text) {
    Py_RETURN_NONE;
  }
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

const char *text_from_python(PyObject *object) {
  if (!PyUnicode_Check(object)) {
    return raise_type("expected a str, got %s", Py_TYPE(object)->tp_name);
  }
  Py_ssize_t length = 0;
  const char *text = PyUnicode_AsUTF8AndSize(object, &length);
  if (text && strlen(text) != (size_t)length) {
    return raise_invalid("%R holds a NUL character", object);
  }
  return text;
}

static void raise_made(PyObject *error) {
  if (error) {
    PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_DECREF(error);
  }
}

void *raise_status(tenon_status status) {
  if (status == TENON_INTERRUPTED && PyErr_Occurred()) {
    return NULL;
  }
  PyObject *message = text_to_python(tenon_last_error());
  raise_made(PyObject_CallMethod(errors, "from_status", "iN", (int)status, message));
  return NULL;
}

static void raise_named(const char *name, const char *format, va_list values) {
  PyObject *type = PyObject_GetAttrString(errors, name);
  if (type) {
    PyErr_FormatV(type, format, values);
    Py_DECREF(type);
  }
}

#define DEFINE_RAISE(function, name)                                                               \
  void *function(const char *format, ...) {                                                        \
    va_list values;                                                                                \
    va_start(values, format);                                                                      \
    raise_named(name, format, values);                                                             \
    va_end(values);                                                                                \
    return NULL;                                                                                   \
  }

DEFINE_RAISE(raise_invalid, "InvalidArgumentError")
DEFINE_RAISE(raise_type, "ArgumentTypeError")
DEFINE_RAISE(raise_exchange, "ExchangeError")

void blame_argument(const char *op, const char *name, Py_ssize_t index) {
  PyObject *type = NULL;
  PyObject *error = NULL;
  PyObject *traceback = NULL;
  PyErr_Fetch(&type, &error, &traceback);
  PyErr_NormalizeException(&type, &error, &traceback);
  if (traceback) {
    PyException_SetTraceback(error, traceback);
  }
  raise_made(PyObject_CallMethod(errors, "blame", "Ossn", error, op, name, index));
  Py_XDECREF(type);
  Py_XDECREF(error);
  Py_XDECREF(traceback);
}
