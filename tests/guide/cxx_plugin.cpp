// A backend in C++17. Link it with exports.map, which hides the standard library's symbols.
#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>
#include <stdexcept>
#include <vector>

#include <tenon/ops.h>

namespace {

using Buffer = std::vector<std::byte>;
constexpr uint64_t max_allocation = uint64_t{1} << 32;

// Wraps a function that may throw as a slot or a kernel, which may not.
template <auto function, typename... Arguments>
tenon_status guarded(tenon_context *ctx, Arguments... arguments) noexcept {
  try {
    function(arguments...);
    return TENON_OK;
  } catch (const std::bad_alloc &) {
    return tenon_fail(ctx, TENON_OUT_OF_MEMORY, "the device is out of memory");
  } catch (const std::exception &error) {
    return tenon_fail(ctx, TENON_DEVICE_ERROR, "%s", error.what());
  }
}

std::byte *at(tenon_memory memory) {
  return &static_cast<Buffer *>(memory.handle)->at(memory.offset);
}

void count_devices(int32_t *out_count) { *out_count = 1; }

void describe_device(tenon_device_info *info) {
  snprintf(info->name, sizeof info->name, "std::vector");
  info->max_allocation = max_allocation;
}

void allocate(uint64_t bytes, void **out_handle) {
  if (bytes > max_allocation) {
    throw std::bad_alloc();
  }
  *out_handle = new Buffer(bytes);
}

void copy_in(tenon_memory to, const void *from, uint64_t bytes) {
  std::memcpy(at(to), from, bytes);
}

void copy_out(void *to, tenon_memory from, uint64_t bytes) { std::memcpy(to, at(from), bytes); }

template <typename Element> void full(const tenon_arg *in, const tenon_arg *out) {
  Element value;
  std::memcpy(&value, in[TENON_FULL_VALUE].as.scalar.as.bytes, sizeof value);
  const tenon_view *result = out[0].as.tensor;
  std::fill_n(reinterpret_cast<Element *>(at(result->memory)), result->count, value);
}

tenon_status load(tenon_context *ctx) {
  tenon_add_kernel(ctx, "full", "int32,float32", guarded<full<uint32_t>>);
  tenon_add_kernel(ctx, "full", "int64,float64", guarded<full<uint64_t>>);
  return TENON_OK;
}

constexpr tenon_driver make_driver() {
  tenon_driver driver{};
  driver.struct_size = sizeof driver;
  driver.count_devices = guarded<count_devices>;
  driver.describe_device = guarded<describe_device>;
  driver.allocate = guarded<allocate>;
  driver.deallocate = [](tenon_context *, void *handle, uint64_t) {
    delete static_cast<Buffer *>(handle);
  };
  driver.copy_in = guarded<copy_in>;
  driver.copy_out = guarded<copy_out>;
  return driver;
}

constexpr tenon_driver driver = make_driver();

} // namespace

const tenon_plugin *tenon_plugin_entry() {
  static constexpr tenon_plugin plugin{sizeof plugin,
                                       TENON_ABI_MAJOR,
                                       TENON_ABI_MINOR,
                                       "cxx",
                                       "Tenon",
                                       "1.0",
                                       TENON_CLASS_CUSTOM,
                                       0,
                                       &driver,
                                       load,
                                       nullptr};
  return &plugin;
}
