/* Elementwise ops, with PyTorch's type promotion and layout, in all their overloads. */
#pragma once

#include <ATen/TensorIterator.h>
#include <ATen/native/TypeProperties.h>

#include "call.h"

namespace {

/* The dtype in which the operands meet, and that of the result. */
enum class Types {
  common,
  bounded,  /* as common, but an integer must fit, and does not wrap */
  floating, /* as common, but integers become the default float */
  compared, /* common, and gives bool */
  logical,  /* bool */
  selected  /* common, after a condition */
};

struct Formula {
  const char *aten;
  Types types = Types::common;
  const char *tenon = aten;
};

constexpr Formula FORMULAS[] = {{"add"},
                                {"sub", Types::common, "subtract"},
                                {"mul", Types::common, "multiply"},
                                {"div", Types::floating, "divide"},
                                {"floor_divide"},
                                {"remainder"},
                                {"pow", Types::bounded},
                                {"maximum"},
                                {"minimum"},
                                {"clamp", Types::bounded, "clip"},
                                {"clamp_min", Types::bounded, "maximum"},
                                {"clamp_max", Types::bounded, "minimum"},
                                {"lerp"},
                                {"where", Types::selected},
                                {"bitwise_and"},
                                {"bitwise_or"},
                                {"bitwise_xor"},
                                {"bitwise_not"},
                                {"bitwise_left_shift"},
                                {"bitwise_right_shift"},
                                {"__lshift__", Types::common, "bitwise_left_shift"},
                                {"__rshift__", Types::common, "bitwise_right_shift"},
                                {"eq", Types::compared, "equal"},
                                {"ne", Types::compared, "not_equal"},
                                {"lt", Types::compared, "less_than"},
                                {"le", Types::compared, "less_equal"},
                                {"gt", Types::compared, "greater_than"},
                                {"ge", Types::compared, "greater_equal"},
                                {"isnan", Types::compared},
                                {"logical_and", Types::logical},
                                {"logical_or", Types::logical},
                                {"logical_xor", Types::logical},
                                {"logical_not", Types::logical},
                                {"neg", Types::common, "negative"},
                                {"abs"},
                                {"sign"},
                                {"sgn", Types::common, "sign"},
                                {"floor"},
                                {"ceil"},
                                {"trunc"},
                                {"round"},
                                {"relu"},
                                {"silu"},
                                {"sqrt", Types::floating},
                                {"rsqrt", Types::floating},
                                {"reciprocal", Types::floating},
                                {"exp", Types::floating},
                                {"expm1", Types::floating},
                                {"log", Types::floating},
                                {"log1p", Types::floating},
                                {"sin", Types::floating},
                                {"cos", Types::floating},
                                {"tanh", Types::floating},
                                {"erf", Types::floating},
                                {"sigmoid", Types::floating}};

using Operands = c10::SmallVector<IValue, 3>;

/* An integer that the dtype cannot hold wraps, as in PyTorch. */
at::Scalar wrapped(const at::Scalar &number, at::ScalarType type) {
  switch (type) {
  case at::kBool: return number.toBool();
  case at::kByte: return static_cast<uint8_t>(number.toLong());
  case at::kChar: return static_cast<int8_t>(number.toLong());
  case at::kShort: return static_cast<int16_t>(number.toLong());
  case at::kInt: return static_cast<int32_t>(number.toLong());
  default: return number;
  }
}

/* Whether a 16-bit float would round the number, which PyTorch's arithmetic does not. */
bool is_rounded(const IValue &operand, at::ScalarType type) {
  if (!at::isReducedFloatingType(type) || !is_number(operand)) {
    return false;
  }
  const auto exact = static_cast<float>(number_of(operand).toDouble());
  return exact != (type == at::kHalf ? float{at::Half(exact)} : float{at::BFloat16(exact)});
}

/* The result's tensor: `out`, checked and resized, or a new one laid out as the operands are. It is
 * undefined where Tenon's own new output will do. */
Tensor target_for(const Operands &operands, const Tensor &out, at::ScalarType type,
                  c10::Device device) {
  if (!out.defined() && std::all_of(operands.begin(), operands.end(), [](const IValue &operand) {
        return !operand.isTensor() || operand.toTensor().is_contiguous();
      })) {
    return {};
  }
  at::TensorIteratorConfig config;
  config.set_check_mem_overlap(true).check_all_same_dtype(false).check_all_same_device(false);
  config.declare_static_dtype_and_device(out.defined() ? out.scalar_type() : type, device);
  config.add_output(out);
  for (const IValue &operand : operands) {
    if (operand.isTensor()) {
      config.add_const_input(operand.toTensor());
    }
  }
  return config.build().output();
}

/* One overload of a formula. */
struct Elementwise {
  Op op;
  Types types;
  size_t arity;
  std::optional<size_t> alpha; /* these are places among the arguments */
  std::optional<size_t> out;

  at::ScalarType common_type(Values operands) const {
    at::native::ResultTypeState state;
    for (const IValue &operand : operands) {
      if (!operand.isNone()) {
        state = operand.isTensor() ? update_result_type_state(operand.toTensor(), state)
                                   : update_result_type_state(operand.toScalar(), state);
      }
    }
    const at::ScalarType type = types == Types::logical ? at::kBool : result_type(state);
    return types == Types::floating && at::isIntegralType(type, true)
               ? c10::get_default_dtype_as_scalartype()
               : type;
  }

  void check_operand(const IValue &operand, at::ScalarType common) const {
    TORCH_CHECK(op.op != OP(subtract).op || !operand.isTensor() ||
                    operand.toTensor().scalar_type() != at::kBool,
                "Subtraction, the `-` operator, with a bool tensor is not supported. To invert a "
                "mask, use `~`.");
    if (types == Types::bounded && operand.isInt() && at::isIntegralType(common, false)) {
      at::scalar_tensor(operand.toScalar(), common); /* throws if it overflows */
    }
  }

  /* Small powers are products, as in PyTorch: faster, and exact where pow need not be. */
  Tensor compute(const Operands &operands, c10::ArrayRef<Tensor> target) const {
    if (op.op == OP(pow).op && operands[0].isTensor() && operands[1].isScalar() &&
        !operands[1].isComplexDouble()) {
      const IValue &x = operands[0];
      const double power = operands[1].toScalar().toDouble();
      TORCH_CHECK(power >= 0 || !at::isIntegralType(x.toTensor().scalar_type(), true),
                  "Integers to negative integer powers are not allowed.");
      if (power == 2 || power == 3) {
        return call(OP(multiply), {power == 2 ? x : call(OP(multiply), {x, x})[0], x}, target)[0];
      }
      if (std::abs(power) == 0.5) {
        return call(power > 0 ? OP(sqrt) : OP(rsqrt), {x}, target)[0];
      }
    }
    return call(op, operands, target)[0];
  }

  /* Most calls have nothing to promote, scale or lay out. */
  bool is_plain(Values arguments) const {
    const auto is_dense_float = [&](const IValue &operand) {
      return operand.isTensor() && operand.toTensor().is_privateuseone() &&
             operand.toTensor().scalar_type() == at::kFloat && operand.toTensor().is_contiguous();
    };
    return types != Types::logical && types != Types::selected && !out &&
           std::all_of(arguments.begin(), arguments.begin() + arity, is_dense_float) &&
           (!alpha || (arguments[*alpha].isInt() && arguments[*alpha].toInt() == 1));
  }

  Tensors operator()(Values arguments) const {
    if (is_plain(arguments)) {
      return call(op, arguments.slice(0, arity));
    }
    Operands operands(arguments.begin(), arguments.begin() + arity);
    const Tensor given = out ? arguments[*out].toTensor() : Tensor();
    std::optional<c10::Device> device;
    for (const IValue &argument : arguments) {
      if (argument.isTensor()) {
        join_device(device, argument.toTensor());
      }
    }
    const size_t first = types == Types::selected;
    const at::ScalarType common = common_type(arguments.slice(first, arity - first));
    const at::ScalarType result = types == Types::compared ? at::kBool : common;
    if (!device || (given.defined() && !at::canCast(result, given.scalar_type())) ||
        (first && operands[0].toTensor().scalar_type() != at::kBool)) {
      return {};
    }
    const bool is_scaled = alpha && !arguments[*alpha].toScalar().equal(1);
    TORCH_CHECK(!is_scaled || !arguments[*alpha].isDouble() || !at::isIntegralType(common, true),
                "For integral input tensors, argument alpha must not be a floating point number.");
    const bool widens = types != Types::compared && types != Types::selected &&
                        ((is_scaled && at::isReducedFloatingType(common)) ||
                         std::any_of(operands.begin(), operands.end(), [&](const IValue &operand) {
                           return is_rounded(operand, common);
                         }));
    const at::ScalarType working = widens ? at::kFloat : common;
    const Tensor target = target_for(operands, given, result, *device);

    bool has_tensor = false;
    for (size_t i = first; i < arity; i++) {
      check_operand(operands[i], common);
      if (is_number(operands[i])) {
        operands[i] = wrapped(number_of(operands[i]), working);
      } else if (!operands[i].isNone()) {
        has_tensor = true;
        if (operands[i].toTensor().scalar_type() != working) {
          operands[i] = operands[i].toTensor().to(working);
        }
      }
    }
    const auto on_device = [&](const IValue &operand) {
      return operand.isTensor()
                 ? operand.toTensor()
                 : at::scalar_tensor(operand.toScalar(), at::dtype(working).device(*device));
    };
    if (!has_tensor) {
      operands[first] = on_device(operands[first]);
    }
    if (is_scaled) {
      operands[1] = on_device(operands[1]) * arguments[*alpha].toScalar();
    }
    if (target.defined() && !widens && target.scalar_type() == result) {
      return {compute(operands, target)};
    }
    const Tensor computed = compute(operands, {});
    return {target.defined() ? target.copy_(computed) : widens ? computed.to(result) : computed};
  }
};

/* Nothing if the overload has arguments of its own, such as div's rounding mode. */
std::optional<Elementwise> match(const Formula &formula, const c10::FunctionSchema &schema) {
  Elementwise kernel = {Op(formula.tenon), formula.types, 0};
  for (size_t i = 0; i < schema.arguments().size(); i++) {
    const c10::Argument &argument = schema.arguments()[i];
    const std::string type = argument.type()->str();
    if (schema.is_mutable({c10::SchemaArgType::input, i})) {
      kernel.out = i;
    }
    if (argument.name() == "alpha") {
      kernel.alpha = i;
    } else if (type.rfind("Tensor", 0) != 0 && type.rfind("Scalar", 0) != 0) {
      return {};
    } else {
      kernel.arity += !argument.is_out();
    }
  }
  return kernel;
}

/* PyTorch composes the overloads that the CPU has no kernel for out of these. */
void register_elementwise(torch::Library &aten) {
  std::map<std::string, const Formula *> formulas;
  for (const Formula &formula : FORMULAS) {
    formulas[c10::str("aten::", formula.aten)] = &formula;
    formulas[c10::str("aten::", formula.aten, "_")] = &formula;
  }
  c10::Dispatcher &dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName &name : dispatcher.getAllOpNames()) {
    const auto found = formulas.find(name.name);
    const auto op = found == formulas.end() ? std::nullopt : dispatcher.findSchema(name);
    if (op && op->hasKernelForDispatchKey(c10::DispatchKey::CPU)) {
      if (const auto kernel = match(*found->second, op->schema())) {
        register_kernel(aten, c10::toString(name), *kernel);
      }
    }
  }
}

} // namespace
