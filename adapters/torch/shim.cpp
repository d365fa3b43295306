/* Makes Tenon's devices PyTorch's PrivateUse1 type. This holds what has to be C++, and the ops that
 * models call most; python/tenon/_torch has the others.
 *
 * It is one translation unit, since nearly all of its build time goes to PyTorch's headers. */
#include "autocast.h"
#include "autograd.h"
#include "copy.h"
#include "elementwise.h"
#include "guard.h"
#include "layers.h"

namespace {

/* tenon.Tensor and the runtime cross as addresses, so that this needs no Python.h. */
template <typename Object> Object *at_address(int64_t address) {
  return reinterpret_cast<Object *>(address);
}

/* No outputs mean that the op is not for this dtype or rank. */
void call_by_name(const c10::OperatorHandle &, torch::jit::Stack *stack) {
  const std::vector<IValue> given = torch::jit::pop(*stack, 3);
  try {
    const Tensors results =
        call(Op(given[0].toStringRef()), given[1].toListRef(), given[2].toTensorVector());
    stack->emplace_back(at::TensorList(results));
  } catch (const Declined &) {
    stack->emplace_back(at::TensorList());
  }
}

void report_fallback(c10::Device device, const std::string &op, std::optional<at::ScalarType> type,
                     const std::string &reason) {
  check(tenon_fallback_report(slot(device).device, op.c_str(), type ? dtype_or_zero(*type) : 0,
                              reason.c_str()));
}

void start(int64_t address) {
  runtime = at_address<tenon_runtime>(address);
  check(tenon_device_get(runtime, "cpu", &host));
  c10::impl::registerDeviceGuard(DEVICE_TYPE, new Guard);
  c10::SetAllocator(DEVICE_TYPE, &allocator);
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  auto *kernels = new torch::Library(torch::Library::IMPL, "aten", DEVICE_KEY, __FILE__, __LINE__);
  register_memory(*kernels);
  register_copies(*kernels);
  register_elementwise(*kernels);
  register_layers(*kernels);
  register_autocast();
  Autograd::add_missing_threads();
}

} // namespace

TORCH_LIBRARY(tenon, library) {
  library.def("start", start);
  library.def("open", open_device);
  library.def("generators", [] { return default_generators(); });
  library.def("call(str op, Any[] arguments, Tensor[] outputs) -> Tensor[]",
              torch::CppFunction::makeFromBoxedFunction<call_by_name>());
  library.def("report_fallback", report_fallback);
  library.def("measure", [](bool on) { return costs.measure(on); });
  library.def("lend", [](const Tensor &tensor) {
    TORCH_CHECK_TYPE(dtype_or_zero(tensor.scalar_type()) && tensor.dim() <= TENON_MAX_RANK,
                     "Tenon has no tensors of ", tensor.scalar_type(), " and rank ", tensor.dim());
    return reinterpret_cast<int64_t>(view_of(tensor).release());
  });
  library.def("adopt", [](int64_t address, c10::Device device) {
    return adopt(at_address<tenon_tensor>(address), device);
  });
  library.def("decline(str op, str overload, Any[] arguments) -> Tensor[]");
}
