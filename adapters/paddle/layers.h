// Products, norms, dropout and losses.
#pragma once

#include "creation.h"

namespace adapter {

// All the leading axes as one.
inline Tensor as_matrix(const Tensor &x) {
  const Shape shape = x.shape();
  return x.reshaped({count_of(Shape(shape.begin(), shape.end() - 1)), shape.back()});
}

inline void matmul_grad(On on, In left, In right, In gradient, bool flip_x, bool flip_y, Out x_grad,
                        Out y_grad) {
  // A vector becomes a matrix of one row or column.
  Tensor x = left;
  Tensor y = right;
  Shape shape = shape_of(gradient);
  if (y.rank() == 1) {
    y = y.reshaped({y.count(), 1});
    flip_y = false;
    shape.push_back(1);
  }
  if (x.rank() == 1) {
    x = x.reshaped({1, x.count()});
    flip_x = false;
    shape.insert(shape.end() - 1, 1);
  }
  Tensor grad = Tensor(gradient).reshaped(shape);
  if (x_grad) {
    sum_into(on, x_grad,
             flip_x ? make(on, "matmul", {y, grad, flip_y, true})
                    : make(on, "matmul", {grad, y, false, !flip_y}));
  }
  if (y_grad) {
    // One product over the whole batch spares a matrix for each of its members.
    if (y.rank() == 2 && !flip_x) {
      x = as_matrix(x);
      grad = as_matrix(grad);
    }
    const bool is_vector = right.dims().size() == 1;
    sum_into(on, y_grad,
             flip_y || is_vector ? make(on, "matmul", {grad, x, true, flip_x})
                                 : make(on, "matmul", {x, grad, !flip_x, false}));
  }
}

// Paddle's bias may broadcast.
inline void linear(On on, In x, In weight, In bias, bool flip, Out out) {
  if (weight.dims().size() == 2 && shape_of(bias) == Shape{weight.dims()[flip ? 0 : 1]}) {
    run(on, "linear", {x, weight, bias, flip}, {out});
  } else {
    run(on, "add", {make(on, "matmul", {x, weight, false, flip}), bias}, {out});
  }
}

inline void linear_grad(On on, In x, In weight, In, In grad, bool flip, Out x_grad, Out weight_grad,
                        Out bias_grad) {
  sum_into(on, bias_grad, grad);
  matmul_grad(on, x, weight, grad, false, flip, x_grad, weight_grad);
}

// A norm's scale or bias, which Paddle keeps flat, and in float32 for a 16-bit x.
inline Tensor norm_parameter(On on, Maybe parameter, In x, int64_t from_axis) {
  const Shape shape = shape_of(x);
  const auto first = static_cast<int64_t>(axis_in(shape.size(), from_axis));
  return converted(on, parameter, dtype_of(x.dtype()))
      .reshaped(Shape(shape.begin() + first, shape.end()));
}

inline void layer_norm(On on, In x, Maybe scale, Maybe bias, float epsilon, int axis, Out out,
                       Out mean, Out variance) {
  const Results results = run(on, "layer_norm",
                              {x, norm_parameter(on, scale, x, axis),
                               norm_parameter(on, bias, x, axis), double{epsilon}, axis},
                              {out});
  assign(on, mean, results[1]);
  assign(on, variance, results[2]);
}

inline void layer_norm_grad(On on, In x, Maybe scale, Maybe, In mean, In variance, In grad,
                            float epsilon, int axis, Out x_grad, Out scale_grad, Out bias_grad) {
  Shape rows = shape_of(x);
  rows.resize(axis_in(rows.size(), axis));
  const Results results = run(on, "layer_norm_grad",
                              {x, norm_parameter(on, scale, x, axis), Tensor(mean).reshaped(rows),
                               Tensor(variance).reshaped(rows), grad, double{epsilon}, axis},
                              {x_grad});
  assign(on, scale_grad, results[1]);
  assign(on, bias_grad, results[2]);
}

inline const char *format_of(Text layout) { return layout.back() == 'C' ? "NHWC" : "NCHW"; }

// Paddle saves the inverse of the deviation where Tenon saves the variance.
inline void batch_norm(On on, In x, In mean, In variance, Maybe scale, Maybe bias, bool is_test,
                       float momentum, float epsilon, Text layout, bool use_global_stats,
                       bool trainable_statistics, Out out, Out mean_out, Out variance_out,
                       Out saved_mean, Out saved_inverse, Out reserve) {
  const bool is_fixed = use_global_stats || (is_test && !trainable_statistics);
  const tenon_dtype dtype = dtype_of(x.dtype());
  const Results used = run(on, "batch_norm",
                           {x, is_fixed ? mean : Tensor(), is_fixed ? variance : Tensor(),
                            converted(on, scale, dtype), converted(on, bias, dtype),
                            double{epsilon}, format_of(layout)},
                           {out});
  assign(on, saved_mean, used[1]);
  assign(on, saved_inverse, make(on, "rsqrt", {make(on, "add", {used[2], double{epsilon}})}));
  run(on, "lerp", {used[1], mean, double{momentum}}, {mean_out});
  run(on, "lerp", {used[2], variance, double{momentum}}, {variance_out});
  if (reserve) {
    allocate(on, reserve, {0});
  }
}

inline void batch_norm_grad(On on, In x, Maybe scale, Maybe, Maybe, Maybe, In mean, In inverse,
                            Maybe, In grad, float, float, Text layout, bool is_test,
                            bool use_global_stats, bool trainable_statistics, Out x_grad,
                            Out scale_grad, Out bias_grad) {
  const bool is_fixed = use_global_stats || (is_test && !trainable_statistics);
  const Results results =
      run(on, "batch_norm_grad",
          {x, mean, make(on, "pow", {inverse, -2}), converted(on, scale, dtype_of(x.dtype())), grad,
           is_fixed, 0, format_of(layout)},
          {x_grad});
  assign(on, scale_grad, results[1]);
  assign(on, bias_grad, results[2]);
}

// Paddle's mask is uint8. In the mode "downscale_in_infer", testing scales and training does not.
inline void dropout_grad(On on, In mask, In grad, Scalar p, bool is_test, Text mode, Out x_grad) {
  const bool upscales = mode == "upscale_in_train";
  if (is_test) {
    run(on, "scale", {grad, upscales ? 1 : 1 - p.to<double>()}, {x_grad});
  } else {
    run(on, "dropout_grad", {converted(on, mask, TENON_BOOL), grad, upscales ? p.to<double>() : 0},
        {x_grad});
  }
}

inline void dropout(On on, In x, Maybe seed_tensor, Scalar p, bool is_test, Text mode, int seed,
                    bool is_seed_fixed, Out out, Out mask) {
  if (is_test) {
    dropout_grad(on, x, x, p, true, mode, out);
    return;
  }
  const int64_t key = seed_tensor ? phi::Scalar(*seed_tensor).to<int64_t>()
                                  : seed_or_next(on, is_seed_fixed ? seed : 0);
  const bool upscales = mode == "upscale_in_train";
  const Tensor kept = run(on, "dropout", {x, key, 0, p}, {upscales ? out : nullptr})[1];
  assign(on, mask, kept);
  if (!upscales) {
    run(on, "where", {kept, x, 0}, {out});
  }
}

// A hard label keeps the axis of the classes, with extent 1, or lacks it.
inline Tensor labels_beside(In scores, In label, int axis) {
  Shape shape = shape_of(scores);
  shape[axis_in(shape.size(), axis)] = 1;
  return Tensor(label).reshaped(shape);
}

inline Declined cross_entropy(On on, In logits, In label, bool is_soft, bool use_softmax, bool,
                              int ignored, int axis, Out softmax, Out loss) {
  if (!use_softmax) {
    return "Tenon's cross_entropy takes logits";
  }
  if (is_soft) {
    // A class with no weight adds nothing, even if its logit is masked with -inf.
    const Tensor logs = make(
        on, "where", {make(on, "equal", {label, 0}), 0, make(on, "log_softmax", {logits, axis})});
    const Tensor terms = make(on, "multiply", {label, logs});
    run(on, "negative", {make(on, "sum", {terms, Shape{axis}, true})}, {loss});
  } else {
    const Tensor labels = converted(on, labels_beside(logits, label, axis), TENON_INT64);
    const Tensor last = labels.swapped(axis, -1);
    const Shape shape = last.shape();
    const Tensor losses = make(on, "cross_entropy",
                               {Tensor(logits).swapped(axis, -1),
                                last.reshaped(Shape(shape.begin(), shape.end() - 1)), ignored});
    assign(on, loss, losses.reshaped(shape).swapped(axis, -1));
  }
  run(on, "softmax", {logits, axis}, {softmax});
  return nullptr;
}

// Paddle keeps the softmax and not the logits, which Tenon's gradient would need.
inline Declined cross_entropy_grad(On on, In label, In softmax, In grad, bool is_soft,
                                   bool use_softmax, bool, int ignored, int axis, Out logits_grad) {
  if (!use_softmax) {
    return "Tenon's cross_entropy takes logits";
  }
  Tensor target = label;
  Tensor weight = labels_beside(softmax, grad, axis);
  if (!is_soft) {
    const Tensor labels = converted(on, labels_beside(softmax, label, axis), TENON_INT64);
    const size_t place = axis_in(labels.rank(), axis);
    Shape line(labels.rank(), 1);
    line[place] = shape_of(softmax)[place];
    const Tensor classes = make(on, "arange", {0, line[place]}).reshaped(line);
    target = converted(on, make(on, "equal", {classes, labels}), weight.dtype());
    weight = make(on, "where", {make(on, "equal", {labels, ignored}), 0, weight});
  }
  run(on, "multiply", {make(on, "subtract", {softmax, target}), weight}, {logits_grad});
  return nullptr;
}

inline std::vector<Row> layer_rows() {
  return {
      DIRECT("matmul", "matmul", In, In, bool, bool, Out),
      KERNEL("matmul_grad", "matmul", matmul_grad),
      KERNEL("linear_v2", "linear", linear),
      KERNEL("linear_v2_grad", "linear", linear_grad),
      KERNEL("layer_norm", "layer_norm", layer_norm),
      KERNEL("layer_norm_grad", "layer_norm_grad", layer_norm_grad),
      KERNEL("batch_norm", "batch_norm", batch_norm),
      KERNEL("batch_norm_grad", "batch_norm_grad", batch_norm_grad),
      DIRECT("softmax", "softmax", In, int, Out),
      DIRECT("softmax_grad", "softmax_grad", In, In, int, Out),
      DIRECT("log_softmax", "log_softmax", In, int, Out),
      DIRECT("log_softmax_grad", "log_softmax_grad", In, In, int, Out),
      KERNEL("dropout", "dropout", dropout),
      KERNEL("dropout_grad", "dropout_grad", dropout_grad),
      PARTIAL("cross_entropy_with_softmax", "cross_entropy", cross_entropy),
      PARTIAL("cross_entropy_with_softmax_grad", "cross_entropy", cross_entropy_grad),
  };
}

} // namespace adapter
