#include "ops/formula.h"

#include <tenon/views.h>

#include "base/error.h"

/* A shape with strides, being built up. It has room for a rank that tn_view will refuse. */
typedef struct layout {
  int32_t rank;
  int64_t shape[TENON_MAX_RANK + 1];
  int64_t strides[TENON_MAX_RANK + 1];
} layout;

static void add_axis(layout *to, int64_t extent, int64_t stride) {
  to->shape[to->rank] = extent;
  to->strides[to->rank++] = stride;
}

static tensor view_as(tn_derivation *d, tensor x, int64_t offset, const layout *as) {
  return tn_view(d, x, offset, (tenon_ints){as->shape, as->rank}, as->strides);
}

tensor tn_view(tn_derivation *d, tensor x, int64_t offset, tenon_ints shape,
               const int64_t *strides) {
  tensor view = NULL;
  tn_must(d, tenon_tensor_view(x, offset, (int32_t)shape.count, shape.items, strides, &view));
  return tn_hold(d, view);
}

tensor tn_reshaped(tn_derivation *d, tensor x, tenon_ints shape) {
  return tn_view(d, x->dense ? x : CAST(x, x->view.dtype), 0, shape, NULL);
}

tensor tn_as_rows(tn_derivation *d, tensor x, int64_t axis) {
  return x ? tn_reshaped(d, x,
                         INTS(tenon_view_span(&x->view, 0, axis),
                              tenon_view_span(&x->view, axis, TENON_MAX_RANK)))
           : NULL;
}

tensor tn_sliced(tn_derivation *d, tensor x, int64_t axis, int64_t start, int64_t count) {
  layout as = {0};
  for (int32_t i = 0; i < x->view.rank; i++) {
    add_axis(&as, i == axis ? count : x->shape[i], x->strides[i]);
  }
  return view_as(d, x, start * x->strides[axis], &as);
}

tensor tn_selected(tn_derivation *d, tensor x, int64_t axis, int64_t position) {
  layout as = {0};
  for (int32_t i = 0; i < x->view.rank; i++) {
    if (i != axis) {
      add_axis(&as, x->shape[i], x->strides[i]);
    }
  }
  return view_as(d, x, position * x->strides[axis], &as);
}

tensor tn_permuted(tn_derivation *d, tensor x, tenon_ints order) {
  layout as = {0};
  for (int64_t i = 0; i < order.count; i++) {
    add_axis(&as, x->shape[order.items[i]], x->strides[order.items[i]]);
  }
  return view_as(d, x, 0, &as);
}

tensor tn_split(tn_derivation *d, tensor x, int64_t axis, int64_t outer) {
  layout as = {0};
  for (int32_t i = 0; i < x->view.rank; i++) {
    const int64_t inner = i == axis && outer ? x->shape[i] / outer : x->shape[i];
    if (i == axis) {
      add_axis(&as, outer, inner * x->strides[i]);
    }
    add_axis(&as, inner, x->strides[i]);
  }
  return view_as(d, x, 0, &as);
}

tensor tn_expanded(tn_derivation *d, tensor x, tenon_ints shape) {
  layout as = {0};
  for (int32_t i = 0; i < shape.count; i++) {
    add_axis(&as, shape.items[i], tenon_stride_along(&x->view, (int32_t)shape.count, i));
  }
  return view_as(d, x, 0, &as);
}

tensor tn_along(tn_derivation *d, tensor line, int32_t rank, int64_t axis) {
  layout as = {0};
  for (int32_t i = 0; i < rank; i++) {
    add_axis(&as, i == axis ? line->shape[0] : 1, line->strides[0]);
  }
  return view_as(d, line, 0, &as);
}

tensor tn_empty(tn_derivation *d, tenon_ints shape, tenon_dtype dtype) {
  tensor made = NULL;
  tn_must(d,
          tn_tensor_create(d->call->run_stream, dtype, (int32_t)shape.count, shape.items, &made));
  return tn_hold(d, made);
}

tensor tn_host_ints(tn_derivation *d, const int64_t *items, int64_t count) {
  tensor made = NULL;
  tn_must(d, tenon_tensor_from_host(d->call->op->runtime, TENON_INT64, 1, &count, items, &made));
  return tn_hold(d, made);
}

tensor tn_as(tn_derivation *d, tensor x, tenon_dtype dtype) {
  return x->view.dtype == dtype ? x : CAST(x, dtype);
}

tensor tn_as_tensor(tn_derivation *d, const tenon_arg *operand) {
  return operand->kind == TENON_KIND_TENSOR
             ? tn_tensor_of(operand)
             : FULL((tenon_ints){0}, operand->as.scalar, d->call->key);
}

tensor tn_copy_into(tn_derivation *d, tensor to, tensor from) {
  return INTO(to, cast, from, to->view.dtype);
}

tensor tn_fill(tn_derivation *d, tensor to, tenon_value value) {
  return INTO(to, full, tn_shape_of(to), value, to->view.dtype);
}
