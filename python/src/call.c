/* One call of one op: Python objects to values as the schema says, and the results back. */
#include "binding.h"

#include <math.h>

/* Below this estimate a CPU call keeps the GIL: winning it back from another thread can take
 * milliseconds, and the kernel takes microseconds. */
static const double TINY_WORK = 1 << 15;

typedef struct call {
  const tenon_schema *schema;
  tenon_value arguments[TENON_MAX_ARGUMENTS];
  tenon_value outputs[TENON_MAX_OUTPUTS];
  /* The Python object behind each value that the caller gave: for a list, a tuple of entries. */
  PyObject *argument_owners[TENON_MAX_ARGUMENTS];
  PyObject *output_owners[TENON_MAX_OUTPUTS];
  int32_t argument_count; /* how many of each are set, and so need releasing */
  int32_t output_count;
  PyObject *write_backs;
  int import_flags; /* for every tensor */
  tenon_options options;
  bool has_device; /* a tensor that is not on the CPU chooses the device */
  bool off_host;
  /* The product of the sizes of all inputs, which bounds the size of a built-in op's result. */
  double work;
} call;

static double weigh_tensor(call *self, const tenon_param *param, const tenon_tensor *tensor) {
  if (tenon_tensor_device(tensor) != binding.cpu) {
    self->off_host = true;
    self->has_device |=
        !(param->flags & (TENON_PARAM_HOST | TENON_PARAM_SHAPE_ONLY | TENON_PARAM_ONE_ELEMENT));
  }
  double size = 1;
  const int64_t *shape = tenon_tensor_shape(tensor);
  for (int32_t axis = tenon_tensor_rank(tensor); axis-- > 0;) {
    size *= shape[axis] ? (double)shape[axis] : 1;
  }
  return size;
}

static int convert_list(call *self, const tenon_param *param, PyObject *object, int flags,
                        tenon_value *value, PyObject **owner, Py_ssize_t *out_culprit) {
  if (is_array(object)) {
    raise_type("expected a list of arrays, got one %s", Py_TYPE(object)->tp_name);
    return -1;
  }
  *owner = items_from_python(object, "a list of arrays");
  if (!*owner) {
    return -1;
  }
  const Py_ssize_t count = PyTuple_GET_SIZE(*owner);
  tenon_tensor **items = PyMem_Calloc((size_t)count, sizeof *items);
  if (!items) {
    PyErr_NoMemory();
    return -1;
  }
  *value = (tenon_value){.kind = TENON_KIND_TENSOR_LIST, .as.list = {items, count}};
  double size = 1;
  for (Py_ssize_t i = 0; i < count; i++) {
    PyObject *entry = PyTuple_GET_ITEM(*owner, i);
    if (entry == Py_None && (flags & IMPORT_WRITABLE)) {
      continue;
    }
    items[i] = import_tensor(entry, flags, &self->write_backs);
    if (!items[i]) {
      *out_culprit = i;
      return -1;
    }
    size += weigh_tensor(self, param, items[i]);
  }
  self->work *= flags & IMPORT_WRITABLE ? 1 : size;
  return 0;
}

/* Fills in `value` and `owner` so that release_value undoes it, even after a failure. */
static int convert(call *self, const tenon_param *param, PyObject *object, int flags,
                   tenon_value *value, PyObject **owner, Py_ssize_t *out_culprit) {
  const bool writing = flags & IMPORT_WRITABLE;
  flags |= self->import_flags;
  int outcome = 0;
  const bool is_number = (param->flags & TENON_PARAM_OR_NUMBER) &&
                         (PyFloat_Check(object) || PyLong_Check(object) || PyComplex_Check(object));
  const int32_t kind = is_number ? TENON_KIND_SCALAR : param->kind;
  switch (kind) {
  case TENON_KIND_TENSOR_LIST:
    return convert_list(self, param, object, flags, value, owner, out_culprit);
  case TENON_KIND_TENSOR: {
    value->as.tensor = import_tensor(object, flags, &self->write_backs);
    if (!value->as.tensor) {
      return -1;
    }
    const double size = weigh_tensor(self, param, value->as.tensor);
    self->work *= writing ? 1 : size;
    break;
  }
  case TENON_KIND_SELECTED_ROWS:
    if (!Py_IS_TYPE(object, &rows_type)) {
      raise_type("expected a tenon.SelectedRows, got %s", Py_TYPE(object)->tp_name);
      return -1;
    }
    /* Its value is safe to look at while no call is writing it. */
    if ((writing && ((rows_object *)object)->users == 0 &&
         import_note_write(tenon_selected_rows_value(((rows_object *)object)->rows),
                           &self->write_backs) < 0) ||
        rows_acquire((rows_object *)object, writing) < 0) {
      return -1;
    }
    value->as.rows = ((rows_object *)object)->rows;
    self->work *= weigh_tensor(self, param, tenon_selected_rows_value(value->as.rows));
    break;
  case TENON_KIND_SCALAR: outcome = scalar_from_python(object, &value->as.scalar); break;
  case TENON_KIND_INT: outcome = int_from_python(object, &value->as.integer); break;
  case TENON_KIND_INT_LIST:
    outcome = ints_from_python(object, &value->as.ints);
    for (int64_t i = 0; outcome == 0 && i < value->as.ints.count; i++) {
      self->work *= fmax(1, fabs((double)value->as.ints.items[i]));
    }
    break;
  case TENON_KIND_STRING:
    value->as.string = text_from_python(object);
    outcome = value->as.string ? 0 : -1;
    break;
  case TENON_KIND_DTYPE: outcome = dtype_from_python(object, &value->as.dtype); break;
  default: raise_type("it is of a kind that this version of the package cannot pass"); return -1;
  }
  if (outcome == 0) {
    value->kind = kind;
    Py_INCREF(object);
    *owner = object;
  }
  return outcome;
}

/* A value with no owner is absent, or is a result that the core made. */
static void release_value(tenon_value *value, PyObject *owner) {
  if (!owner) {
    if (value->kind != TENON_KIND_NONE) {
      tenon_value_release(value);
    }
    return;
  }
  if (value->kind == TENON_KIND_TENSOR) {
    tenon_tensor_release(value->as.tensor);
  } else if (value->kind == TENON_KIND_TENSOR_LIST) {
    for (int64_t i = 0; i < value->as.list.count; i++) {
      tenon_tensor_release(value->as.list.items[i]);
    }
    PyMem_Free(value->as.list.items);
  } else if (value->kind == TENON_KIND_SELECTED_ROWS) {
    rows_let_go((rows_object *)owner);
  } else if (value->kind == TENON_KIND_INT_LIST) {
    PyMem_Free((void *)value->as.ints.items);
  }
  Py_DECREF(owner);
}

static int convert_arguments(call *self, PyObject *const *given) {
  for (int32_t i = 0; i < self->schema->argument_count; i++) {
    const tenon_param *param = self->schema->arguments[i];
    self->arguments[i] = (tenon_value){0};
    self->argument_owners[i] = NULL;
    self->argument_count++;
    if (!given[i] || given[i] == Py_None) {
      if (!param->default_text && !(param->flags & TENON_PARAM_OPTIONAL)) {
        raise_type("%s: %s is missing, and has no default", self->schema->name, param->name);
        return -1;
      }
      continue;
    }
    /* Read as data, a tuple such as (2, 3) would pass for a tensor of shape [2]. */
    const int flags = param->flags & TENON_PARAM_SHAPE_ONLY ? IMPORT_ARRAY_ONLY : 0;
    Py_ssize_t culprit = -1;
    if (convert(self, param, given[i], flags, &self->arguments[i], &self->argument_owners[i],
                &culprit) < 0) {
      blame_argument(self->schema->name, param->name, culprit);
      return -1;
    }
  }
  return 0;
}

/* Whether `object` is the very one given for the argument whose memory the output may be. */
static bool same_argument(const call *self, const tenon_param *output, PyObject *object) {
  for (int32_t i = 0; output->in_place && i < self->argument_count; i++) {
    if (self->argument_owners[i] == object &&
        strcmp(self->schema->arguments[i]->name, output->in_place) == 0) {
      return true;
    }
  }
  return false;
}

static int convert_outputs(call *self, PyObject *out) {
  const tenon_schema *schema = self->schema;
  const int32_t count = schema->output_count;
  for (int32_t i = 0; i < count; i++) {
    self->outputs[i] = (tenon_value){0};
    self->output_owners[i] = NULL;
  }
  self->output_count = count;
  if (!out || out == Py_None) {
    return 0;
  }
  const bool several = PyTuple_Check(out) || PyList_Check(out);
  const bool packed = count > 1 || (several && schema->outputs[0]->kind != TENON_KIND_TENSOR_LIST);
  if (packed && (!several || PySequence_Fast_GET_SIZE(out) != count)) {
    raise_type("%s: out must be a tuple with one entry, or None, for each of its %d outputs",
               schema->name, count);
    return -1;
  }
  PyObject *entries = packed ? PySequence_Tuple(out) : NULL;
  int outcome = packed && !entries ? -1 : 0;
  for (int32_t i = 0; outcome == 0 && i < count; i++) {
    const tenon_param *param = schema->outputs[i];
    PyObject *object = entries ? PyTuple_GET_ITEM(entries, i) : out;
    Py_ssize_t culprit = -1;
    if (object == Py_None) {
      continue;
    }
    if ((param->flags & TENON_PARAM_SAME_BYTES) && same_argument(self, param, object)) {
      self->options.flags |= TENON_CALL_IN_PLACE;
    } else if (convert(self, param, object, IMPORT_WRITABLE | IMPORT_ARRAY_ONLY, &self->outputs[i],
                       &self->output_owners[i], &culprit) < 0) {
      blame_argument(schema->name, param->name, culprit);
      outcome = -1;
    }
  }
  Py_XDECREF(entries);
  return outcome;
}

static int run(call *self, const op_object *op) {
  if (!self->has_device) {
    bool chosen = false;
    tenon_device *device = runtime_default_device(&chosen);
    if (!device) {
      return -1;
    }
    self->options.device = chosen ? device : NULL;
    self->off_host |= device != binding.cpu;
  }
  const bool tiny = op->built_in && !self->off_host && self->work < TINY_WORK;
  PyThreadState *thread = tiny ? NULL : runtime_detach();
  const tenon_status status = tenon_call(op->op, self->arguments, (size_t)self->argument_count,
                                         self->outputs, (size_t)self->output_count, &self->options);
  if (thread) {
    runtime_attach(thread);
  }
  if (status) {
    raise_status(status);
    return -1;
  }
  if (self->write_backs) {
    PyObject *done = PyObject_CallMethod(binding.arrays, "write_back", "O", self->write_backs);
    if (!done) {
      return -1;
    }
    Py_DECREF(done);
  }
  return 0;
}

/* The caller's own Tensor or None comes back as it is. */
static PyObject *tensor_result(tenon_tensor *tensor, PyObject *supplied) {
  if (!tensor || (supplied && Py_IS_TYPE(supplied, &tensor_type))) {
    return Py_BuildValue("O", tensor ? supplied : Py_None);
  }
  return tensor_to_python(tenon_tensor_retain(tensor));
}

static PyObject *output_result(const tenon_value *value, PyObject *owner) {
  if (value->kind == TENON_KIND_SELECTED_ROWS) {
    return owner ? Py_BuildValue("O", owner)
                 : rows_to_python(tenon_selected_rows_retain(value->as.rows));
  }
  if (value->kind != TENON_KIND_TENSOR_LIST) {
    return tensor_result(value->as.tensor, owner);
  }
  PyObject *list = PyList_New(value->as.list.count);
  for (int64_t i = 0; list && i < value->as.list.count; i++) {
    PyObject *item =
        tensor_result(value->as.list.items[i], owner ? PyTuple_GET_ITEM(owner, i) : NULL);
    if (item) {
      PyList_SET_ITEM(list, i, item);
    } else {
      Py_CLEAR(list);
    }
  }
  return list;
}

static PyObject *results(const call *self) {
  if (self->output_count == 1) {
    return output_result(&self->outputs[0], self->output_owners[0]);
  }
  PyObject *tuple = PyTuple_New(self->output_count);
  for (int32_t i = 0; tuple && i < self->output_count; i++) {
    PyObject *item = output_result(&self->outputs[i], self->output_owners[i]);
    if (item) {
      PyTuple_SET_ITEM(tuple, i, item);
    } else {
      Py_CLEAR(tuple);
    }
  }
  return tuple;
}

PyObject *call_op(const op_object *op, PyObject *const *given) {
  if (!runtime_cpu()) {
    return NULL;
  }
  /* Field by field, because clearing the arrays would be a good part of a tiny call. */
  call self;
  self.schema = op->schema;
  self.argument_count = self.output_count = 0;
  self.write_backs = NULL;
  PyObject *out = given[op->schema->argument_count];
  self.import_flags = out && out != Py_None ? IMPORT_KEPT : 0;
  self.options = (tenon_options){.struct_size = sizeof self.options};
  self.has_device = self.off_host = false;
  self.work = 1;
  PyObject *result = NULL;
  if (convert_arguments(&self, given) == 0 && convert_outputs(&self, out) == 0 &&
      run(&self, op) == 0) {
    result = results(&self);
  }
  for (int32_t i = 0; i < self.argument_count; i++) {
    release_value(&self.arguments[i], self.argument_owners[i]);
  }
  for (int32_t i = 0; i < self.output_count; i++) {
    release_value(&self.outputs[i], self.output_owners[i]);
  }
  Py_XDECREF(self.write_backs);
  return result;
}
