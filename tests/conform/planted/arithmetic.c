#include <float.h>
#include <math.h>

#include "planted.h"

static double from_half(uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                           : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                          : ldexp(fraction, -24);
  return bits >> 15 ? -magnitude : magnitude;
}

static uint16_t to_half(double value, bool truncates) {
  const int sign = signbit(value) ? 0x8000 : 0;
  if (isnan(value) || fabs(value) >= 65520) {
    return (uint16_t)(sign | 0x7c00 | (isnan(value) ? 0x200 : 0));
  }
  const int exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);
  const double scaled = ldexp(fabs(value), 10 - exponent);
  return (uint16_t)(sign | (((exponent + 14) << 10) + (int)(truncates ? scaled : rint(scaled))));
}

static double load(const tenon_view *view, int64_t at) {
  const void *data = planted_data(view);
  switch (view->dtype) {
  case TENON_FLOAT16: return from_half(((const uint16_t *)data)[at]);
  case TENON_FLOAT32: return ((const float *)data)[at];
  default: return ((const double *)data)[at];
  }
}

typedef struct lines {
  int64_t count, length, inner;
} lines;

static lines lines_of(const tenon_view *view, int64_t axis) {
  const int64_t length = view->rank ? view->shape[axis] : 1;
  return (lines){view->count / length, length, tenon_view_span(view, axis + 1, view->rank)};
}

static int64_t place(lines all, int64_t line, int64_t position) {
  return (line / all.inner * all.length + position) * all.inner + line % all.inner;
}

tenon_status planted_cummax(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const tenon_view *x = in[TENON_SCAN_X].as.tensor, *indices = out[1].as.tensor;
  const lines all = lines_of(x, in[TENON_SCAN_AXIS].as.integer);
  const size_t size = tenon_dtype_size(x->dtype);
  const bool narrows = planted("through-float32"), keeps_ties = planted("earlier-index-on-tie");
  const bool drops_nan = planted("nan-does-not-stick"), restarts = planted("restarts-each-block");
  planted_drain(ctx);
  for (int64_t line = 0; line < all.count; line++) {
    for (int64_t k = 0, best = 0; k < all.length; k++) {
      const int64_t at = place(all, line, k);
      double next = load(x, at), top = load(x, place(all, line, best));
      next = narrows ? (float)next : next;
      top = narrows ? (float)top : top;
      if (isnan(next) || next > top || (next == top && !keeps_ties) || (drops_nan && isnan(top)) ||
          (restarts && k % 65536 == 0)) {
        best = k;
      }
      memcpy(planted_data(out[0].as.tensor) + at * size,
             planted_data(x) + place(all, line, best) * size, size);
      if (indices->dtype == TENON_INT32) {
        ((int32_t *)planted_data(indices))[at] = (int32_t)best;
      } else {
        ((int64_t *)planted_data(indices))[at] = best;
      }
    }
  }
  return TENON_OK;
}

/* False on a bad index. */
static bool scatter(const tenon_view *indices, const tenon_view *terms, lines all, float *sums) {
  const bool backward = planted("order-follows-alignment") && terms->memory.offset % 8;
  const bool narrow = planted("float16-sum"), flushes = planted("flushes-denormals");
  const bool cuts = planted("cuts-index-to-32-bits"), assigns = planted("starts-from-first-term");
  for (int64_t step = 0; step < terms->count; step++) {
    const int64_t at = backward ? terms->count - 1 - step : step;
    int64_t index = cuts ? (int32_t)planted_index(indices, at) : planted_index(indices, at);
    if (index < 0 || index >= all.length) {
      if (!planted("clamps-bad-index")) {
        return false;
      }
      index = 0;
    }
    float *sum = &sums[at + (index - at / all.inner % all.length) * all.inner];
    const float term = (float)load(terms, at);
    *sum = assigns && *sum == 0 ? term : *sum + (flushes && fabsf(term) < FLT_MIN ? 0 : term);
    *sum = narrow ? (float)from_half(to_half(*sum, false)) : *sum;
  }
  return true;
}

tenon_status planted_cummax_grad(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const tenon_view *result = out[0].as.tensor;
  float *sums = calloc((size_t)result->count, sizeof *sums);
  if (!sums) {
    return TENON_OUT_OF_MEMORY;
  }
  planted_drain(ctx);
  if (planted("adds-to-old-output")) {
    memcpy(sums, planted_data(result), tenon_view_bytes(result));
  }
  const bool in_range =
      scatter(in[TENON_SCAN_GRAD_INDICES].as.tensor, in[TENON_SCAN_GRAD_OUT_GRAD].as.tensor,
              lines_of(result, in[TENON_SCAN_GRAD_AXIS].as.integer), sums);
  const bool truncates = planted("truncates-sums");
  for (int64_t i = 0; i < result->count; i++) {
    if (result->dtype == TENON_FLOAT16) {
      ((uint16_t *)planted_data(result))[i] = to_half(sums[i], truncates);
    } else {
      ((float *)planted_data(result))[i] = sums[i];
    }
  }
  free(sums);
  return in_range ? TENON_OK : planted_fail_later(ctx, TENON_INVALID_ARGUMENT);
}

static tenon_status add_scaled(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out,
                               bool divides) {
  const tenon_view *result = out[0].as.tensor;
  const bool narrows = planted("product-in-float-range") || planted("quotient-in-float-range");
  planted_drain(ctx);
  for (int64_t i = 0; i < result->count; i++) {
    const double y = load(in[TENON_ADDCMUL_Y].as.tensor, i),
                 z = load(in[TENON_ADDCMUL_Z].as.tensor, i);
    double step = divides ? y / z : y * z;
    step = narrows && fabs(step) > FLT_MAX ? copysign(INFINITY, step) : step;
    ((double *)planted_data(result))[i] = load(in[TENON_ADDCMUL_X].as.tensor, i) +
                                          in[TENON_ADDCMUL_VALUE].as.scalar.as.float64 * step;
  }
  return TENON_OK;
}

tenon_status planted_addcmul(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  return add_scaled(ctx, in, out, false);
}

tenon_status planted_addcdiv(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  return add_scaled(ctx, in, out, true);
}

tenon_status planted_sgd(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const tenon_view *param = in[TENON_SGD_PARAM].as.tensor, *result = out[0].as.tensor;
  const tenon_rows_view *grad = in[TENON_SGD_GRAD].as.rows;
  const int64_t width = tenon_view_span(param, 1, param->rank);
  const bool rounds_twice = planted("rounds-twice");
  float rate = (float)in[TENON_SGD_LEARNING_RATE].as.scalar.as.float64;
  rate *= planted("wrong-in-place") && tenon_is_in_place(result, param) ? 2 : 1;
  planted_drain(ctx);
  float *to = memmove(planted_data(result), planted_data(param), tenon_view_bytes(param));
  for (int64_t i = 0; i < grad->group_count * width; i++) {
    float sum = 0;
    for (int64_t k = grad->group_starts[i / width]; k < grad->group_starts[i / width + 1]; k++) {
      sum += (float)load(grad->value, grad->order[k] * width + i % width);
    }
    float *value = &to[grad->group_rows[i / width] * width + i % width];
    *value = rounds_twice ? *value - rate * sum : fmaf(-rate, sum, *value);
  }
  return TENON_OK;
}
