// Convolution and pooling.
#pragma once

#include "layers.h"

namespace adapter {

// Height and width.
inline Shape plane_of(In x, Text layout) {
  const int first = layout.back() == 'C' ? 1 : 2;
  return {x.dims()[first], x.dims()[first + 1]};
}

// A window's attributes in Tenon's terms.
struct Window {
  Shape size, strides, pads, dilations;

  // "SAME" pads so that there is a window for each stride, and then does not dilate.
  void pad_by(Text algorithm, Longs plane) {
    if (algorithm == "VALID") {
      pads = {0, 0};
    } else if (algorithm == "SAME") {
      pads.clear();
      dilations = {1, 1};
      for (size_t i = 0; i < 2; i++) {
        const int64_t last_start = (plane[i] - 1) / strides[i] * strides[i];
        const int64_t total = std::max<int64_t>(last_start + size[i] - plane[i], 0);
        pads.insert(pads.end(), {total / 2, total - total / 2});
      }
    }
    if (pads.size() == 2) {
      pads = {pads[0], pads[0], pads[1], pads[1]};
    }
  }
};

inline Window conv_window(In x, In filter, Ints strides, Ints pads, Text algorithm, Ints dilations,
                          Text layout) {
  Window window = {plane_of(filter, "NCHW"), Shape(strides.begin(), strides.end()),
                   Shape(pads.begin(), pads.end()), Shape(dilations.begin(), dilations.end())};
  window.pad_by(algorithm, plane_of(x, layout));
  return window;
}

inline void conv2d(On on, In x, In filter, Ints strides, Ints pads, Text algorithm, Ints dilations,
                   int groups, Text layout, Out out) {
  const Window w = conv_window(x, filter, strides, pads, algorithm, dilations, layout);
  run(on, "conv2d", {x, filter, {}, w.strides, w.pads, w.dilations, groups, format_of(layout)},
      {out});
}

inline void conv2d_grad(On on, In x, In filter, In grad, Ints strides, Ints pads, Text algorithm,
                        Ints dilations, int groups, Text layout, Out x_grad, Out filter_grad) {
  const Window w = conv_window(x, filter, strides, pads, algorithm, dilations, layout);
  for (const auto &[op, out] :
       {std::pair("conv2d_filter_grad", filter_grad), std::pair("conv2d_input_grad", x_grad)}) {
    if (out) {
      run(on, op, {x, filter, grad, w.strides, w.pads, w.dilations, groups, format_of(layout)},
          {out});
    }
  }
}

inline void depthwise(On on, In x, In filter, Ints strides, Ints pads, Text algorithm, int groups,
                      Ints dilations, Text layout, Out out) {
  conv2d(on, x, filter, strides, pads, algorithm, dilations, groups, layout, out);
}

inline void depthwise_grad(On on, In x, In filter, In grad, Ints strides, Ints pads, Text algorithm,
                           int groups, Ints dilations, Text layout, Out x_grad, Out filter_grad) {
  conv2d_grad(on, x, filter, grad, strides, pads, algorithm, dilations, groups, layout, x_grad,
              filter_grad);
}

// `pooled` has the shape of the result. An adaptive window's size is that of the result, too.
inline Declined fit_pool(Window &window, In x, In pooled, bool ceil, bool exclusive, Text layout,
                         Text type, bool is_global, bool is_adaptive, Text algorithm) {
  const Shape plane = plane_of(x, layout);
  if (is_global || is_adaptive) {
    const Shape count = is_global ? Shape{1, 1} : window.size;
    if (!count_of(count) || plane[0] % count[0] || plane[1] % count[1]) {
      return "the adaptive windows differ in size";
    }
    window.size = window.strides = {plane[0] / count[0], plane[1] / count[1]};
  }
  window.pad_by(is_global || is_adaptive ? "VALID" : algorithm, plane);
  for (size_t i = 0; i < 2; i++) {
    const int64_t last_start = (plane_of(pooled, layout)[i] - 1) * window.strides[i];
    const int64_t before = window.pads[2 * i];
    const int64_t after = window.pads[2 * i + 1];
    if (std::max(before, after) >= window.size[i] || last_start >= before + plane[i]) {
      return "a window lies wholly outside the input";
    }
    if (!ceil && window.size[i] > before + plane[i] + after) {
      return "the window is larger than the padded input";
    }
    // Paddle then counts as much padding after the input as there is before it.
    if (type == "avg" && !exclusive && before != after) {
      return "an average counts padding that is uneven";
    }
  }
  return nullptr;
}

inline Declined pool2d(On on, In x, IntArray size, Longs strides, Longs pads, bool ceil,
                       bool exclusive, Text layout, Text type, bool is_global, bool is_adaptive,
                       Text algorithm, Out out) {
  Window w = {size.GetData(), strides, pads};
  const Declined reason =
      fit_pool(w, x, *out, ceil, exclusive, layout, type, is_global, is_adaptive, algorithm);
  if (!reason) {
    run(on, "pool2d", {x, w.size, w.strides, w.pads, type, ceil, exclusive, format_of(layout)},
        {out});
  }
  return reason;
}

inline Declined pool2d_grad(On on, In x, In, In grad, IntArray size, Longs strides, Longs pads,
                            bool ceil, bool exclusive, Text layout, Text type, bool is_global,
                            bool is_adaptive, Text algorithm, Out x_grad) {
  Window w = {size.GetData(), strides, pads};
  const Declined reason =
      fit_pool(w, x, grad, ceil, exclusive, layout, type, is_global, is_adaptive, algorithm);
  if (!reason) {
    run(on, "pool2d_grad",
        {x, grad, w.size, w.strides, w.pads, type, ceil, exclusive, format_of(layout)}, {x_grad});
  }
  return reason;
}

inline std::vector<Row> convolution_rows() {
  return {
      KERNEL("conv2d", "conv2d", conv2d),
      KERNEL("conv2d_grad", "conv2d_input_grad", conv2d_grad),
      KERNEL("depthwise_conv2d", "conv2d", depthwise),
      KERNEL("depthwise_conv2d_grad", "conv2d_input_grad", depthwise_grad),
      PARTIAL("pool2d", "pool2d", pool2d),
      PARTIAL("pool2d_grad", "pool2d_grad", pool2d_grad),
  };
}

} // namespace adapter
