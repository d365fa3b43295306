/* Ops that read or write at positions held in a tensor. */
#include "dispatch/launch.h"
#include "ops/rules.h"

/* The shape of a gather: that of indices along the axis, and the broadcast of both elsewhere. */
static tenon_status gathered_shape(tenon_context *ctx, const tenon_view *arr,
                                   const tenon_view *indices, int64_t *axis,
                                   tenon_output_shape *out) {
  TN_TRY(tn_expect_rank(ctx, "arr", arr, 1, TENON_MAX_RANK));
  TN_TRY(tn_expect_rank(ctx, "indices", indices, arr->rank, arr->rank));
  TN_TRY(tn_expect_index_dtype(ctx, "indices has dtype", indices->dtype));
  TN_TRY(tn_wrap_axis(ctx, "axis", axis, arr->rank, "arr"));
  tn_set_shape(out, arr->rank, arr->shape);
  out->shape[*axis] = indices->shape[*axis];
  if (!tn_broadcast_with(&out->rank, out->shape, indices->rank, indices->shape)) {
    return tn_reject(
        ctx, "indices has shape %s, but off axis %lld it must broadcast with arr, which has %s",
        tn_view_text(indices).chars, (long long)*axis, tn_view_text(arr).chars);
  }
  return TENON_OK;
}

INFER(take) {
  return gathered_shape(ctx, VIEW(TAKE_ALONG_AXIS_ARR), VIEW(TAKE_ALONG_AXIS_INDICES),
                        &INT(TAKE_ALONG_AXIS_AXIS), out[0]);
}

static int64_t take_limit(const tenon_arg *in) {
  return VIEW(TAKE_ALONG_AXIS_ARR)->shape[INT(TAKE_ALONG_AXIS_AXIS)];
}

INFER(put) {
  const tenon_view *arr = VIEW(PUT_ALONG_AXIS_ARR);
  const tenon_view *indices = VIEW(PUT_ALONG_AXIS_INDICES);
  const tenon_view *values = VIEW(PUT_ALONG_AXIS_VALUES);
  TN_TRY(gathered_shape(ctx, arr, indices, &INT(PUT_ALONG_AXIS_AXIS), out[0]));
  TN_TRY(tn_expect_dtype(ctx, "values", values, "arr has", arr->dtype));
  if (ARG(PUT_ALONG_AXIS_REDUCE)->as.string.choice == TENON_PUT_ADD &&
      (arr->dtype == TENON_BOOL || tenon_dtype_code(arr->dtype) > TN_CODE_BOOL)) {
    return tn_reject(ctx, "reduce is add, but arr has dtype %s, which has no sums",
                     tenon_dtype_name(arr->dtype));
  }
  const int64_t axis = INT(PUT_ALONG_AXIS_AXIS);
  const bool broadcasts =
      values->rank <= arr->rank &&
      tn_broadcast_with(&out[0]->rank, out[0]->shape, values->rank, values->shape) &&
      out[0]->shape[axis] == indices->shape[axis];
  out[0]->shape[axis] = arr->shape[axis];
  if (!broadcasts || !tn_has_shape(arr, out[0]->rank, out[0]->shape)) {
    return tn_reject(ctx,
                     "indices has shape %s and values has %s, but both must broadcast to that of "
                     "arr, which is %s, with the extent of indices on axis %lld",
                     tn_view_text(indices).chars, tn_view_text(values).chars,
                     tn_view_text(arr).chars, (long long)axis);
  }
  return TENON_OK;
}

static int64_t put_limit(const tenon_arg *in) {
  return VIEW(PUT_ALONG_AXIS_ARR)->shape[INT(PUT_ALONG_AXIS_AXIS)];
}

INFER(select) {
  const tenon_view *x = VIEW(INDEX_SELECT_X);
  const tenon_view *index = VIEW(INDEX_SELECT_INDEX);
  TN_TRY(tn_expect_rank(ctx, "x", x, 1, TENON_MAX_RANK));
  TN_TRY(tn_expect_rank(ctx, "index", index, 1, 1));
  TN_TRY(tn_expect_index_dtype(ctx, "index has dtype", index->dtype));
  TN_TRY(tn_wrap_axis(ctx, "axis", &INT(INDEX_SELECT_AXIS), x->rank, "x"));
  tn_set_shape(out[0], x->rank, x->shape);
  out[0]->shape[INT(INDEX_SELECT_AXIS)] = index->count;
  return TENON_OK;
}

static int64_t select_limit(const tenon_arg *in) {
  return VIEW(INDEX_SELECT_X)->shape[INT(INDEX_SELECT_AXIS)];
}

DERIVATION(index_select) {
  tensor x = IN(INDEX_SELECT_X);
  INTO(OUT(0), take_along_axis, x,
       tn_along(d, IN(INDEX_SELECT_INDEX), x->view.rank, INT(INDEX_SELECT_AXIS)),
       INT(INDEX_SELECT_AXIS));
}

INFER(nonzero) {
  (void)ctx, (void)in;
  out[0]->rank = TENON_RANK_UNKNOWN;
  out[0]->dtype = TENON_INT64;
  return TENON_OK;
}

DERIVATION(nonzero) {
  (void)out;
  tensor x = IN(NONZERO_X);
  const int64_t size = x->view.count;
  tensor is_set = tn_reshaped(d, CAST(x, TENON_BOOL), INTS(size));
  tensor so_far = OP(cumsum, CAST(is_set, TENON_INT64), 0);
  int64_t count = 0;
  if (size) {
    tn_must(d, tenon_tensor_read(tn_selected(d, so_far, 0, size - 1), &count, sizeof count));
  }
  const tenon_view *result;
  tn_must(d, tn_call_allocate_output(d->call, 0, 2, (int64_t[]){count, x->view.rank}, &result));
  /* The elements that are 0 all go to the one place before the first. */
  tensor places = tn_empty(d, INTS(count + 1), TENON_INT64);
  INTO(places, put_along_axis, places, OP(where, is_set, so_far, 0), ARANGE(0, size), 0);
  for (int32_t axis = 0; count && axis < x->view.rank; axis++) {
    tensor outer = OP(divide, tn_sliced(d, places, 0, 1, count),
                      tenon_view_span(&x->view, axis + 1, TENON_MAX_RANK));
    INTO(tn_selected(d, (tensor)result, 1, axis), remainder, outer, x->shape[axis]);
  }
}

#define INDICES                                                                                    \
  TN_TENSOR("indices",                                                                             \
            "int32 or int64, of the rank of arr, each from 0 to below the extent of the axis")
#define AXIS TN_PARAM(INT, "axis", "the axis that they index")

const tn_builtin tn_index_ops[] = {
    {"take_along_axis", infer_take,
     .doc = "Reads arr at indices along an axis, bit for bit. On the other axes the two broadcast.",
     .arguments = {TN_KEY("arr", "of rank 1 or more"), INDICES, AXIS},
     .outputs = {TN_TENSOR("out", "with the extent of indices along axis")},
     .indices = {TENON_TAKE_ALONG_AXIS_INDICES, take_limit}, .since = 1, .primitive = TN_GATHER,
     .keeps_dtype = true,
     .for_kernels = "The kernel checks the values of `indices`; `arr` may be empty."},
    {"put_along_axis", infer_put,
     .doc = "arr, with values assigned or added at indices along an axis.\n"
            "Of several assigned to one place, the last along the axis stays. In place, only the\n"
            "places named are touched.",
     .arguments = {TN_KEY("arr", "of rank 1 or more"), INDICES,
                   TN_TENSOR("values", "it and indices broadcast to the shape of arr, but for the "
                                       "extent of indices along axis"),
                   AXIS,
                   TN_PARAM(STRING, "reduce", "what a value does", .default_text = "assign",
                            .choices = "assign,add")},
     .outputs = {TN_PARAM(TENSOR, "out", "in the shape of arr", .in_place = "arr")},
     .indices = {TENON_PUT_ALONG_AXIS_INDICES, put_limit}, .since = 1, .primitive = TN_SCATTER,
     .keeps_dtype = true,
     .for_kernels = "The `choice` of `reduce` is a TENON_PUT_*. The kernel checks the values of "
                    "`indices`, which may be empty, and first copies `arr` unless it is in place."},
    {"index_select", infer_select, .doc = "The slices of x at some positions along an axis.",
     .arguments = {TN_KEY("x", "of rank 1 or more"),
                   TN_TENSOR("index", "int32 or int64, of rank 1, none negative"),
                   TN_PARAM(INT, "axis", "the axis that it indexes", .default_text = "0")},
     .outputs = {TN_TENSOR("out", "slice i is slice index[i] of x")},
     .indices = {TENON_INDEX_SELECT_INDEX, select_limit},
     TN_DERIVED(index_select, "take_along_axis"), .writes_views = true, .keeps_dtype = true},
    {"nonzero", infer_nonzero,
     .doc = "The coordinates of the elements that are not 0, in row-major order. It waits for x.",
     .dtypes = TENON_BASIC_DTYPES, .arguments = {TN_KEY("x", "the elements")},
     .outputs = {TN_TENSOR("out", "int64 [their count, the rank of x]")},
     TN_DERIVED(nonzero,
                "cast cast:b cumsum:l where:l arange:l put_along_axis:l divide:l remainder:l"),
     .keeps_dtype = true},
};
