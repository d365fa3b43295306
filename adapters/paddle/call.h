// Calls Tenon's ops with the arguments of Paddle's kernels.
#pragma once

#include <paddle/phi/common/int_array.h>
#include <paddle/phi/common/scalar.h>

#include <array>

#include "tensor.h"

namespace adapter {

using Scalar = const phi::Scalar &;
using IntArray = const phi::IntArray &;
using Text = const std::string &;
using Ints = const std::vector<int> &;
using Longs = const Shape &;
using Dtype = phi::DataType;

inline tenon_scalar scalar_of(Scalar value) {
  if (is_complex(value.dtype())) {
    const auto both = value.to<phi::complex128>();
    return tenon_scalar_complex(both.real, both.imag);
  }
  return is_integer(value.dtype()) ? tenon_scalar_int(value.to<int64_t>())
                                   : tenon_scalar_float(value.to<double>());
}

// A value for the elements of a tensor. An integer wraps into a narrow dtype, as it does in Paddle.
inline tenon_scalar element(Scalar value, Dtype dtype) {
  tenon_scalar scalar;
  if (is_integer(dtype) && tenon_scalar_cast(scalar_of(value), TENON_INT64, &scalar) == TENON_OK) {
    scalar.dtype = dtype_of(dtype);
  } else {
    check(tenon_scalar_cast(scalar_of(value), dtype_of(dtype), &scalar));
  }
  return scalar;
}

// An argument or an output. It is built where it is used, since `raw` may point into it.
struct Value {
  tenon_value raw = {};
  Tensor tensor;
  Out out = nullptr;
  Shape ints;

  Value() = default;
  Value(const Value &) = delete;
  Value(const tenon_value &value) : raw(value) {}
  Value(Out output) : out(output) {}
  Value(In x) : Value(Tensor(x)) {}
  Value(Maybe x) : Value(Tensor(x)) {}
  Value(Tensor x) : tensor(std::move(x)) {
    set(tensor ? TENON_KIND_TENSOR : TENON_KIND_NONE).tensor = tensor.get();
  }
  Value(tenon_selected_rows *rows) { set(TENON_KIND_SELECTED_ROWS).rows = rows; }
  Value(int64_t number) { set(TENON_KIND_INT).integer = number; }
  Value(int number) : Value(int64_t{number}) {}
  Value(bool flag) : Value(int64_t{flag}) {}
  Value(tenon_scalar number) { set(TENON_KIND_SCALAR).scalar = number; }
  Value(double number) : Value(tenon_scalar_float(number)) {}
  Value(Scalar number) : Value(scalar_of(number)) {}
  Value(Shape list) : ints(std::move(list)) {
    set(TENON_KIND_INT_LIST).ints = {ints.data(), static_cast<int64_t>(ints.size())};
  }
  Value(Ints list) : Value(Shape(list.begin(), list.end())) {}
  Value(IntArray list) : Value(list.GetData()) {}
  Value(const char *text) { set(TENON_KIND_STRING).string = text; }
  Value(Text text) : Value(text.c_str()) {}
  Value(tenon_dtype dtype) { set(TENON_KIND_DTYPE).dtype = dtype; }
  Value(Dtype dtype) : Value(dtype_of(dtype)) {}

private:
  decltype(raw.as) &set(int32_t kind) {
    raw.kind = kind;
    return raw.as;
  }
};

class TensorList {
public:
  void add(const Tensor &tensor) {
    tensors_.push_back(tensor);
    items_.push_back(tensor.get());
  }
  tenon_value value() {
    tenon_value list = {TENON_KIND_TENSOR_LIST};
    list.as.list = {items_.data(), static_cast<int64_t>(items_.size())};
    return list;
  }

private:
  std::vector<Tensor> tensors_;
  std::vector<tenon_tensor *> items_;
};

using Values = std::initializer_list<Value>;
using Results = std::array<Tensor, 3>;

inline const tenon_op *op_named(const char *name) {
  const tenon_op *op = nullptr;
  check(tenon_op_find(tenon_paddle.runtime, (std::string("tenon.") + name).c_str(), &op));
  return op;
}

inline tenon_options options_of(On on) {
  return {sizeof(tenon_options), 0, device_of(on.GetPlace())};
}

inline void copy(On on, const Tensor &to, const Tensor &from) {
  tenon_tensor *out = to.get();
  const tenon_options options = options_of(on);
  check(to.dtype() == from.dtype()
            ? tenon_tensor_copy(out, from.get())
            : tenon_cast(tenon_paddle.runtime, from.get(), to.dtype(), &out, &options));
}

// Copies the elements in order. The output keeps the dtype and any shape that Paddle gave it.
inline void assign(On on, Out out, const Tensor &from) {
  if (out) {
    const Tensor to = has_shape(*out) ? allocate(on, out) : allocate(on, out, from.shape());
    copy(on, to.reshaped(from.shape()), from);
  }
}

// An output is Paddle's, or a view to write. Those that are absent are made anew.
inline Results call(On on, const char *name, const Value *first, const Value *last,
                    const Value *outputs, size_t output_count) {
  const tenon_op *op = op_named(name);
  const size_t count = tenon_op_schema(op)->output_count;
  tenon_value arguments[TENON_MAX_ARGUMENTS] = {};
  std::transform(first, last, arguments, [](const Value &value) { return value.raw; });
  std::array<tenon_value, TENON_MAX_OUTPUTS> written = {};
  Results places;
  bool in_place = false;
  for (size_t i = 0; i < output_count; i++) {
    const Value &output = outputs[i];
    places[i] = output.out && has_shape(*output.out) ? allocate(on, output.out) : output.tensor;
    written[i] = places[i] ? Value(places[i]).raw : output.raw;
    in_place |=
        std::any_of(first, last, [&](const Value &x) { return x.tensor.shares_memory(places[i]); });
  }
  const tenon_options options = options_of(on);
  tenon_status status = tenon_call(op, arguments, last - first, written.data(), count, &options);
  // Paddle runs more ops in place than Tenon does. A refused call has written nothing.
  if (status == TENON_INVALID_ARGUMENT && in_place) {
    written = {};
    status = tenon_call(op, arguments, last - first, written.data(), count, &options);
  }
  check(status);
  Results results = places;
  for (size_t i = 0; i < count; i++) {
    if (written[i].kind == TENON_KIND_TENSOR && written[i].as.tensor != places[i].get()) {
      results[i] = Tensor(written[i].as.tensor);
    }
  }
  for (size_t i = 0; i < output_count; i++) {
    if (!places[i]) {
      assign(on, outputs[i].out, results[i]);
    } else if (results[i].get() != places[i].get()) {
      copy(on, places[i], results[i]);
    }
  }
  return results;
}

inline Results run(On on, const char *op, Values arguments, Values outputs = {}) {
  return call(on, op, arguments.begin(), arguments.end(), outputs.begin(), outputs.size());
}

// For a kernel whose parameters are the op's arguments and then its outputs.
inline void forward(On on, const char *op, Values all) {
  const size_t count = tenon_op_schema(op_named(op))->output_count;
  call(on, op, all.begin(), all.end() - count, all.end() - count, count);
}

inline Tensor make(On on, const char *op, Values arguments) { return run(on, op, arguments)[0]; }

inline Tensor converted(On on, const Tensor &x, tenon_dtype dtype) {
  return !x || x.dtype() == dtype ? x : make(on, "cast", {x, dtype});
}

// The gradient of a broadcast.
inline void sum_into(On on, Out out, const Tensor &gradient) {
  if (!out) {
    return;
  }
  const Shape from = gradient.shape();
  Shape to = shape_of(*out);
  to.insert(to.begin(), from.size() - std::min(from.size(), to.size()), 1);
  Shape axes;
  for (size_t axis = 0; axis < from.size(); axis++) {
    if (to[axis] != from[axis]) {
      axes.push_back(static_cast<int64_t>(axis));
    }
  }
  assign(on, out, axes.empty() ? gradient : make(on, "sum", {gradient, axes}));
}

} // namespace adapter
