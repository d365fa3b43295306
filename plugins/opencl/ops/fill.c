#include <string.h>

#include "ops.h"

fill_pattern opencl_pattern(const tenon_scalar *value, uint64_t phase) {
  const size_t size = tenon_dtype_size(value->dtype);
  uint8_t bytes[sizeof(fill_pattern)];
  for (size_t i = 0; i < sizeof bytes; i++) {
    bytes[(i + phase) % sizeof bytes] = value->as.bytes[i % size];
  }
  fill_pattern pattern;
  memcpy(&pattern, bytes, sizeof pattern);
  return pattern;
}

static tenon_status fill(tenon_context *ctx, tenon_memory to, uint64_t bytes,
                         fill_pattern pattern) {
  const fill_params params = {.begin = to.offset,
                              .end = to.offset + bytes,
                              .span = opencl_traits_of(ctx)->wide ? TASK_BYTES : sizeof pattern,
                              .streaming = opencl_streams(ctx, bytes),
                              .pattern = pattern};
  const tenon_memory buffers[] = {{to.handle, 0}};
  return opencl_run(ctx, &(opencl_launch){PROGRAM_FILL, UNIT_64, LAUNCH_ARGUMENTS(buffers, params),
                                          .tasks = pieces(bytes, params.span)});
}

tenon_status opencl_zero(tenon_context *ctx, tenon_memory to, uint64_t bytes) {
  return fill(ctx, to, bytes, (fill_pattern){0, 0});
}

static tenon_status fill_output(tenon_context *ctx, const tenon_arg *out,
                                const tenon_scalar *value) {
  const tenon_view *view = out->kind == TENON_KIND_TENSOR ? out->as.tensor : out->as.rows->value;
  if (!opencl_is_contiguous(view)) {
    return opencl_fill_view(ctx, view, value);
  }
  return fill(ctx, view->memory, tenon_view_bytes(view),
              opencl_pattern(value, view->memory.offset));
}

KERNEL(full) { return fill_output(ctx, out, &in[TENON_FULL_VALUE].as.scalar); }

KERNEL(full_with_tensor) {
  return fill_output(ctx, out, &in[TENON_FULL_WITH_TENSOR_VALUE].as.scalar);
}

KERNELS(fill, {.op = "full", ANY_DTYPE, full}, {.op = "full", ANY_DTYPE, full, VIEWS},
        {.op = "full_sr", ANY_DTYPE, full},
        {.op = "full_with_tensor_sr", ANY_DTYPE, full_with_tensor});
