// Kernels that only move elements. In eager mode Paddle makes its own views, and needs only
// `contiguous`, `strided_copy` and `fill`; a static program has no views.
#pragma once

#include "creation.h"

namespace adapter {

inline Tensor strided(In x) { return {x, x.strides().Get()}; }

inline void contiguous(On on, In x, Out out) {
  const Tensor from = strided(x);
  const phi::DenseTensorMeta meta(x.dtype(), x.dims(), x.layout());
  out->set_meta(meta);
  assign(on, out, from);
}

inline void strided_copy(On on, In x, Longs shape, Longs strides, int64_t offset, Out out) {
  const Tensor from = strided(x);
  phi::DenseTensorMeta meta = x.meta();
  meta.dims = common::make_ddim(shape);
  meta.strides = common::make_ddim(strides);
  meta.offset = offset;
  out->set_meta(meta);
  copy(on, strided(*out), from.expanded(shape));
}

inline void assign_dense(On on, In x, Out out) {
  if (x.has_allocation()) {
    const Tensor from = x;
    out->set_type(x.dtype());
    copy(on, allocate(on, out, from.shape()), from);
  }
}

inline void assign_raw(On on, Maybe x, Out out) {
  if (x) {
    assign_dense(on, *x, out);
  }
}

inline void share_data(On, In x, Out out) { out->ShareDataWith(x); }

inline void cast(On on, In x, Dtype dtype, Out out) {
  const Tensor from = x;
  out->set_type(dtype);
  run(on, "cast", {from, dtype}, {allocate(on, out, from.shape())});
}

inline void squeeze(On on, In x, IntArray, Out out) { assign(on, out, x); }
inline void squeeze_grad(On on, In, In grad, IntArray, Out x_grad) { assign(on, x_grad, grad); }
inline void unsqueeze_grad(On on, In, In grad, Out x_grad) { assign(on, x_grad, grad); }

inline void transpose_grad(On on, In grad, Ints order, Out x_grad) {
  Shape inverse(order.size());
  for (size_t axis = 0; axis < order.size(); axis++) {
    inverse[axis_in(order.size(), order[axis])] = static_cast<int64_t>(axis);
  }
  run(on, "transpose", {grad, inverse}, {x_grad});
}

inline void expand(On on, In x, IntArray wanted, Out out) {
  const Shape from = shape_of(x);
  Shape to = wanted.GetData();
  for (size_t back = 1; back <= std::min(from.size(), to.size()); back++) {
    int64_t &extent = to[to.size() - back];
    extent = extent == -1 ? from[from.size() - back] : extent;
  }
  const Tensor view = Tensor(x).expanded(to);
  copy(on, allocate(on, out, to), view);
}

inline void expand_grad(On on, In, In grad, IntArray, Out x_grad) { sum_into(on, x_grad, grad); }

// x[start:end:step] on each of the axes, as Python has it.
inline Tensor window(Tensor x, Longs axes, Longs starts, Longs ends, Longs steps) {
  if (starts.size() != axes.size() || ends.size() != axes.size() || steps.size() != axes.size() ||
      std::count(steps.begin(), steps.end(), 0) || (x.rank() == 0 && !axes.empty())) {
    fail(TENON_INVALID_ARGUMENT, "a slice needs an axis, a start, an end and a step that is not 0");
  }
  for (size_t i = 0; i < axes.size(); i++) {
    const size_t axis = axis_in(x.rank(), axes[i]);
    const int64_t extent = x.shape()[axis];
    const int64_t lowest = steps[i] < 0 ? -1 : 0;
    const auto place = [&](int64_t at) {
      return std::clamp(at < 0 ? at + extent : at, lowest, extent + lowest);
    };
    const int64_t span = (place(ends[i]) - place(starts[i])) * (steps[i] < 0 ? -1 : 1);
    x = x.narrowed(axis, place(starts[i]), span > 0 ? (span - 1) / std::abs(steps[i]) + 1 : 0,
                   steps[i]);
  }
  return x;
}

inline bool holds(Longs list, int64_t value) { return std::count(list.begin(), list.end(), value); }

// Paddle writes the index -1 as the slice from -1 to 0, on an axis that it then drops.
inline Tensor indexed(const Tensor &x, Longs axes, Longs starts, Shape ends, Longs steps,
                      Longs dropped) {
  for (size_t i = 0; i < std::min({axes.size(), starts.size(), ends.size()}); i++) {
    ends[i] = starts[i] == -1 && ends[i] == 0 && holds(dropped, axes[i]) ? INT64_MAX : ends[i];
  }
  return window(x, axes, starts, ends, steps);
}

inline Shape without(Shape shape, Longs dropped) {
  for (auto axis = static_cast<int64_t>(shape.size()); axis-- > 0;) {
    if (holds(dropped, axis)) {
      shape.erase(shape.begin() + axis);
    }
  }
  return shape;
}

inline void slice(On on, In x, Longs axes, IntArray starts, IntArray ends, Longs, Longs dropped,
                  Out out) {
  const Tensor part =
      indexed(x, axes, starts.GetData(), ends.GetData(), Shape(axes.size(), 1), dropped);
  out->Resize(common::make_ddim(without(part.shape(), dropped)));
  assign(on, out, part);
}

inline Tensor zeros(On on, Out out) {
  Tensor whole = allocate(on, out);
  fill_view(on, whole, tenon_scalar_int(0));
  return whole;
}

inline void slice_grad(On on, In, In grad, Longs axes, IntArray starts, IntArray ends, Longs,
                       Longs dropped, Out x_grad) {
  const Tensor part = indexed(zeros(on, x_grad), axes, starts.GetData(), ends.GetData(),
                              Shape(axes.size(), 1), dropped);
  copy(on, part, Tensor(grad).reshaped(part.shape()));
}

inline void strided_slice(On on, In x, Ints axes, IntArray starts, IntArray ends, IntArray steps,
                          Out out) {
  const Tensor part =
      window(x, Shape(axes.begin(), axes.end()), starts.GetData(), ends.GetData(), steps.GetData());
  copy(on, allocate(on, out, part.shape()), part);
}

inline void strided_slice_grad(On on, In, In grad, Ints axes, IntArray starts, IntArray ends,
                               IntArray steps, Out x_grad) {
  copy(on,
       window(zeros(on, x_grad), Shape(axes.begin(), axes.end()), starts.GetData(), ends.GetData(),
              steps.GetData()),
       grad);
}

inline void set_value_with_tensor(On on, In x, In value, IntArray starts, IntArray ends,
                                  IntArray steps, Longs axes, Longs dropped, Longs added, Out out) {
  if (!out->IsSharedWith(x)) {
    assign(on, out, x);
  }
  const Tensor part =
      indexed(*out, axes, starts.GetData(), ends.GetData(), steps.GetData(), dropped);
  // The value broadcasts to the part as it is indexed, and may have more leading axes of extent 1.
  Shape seen = part.shape();
  for (const int64_t axis : added) {
    seen.insert(seen.begin() + static_cast<int64_t>(axis_in(seen.size() + 1, axis)), 1);
  }
  seen = without(seen, dropped);
  seen.insert(seen.begin(), std::max<int64_t>(value.dims().size() - int64_t(seen.size()), 0), 1);
  copy(on, part, Tensor(value).expanded(seen).reshaped(part.shape()));
}

inline void set_value(On on, In x, IntArray starts, IntArray ends, IntArray steps, Longs axes,
                      Longs dropped, Longs added, Longs shape,
                      const std::vector<phi::Scalar> &values, Out out) {
  phi::DenseTensor value;
  assign_value(on, std::vector<int>(shape.begin(), shape.end()), x.dtype(), values, &value);
  set_value_with_tensor(on, x, value, starts, ends, steps, axes, dropped, added, out);
}

inline void stack(On on, Ins parts, int axis, Out out) {
  TensorList list;
  for (const phi::DenseTensor *part : parts) {
    list.add(*part);
  }
  run(on, "stack", {list.value(), axis}, {out});
}

inline void stack_grad(On on, In grad, int axis, Outs parts) {
  TensorList list;
  for (Out part : parts) {
    list.add(allocate(on, part));
  }
  run(on, "stack_grad", {grad, axis}, {list.value()});
}

inline void unstack(On on, In x, int axis, int, Outs parts) {
  stack_grad(on, x, axis, std::move(parts));
}

// An empty part may have any shape.
inline void concat(On on, Ins parts, Scalar axis, Out out) {
  TensorList list;
  const bool is_empty =
      std::all_of(parts.begin(), parts.end(), [](auto *x) { return !x->numel(); });
  if (is_empty && has_shape(*out)) {
    allocate(on, out);
    return;
  }
  for (const phi::DenseTensor *part : parts) {
    if (part->numel() || is_empty) {
      list.add(*part);
    }
  }
  run(on, "concat", {list.value(), axis.to<int64_t>()}, {out});
}

inline void split_by(On on, const Tensor &x, size_t axis, Longs extents, const Outs &parts) {
  int64_t start = 0;
  for (size_t i = 0; i < std::min(parts.size(), extents.size()); start += extents[i++]) {
    assign(on, parts[i], x.narrowed(axis, start, extents[i]));
  }
}

inline void concat_grad(On on, Ins x, In grad, Scalar along, Outs parts) {
  const size_t axis = axis_in(grad.dims().size(), along.to<int64_t>());
  Shape extents;
  for (const phi::DenseTensor *part : x) {
    extents.push_back(part->dims().size() == grad.dims().size() ? shape_of(*part)[axis] : 0);
  }
  split_by(on, grad, axis, extents, parts);
}

inline void split(On on, In x, IntArray sections, Scalar along, Outs parts) {
  const size_t axis = axis_in(x.dims().size(), along.to<int64_t>());
  Shape extents = sections.GetData();
  const int64_t rest =
      shape_of(x)[axis] - std::accumulate(extents.begin(), extents.end(), int64_t{1});
  std::replace(extents.begin(), extents.end(), int64_t{-1}, rest);
  split_by(on, x, axis, extents, parts);
}

inline void split_with_num(On on, In x, int count, Scalar along, Outs parts) {
  const size_t axis = axis_in(x.dims().size(), along.to<int64_t>());
  split_by(on, x, axis, Shape(count, shape_of(x)[axis] / count), parts);
}

inline void pad3d(On on, In x, IntArray pads, Text mode, double value, Text format, Out out) {
  run(on, "pad3d", {x, pads, mode, element(value, x.dtype()), format}, {out});
}

inline void pad3d_grad(On on, In x, In grad, IntArray pads, Text mode, double, Text format,
                       Out x_grad) {
  run(on, "pad3d_grad", {x, grad, pads, mode, {}, format}, {x_grad});
}

inline std::vector<Row> movement_rows() {
  return {
      KERNEL("contiguous", nullptr, contiguous),
      KERNEL("strided_copy", nullptr, strided_copy),
      KERNEL("assign", nullptr, assign_dense),
      KERNEL("assign_raw", nullptr, assign_raw),
      KERNEL("share_data", nullptr, share_data),
      KERNEL("cast", "cast", cast),
      DIRECT("flatten", "flatten", In, int, int, Out),
      DIRECT("flatten_grad", "flatten_grad", In, In, Out),
      KERNEL("squeeze", nullptr, squeeze),
      KERNEL("squeeze_grad", nullptr, squeeze_grad),
      KERNEL("unsqueeze", nullptr, squeeze),
      KERNEL("unsqueeze_grad", nullptr, unsqueeze_grad),
      DIRECT("transpose", "transpose", In, Ints, Out),
      KERNEL("transpose_grad", "transpose", transpose_grad),
      KERNEL("expand", "cast", expand),
      KERNEL("expand_grad", "sum", expand_grad),
      KERNEL("slice", "cast", slice),
      KERNEL("slice_grad", "cast", slice_grad),
      KERNEL("strided_slice", "cast", strided_slice),
      KERNEL("strided_slice_grad", "cast", strided_slice_grad),
      KERNEL("set_value", nullptr, set_value),
      KERNEL("set_value_with_tensor", nullptr, set_value_with_tensor),
      KERNEL("stack", "stack", stack),
      KERNEL("stack_grad", "stack_grad", stack_grad),
      KERNEL("unstack", "stack_grad", unstack),
      KERNEL("unstack_grad", "stack", stack),
      KERNEL("concat", "concat", concat),
      KERNEL("concat_grad", "cast", concat_grad),
      KERNEL("split", "cast", split),
      KERNEL("split_with_num", "cast", split_with_num),
      KERNEL("pad3d", "pad3d", pad3d),
      KERNEL("pad3d_grad", "pad3d_grad", pad3d_grad),
  };
}

} // namespace adapter
