#include "ops.h"

_Static_assert((int)PAD_CONSTANT == TENON_PAD_CONSTANT && (int)PAD_REFLECT == TENON_PAD_REFLECT &&
                   (int)PAD_REPLICATE == TENON_PAD_REPLICATE &&
                   (int)PAD_CIRCULAR == TENON_PAD_CIRCULAR,
               "the kernels number the modes as the ABI does");

static pad_axis plan_axis(int64_t extent, int64_t padded, int64_t lead, int64_t mode) {
  if (mode == PAD_CIRCULAR && extent > 0) {
    lead %= extent;
  }
  const int64_t before = most(lead, 0), after = most(padded - lead - extent, 0);
  /* How many positions at each end a pad reads too. */
  int64_t low = 0, high = 0;
  if (mode == PAD_REFLECT) {
    low = before > 0 ? before + 1 : 0;
    high = after > 0 ? after + 1 : 0;
  } else if (mode == PAD_REPLICATE) {
    low = before > 0;
    high = after > 0;
  } else if (mode == PAD_CIRCULAR) {
    low = after;
    high = before;
  }
  return (pad_axis){.extent = extent,
                    .padded = padded,
                    .lead = lead,
                    .plain_begin = most(low, -lead),
                    .plain_end = least(extent - high, padded - lead)};
}

/* `sign` is -1 to pad by the opposite amounts. The cell is left in bytes. */
static pad_params plan(const tenon_view *from, const tenon_view *to, const int64_t *paddings,
                       int64_t sign, int64_t mode, int64_t format, tenon_dtype dtype) {
  const int depth = format == TENON_NCDHW ? 2 : 1;
  pad_params p = {.outer = tenon_view_span(from, 0, depth),
                  .cell = tenon_view_span(from, depth + 3, 5) * tenon_dtype_size(dtype),
                  .mode = mode};
  pad_axis *const axes[] = {&p.d, &p.h, &p.w};
  for (int i = 0; i < 3; i++) {
    *axes[i] =
        plan_axis(from->shape[depth + i], to->shape[depth + i], sign * paddings[4 - 2 * i], mode);
  }
  /* An inner axis with no pads joins the cell, which makes the runs longer. */
  for (int i = 0; i < 2 && p.w.lead == 0 && p.w.padded == p.w.extent; i++) {
    p.cell *= p.w.extent;
    p.w = p.h;
    p.h = p.d;
    p.d = plan_axis(1, 1, 0, mode);
  }
  return p;
}

static tenon_status run(tenon_context *ctx, opencl_program program, opencl_unit unit,
                        const tenon_view *to, const tenon_view *from, pad_params params) {
  const int64_t unit_bytes = opencl_units[unit].bytes;
  params.cell /= unit_bytes;
  params.streaming = opencl_streams(ctx, tenon_view_bytes(to));
  params.span = opencl_span(ctx, unit, PAD_TASK_BYTES);
  const tenon_memory buffers[] = {to->memory, opencl_memory_of(from)};
  return opencl_run(
      ctx, &(opencl_launch){program, unit, LAUNCH_ARGUMENTS(buffers, params),
                            .tasks = pieces(tenon_view_bytes(to) / unit_bytes, params.span)});
}

static tenon_status move(tenon_context *ctx, const tenon_view *to, const tenon_view *from,
                         pad_params params) {
  const uint64_t sizes = params.cell | to->memory.offset | opencl_memory_of(from).offset;
  return run(ctx, PROGRAM_PAD, opencl_unit_dividing(sizes), to, from, params);
}

KERNEL(pad3d) {
  const tenon_view *x = in[TENON_PAD3D_X].as.tensor, *padded = out->as.tensor;
  pad_params params = plan(x, padded, in[TENON_PAD3D_PADDINGS].as.ints.items, 1,
                           in[TENON_PAD3D_MODE].as.string.choice,
                           in[TENON_PAD3D_DATA_FORMAT].as.string.choice, x->dtype);
  params.pattern = opencl_pattern(&in[TENON_PAD3D_PAD_VALUE].as.scalar, 0);
  return move(ctx, padded, x, params);
}

KERNEL(pad3d_grad) {
  const tenon_view *out_grad = in[TENON_PAD3D_GRAD_OUT_GRAD].as.tensor, *x_grad = out->as.tensor;
  const int64_t *paddings = in[TENON_PAD3D_GRAD_PADDINGS].as.ints.items;
  const int64_t mode = in[TENON_PAD3D_GRAD_MODE].as.string.choice;
  const int64_t format = in[TENON_PAD3D_GRAD_DATA_FORMAT].as.string.choice;
  const tenon_dtype dtype = x_grad->dtype;
  if (out_grad->count == 0) {
    return opencl_zero(ctx, x_grad->memory, tenon_view_bytes(x_grad));
  }
  if (mode == PAD_CONSTANT) {
    return move(ctx, x_grad, out_grad, plan(out_grad, x_grad, paddings, -1, mode, format, dtype));
  }
  return run(ctx, PROGRAM_PAD_GRAD, opencl_unit_summing(dtype), x_grad, out_grad,
             plan(x_grad, out_grad, paddings, 1, mode, format, dtype));
}

KERNELS(pad, {.op = "pad3d", ANY_DTYPE, pad3d},
        {.flags = COMPUTES, "pad3d_grad", TENON_NUMBERS, pad3d_grad});
