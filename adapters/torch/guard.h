/* Devices, streams, events and generators as PyTorch asks for them. */
#pragma once

#include <ATen/detail/PrivateUse1HooksInterface.h>

#include "memory.h"

namespace {

tenon_stream *stream_of(const c10::Stream &stream) {
  return stream_of(stream.device(), stream.id());
}

bool is_ready(tenon_status status) {
  check(status == TENON_NOT_READY ? TENON_OK : status, Invalid::index);
  return status == TENON_OK;
}

struct Guard final : c10::impl::DeviceGuardImplInterface {
  static tenon_event *ours(void *event) { return static_cast<tenon_event *>(event); }
  static c10::Stream stream(c10::Device device, c10::StreamId id) {
    return c10::Stream(c10::Stream::UNSAFE, {DEVICE_TYPE, checked_index(device.index())}, id);
  }

  c10::DeviceType type() const override { return DEVICE_TYPE; }
  c10::DeviceIndex deviceCount() const noexcept override { return MOST_DEVICES; }
  c10::Device getDevice() const override { return {DEVICE_TYPE, current_index}; }
  void setDevice(c10::Device device) const override {
    current_index = checked_index(device.index());
  }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    current_index = device.index() < 0 ? current_index : device.index();
  }
  c10::Device exchangeDevice(c10::Device device) const override {
    return {DEVICE_TYPE, std::exchange(current_index, checked_index(device.index()))};
  }
  void synchronizeDevice(c10::DeviceIndex index) const override {
    check(tenon_device_wait(slots[checked_index(index)].device), Invalid::index);
  }

  c10::Stream getDefaultStream(c10::Device device) const override { return stream(device, 0); }
  c10::Stream getStream(c10::Device device) const override {
    /* Autograd asks for each device that there may be. */
    const c10::DeviceIndex index = device.has_index() ? device.index() : current_index;
    return c10::Stream(c10::Stream::UNSAFE, {DEVICE_TYPE, index}, current_streams.at(index));
  }
  c10::Stream exchangeStream(c10::Stream next) const override {
    const c10::Stream last = getStream(next.device());
    current_streams[last.device_index()] = next.id();
    return last;
  }
  c10::Stream getNewStream(c10::Device device, int) const override {
    Slot &place = slot(device);
    const std::lock_guard<std::mutex> hold(slots_lock);
    tenon_stream *&next = place.streams[place.streams_given++ % place.streams.size()];
    check(next ? TENON_OK : tenon_stream_create(place.device, nullptr, &next));
    return stream(device, reinterpret_cast<c10::StreamId>(next));
  }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool) const override {
    return getNewStream(device, 0);
  }
  bool queryStream(const c10::Stream &stream) const override {
    return is_ready(tenon_stream_wait_for(stream_of(stream), 0));
  }
  void synchronizeStream(const c10::Stream &stream) const override {
    check(tenon_stream_wait(stream_of(stream)), Invalid::index);
  }

  void record(void **event, const c10::Stream &stream, c10::DeviceIndex,
              c10::EventFlag) const override {
    tenon_event *recorded = nullptr;
    check(tenon_event_record(stream_of(stream), &recorded));
    tenon_event_release(ours(std::exchange(*event, recorded)));
  }
  void destroyEvent(void *event, c10::DeviceIndex) const noexcept override {
    tenon_event_release(ours(event));
  }
  void block(void *event, const c10::Stream &stream) const override {
    check(event ? tenon_stream_follow(stream_of(stream), ours(event)) : TENON_OK);
  }
  bool queryEvent(void *event) const override {
    return !event || is_ready(tenon_event_wait_for(ours(event), 0));
  }
  void synchronizeEvent(void *event) const override {
    check(event ? tenon_event_wait_for(ours(event), INFINITY) : TENON_OK);
  }
  double elapsedTime(void *from, void *to, c10::DeviceIndex) const override {
    double seconds = 0;
    check(tenon_event_elapsed(ours(from), ours(to), &seconds));
    return seconds * 1000;
  }
};

/* The arguments of Tenon's random ops: Philox's key, and its next counter. */
struct Generator final : c10::GeneratorImpl {
  std::array<uint64_t, 2> state = {c10::default_rng_seed_val, 0};

  explicit Generator(c10::DeviceIndex index)
      : GeneratorImpl({DEVICE_TYPE, index}, c10::DispatchKeySet(DEVICE_KEY)) {}
  void set_current_seed(uint64_t seed) override { state = {seed, 0}; }
  uint64_t current_seed() const override { return state[0]; }
  void set_offset(uint64_t offset) override { state[1] = offset; }
  uint64_t get_offset() const override { return state[1]; }
  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return state[0];
  }
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const Tensor bytes = at::empty({sizeof state}, at::kByte);
    memcpy(bytes.data_ptr(), state.data(), sizeof state);
    return bytes.getIntrusivePtr();
  }
  void set_state(const c10::TensorImpl &bytes) override {
    at::detail::check_rng_state(bytes);
    TORCH_CHECK(bytes.numel() == sizeof state, "the state has ", bytes.numel(),
                " bytes, but that of a tenon generator has ", sizeof state);
    memcpy(state.data(), bytes.data(), sizeof state);
  }
  Generator *clone_impl() const override {
    auto *clone = new Generator(device_.index());
    clone->state = state;
    return clone;
  }
};

/* Those of devices that are not open yet exist too, so that they can be seeded. */
const std::vector<at::Generator> &default_generators() {
  static const auto *generators = [] {
    auto *made = new std::vector<at::Generator>;
    for (c10::DeviceIndex index = 0; index < MOST_DEVICES; index++) {
      made->push_back(at::make_generator<Generator>(index));
    }
    return made;
  }();
  return *generators;
}

struct Hooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex index) const override { return index < slot_count; }
  c10::DeviceIndex deviceCount() const override { return slot_count; }
  c10::DeviceIndex getCurrentDevice() const override { return current_index; }
  void setCurrentDevice(c10::DeviceIndex index) const override { exchangeDevice(index); }
  c10::DeviceIndex exchangeDevice(c10::DeviceIndex index) const override {
    return std::exchange(current_index, checked_index(index));
  }
  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex index) const override {
    return exchangeDevice(index);
  }
  c10::Device getDeviceFromPtr(void *address) const override {
    const tenon_block *block = tenon_block_find(address);
    TORCH_CHECK(block, "the address ", address, " is not in memory of a Tenon device");
    return {DEVICE_TYPE, static_cast<c10::DeviceIndex>(
                             open_device(tenon_device_name(tenon_tensor_device(block->tensor))))};
  }
  c10::Allocator *getPinnedMemoryAllocator() const override { return &pinned; }
  bool isPinnedPtr(const void *address) const override {
    return pinned.holds(static_cast<const char *>(address));
  }
  void resizePrivateUse1Bytes(const c10::Storage &storage, size_t bytes) const override {
    resize_storage(storage, bytes);
  }
  at::Generator getNewGenerator(c10::DeviceIndex index) const override {
    return at::make_generator<Generator>(checked_index(index));
  }
  const at::Generator &getDefaultGenerator(c10::DeviceIndex index) const override {
    return default_generators()[checked_index(index)];
  }
};

} // namespace
