/* A plugin with no device of its own, which shows that the ABI carries more than the built-in ops.
 *
 * keep_nonzero(x, limit=-1) -> out gives the bytes of x that are not zero, in order. The size of
 * out depends on the data, x keeps its strides, and the elements are 8-bit floats. On xpu_stub the
 * work is real device code on the call's stream. `limit` is marked as added later, and only the CPU
 * kernel understands it. */
#include <tenon/ops.h>

#include "plugins/xpu_stub/extension.h"

enum { X, LIMIT };

typedef struct line {
  uint64_t from; /* addresses: the host's or the device's */
  uint64_t to;   /* 0 to count only */
  uint64_t count_at;
  int64_t length;
  int64_t stride;
  int64_t limit;
  void *(*access)(xpu_device *device, xpu_address address, uint64_t bytes);
} line;

static void *host_access(xpu_device *device, xpu_address address, uint64_t bytes) {
  (void)device, (void)bytes;
  return (void *)(uintptr_t)address;
}

static xpu_result sift(xpu_device *device, const void *parameters) {
  const line *job = parameters;
  int64_t *count = job->access(device, job->count_at, sizeof *count);
  int64_t kept = 0;
  for (int64_t i = 0; count && i < job->length && kept != job->limit; i++) {
    const uint8_t *from = job->access(device, job->from + (uint64_t)(i * job->stride), 1);
    uint8_t *to =
        from && *from && job->to ? job->access(device, job->to + (uint64_t)kept, 1) : NULL;
    if (!from || (*from && job->to && !to)) {
      return XPU_ERROR_ILLEGAL_ADDRESS;
    }
    if (to) {
      *to = *from;
    }
    kept += *from != 0;
  }
  if (!count) {
    return XPU_ERROR_ILLEGAL_ADDRESS;
  }
  *count = kept;
  return XPU_SUCCESS;
}

static uint64_t address_of(tenon_memory memory) { return (uintptr_t)memory.handle + memory.offset; }

static tenon_status launch(tenon_context *ctx, const xpu_stub_extension *sdk, const line *job) {
  const xpu_result result =
      sdk ? sdk->launch(sdk->queue_of(ctx->stream), sift, job, sizeof *job) : sift(NULL, job);
  return result ? tenon_fail(ctx, TENON_DEVICE_ERROR, "the launch gave %d", result) : TENON_OK;
}

static tenon_status keep_nonzero(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  (void)out;
  const tenon_host *host = ctx->host;
  const xpu_stub_extension *sdk = host->get_extension(ctx, XPU_STUB_EXTENSION);
  const tenon_view *x = in[X].as.tensor;
  const tenon_view *result = NULL;
  tenon_memory counter = {NULL, 0};
  int64_t count = 0;
  tenon_status status = host->scratch(ctx, sizeof count, &counter);
  line job = {address_of(x->memory),
              0,
              address_of(counter),
              x->count,
              x->strides[0],
              sdk ? -1 : in[LIMIT].as.integer,
              sdk ? sdk->access : host_access};
  status = status ? status : launch(ctx, sdk, &job);
  status = status ? status : host->read(ctx, &count, counter, sizeof count);
  status = status ? status : host->allocate_output(ctx, 0, 1, &count, &result);
  if (status || !count) {
    return status;
  }
  job.to = address_of(result->memory);
  return launch(ctx, sdk, &job);
}

static tenon_status infer(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  out[0]->rank = TENON_RANK_UNKNOWN;
  return in[X].as.tensor->rank == 1
             ? TENON_OK
             : tenon_fail(ctx, TENON_INVALID_ARGUMENT, "x has rank %d, but it must have rank 1",
                          in[X].as.tensor->rank);
}

static tenon_status load(tenon_context *ctx) {
  const tenon_param x = {sizeof x, TENON_KIND_TENSOR, "x", .flags = TENON_PARAM_KEY};
  const tenon_param limit = {sizeof limit, TENON_KIND_INT, "limit",
                             .flags = TENON_PARAM_ADDED_LATER, .default_text = "-1"};
  const tenon_param out = {sizeof out, TENON_KIND_TENSOR, "out"};
  const tenon_schema schema = {.struct_size = sizeof schema,
                               .name = "keep_nonzero",
                               .dtypes = "float8_e4m3fn,float8_e5m2,uint8",
                               .arguments = (const tenon_param *[]){&x, &limit},
                               .outputs = (const tenon_param *[]){&out},
                               .argument_count = 2,
                               .output_count = 1};
  ctx->host->define_op(ctx, &(tenon_op_definition){sizeof(tenon_op_definition), 0, &schema, infer});
  tenon_kernel kernel = {sizeof kernel,
                         TENON_KERNEL_WAITS,
                         "keep_nonzero",
                         "float8_e4m3fn",
                         keep_nonzero,
                         .backend = "xpu_stub",
                         .layout = TENON_LAYOUT_STRIDED};
  ctx->host->add_kernel(ctx, &kernel);
  kernel.backend = "cpu";
  kernel.argument_count = 2;
  return ctx->host->add_kernel(ctx, &kernel);
}

const tenon_plugin *tenon_plugin_entry(void) {
  static const tenon_plugin plugin = {sizeof plugin, TENON_ABI_MAJOR, TENON_ABI_MINOR, "extras",
                                      .load = load};
  return &plugin;
}
