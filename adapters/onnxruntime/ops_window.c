/* Ops on images: convolution, pooling and resizing. A sequence is an image of height 1. */
#include "views.h"

typedef struct window {
  int64_t kernel[2];
  int64_t strides[2];
  int64_t dilations[2];
  int64_t pads[4]; /* top, bottom, left, right */
} window;

#define PAIR(items) ((tenon_ints){items, COUNT(items)})

static tensor as_image(call *c, tensor x) {
  return rank_of(x) == 3 ? unsqueezed(c, x, INTS(2)) : x;
}
static tensor like_input(call *c, tensor y) {
  return rank_of(IN(0)) == 3 ? selected(c, y, 2, 0) : y;
}

/* Entry i of an attribute that has `count`. The bound keeps sums and products of them in range. */
static int64_t entry(call *c, const char *name, int64_t count, int64_t i, int64_t low) {
  const tenon_ints given = attribute_ints(c->node, name);
  expect_count(name, given, given.count ? count : 0);
  if (given.count && (given.items[i] < low || given.items[i] > INT32_MAX)) {
    reject("%s is %s, but each must be from %lld to below 2^31", name, ints_text(c, given),
           (long long)low);
  }
  return given.count ? given.items[i] : low;
}

static int64_t reach(const window *w, int64_t axis) {
  return (w->kernel[axis] - 1) * w->dilations[axis] + 1;
}

/* `filter` is NULL for a pool. */
static window window_of(call *c, tensor x, tensor filter) {
  expect_rank("X", x, 3, 4);
  const int64_t count = rank_of(x) - 2;
  const bool upper = attribute_is(c->node, "auto_pad", "SAME_UPPER");
  window w = {{1, 1}, {1, 1}, {1, 1}, {0}};
  for (int64_t i = 0, axis = 2 - count; i < count; i++, axis++) {
    w.kernel[axis] = filter ? extent(filter, 2 + i) : entry(c, "kernel_shape", count, i, 1);
    w.strides[axis] = entry(c, "strides", count, i, 1);
    w.dilations[axis] = entry(c, "dilations", count, i, 1);
    int64_t *pads = &w.pads[2 * axis];
    if (upper || attribute_is(c->node, "auto_pad", "SAME_LOWER")) {
      const int64_t both = most(0, reach(&w, axis) - 1 - (extent(x, 2 + i) - 1) % w.strides[axis]);
      pads[0] = (both + !upper) / 2;
      pads[1] = both - pads[0];
    } else if (!attribute_is(c->node, "auto_pad", "VALID")) {
      pads[0] = entry(c, "pads", 2 * count, i, 0);
      pads[1] = entry(c, "pads", 2 * count, count + i, 0);
    }
  }
  return w;
}

static void conv(call *c) {
  const window w = window_of(c, IN(0), IN(1));
  GIVE(like_input(c, OP(conv2d, as_image(c, IN(0)), as_image(c, IN(1)), input(c, 2),
                        PAIR(w.strides), PAIR(w.pads), PAIR(w.dilations), INT("group", 1))));
}

static const char *not_planar(const node *n) {
  return n->inputs[1]->rank == 3 || n->inputs[1]->rank == 4
             ? NULL
             : "it is not known to have one or two spatial axes";
}

static void conv_transpose(call *c) {
  const window w = window_of(c, IN(0), IN(1));
  const int64_t count = rank_of(IN(0)) - 2;
  const int64_t groups = INT("group", 1);
  tensor x = as_image(c, IN(0));
  int64_t shape[] = {extent(x, 0), product(INTS(extent(IN(1), 1), groups)), 1, 1};
  for (int64_t i = 0, axis = 2 - count; i < count; i++, axis++) {
    shape[2 + axis] = total(
        INTS(product(INTS(extent(x, 2 + axis) - 1, w.strides[axis])), reach(&w, axis),
             entry(c, "output_padding", count, i, 0) - w.pads[2 * axis] - w.pads[2 * axis + 1]));
  }
  tensor *result = hold(c);
  must(tenon_tensor_shape_only(dtype_of(x), 4, shape, result));
  tensor y = OP(conv2d_input_grad, *result, as_image(c, IN(1)), x, PAIR(w.strides), PAIR(w.pads),
                PAIR(w.dilations), groups);
  tensor bias = input(c, 2);
  GIVE(like_input(c, bias ? OP(add, y, along(c, reshaped(c, bias, INTS(shape[1])), 4, 1)) : y));
}

static const char *not_a_gradient(const node *n) {
  const tenon_ints extra = attribute_ints(n, "output_padding");
  const tenon_ints strides = attribute_ints(n, "strides");
  for (int64_t i = 0; i < extra.count; i++) {
    if (extra.items[i] >= (i < strides.count ? strides.items[i] : 1)) {
      return "its output_padding is not below its strides";
    }
  }
  return attribute_find(n, "output_shape") ? "it has an output_shape" : not_planar(n);
}

static void pool(call *c, int type) {
  const window w = window_of(c, IN(0), NULL);
  GIVE(like_input(c, OP(pool2d, as_image(c, IN(0)), PAIR(w.kernel), PAIR(w.strides), PAIR(w.pads),
                        type, INT("ceil_mode", 0) != 0, !INT("count_include_pad", 0))));
}

static void max_pool(call *c) { pool(c, TENON_POOL_MAX); }
static void average_pool(call *c) { pool(c, TENON_POOL_AVG); }

static const char *unlike_pool2d(const node *n) {
  const tenon_ints kernel = attribute_ints(n, "kernel_shape");
  const tenon_ints pads = attribute_ints(n, "pads");
  if (kernel.count != 1 && kernel.count != 2) {
    return "it does not have one or two spatial axes";
  }
  for (int64_t i = 0; i < pads.count; i++) {
    if (pads.items[i] >= kernel.items[i % kernel.count]) {
      return "its pads are not below its kernel_shape";
    }
  }
  if (attribute_int(n, "ceil_mode", 0) && !attribute_is(n, "auto_pad", "NOTSET")) {
    return "it has both ceil_mode and auto_pad";
  }
  return output_of(n, 1) ? "it gives the indices too" : NULL;
}

/* Where in an axis of n elements position i of `count` lies. The arithmetic is float32's, as in
 * ONNX Runtime, so that the two break ties alike. */
static float source_of(const node *resize, float i, float n, float count, float scale) {
  static const char mode[] = "coordinate_transformation_mode";
  if (attribute_is(resize, mode, "asymmetric")) {
    return i / scale;
  }
  if (attribute_is(resize, mode, "align_corners")) {
    return count > 1 ? i * (n - 1) / (count - 1) : 0;
  }
  return count > 1 || attribute_is(resize, mode, "half_pixel") ? (i + 0.5F) / scale - 0.5F : 0;
}

static int64_t nearest_to(const node *resize, float x) {
  const int64_t below = (int64_t)x;
  const float rest = x - (float)below;
  return below + (attribute_is(resize, "nearest_mode", "floor")               ? 0
                  : attribute_is(resize, "nearest_mode", "ceil")              ? rest > 0
                  : attribute_is(resize, "nearest_mode", "round_prefer_ceil") ? rest >= 0.5F
                                                                              : rest > 0.5F);
}

static tensor resized(call *c, tensor x, int64_t axis, int64_t count, float scale) {
  const int64_t n = extent(x, axis);
  const bool is_linear = attribute_is(c->node, "mode", "linear");
  int64_t *low = TAKE(&c->memory, (size_t)count, int64_t);
  int64_t *high = TAKE(&c->memory, (size_t)count, int64_t);
  float *weights = TAKE(&c->memory, (size_t)count, float);
  for (int64_t i = 0; i < count; i++) {
    float at = source_of(c->node, (float)i, (float)n, (float)count, scale);
    at = at > (float)n ? (float)n : at > 0 ? at : 0;
    low[i] = least(is_linear ? (int64_t)at : nearest_to(c->node, at), n - 1);
    high[i] = least(low[i] + 1, n - 1);
    weights[i] = at - (float)low[i];
  }
  tensor y = OP(index_select, x, listed(c, TENON_INT64, low, count), axis);
  return !is_linear
             ? y
             : OP(lerp, y, OP(index_select, x, listed(c, TENON_INT64, high, count), axis),
                  along(c, converted(c, listed(c, TENON_FLOAT32, weights, count), dtype_of(x)),
                        rank_of(x), axis));
}

static void resize(call *c) {
  tensor x = IN(0);
  const tenon_ints axes = attribute_ints(c->node, "axes");
  const tenon_ints sizes = ints_of(c, on_host(c, 3));
  const int64_t count = axes.count ? axes.count : rank_of(x);
  tensor scales = on_host(c, 2);
  expect_count(sizes.count ? "sizes" : "scales",
               sizes.count ? sizes : (tenon_ints){NULL, tenon_tensor_count(scales)}, count);
  for (int64_t i = count - 1; i >= 0; i--) {
    const int64_t axis = axes.count ? axes.items[i] : i;
    const float n = (float)extent(x, axis);
    const float scale = sizes.count ? (n ? (float)sizes.items[i] / n : 1)
                                    : (float)real_of(sliced(c, scales, 0, i, 1));
    if (!(scale > 0 && n * scale < 0x1p62F)) {
      reject("axis %lld is to be scaled by %g, but that must be above 0 and finite",
             (long long)axis, scale);
    }
    const int64_t size = sizes.count ? sizes.items[i] : (int64_t)(n * scale);
    x = scale == 1 && size == extent(x, axis) ? x : resized(c, x, axis, size, scale);
  }
  GIVE(x);
}

/* The specification and ONNX Runtime differ on the length, if it is no whole number. */
static const char *ambiguous_length(const node *n) {
  const value *scales = input_of(n, 2);
  return attribute_is(n, "coordinate_transformation_mode", "align_corners") && !input_of(n, 3) &&
                 !(scales && scales->constant.host)
             ? "it aligns corners at scales that are not constant"
             : NULL;
}

#define AUTO_PAD "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER"
#define RESIZING                                                                                   \
  " antialias=0 keep_aspect_ratio_policy=stretch "                                                 \
  "coordinate_transformation_mode=half_pixel|pytorch_half_pixel|align_corners|asymmetric"

const translation window_rows[] = {
    {"AveragePool", 7, average_pool, "pool2d", 0, AUTO_PAD " dilations=1", unlike_pool2d},
    {"Conv", 1, conv, "conv2d", 0, AUTO_PAD, not_planar},
    {"ConvTranspose", 1, conv_transpose, "conv2d_input_grad add", 0, "auto_pad=NOTSET|VALID",
     not_a_gradient},
    {"MaxPool", 1, max_pool, "pool2d", 0, AUTO_PAD " dilations=1", unlike_pool2d},
    {"Resize", 11, resize, "index_select", 0, "mode=nearest" RESIZING, ambiguous_length},
    {"Resize", 11, resize, "index_select lerp", WIDENS, "mode=nearest|linear" RESIZING,
     ambiguous_length},
    {0},
};
