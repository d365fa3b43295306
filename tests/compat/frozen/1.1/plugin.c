/* The backend "frozen", written for release 1.1: two devices with every slot that it added. Work
 * runs as soon as it is queued, but a failure is kept for the next wait, as on a real queue. */
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <tenon/views.h>

#define MAX_ALLOCATION ((uint64_t)1 << 36)

/* The extension "frozen.device", which host.c also declares. */
typedef struct device {
  void *context;
  atomic_int stalls; /* while it is set, no event is done */
  atomic_int flushes, pinned_blocks, peer_copies;
} device;

typedef struct stream {
  tenon_status failure;
  uint64_t failed_work;
} stream;

static tenon_status count_devices(tenon_context *ctx, int32_t *out_count) {
  *out_count = 2;
  return TENON_OK;
}

static tenon_status describe_device(tenon_context *ctx, tenon_device_info *info) {
  snprintf(info->name, sizeof info->name, "frozen %d", ctx->device_index);
  info->flags = TENON_DEVICE_THREAD_SAFE | TENON_DEVICE_UNIFIED_MEMORY;
  info->max_allocation = MAX_ALLOCATION;
  info->alignment = _Alignof(max_align_t);
  return TENON_OK;
}

static tenon_status allocate(tenon_context *ctx, uint64_t bytes, void **out_handle) {
  *out_handle = bytes <= MAX_ALLOCATION ? malloc(bytes) : NULL;
  return *out_handle ? TENON_OK : tenon_fail(ctx, TENON_OUT_OF_MEMORY, "no room");
}

static void deallocate(tenon_context *ctx, void *handle, uint64_t bytes) { free(handle); }

static tenon_status adopt_device(tenon_context *ctx, void *native) {
  device *state = ctx->device_state = calloc(1, sizeof *state);
  if (!state) {
    return TENON_OUT_OF_MEMORY;
  }
  state->context = native;
  return TENON_OK;
}

static tenon_status open_device(tenon_context *ctx) { return adopt_device(ctx, NULL); }
static void close_device(tenon_context *ctx) { free(ctx->device_state); }
static device *device_of(tenon_context *ctx) { return ctx->device_state; }
static stream *stream_of(tenon_context *ctx) { return ctx->stream; }

static const void *get_extension(tenon_context *ctx, const char *name) {
  return strcmp(name, "frozen.device") == 0 ? ctx->device_state : NULL;
}

static tenon_status copy_in(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes) {
  memcpy(tenon_address(to), from, bytes);
  return TENON_OK;
}

static tenon_status copy_out(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes) {
  memcpy(to, tenon_address(from), bytes);
  return TENON_OK;
}

static tenon_status copy_peer(tenon_context *ctx, tenon_memory to, void *from_device_state,
                              tenon_memory from, uint64_t bytes) {
  ((device *)from_device_state)->peer_copies++;
  return copy_in(ctx, to, tenon_address(from), bytes);
}

static tenon_status allocate_host(tenon_context *ctx, uint64_t bytes, void **out_address) {
  device_of(ctx)->pinned_blocks++;
  return allocate(ctx, bytes, out_address);
}

static void deallocate_host(tenon_context *ctx, void *address, uint64_t bytes) { free(address); }

static tenon_status create_stream(tenon_context *ctx, void *native, void **out_stream) {
  if (native) {
    return tenon_fail(ctx, TENON_UNSUPPORTED, "it adopts no queue");
  }
  *out_stream = calloc(1, sizeof(stream));
  return *out_stream ? TENON_OK : TENON_OUT_OF_MEMORY;
}

static void destroy_stream(tenon_context *ctx) { free(ctx->stream); }

static tenon_status wait_stream(tenon_context *ctx) {
  const tenon_status failure = stream_of(ctx)->failure;
  stream_of(ctx)->failure = TENON_OK;
  return failure ? tenon_fail(ctx, failure, "the factor was NaN") : TENON_OK;
}

static tenon_status flush(tenon_context *ctx) {
  device_of(ctx)->flushes++;
  return TENON_OK;
}

static uint64_t first_failure(tenon_context *ctx) {
  const uint64_t work = stream_of(ctx)->failed_work;
  stream_of(ctx)->failed_work = 0;
  return work;
}

static tenon_status record_event(tenon_context *ctx, void **out_event) {
  const tenon_status status = allocate(ctx, sizeof(struct timespec), out_event);
  if (status == TENON_OK) {
    timespec_get(*out_event, TIME_UTC);
  }
  return status;
}

static tenon_status pass_event(tenon_context *ctx, void *event) { return TENON_OK; }
static void destroy_event(tenon_context *ctx, void *event) { free(event); }

static tenon_status query_event(tenon_context *ctx, void *event, int64_t nanoseconds,
                                int32_t *out_done) {
  *out_done = !device_of(ctx)->stalls;
  return TENON_OK;
}

static tenon_status time_events(tenon_context *ctx, void *from, void *to,
                                int64_t *out_nanoseconds) {
  const struct timespec *start = from, *end = to;
  *out_nanoseconds = (end->tv_sec - start->tv_sec) * 1000000000 + end->tv_nsec - start->tv_nsec;
  return TENON_OK;
}

static const tenon_driver driver = {
    .struct_size = sizeof driver,
    .count_devices = count_devices,
    .describe_device = describe_device,
    .allocate = allocate,
    .deallocate = deallocate,
    .copy_in = copy_in,
    .copy_out = copy_out,
    .open_device = open_device,
    .close_device = close_device,
    .get_extension = get_extension,
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .wait_stream = wait_stream,
    .record_event = record_event,
    .queue_event_wait = pass_event,
    .wait_event = pass_event,
    .destroy_event = destroy_event,
    .flush = flush,
    .first_failure = first_failure,
    .query_event = query_event,
    .time_events = time_events,
    .allocate_host = allocate_host,
    .deallocate_host = deallocate_host,
    .copy_peer = copy_peer,
    .adopt_device = adopt_device,
};

/* ---- Kernels ---- */

static float *element(const tenon_view *view, int64_t offset) {
  return (float *)tenon_address(view->memory) + offset;
}

static float operand(const tenon_arg *arg, const tenon_view *like, int64_t i) {
  if (arg->kind == TENON_KIND_SCALAR) {
    float number;
    memcpy(&number, arg->as.scalar.as.bytes, sizeof number);
    return number;
  }
  return *element(arg->as.tensor, tenon_offset_at(arg->as.tensor, like->rank, like->shape, i));
}

static tenon_status multiply(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const tenon_view *to = out[0].as.tensor;
  for (int64_t i = 0; i < to->count; i++) {
    *element(to, tenon_offset_at(to, to->rank, to->shape, i)) =
        operand(&in[TENON_BINARY_X], to, i) * operand(&in[TENON_BINARY_Y], to, i);
  }
  return TENON_OK;
}

static tenon_status matmul(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const tenon_product p = tenon_product_of(
      in[TENON_MATMUL_X].as.tensor, in[TENON_MATMUL_TRANSPOSE_X].as.integer,
      in[TENON_MATMUL_Y].as.tensor, in[TENON_MATMUL_TRANSPOSE_Y].as.integer, out[0].as.tensor);
  for (int64_t i = 0; i < p.m * p.n; i++) {
    const int64_t row = i / p.n, column = i % p.n;
    double sum = 0;
    for (int64_t k = 0; k < p.k; k++) {
      sum += (double)*element(&p.x.batch, row * p.x.row_stride + k * p.x.column_stride) *
             *element(&p.y.batch, k * p.y.row_stride + column * p.y.column_stride);
    }
    *element(&p.out.batch, row * p.out.row_stride + column * p.out.column_stride) = (float)sum;
  }
  return TENON_OK;
}

static tenon_status supports_matmul(tenon_context *ctx, const tenon_arg *in) {
  const int32_t own_axes =
      (in[TENON_MATMUL_X].as.tensor->rank > 1) + (in[TENON_MATMUL_Y].as.tensor->rank > 1);
  return ctx->output_shapes[0]->rank == own_axes
             ? TENON_OK
             : tenon_fail(ctx, TENON_UNSUPPORTED, "it takes no batch");
}

static tenon_status flatten(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  return tenon_copy_view(ctx, out[0].as.tensor, in[TENON_FLATTEN_X].as.tensor);
}

/* The plugin's own op, under the name of a built-in one. A factor of NaN fails on the stream, and
 * an infinite one loses the device. */
static tenon_status own_multiply(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const float factor = operand(&in[1], out[0].as.tensor, 0);
  if (isnan(factor) && !stream_of(ctx)->failure) {
    *stream_of(ctx) = (stream){TENON_DEVICE_ERROR, tenon_work(ctx)};
  }
  return isinf(factor) ? tenon_fail(ctx, TENON_DEVICE_LOST, "the factor was infinite")
                       : multiply(ctx, in, out);
}

static tenon_status infer(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  return TENON_OK;
}

static void add_kernel(tenon_context *ctx, const char *op, tenon_kernel_fn run) {
  const tenon_kernel kernel = {sizeof kernel,
                               .op = op,
                               .dtypes = "float32",
                               .run = run,
                               .supports = run == matmul ? supports_matmul : NULL,
                               .layout = TENON_LAYOUT_VIEWS};
  ctx->host->add_kernel(ctx, &kernel);
}

static tenon_status load(tenon_context *ctx) {
  enum { OPERAND = TENON_PARAM_BROADCAST | TENON_PARAM_OR_NUMBER };
  const tenon_param x = {sizeof x, TENON_KIND_TENSOR, "x", NULL, OPERAND | TENON_PARAM_KEY};
  const tenon_param factor = {sizeof factor, TENON_KIND_TENSOR, "factor", NULL, OPERAND};
  const tenon_param out = {sizeof out, TENON_KIND_TENSOR, "out"};
  const tenon_param *const arguments[] = {&x, &factor}, *const outputs[] = {&out};
  const tenon_schema schema = {sizeof schema, 0, "multiply", NULL, NULL, arguments, outputs, 2, 1};
  ctx->host->define_op(ctx, &(tenon_op_definition){sizeof(tenon_op_definition), 0, &schema, infer});
  add_kernel(ctx, "multiply", own_multiply);
  add_kernel(ctx, "tenon.multiply", multiply);
  add_kernel(ctx, "matmul", matmul);
  return tenon_add_kernel(ctx, "flatten", TENON_WIDE_UNSIGNED, flatten);
}

const tenon_plugin *tenon_plugin_entry(void) {
  static const tenon_plugin plugin = {
      .struct_size = sizeof plugin,
      .abi_major = TENON_ABI_MAJOR,
      .abi_minor = TENON_ABI_MINOR,
      .name = "frozen",
      .vendor = "Example vendor",
      .version = "0.1.0",
      .device_class = TENON_CLASS_CUSTOM,
      .driver = &driver,
      .load = load,
  };
  return &plugin;
}
