/* Matrix products. */
#include "ops/rules.h"

static tenon_status product_shape(tenon_context *ctx, const char *y_name, const tenon_view *x,
                                  bool transpose_x, const tenon_view *y, bool transpose_y,
                                  tenon_output_shape *out) {
  TN_TRY(tn_expect_rank(ctx, "x", x, 1, TENON_MAX_RANK));
  TN_TRY(tn_expect_rank(ctx, y_name, y, 1, TENON_MAX_RANK));
  TN_TRY(tn_expect_dtype(ctx, y_name, y, "x has", x->dtype));
  const int32_t x_inner = x->rank - 1 - (x->rank > 1 && transpose_x);
  const int32_t y_inner = y->rank - 1 - (y->rank > 1 && !transpose_y);
  const int32_t x_batch = x->rank > 1 ? x->rank - 2 : 0;
  const int32_t y_batch = y->rank > 1 ? y->rank - 2 : 0;
  tn_set_shape(out, x_batch, x->shape);
  if (x->shape[x_inner] != y->shape[y_inner] ||
      !tn_broadcast_with(&out->rank, out->shape, y_batch, y->shape)) {
    return tn_reject(ctx,
                     "x has shape %s and %s has %s, but their axes %d and %d must have one extent, "
                     "and the axes before their last two must broadcast",
                     tn_view_text(x).chars, y_name, tn_view_text(y).chars, x_inner, y_inner);
  }
  if (x->rank > 1) {
    out->shape[out->rank++] = x->shape[x_batch + transpose_x];
  }
  if (y->rank > 1) {
    out->shape[out->rank++] = y->shape[y_batch + !transpose_y];
  }
  return TENON_OK;
}

INFER(matmul) {
  TN_TRY(tn_expect_flag(ctx, "transpose_x", ARG(MATMUL_TRANSPOSE_X)));
  TN_TRY(tn_expect_flag(ctx, "transpose_y", ARG(MATMUL_TRANSPOSE_Y)));
  return product_shape(ctx, "y", VIEW(MATMUL_X), INT(MATMUL_TRANSPOSE_X), VIEW(MATMUL_Y),
                       INT(MATMUL_TRANSPOSE_Y), out[0]);
}

INFER(linear) {
  TN_TRY(tn_expect_flag(ctx, "transpose_weight", ARG(LINEAR_TRANSPOSE_WEIGHT)));
  TN_TRY(tn_expect_rank(ctx, "weight", VIEW(LINEAR_WEIGHT), 2, 2));
  TN_TRY(product_shape(ctx, "weight", VIEW(LINEAR_X), false, VIEW(LINEAR_WEIGHT),
                       INT(LINEAR_TRANSPOSE_WEIGHT), out[0]));
  return tn_expect_like(ctx, "bias", VIEW(LINEAR_BIAS), "a row of out has", out[0]->dtype, 1,
                        &out[0]->shape[out[0]->rank - 1]);
}

DERIVATION(linear) {
  INTO(OUT(0), matmul, IN(LINEAR_X), IN(LINEAR_WEIGHT), 0, INT(LINEAR_TRANSPOSE_WEIGHT));
  if (IN(LINEAR_BIAS)) {
    INTO(OUT(0), add, OUT(0), IN(LINEAR_BIAS));
  }
}

const tn_builtin tn_matmul_ops[] = {
    {"matmul", infer_matmul,
     .doc = "The matrix product over the last two axes; the others broadcast.\n"
            "An operand of rank 1 is a vector, as in NumPy, and ignores its transpose.",
     .dtypes = TN_REALS,
     .arguments = {TN_KEY("x", "[..., M, K]"), TN_TENSOR("y", "[..., K, N]"),
                   TN_FLAG("transpose_x", "if x is [..., K, M]", "0"),
                   TN_FLAG("transpose_y", "if y is [..., N, K]", "0")},
     .outputs = {TN_TENSOR("out", "[..., M, N]")}, .since = 1, .primitive = TN_MATMUL,
     .for_kernels = "tenon_product_of, in views.h, reads the shapes and strides. K may be 0."},
    {"linear", infer_linear, .doc = "matmul(x, weight) + bias.", .dtypes = TENON_FLOATS,
     .arguments = {TN_KEY("x", "[..., K]"), TN_TENSOR("weight", "[K, N]"),
                   TN_OPTIONAL("bias", "[N]"),
                   TN_FLAG("transpose_weight", "if weight is [N, K], as in PyTorch", "0")},
     .outputs = {TN_TENSOR("out", "[..., N]")}, TN_DERIVED(linear, "matmul add"),
     .writes_views = true},
};
