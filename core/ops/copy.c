/* Ops that copy elements, in another dtype, shape or order. */
#include "ops/rules.h"

INFER(cast) {
  const tenon_dtype from = out[0]->dtype;
  out[0]->dtype = ARG(CAST_DTYPE)->as.dtype;
  if (from != out[0]->dtype &&
      (tenon_dtype_code(from) > TN_CODE_BOOL || tenon_dtype_code(out[0]->dtype) > TN_CODE_BOOL)) {
    return tn_reject(ctx, "dtype is %s and x has %s, but an 8-bit float can only be copied",
                     tenon_dtype_name(out[0]->dtype), tenon_dtype_name(from));
  }
  return TENON_OK;
}

INFER(reshape) {
  const tenon_view *x = VIEW(RESHAPE_X);
  const tenon_ints shape = ARG(RESHAPE_SHAPE)->as.ints;
  int64_t extents[TENON_MAX_RANK];
  int64_t *unknown = NULL;
  int64_t known = 1;
  for (int64_t i = 0; i < shape.count && i < TENON_MAX_RANK; i++) {
    unknown = shape.items[i] == -1 && !unknown ? &extents[i] : unknown;
    extents[i] = unknown == &extents[i] ? 1 : shape.items[i];
    known = __builtin_mul_overflow(known, extents[i], &known) ? -1 : known;
  }
  if (unknown && known > 0) {
    *unknown = x->count / known;
  }
  TN_TRY(tn_read_shape(ctx, (tenon_ints){extents, shape.count}, 0, out[0]));
  if (known < 0 || (unknown ? !known || x->count % known : known != x->count)) {
    return tn_reject(ctx, "shape is %s, but it must hold the %lld elements of x in just one way",
                     tn_shape_text(shape.count, shape.items).chars, (long long)x->count);
  }
  return TENON_OK;
}

DERIVATION(reshape) { COPY(tn_reshaped(d, OUT(0), tn_shape_of(IN(RESHAPE_X))), IN(RESHAPE_X)); }

INFER(transpose) {
  const tenon_view *x = VIEW(TRANSPOSE_X);
  tenon_ints *order = &ARG(TRANSPOSE_PERM)->as.ints;
  if (order->count != x->rank) {
    return tn_reject(ctx, "perm has %lld entries, but it needs one for each of the %d axes of x",
                     (long long)order->count, x->rank);
  }
  uint32_t axes;
  TN_TRY(tn_wrap_axes(ctx, "perm", order, x->rank, &axes));
  for (out[0]->rank = 0; out[0]->rank < x->rank; out[0]->rank++) {
    out[0]->shape[out[0]->rank] = x->shape[order->items[out[0]->rank]];
  }
  return TENON_OK;
}

DERIVATION(transpose) {
  COPY(OUT(0), tn_permuted(d, IN(TRANSPOSE_X), ARG(TRANSPOSE_PERM)->as.ints));
}

INFER(concat) {
  const tenon_view *const *x = ARG(CONCAT_X)->as.list.items;
  TN_TRY(tn_expect_rank(ctx, "x[0]", x[0], 1, TENON_MAX_RANK));
  TN_TRY(tn_wrap_axis(ctx, "axis", &INT(CONCAT_AXIS), x[0]->rank, "x"));
  tn_set_shape(out[0], x[0]->rank, x[0]->shape);
  int64_t *extent = &out[0]->shape[INT(CONCAT_AXIS)];
  int64_t total = 0;
  for (int64_t i = 0; i < ARG(CONCAT_X)->as.list.count; i++) {
    *extent = x[i]->rank == x[0]->rank ? x[i]->shape[INT(CONCAT_AXIS)] : *extent;
    if (x[i]->dtype != x[0]->dtype || !tn_has_shape(x[i], x[0]->rank, out[0]->shape) ||
        __builtin_add_overflow(total, *extent, &total)) {
      return tn_reject(ctx,
                       "x[%lld] is %s %s, but it must match x[0], which is %s %s, in all but the "
                       "extent of axis %lld, whose sum must be below 2^63",
                       (long long)i, tenon_dtype_name(x[i]->dtype), tn_view_text(x[i]).chars,
                       tenon_dtype_name(x[0]->dtype), tn_view_text(x[0]).chars,
                       (long long)INT(CONCAT_AXIS));
    }
  }
  *extent = total;
  return TENON_OK;
}

DERIVATION(concat) {
  const int64_t axis = INT(CONCAT_AXIS);
  const size_t mark = d->held_count;
  for (int64_t i = 0, start = 0; i < ARG(CONCAT_X)->as.list.count; i++, tn_release_since(d, mark)) {
    tensor part = (tensor)ARG(CONCAT_X)->as.list.items[i];
    COPY(tn_sliced(d, OUT(0), axis, start, part->shape[axis]), part);
    start += part->shape[axis];
  }
}

const tn_builtin tn_copy_ops[] = {
    {"cast", infer_cast,
     .doc =
         "Converts each element to a dtype, or with that of x copies its bits.\n"
         "To a float it rounds once, to nearest even. From a float to an integer it cuts toward\n"
         "zero and saturates, and NaN gives 0. Between integers it wraps. To bool it is \"not\n"
         "zero\", and to any other real dtype a complex gives its real part.",
     .arguments = {TN_PARAM(TENSOR, "x", "the elements",
                            .flags = TENON_PARAM_BROADCAST | TENON_PARAM_KEY),
                   TN_PARAM(DTYPE, "dtype", "of out")},
     .outputs = {TN_TENSOR("out", "in the shape of x")}, .since = 1, .primitive = TN_COPY,
     .keeps_dtype = true,
     .for_kernels =
         "The key dtype is that of `x`; decline in `supports` a `dtype` that the device lacks."},
    {"reshape", infer_reshape,
     .doc = "The elements of x, in the same order, in another shape. In place, no data moves.",
     .arguments = {TN_KEY("x", "the elements"),
                   TN_PARAM(INT_LIST, "shape", "one extent may be -1, for what is left")},
     .outputs = {TN_PARAM(TENSOR, "out", "in that shape", .flags = TENON_PARAM_SAME_BYTES,
                          .in_place = "x")},
     TN_DERIVED(reshape, "cast"), .keeps_dtype = true},
    {"transpose", infer_transpose, .doc = "A copy of x with its axes in another order.",
     .arguments = {TN_KEY("x", "the elements"), TN_PARAM(INT_LIST, "perm", "each axis of x once")},
     .outputs = {TN_TENSOR("out", "its axis i is axis perm[i] of x")},
     TN_DERIVED(transpose, "cast"), .writes_views = true, .keeps_dtype = true},
    {"concat", infer_concat,
     .doc = "Joins tensors along an axis. They match in dtype, and in all their other extents.",
     .arguments = {TN_PARAM(TENSOR_LIST, "x", "the tensors to join", .flags = TENON_PARAM_KEY),
                   TN_PARAM(INT, "axis", "the axis to join along", .default_text = "0")},
     .outputs = {TN_TENSOR("out", "they lie in it in order")}, TN_DERIVED(concat, "cast"),
     .writes_views = true, .keeps_dtype = true},
};
