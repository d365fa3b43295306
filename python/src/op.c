/* The callables of tenon.ops, and their schemas as Python data. tenon._ops gives each its name,
 * signature and help text. */
#include "binding.h"

static const tenon_op *find_op(PyObject *name) {
  const char *text = runtime_get() ? text_from_python(name) : NULL;
  const tenon_op *op = NULL;
  const tenon_status status = text ? tenon_op_find(binding.runtime, text, &op) : TENON_OK;
  return status ? raise_status(status) : op;
}

static PyObject *describe_params(const tenon_param *const *params, int32_t count) {
  PyObject *tuple = PyTuple_New(count);
  for (int32_t i = 0; tuple && i < count; i++) {
    const tenon_param *param = params[i];
    PyObject *item = Py_BuildValue("siINNNz", param->name, param->kind, param->flags,
                                   text_to_python(param->doc), text_to_python(param->default_text),
                                   text_to_python(param->choices), param->in_place);
    if (item) {
      PyTuple_SET_ITEM(tuple, i, item);
    } else {
      Py_CLEAR(tuple);
    }
  }
  return tuple;
}

PyObject *op_describe(PyObject *module, PyObject *name) {
  (void)module;
  const tenon_op *op = find_op(name);
  if (!op) {
    return run_deferred(NULL);
  }
  const tenon_schema *schema = tenon_op_schema(op);
  return run_deferred(Py_BuildValue("sNNNN", schema->name, text_to_python(schema->doc),
                                    text_to_python(schema->dtypes),
                                    describe_params(schema->arguments, schema->argument_count),
                                    describe_params(schema->outputs, schema->output_count)));
}

static Py_ssize_t find_keyword(const op_object *self, PyObject *keyword) {
  const Py_ssize_t count = PyTuple_GET_SIZE(self->keywords);
  for (Py_ssize_t i = 0; i < count; i++) {
    if (PyTuple_GET_ITEM(self->keywords, i) == keyword) {
      return i;
    }
  }
  for (Py_ssize_t i = 0; i < count; i++) {
    if (PyUnicode_Compare(PyTuple_GET_ITEM(self->keywords, i), keyword) == 0) {
      return i;
    }
  }
  /* The core suggests the nearest name, and knows those that are keywords of Python. */
  const char *text = text_from_python(keyword);
  size_t index = 0;
  if (text && tenon_op_find_argument(self->op, text, &index) == TENON_OK) {
    return (Py_ssize_t)index;
  }
  if (text) {
    raise_type("%s", tenon_last_error());
  }
  return -1;
}

static PyObject *op_call(PyObject *callable, PyObject *const *args, size_t flagged_count,
                         PyObject *keywords) {
  const op_object *self = (op_object *)callable;
  const tenon_schema *schema = self->schema;
  const Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
  if (count > schema->argument_count) {
    return raise_type("%s: got %zd arguments, but it takes at most %d", schema->name, count,
                      schema->argument_count);
  }
  PyObject *given[TENON_MAX_ARGUMENTS + 1] = {NULL};
  for (Py_ssize_t i = 0; i < count; i++) {
    given[i] = args[i];
  }
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
    PyObject *keyword = PyTuple_GET_ITEM(keywords, i);
    const Py_ssize_t index = find_keyword(self, keyword);
    if (index < 0) {
      return NULL;
    }
    if (given[index]) {
      return raise_type("%s: %U is given twice", schema->name, keyword);
    }
    given[index] = args[count + i];
  }
  return run_deferred(call_op(self, given));
}

static PyObject *op_new(PyTypeObject *type, PyObject *args, PyObject *unused) {
  (void)unused;
  PyObject *name = NULL;
  PyObject *keywords = NULL;
  const tenon_op *op =
      PyArg_ParseTuple(args, "UO!", &name, &PyTuple_Type, &keywords) ? find_op(name) : NULL;
  if (!op) {
    return NULL;
  }
  if (PyTuple_GET_SIZE(keywords) != tenon_op_schema(op)->argument_count + 1) {
    return raise_invalid("%U needs a keyword for each argument and one for its outputs", name);
  }
  op_object *self = (op_object *)type->tp_alloc(type, 0);
  if (self) {
    Py_INCREF(keywords);
    self->vectorcall = op_call;
    self->keywords = keywords;
    self->op = op;
    self->schema = tenon_op_schema(op);
    self->built_in = !tenon_op_plugin(op);
  }
  return (PyObject *)self;
}

static int op_traverse(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(((op_object *)self)->dict);
  return 0;
}

static void op_dealloc(PyObject *self) {
  PyObject_GC_UnTrack(self);
  Py_XDECREF(((op_object *)self)->dict);
  Py_XDECREF(((op_object *)self)->keywords);
  Py_TYPE(self)->tp_free(self);
}

static PyObject *op_repr(PyObject *self) {
  return PyUnicode_FromFormat("<op tenon.ops.%s>", ((op_object *)self)->schema->name);
}

/* Having __get__ makes help() and inspect treat an op as a function. */
static PyObject *op_get(PyObject *self, PyObject *instance, PyObject *owner) {
  (void)instance;
  (void)owner;
  Py_INCREF(self);
  return self;
}

static PyObject *op_reduce(PyObject *self, PyObject *unused) {
  (void)unused;
  return PyObject_GetAttrString(self, "__name__");
}

static PyMethodDef methods[] = {
    {"__reduce__", op_reduce, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef properties[] = {
    {"__dict__", PyObject_GenericGetDict, NULL, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

PyTypeObject op_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "tenon._core.Op",
    .tp_basicsize = sizeof(op_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_HAVE_GC,
    .tp_new = op_new,
    .tp_traverse = op_traverse,
    .tp_dealloc = op_dealloc,
    .tp_repr = op_repr,
    .tp_call = PyVectorcall_Call,
    .tp_vectorcall_offset = offsetof(op_object, vectorcall),
    .tp_dictoffset = offsetof(op_object, dict),
    .tp_descr_get = op_get,
    .tp_methods = methods,
    .tp_getset = properties,
};
