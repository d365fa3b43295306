/* An embedding table, its sparse gradient, and the update that applies one. */
#include "ops/rules.h"

#include "base/scalar.h"
#include "tensor/indices.h"

/* The shape of a lookup: that of ids, then the width of weight. */
static tenon_status lookup_shape(tenon_context *ctx, const tenon_view *ids,
                                 const tenon_view *weight, int64_t padding_idx,
                                 tenon_output_shape *out) {
  TN_TRY(tn_expect_index_dtype(ctx, "ids has dtype", ids->dtype));
  if (weight->rank != 2) {
    return tn_reject(ctx, "weight has shape %s, but it must have rank 2",
                     tn_view_text(weight).chars);
  }
  if (padding_idx < -1 || padding_idx >= weight->shape[0]) {
    return tn_reject(ctx,
                     "padding_idx is %lld, but it must be -1 or a row of weight, which has %lld",
                     (long long)padding_idx, (long long)weight->shape[0]);
  }
  if (ids->rank == TENON_MAX_RANK) {
    return tn_reject(ctx, "ids has rank %d, so out would have rank %d, but the limit is %d",
                     ids->rank, ids->rank + 1, TENON_MAX_RANK);
  }
  tn_set_shape(out, ids->rank, ids->shape);
  out->shape[out->rank++] = weight->shape[1];
  return TENON_OK;
}

static tenon_status infer_embedding(tenon_context *ctx, tenon_arg *in,
                                    tenon_output_shape *const *out) {
  return lookup_shape(ctx, in[TENON_EMBEDDING_IDS].as.tensor, in[TENON_EMBEDDING_WEIGHT].as.tensor,
                      in[TENON_EMBEDDING_PADDING_IDX].as.integer, out[0]);
}

static int64_t table_height(const tenon_arg *in) {
  return in[TENON_EMBEDDING_WEIGHT].as.tensor->shape[0];
}

#define IDS_DOC "int32 or int64, each a row of weight"
#define PADDING_IDX                                                                                \
  TN_PARAM(INT, "padding_idx", "the id that stands for zeros; -1 for none", .default_text = "-1")

static tenon_status infer_embedding_grad(tenon_context *ctx, tenon_arg *in,
                                         tenon_output_shape *const *out) {
  const tenon_view *ids = in[TENON_EMBEDDING_GRAD_IDS].as.tensor;
  const tenon_view *weight = in[TENON_EMBEDDING_GRAD_WEIGHT].as.tensor;
  TN_TRY(lookup_shape(ctx, ids, weight, in[TENON_EMBEDDING_GRAD_PADDING_IDX].as.integer, out[0]));
  TN_TRY(tn_expect_shape(ctx, "out_grad", in[TENON_EMBEDDING_GRAD_OUT_GRAD].as.tensor,
                         "embedding gives", out[0]->rank, out[0]->shape));
  TN_TRY(tn_context_relay(ctx, tn_check_indices("ids", ids, weight->shape[0])));
  void *memory;
  TN_TRY(ctx->host->host_scratch(ctx, (uint64_t)ids->count * sizeof(int64_t), &memory));
  int64_t *rows = memory;
  for (int64_t i = 0; i < ids->count; i++) {
    rows[i] = tn_index_at(ids, i);
  }
  tn_set_shape(out[0], 2, (int64_t[]){ids->count, weight->shape[1]});
  out[0]->height = weight->shape[0];
  out[0]->rows = rows;
  return TENON_OK;
}

static tenon_status infer_merge(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  (void)ctx;
  const tenon_rows_view *x = in[TENON_MERGE_X].as.rows;
  tn_set_shape(out[0], x->value->rank, x->value->shape);
  out[0]->shape[0] = x->group_count;
  out[0]->height = x->height;
  out[0]->rows = x->group_rows;
  return TENON_OK;
}

/* Widens the rate to the form that ops.h promises. One that would lose a part is an error: a rate
 * of 0.1 must not quietly become 0. */
static tenon_status widen_rate(tenon_context *ctx, tenon_scalar *rate, tenon_dtype param) {
  const uint32_t code = tenon_dtype_code(param);
  const tenon_dtype wide = code == TN_CODE_COMPLEX ? TENON_COMPLEX128
                           : code <= TN_CODE_UINT  ? TENON_INT64
                                                   : TENON_FLOAT64;
  tenon_scalar whole;
  TN_TRY(tn_context_relay(ctx, tn_scalar_cast("learning_rate", *rate, TENON_COMPLEX128, &whole)));
  TN_TRY(tn_context_relay(ctx, tn_scalar_cast("learning_rate", *rate, wide, rate)));
  const double real = whole.as.complex128[0];
  const double imaginary = whole.as.complex128[1];
  if (wide != TENON_COMPLEX128 && imaginary != 0) {
    return tn_reject(ctx, "learning_rate is %g%+gj, but it must be real, as param is %s", real,
                     imaginary, tenon_dtype_name(param));
  }
  if (wide == TENON_INT64 && (double)rate->as.int64 != real) {
    return tn_reject(ctx, "learning_rate is %g, but it must be a whole number, as param is %s",
                     real, tenon_dtype_name(param));
  }
  return TENON_OK;
}

static tenon_status infer_sgd(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  const tenon_view *param = in[TENON_SGD_PARAM].as.tensor;
  const tenon_rows_view *grad = in[TENON_SGD_GRAD].as.rows;
  if (param->rank == 0) {
    return tn_reject(ctx, "param has rank 0, but it needs rows: rank 1 or more");
  }
  if (grad->height != param->shape[0]) {
    return tn_reject(ctx, "grad has height %lld, but it must have that of param, which is %lld",
                     (long long)grad->height, (long long)param->shape[0]);
  }
  if (grad->value->dtype != param->dtype) {
    return tn_reject(ctx, "grad has dtype %s, but it must have that of param, which is %s",
                     tenon_dtype_name(grad->value->dtype), tenon_dtype_name(param->dtype));
  }
  tn_set_shape(out[0], param->rank, param->shape);
  out[0]->shape[0] = grad->row_count;
  TN_TRY(tn_expect_shape(ctx, "grad.value", grad->value, "its rows of param have", param->rank,
                         out[0]->shape));
  out[0]->shape[0] = param->shape[0];
  return widen_rate(ctx, &in[TENON_SGD_LEARNING_RATE].as.scalar, param->dtype);
}

const tn_builtin tn_sparse_ops[] = {
    {"embedding", infer_embedding, .doc = "Looks up a row of weight for each id.",
     .arguments = {TN_PARAM(TENSOR, "ids", IDS_DOC),
                   TN_PARAM(TENSOR, "weight", "the table, [N, D]", .flags = TENON_PARAM_KEY),
                   PADDING_IDX},
     .outputs = {TN_PARAM(TENSOR, "out", "in the shape of ids, then D")},
     .indices = {TENON_EMBEDDING_IDS, table_height},
     .for_kernels = "The kernel checks the values of `ids`; `weight` may have no rows."},
    {"embedding_sparse_grad", infer_embedding_grad,
     .doc = "The gradient of embedding, as a SelectedRows.\n"
            "The padding id stays among the rows, with a gradient of zeros.",
     .dtypes = TENON_NUMBERS,
     .arguments = {TN_PARAM(TENSOR, "ids", IDS_DOC, .flags = TENON_PARAM_HOST),
                   TN_PARAM(TENSOR, "weight", "the table, [N, D]", .flags = TENON_PARAM_SHAPE_ONLY),
                   TN_OUT_GRAD, PADDING_IDX},
     .outputs = {TN_PARAM(SELECTED_ROWS, "weight_grad",
                          "of height N; its rows are ids, flattened")},
     .family = "embedding_grad",
     .for_kernels = "The core has checked `ids` and put them in the output's rows. The kernel "
                    "copies `out_grad` to its value, with zeros where the row is `padding_idx`."},
    {"merge_selected_rows", infer_merge, .doc = "Sums the repeated rows of a SelectedRows.",
     .dtypes = TENON_NUMBERS,
     .arguments = {TN_PARAM(SELECTED_ROWS, "x", "with rows in any order",
                            .flags = TENON_PARAM_KEY | TENON_PARAM_GROUPED)},
     .outputs = {TN_PARAM(SELECTED_ROWS, "out", "with each row once, ascending")},
     .family = "merge",
     .for_kernels = "`x` is grouped; row g of the output's value is the sum of group g."},
    {"sgd_dense_param_sparse_grad", infer_sgd,
     .doc = "One step of gradient descent on some rows: param[rows[k]] -= rate * value[k].\n"
            "Repeated rows are summed first, and each result is rounded once. In place, only\n"
            "those rows are touched.",
     .dtypes = TENON_NUMBERS,
     .arguments = {TN_PARAM(TENSOR, "param", "the table", .flags = TENON_PARAM_KEY),
                   TN_PARAM(TENSOR, "learning_rate",
                            "one element, read on the host; whole for an integer param",
                            .flags = TENON_PARAM_ONE_ELEMENT),
                   TN_PARAM(SELECTED_ROWS, "grad", "with the height, row shape and dtype of param",
                            .flags = TENON_PARAM_GROUPED)},
     .outputs = {TN_PARAM(TENSOR, "param_out", "the updated table", .in_place = "param")},
     .family = "sgd",
     .for_kernels =
         "`param_out` may be `param` itself: see tenon_is_in_place. `grad` is grouped and may have "
         "no rows. `learning_rate` is a scalar: float64 for a real float `param`, complex128 for a "
         "complex one, and int64 for an integer one, whose arithmetic wraps."},
};
