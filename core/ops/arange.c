/* Evenly spaced values. */
#include "base/scalar.h"
#include "ops/rules.h"

static tenon_status read_whole(tenon_context *ctx, const char *name, tenon_arg *number) {
  tenon_arg real = *number;
  TN_TRY(tn_read_real(ctx, name, &real, -DBL_MAX, DBL_MAX));
  if (real.as.scalar.as.float64 != floor(real.as.scalar.as.float64)) {
    return tn_reject(ctx, "%s is %g, but it must be whole for an integer dtype", name,
                     real.as.scalar.as.float64);
  }
  return tn_context_relay(ctx,
                          tn_scalar_cast(name, number->as.scalar, TENON_INT64, &number->as.scalar));
}

static tenon_status count_integers(tenon_context *ctx, const tenon_arg *in,
                                   tenon_output_shape *out) {
  const int64_t start = ARG(ARANGE_START)->as.scalar.as.int64;
  const int64_t end = ARG(ARANGE_END)->as.scalar.as.int64;
  const int64_t step = ARG(ARANGE_STEP)->as.scalar.as.int64;
  if (step > 0 ? end <= start : end >= start) {
    return TENON_OK;
  }
  const uint64_t way = step > 0 ? (uint64_t)end - (uint64_t)start : (uint64_t)start - (uint64_t)end;
  const uint64_t steps = (way - 1) / (step > 0 ? (uint64_t)step : 0 - (uint64_t)step);
  out->shape[0] = steps < INT64_MAX ? (int64_t)steps + 1 : INT64_MAX;
  const int64_t last = (int64_t)((uint64_t)start + steps * (uint64_t)step);
  tenon_scalar fitted;
  TN_TRY(
      tn_context_relay(ctx, tn_scalar_cast("start", tenon_scalar_int(start), out->dtype, &fitted)));
  return tn_context_relay(
      ctx, tn_scalar_cast("the last value", tenon_scalar_int(last), out->dtype, &fitted));
}

INFER(arange) {
  static const char *const names[] = {"start", "end", "step"};
  const bool is_whole = tenon_dtype_code(out[0]->dtype) <= TN_CODE_UINT;
  for (int i = TENON_ARANGE_START; i <= TENON_ARANGE_STEP; i++) {
    TN_TRY(is_whole ? read_whole(ctx, names[i], &in[i])
                    : tn_read_real(ctx, names[i], &in[i], -DBL_MAX, DBL_MAX));
  }
  if (is_whole ? !ARG(ARANGE_STEP)->as.scalar.as.int64 : REAL(ARANGE_STEP) == 0) {
    return tn_reject(ctx, "step is 0, but it must be above or below that");
  }
  tn_set_shape(out[0], 1, (int64_t[]){0});
  if (is_whole) {
    return count_integers(ctx, in, out[0]);
  }
  const double count = ceil((REAL(ARANGE_END) - REAL(ARANGE_START)) / REAL(ARANGE_STEP));
  out[0]->shape[0] = count <= 0 ? 0 : count < 0x1p62 ? (int64_t)count : INT64_MAX;
  return TENON_OK;
}

const tn_builtin tn_arange_ops[] = {
    {"arange", infer_arange, .doc = "start + i * step, for each i from 0 that stays short of end.",
     .dtypes = TN_REALS,
     .arguments = {TN_PARAM(SCALAR, "start", "the first value"),
                   TN_PARAM(SCALAR, "end", "the bound"), TN_NUMBER("step", "not 0", "1"),
                   TN_PARAM(DTYPE, "dtype", "of the elements, which must fit it",
                            .flags = TENON_PARAM_KEY, .default_text = "int64")},
     .outputs = {TN_TENSOR("out", "of rank 1")}, .since = 1, .primitive = TN_FILL,
     .for_kernels = "The three numbers are int64 for an integer dtype, and else float64. `out` has "
                    "the count."},
};
