/* Tenon's ops as calls of the SDK's kernel library. */
#include <stdbool.h>
#include <string.h>

#include "sdk/xpu_dnn.h"
#include "stub.h"

/* ---- flatten and stack ---- */

static tenon_status copy_whole(tenon_context *ctx, const tenon_view *to, const tenon_view *from) {
  const xpu_copy_2d copy = {.to = stub_address(to->memory),
                            .from = stub_address(from->memory),
                            .rows = 1,
                            .row_bytes = tenon_view_bytes(to)};
  return STUB_CALL(ctx, xpu_dnn_copy_2d, stub_work_queue(ctx), &copy);
}

static tenon_status flatten(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  return copy_whole(ctx, out[0].as.tensor, in[TENON_FLATTEN_X].as.tensor);
}

static tenon_status flatten_grad(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  return copy_whole(ctx, out[0].as.tensor, in[TENON_FLATTEN_GRAD_OUT_GRAD].as.tensor);
}

/* Copies between each tensor of the list and its slice of `whole`. */
static tenon_status copy_slices(tenon_context *ctx, const tenon_view *whole, int64_t axis,
                                const tenon_arg *parts, bool into_whole) {
  uint64_t rows = (uint64_t)tenon_view_span(whole, 0, axis);
  uint64_t row =
      (uint64_t)tenon_view_span(whole, axis + 1, whole->rank) * tenon_dtype_size(whole->dtype);
  uint64_t pitch = row * (uint64_t)whole->shape[axis];
  tenon_status status = TENON_OK;
  for (int64_t i = 0; status == TENON_OK && i < parts->as.list.count; i++) {
    if (parts->as.list.items[i]) {
      xpu_address part = stub_address(parts->as.list.items[i]->memory);
      xpu_address slice = stub_address(whole->memory) + (uint64_t)i * row;
      const xpu_copy_2d copy = into_whole ? (xpu_copy_2d){slice, part, pitch, row, rows, row}
                                          : (xpu_copy_2d){part, slice, row, pitch, rows, row};
      status = STUB_CALL(ctx, xpu_dnn_copy_2d, stub_work_queue(ctx), &copy);
    }
  }
  return status;
}

static tenon_status stack(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  return copy_slices(ctx, out[0].as.tensor, in[TENON_STACK_AXIS].as.integer, &in[TENON_STACK_X],
                     true);
}

static tenon_status stack_grad(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  return copy_slices(ctx, in[TENON_STACK_GRAD_OUT_GRAD].as.tensor,
                     in[TENON_STACK_GRAD_AXIS].as.integer, &out[0], false);
}

/* ---- pad3d ---- */

/* Both ops have these four arguments, in this order. */
enum { PADDINGS, MODE, PAD_VALUE, DATA_FORMAT };

static xpu_pad_3d describe_pad(const tenon_view *plain, const tenon_view *padded,
                               const tenon_arg *attributes) {
  int first = attributes[DATA_FORMAT].as.string.choice == TENON_NDHWC ? 1 : 2;
  int64_t mode = attributes[MODE].as.string.choice;
  xpu_pad_3d pad = {
      .plain = stub_address(plain->memory),
      .padded = stub_address(padded->memory),
      .outer = tenon_view_span(plain, 0, first),
      .inner = tenon_view_span(plain, first + 3, plain->rank),
      .mode = mode == TENON_PAD_CONSTANT  ? XPU_PAD_CONSTANT
              : mode == TENON_PAD_REFLECT ? XPU_PAD_REFLECT
                                          : XPU_PAD_EDGE,
  };
  for (int axis = 0; axis < 3; axis++) {
    pad.plain_extents[axis] = plain->shape[first + axis];
    pad.padded_extents[axis] = padded->shape[first + axis];
    pad.leading_pads[axis] = attributes[PADDINGS].as.ints.items[4 - 2 * axis];
  }
  return pad;
}

static tenon_status pad3d(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  xpu_pad_3d pad =
      describe_pad(in[TENON_PAD3D_X].as.tensor, out[0].as.tensor, &in[TENON_PAD3D_PADDINGS]);
  memcpy(&pad.value_bits, in[TENON_PAD3D_PAD_VALUE].as.scalar.as.bytes, sizeof pad.value_bits);
  return STUB_CALL(ctx, xpu_dnn_pad_3d, stub_work_queue(ctx), &pad);
}

static tenon_status pad3d_grad(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const xpu_pad_3d pad = describe_pad(out[0].as.tensor, in[TENON_PAD3D_GRAD_OUT_GRAD].as.tensor,
                                      &in[TENON_PAD3D_GRAD_PADDINGS]);
  tenon_memory workspace = {0};
  tenon_status status = ctx->host->scratch(ctx, xpu_dnn_pad_3d_workspace(&pad), &workspace);
  if (status != TENON_OK) {
    return status;
  }
  return STUB_CALL(ctx, xpu_dnn_pad_3d_backward, stub_work_queue(ctx), &pad,
                   stub_address(workspace));
}

static tenon_status supports_mode(tenon_context *ctx, const tenon_arg *mode) {
  int64_t choice = mode->as.string.choice;
  if (choice == TENON_PAD_CONSTANT || choice == TENON_PAD_REFLECT ||
      choice == TENON_PAD_REPLICATE) {
    return TENON_OK;
  }
  return tenon_fail(ctx, TENON_UNSUPPORTED, "the XPU SDK has no %s padding", mode->as.string.text);
}

static tenon_status supports_pad3d(tenon_context *ctx, const tenon_arg *in) {
  return supports_mode(ctx, &in[TENON_PAD3D_MODE]);
}

static tenon_status supports_pad3d_grad(tenon_context *ctx, const tenon_arg *in) {
  return supports_mode(ctx, &in[TENON_PAD3D_GRAD_MODE]);
}

/* ---- full ---- */

static tenon_status fill(tenon_context *ctx, const tenon_view *to, const tenon_arg *value) {
  return STUB_CALL(ctx, xpu_dnn_fill, stub_work_queue(ctx), stub_address(to->memory),
                   (uint64_t)to->count, value->as.scalar.as.bytes, tenon_dtype_size(to->dtype));
}

static tenon_status full(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  return fill(ctx, out[0].as.tensor, &in[TENON_FULL_VALUE]);
}

static tenon_status full_sr(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  return fill(ctx, out[0].as.rows->value, &in[TENON_FULL_VALUE]);
}

static tenon_status full_with_tensor_sr(tenon_context *ctx, const tenon_arg *in,
                                        const tenon_arg *out) {
  return fill(ctx, out[0].as.rows->value, &in[TENON_FULL_WITH_TENSOR_VALUE]);
}

/* ---- Registration ---- */

#define FLATTEN_DTYPES "bool," TENON_INTEGERS "," TENON_FLOATS
#define STACK_DTYPES TENON_INTEGERS ",float16,bfloat16,float32"
#define FULL_DTYPES "bool,uint8,int16,int32,int64,float16,float32"

tenon_status stub_add_kernels(tenon_context *ctx) {
  static const tenon_kernel kernels[] = {
      {.op = "flatten", .dtypes = FLATTEN_DTYPES, .run = flatten},
      {.op = "flatten_grad", .dtypes = FLATTEN_DTYPES, .run = flatten_grad},
      {.op = "stack", .dtypes = STACK_DTYPES, .run = stack},
      {.op = "stack_grad", .dtypes = STACK_DTYPES, .run = stack_grad},
      {.op = "pad3d", .dtypes = "float32", .run = pad3d, .supports = supports_pad3d},
      {.op = "pad3d_grad", .dtypes = "float32", .run = pad3d_grad, .supports = supports_pad3d_grad},
      {.op = "full", .dtypes = FULL_DTYPES, .run = full},
      {.op = "full_sr", .dtypes = FULL_DTYPES, .run = full_sr},
      {.op = "full_with_tensor_sr", .dtypes = FULL_DTYPES, .run = full_with_tensor_sr},
  };
  tenon_status status = TENON_OK;
  for (size_t i = 0; status == TENON_OK && i < sizeof kernels / sizeof *kernels; i++) {
    tenon_kernel kernel = kernels[i];
    kernel.struct_size = sizeof kernel;
    status = ctx->host->add_kernel(ctx, &kernel);
  }
  return status;
}
