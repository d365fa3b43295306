// Paddle's device interface: memory, copies, streams and events. Index i is device i of one
// backend, and each of Paddle's streams is that device's own.
#pragma once

#include <paddle/phi/backends/device_ext.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "errors.h"
#include "paddle_preload/preload.h"

namespace adapter {

inline constexpr char device_type[] = "tenon";

inline const char *backend_name() { return tenon_device_backend(tenon_paddle.device)->name; }

inline tenon_device *device_named(const std::string &name) {
  tenon_device *device = nullptr;
  check(tenon_device_get(tenon_paddle.runtime, name.c_str(), &device));
  return device;
}

inline tenon_device *device_at(int index) {
  return device_named(backend_name() + (":" + std::to_string(index)));
}

inline size_t count_devices() {
  int32_t count = 0;
  check(tenon_backend_count_devices(tenon_paddle.runtime, backend_name(), &count));
  return count;
}

using Bytes = std::unique_ptr<tenon_tensor, void (*)(tenon_tensor *)>;

inline Bytes bytes_at(C_Device device, const void *address, size_t size) {
  const auto extent = static_cast<int64_t>(size);
  tenon_tensor *view = nullptr;
  check_block(
      tenon_block_view(device_at(device->id), address, TENON_UINT8, 1, &extent, nullptr, &view));
  return {view, tenon_tensor_release};
}

// A slot's status could not say what went wrong, so those that can fail throw.
inline C_Status done(tenon_status status) {
  check(status);
  return C_SUCCESS;
}

inline C_Status upload(C_Device device, void *to, const void *from, size_t size) {
  return done(tenon_tensor_write(bytes_at(device, to, size).get(), from, size));
}

inline C_Status download(C_Device device, void *to, const void *from, size_t size) {
  return done(tenon_tensor_read(bytes_at(device, from, size).get(), to, size));
}

inline C_Status copy_bytes(C_Device device, void *to, const void *from, size_t size) {
  return done(
      tenon_tensor_copy(bytes_at(device, to, size).get(), bytes_at(device, from, size).get()));
}

// Paddle waits for the whole stream before a copy that names none.
template <auto copy>
C_Status on_stream(C_Device device, C_Stream, void *to, const void *from, size_t size) {
  return copy(device, to, from, size);
}

inline void fill_memory_slots(C_DeviceInterface &slots) {
  slots.device_memory_allocate = [](C_Device device, void **address, size_t size) {
    tenon_block *block = nullptr;
    check_block(tenon_block_create(device_at(device->id), size, &block));
    *address = block->address;
    return C_SUCCESS;
  };
  slots.device_memory_deallocate = [](C_Device, void *address, size_t) {
    tenon_block_destroy(tenon_block_find(address));
    return C_SUCCESS;
  };
  // With no rounding, a tensor is a whole block, and overwriting it ends a failure that it held.
  slots.device_min_chunk_size = [](C_Device, size_t *size) {
    *size = 1;
    return C_SUCCESS;
  };
  slots.device_memory_stats = [](C_Device device, size_t *total, size_t *free) {
    tenon_memory_stats stats = {sizeof stats};
    check(tenon_device_memory(device_at(device->id), &stats));
    *total = tenon_device_describe(device_at(device->id))->memory_bytes;
    *free = *total - std::min<size_t>(*total, stats.used_bytes);
    return C_SUCCESS;
  };
  slots.memory_copy_h2d = upload;
  slots.memory_copy_d2h = download;
  slots.memory_copy_d2d = copy_bytes;
  slots.memory_copy_p2p = [](C_Device device, C_Device, void *to, const void *from, size_t size) {
    return copy_bytes(device, to, from, size);
  };
  slots.async_memory_copy_h2d = on_stream<upload>;
  slots.async_memory_copy_d2h = on_stream<download>;
  slots.async_memory_copy_d2d = on_stream<copy_bytes>;
}

// Paddle uses streams and events in destructors, where nothing may throw. A failure of queued work
// is left for the next read, or the next wait for the device.
class Event {
public:
  static Event &of(C_Event handle) { return *reinterpret_cast<Event *>(handle); }

  C_Status record(C_Stream stream) {
    tenon_event *event = nullptr;
    (void)tenon_event_record(reinterpret_cast<tenon_stream *>(stream), &event);
    std::atomic_store(&latest_, std::shared_ptr<tenon_event>(event, tenon_event_release));
    return C_SUCCESS;
  }

  C_Status wait(double seconds = INFINITY) const {
    const std::shared_ptr<tenon_event> event = std::atomic_load(&latest_);
    tenon_status status = event ? tenon_event_wait_for(event.get(), seconds) : TENON_OK;
    if (status == TENON_UNSUPPORTED) {
      status = tenon_event_wait_for(event.get(), INFINITY);
    }
    return status == TENON_NOT_READY ? C_FAILED : C_SUCCESS;
  }

private:
  std::shared_ptr<tenon_event> latest_;
};

inline C_Status wait_for_stream(C_Stream stream, double seconds = INFINITY) {
  Event event;
  event.record(stream);
  return event.wait(seconds);
}

inline void fill_order_slots(C_DeviceInterface &slots) {
  slots.create_stream = [](C_Device device, C_Stream *stream) {
    *stream = reinterpret_cast<C_Stream>(tenon_device_stream(device_at(device->id)));
    return C_SUCCESS;
  };
  slots.query_stream = [](C_Device, C_Stream stream) { return wait_for_stream(stream, 0); };
  slots.synchronize_stream = [](C_Device, C_Stream stream) { return wait_for_stream(stream); };
  slots.stream_add_callback = [](C_Device device, C_Stream stream, C_Callback call, void *data) {
    C_Status status = wait_for_stream(stream);
    call(device, stream, data, &status);
    return status;
  };
  slots.synchronize_device = [](C_Device device) {
    return done(tenon_device_wait(device_at(device->id)));
  };
  slots.create_event = [](C_Device, C_Event *event) {
    *event = reinterpret_cast<C_Event>(new Event);
    return C_SUCCESS;
  };
  slots.destroy_event = [](C_Device, C_Event event) {
    delete &Event::of(event);
    return C_SUCCESS;
  };
  slots.record_event = [](C_Device, C_Stream stream, C_Event event) {
    return Event::of(event).record(stream);
  };
  slots.query_event = [](C_Device, C_Event event) { return Event::of(event).wait(0); };
  slots.synchronize_event = [](C_Device, C_Event event) { return Event::of(event).wait(); };
}

inline void fill_slots(C_DeviceInterface &slots) {
  static thread_local int current;
  slots.set_device = [](C_Device device) {
    current = device->id;
    return C_SUCCESS;
  };
  slots.get_device = [](C_Device device) {
    device->id = current;
    return C_SUCCESS;
  };
  slots.get_device_count = [](size_t *count) {
    *count = count_devices();
    return C_SUCCESS;
  };
  slots.get_device_list = [](size_t *indices) {
    std::iota(indices, indices + count_devices(), 0);
    return C_SUCCESS;
  };
  fill_memory_slots(slots);
  fill_order_slots(slots);
}

} // namespace adapter
