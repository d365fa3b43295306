// Tenon's tensors over Paddle's, and views of them.
#pragma once

#include <paddle/phi/backends/custom/custom_context.h>
#include <paddle/phi/core/dense_tensor.h>
#include <paddle/utils/optional.h>

#include <vector>

#include "device.h"

namespace adapter {

// The parameters of Paddle's kernels.
using On = const phi::CustomContext &;
using In = const phi::DenseTensor &;
using Maybe = const paddle::optional<phi::DenseTensor> &;
using Ins = const std::vector<const phi::DenseTensor *> &;
using Out = phi::DenseTensor *; // null if it is not wanted
using Outs = std::vector<Out>;
using Shape = std::vector<int64_t>;

inline constexpr std::pair<phi::DataType, tenon_dtype> dtypes[] = {
    {phi::DataType::BOOL, TENON_BOOL},
    {phi::DataType::UINT8, TENON_UINT8},
    {phi::DataType::UINT16, TENON_UINT16},
    {phi::DataType::UINT32, TENON_UINT32},
    {phi::DataType::UINT64, TENON_UINT64},
    {phi::DataType::INT8, TENON_INT8},
    {phi::DataType::INT16, TENON_INT16},
    {phi::DataType::INT32, TENON_INT32},
    {phi::DataType::INT64, TENON_INT64},
    {phi::DataType::FLOAT8_E4M3FN, TENON_FLOAT8_E4M3FN},
    {phi::DataType::FLOAT8_E5M2, TENON_FLOAT8_E5M2},
    {phi::DataType::FLOAT16, TENON_FLOAT16},
    {phi::DataType::BFLOAT16, TENON_BFLOAT16},
    {phi::DataType::FLOAT32, TENON_FLOAT32},
    {phi::DataType::FLOAT64, TENON_FLOAT64},
    {phi::DataType::COMPLEX64, TENON_COMPLEX64},
    {phi::DataType::COMPLEX128, TENON_COMPLEX128},
};

// 0 for one that Tenon lacks.
inline tenon_dtype dtype_of(phi::DataType dtype) {
  for (const auto &[theirs, ours] : dtypes) {
    if (theirs == dtype) {
      return ours;
    }
  }
  return 0;
}

inline bool is_integer(phi::DataType dtype) {
  const uint32_t code = tenon_dtype_code(dtype_of(dtype));
  return code == tenon_dtype_code(TENON_INT8) || code == tenon_dtype_code(TENON_UINT8);
}

inline bool is_complex(phi::DataType dtype) {
  return dtype == phi::DataType::COMPLEX64 || dtype == phi::DataType::COMPLEX128;
}

inline tenon_device *device_of(const phi::Place &place) {
  return place.GetType() == phi::AllocationType::CUSTOM ? device_at(place.GetDeviceId())
                                                        : device_named("cpu");
}

inline Shape shape_of(In x) { return {x.dims().Get(), x.dims().Get() + x.dims().size()}; }

inline int64_t count_of(const Shape &shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

// Rank 0 counts as rank 1.
inline size_t axis_in(size_t rank, int64_t axis) {
  const auto limit = static_cast<int64_t>(std::max<size_t>(rank, 1));
  if (axis < -limit || axis >= limit) {
    fail(TENON_INVALID_ARGUMENT,
         "axis is " + std::to_string(axis) + ", but the rank is " + std::to_string(rank));
  }
  return axis < 0 ? axis + limit : axis;
}

class Tensor {
public:
  Tensor() = default;
  explicit Tensor(tenon_tensor *owned, const void *memory = nullptr)
      : handle_(owned, tenon_tensor_release), memory_(memory) {}

  // Paddle gives a kernel contiguous tensors, and drops the memory of those that give only a shape.
  Tensor(In x) : Tensor(x, nullptr) {}
  Tensor(Maybe x) : Tensor(x ? Tensor(*x) : Tensor()) {}
  Tensor(In x, const int64_t *strides) : Tensor(open(x, strides), x.Holder().get()) {}

  explicit operator bool() const { return handle_ != nullptr; }
  tenon_tensor *get() const { return handle_.get(); }
  bool shares_memory(const Tensor &other) const { return memory_ && memory_ == other.memory_; }
  tenon_dtype dtype() const { return tenon_tensor_dtype(get()); }
  size_t rank() const { return tenon_tensor_rank(get()); }
  int64_t count() const { return tenon_tensor_count(get()); }
  Shape shape() const { return {tenon_tensor_shape(get()), tenon_tensor_shape(get()) + rank()}; }

  // A copy, unless it is contiguous. An absent tensor stays absent.
  Tensor reshaped(const Shape &to) const {
    if (!*this || to == shape()) {
      return *this;
    }
    if (count_of(to) != count()) {
      fail(TENON_INVALID_ARGUMENT, "a tensor has " + std::to_string(count()) +
                                       " elements, but Paddle's shape for it has " +
                                       std::to_string(count_of(to)));
    }
    tenon_tensor *dense = nullptr;
    check(tenon_tensor_to(get(), tenon_tensor_device(get()), &dense));
    return Tensor(dense, memory_).view(0, to, {});
  }

  // Broadcast as in NumPy.
  Tensor expanded(const Shape &to) const {
    Shape from = shape();
    Shape steps = strides();
    const size_t added = to.size() - std::min(to.size(), rank());
    from.insert(from.begin(), added, 1);
    steps.insert(steps.begin(), added, 0);
    for (size_t axis = 0; axis < from.size(); axis++) {
      if (from.size() != to.size() || (from[axis] != 1 && from[axis] != to[axis])) {
        fail(TENON_INVALID_ARGUMENT, "the shape [" + common::make_ddim(shape()).to_str() +
                                         "] does not broadcast to [" +
                                         common::make_ddim(to).to_str() + "]");
      }
      steps[axis] = from[axis] == 1 ? 0 : steps[axis];
    }
    return view(0, to, steps);
  }

  Tensor swapped(int64_t first, int64_t second) const {
    Shape to = shape();
    Shape steps = strides();
    if (rank() > 0) {
      std::swap(to[axis_in(rank(), first)], to[axis_in(rank(), second)]);
      std::swap(steps[axis_in(rank(), first)], steps[axis_in(rank(), second)]);
    }
    return view(0, to, steps);
  }

  // `extent` positions along an axis, `step` apart from `start`.
  Tensor narrowed(size_t axis, int64_t start, int64_t extent, int64_t step = 1) const {
    Shape to = shape();
    Shape steps = strides();
    if (axis >= rank()) {
      fail(TENON_INVALID_ARGUMENT, "a tensor of rank 0 cannot be sliced");
    }
    const int64_t offset = start * steps[axis];
    to[axis] = extent;
    steps[axis] *= extent > 1 ? step : 1;
    return view(count_of(to) ? offset : 0, to, steps);
  }

private:
  static tenon_tensor *open(In x, const int64_t *strides) {
    const tenon_dtype dtype = dtype_of(x.dtype());
    const int32_t rank = x.dims().size();
    const int64_t *shape = x.dims().Get();
    char *first = x.initialized() ? static_cast<char *>(x.Holder()->ptr()) + x.offset() : nullptr;
    const phi::Place place = x.has_allocation() ? x.place() : phi::CPUPlace();
    tenon_tensor *tensor = nullptr;
    if (x.numel() == 0) {
      check(tenon_tensor_create(device_of(place), dtype, rank, shape, &tensor));
    } else if (!first) {
      check(tenon_tensor_shape_only(dtype, rank, shape, &tensor));
    } else if (place.GetType() == phi::AllocationType::CUSTOM) {
      check_block(tenon_block_view(nullptr, first, dtype, rank, shape, strides, &tensor));
    } else {
      const tenon_buffer buffer = {sizeof buffer, 0, dtype, rank, shape, strides, first};
      check(tenon_tensor_wrap(device_of(place), &buffer, &tensor));
    }
    return tensor;
  }

  Shape strides() const {
    return {tenon_tensor_strides(get()), tenon_tensor_strides(get()) + rank()};
  }

  Tensor view(int64_t offset, const Shape &to, const Shape &steps) const {
    tenon_tensor *made = nullptr;
    check(tenon_tensor_view(get(), offset, static_cast<int32_t>(to.size()), to.data(),
                            steps.empty() ? nullptr : steps.data(), &made));
    return Tensor(made, memory_);
  }

  std::shared_ptr<tenon_tensor> handle_;
  const void *memory_ = nullptr; // Paddle's allocation, if it is in one
};

// An output that runs in place keeps its memory.
inline Tensor allocate(On on, Out out) {
  if (!out) {
    return {};
  }
  on.Alloc(out, out->dtype());
  return *out;
}

inline Tensor allocate(On on, Out out, const Shape &shape) {
  out->Resize(common::make_ddim(shape));
  return allocate(on, out);
}

// Paddle leaves an extent to the kernel when it follows from the value of a tensor.
inline bool has_shape(In x) { return !common::contain_unknown_dim(x.dims()); }

} // namespace adapter
