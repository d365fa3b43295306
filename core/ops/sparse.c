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

/* `ids` is a column. */
static tensor zero_padding(tn_derivation *d, tensor to, tensor ids, tensor rows,
                           int64_t padding_idx) {
  return INTO(to, where, OP(equal, tn_as(d, ids, TENON_INT64), padding_idx), 0, rows);
}

DERIVATION(embedding) {
  tensor ids = tn_as_rows(d, IN(EMBEDDING_IDS), TENON_MAX_RANK);
  tensor rows = tn_as_rows(d, OUT(0), OUT(0)->view.rank - 1);
  INTO(rows, take_along_axis, IN(EMBEDDING_WEIGHT), ids, 0);
  if (INT(EMBEDDING_PADDING_IDX) >= 0) {
    zero_padding(d, rows, ids, rows, INT(EMBEDDING_PADDING_IDX));
  }
}

static tensor grad_rows(tn_derivation *d, const tenon_arg *in) {
  return tn_as_rows(d, IN(EMBEDDING_GRAD_OUT_GRAD), IN(EMBEDDING_GRAD_IDS)->view.rank);
}

DERIVATION(embedding_sparse_grad) {
  zero_padding(d, OUT(0), tn_as_rows(d, IN(EMBEDDING_GRAD_IDS), TENON_MAX_RANK), grad_rows(d, in),
               INT(EMBEDDING_GRAD_PADDING_IDX));
}

DERIVATION(embedding_grad) {
  tensor table = FILL(OUT(0), 0);
  INTO(table, put_along_axis, table, tn_as_rows(d, IN(EMBEDDING_GRAD_IDS), TENON_MAX_RANK),
       grad_rows(d, in), 0, "add");
  if (INT(EMBEDDING_GRAD_PADDING_IDX) >= 0) {
    FILL(tn_selected(d, table, 0, INT(EMBEDDING_GRAD_PADDING_IDX)), 0);
  }
}

/* The sum of each group of rows, in the dtype that they compute in. */
static tensor group_sums(tn_derivation *d, const tenon_rows_view *x) {
  tensor value = tn_as(d, (tensor)x->value, tn_compute_dtype(x->value->dtype));
  tensor groups = tn_host_ints(d, x->rows, x->row_count);
  int64_t *group_of = tenon_address(groups->view.memory);
  for (int64_t group = 0; group < x->group_count; group++) {
    for (int64_t i = x->group_starts[group]; i < x->group_starts[group + 1]; i++) {
      group_of[x->order[i]] = group;
    }
  }
  tensor sums = FULL(tn_shape_of(tn_sliced(d, value, 0, 0, x->group_count)), 0, value->view.dtype);
  return INTO(sums, put_along_axis, sums, tn_along(d, groups, value->view.rank, 0), value, 0,
              "add");
}

DERIVATION(merge) { COPY(OUT(0), group_sums(d, ARG(MERGE_X)->as.rows)); }

DERIVATION(sgd) {
  tensor param = IN(SGD_PARAM);
  const tenon_rows_view *grad = ARG(SGD_GRAD)->as.rows;
  tensor sums = group_sums(d, grad);
  const tenon_scalar rate = ARG(SGD_LEARNING_RATE)->as.scalar;
  /* An integer rate wraps to the dtype. */
  tensor factor = rate.dtype == TENON_INT64
                      ? CAST(FULL(INTS(1), rate, TENON_INT64), sums->view.dtype)
                      : FULL(INTS(1), rate, sums->view.dtype);
  tensor rows =
      tn_along(d, tn_host_ints(d, grad->group_rows, grad->group_count), param->view.rank, 0);
  tensor old = tn_as(d, OP(take_along_axis, param, rows, 0), sums->view.dtype);
  INTO(OUT(0), put_along_axis, param, rows,
       tn_as(d, OP(subtract, old, OP(multiply, sums, factor)), param->view.dtype), 0);
}

static tenon_status infer_dense_grad(tenon_context *ctx, tenon_arg *in,
                                     tenon_output_shape *const *out) {
  const tenon_view *weight = VIEW(EMBEDDING_GRAD_WEIGHT);
  TN_TRY(
      lookup_shape(ctx, VIEW(EMBEDDING_GRAD_IDS), weight, INT(EMBEDDING_GRAD_PADDING_IDX), out[0]));
  TN_TRY(tn_expect_shape(ctx, "out_grad", VIEW(EMBEDDING_GRAD_OUT_GRAD), "embedding gives",
                         out[0]->rank, out[0]->shape));
  tn_set_shape(out[0], 2, weight->shape);
  return TENON_OK;
}

#define LOOKUP "cast cast:w cast:l equal:l where"
#define GROUP_SUMS "cast cast:c full:c put_along_axis:c"

const tn_builtin tn_sparse_ops[] = {
    {"embedding", infer_embedding, .derive = derive_embedding, .needs = LOOKUP " take_along_axis",
     .keeps_dtype = true, .doc = "Looks up a row of weight for each id.",
     .arguments = {TN_PARAM(TENSOR, "ids", IDS_DOC),
                   TN_PARAM(TENSOR, "weight", "the table, [N, D]", .flags = TENON_PARAM_KEY),
                   PADDING_IDX},
     .outputs = {TN_PARAM(TENSOR, "out", "in the shape of ids, then D")},
     .indices = {TENON_EMBEDDING_IDS, table_height},
     .for_kernels = "The kernel checks the values of `ids`; `weight` may have no rows."},
    {"embedding_sparse_grad", infer_embedding_grad, .derive = derive_embedding_sparse_grad,
     .needs = LOOKUP, .keeps_dtype = true,
     .doc = "The gradient of embedding, as a SelectedRows.\n"
            "The padding id stays among the rows, with a gradient of zeros.",
     .dtypes = TENON_NUMBERS,
     .arguments = {TN_PARAM(TENSOR, "ids", IDS_DOC, .flags = TENON_PARAM_HOST),
                   TN_PARAM(TENSOR, "weight", "the table, [N, D]", .flags = TENON_PARAM_SHAPE_ONLY),
                   TN_OUT_GRAD, PADDING_IDX},
     .outputs = {TN_PARAM(SELECTED_ROWS, "weight_grad",
                          "of height N; its rows are ids, flattened")},
     .family = "embedding_grad",
     .for_kernels = "For embedding_sparse_grad, the core has checked `ids` and put them in the "
                    "output's rows. The kernel "
                    "copies `out_grad` to its value, with zeros where the row is `padding_idx`."},
    {"merge_selected_rows", infer_merge, .derive = derive_merge, .needs = GROUP_SUMS,
     .keeps_dtype = true, .doc = "Sums the repeated rows of a SelectedRows.",
     .dtypes = TENON_NUMBERS,
     .arguments = {TN_PARAM(SELECTED_ROWS, "x", "with rows in any order",
                            .flags = TENON_PARAM_KEY | TENON_PARAM_GROUPED)},
     .outputs = {TN_PARAM(SELECTED_ROWS, "out", "with each row once, ascending")},
     .family = "merge",
     .for_kernels = "`x` is grouped; row g of the output's value is the sum of group g."},
    {"sgd_dense_param_sparse_grad", infer_sgd, .derive = derive_sgd,
     .needs = GROUP_SUMS " full:l cast:l take_along_axis subtract:c multiply:c put_along_axis",
     .keeps_dtype = true, .writes_views = true,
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
    {"embedding_grad", infer_dense_grad,
     .doc = "The gradient of embedding, as a whole table. The padding id's row is zeros.",
     .dtypes = TENON_FLOATS,
     .arguments = {TN_TENSOR("ids", IDS_DOC), TN_SHAPE_OF("weight", "the table, [N, D]"),
                   TN_OUT_GRAD, PADDING_IDX},
     .outputs = {TN_TENSOR("weight_grad", "[N, D]")},
     .indices = {TENON_EMBEDDING_GRAD_IDS, table_height},
     TN_DERIVED(embedding_grad, "full cast cast:w cast:l put_along_axis"), .writes_views = true,
     .family = "embedding_grad"},
};
