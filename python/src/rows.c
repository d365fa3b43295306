/* tenon.SelectedRows. */
#include "binding.h"

static tenon_selected_rows *rows_of(PyObject *self) { return ((rows_object *)self)->rows; }

PyObject *rows_to_python(tenon_selected_rows *rows) {
  rows_object *self = PyObject_New(rows_object, &rows_type);
  if (!self) {
    tenon_selected_rows_release(rows);
    return NULL;
  }
  self->rows = rows;
  self->users = 0;
  return (PyObject *)self;
}

static void rows_dealloc(PyObject *self) {
  tenon_selected_rows_release(rows_of(self));
  PyObject_Free(self);
  release_deferred();
}

int rows_acquire(rows_object *self, bool writing) {
  if (self->users < 0 || (writing && self->users > 0)) {
    raise_invalid("this SelectedRows is in use by a call that has not returned");
    return -1;
  }
  self->users = writing ? -1 : self->users + 1;
  return 0;
}

void rows_let_go(rows_object *self) { self->users = self->users < 0 ? 0 : self->users - 1; }

/* A batch can touch more rows than a list may hold, so these do not pass through Python ints. */
static int borrow_rows(PyObject *object, Py_buffer *view) {
  PyObject *array =
      runtime_get() ? PyObject_CallMethod(binding.arrays, "as_rows", "(O)", object) : NULL;
  const int outcome = array ? PyObject_GetBuffer(array, view, PyBUF_CONTIG_RO) : -1;
  Py_XDECREF(array);
  if (outcome < 0) {
    blame_argument("SelectedRows", "rows", -1);
  }
  return outcome;
}

static tenon_ints ints_in(const Py_buffer *view) {
  return (tenon_ints){view->buf, view->len / (Py_ssize_t)sizeof(int64_t)};
}

static int read_height(PyObject *object, int64_t *out_height) {
  const int outcome = int_from_python(object, out_height);
  if (outcome < 0) {
    blame_argument("SelectedRows", "height", -1);
  }
  return outcome;
}

static PyObject *make_rows(tenon_ints rows, int64_t height, tenon_tensor *value) {
  tenon_selected_rows *made = NULL;
  const tenon_status status = tenon_selected_rows_create(rows, height, value, &made);
  return status ? raise_status(status) : rows_to_python(made);
}

static PyObject *rows_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
  (void)type;
  static char *names[] = {"rows", "height", "value", NULL};
  PyObject *given[3];
  int64_t height = 0;
  Py_buffer view;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "OOO:SelectedRows", names, &given[0], &given[1],
                                   &given[2]) ||
      read_height(given[1], &height) < 0 || borrow_rows(given[0], &view) < 0) {
    return run_deferred(NULL);
  }
  tenon_tensor *value = import_tensor(given[2], IMPORT_KEPT, NULL);
  if (!value) {
    blame_argument("SelectedRows", "value", -1);
  }
  PyObject *self = value ? make_rows(ints_in(&view), height, value) : NULL;
  tenon_tensor_release(value);
  PyBuffer_Release(&view);
  return run_deferred(self);
}

static PyObject *get_rows(PyObject *self, void *unused) {
  (void)unused;
  if (rows_acquire((rows_object *)self, false) < 0) {
    return NULL;
  }
  const tenon_ints rows = tenon_selected_rows_rows(rows_of(self));
  PyObject *bytes =
      PyBytes_FromStringAndSize((const char *)rows.items, rows.count * (Py_ssize_t)sizeof(int64_t));
  rows_let_go((rows_object *)self);
  return PyObject_CallMethod(binding.arrays, "rows_from_bytes", "N", bytes);
}

static PyObject *get_height(PyObject *self, void *unused) {
  (void)unused;
  return PyLong_FromLongLong(tenon_selected_rows_height(rows_of(self)));
}

static PyObject *get_value(PyObject *self, void *unused) {
  (void)unused;
  if (rows_acquire((rows_object *)self, false) < 0) {
    return NULL;
  }
  tenon_tensor *value = tenon_tensor_retain(tenon_selected_rows_value(rows_of(self)));
  rows_let_go((rows_object *)self);
  return tensor_to_python(value);
}

static int refuse_deletion(void) {
  PyErr_SetString(PyExc_AttributeError, "a SelectedRows always has rows and a height");
  return -1;
}

static int end_change(PyObject *self, tenon_status status) {
  rows_let_go((rows_object *)self);
  if (status) {
    raise_status(status);
  }
  return status ? -1 : 0;
}

static int set_rows(PyObject *self, PyObject *object, void *unused) {
  (void)unused;
  Py_buffer view;
  if (!object) {
    return refuse_deletion();
  }
  if (borrow_rows(object, &view) < 0) {
    return -1;
  }
  int outcome = rows_acquire((rows_object *)self, true);
  if (outcome == 0) {
    outcome = end_change(self, tenon_selected_rows_set_rows(rows_of(self), ints_in(&view)));
  }
  PyBuffer_Release(&view);
  return outcome;
}

static int set_height(PyObject *self, PyObject *object, void *unused) {
  (void)unused;
  int64_t height = 0;
  if (!object) {
    return refuse_deletion();
  }
  if (read_height(object, &height) < 0 || rows_acquire((rows_object *)self, true) < 0) {
    return -1;
  }
  return end_change(self, tenon_selected_rows_set_height(rows_of(self), height));
}

static PyObject *rows_reduce(PyObject *self, PyObject *unused) {
  (void)unused;
  return Py_BuildValue("O(NNN)", &rows_type, get_rows(self, NULL), get_height(self, NULL),
                       get_value(self, NULL));
}

static PyObject *rows_repr(PyObject *self) {
  return PyObject_CallMethod(binding.arrays, "describe_rows", "O", self);
}

static PyMethodDef methods[] = {
    {"__reduce__", rows_reduce, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef properties[] = {
    {"rows", get_rows, set_rows, "A read-only int64 copy of the rows. Assign to change them.",
     NULL},
    {"height", get_height, set_height, "The number of rows in the whole table.", NULL},
    {"value", get_value, NULL, "The Tensor whose row k belongs at rows[k].", NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

PyTypeObject rows_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "tenon.SelectedRows",
    .tp_doc = "SelectedRows(rows, height, value)\n--\n\n"
              "Some rows of a table of `height` rows: value[k] belongs at row rows[k].\n\n"
              "Rows may repeat, in any order. They are copied; `value` is not.",
    .tp_basicsize = sizeof(rows_object),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = rows_new,
    .tp_dealloc = rows_dealloc,
    .tp_repr = rows_repr,
    .tp_methods = methods,
    .tp_getset = properties,
};
