#include "ops/rules.h"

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
