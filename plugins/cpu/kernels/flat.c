/* The ops that see a tensor as one run of bytes: flatten and full. */
#include "move.h"

static tenon_status copy_tensor(tenon_context *ctx, const tenon_view *to, const tenon_view *from) {
  copy_on_threads(ctx->plugin_state, data_of(to), data_of(from), tenon_view_bytes(to));
  return TENON_OK;
}

static tenon_status fill_tensor(tenon_context *ctx, const tenon_view *to, const tenon_arg *value) {
  fill_on_threads(ctx->plugin_state, data_of(to),
                  pattern_of(value->as.scalar.as.bytes, size_of(to)), bytes_of(to));
  return TENON_OK;
}

KERNEL(flatten) { return copy_tensor(ctx, out[0].as.tensor, in[TENON_FLATTEN_X].as.tensor); }

KERNEL(flatten_grad) {
  return copy_tensor(ctx, out[0].as.tensor, in[TENON_FLATTEN_GRAD_OUT_GRAD].as.tensor);
}

KERNEL(full) { return fill_tensor(ctx, out[0].as.tensor, &in[TENON_FULL_VALUE]); }

KERNEL(full_sr) { return fill_tensor(ctx, out[0].as.rows->value, &in[TENON_FULL_VALUE]); }

KERNEL(full_with_tensor_sr) {
  return fill_tensor(ctx, out[0].as.rows->value, &in[TENON_FULL_WITH_TENSOR_VALUE]);
}
