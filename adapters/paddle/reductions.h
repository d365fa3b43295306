// Reductions, scans and sorts.
#pragma once

#include "registry.h"

namespace adapter {

inline void reduce(On on, const char *op, In x, IntArray axes, bool keep, Out out) {
  run(on, op, {converted(on, x, dtype_of(out->dtype())), axes, keep}, {out});
}

inline void sum(On on, In x, IntArray axes, Dtype, bool keep, Out out) {
  reduce(on, out->dtype() == Dtype::BOOL ? "max" : "sum", x, axes, keep, out);
}

inline void prod(On on, In x, IntArray axes, bool keep, bool all, Out out) {
  reduce(on, "prod", x, all ? phi::IntArray() : axes, keep, out);
}

inline void mean_all(On on, In x, Out out) { reduce(on, "mean", x, {}, false, out); }

inline void squared_l2_norm(On on, In x, Out out) {
  assign(on, out, make(on, "sum_of_squares", {x}));
}

// `max` and `min` refuse an empty axis, so these count. Paddle leaves the dtype to the kernel.
inline void any(On on, In x, Longs axes, bool keep, Out out) {
  out->set_type(Dtype::BOOL);
  const Tensor ones = converted(on, converted(on, x, TENON_BOOL), TENON_INT64);
  run(on, "not_equal", {make(on, "sum", {ones, axes, keep}), 0}, {out});
}

inline void all(On on, In x, Longs axes, bool keep, Out out) {
  out->set_type(Dtype::BOOL);
  const Tensor zeros = make(on, "logical_not", {converted(on, x, TENON_BOOL)});
  run(on, "equal", {make(on, "sum", {converted(on, zeros, TENON_INT64), axes, keep}), 0}, {out});
}

// A reduction's result or its gradient, broadcast over the axes that it lost.
inline Tensor spread(const Tensor &reduced, In x, IntArray axes, bool all) {
  Shape kept = all || axes.size() == 0 ? Shape(x.dims().size(), 1) : shape_of(x);
  for (const int64_t axis : kept.empty() ? Shape() : axes.GetData()) {
    kept[axis_in(kept.size(), axis)] = 1;
  }
  return reduced.reshaped(kept).expanded(shape_of(x));
}

inline void sum_grad(On on, In x, In grad, IntArray axes, bool, bool all, Out x_grad) {
  assign(on, x_grad, spread(grad, x, axes, all));
}

inline void mean_grad(On on, In x, In grad, IntArray axes, bool, bool all, Out x_grad) {
  const double share = x.numel() ? static_cast<double>(grad.numel()) / x.numel() : 0;
  run(on, "scale", {spread(grad, x, axes, all), share}, {x_grad});
}

inline void mean_all_grad(On on, In x, In grad, Out x_grad) {
  mean_grad(on, x, grad, {}, false, true, x_grad);
}

inline void arg_reduce(On on, const char *op, In x, Scalar axis, bool keep, bool flatten, Dtype,
                       Out out) {
  const Tensor along = flatten ? Tensor(x).reshaped({x.numel()}) : x;
  assign(on, out, make(on, op, {along, flatten ? 0 : axis.to<int64_t>(), keep}));
}

inline Declined cumsum(On on, In x, Scalar axis, bool flatten, bool exclusive, bool reverse,
                       Out out) {
  if (exclusive || reverse) {
    return "Tenon's cumsum is inclusive and runs forward";
  }
  const Tensor terms = flatten ? Tensor(x).reshaped({x.numel()}) : x;
  assign(on, out, make(on, "cumsum", {terms, axis.to<int64_t>()}));
  return nullptr;
}

// Rank 0 is sorted as rank 1.
inline Tensor sortable(In x) { return x.dims().size() ? x : Tensor(x).reshaped({1}); }

inline void assign_pair(On on, const Results &results, Out out, Out indices) {
  assign(on, out, results[0]);
  assign(on, indices, results[1]);
}

inline void argsort(On on, In x, int axis, bool descending, bool, Out out, Out indices) {
  assign_pair(on, run(on, "argsort", {sortable(x), axis, descending}), out, indices);
}

inline void topk(On on, In x, Scalar k, int axis, bool largest, bool, Out out, Out indices) {
  assign_pair(on, run(on, "topk", {sortable(x), k.to<int64_t>(), axis, largest}), out, indices);
}

inline std::vector<Row> reduction_rows() {
  return {
      // These convert their input first.
      KERNEL("sum", "cast", sum),
      KERNEL("any", "cast", any),
      KERNEL("all", "cast", all),
      KERNEL("prod", "prod", prod),
      NAMED("max", "max", reduce, In, IntArray, bool, Out),
      NAMED("min", "min", reduce, In, IntArray, bool, Out),
      NAMED("mean", "mean", reduce, In, IntArray, bool, Out),
      KERNEL("mean_all", "mean", mean_all),
      KERNEL("squared_l2_norm", "sum_of_squares", squared_l2_norm),
      KERNEL("sum_grad", "cast", sum_grad),
      KERNEL("mean_grad", "mean", mean_grad),
      KERNEL("mean_all_grad", "mean", mean_all_grad),
      NAMED("argmax", "argmax", arg_reduce, In, Scalar, bool, bool, Dtype, Out),
      NAMED("argmin", "argmin", arg_reduce, In, Scalar, bool, bool, Dtype, Out),
      PARTIAL("cumsum", "cumsum", cumsum),
      DIRECT("cummax", "cummax", In, int, Dtype, Out, Out),
      DIRECT("cummin", "cummin", In, int, Dtype, Out, Out),
      DIRECT("cummax_grad", "cummax_grad", In, In, In, int, Dtype, Out),
      DIRECT("cummin_grad", "cummin_grad", In, In, In, int, Dtype, Out),
      KERNEL("argsort", "argsort", argsort),
      KERNEL("topk", "topk", topk),
  };
}

} // namespace adapter
