/* Which Tenon device and stream PyTorch means, and how a failure reaches it. */
#pragma once

#include <ATen/ATen.h>
#include <tenon/tenon.h>
#include <torch/library.h>

#include <array>
#include <atomic>
#include <mutex>

namespace {

using at::Tensor;
using c10::IValue;

constexpr auto DEVICE_TYPE = c10::DeviceType::PrivateUse1;
constexpr auto DEVICE_KEY = c10::DispatchKey::PrivateUse1;
/* Autograd counts the devices once, so it is told of all that there may ever be. */
constexpr int MOST_DEVICES = 16;

struct Slot {
  tenon_device *device;
  /* PyTorch never destroys a stream, so new ones are handed out in turn, as on CUDA. */
  std::array<tenon_stream *, 32> streams;
  size_t streams_given;
};

tenon_runtime *runtime;
tenon_device *host;
std::mutex slots_lock;
std::array<Slot, MOST_DEVICES> slots;
std::atomic<int> slot_count;
thread_local c10::DeviceIndex current_index;
/* A stream's id is its address, or 0 for the device's own. */
thread_local std::array<c10::StreamId, MOST_DEVICES> current_streams;

/* Where indices are read, or queued work reports, a broken rule is a bad index. */
enum class Invalid { argument, index };

[[noreturn]] void fail(tenon_status status, const std::string &message, Invalid invalid) {
  TORCH_CHECK_WITH(OutOfMemoryError, status != TENON_OUT_OF_MEMORY, message);
  TORCH_CHECK_NOT_IMPLEMENTED(status != TENON_UNSUPPORTED, message);
  TORCH_CHECK_INDEX(status != TENON_INVALID_ARGUMENT || invalid != Invalid::index, message);
  C10_THROW_ERROR(Error, message);
}

void check(tenon_status status, Invalid invalid = Invalid::argument) {
  if (status != TENON_OK) {
    fail(status, tenon_last_error(), invalid);
  }
}

/* Takes -1 for the current device. */
c10::DeviceIndex checked_index(c10::DeviceIndex index) {
  TORCH_CHECK(index < slot_count, "there is no device tenon:", int{index},
              "; tenon.torch.device(name) gives each its index, and has given ", slot_count.load());
  return index < 0 ? current_index : index;
}

Slot &slot(c10::Device device) { return slots[checked_index(device.index())]; }

int64_t open_device(const std::string &name) {
  tenon_device *device = nullptr;
  check(tenon_device_get(runtime, name.c_str(), &device));
  const std::lock_guard<std::mutex> hold(slots_lock);
  for (int index = 0; index < slot_count; index++) {
    if (slots[index].device == device) {
      return index;
    }
  }
  TORCH_CHECK(slot_count < MOST_DEVICES, "PyTorch can use ", MOST_DEVICES, " Tenon devices, and ",
              name, " would be one more");
  slots[slot_count].device = device;
  return slot_count++;
}

tenon_stream *stream_of(c10::Device device, c10::StreamId id) {
  return id ? reinterpret_cast<tenon_stream *>(id) : tenon_device_stream(slot(device).device);
}

constexpr std::pair<at::ScalarType, tenon_dtype> DTYPES[] = {{at::kFloat, TENON_FLOAT32},
                                                             {at::kLong, TENON_INT64},
                                                             {at::kBool, TENON_BOOL},
                                                             {at::kBFloat16, TENON_BFLOAT16},
                                                             {at::kHalf, TENON_FLOAT16},
                                                             {at::kInt, TENON_INT32},
                                                             {at::kDouble, TENON_FLOAT64},
                                                             {at::kByte, TENON_UINT8},
                                                             {at::kChar, TENON_INT8},
                                                             {at::kShort, TENON_INT16},
                                                             {at::kComplexFloat, TENON_COMPLEX64},
                                                             {at::kComplexDouble, TENON_COMPLEX128},
                                                             {at::kUInt16, TENON_UINT16},
                                                             {at::kUInt32, TENON_UINT32},
                                                             {at::kUInt64, TENON_UINT64}};

tenon_dtype dtype_or_zero(at::ScalarType type) {
  for (const auto &[theirs, ours] : DTYPES) {
    if (theirs == type) {
      return ours;
    }
  }
  return 0;
}

at::ScalarType type_of(tenon_dtype dtype) {
  for (const auto &[theirs, ours] : DTYPES) {
    if (ours == dtype) {
      return theirs;
    }
  }
  TORCH_CHECK_TYPE(false, "PyTorch is not given tensors of ", tenon_dtype_name(dtype));
}

} // namespace
