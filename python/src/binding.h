/* What the files of the extension module tenon._core share.
 *
 * Unless a comment says otherwise, a function needs the GIL and reports a failure as Python does:
 * it sets an exception and returns NULL or -1. */
#ifndef TENON_PYTHON_BINDING_H
#define TENON_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>
#include <tenon/tenon.h>

/* ---- runtime.c ---- */

typedef struct binding_state {
  tenon_runtime *runtime; /* NULL until first needed, so that a program can set variables first */
  tenon_device *cpu;
  tenon_device *selected;
  PyObject *chosen_device; /* the context variable behind tenon.backend */
  PyObject *arrays;        /* the module tenon._arrays */
  PyTypeObject *ndarray;
  int detached_calls; /* threads that are inside Tenon without the GIL */
} binding_state;

extern binding_state binding;
extern _Thread_local bool is_detached;
extern PyMethodDef runtime_functions[];

tenon_runtime *runtime_get(void);
tenon_device *runtime_cpu(void);
/* Opens the device that a str names. */
tenon_device *runtime_device(PyObject *name);
/* The device of the innermost tenon.backend block, else the selected one. */
tenon_device *runtime_default_device(bool *out_chosen);
void runtime_shut_down(void);

/* Let other Python threads run between these two. */
static inline PyThreadState *runtime_detach(void) {
  binding.detached_calls++;
  is_detached = true;
  return PyEval_SaveThread();
}

static inline void runtime_attach(PyThreadState *thread) {
  PyEval_RestoreThread(thread);
  is_detached = false;
  binding.detached_calls--;
}

/* ---- errors.c ---- */

int errors_init(void);
/* Each raises a subclass of tenon.Error and returns NULL. The formats are PyErr_Format's. */
void *raise_status(tenon_status status);
void *raise_invalid(const char *format, ...);
void *raise_type(const char *format, ...);
void *raise_exchange(const char *format, ...);
/* Puts the op and the argument, with its index unless that is -1, before the current error. */
void blame_argument(const char *op, const char *name, Py_ssize_t index);
/* Text from a plugin may be any bytes. NULL gives None. */
PyObject *text_to_python(const char *text);
/* Borrowed from the str. */
const char *text_from_python(PyObject *object);

/* ---- borrowed.c ---- */

/* Memory that the core has borrowed from a Python object. */
typedef struct borrowed_buffer {
  struct borrowed_buffer *next;                  /* in the queue of deferred.c */
  void (*release)(struct borrowed_buffer *self); /* runs with the GIL; NULL once it has */
  union {
    Py_buffer view;
    void *managed;
  } as;
  /* The rest is only for memory that may outlive a call. */
  uintptr_t low, high;
  struct borrowed_buffer *first; /* the oldest live one of the same bytes, perhaps itself */
  size_t followers;              /* how many others it is the first of */
  bool exported;
  PyObject *producer; /* another library's tensor, which may want to hear of writes */
} borrowed_buffer;

borrowed_buffer *borrowed_create(void);
/* Says that `tensor`, which wraps it, may outlive the call. `producer` may be NULL. */
void borrowed_keep(borrowed_buffer *self, tenon_tensor *tensor, PyObject *producer);
/* The first borrower of exactly the bytes that the tensor spans, or NULL. */
borrowed_buffer *borrowed_find(tenon_tensor *tensor);
void borrowed_release(borrowed_buffer *self);

/* ---- deferred.c ----
 * The core calls back on any thread, with or without the GIL, and perhaps under its own locks. So a
 * callback only queues its work, and each entry point does that work on its way back to Python. */

/* The two callbacks. */
void defer_release(void *user_data);
void defer_log(void *user_data, int32_t level, const char *text);
/* Releases the buffers that the core is done with. Leaves the current exception alone. */
void release_deferred(void);
/* The same from a thread that may not hold the GIL, at any time. */
void release_deferred_soon(void);
void stop_deferring(void);
/* Releases those buffers, issues warnings, and passes `result` on unless a warning became an
 * exception. */
PyObject *run_deferred(PyObject *result);

/* ---- import.c ---- */

enum {
  IMPORT_WRITABLE = 1 << 0,   /* writes must reach the object */
  IMPORT_NO_COPY = 1 << 1,    /* fail sooner than copy */
  IMPORT_ARRAY_ONLY = 1 << 2, /* refuse numbers and nested lists */
  IMPORT_KEPT = 1 << 3        /* the tensor, or a view of it, may outlive the call */
};

/* A new reference to a tensor over any array. What is left to do after a write, for
 * tenon._arrays.write_back, joins the list *write_backs, which is made on demand. */
tenon_tensor *import_tensor(PyObject *object, int flags, PyObject **write_backs);
/* Wraps host memory; from here on `borrowed` is released whatever happens. */
tenon_tensor *import_borrowed(tenon_buffer *buffer, borrowed_buffer *borrowed, int flags,
                              PyObject *producer);
/* Joins *write_backs for a tensor of ours that may be over another library's memory. */
int import_note_write(tenon_tensor *tensor, PyObject **write_backs);
/* Refuses an object that means more than its elements, such as a masked array. */
int import_check_meaning(PyObject *object, bool writing);
bool is_array(PyObject *object);

/* ---- dlpack.c ---- */

int dlpack_init(void);
bool dlpack_is_producer(PyObject *object);
tenon_tensor *dlpack_import(PyObject *object, int flags);
PyObject *dlpack_export(PyObject *self, PyObject *args, PyObject *keywords);
PyObject *dlpack_device(PyObject *self, PyObject *unused);

/* ---- tensor.c ---- */

typedef struct tensor_object {
  PyObject_HEAD tenon_tensor *tensor;
  bool as_bits; /* its buffer shows unsigned integers: for dtypes that buffers cannot name */
} tensor_object;

extern PyTypeObject tensor_type;

/* Takes over the reference, even when it fails. NULL passes through. */
PyObject *tensor_to_python(tenon_tensor *tensor);
/* New references: the elements, contiguous, on `device`; always in new memory if `fresh`. */
tenon_tensor *tensor_move(tenon_tensor *tensor, tenon_device *device, bool fresh);
/* Waits for a CPU tensor, whose memory is about to be lent out. */
int tensor_address(tenon_tensor *tensor, void **out_address);
/* The one element of a tenon.Tensor, as a Python number. */
PyObject *tensor_item(PyObject *self);
PyObject *tensor_from_dlpack(PyObject *module, PyObject *args, PyObject *keywords);

/* ---- rows.c ---- */

typedef struct rows_object {
  PyObject_HEAD tenon_selected_rows *rows;
  /* Calls in progress, which run without the GIL: the number that read it, or -1 for a writer. */
  int users;
} rows_object;

extern PyTypeObject rows_type;

/* Takes over the reference, even when it fails. */
PyObject *rows_to_python(tenon_selected_rows *rows);
int rows_acquire(rows_object *self, bool writing);
void rows_let_go(rows_object *self);

/* ---- attributes.c ---- */

int int_from_python(PyObject *object, int64_t *out_value);
/* The items are for PyMem_Free. */
int ints_from_python(PyObject *object, tenon_ints *out_ints);
PyObject *ints_to_python(const int64_t *items, int64_t count);
int scalar_from_python(PyObject *object, tenon_scalar *out_scalar);
int dtype_from_python(PyObject *object, tenon_dtype *out_dtype);
/* A tuple of the items, which no other code can change under us. */
PyObject *items_from_python(PyObject *object, const char *expected);

/* ---- op.c and call.c ---- */

typedef struct op_object {
  PyObject_HEAD vectorcallfunc vectorcall;
  PyObject *dict;
  PyObject *keywords; /* interned: the arguments' names, then "out" */
  const tenon_op *op;
  const tenon_schema *schema;
  bool built_in;
} op_object;

extern PyTypeObject op_type;

PyObject *op_describe(PyObject *module, PyObject *name);
/* `given` has an object or NULL for each argument, then one for `out`. */
PyObject *call_op(const op_object *op, PyObject *const *given);

#endif
