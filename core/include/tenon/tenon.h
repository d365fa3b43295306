/* Tenon's public interface: load backends, make tensors, run ops.
 *
 *   tenon_runtime *runtime = NULL;
 *   tenon_tensor *x = NULL, *peak = NULL, *where = NULL;
 *   float prices[] = {3, 1, 4, 1, 5};
 *   if (tenon_runtime_create(NULL, &runtime) ||
 *       tenon_tensor_from_host(runtime, TENON_FLOAT32, 1, (int64_t[]){5}, prices, &x) ||
 *       tenon_cummax(runtime, x, 0, TENON_INT64, &peak, &where, NULL) ||
 *       tenon_tensor_read(peak, prices, sizeof prices))
 *     fprintf(stderr, "%s\n", tenon_last_error());
 *
 * Errors. A call that fails returns a status other than TENON_OK, leaves its `out_` parameters as
 * they were, and keeps a message for tenon_last_error. The library never aborts or exits.
 *
 * Ownership. Release each runtime, tensor, SelectedRows, stream and event that a call gives you;
 * releasing NULL does nothing. These keep their runtime alive, so the order is free. Devices, ops
 * and constant pointers belong to the object that gave them, and live as long as it does.
 *
 * Threads. Any thread may make any call. Order a write to a tensor's elements, or a change to a
 * config or a SelectedRows, against its other uses yourself. After a fork the child's CPU backend
 * works; another backend that the parent had started gives TENON_UNAVAILABLE.
 *
 * Versions. "1.1" marks what that release added, as it did every op after the first 17. */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <tenon/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TENON_VERSION "1.1.0"
#define TENON_API __attribute__((visibility("default")))

/* The most entries in a tensor list or an integer list. */
#define TENON_MAX_LIST (1 << 20)

typedef struct tenon_config tenon_config;
typedef struct tenon_runtime tenon_runtime;
typedef struct tenon_device tenon_device;
typedef struct tenon_stream tenon_stream;
typedef struct tenon_event tenon_event;
typedef struct tenon_tensor tenon_tensor;
typedef struct tenon_selected_rows tenon_selected_rows;
typedef struct tenon_op tenon_op;

/* The version of the library in use, which may be later than TENON_VERSION. */
TENON_API const char *tenon_version(void);
/* Why this thread's last failed call failed; valid until its next failure. Never NULL. */
TENON_API const char *tenon_last_error(void);

/* ---- Dtypes and scalars ---- */

/* Lists the dtypes from index 0, and gives 0 past the last. */
TENON_API tenon_dtype tenon_dtype_at(size_t index);
/* NULL for a dtype that Tenon does not know. */
TENON_API const char *tenon_dtype_name(tenon_dtype dtype);
/* Takes any letter case. */
TENON_API tenon_status tenon_dtype_parse(const char *name, tenon_dtype *out_dtype);

/* Converts as `full` does: to an integer it truncates and checks the range, to a float it rounds
 * once, to bool it is "not zero", and to any other real dtype a complex gives its real part. */
TENON_API tenon_status tenon_scalar_cast(tenon_scalar scalar, tenon_dtype dtype,
                                         tenon_scalar *out_scalar);

static inline tenon_scalar tenon_scalar_int(int64_t value) {
  tenon_scalar scalar = {TENON_INT64, 0, {{0}}};
  scalar.as.int64 = value;
  return scalar;
}

static inline tenon_scalar tenon_scalar_float(double value) {
  tenon_scalar scalar = {TENON_FLOAT64, 0, {{0}}};
  scalar.as.float64 = value;
  return scalar;
}

static inline tenon_scalar tenon_scalar_complex(double real, double imaginary) {
  tenon_scalar scalar = {TENON_COMPLEX128, 0, {{0}}};
  scalar.as.complex128[0] = real;
  scalar.as.complex128[1] = imaginary;
  return scalar;
}

/* ---- Runtimes ---- */

/* Takes warnings (and, with TENON_DEBUG=1, debug lines) in place of standard error. It may run on
 * several threads at once, in the middle of a call, so it must not call Tenon. */
typedef void (*tenon_log_fn)(void *user_data, int32_t level, const char *text);

TENON_API tenon_status tenon_config_create(tenon_config **out_config);
TENON_API void tenon_config_destroy(tenon_config *config);
/* Overrides an environment variable, Tenon's or a plugin's. NULL hides the variable. */
TENON_API tenon_status tenon_config_set(tenon_config *config, const char *name, const char *value);
/* Loads this file before the search begins, so it beats any other plugin of its name. If it does
 * not load, tenon_runtime_create fails. */
TENON_API tenon_status tenon_config_add_plugin(tenon_config *config, const char *path);
/* Searches this folder or file after TENON_PLUGIN_PATH and before the installed plugins. */
TENON_API tenon_status tenon_config_add_search_path(tenon_config *config, const char *path);
TENON_API void tenon_config_set_log(tenon_config *config, tenon_log_fn log, void *user_data);
/* 1.1. A thread that waits for a device calls `interrupt` some twenty times a second, with no lock
 * held. If that returns nonzero, the thread's call fails with TENON_INTERRUPTED and queued work
 * runs on. It takes a driver that can query an event. */
TENON_API void tenon_config_set_interrupt(tenon_config *config, int (*interrupt)(void *user_data),
                                          void *user_data);

/* Finds and loads the plugins, and starts no driver. `config` may be NULL, and is copied. */
TENON_API tenon_status tenon_runtime_create(const tenon_config *config,
                                            tenon_runtime **out_runtime);
TENON_API void tenon_runtime_release(tenon_runtime *runtime);
/* Changes TENON_BACKEND, TENON_FALLBACK, TENON_DERIVE or TENON_DENY_KERNELS for all threads. NULL
 * gives the default. The other variables are read once, so they take a config. */
TENON_API tenon_status tenon_runtime_set(tenon_runtime *runtime, const char *name,
                                         const char *value);
/* Waits for every stream of every open device, and reports the first failure. */
TENON_API tenon_status tenon_runtime_wait(tenon_runtime *runtime);

/* ---- What was found ---- */

enum {
  TENON_FOUND_FOLDER = 0,   /* a folder that was searched */
  TENON_FOUND_LOADED = 1,   /* a plugin in use */
  TENON_FOUND_REPEATED = 2, /* a file already reached another way */
  TENON_FOUND_SHADOWED = 3, /* a plugin whose name an earlier one took */
  TENON_FOUND_FAILED = 4    /* a place that could not be read, or a file that did not load */
};

/* One place or file that the search met. Its strings are never NULL; a plugin wrote some. */
typedef struct tenon_finding {
  uint32_t struct_size;
  int32_t outcome; /* TENON_FOUND_* */
  const char *path;
  const char *source; /* what led there: "host", "TENON_PLUGIN_PATH" or "installed" */
  const char *reason; /* why it is not in use */
  const char *advice; /* what to do about that */
  const char *notes;  /* a line for each skipped registration or other oddity */
  const char *name;   /* the rest is from the descriptor, if that was read */
  const char *vendor;
  const char *version;
  uint16_t abi_major;
  uint16_t abi_minor;
  int32_t device_class; /* TENON_CLASS_* */
  int32_t is_backend;   /* 0 if it only adds ops and kernels */
  uint32_t reserved;
} tenon_finding;

/* Lists the findings in search order from index 0, and gives NULL past the last. */
TENON_API const tenon_finding *tenon_finding_at(const tenon_runtime *runtime, size_t index);
/* Likewise, but only the loaded backends. */
TENON_API const tenon_finding *tenon_backend_at(const tenon_runtime *runtime, size_t index);

/* ---- Devices and streams ---- */

/* Starts the backend's driver and counts its devices, or says why it has none. */
TENON_API tenon_status tenon_backend_count_devices(tenon_runtime *runtime, const char *backend,
                                                   int32_t *out_count);
/* Describes a device without opening it. Set info->struct_size first. */
TENON_API tenon_status tenon_backend_describe_device(tenon_runtime *runtime, const char *backend,
                                                     int32_t index, tenon_device_info *info);

/* Opens "NAME" or "NAME:INDEX", in any letter case; NULL for the selected device. */
TENON_API tenon_status tenon_device_get(tenon_runtime *runtime, const char *name,
                                        tenon_device **out_device);
/* 1.1. The same on a context of yours (a cl_context, say), for a device that is not open yet. */
TENON_API tenon_status tenon_device_adopt(tenon_runtime *runtime, const char *name, void *native,
                                          tenon_device **out_device);
/* Such as "opencl:0". */
TENON_API const char *tenon_device_name(const tenon_device *device);
TENON_API const tenon_finding *tenon_device_backend(const tenon_device *device);
TENON_API const tenon_device_info *tenon_device_describe(const tenon_device *device);
/* The backend's table of that name, or NULL. */
TENON_API const void *tenon_device_extension(tenon_device *device, const char *name);
/* Waits for all the device's streams. A failure of queued work is reported once, by the next wait
 * or read, and the stream then works again. What the failed or skipped work wrote, and what was
 * computed from that, keeps giving the error until it is overwritten whole. Once a device is lost,
 * every call that needs it fails with TENON_DEVICE_LOST. */
TENON_API tenon_status tenon_device_wait(tenon_device *device);
/* 1.1. The same, but fails with TENON_NOT_READY after `seconds`; with 0 it never blocks. It is
 * TENON_UNSUPPORTED while work is queued on a driver that cannot query an event. */
TENON_API tenon_status tenon_device_wait_for(tenon_device *device, double seconds);

typedef struct tenon_memory_stats {
  uint32_t struct_size;
  uint32_t reserved;
  uint64_t used_bytes;     /* behind live tensors */
  uint64_t cached_bytes;   /* kept by the pool for reuse */
  uint64_t peak_bytes;     /* the most that used_bytes has been since the last trim */
  uint64_t deferred_bytes; /* 1.1: to be freed once queued work is done with them */
} tenon_memory_stats;

/* Set stats->struct_size first. */
TENON_API tenon_status tenon_device_memory(tenon_device *device, tenon_memory_stats *stats);
/* Gives the pool's cached and deferred memory back to the driver, after any work that uses it. */
TENON_API void tenon_device_trim(tenon_device *device);

/* Makes a stream. `native` is NULL, or a queue of yours (a cl_command_queue, say) for the backend
 * to adopt. Tenon orders the uses of a tensor across streams. */
TENON_API tenon_status tenon_stream_create(tenon_device *device, void *native,
                                           tenon_stream **out_stream);
TENON_API tenon_status tenon_stream_wait(tenon_stream *stream);
/* 1.1. As tenon_device_wait_for. */
TENON_API tenon_status tenon_stream_wait_for(tenon_stream *stream, double seconds);
/* Waits for the stream first. */
TENON_API void tenon_stream_release(tenon_stream *stream);
/* 1.1. The stream of the calls that name none. The device owns it: releasing it does nothing. */
TENON_API tenon_stream *tenon_device_stream(tenon_device *device);

/* ---- Events and pinned memory (1.1) ---- */

/* Marks the point that a stream has been filled to. */
TENON_API tenon_status tenon_event_record(tenon_stream *stream, tenon_event **out_event);
/* Waits until the work before the event has ended, well or not, as tenon_device_wait_for does. */
TENON_API tenon_status tenon_event_wait_for(tenon_event *event, double seconds);
/* Holds the stream's later work back until then. For another device's event, the host waits. */
TENON_API tenon_status tenon_stream_follow(tenon_stream *stream, tenon_event *event);
/* Waits for two events of one stream, and gives the device's time from the first to the second. */
TENON_API tenon_status tenon_event_elapsed(tenon_event *from, tenon_event *to, double *out_seconds);
TENON_API void tenon_event_release(tenon_event *event);

/* Host memory that the device copies fastest: pinned, if its driver has any. Free it with the same
 * device and size, while the runtime lives. */
TENON_API tenon_status tenon_device_allocate_host(tenon_device *device, size_t bytes,
                                                  void **out_address);
TENON_API void tenon_device_free_host(tenon_device *device, void *address, size_t bytes);

/* ---- Tensors ----
 * A tensor's dtype, shape, strides and device never change. Strides count elements. */

/* A contiguous tensor whose elements are not set. */
TENON_API tenon_status tenon_tensor_create(tenon_device *device, tenon_dtype dtype, int32_t rank,
                                           const int64_t *shape, tenon_tensor **out_tensor);
/* A CPU tensor with a copy of the row-major elements at `data`. */
TENON_API tenon_status tenon_tensor_from_host(tenon_runtime *runtime, tenon_dtype dtype,
                                              int32_t rank, const int64_t *shape, const void *data,
                                              tenon_tensor **out_tensor);
/* A tensor with no storage and no device, for an argument of which only the shape is read. */
TENON_API tenon_status tenon_tensor_shape_only(tenon_dtype dtype, int32_t rank,
                                               const int64_t *shape, tenon_tensor **out_tensor);

enum { TENON_BUFFER_READ_ONLY = 1 << 0 };

/* Memory that the caller owns. */
typedef struct tenon_buffer {
  uint32_t struct_size;
  uint32_t flags; /* TENON_BUFFER_* */
  tenon_dtype dtype;
  int32_t rank;
  const int64_t *shape;
  const int64_t *strides; /* NULL for row-major; any may be 0 or negative */
  void *data;             /* an address on the CPU, else a memory handle of the device's backend */
  uint64_t offset;        /* bytes from `data` to element [0, 0, ...] */
  /* Optional. Runs once, on any thread, when Tenon and the device are done with the memory: at the
   * latest in the next wait for that work. Without it, releasing the last tensor waits. */
  void (*release)(void *user_data);
  void *user_data;
} tenon_buffer;

/* A tensor over the buffer, with no copy. Wraps that overlap behind one handle are ordered as one
 * memory. After a failure `release` has not run and never will. */
TENON_API tenon_status tenon_tensor_wrap(tenon_device *device, const tenon_buffer *buffer,
                                         tenon_tensor **out_tensor);
/* Another look at the storage of `base`, from `offset` elements past its first one. `strides` is
 * NULL for row-major. The view must stay inside that storage. */
TENON_API tenon_status tenon_tensor_view(tenon_tensor *base, int64_t offset, int32_t rank,
                                         const int64_t *shape, const int64_t *strides,
                                         tenon_tensor **out_tensor);
/* 1.1. The same in any dtype, with an offset in bytes, for a host that allocates untyped blocks.
 * Except on a device with host memory, the view must start at a multiple of its element size. */
TENON_API tenon_status tenon_tensor_view_as(tenon_tensor *base, int64_t byte_offset,
                                            tenon_dtype dtype, int32_t rank, const int64_t *shape,
                                            const int64_t *strides, tenon_tensor **out_tensor);
/* Returns its argument. */
TENON_API tenon_tensor *tenon_tensor_retain(tenon_tensor *tensor);
TENON_API void tenon_tensor_release(tenon_tensor *tensor);

TENON_API tenon_dtype tenon_tensor_dtype(const tenon_tensor *tensor);
TENON_API int32_t tenon_tensor_rank(const tenon_tensor *tensor);
TENON_API const int64_t *tenon_tensor_shape(const tenon_tensor *tensor);
TENON_API const int64_t *tenon_tensor_strides(const tenon_tensor *tensor);
TENON_API int64_t tenon_tensor_count(const tenon_tensor *tensor);
/* The count times the element size. */
TENON_API size_t tenon_tensor_bytes(const tenon_tensor *tensor);
/* NULL for a shape-only tensor. */
TENON_API tenon_device *tenon_tensor_device(const tenon_tensor *tensor);
TENON_API int tenon_tensor_is_contiguous(const tenon_tensor *tensor);
TENON_API int tenon_tensor_is_read_only(const tenon_tensor *tensor);

/* Waits for the tensor and gives the address of its first element, which may be NULL if it is
 * empty. Fails unless the device has TENON_DEVICE_HOST_MEMORY, as the CPU does. */
TENON_API tenon_status tenon_tensor_data(tenon_tensor *tensor, void **out_address);
/* Copy the elements, in row-major order, to or from host memory; `bytes` must be the tensor's. */
TENON_API tenon_status tenon_tensor_read(tenon_tensor *tensor, void *data, size_t bytes);
TENON_API tenon_status tenon_tensor_write(tenon_tensor *tensor, const void *data, size_t bytes);
/* Copies between tensors of one shape and dtype, on any devices, with any strides or overlap. */
TENON_API tenon_status tenon_tensor_copy(tenon_tensor *to, tenon_tensor *from);
/* The same elements, contiguous, on `device`: a new reference to `tensor` if it is that already. */
TENON_API tenon_status tenon_tensor_to(tenon_tensor *tensor, tenon_device *device,
                                       tenon_tensor **out_tensor);

/* ---- SelectedRows ----
 * Some rows of a table of `height` rows: row k of `value` belongs at row rows[k]. Rows may repeat,
 * in any order. The ops that read one check its rows against its height and value. */

/* Copies the rows and retains the value, which has rank 1 or more. */
TENON_API tenon_status tenon_selected_rows_create(tenon_ints rows, int64_t height,
                                                  tenon_tensor *value,
                                                  tenon_selected_rows **out_selected);
TENON_API tenon_selected_rows *tenon_selected_rows_retain(tenon_selected_rows *selected);
TENON_API void tenon_selected_rows_release(tenon_selected_rows *selected);
/* Valid until the rows are next set, by you or by an op that is given this as its output. */
TENON_API tenon_ints tenon_selected_rows_rows(const tenon_selected_rows *selected);
TENON_API int64_t tenon_selected_rows_height(const tenon_selected_rows *selected);
/* Borrowed: retain it to keep it longer than the SelectedRows. */
TENON_API tenon_tensor *tenon_selected_rows_value(const tenon_selected_rows *selected);
TENON_API tenon_status tenon_selected_rows_set_rows(tenon_selected_rows *selected, tenon_ints rows);
TENON_API tenon_status tenon_selected_rows_set_height(tenon_selected_rows *selected,
                                                      int64_t height);

/* ---- Ops and kernels ---- */

/* Lists the ops from index 0, built-in ones first, and gives NULL past the last. */
TENON_API const tenon_op *tenon_op_at(const tenon_runtime *runtime, size_t index);
/* The error for an unknown name suggests the nearest one. Since 1.1, "tenon.NAME" finds a built-in
 * op even where a plugin's op has kept the bare name; its schema then bears the long name. */
TENON_API tenon_status tenon_op_find(const tenon_runtime *runtime, const char *name,
                                     const tenon_op **out_op);
TENON_API const tenon_schema *tenon_op_schema(const tenon_op *op);
/* The plugin that defined the op, or NULL for a built-in one. */
TENON_API const tenon_finding *tenon_op_plugin(const tenon_op *op);
/* The place of the argument of that name, with the same kind of error. */
TENON_API tenon_status tenon_op_find_argument(const tenon_op *op, const char *name,
                                              size_t *out_index);

/* The plugin whose kernel the backend has for the op and key dtype, or NULL. Starts no driver. */
TENON_API const tenon_finding *tenon_backend_kernel(const tenon_op *op, const char *backend,
                                                    tenon_dtype dtype);
/* The same for an open device, which may have withdrawn some. */
TENON_API const tenon_finding *tenon_device_kernel(const tenon_op *op, const tenon_device *device,
                                                   tenon_dtype dtype);

/* ---- Primitives and derived ops (1.1) ---- */

/* Whether a call could be derived from the backend's or the device's kernels, as TENON_DERIVE and
 * TENON_DENY_KERNELS stand. It may have a kernel of its own as well. */
TENON_API int tenon_backend_derives(const tenon_op *op, const char *backend, tenon_dtype dtype);
TENON_API int tenon_device_derives(const tenon_op *op, const tenon_device *device,
                                   tenon_dtype dtype);
/* Whether a call would stay on the device, by a kernel or a derivation, as those variables stand.
 * A kernel may still decline its shapes or attributes. */
TENON_API int tenon_device_runs(const tenon_op *op, const tenon_device *device, tenon_dtype dtype);
/* Lists the twelve primitives from index 0, and gives NULL past the last. */
TENON_API const char *tenon_primitive_at(size_t index);
/* The primitive of which the op is a member, or NULL. */
TENON_API const char *tenon_op_primitive(const tenon_op *op);
/* Bit i is set if the backend can run the op only with more of primitive i, and a bit past the last
 * primitive if none would do. 0 if it has a kernel, or all that the derivation needs. */
TENON_API uint32_t tenon_backend_lacks(const tenon_op *op, const char *backend, tenon_dtype dtype);

/* ---- The generic call ---- */

typedef struct tenon_list {
  tenon_tensor **items;
  int64_t count;
} tenon_list;

/* An argument or an output. TENON_KIND_NONE asks for the default, or for a new output. An integer
 * also serves as a scalar, and as the position of a string among its choices. Either serves as a
 * tensor that has TENON_PARAM_OR_NUMBER. */
typedef struct tenon_value {
  int32_t kind; /* TENON_KIND_*: which member of `as` is set */
  uint32_t reserved;
  union {
    tenon_tensor *tensor;
    tenon_list list;
    tenon_selected_rows *rows;
    tenon_scalar scalar;
    int64_t integer;
    tenon_ints ints;
    const char *string;
    tenon_dtype dtype;
  } as;
} tenon_value;
TENON_ASSERT_SIZE(tenon_value, 32);

enum {
  /* Make each new output that may be in place a view of its argument's memory. */
  TENON_CALL_IN_PLACE = 1 << 0,
  /* Fail with TENON_UNSUPPORTED where the call would fall back, whatever TENON_FALLBACK says. */
  TENON_CALL_NO_FALLBACK = 1 << 1
};

typedef struct tenon_options {
  uint32_t struct_size;
  uint32_t flags; /* TENON_CALL_* */
  tenon_device
      *device; /* NULL for that of the stream, else of the non-CPU tensors, else selected */
  tenon_stream *stream; /* NULL for the device's own */
} tenon_options;

/* Validates the call and queues it. Missing trailing arguments take their defaults, and `options`
 * may be NULL. CPU inputs are uploaded; tensors of two other devices are an error.
 *
 * There is one entry in `outputs` for each in the schema. One of TENON_KIND_NONE becomes a new
 * output on the call's device, for tenon_value_release. Any other is yours, has the result's shape
 * and dtype, and is written; in a list, NULL, empty or missing entries are skipped. An output may
 * overlap only the argument that its schema names, and then exactly; that of an elementwise op may
 * overlap any. A SelectedRows of yours whose value has another shape or dtype gets a new value. */
TENON_API tenon_status tenon_call(const tenon_op *op, const tenon_value *arguments,
                                  size_t argument_count, tenon_value *outputs, size_t output_count,
                                  const tenon_options *options);

/* Reads a scalar ("2", "-1e3", "nan", "1+2j", "true"), an integer, an integer list ("1,2", "[]"), a
 * string or a dtype, in any locale. Give the result to tenon_value_release. */
TENON_API tenon_status tenon_value_parse(int32_t kind, const char *text, tenon_value *out_value);
/* Releases a value that Tenon made, and sets it to TENON_KIND_NONE. */
TENON_API void tenon_value_release(tenon_value *value);
/* The same for a list that tenon_stack_grad made. */
TENON_API void tenon_list_release(tenon_list *list);

/* ---- Fallback ---- */

/* Calls that one backend left to the CPU, for one op, dtype and cause. */
typedef struct tenon_fallback {
  uint32_t struct_size;
  tenon_dtype dtype;
  const char *backend;
  const char *op;
  uint64_t count;
  char reason[256]; /* of the latest */
} tenon_fallback;

/* Fills in record `index` and returns 1, or returns 0 past the last. Set struct_size first. */
TENON_API int tenon_fallback_at(tenon_runtime *runtime, size_t index, tenon_fallback *fallback);
/* The sum of all the counts. */
TENON_API uint64_t tenon_fallback_total(tenon_runtime *runtime);
/* 1.1. For a framework that is about to run an op of its own on its CPU, in place of the device.
 * Fails with TENON_UNSUPPORTED if TENON_FALLBACK forbids that, and else counts it under that name.
 * `dtype` may be 0. */
TENON_API tenon_status tenon_fallback_report(tenon_device *device, const char *op,
                                             tenon_dtype dtype, const char *reason);

/* ---- The built-in ops ----
 * `tenon ops NAME` gives the rules of each. An output that points to NULL (or to a list whose items
 * are NULL) receives a new result; one that points to your own is written. `options` may be NULL.
 * A string is given as its position among its choices, such as TENON_PAD_REFLECT or TENON_NDHWC. To
 * work in place, point the output at the argument. An optional tensor may be NULL, and an optional
 * scalar all zeros. To pass a number in place of a tensor, use tenon_call. */

// clang-format off
/* `make generate` begins here. */
TENON_API tenon_status tenon_flatten(tenon_runtime *runtime, tenon_tensor *x, int64_t start_axis,
    int64_t stop_axis, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_flatten_grad(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *out_grad, tenon_tensor **x_grad, const tenon_options *options);
TENON_API tenon_status tenon_stack(tenon_runtime *runtime, tenon_list x, int64_t axis,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_stack_grad(tenon_runtime *runtime, tenon_tensor *out_grad,
    int64_t axis, tenon_list *x_grad, const tenon_options *options);
TENON_API tenon_status tenon_cummax(tenon_runtime *runtime, tenon_tensor *x, int64_t axis,
    tenon_dtype dtype, tenon_tensor **out, tenon_tensor **indices, const tenon_options *options);
TENON_API tenon_status tenon_cummin(tenon_runtime *runtime, tenon_tensor *x, int64_t axis,
    tenon_dtype dtype, tenon_tensor **out, tenon_tensor **indices, const tenon_options *options);
TENON_API tenon_status tenon_cummax_grad(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *indices, tenon_tensor *out_grad, int64_t axis, tenon_tensor **x_grad,
    const tenon_options *options);
TENON_API tenon_status tenon_cummin_grad(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *indices, tenon_tensor *out_grad, int64_t axis, tenon_tensor **x_grad,
    const tenon_options *options);
TENON_API tenon_status tenon_pad3d(tenon_runtime *runtime, tenon_tensor *x,
    const int64_t paddings[6], int32_t mode, tenon_scalar pad_value, int32_t data_format,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_pad3d_grad(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *out_grad, const int64_t paddings[6], int32_t mode, int32_t data_format,
    tenon_tensor **x_grad, const tenon_options *options);
TENON_API tenon_status tenon_full(tenon_runtime *runtime, int32_t rank, const int64_t *shape,
    tenon_scalar value, tenon_dtype dtype, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_full_sr(tenon_runtime *runtime, int32_t rank, const int64_t *shape,
    tenon_scalar value, tenon_dtype dtype, tenon_selected_rows **out, const tenon_options *options);
TENON_API tenon_status tenon_full_with_tensor_sr(tenon_runtime *runtime, tenon_tensor *value,
    int32_t rank, const int64_t *shape, tenon_dtype dtype, tenon_selected_rows **out,
    const tenon_options *options);
TENON_API tenon_status tenon_embedding(tenon_runtime *runtime, tenon_tensor *ids,
    tenon_tensor *weight, int64_t padding_idx, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_embedding_sparse_grad(tenon_runtime *runtime, tenon_tensor *ids,
    tenon_tensor *weight, tenon_tensor *out_grad, int64_t padding_idx,
    tenon_selected_rows **weight_grad, const tenon_options *options);
TENON_API tenon_status tenon_merge_selected_rows(tenon_runtime *runtime, tenon_selected_rows *x,
    tenon_selected_rows **out, const tenon_options *options);
TENON_API tenon_status tenon_sgd_dense_param_sparse_grad(tenon_runtime *runtime,
    tenon_tensor *param, tenon_tensor *learning_rate, tenon_selected_rows *grad,
    tenon_tensor **param_out, const tenon_options *options);
TENON_API tenon_status tenon_embedding_grad(tenon_runtime *runtime, tenon_tensor *ids,
    tenon_tensor *weight, tenon_tensor *out_grad, int64_t padding_idx, tenon_tensor **weight_grad,
    const tenon_options *options);
TENON_API tenon_status tenon_arange(tenon_runtime *runtime, tenon_scalar start, tenon_scalar end,
    tenon_scalar step, tenon_dtype dtype, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_attention(tenon_runtime *runtime, tenon_tensor *query,
    tenon_tensor *key, tenon_tensor *value, tenon_tensor *mask, int64_t causal, tenon_scalar scale,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_attention_grad(tenon_runtime *runtime, tenon_tensor *query,
    tenon_tensor *key, tenon_tensor *value, tenon_tensor *mask, tenon_tensor *out_grad,
    int64_t causal, tenon_scalar scale, tenon_tensor **query_grad, tenon_tensor **key_grad,
    tenon_tensor **value_grad, const tenon_options *options);
TENON_API tenon_status tenon_add(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_subtract(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_multiply(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_divide(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_remainder(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_pow(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_maximum(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_minimum(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_bitwise_and(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_bitwise_or(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_bitwise_xor(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_bitwise_left_shift(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *y, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_bitwise_right_shift(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *y, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_equal(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_less_than(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_not_equal(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_less_equal(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_greater_than(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_greater_equal(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_logical_and(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_logical_or(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_logical_xor(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_floor_divide(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_where(tenon_runtime *runtime, tenon_tensor *condition, tenon_tensor *x,
    tenon_tensor *y, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_clip(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *min,
    tenon_tensor *max, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_lerp(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor *weight, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_addcmul(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor *z, tenon_scalar value, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_addcdiv(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    tenon_tensor *z, tenon_scalar value, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_conv2d(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *filter,
    tenon_tensor *bias, tenon_ints strides, tenon_ints paddings, tenon_ints dilations,
    int64_t groups, int32_t data_format, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_conv2d_input_grad(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *filter, tenon_tensor *out_grad, tenon_ints strides, tenon_ints paddings,
    tenon_ints dilations, int64_t groups, int32_t data_format, tenon_tensor **x_grad,
    const tenon_options *options);
TENON_API tenon_status tenon_conv2d_filter_grad(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *filter, tenon_tensor *out_grad, tenon_ints strides, tenon_ints paddings,
    tenon_ints dilations, int64_t groups, int32_t data_format, tenon_tensor **filter_grad,
    const tenon_options *options);
TENON_API tenon_status tenon_cast(tenon_runtime *runtime, tenon_tensor *x, tenon_dtype dtype,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_reshape(tenon_runtime *runtime, tenon_tensor *x, tenon_ints shape,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_transpose(tenon_runtime *runtime, tenon_tensor *x, tenon_ints perm,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_concat(tenon_runtime *runtime, tenon_list x, int64_t axis,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_take_along_axis(tenon_runtime *runtime, tenon_tensor *arr,
    tenon_tensor *indices, int64_t axis, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_put_along_axis(tenon_runtime *runtime, tenon_tensor *arr,
    tenon_tensor *indices, tenon_tensor *values, int64_t axis, int32_t reduce, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_index_select(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *index, int64_t axis, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_nonzero(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_matmul(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *y,
    int64_t transpose_x, int64_t transpose_y, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_linear(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *weight,
    tenon_tensor *bias, int64_t transpose_weight, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_layer_norm(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *scale, tenon_tensor *bias, tenon_scalar epsilon, int64_t begin_norm_axis,
    tenon_tensor **out, tenon_tensor **mean, tenon_tensor **variance, const tenon_options *options);
TENON_API tenon_status tenon_layer_norm_grad(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *scale, tenon_tensor *mean, tenon_tensor *variance, tenon_tensor *out_grad,
    tenon_scalar epsilon, int64_t begin_norm_axis, tenon_tensor **x_grad, tenon_tensor **scale_grad,
    tenon_tensor **bias_grad, const tenon_options *options);
TENON_API tenon_status tenon_rms_norm(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *scale,
    tenon_scalar epsilon, tenon_tensor **out, tenon_tensor **inverse_rms,
    const tenon_options *options);
TENON_API tenon_status tenon_rms_norm_grad(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *scale, tenon_tensor *inverse_rms, tenon_tensor *out_grad, tenon_tensor **x_grad,
    tenon_tensor **scale_grad, const tenon_options *options);
TENON_API tenon_status tenon_batch_norm(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor *mean,
    tenon_tensor *variance, tenon_tensor *scale, tenon_tensor *bias, tenon_scalar epsilon,
    int32_t data_format, tenon_tensor **out, tenon_tensor **saved_mean,
    tenon_tensor **saved_variance, const tenon_options *options);
TENON_API tenon_status tenon_batch_norm_grad(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *mean, tenon_tensor *variance, tenon_tensor *scale, tenon_tensor *out_grad,
    int64_t is_test, tenon_scalar epsilon, int32_t data_format, tenon_tensor **x_grad,
    tenon_tensor **scale_grad, tenon_tensor **bias_grad, const tenon_options *options);
TENON_API tenon_status tenon_adamw(tenon_runtime *runtime, tenon_tensor *param, tenon_tensor *grad,
    tenon_tensor *moment1, tenon_tensor *moment2, tenon_scalar learning_rate, int64_t step,
    tenon_scalar beta1, tenon_scalar beta2, tenon_scalar epsilon, tenon_scalar weight_decay,
    tenon_tensor **param_out, tenon_tensor **moment1_out, tenon_tensor **moment2_out,
    const tenon_options *options);
TENON_API tenon_status tenon_pool2d(tenon_runtime *runtime, tenon_tensor *x, tenon_ints kernel_size,
    tenon_ints strides, tenon_ints paddings, int32_t pooling_type, int64_t ceil_mode,
    int64_t exclusive, int32_t data_format, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_pool2d_grad(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *out_grad, tenon_ints kernel_size, tenon_ints strides, tenon_ints paddings,
    int32_t pooling_type, int64_t ceil_mode, int64_t exclusive, int32_t data_format,
    tenon_tensor **x_grad, const tenon_options *options);
TENON_API tenon_status tenon_random_bits(tenon_runtime *runtime, tenon_ints shape, int64_t seed,
    int64_t offset, tenon_dtype dtype, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_uniform(tenon_runtime *runtime, tenon_ints shape, int64_t seed,
    int64_t offset, tenon_scalar min, tenon_scalar max, tenon_dtype dtype, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_randint(tenon_runtime *runtime, tenon_ints shape, int64_t seed,
    int64_t offset, int64_t low, int64_t high, tenon_dtype dtype, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_gaussian(tenon_runtime *runtime, tenon_ints shape, int64_t seed,
    int64_t offset, tenon_scalar mean, tenon_scalar std, tenon_dtype dtype, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_dropout(tenon_runtime *runtime, tenon_tensor *x, int64_t seed,
    int64_t offset, tenon_scalar p, tenon_tensor **out, tenon_tensor **mask,
    const tenon_options *options);
TENON_API tenon_status tenon_dropout_grad(tenon_runtime *runtime, tenon_tensor *mask,
    tenon_tensor *out_grad, tenon_scalar p, tenon_tensor **x_grad, const tenon_options *options);
TENON_API tenon_status tenon_sum(tenon_runtime *runtime, tenon_tensor *x, tenon_ints axis,
    int64_t keepdim, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_prod(tenon_runtime *runtime, tenon_tensor *x, tenon_ints axis,
    int64_t keepdim, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_max(tenon_runtime *runtime, tenon_tensor *x, tenon_ints axis,
    int64_t keepdim, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_min(tenon_runtime *runtime, tenon_tensor *x, tenon_ints axis,
    int64_t keepdim, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_mean(tenon_runtime *runtime, tenon_tensor *x, tenon_ints axis,
    int64_t keepdim, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_sum_of_squares(tenon_runtime *runtime, tenon_tensor *x,
    tenon_ints axis, int64_t keepdim, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_argmax(tenon_runtime *runtime, tenon_tensor *x, int64_t axis,
    int64_t keepdim, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_argmin(tenon_runtime *runtime, tenon_tensor *x, int64_t axis,
    int64_t keepdim, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_cumsum(tenon_runtime *runtime, tenon_tensor *x, int64_t axis,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_softmax(tenon_runtime *runtime, tenon_tensor *x, int64_t axis,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_log_softmax(tenon_runtime *runtime, tenon_tensor *x, int64_t axis,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_softmax_grad(tenon_runtime *runtime, tenon_tensor *out,
    tenon_tensor *out_grad, int64_t axis, tenon_tensor **x_grad, const tenon_options *options);
TENON_API tenon_status tenon_log_softmax_grad(tenon_runtime *runtime, tenon_tensor *out,
    tenon_tensor *out_grad, int64_t axis, tenon_tensor **x_grad, const tenon_options *options);
TENON_API tenon_status tenon_cross_entropy(tenon_runtime *runtime, tenon_tensor *logits,
    tenon_tensor *label, int64_t ignore_index, tenon_tensor **loss, const tenon_options *options);
TENON_API tenon_status tenon_cross_entropy_grad(tenon_runtime *runtime, tenon_tensor *logits,
    tenon_tensor *label, tenon_tensor *loss_grad, int64_t ignore_index, tenon_tensor **logits_grad,
    const tenon_options *options);
TENON_API tenon_status tenon_argsort(tenon_runtime *runtime, tenon_tensor *x, int64_t axis,
    int64_t descending, tenon_tensor **out, tenon_tensor **indices, const tenon_options *options);
TENON_API tenon_status tenon_topk(tenon_runtime *runtime, tenon_tensor *x, int64_t k, int64_t axis,
    int64_t largest, tenon_tensor **out, tenon_tensor **indices, const tenon_options *options);
TENON_API tenon_status tenon_negative(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_abs(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_floor(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_sqrt(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_exp(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_expm1(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_log(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_log1p(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_sin(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_cos(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_tanh(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_erf(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_bitwise_not(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_logical_not(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_ceil(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_trunc(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_round(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_sign(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_reciprocal(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_rsqrt(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_relu(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_sigmoid(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_silu(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_softplus(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_isnan(tenon_runtime *runtime, tenon_tensor *x, tenon_tensor **out,
    const tenon_options *options);
TENON_API tenon_status tenon_gelu(tenon_runtime *runtime, tenon_tensor *x, int64_t approximate,
    tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_leaky_relu(tenon_runtime *runtime, tenon_tensor *x,
    tenon_scalar negative_slope, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_scale(tenon_runtime *runtime, tenon_tensor *x, tenon_scalar scale,
    tenon_scalar bias, tenon_tensor **out, const tenon_options *options);
TENON_API tenon_status tenon_relu_grad(tenon_runtime *runtime, tenon_tensor *out,
    tenon_tensor *out_grad, tenon_tensor **x_grad, const tenon_options *options);
TENON_API tenon_status tenon_sigmoid_grad(tenon_runtime *runtime, tenon_tensor *out,
    tenon_tensor *out_grad, tenon_tensor **x_grad, const tenon_options *options);
TENON_API tenon_status tenon_tanh_grad(tenon_runtime *runtime, tenon_tensor *out,
    tenon_tensor *out_grad, tenon_tensor **x_grad, const tenon_options *options);
TENON_API tenon_status tenon_silu_grad(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *out_grad, tenon_tensor **x_grad, const tenon_options *options);
TENON_API tenon_status tenon_gelu_grad(tenon_runtime *runtime, tenon_tensor *x,
    tenon_tensor *out_grad, int64_t approximate, tenon_tensor **x_grad,
    const tenon_options *options);
/* `make generate` ends here. */
// clang-format on

#ifdef __cplusplus
}
#endif

#endif
