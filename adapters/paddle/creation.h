// Kernels that make tensors: constants, ranges and random values.
#pragma once

#include "registry.h"

namespace adapter {

inline void fill_view(On on, const Tensor &view, tenon_scalar value) {
  run(on, "full", {view.shape(), value, view.dtype()}, {view});
}

inline void full(On on, IntArray shape, Scalar value, Dtype dtype, Out out) {
  out->set_type(dtype);
  fill_view(on, allocate(on, out, shape.GetData()), element(value, dtype));
}

inline void full_with_tensor(On on, In value, IntArray shape, Dtype dtype, Out out) {
  full(on, shape, phi::Scalar(value), dtype, out);
}

inline void fill(On on, In, Scalar value, Out out) {
  fill_view(on, allocate(on, out), element(value, out->dtype()));
}

inline void full_like(On on, In x, Scalar value, Dtype, Out out) { fill(on, x, value, out); }

inline void assign_value(On on, Ints shape, Dtype dtype, const std::vector<phi::Scalar> &values,
                         Out out) {
  std::vector<uint8_t> bytes;
  for (Scalar value : values) {
    const tenon_scalar each = element(value, dtype);
    bytes.insert(bytes.end(), each.as.bytes, each.as.bytes + tenon_dtype_size(each.dtype));
  }
  out->set_type(dtype);
  const Tensor to = allocate(on, out, Shape(shape.begin(), shape.end()));
  check(tenon_tensor_write(to.get(), bytes.data(), bytes.size()));
}

inline void arange(On on, Scalar start, Scalar end, Scalar step, Out out) {
  const Tensor values = make(on, "arange", {start, end, step, out->dtype()});
  copy(on, allocate(on, out, values.shape()), values);
}

inline void arange_tensor(On on, In start, In end, In step, Out out) {
  arange(on, phi::Scalar(start), phi::Scalar(end), phi::Scalar(step), out);
}

// A seed of 0 asks for the next from the device's generator, which paddle.seed sets.
inline int64_t seed_or_next(On on, int seed) {
  return seed ? seed : static_cast<int64_t>(on.GetGenerator()->Random64());
}

inline void draw(On on, const char *op, const Tensor &into, int seed, Scalar a, Scalar b) {
  run(on, op, {into.shape(), seed_or_next(on, seed), 0, a, b, into.dtype()}, {into});
}

inline void uniform(On on, IntArray shape, Dtype, Scalar min, Scalar max, int seed, Out out) {
  draw(on, "uniform", allocate(on, out, shape.GetData()), seed, min, max);
}

inline void gaussian(On on, IntArray shape, float mean, float std, int seed, Dtype, Out out) {
  draw(on, "gaussian", allocate(on, out, shape.GetData()), seed, mean, std);
}

inline void randint(On on, int low, int high, IntArray shape, Dtype dtype, Out out) {
  run(on, "randint", {shape, seed_or_next(on, 0), 0, low, high, dtype},
      {allocate(on, out, shape.GetData())});
}

inline std::vector<Row> creation_rows() {
  return {
      KERNEL("full_with_tensor", "full", full_with_tensor),
      KERNEL("full_like", "full", full_like),
      // Paddle calls these two from its own code, where it cannot fall back.
      KERNEL("full", nullptr, full),
      KERNEL("fill", nullptr, fill),
      KERNEL("assign_value", nullptr, assign_value),
      KERNEL("arange", "arange", arange),
      KERNEL("arange_tensor", "arange", arange_tensor),
      KERNEL("uniform", "uniform", uniform),
      KERNEL("gaussian", "gaussian", gaussian),
      KERNEL("randint", "randint", randint),
  };
}

} // namespace adapter
