/* DLPack in both directions. Only host memory crosses: what a device's handle means is its
 * backend's secret. */
#include "binding.h"

#include "dlpack_abi.h"

static const char LEGACY[] = "dltensor";
static const char VERSIONED[] = "dltensor_versioned";

static PyObject *export_method;
static PyObject *device_method;
static PyObject *cpu_attribute;

int dlpack_init(void) {
  export_method = PyUnicode_InternFromString("__dlpack__");
  device_method = export_method ? PyUnicode_InternFromString("__dlpack_device__") : NULL;
  cpu_attribute = device_method ? PyUnicode_InternFromString("is_cpu") : NULL;
  return cpu_attribute ? 0 : -1;
}

static void delete_managed(void *managed, bool versioned) {
  if (versioned && ((dl_versioned *)managed)->deleter) {
    ((dl_versioned *)managed)->deleter(managed);
  } else if (!versioned && ((dl_legacy *)managed)->deleter) {
    ((dl_legacy *)managed)->deleter(managed);
  }
}

/* ---- Import ---- */

bool dlpack_is_producer(PyObject *object) {
  return PyCapsule_CheckExact(object) || PyObject_HasAttr(object, export_method);
}

static bool is_host(long device_type) {
  return device_type == DL_CPU || device_type == DL_CUDA_HOST || device_type == DL_ROCM_HOST;
}

static void *refuse_device(long device_type) {
  return raise_exchange("it is on DLPack device type %ld, and only host memory can be shared; "
                        "move it to the CPU first",
                        device_type);
}

/* PyTorch answers this many times sooner than __dlpack_device__. */
static bool says_it_is_on_cpu(PyObject *producer) {
  PyObject *answer = PyObject_GetAttr(producer, cpu_attribute);
  const bool yes = answer == Py_True;
  Py_XDECREF(answer);
  PyErr_Clear();
  return yes;
}

/* The earliest producers lack the method; their capsule tells. */
static long device_type_of(PyObject *producer) {
  if (says_it_is_on_cpu(producer) || !PyObject_HasAttr(producer, device_method)) {
    return DL_CPU;
  }
  PyObject *device = PyObject_CallMethodNoArgs(producer, device_method);
  PyObject *type = device ? PySequence_GetItem(device, 0) : NULL;
  const long device_type = type ? PyLong_AsLong(type) : -1;
  Py_XDECREF(device);
  Py_XDECREF(type);
  return device_type;
}

static PyObject *request_capsule(PyObject *producer, bool may_copy) {
  const long device_type = device_type_of(producer);
  if (PyErr_Occurred()) {
    return NULL;
  }
  if (!is_host(device_type) && !may_copy) {
    return refuse_device(device_type);
  }
  PyObject *keywords =
      !is_host(device_type)
          ? Py_BuildValue("{s(ii)s(ii)}", "max_version", DL_MAJOR, DL_MINOR, "dl_device", DL_CPU, 0)
      : may_copy ? Py_BuildValue("{s(ii)}", "max_version", DL_MAJOR, DL_MINOR)
                 : Py_BuildValue("{s(ii)sO}", "max_version", DL_MAJOR, DL_MINOR, "copy", Py_False);
  PyObject *method = keywords ? PyObject_GetAttr(producer, export_method) : NULL;
  PyObject *capsule = method ? PyObject_VectorcallDict(method, NULL, 0, keywords) : NULL;
  if (method && !capsule && PyErr_ExceptionMatches(PyExc_TypeError)) {
    PyErr_Clear();
    capsule = is_host(device_type) ? PyObject_CallNoArgs(method) : refuse_device(device_type);
  }
  Py_XDECREF(method);
  Py_XDECREF(keywords);
  return capsule;
}

static void release_legacy(borrowed_buffer *self) { delete_managed(self->as.managed, false); }
static void release_versioned(borrowed_buffer *self) { delete_managed(self->as.managed, true); }

static int describe_import(const dl_tensor *from, tenon_buffer *buffer) {
  buffer->dtype = TENON_DTYPE((uint32_t)from->code, (uint32_t)from->bits, (uint32_t)from->lanes);
  if (!is_host(from->device_type)) {
    refuse_device(from->device_type);
    return -1;
  }
  if (!tenon_dtype_name(buffer->dtype)) {
    raise_type("Tenon has no dtype for DLPack's code %d with %d bits and %d lanes", from->code,
               from->bits, from->lanes);
    return -1;
  }
  buffer->rank = from->ndim;
  buffer->shape = from->shape;
  buffer->strides = from->strides;
  buffer->data = from->data;
  buffer->offset = from->byte_offset;
  return 0;
}

/* A capsule that is refused keeps its name, so its own destructor calls the deleter. */
static tenon_tensor *consume_capsule(PyObject *capsule, bool may_copy, int import_flags,
                                     PyObject *producer) {
  const bool versioned = PyCapsule_IsValid(capsule, VERSIONED);
  if (!versioned && !PyCapsule_IsValid(capsule, LEGACY)) {
    return raise_exchange("%R is not a DLPack capsule, or has been used already", capsule);
  }
  void *managed = PyCapsule_GetPointer(capsule, versioned ? VERSIONED : LEGACY);
  const dl_versioned *header = managed;
  if (versioned && header->major != DL_MAJOR) {
    return raise_exchange("it comes as DLPack %u.%u, but Tenon reads only major version %d",
                          header->major, header->minor, DL_MAJOR);
  }
  const uint64_t flags = versioned ? header->flags : 0;
  if ((flags & DL_IS_COPIED) && !may_copy) {
    return raise_exchange("its producer gave a copy, where its own memory is needed");
  }
  tenon_buffer buffer = {.flags = flags & DL_READ_ONLY ? TENON_BUFFER_READ_ONLY : 0};
  if (describe_import(versioned ? &header->tensor : &((dl_legacy *)managed)->tensor, &buffer) < 0) {
    return NULL;
  }
  borrowed_buffer *borrowed = borrowed_create();
  if (!borrowed) {
    return NULL;
  }
  PyCapsule_SetName(capsule, versioned ? "used_dltensor_versioned" : "used_dltensor");
  borrowed->release = versioned ? release_versioned : release_legacy;
  borrowed->as.managed = managed;
  return import_borrowed(&buffer, borrowed, import_flags, producer);
}

tenon_tensor *dlpack_import(PyObject *object, int flags) {
  const bool may_copy = !(flags & (IMPORT_WRITABLE | IMPORT_NO_COPY));
  if (PyCapsule_CheckExact(object)) {
    return consume_capsule(object, may_copy, flags, NULL);
  }
  PyObject *capsule = request_capsule(object, may_copy);
  tenon_tensor *tensor = capsule ? consume_capsule(capsule, may_copy, flags, object) : NULL;
  /* A producer's destructor may run Python code, which must not meet our exception. */
  PyObject *type = NULL;
  PyObject *error = NULL;
  PyObject *traceback = NULL;
  PyErr_Fetch(&type, &error, &traceback);
  Py_XDECREF(capsule);
  PyErr_Restore(type, error, traceback);
  return tensor;
}

/* ---- Export ---- */

/* Holds no Python object, so a consumer may delete it on any thread, even after Python has ended.
 * Shape and strides are copies because DLPack's pointers to them are not const. */
typedef struct exported {
  union {
    dl_legacy legacy;
    dl_versioned versioned;
  } as;
  tenon_tensor *tensor;
  int64_t shape[TENON_MAX_RANK];
  int64_t strides[TENON_MAX_RANK];
} exported;

static void delete_export(exported *self) {
  tenon_tensor_release(self->tensor);
  free(self);
  release_deferred_soon();
}

static void delete_legacy_export(dl_legacy *self) { delete_export(self->context); }
static void delete_versioned_export(dl_versioned *self) { delete_export(self->context); }

static void destroy_capsule(PyObject *capsule) {
  const bool versioned = PyCapsule_IsValid(capsule, VERSIONED);
  if (versioned || PyCapsule_IsValid(capsule, LEGACY)) {
    delete_managed(PyCapsule_GetPointer(capsule, versioned ? VERSIONED : LEGACY), versioned);
  }
}

/* Takes over the reference to a CPU tensor. */
static PyObject *make_capsule(tenon_tensor *tensor, bool versioned, bool copied) {
  void *address = NULL;
  exported *self = tensor_address(tensor, &address) < 0 ? NULL : calloc(1, sizeof *self);
  if (!self) {
    tenon_tensor_release(tensor);
    return PyErr_Occurred() ? NULL : PyErr_NoMemory();
  }
  self->tensor = tensor;
  const tenon_dtype dtype = tenon_tensor_dtype(tensor);
  const dl_tensor view = {.data = tenon_tensor_count(tensor) ? address : NULL,
                          .device_type = DL_CPU,
                          .ndim = tenon_tensor_rank(tensor),
                          .code = (uint8_t)tenon_dtype_code(dtype),
                          .bits = (uint8_t)tenon_dtype_bits(dtype),
                          .lanes = (uint16_t)tenon_dtype_lanes(dtype),
                          .shape = self->shape,
                          .strides = self->strides};
  for (int32_t axis = 0; axis < view.ndim; axis++) {
    self->shape[axis] = tenon_tensor_shape(tensor)[axis];
    self->strides[axis] = tenon_tensor_strides(tensor)[axis];
  }
  if (versioned) {
    const uint64_t flags =
        (tenon_tensor_is_read_only(tensor) ? DL_READ_ONLY : 0) | (copied ? DL_IS_COPIED : 0);
    self->as.versioned =
        (dl_versioned){DL_MAJOR, DL_MINOR, self, delete_versioned_export, flags, view};
  } else {
    self->as.legacy = (dl_legacy){view, self, delete_legacy_export};
  }
  PyObject *capsule = PyCapsule_New(&self->as, versioned ? VERSIONED : LEGACY, destroy_capsule);
  if (!capsule) {
    delete_export(self);
  }
  return capsule;
}

static bool has_negative_stride(const tenon_tensor *tensor) {
  for (int32_t axis = 0; axis < tenon_tensor_rank(tensor); axis++) {
    if (tenon_tensor_strides(tensor)[axis] < 0) {
      return true;
    }
  }
  return false;
}

static bool parse_pair(PyObject *pair, const char *name, int *first, int *second) {
  if (pair != Py_None && !PyArg_Parse(pair, "(ii)", first, second)) {
    PyErr_Clear();
    raise_type("%s is %R, but must be a pair of integers or None", name, pair);
    return false;
  }
  return true;
}

PyObject *dlpack_export(PyObject *self, PyObject *args, PyObject *keywords) {
  static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
  PyObject *stream = Py_None;
  PyObject *version = Py_None;
  PyObject *device = Py_None;
  PyObject *copy = Py_None;
  tenon_tensor *tensor = ((tensor_object *)self)->tensor;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$OOOO:__dlpack__", names, &stream, &version,
                                   &device, &copy) ||
      !runtime_cpu()) {
    return NULL;
  }
  const bool on_host = tenon_tensor_device(tensor) == binding.cpu;
  int major = 0;
  int minor = 0;
  int device_type = on_host ? DL_CPU : DL_EXTENSION;
  int device_id = 0;
  const int always_copy = PyObject_IsTrue(copy);
  if (always_copy < 0 || !parse_pair(version, "max_version", &major, &minor) ||
      !parse_pair(device, "dl_device", &device_type, &device_id)) {
    return NULL;
  }
  if (device_type != DL_CPU || device_id != 0) {
    return raise_exchange("a tensor on %s can be exported only to the CPU: call .to('cpu') first, "
                          "or pass dl_device=(1, 0)",
                          tenon_device_name(tenon_tensor_device(tensor)));
  }
  if (stream != Py_None) {
    return raise_invalid("stream is %R, but must be None for host memory", stream);
  }
  const bool versioned = major >= DL_MAJOR;
  const char *must_copy = !on_host ? "it is not in host memory"
                          : !versioned && tenon_tensor_is_read_only(tensor)
                              ? "DLPack before 1.0 cannot say that it is read-only"
                              : NULL;
  if (must_copy && !always_copy && copy != Py_None) {
    return raise_exchange("copy is False, but the tensor needs one: %s", must_copy);
  }
  /* PyTorch cannot take negative strides. */
  const bool copied = always_copy || must_copy || (copy == Py_None && has_negative_stride(tensor));
  tensor = copied ? tensor_move(tensor, binding.cpu, true) : tenon_tensor_retain(tensor);
  return run_deferred(tensor ? make_capsule(tensor, versioned, copied) : NULL);
}

PyObject *dlpack_device(PyObject *self, PyObject *unused) {
  (void)unused;
  if (!runtime_cpu()) {
    return NULL;
  }
  const tenon_device *device = tenon_tensor_device(((tensor_object *)self)->tensor);
  const char *colon = strrchr(tenon_device_name(device), ':');
  return Py_BuildValue("il", device == binding.cpu ? DL_CPU : DL_EXTENSION,
                       colon ? strtol(colon + 1, NULL, 10) : 0L);
}
