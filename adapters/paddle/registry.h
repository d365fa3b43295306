// The rows of the kernel tables, and their registration with Paddle.
#pragma once

#include <paddle/phi/core/kernel_registry.h>

#include "fallback.h"

namespace adapter {

struct Row {
  const char *name; // Paddle's
  const char *op;   // the one whose dtypes it takes; null for all
  void *eager;
  void (*from_program)(void *eager, phi::KernelContext *context);
  phi::KernelArgsParseFn describe;
};

// Eager mode calls a kernel with its parameters, and a static program with a KernelContext.
// Paddle's template unpacks that; it is slow to compile, so kernels with the same parameters share
// one.
template <typename... Parameters> struct Signature {
  using Kernel = void (*)(On, Parameters...);
  static inline thread_local Kernel target;

  static void unpacked(On on, Parameters... each) { target(on, std::move(each)...); }
  static void from_program(void *eager, phi::KernelContext *context) {
    target = reinterpret_cast<Kernel>(eager);
    PHI_KERNEL(unpacked)(context);
  }
  static Row row(const char *name, const char *op, Kernel kernel) {
    return {name, op, reinterpret_cast<void *>(kernel), from_program,
            phi::KernelArgsParseFunctor<Kernel>::Parse};
  }
};

template <typename Result, typename... Parameters>
Signature<Parameters...> signature_of(Result (*)(On, Parameters...));

// A kernel that is the function `kernel`.
#define KERNEL(name, op, kernel) decltype(signature_of(kernel))::row(name, op, kernel)
// The same for a function that may decline.
#define PARTIAL(name, op, kernel)                                                                  \
  decltype(signature_of(kernel))::row(                                                             \
      name, op, [](On on, auto... each) { run_or_fall_back(name, kernel, on, each...); })
// A function of the kernel's name, and then of its parameters.
#define NAMED(name, op, function, ...)                                                             \
  Signature<__VA_ARGS__>::row(name, op, [](On on, auto... each) { function(on, name, each...); })
// A kernel whose parameters are those of the op.
#define DIRECT(name, op, ...)                                                                      \
  Signature<__VA_ARGS__>::row(name, op, [](On on, auto... each) { forward(on, op, {each...}); })

// When Paddle falls back for an op in place, it writes to new memory, which views do not see. So
// what the device lacks of those ops is left to Tenon's fallback.
inline bool is_served(const Row &row, tenon_dtype dtype) {
  if (!row.op) {
    return true;
  }
  const tenon_op *op = op_named(row.op);
  return tenon_device_runs(op, tenon_paddle.device, dtype) ||
         (tenon_op_schema(op)->outputs[0]->in_place &&
          (tenon_backend_kernel(op, "cpu", dtype) || tenon_backend_derives(op, "cpu", dtype)));
}

template <typename List> bool have_same_types(const List &ours, const List &theirs) {
  return std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(),
                    [](const auto &a, const auto &b) { return a.type_index == b.type_index; });
}

// Any of the CPU's registrations, with its dtype. Eager mode does not check a kernel's parameters,
// and Paddle changes them between releases.
inline std::pair<Dtype, phi::KernelArgsDef> cpu_definition(const Row &row) {
  for (const Dtype dtype : {Dtype::FLOAT64, Dtype::FLOAT32, Dtype::INT16, Dtype::INT32}) {
    const phi::Kernel &kernel = cpu_kernel(row.name, dtype);
    phi::KernelArgsDef ours;
    row.describe({phi::Backend::CPU, phi::DataLayout::ALL_LAYOUT, dtype}, &ours);
    const phi::KernelArgsDef &theirs = kernel.args_def();
    if (kernel.IsValid() && have_same_types(ours.input_defs(), theirs.input_defs()) &&
        have_same_types(ours.attribute_defs(), theirs.attribute_defs()) &&
        have_same_types(ours.output_defs(), theirs.output_defs())) {
      return {dtype, theirs};
    }
  }
  throw std::runtime_error(std::string("its kernel ") + row.name + " has other parameters");
}

inline void register_row(const Row &row) {
  if (phi::KernelFactory::Instance().SelectKernelMap(row.name).empty()) {
    return; // This release of Paddle never calls it.
  }
  const auto [model, definition] = cpu_definition(row);
  for (const auto &[dtype, ours] : dtypes) {
    if (!is_served(row, ours)) {
      continue;
    }
    phi::Kernel kernel([row](phi::KernelContext *context) { row.from_program(row.eager, context); },
                       row.eager);
    phi::KernelArgsDef &arguments = *kernel.mutable_args_def() = definition;
    for (auto *tensors : {&arguments.input_defs(), &arguments.output_defs()}) {
      for (phi::TensorArgDef &tensor : *tensors) {
        tensor.backend = tensor.backend == phi::Backend::CPU ? paddle_backend() : tensor.backend;
        tensor.dtype = tensor.dtype == model ? dtype : tensor.dtype;
      }
    }
    phi::CustomKernelMap::Instance().RegisterCustomKernel(
        row.name, {paddle_backend(), phi::DataLayout::ALL_LAYOUT, dtype}, kernel);
  }
}

} // namespace adapter
