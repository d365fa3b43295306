// Work that is left to Paddle's CPU, under Tenon's policy.
#pragma once

#include <paddle/phi/backends/context_pool.h>
#include <paddle/phi/backends/cpu/cpu_context.h>
#include <paddle/phi/core/kernel_factory.h>
#include <paddle/phi/core/tensor_utils.h>

#include <list>

#include "call.h"

namespace adapter {

inline phi::Backend paddle_backend() {
  static const phi::Backend backend = phi::TransToPhiBackend(phi::CustomPlace(device_type, 0));
  return backend;
}

inline const phi::Kernel &cpu_kernel(Text name, Dtype dtype) {
  return phi::KernelFactory::Instance().SelectKernel(
      name, {phi::Backend::CPU, phi::DataLayout::ALL_LAYOUT, dtype});
}

// Paddle has found no kernel for a name and key, and is about to take its CPU's if there is one.
inline void report_missing(const void *kernel_name, const void *kernel_key) {
  Text name = *static_cast<const std::string *>(kernel_name);
  const auto &key = *static_cast<const phi::KernelKey *>(kernel_key);
  const bool is_ours = key.backend() == paddle_backend() || key.backend() == phi::Backend::CUSTOM;
  if (is_ours && cpu_kernel(name, key.dtype()).IsValid()) {
    check(tenon_fallback_report(tenon_paddle.device, name.c_str(), dtype_of(key.dtype()),
                                "Paddle has no such kernel for the device"));
  }
}

// Swaps a kernel's tensors for copies on the host.
class Staging {
public:
  explicit Staging(On on) : on_(on) {}

  template <typename Attribute> const Attribute &stage(const Attribute &value) { return value; }
  In stage(In x) { return *stage(paddle::optional<phi::DenseTensor>(x)); }
  Maybe stage(Maybe x) {
    paddle::optional<phi::DenseTensor> &host = inputs_.emplace_back(x);
    if (x && x->initialized()) {
      host = phi::DenseTensor();
      phi::Copy(on_, *x, phi::CPUPlace(), true, host.get_ptr());
    }
    return host;
  }
  Out stage(Out out) {
    if (!out) {
      return nullptr;
    }
    phi::DenseTensor &host = outputs_.emplace_back(out, phi::DenseTensor()).second;
    host.Resize(out->dims()).set_type(out->dtype());
    return &host;
  }

  void upload() {
    for (auto &[out, host] : outputs_) {
      if (host.has_allocation()) {
        assign(on_, out, host);
      }
    }
  }

private:
  On on_;
  std::list<paddle::optional<phi::DenseTensor>> inputs_;
  std::list<std::pair<Out, phi::DenseTensor>> outputs_;
};

// What a kernel returns if it serves only some attributes: null, or why it wrote nothing.
using Declined = const char *;

// Reports the fallback, and gives the CPU's kernel.
inline const phi::Kernel &fall_back(On on, const char *name, Dtype dtype, Declined reason) {
  const phi::Kernel &kernel = cpu_kernel(name, dtype);
  if (!kernel.IsValid()) {
    fail(TENON_UNSUPPORTED,
         std::string(name) + ": " + reason + ", and Paddle's CPU has no kernel for the dtype");
  }
  check(tenon_fallback_report(device_of(on.GetPlace()), name, dtype_of(dtype), reason));
  return kernel;
}

// Such a kernel is keyed by the dtype of its first output.
inline void note_key(Dtype &key, Out out) {
  key = key == Dtype::UNDEFINED && out ? out->dtype() : key;
}
template <typename Other> void note_key(Dtype &, const Other &) {}

template <typename... Parameters, typename... Given>
void run_or_fall_back(const char *name, Declined (*kernel)(On, Parameters...), On on,
                      const Given &...given) {
  if (const Declined reason = kernel(on, given...)) {
    Dtype key = Dtype::UNDEFINED;
    (note_key(key, given), ...);
    const phi::Kernel &theirs = fall_back(on, name, key, reason);
    Staging staging(on);
    theirs.GetVariadicKernelFn<void (*)(const phi::DeviceContext &, Parameters...)>()(
        *phi::DeviceContextPool::Instance().Get(phi::CPUPlace()), staging.stage(given)...);
    staging.upload();
  }
}

} // namespace adapter
