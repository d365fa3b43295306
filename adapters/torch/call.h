/* Any Tenon op on PyTorch's values, by the op's schema. */
#pragma once

#include <chrono>

#include "memory.h"

namespace {

using Tensors = c10::SmallVector<Tensor, 3>;
using Values = c10::ArrayRef<IValue>;

struct Op {
  const tenon_op *op = nullptr;
  const tenon_schema *schema;

  explicit Op(const std::string &name) {
    check(tenon_op_find(runtime, ("tenon." + name).c_str(), &op));
    schema = tenon_op_schema(op);
  }
  bool takes(tenon_dtype dtype) const {
    const auto listed = [](const char *names) { return std::string(",") + names + ","; };
    return !schema->dtypes ||
           listed(schema->dtypes).find(listed(tenon_dtype_name(dtype))) != std::string::npos;
  }
  bool reads_indices() const {
    return std::any_of(schema->arguments, schema->arguments + schema->argument_count,
                       [](const tenon_param *param) {
                         const std::string name = param->name;
                         return name == "indices" || name == "index" || name == "ids";
                       });
  }
};

/* Finds the op once. */
#define OP(name)                                                                                   \
  ([]() -> const Op & {                                                                            \
    static const Op found(#name);                                                                  \
    return found;                                                                                  \
  }())

/* What each op has cost, for tenon.torch.report. */
struct Costs {
  std::atomic<bool> is_on{false};
  std::mutex lock;
  std::map<std::string, std::pair<int64_t, double>> totals;

  void add(const std::string &what, double seconds) {
    const std::lock_guard<std::mutex> hold(lock);
    totals[what].first++;
    totals[what].second += seconds;
  }
  /* Gives "OP DTYPE DEVICE HOW CALLS SECONDS" for each, and starts afresh. */
  std::vector<std::string> measure(bool on) {
    const std::lock_guard<std::mutex> hold(lock);
    is_on = on;
    std::vector<std::string> lines;
    for (const auto &[what, total] : std::exchange(totals, {})) {
      lines.push_back(c10::str(what, ' ', total.first, ' ', total.second));
    }
    return lines;
  }
};
Costs &costs = *new Costs;

bool is_number(const IValue &value) {
  return value.isTensor() ? value.toTensor().is_cpu() && value.toTensor().dim() == 0
                          : value.isScalar();
}

at::Scalar number_of(const IValue &value) {
  return value.isTensor() ? value.toTensor().item() : value.toScalar();
}

tenon_scalar scalar_of(const at::Scalar &number) {
  if (number.isComplex()) {
    return tenon_scalar_complex(number.toComplexDouble().real(), number.toComplexDouble().imag());
  }
  if (number.type() == at::kUInt64) {
    tenon_scalar wide = tenon_scalar_int(static_cast<int64_t>(number.toUInt64()));
    wide.dtype = TENON_UINT64;
    return wide;
  }
  return number.isFloatingPoint() ? tenon_scalar_float(number.toDouble())
                                  : tenon_scalar_int(number.toLong());
}

/* PyTorch's rule: one device, though a CPU tensor of rank 0 goes with any. */
void join_device(std::optional<c10::Device> &device, const Tensor &tensor) {
  if (!tensor.is_cpu() || tensor.dim() > 0) {
    TORCH_CHECK(!device || *device == tensor.device(),
                "Expected all tensors to be on the same device, but found at least two devices, ",
                *device, " and ", tensor.device(), "!");
    device = tensor.device();
  }
}

/* One call's values, and what they borrow. */
class Binding {
public:
  std::optional<c10::Device> device;
  tenon_dtype key = 0;

  tenon_value bind(const IValue &given, const tenon_param &param) {
    tenon_value value = {param.kind};
    if (given.isNone() || (given.isTensor() && !given.toTensor().defined())) {
      value.kind = TENON_KIND_NONE;
    } else if (param.kind == TENON_KIND_SCALAR ||
               ((param.flags & TENON_PARAM_OR_NUMBER) && is_number(given))) {
      value.kind = TENON_KIND_SCALAR;
      value.as.scalar = scalar_of(number_of(given));
    } else if (param.kind == TENON_KIND_TENSOR) {
      value.as.tensor = input(given.toTensor(), param);
    } else if (param.kind == TENON_KIND_TENSOR_LIST) {
      for (const IValue &item : given.toListRef()) {
        list.push_back(input(item.toTensor(), param));
      }
      value.as.list = {list.data(), static_cast<int64_t>(list.size())};
    } else if (param.kind == TENON_KIND_INT_LIST) {
      std::vector<int64_t> &items = ints.emplace_back();
      for (const IValue &item :
           given.isTuple() ? given.toTupleRef().elements().asArrayRef() : given.toListRef()) {
        items.push_back(item.toInt());
      }
      value.as.ints = {items.data(), static_cast<int64_t>(items.size())};
    } else if (param.kind == TENON_KIND_STRING) {
      value.as.string = given.toStringRef().c_str();
    } else if (param.kind == TENON_KIND_DTYPE) {
      value.as.dtype = dtype_or_zero(given.toScalarType());
      if (!value.as.dtype) {
        throw Declined();
      }
      key = param.flags & TENON_PARAM_KEY ? value.as.dtype : key;
    } else {
      value.as.integer = given.toScalar().toLong();
    }
    return value;
  }

  tenon_tensor *view(const Tensor &tensor) {
    join_device(device, tensor);
    return held.emplace_back(view_of(tensor)).get();
  }

private:
  /* The views go before the tensors that they are of. */
  c10::SmallVector<Tensor, 1> resolved;
  c10::SmallVector<Held, 8> held;
  c10::SmallVector<std::vector<int64_t>, 4> ints;
  std::vector<tenon_tensor *> list; /* no op takes two */

  tenon_tensor *input(const Tensor &tensor, const tenon_param &param) {
    const tenon_dtype dtype = dtype_or_zero(tensor.scalar_type());
    if ((param.flags & TENON_PARAM_KEY) || (!key && (param.flags & TENON_PARAM_OR_NUMBER))) {
      key = dtype;
    }
    if (param.flags & TENON_PARAM_SHAPE_ONLY) {
      tenon_tensor *shape = nullptr;
      check(tenon_tensor_shape_only(dtype, tensor.dim(), tensor.sizes().data(), &shape));
      return held.emplace_back(shape).get();
    }
    return view(tensor.is_conj() || tensor.is_neg() || tensor._is_zerotensor()
                    ? resolved.emplace_back(tensor.clone())
                    : tensor);
  }
};

tenon_status measured(const Op &op, tenon_dtype key, const tenon_options &options,
                      c10::function_ref<tenon_status()> run) {
  check(tenon_stream_wait(options.stream), Invalid::index);
  const uint64_t fallbacks = tenon_fallback_total(runtime);
  const auto start = std::chrono::steady_clock::now();
  tenon_status status = run();
  status = status ? status : tenon_stream_wait(options.stream);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  if (status == TENON_OK) {
    const char *how = tenon_fallback_total(runtime) != fallbacks        ? "fallback"
                      : tenon_device_kernel(op.op, options.device, key) ? "kernel"
                                                                        : "derived";
    costs.add(c10::str(op.schema->name, ' ', tenon_dtype_name(key), ' ',
                       tenon_device_name(options.device), ' ', how),
              taken.count());
  }
  return status;
}

[[noreturn]] void explain(const Op &op, tenon_status status, tenon_dtype key,
                          const tenon_device *device) {
  std::string message = tenon_last_error();
  if (key && !op.takes(key)) {
    throw Declined();
  }
  if (status == TENON_UNSUPPORTED && key && c10::isFloatingType(type_of(key)) &&
      !tenon_device_kernel(OP(add).op, device, key) &&
      tenon_device_kernel(OP(add).op, device, TENON_FLOAT32)) {
    message += c10::str(". This device has no ", tenon_dtype_name(key),
                        ": load the model with dtype=torch.float32, or call .float() before .to()");
  }
  fail(status, message, op.reads_indices() ? Invalid::index : Invalid::argument);
}

/* Outputs past those supplied are new and contiguous. */
Tensors call(const Op &op, Values arguments, c10::ArrayRef<Tensor> supplied = {}) {
  const size_t count = op.schema->output_count;
  TORCH_CHECK(arguments.size() <= static_cast<size_t>(op.schema->argument_count) &&
                  supplied.size() <= count,
              op.schema->name, " has fewer arguments or outputs than were given");
  Binding binding;
  tenon_value inputs[TENON_MAX_ARGUMENTS];
  tenon_value outputs[TENON_MAX_OUTPUTS] = {};
  for (size_t i = 0; i < arguments.size(); i++) {
    inputs[i] = binding.bind(arguments[i], *op.schema->arguments[i]);
  }
  for (size_t i = 0; i < supplied.size(); i++) {
    outputs[i].kind = TENON_KIND_TENSOR;
    outputs[i].as.tensor = binding.view(supplied[i]);
  }
  TORCH_CHECK(binding.device && binding.device->is_privateuseone(),
              "Expected all tensors to be on the same device, but ", op.schema->name,
              " has none on tenon");
  const c10::Device where(DEVICE_TYPE, checked_index(binding.device->index()));
  const tenon_options options = {sizeof options, 0, slot(where).device,
                                 stream_of(where, current_streams[where.index()])};
  const auto run = [&] {
    return tenon_call(op.op, inputs, arguments.size(), outputs, count, &options);
  };
  if (const tenon_status status = costs.is_on ? measured(op, binding.key, options, run) : run()) {
    explain(op, status, binding.key, options.device);
  }
  c10::SmallVector<Held, 3> made;
  for (size_t i = supplied.size(); i < count; i++) {
    made.emplace_back(outputs[i].as.tensor);
  }
  Tensors results(supplied.begin(), supplied.end());
  for (const Held &tensor : made) {
    results.push_back(adopt(tensor.get(), where));
  }
  return results;
}

/* A kernel for PyTorch. It takes the usual cases, and leaves the others to Python by giving no
 * results. */
using Kernel = std::function<Tensors(Values)>;

void register_kernel(torch::Library &aten, const std::string &name, Kernel kernel) {
  struct Boxed final : c10::OperatorKernel {
    Kernel kernel;

    explicit Boxed(Kernel given) : kernel(std::move(given)) {}
    void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet, torch::jit::Stack *stack) {
      const size_t count = op.schema().arguments().size();
      const Values arguments = torch::jit::last(*stack, count);
      Tensors results;
      try {
        results = kernel(arguments);
      } catch (const Declined &) {
        results.clear();
      }
      if (results.empty()) {
        c10::impl::GenericList list(c10::AnyType::get());
        for (const IValue &argument : arguments) {
          list.push_back(argument);
        }
        torch::jit::Stack own = {op.schema().name(), op.schema().overload_name(), list};
        c10::Dispatcher::singleton().findSchemaOrThrow("tenon::decline", "").callBoxed(own);
        const std::vector<Tensor> given = own[0].toTensorVector();
        results.assign(given.begin(), given.end());
      }
      torch::jit::drop(*stack, count);
      stack->insert(stack->end(), std::make_move_iterator(results.begin()),
                    std::make_move_iterator(results.end()));
    }
  };
  aten.impl(name.c_str(),
            torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Boxed>(std::move(kernel))));
}

} // namespace
