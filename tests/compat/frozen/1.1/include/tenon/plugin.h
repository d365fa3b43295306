/* The plugin contract. A plugin is a shared library, libtenon_NAME.so, that exports one symbol and
 * imports none from its host. Build it with -fvisibility=hidden -Wl,--no-undefined.
 *
 * Its life, once for each runtime that the process creates:
 *
 *   tenon_plugin_entry -> load                  always; no driver may start yet
 *   count_devices, describe_device              when someone first asks for the backend
 *   open_device -> memory, copies, kernels      when someone first uses the device
 *   close_device -> unload                      when the runtime and its last tensor are gone
 *
 * Runtimes may overlap, on any threads, so keep state behind plugin_state and device_state and not
 * in globals. The library is never unmapped. Constructors, the entry point and `load` use only the
 * baseline instruction set. No call may exit, throw, or leave the floating-point mode changed. */
#ifndef TENON_PLUGIN_H
#define TENON_PLUGIN_H

#include <stdarg.h>
#include <stdio.h>

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tenon_host tenon_host;

/* The first parameter of every call into a plugin. The host owns it, and it lives for that call, on
 * that thread. Fields that the call has no use for are zero. */
typedef struct tenon_context {
  uint32_t struct_size;
  int32_t device_index;
  const tenon_host *host;
  void *plugin_state; /* what the called plugin's `load` stored here */
  void *device_state; /* what the backend's `open_device` stored here */
  void *stream;       /* from `create_stream`; NULL on a device without streams */
  void *user_data;    /* from the tenon_kernel or tenon_op_definition being called */
  char *message;      /* says why the call failed: write it with tenon_fail */
  uint64_t message_capacity;
  /* 1.1. In a kernel or a copy on a stream: the number of that work. Read it with tenon_work. */
  uint64_t work;
  /* 1.1. In `supports`: what the shape function said of each output. Check TENON_HAS first, unless
   * the kernel is TENON_LAYOUT_VIEWS, which a host of ABI 1.0 skips. */
  const struct tenon_output_shape *const *output_shapes;
} tenon_context;
TENON_ASSERT_SIZE(tenon_context, 80);

/* 1.1. The numbers rise along a stream from 1, and all that one kernel queues shares one. 0 if the
 * host does not number its work. */
static inline uint64_t tenon_work(const tenon_context *ctx) {
  return TENON_HAS(tenon_context, ctx, work) ? ctx->work : 0;
}

/* Gives the user a reason for a failure: `return tenon_fail(ctx, TENON_DEVICE_ERROR, "...")`. */
__attribute__((format(printf, 3, 4))) static inline tenon_status
tenon_fail(tenon_context *ctx, tenon_status status, const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(ctx->message, (size_t)ctx->message_capacity, format, values);
  va_end(values);
  return status;
}

/* ---- Devices ---- */

/* A place in device memory. Only the backend knows what a handle means. */
typedef struct tenon_memory {
  void *handle;    /* from `allocate` */
  uint64_t offset; /* in bytes */
} tenon_memory;
TENON_ASSERT_SIZE(tenon_memory, 16);

/* A tensor, borrowed for one call. Its offset is a multiple of the element size and of nothing
 * more; in host memory its address is a multiple of the element size, or of 8 if that is less. */
typedef struct tenon_view {
  uint32_t struct_size;
  tenon_dtype dtype;
  int32_t rank;
  uint32_t reserved;
  int64_t count;          /* of elements; may pass 2^31 */
  const int64_t *shape;   /* `rank` extents */
  const int64_t *strides; /* in elements; row-major unless the kernel's layout keeps them */
  tenon_memory memory;    /* of element [0, 0, ...]; meaningless if empty or shape-only */
} tenon_view;
TENON_ASSERT_SIZE(tenon_view, 56);

/* A backend's devices. The first six slots are required. Sizes are never 0, and copies stay within
 * their allocations and do not overlap.
 *
 * Without streams, each copy and kernel has finished when it returns. With them it may only be
 * queued on ctx->stream, which runs its work in order; the host keeps all memory involved, its own
 * too, alive and unchanged until the stream has passed that work. A slot that names no stream, such
 * as `allocate`, gets the device's own, which on a thread-safe device another call may be using. */
typedef struct tenon_driver {
  uint32_t struct_size;
  uint32_t reserved;

  /* Starts the driver; called once after `load`. With no device, fail and say what to install. */
  tenon_status (*count_devices)(tenon_context *ctx, int32_t *out_count);
  /* Describes device ctx->device_index, which is not open. `info` arrives zeroed but for its size.
   */
  tenon_status (*describe_device)(tenon_context *ctx, tenon_device_info *info);
  /* Gives a handle that is not NULL. On TENON_OUT_OF_MEMORY the host frees its cache and retries.
   */
  tenon_status (*allocate)(tenon_context *ctx, uint64_t bytes, void **out_handle);
  /* No queued work uses the memory. `bytes` is what `allocate` was asked for. */
  void (*deallocate)(tenon_context *ctx, void *handle, uint64_t bytes);
  tenon_status (*copy_in)(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes);
  tenon_status (*copy_out)(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes);

  /* May set ctx->device_state and withdraw kernels. After a failure nothing needs closing. */
  tenon_status (*open_device)(tenon_context *ctx);
  /* The device's memory, events and streams are already gone. */
  void (*close_device)(tenon_context *ctx);
  /* Copies within the device. Without it, a `cast` kernel does, or the bytes pass through the
   * host. */
  tenon_status (*copy)(tenon_context *ctx, tenon_memory to, tenon_memory from, uint64_t bytes);
  /* Copies between views of one shape and dtype, with any strides, negative ones too. Without it,
   * a `cast` kernel does, or strided tensors are rearranged on the host. */
  tenon_status (*copy_strided)(tenon_context *ctx, const tenon_view *to, const tenon_view *from);
  /* Gives the open device's table of that name, valid until the device closes; or NULL. Names
   * that start with "tenon." belong to the ext_*.h headers; start yours with the plugin's. */
  const void *(*get_extension)(tenon_context *ctx, const char *name);

  /* Streams: all three slots or none. `native` is NULL, or a queue of the SDK's own type that the
   * caller keeps owning; fail with TENON_UNSUPPORTED if the device cannot adopt one. */
  tenon_status (*create_stream)(tenon_context *ctx, void *native, void **out_stream);
  /* The host has waited for ctx->stream. */
  void (*destroy_stream)(tenon_context *ctx);
  /* Returns once nothing on ctx->stream is running or queued, even when it fails. A failure of
   * queued work sticks to the stream, which may skip later work, until this call reports it, once.
   * After that the stream works again. */
  tenon_status (*wait_stream)(tenon_context *ctx);

  /* Events: all four slots or none, and only with streams. Without them the host orders streams by
   * waiting. An event completes when its stream has run or skipped all the work before it; it
   * neither reports nor clears that work's failure. */
  tenon_status (*record_event)(tenon_context *ctx, void **out_event);
  /* Holds back what is queued on ctx->stream from now on until the event completes. */
  tenon_status (*queue_event_wait)(tenon_context *ctx, void *event);
  /* Blocks until the event completes. It may overlap any other call, thread-safe device or not. */
  tenon_status (*wait_event)(tenon_context *ctx, void *event);
  /* The event may still be pending, and streams may still be waiting for it. */
  void (*destroy_event)(tenon_context *ctx, void *event);

  /* 1.1, for a driver with streams that holds work back to submit it in batches. Submits all that
   * ctx->stream holds, and does not wait. The host calls it after `record_event` and every few
   * works; `wait_stream` submits by itself. A host of ABI 1.0 never calls it. If it fails, the work
   * stays queued. */
  tenon_status (*flush)(tenon_context *ctx);
  /* 1.1, with streams. Gives the tenon_work of the earliest work on ctx->stream that has failed
   * since this slot last gave one, or 0. It never blocks, and knows of all work before a completed
   * event or a `wait_stream`, which still reports the failure. The host trusts all earlier work,
   * so for a failure that no number fits, give 1. */
  uint64_t (*first_failure)(tenon_context *ctx);
  /* 1.1, with events. Says whether the event has completed. It may wait for that, up to
   * `nanoseconds`, or answer at once. Like `wait_event`, it may overlap any other call. */
  tenon_status (*query_event)(tenon_context *ctx, void *event, int64_t nanoseconds,
                              int32_t *out_done);
  /* 1.1, with events. The device's time from one completed event to another that was recorded later
   * on ctx->stream. Fail with TENON_UNSUPPORTED on a stream that keeps no time. */
  tenon_status (*time_events)(tenon_context *ctx, void *from, void *to, int64_t *out_nanoseconds);

  /* 1.1, both slots or neither. Pinned host memory, aligned to 16, which `copy_in` and `copy_out`
   * move faster or without blocking. The host passes small uploads through it. */
  tenon_status (*allocate_host)(tenon_context *ctx, uint64_t bytes, void **out_address);
  void (*deallocate_host)(tenon_context *ctx, void *address, uint64_t bytes);
  /* 1.1, between devices with TENON_DEVICE_THREAD_SAFE. Like `copy`, but `from` is on the backend's
   * open device whose state is `from_device_state`, where no queued work writes it. After
   * TENON_UNSUPPORTED, or without the slot, the bytes pass through the host. */
  tenon_status (*copy_peer)(tenon_context *ctx, tenon_memory to, void *from_device_state,
                            tenon_memory from, uint64_t bytes);
  /* 1.1. In place of `open_device`: opens the device on a context of the SDK's own type, which the
   * caller keeps owning. */
  tenon_status (*adopt_device)(tenon_context *ctx, void *native);
} tenon_driver;
TENON_ASSERT_SIZE(tenon_driver, 216);

/* ---- Kernels ---- */

/* A SelectedRows, borrowed for one call: row k of `value` belongs at row rows[k] of a table. The
 * arrays are in host memory. An argument's rows are checked; an output's are already filled in. */
typedef struct tenon_rows_view {
  uint32_t struct_size;
  uint32_t reserved;
  const tenon_view *value; /* always contiguous */
  int64_t height;
  const int64_t *rows;
  int64_t row_count;
  /* With TENON_PARAM_GROUPED: the distinct rows, ascending. Table row group_rows[g] takes the rows
   * of `value` numbered order[group_starts[g]] to order[group_starts[g + 1] - 1], ascending. */
  int64_t group_count;
  const int64_t *group_rows;
  const int64_t *group_starts;
  const int64_t *order;
} tenon_rows_view;
TENON_ASSERT_SIZE(tenon_rows_view, 72);

/* One argument or output, at its place in the schema. All that it points to lives for the call. */
typedef struct tenon_arg {
  int32_t kind; /* TENON_KIND_*: which member of `as` is set */
  uint32_t reserved;
  union {
    const tenon_view *tensor;
    struct {
      const tenon_view *const *items; /* an output that the caller does not want is NULL */
      int64_t count;
    } list;
    const tenon_rows_view *rows;
    tenon_scalar scalar;
    int64_t integer;
    tenon_ints ints;
    struct {
      const char *text; /* spelt as in the schema's choices, if it has any */
      int64_t choice;   /* the position among them, or -1 */
    } string;
    tenon_dtype dtype;
  } as;
} tenon_arg;
TENON_ASSERT_SIZE(tenon_arg, 32);

/* Every kernel's signature; ops.h gives the places in `in` and `out` for the built-in ops.
 *
 * Arguments arrive validated and outputs allocated. The host launches nothing if all outputs are
 * empty, but an input may be empty when an output is not. Inputs may overlap each other; an output
 * overlaps nothing, unless it is exactly the argument that its schema names as `in_place`, or
 * exactly an operand of an elementwise op.
 *
 * Indices held in a tensor are the kernel's to check. One out of range is TENON_INVALID_ARGUMENT,
 * from the kernel or from the next `wait_stream`, and never a stray read or write. */
typedef tenon_status (*tenon_kernel_fn)(tenon_context *ctx, const tenon_arg *in,
                                        const tenon_arg *out);

enum {
  TENON_LAYOUT_ANY = 0,     /* the host makes every tensor contiguous first */
  TENON_LAYOUT_STRIDED = 1, /* tensor and list inputs keep their strides; outputs are contiguous */
  /* 1.1. Tensor outputs keep their strides too, and no two elements of one share memory.
   *
   * For an elementwise op, the outputs and the TENON_PARAM_BROADCAST tensors arrive in one shape,
   * of rank 1 or more, that need not be the caller's: axes are ordered so that the first output is
   * densest along the last, and merged where every operand allows it. A tensor has stride 0 where
   * it broadcasts. A number arrives as a TENON_KIND_SCALAR of the key dtype; in the other layouts
   * the host makes a tensor of it. */
  TENON_LAYOUT_VIEWS = 2
};

enum {
  /* The kernel waits for its device, as `read` makes it do. */
  TENON_KERNEL_WAITS = 1 << 0
};

typedef struct tenon_kernel {
  uint32_t struct_size;
  uint32_t flags; /* TENON_KERNEL_* */
  /* The plugin's own op of that name; else the built-in one, if the plugin's ABI version has it;
   * else another plugin's. Since 1.1, "tenon.NAME" always means the built-in op. A host of ABI 1.0
   * skips that form, whereas it may bind a later op's bare name to another plugin's op. */
  const char *op;
  const char *dtypes; /* a set of key dtypes, such as "int32,float32" or TENON_FLOATS */
  tenon_kernel_fn run;
  /* Optional. Sees the device, shapes and attributes, never tensor memory: the arguments are as
   * the shape function left them, before any broadcast. To decline the case, which is then derived
   * or falls back, fail with TENON_UNSUPPORTED and a reason. */
  tenon_status (*supports)(tenon_context *ctx, const tenon_arg *in);
  const char *backend; /* NULL for the plugin's own */
  void *user_data;
  int32_t layout; /* TENON_LAYOUT_* */
  /* How many arguments the kernel understands; 0 for those of the op's first release. A call that
   * gives a later one anything but its default is declined for the kernel. */
  int32_t argument_count;
} tenon_kernel;
TENON_ASSERT_SIZE(tenon_kernel, 64);

/* ---- Ops that a plugin defines ---- */

/* The rank of a tensor output whose shape depends on the data: see `allocate_output`. */
#define TENON_RANK_UNKNOWN (-1)

/* What a shape function says of one output. It arrives in the key dtype, and as rank 0; for an
 * elementwise op, in the operands' common shape, which must stay. */
typedef struct tenon_output_shape {
  uint32_t struct_size;
  tenon_dtype dtype;
  int32_t rank;
  uint32_t reserved;
  int64_t *shape;     /* room for TENON_MAX_RANK extents */
  int64_t list_count; /* a list has this many tensors, all alike */
  int64_t height;     /* of a SelectedRows, whose value the shape describes */
  const int64_t
      *rows; /* its shape[0] rows; or NULL, and one that the caller supplies keeps its own */
} tenon_output_shape;
TENON_ASSERT_SIZE(tenon_output_shape, 48);

typedef struct tenon_op_definition {
  uint32_t struct_size;
  uint32_t reserved;
  const tenon_schema *schema;
  /* Checks the arguments and describes each output, for every backend, on any threads at once. It
   * has no device, and reads only tensors marked TENON_PARAM_HOST. It may rewrite an attribute into
   * the form that kernels get, such as an axis counted from the front. */
  tenon_status (*infer)(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out);
  void *user_data;
} tenon_op_definition;
TENON_ASSERT_SIZE(tenon_op_definition, 32);

/* ---- The host's services ---- */

/* Pass each service the context of the call in progress. One that fails has written the message,
 * so return its status as it is. */
struct tenon_host {
  uint32_t struct_size;
  uint16_t abi_major;
  uint16_t abi_minor;

  /* In any call. `setting` gives the host's override of an environment variable, else the variable,
   * else NULL; copy the text to keep it past the call. `level` is a TENON_LOG_*. */
  const char *(*setting)(tenon_context *ctx, const char *name);
  void (*log)(tenon_context *ctx, int32_t level, const char *text);

  /* In `load`. Both copy all that they are given. An op or dtype that the host does not know is
   * skipped and reported, and is no failure. Any failure fails the load, even if it is ignored;
   * one key (op, backend, layout, dtype) twice is a failure. */
  tenon_status (*add_kernel)(tenon_context *ctx, const tenon_kernel *kernel);
  tenon_status (*define_op)(tenon_context *ctx, const tenon_op_definition *definition);

  /* In `open_device`. Makes the plugin's kernels for `op` (NULL for all) and `dtypes` (likewise)
   * count as not registered on this device. */
  tenon_status (*withdraw)(tenon_context *ctx, const char *op, const char *dtypes,
                           const char *reason);

  /* In a kernel, `supports` or a shape function: host memory that lasts until the op's call ends.
   */
  tenon_status (*host_scratch)(tenon_context *ctx, uint64_t bytes, void **out_address);

  /* In a kernel, and in the order of ctx->stream. Scratch needs no freeing and lasts for the work
   * that this kernel queues. `write` is done with `from` when it returns. `read` waits for the
   * stream and needs TENON_KERNEL_WAITS. A size may be 0. */
  tenon_status (*scratch)(tenon_context *ctx, uint64_t bytes, tenon_memory *out_memory);
  tenon_status (*copy)(tenon_context *ctx, tenon_memory to, tenon_memory from, uint64_t bytes);
  tenon_status (*write)(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes);
  tenon_status (*read)(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes);
  /* Creates output `index`, which has TENON_RANK_UNKNOWN and so arrives as TENON_KIND_NONE. */
  tenon_status (*allocate_output)(tenon_context *ctx, int32_t index, int32_t rank,
                                  const int64_t *shape, const tenon_view **out_view);
  /* The backend's extension of that name, or NULL. A kernel added to another plugin's backend gets
   * its native handles this way. */
  const void *(*get_extension)(tenon_context *ctx, const char *name);
};
TENON_ASSERT_SIZE(tenon_host, 104);

/* ---- The descriptor ---- */

typedef struct tenon_plugin {
  uint32_t struct_size;
  uint16_t abi_major; /* TENON_ABI_MAJOR */
  uint16_t abi_minor; /* TENON_ABI_MINOR */
  const char *name;   /* the backend's: up to 63 letters, digits, _ and -, from a letter */
  const char *vendor;
  const char *version;
  int32_t device_class; /* TENON_CLASS_*. Only a CPU-class driver is called again after a fork. */
  uint32_t reserved;
  const tenon_driver *driver; /* NULL in a plugin that only adds ops and kernels */
  /* Registers ops and kernels, and may set ctx->plugin_state. Cleans up after its own failure. */
  tenon_status (*load)(tenon_context *ctx);
  /* Optional. Follows every `load` that returned TENON_OK. */
  void (*unload)(tenon_context *ctx);
} tenon_plugin;
TENON_ASSERT_SIZE(tenon_plugin, 64);

/* The one export. It returns a static descriptor and does nothing else. */
#define TENON_PLUGIN_ENTRY_NAME "tenon_plugin_entry"
__attribute__((visibility("default"))) const tenon_plugin *tenon_plugin_entry(void);

/* ---- Conveniences ---- */

/* Registers a kernel for the plugin's own backend, with every option at its default. */
static inline tenon_status tenon_add_kernel(tenon_context *ctx, const char *op, const char *dtypes,
                                            tenon_kernel_fn run) {
  const tenon_kernel kernel = {sizeof(tenon_kernel), 0, op, dtypes, run, NULL, NULL, NULL, 0, 0};
  return ctx->host->add_kernel(ctx, &kernel);
}

static inline uint64_t tenon_view_bytes(const tenon_view *view) {
  return (uint64_t)view->count * tenon_dtype_size(view->dtype);
}

/* The product of the extents from axis `first` up to, but not including, axis `end`. */
static inline int64_t tenon_view_span(const tenon_view *view, int64_t first, int64_t end) {
  int64_t product = 1;
  for (int64_t axis = first; axis < end && axis < view->rank; axis++) {
    product *= view->shape[axis];
  }
  return product;
}

static inline tenon_memory tenon_memory_at(tenon_memory memory, uint64_t bytes_on) {
  memory.offset += bytes_on;
  return memory;
}

/* Only for host memory: a TENON_DEVICE_HOST_MEMORY device's, or a TENON_PARAM_HOST tensor's. */
static inline void *tenon_address(tenon_memory memory) {
  return memory.handle ? (char *)memory.handle + memory.offset : NULL;
}

/* Copies one contiguous tensor into another of as many bytes, through the driver's copy slots. */
static inline tenon_status tenon_copy_view(tenon_context *ctx, const tenon_view *to,
                                           const tenon_view *from) {
  return ctx->host->copy(ctx, to->memory, from->memory, tenon_view_bytes(to));
}

#ifdef __cplusplus
}
#endif

#endif
