/* Storage on a device, and the ops that only make or reshape it. */
#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/native/Resize.h>
#include <ATen/native/ResizeCommon.h>
#include <c10/core/CachingDeviceAllocator.h>

#include <map>

#include "common/blocks.h"
#include "devices.h"

namespace {

/* Thrown for a call that Tenon has no op for: one of another dtype, or of too high a rank. */
struct Declined {};

struct Release {
  void operator()(tenon_tensor *tensor) const { tenon_tensor_release(tensor); }
};
using Held = std::unique_ptr<tenon_tensor, Release>;

void check_block(tenon_status status) {
  if (status != TENON_OK) {
    fail(status, tenon_block_error(), Invalid::argument);
  }
}

void destroy_block(void *block) { tenon_block_destroy(static_cast<tenon_block *>(block)); }

c10::DataPtr data_of(tenon_block *block, c10::Device device) {
  return {block ? block->address : nullptr, block, destroy_block, device};
}

/* The core's pool does the caching, and its tracking of order makes recordStream needless. */
struct Allocator final : c10::DeviceAllocator {
  c10::DataPtr allocate(size_t bytes) override {
    tenon_block *block = nullptr;
    if (bytes) {
      check_block(tenon_block_create(slots[current_index].device, bytes, &block));
    }
    return data_of(block, {DEVICE_TYPE, current_index});
  }
  void copy_data(void *to, const void *from, size_t bytes) const override {
    const auto view = [count = static_cast<int64_t>(bytes)](const void *address) {
      tenon_tensor *tensor = nullptr;
      check_block(tenon_block_view(host, address, TENON_UINT8, 1, &count, nullptr, &tensor));
      return Held(tensor);
    };
    check(tenon_tensor_copy(view(to).get(), view(from).get()));
  }
  bool initialized() override { return true; }
  void emptyCache(c10::MempoolId_t) override { resetPeakStats(-1); }
  void recordStream(const c10::DataPtr &, c10::Stream) override {}
  void resetAccumulatedStats(c10::DeviceIndex) override {}
  void resetPeakStats(c10::DeviceIndex index) override {
    tenon_device_trim(slots[checked_index(index)].device);
  }
  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex index) override {
    tenon_memory_stats pool = {sizeof pool};
    check(tenon_device_memory(slots[checked_index(index)].device, &pool));
    c10::CachingDeviceAllocator::DeviceStats stats;
    auto &allocated = stats.allocated_bytes[0];
    auto &reserved = stats.reserved_bytes[0];
    allocated.current = pool.used_bytes;
    allocated.peak = pool.peak_bytes;
    reserved.current = pool.used_bytes + pool.cached_bytes + pool.deferred_bytes;
    reserved.peak = std::max(reserved.current, allocated.peak);
    return stats;
  }
  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override {
    const size_t total = tenon_device_describe(slots[checked_index(index)].device)->memory_bytes;
    const size_t used = getDeviceStats(index).allocated_bytes[0].current;
    return {total - std::min(total, used), total};
  }
};
Allocator &allocator = *new Allocator;

struct PinnedAllocator final : c10::Allocator {
  std::mutex lock;
  std::map<const char *, std::pair<tenon_device *, size_t>, std::greater<>> ranges;

  c10::DataPtr allocate(size_t bytes) override;
  void copy_data(void *to, const void *from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
  bool holds(const char *address) {
    const std::lock_guard<std::mutex> hold(lock);
    const auto found = ranges.lower_bound(address);
    return found != ranges.end() && address < found->first + found->second.second;
  }
};
PinnedAllocator &pinned = *new PinnedAllocator;

void free_pinned(void *address) {
  std::unique_lock<std::mutex> hold(pinned.lock);
  const auto [device, bytes] = pinned.ranges.extract(static_cast<char *>(address)).mapped();
  hold.unlock();
  tenon_device_free_host(device, address, bytes);
}

c10::DataPtr PinnedAllocator::allocate(size_t bytes) {
  tenon_device *device = slots[current_index].device;
  void *address = nullptr;
  bytes = std::max<size_t>(bytes, 1);
  check(tenon_device_allocate_host(device, bytes, &address));
  const std::lock_guard<std::mutex> hold(lock);
  ranges[static_cast<char *>(address)] = {device, bytes};
  return {address, address, free_pinned, at::kCPU};
}

/* Tenon's tensor over the same memory, on a device or the CPU. `dtype` may replace its own. */
Held view_of(const Tensor &tensor, tenon_dtype dtype = 0) {
  dtype = dtype ? dtype : dtype_or_zero(tensor.scalar_type());
  if (!dtype || tensor.dim() > TENON_MAX_RANK) {
    throw Declined();
  }
  const auto rank = static_cast<int32_t>(tensor.dim());
  const int64_t *shape = tensor.sizes().data();
  const int64_t *strides = tensor.strides().data();
  void *address = const_cast<void *>(tensor.const_data_ptr());
  tenon_tensor *view = nullptr;
  if (tensor.is_cpu()) {
    const tenon_buffer buffer = {sizeof buffer, 0, dtype, rank, shape, strides, address};
    check(tenon_tensor_wrap(host, &buffer, &view));
  } else if (const auto *block =
                 tensor.storage().data_ptr().cast_context<tenon_block>(destroy_block);
             block && address) {
    check(tenon_tensor_view_as(block->tensor, static_cast<char *>(address) - block->address, dtype,
                               rank, shape, strides, &view));
  } else {
    check_block(tenon_block_view(slot(tensor.device()).device, address, dtype, rank, shape, strides,
                                 &view));
  }
  return Held(view);
}

/* PyTorch's tensor over an op's new output. */
Tensor adopt(tenon_tensor *made, c10::Device device) {
  const auto type = c10::scalarTypeToTypeMeta(type_of(tenon_tensor_dtype(made)));
  const size_t bytes = tenon_tensor_bytes(made);
  tenon_block *block = nullptr;
  if (bytes) {
    check_block(tenon_block_adopt(made, &block));
  }
  c10::Storage storage({}, bytes, data_of(block, device), &allocator, true);
  Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), DEVICE_KEY, type);
  tensor.unsafeGetTensorImpl()->set_sizes_contiguous(
      {tenon_tensor_shape(made), static_cast<size_t>(tenon_tensor_rank(made))});
  return tensor;
}

void resize_storage(const c10::Storage &storage, size_t bytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  const c10::DeviceGuard guard(storage.device());
  c10::DataPtr data = allocator.allocate(bytes);
  allocator.copy_data(data.mutable_get(), storage.data(), std::min(bytes, storage.nbytes()));
  storage.set_data_ptr_noswap(std::move(data));
  storage.set_nbytes(bytes);
}

/* Gives a tensor a layout, and first the storage for it. No strides mean contiguous. */
void lay_out(const Tensor &tensor, at::IntArrayRef sizes, at::IntArrayRef strides, int64_t offset) {
  at::detail::check_size_nonnegative(sizes);
  const size_t item = tensor.itemsize();
  const size_t bytes = strides.empty()
                           ? at::detail::computeStorageNbytesContiguous(sizes, item, offset)
                           : at::detail::computeStorageNbytes(sizes, strides, item, offset);
  if (c10::multiply_integers(sizes) && bytes > tensor.storage().nbytes()) {
    resize_storage(tensor.storage(), bytes);
  }
  c10::TensorImpl *impl = tensor.unsafeGetTensorImpl();
  impl->set_storage_offset(offset);
  strides.empty() ? impl->set_sizes_contiguous(sizes) : impl->set_sizes_and_strides(sizes, strides);
}

const Tensor &resize(const Tensor &self, at::IntArrayRef sizes,
                     std::optional<at::MemoryFormat> format) {
  if (self.sizes() != sizes) {
    lay_out(self, sizes, {}, self.storage_offset());
  }
  if (format) {
    self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  }
  return self;
}

Tensor &set_storage(Tensor &self, c10::Storage storage, int64_t offset, at::IntArrayRef sizes,
                    at::IntArrayRef strides) {
  at::native::checkSetStorage(self, std::move(storage), offset, sizes, strides, false);
  lay_out(self, sizes, strides, offset);
  return self;
}

Tensor empty(at::IntArrayRef sizes, std::optional<at::ScalarType> type, std::optional<at::Layout>,
             std::optional<c10::Device> device, std::optional<bool>,
             std::optional<at::MemoryFormat> format) {
  const c10::OptionalDeviceGuard guard(device);
  return at::detail::empty_generic(sizes, &allocator, c10::DispatchKeySet(DEVICE_KEY),
                                   c10::dtype_or_default(type), format);
}

Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides,
                     std::optional<at::ScalarType> type, std::optional<at::Layout>,
                     std::optional<c10::Device> device, std::optional<bool>) {
  const c10::OptionalDeviceGuard guard(device);
  return at::detail::empty_strided_generic(
      sizes, strides, &allocator, c10::DispatchKeySet(DEVICE_KEY), c10::dtype_or_default(type));
}

/* For the CPU's kernels that never touch the elements. */
void as_on_cpu(const c10::OperatorHandle &op, torch::jit::Stack *stack) {
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
}

void register_memory(torch::Library &aten) {
  aten.impl("empty.memory_format", empty);
  aten.impl("empty_strided", empty_strided);
  aten.impl("resize_", resize);
  aten.impl("set_.source_Storage_storage_offset", set_storage);
  aten.impl("as_strided", at::native::as_strided_tensorimpl);
  aten.impl("view", at::native::view);
  for (const char *name : {"_reshape_alias", "unfold", "view_as_real", "view_as_complex",
                           "is_set_to", "set_.source_Storage", "set_.source_Tensor"}) {
    aten.impl(name, torch::CppFunction::makeFromBoxedFunction<as_on_cpu>());
  }
  aten.impl("record_stream", [](Tensor &, c10::Stream) {});
  /* Otherwise Module.to replaces each parameter with a new one, which unties tied weights. */
  aten.impl("_has_compatible_shallow_copy_type", [](const Tensor &self, const Tensor &from) {
    const auto is_plain = [](const Tensor &tensor) {
      return (tensor.is_cpu() || tensor.is_privateuseone()) && tensor.layout() == at::kStrided &&
             !tensor.is_quantized() && !tensor.is_nested();
    };
    return is_plain(self) && is_plain(from);
  });
}

} // namespace
