/* Autograd starts a thread for each device at its first backward pass, which may have been before
 * there were any of Tenon's. */
#pragma once

#include <torch/csrc/autograd/engine.h>

#include <thread>

#include "devices.h"

namespace {

/* Never made: it names the engine's protected members. */
struct Autograd : torch::autograd::Engine {
  static void add_missing_threads() {
    Engine &engine = get_default_engine();
    auto &queues = engine.*&Autograd::device_ready_queues_;
    if (!(engine.*&Autograd::thread_pool_shared_)) {
      return;
    }
    if (queues.empty()) {
      (engine.*&Autograd::start_device_threads)();
    }
    /* Devices of all types share the queues, so a GPU's stay. */
    for (auto index = static_cast<int>(queues.size()); index < MOST_DEVICES; index++) {
      queues.push_back(std::make_shared<torch::autograd::ReadyQueue>());
      std::thread(&Engine::thread_init, &engine, index, queues.back(), true).detach();
    }
  }
};

} // namespace
