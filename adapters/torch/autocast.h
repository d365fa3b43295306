/* torch.autocast, by PyTorch's own lists of which op runs in which precision. */
#pragma once

#include <ATen/autocast_mode.h>

#include "devices.h"

namespace {

constexpr auto AUTOCAST_KEY = c10::DispatchKey::AutocastPrivateUse1;

enum class Precision { lower, full, widest };

template <Precision precision>
void cast_and_call(const c10::OperatorHandle &op, torch::jit::Stack *stack) {
  const c10::impl::ExcludeDispatchKeyGuard once(AUTOCAST_KEY);
  const auto first = stack->end() - op.schema().arguments().size();
  const auto is_full = [](const IValue &value) {
    return value.isTensor() && value.toTensor().defined() &&
           value.toTensor().scalar_type() == at::kFloat;
  };
  const bool is_lower = precision == Precision::widest ? std::none_of(first, stack->end(), is_full)
                                                       : precision == Precision::lower;
  const at::ScalarType type = is_lower ? at::autocast::get_autocast_dtype(DEVICE_TYPE) : at::kFloat;
  for (auto value = first; value != stack->end(); ++value) {
    if (value->isTensor()) {
      *value = at::autocast::cached_cast(type, value->toTensor(), DEVICE_TYPE);
    } else if (value->isTensorList()) {
      const std::vector<Tensor> items = value->toTensorVector();
      *value = at::autocast::cached_cast(type, at::TensorList(items), DEVICE_TYPE);
    }
  }
  op.callBoxed(stack);
}

template <Precision precision>
void cast_in(torch::Library &aten, std::initializer_list<std::string> names) {
  for (const std::string &name : names) {
    aten.impl(name.substr(0, name.find_last_not_of('.') + 1).c_str(),
              torch::CppFunction::makeFromBoxedFunction<cast_and_call<precision>>());
  }
}

void register_autocast() {
  (new torch::Library(torch::Library::IMPL, "_", AUTOCAST_KEY, __FILE__, __LINE__))
      ->fallback(torch::CppFunction::makeFallthrough());
  auto &aten = *new torch::Library(torch::Library::IMPL, "aten", AUTOCAST_KEY, __FILE__, __LINE__);
#define NAME(op, ...) #op "." #__VA_ARGS__,
  cast_in<Precision::lower>(aten, {AT_FORALL_LOWER_PRECISION_FP(NAME)});
  cast_in<Precision::full>(aten, {AT_FORALL_FP32(NAME) AT_FORALL_FP32_SET_OPT_DTYPE(NAME)});
  cast_in<Precision::widest>(aten, {AT_FORALL_PROMOTE(NAME)});
#undef NAME
}

} // namespace
