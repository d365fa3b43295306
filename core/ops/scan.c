/* cummax, cummin and their gradients. */
#include "ops/rules.h"

static int64_t line_length(const tenon_view *x, int64_t axis) {
  return x->rank ? x->shape[axis] : 1;
}

static tenon_status check_line(tenon_context *ctx, const tenon_view *x, int64_t *axis,
                               tenon_dtype dtype) {
  TN_TRY(tn_wrap_axis(ctx, "axis", axis, x->rank, "x"));
  TN_TRY(tn_expect_index_dtype(ctx, "dtype is", dtype));
  if (dtype == TENON_INT32 && line_length(x, *axis) > INT32_MAX) {
    return tn_reject(ctx, "dtype is int32, but it must hold the extent of axis %lld, which is %lld",
                     (long long)*axis, (long long)line_length(x, *axis));
  }
  return TENON_OK;
}

static tenon_status infer_scan(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  const tenon_view *x = in[TENON_SCAN_X].as.tensor;
  TN_TRY(check_line(ctx, x, &in[TENON_SCAN_AXIS].as.integer, in[TENON_SCAN_DTYPE].as.dtype));
  tn_set_shape(out[0], x->rank, x->shape);
  tn_set_shape(out[1], x->rank, x->shape);
  out[1]->dtype = in[TENON_SCAN_DTYPE].as.dtype;
  return TENON_OK;
}

static tenon_status infer_scan_grad(tenon_context *ctx, tenon_arg *in,
                                    tenon_output_shape *const *out) {
  const tenon_view *x = in[TENON_SCAN_GRAD_X].as.tensor;
  const tenon_view *indices = in[TENON_SCAN_GRAD_INDICES].as.tensor;
  tenon_arg *dtype = &in[TENON_SCAN_GRAD_DTYPE];
  TN_TRY(tn_expect_index_dtype(ctx, "indices has dtype", indices->dtype));
  if (dtype->kind == TENON_KIND_NONE) {
    *dtype = (tenon_arg){.kind = TENON_KIND_DTYPE, .as.dtype = indices->dtype};
  }
  TN_TRY(check_line(ctx, x, &in[TENON_SCAN_GRAD_AXIS].as.integer, dtype->as.dtype));
  if (dtype->as.dtype != indices->dtype) {
    return tn_reject(ctx, "dtype is %s, but it must be that of indices, which is %s",
                     tenon_dtype_name(dtype->as.dtype), tenon_dtype_name(indices->dtype));
  }
  TN_TRY(tn_expect_shape(ctx, "indices", indices, "x has", x->rank, x->shape));
  TN_TRY(tn_expect_shape(ctx, "out_grad", in[TENON_SCAN_GRAD_OUT_GRAD].as.tensor, "x has", x->rank,
                         x->shape));
  tn_set_shape(out[0], x->rank, x->shape);
  return TENON_OK;
}

static int64_t index_limit(const tenon_arg *in) {
  return line_length(in[TENON_SCAN_GRAD_X].as.tensor, in[TENON_SCAN_GRAD_AXIS].as.integer);
}

/* Each pass lets an element see twice as far back, so it takes log(extent) of them. */
static void scan(tn_derivation *d, const tenon_arg *in, const tenon_arg *out, bool is_minimum) {
  const int64_t axis = INT(SCAN_AXIS);
  const int64_t extent = line_length(VIEW(SCAN_X), axis);
  tensor values = COPY(OUT(0), IN(SCAN_X));
  tensor positions = OUT(1);
  COPY(positions, tn_expanded(d, tn_along(d, ARANGE(0, extent), values->view.rank, axis),
                              tn_shape_of(values)));
  const size_t mark = d->held_count;
  for (int64_t reach = 1; reach < extent; reach *= 2, tn_release_since(d, mark)) {
    tensor earlier = tn_sliced(d, values, axis, 0, extent - reach);
    tensor later = tn_sliced(d, values, axis, reach, extent - reach);
    tensor beats = is_minimum ? OP(less_than, earlier, later) : OP(less_than, later, earlier);
    tensor stays = OP(bitwise_or, beats,
                      OP(bitwise_and, OP(not_equal, earlier, earlier), OP(equal, later, later)));
    tensor later_positions = tn_sliced(d, positions, axis, reach, extent - reach);
    INTO(later, where, stays, earlier, later);
    INTO(later_positions, where, stays, tn_sliced(d, positions, axis, 0, extent - reach),
         later_positions);
  }
}

DERIVATION(cummax) { scan(d, in, out, false); }
DERIVATION(cummin) { scan(d, in, out, true); }

DERIVATION(scan_grad) {
  const tenon_ints shape = OUT(0)->view.rank ? tn_shape_of(OUT(0)) : INTS(1);
  tensor sums = tn_expanded(d, FILL(OUT(0), 0), shape);
  INTO(sums, put_along_axis, sums, tn_expanded(d, IN(SCAN_GRAD_INDICES), shape),
       IN(SCAN_GRAD_OUT_GRAD), INT(SCAN_GRAD_AXIS), "add");
}

// clang-format off
#define SCAN(op, extreme) \
  {#op, infer_scan, .derive = derive_##op, .keeps_dtype = true, .writes_views = true, \
   .needs = "cast arange:l cast:l less_than equal not_equal bitwise_or:b bitwise_and:b " \
            "where where:l where:w", \
   .doc = "The running " extreme " along an axis, and where it was found.\n" \
          "Of equal values, +0 and -0 among them, the later wins. A NaN wins over all that\n" \
          "follows except a later NaN. Rank 0 gives itself and index 0.", \
   .dtypes = TN_ORDERED, \
   .arguments = {TN_KEY("x", "the values"), TN_AXIS, \
                 TN_PARAM(DTYPE, "dtype", "of indices: int32 or int64; it must hold the extent", \
                          .default_text = "int64")}, \
   .outputs = {TN_TENSOR("out", "x at indices, bit for bit"), \
               TN_TENSOR("indices", "positions along axis")}, \
   .family = "scan", .for_kernels = "Rank 0 has axis 0 and counts as one line of one element."}
// clang-format on

#define SCAN_GRAD(op)                                                                              \
  {                                                                                                \
    op "_grad", infer_scan_grad,                                                                   \
        .derive = derive_scan_grad, .needs = "full put_along_axis", .writes_views = true,          \
        .doc = "The gradient of " op ": adds each element of out_grad to zeros, at its index.\n"   \
               "The indices may be in any order, but each must lie within the axis.",              \
        .dtypes = TENON_NUMBERS,                                                                   \
        .arguments = {TN_FORWARD_X,                                                                \
                      TN_PARAM(TENSOR, "indices", "int32 or int64, in the shape of x"),            \
                      TN_OUT_GRAD, TN_AXIS,                                                        \
                      TN_PARAM(DTYPE, "dtype", "that of indices, which is also the default",       \
                               .flags = TENON_PARAM_OPTIONAL)},                                    \
        .outputs = {TN_X_GRAD}, .indices = {TENON_SCAN_GRAD_INDICES, index_limit},                 \
        .family = "scan_grad", .for_kernels = "The kernel checks the values of `indices`."         \
  }

const tn_builtin tn_scan_ops[] = {SCAN(cummax, "maximum"), SCAN(cummin, "minimum"),
                                  SCAN_GRAD("cummax"), SCAN_GRAD("cummin")};
