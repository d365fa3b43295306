#include "ops/rules.h"

#include "base/scalar.h"

tenon_status tn_wrap_axis(tenon_context *ctx, const char *name, int64_t *axis, int32_t rank,
                          const char *holder) {
  const int32_t count = rank ? rank : 1;
  if (*axis < -count || *axis >= count) {
    return tn_reject(ctx, "%s is %lld, but %s has rank %d, so it must be from %d to %d", name,
                     (long long)*axis, holder, rank, -count, count - 1);
  }
  *axis += *axis < 0 ? count : 0;
  return TENON_OK;
}

tenon_status tn_wrap_axes(tenon_context *ctx, const char *name, tenon_ints *axes, int32_t rank,
                          uint32_t *out_set) {
  void *room;
  TN_TRY(ctx->host->host_scratch(ctx, TENON_MAX_RANK * sizeof(int64_t), &room));
  int64_t *wrapped = room;
  *out_set = 0;
  for (int64_t i = 0; i < axes->count; i++) {
    int64_t axis = axes->items[i];
    TN_TRY(tn_wrap_axis(ctx, name, &axis, rank, "x"));
    if (*out_set >> axis & 1) {
      return tn_reject(ctx, "%s has axis %lld twice, but each may stand only once", name,
                       (long long)axis);
    }
    *out_set |= 1U << axis;
    wrapped[i] = axis;
  }
  axes->items = wrapped;
  return TENON_OK;
}

tenon_status tn_expect_shape(tenon_context *ctx, const char *name, const tenon_view *view,
                             const char *source, int32_t rank, const int64_t *shape) {
  if (!tn_has_shape(view, rank, shape)) {
    return tn_reject(ctx, "%s has shape %s, but it must have the shape that %s, which is %s", name,
                     tn_view_text(view).chars, source, tn_shape_text(rank, shape).chars);
  }
  return TENON_OK;
}

tenon_status tn_expect_index_dtype(tenon_context *ctx, const char *subject, tenon_dtype dtype) {
  if (dtype != TENON_INT32 && dtype != TENON_INT64) {
    return tn_reject(ctx, "%s %s, but indices must be int32 or int64", subject,
                     tenon_dtype_name(dtype));
  }
  return TENON_OK;
}

tenon_status tn_read_shape(tenon_context *ctx, tenon_ints shape, int least_rank,
                           tenon_output_shape *out) {
  if (shape.count < least_rank || shape.count > TENON_MAX_RANK) {
    return tn_reject(ctx, "shape has %lld entries, but the rank must be from %d to %d",
                     (long long)shape.count, least_rank, TENON_MAX_RANK);
  }
  for (int axis = 0; axis < shape.count; axis++) {
    if (shape.items[axis] < 0) {
      return tn_reject(ctx, "shape[%d] is %lld, but an extent cannot be negative", axis,
                       (long long)shape.items[axis]);
    }
  }
  tn_set_shape(out, (int32_t)shape.count, shape.items);
  out->height = shape.count ? shape.items[0] : 0;
  return TENON_OK;
}

tenon_status tn_expect_dtype(tenon_context *ctx, const char *name, const tenon_view *view,
                             const char *source, tenon_dtype dtype) {
  if (view && view->dtype != dtype) {
    return tn_reject(ctx, "%s has dtype %s, but it must have the dtype that %s, which is %s", name,
                     tenon_dtype_name(view->dtype), source, tenon_dtype_name(dtype));
  }
  return TENON_OK;
}

tenon_status tn_expect_like(tenon_context *ctx, const char *name, const tenon_view *view,
                            const char *source, tenon_dtype dtype, int32_t rank,
                            const int64_t *shape) {
  TN_TRY(tn_expect_dtype(ctx, name, view, source, dtype));
  return view ? tn_expect_shape(ctx, name, view, source, rank, shape) : TENON_OK;
}

tenon_status tn_expect_rank(tenon_context *ctx, const char *name, const tenon_view *view,
                            int32_t least, int32_t most) {
  if (view->rank < least || view->rank > most) {
    return tn_reject(ctx, "%s has shape %s, but its rank must be %s %d", name,
                     tn_view_text(view).chars,
                     least == most        ? "exactly"
                     : view->rank < least ? "at least"
                                          : "at most",
                     view->rank < least ? least : most);
  }
  return TENON_OK;
}

tenon_status tn_expect_flag(tenon_context *ctx, const char *name, const tenon_arg *flag) {
  return flag->as.integer & ~1 ? tn_reject(ctx, "%s is %lld, but it must be 0 or 1", name,
                                           (long long)flag->as.integer)
                               : TENON_OK;
}

tenon_status tn_read_real(tenon_context *ctx, const char *name, tenon_arg *scalar, double least,
                          double most) {
  tenon_scalar whole;
  TN_TRY(tn_context_relay(ctx, tn_scalar_cast(name, scalar->as.scalar, TENON_COMPLEX128, &whole)));
  const double real = whole.as.complex128[0];
  if (whole.as.complex128[1] != 0) {
    return tn_reject(ctx, "%s is %g%+gj, but it must be real", name, real, whole.as.complex128[1]);
  }
  if (!isfinite(real) && isfinite(most)) {
    return tn_reject(ctx, "%s is %g, but it must be finite", name, real);
  }
  if (real < least || real > most) {
    return tn_reject(ctx, "%s is %.15g, but it must be at %s %.15g", name, real,
                     real < least ? "least" : "most", real < least ? least : most);
  }
  scalar->as.scalar = tenon_scalar_float(real);
  return TENON_OK;
}

tenon_status tn_infer_nothing(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  (void)ctx, (void)in, (void)out;
  return TENON_OK;
}

tenon_status tn_infer_bool(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  (void)ctx, (void)in;
  out[0]->dtype = TENON_BOOL;
  return TENON_OK;
}
