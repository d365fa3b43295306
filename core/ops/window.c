#include "ops/window.h"

static tenon_status expect_within(tenon_context *ctx, const char *name, tenon_ints list,
                                  int64_t least) {
  for (int64_t i = 0; i < list.count; i++) {
    if (list.items[i] < least || list.items[i] > INT32_MAX) {
      return tn_reject(ctx, "%s[%lld] is %lld, but it must be from %lld to 2^31 - 1", name,
                       (long long)i, (long long)list.items[i], (long long)least);
    }
  }
  return TENON_OK;
}

tenon_status tn_expect_pair(tenon_context *ctx, const char *name, tenon_ints pair) {
  return pair.count == 2 ? expect_within(ctx, name, pair, 1)
                         : tn_reject(ctx, "%s has %lld entries, but it needs 2: height and width",
                                     name, (long long)pair.count);
}

tenon_status tn_window_check(tenon_context *ctx, const tenon_view *x, const tenon_arg *strides,
                             tenon_arg *paddings, const tenon_arg *dilations) {
  const tenon_ints pads = paddings->as.ints;
  TN_TRY(tn_expect_rank(ctx, "x", x, 4, 4));
  TN_TRY(tn_expect_pair(ctx, "strides", strides->as.ints));
  TN_TRY(dilations ? tn_expect_pair(ctx, "dilations", dilations->as.ints) : TENON_OK);
  if (pads.count != 2 && pads.count != 4) {
    return tn_reject(ctx,
                     "paddings has %lld entries, but it needs 2, or 4: top, bottom, left, right",
                     (long long)pads.count);
  }
  void *room;
  TN_TRY(ctx->host->host_scratch(ctx, 4 * sizeof(int64_t), &room));
  for (int i = 0; i < 4; i++) {
    ((int64_t *)room)[i] = pads.items[i * pads.count / 4];
  }
  paddings->as.ints = (tenon_ints){room, 4};
  return expect_within(ctx, "paddings", pads, 0);
}

tn_window tn_window_of(const tenon_view *x, const int64_t *kernel, const tenon_arg *strides,
                       const tenon_arg *paddings, const tenon_arg *dilations,
                       const tenon_arg *data_format, bool ceil_mode) {
  const bool last = data_format->as.string.choice == TENON_NHWC;
  tn_window w = {last, x->shape[0], x->shape[last ? 3 : 1]};
  for (int i = 0; i < 2; i++) {
    w.image[i] = x->shape[2 - last + i];
    w.kernel[i] = kernel[i];
    w.stride[i] = strides->as.ints.items[i];
    w.dilation[i] = dilations ? dilations->as.ints.items[i] : 1;
    w.before[i] = paddings->as.ints.items[2 * i];
    w.after[i] = paddings->as.ints.items[2 * i + 1];
    const int64_t reach = (kernel[i] - 1) * w.dilation[i] + 1;
    const int64_t padded = w.before[i] + w.image[i] + w.after[i];
    const int64_t room = padded - reach + (ceil_mode ? w.stride[i] - 1 : 0);
    w.out[i] = room < 0 ? 0 : room / w.stride[i] + 1;
    /* A window that overhangs must still start in the image or before it. */
    w.out[i] -= ceil_mode && w.out[i] && (w.out[i] - 1) * w.stride[i] >= w.before[i] + w.image[i];
    w.padded[i] = tn_most(padded, (w.out[i] - 1) * w.stride[i] + reach);
  }
  return w;
}

tenon_status tn_window_shape(tenon_context *ctx, const tn_window *window, int64_t channels,
                             tenon_output_shape *out) {
  if (!window->out[0] || !window->out[1]) {
    return tn_reject(ctx,
                     "the kernel is %s, but with its dilations it must fit in the height and width "
                     "of x, which are %s, and their paddings",
                     tn_shape_text(2, window->kernel).chars, tn_shape_text(2, window->image).chars);
  }
  const int64_t first[] = {window->batch, channels, window->out[0], window->out[1]};
  const int64_t last[] = {window->batch, window->out[0], window->out[1], channels};
  tn_set_shape(out, 4, window->channels_last ? last : first);
  return TENON_OK;
}

tensor tn_channels_first(tn_derivation *d, const tn_window *window, tensor x) {
  return window->channels_last ? tn_permuted(d, x, INTS(0, 3, 1, 2)) : x;
}

tensor tn_window_canvas(tn_derivation *d, const tn_window *window, double value,
                        tenon_dtype dtype) {
  return FULL(INTS(window->batch, window->channels, window->padded[0], window->padded[1]), value,
              dtype);
}

tensor tn_window_interior(tn_derivation *d, const tn_window *window, tensor canvas) {
  return tn_sliced(d, tn_sliced(d, canvas, 2, window->before[0], window->image[0]), 3,
                   window->before[1], window->image[1]);
}

tensor tn_window_pad(tn_derivation *d, const tn_window *window, tensor x, double value) {
  x = tn_channels_first(d, window, x);
  if (window->padded[0] == window->image[0] && window->padded[1] == window->image[1]) {
    return x;
  }
  tensor canvas = tn_window_canvas(d, window, value, x->view.dtype);
  COPY(tn_window_interior(d, window, canvas), x);
  return canvas;
}

tensor tn_windows(tn_derivation *d, const tn_window *window, tensor padded) {
  const int64_t *step = padded->strides;
  return tn_view(d, padded, 0,
                 INTS(padded->shape[0], padded->shape[1], window->out[0], window->out[1],
                      window->kernel[0], window->kernel[1]),
                 (int64_t[]){step[0], step[1], step[2] * window->stride[0],
                             step[3] * window->stride[1], step[2] * window->dilation[0],
                             step[3] * window->dilation[1]});
}

tensor tn_window_tap(tn_derivation *d, tensor windows, int64_t place) {
  return tn_selected(d, tn_selected(d, windows, 5, place % windows->shape[5]), 4,
                     place / windows->shape[5]);
}
