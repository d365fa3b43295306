/* The other ops that a model calls hundreds of times for one token. Each takes PyTorch's arguments
 * in the order of its schema. */
#pragma once

#include <ATen/SDPBackend.h>
#include <ATen/WrapDimUtils.h>
#include <ATen/native/transformers/attention.h>

#include "call.h"

namespace {

/* Tenon would broadcast, where PyTorch refuses. */
Tensors product(Values a, int64_t rank) {
  const Tensor &x = a[0].toTensor();
  const Tensor &y = a[1].toTensor();
  TORCH_CHECK(x.dim() == rank && y.dim() == rank && x.size(-1) == y.size(-2) &&
                  (rank == 2 || x.size(0) == y.size(0)),
              "mat1 and mat2 shapes cannot be multiplied (", x.sizes(), " and ", y.sizes(), ")");
  return call(OP(matmul), a);
}

Tensors addmm(Values a) {
  const Tensor &bias = a[0].toTensor();
  const Tensor &x = a[1].toTensor();
  const Tensor &weight = a[2].toTensor();
  const bool is_linear = x.dim() == 2 && weight.dim() == 2 && x.size(1) == weight.size(0) &&
                         bias.sizes() == weight.sizes().slice(1) && a[3].toScalar().equal(1) &&
                         a[4].toScalar().equal(1);
  return is_linear ? call(OP(linear), {x, weight, bias}) : Tensors();
}

Tensors softmax(const Op &op, Values a) {
  const Tensor &x = a[0].toTensor();
  const int64_t axis = at::maybe_wrap_dim(a[1].toInt(), x.dim());
  return call(op, {a[2].toBool() ? x.to(at::kFloat) : x, axis});
}

Tensors gelu(Values a) {
  const std::string &form = a[1].toStringRef();
  TORCH_CHECK(form == "none" || form == "tanh", "gelu: approximate is '", form,
              "', but must be 'none' or 'tanh'");
  return call(OP(gelu), {a[0], form == "tanh"});
}

Tensors layer_norm(Values a) {
  const Tensor &x = a[0].toTensor();
  const at::DimVector shape = a[1].toDimVector();
  const int64_t begin = x.dim() - static_cast<int64_t>(shape.size());
  TORCH_CHECK(!shape.empty() && begin >= 0 && x.sizes().slice(begin).equals(shape),
              "Given normalized_shape=", at::IntArrayRef(shape), ", but got input of size ",
              x.sizes());
  if (a[4].toDouble() < 0) {
    return {};
  }
  /* Autocast leaves float32 weights beside a 16-bit input. */
  const IValue &affine = a[2].isNone() ? a[3] : a[2];
  const bool widens = at::isReducedFloatingType(x.scalar_type()) && affine.isTensor() &&
                      affine.toTensor().defined() && affine.toTensor().scalar_type() == at::kFloat;
  const Tensors results =
      call(OP(layer_norm), {widens ? x.to(at::kFloat) : x, a[2], a[3], a[4], begin});
  const Tensor &spread = results[2];
  call(OP(add), {spread, a[4]}, spread);
  call(OP(rsqrt), {spread}, spread);
  at::DimVector kept(x.sizes());
  std::fill(kept.begin() + begin, kept.end(), 1);
  results[1].unsafeGetTensorImpl()->set_sizes_contiguous(kept);
  spread.unsafeGetTensorImpl()->set_sizes_contiguous(kept);
  return {widens ? results[0].to(x.scalar_type()) : results[0], results[1], spread};
}

Tensors cat(Values a) {
  std::vector<Tensor> parts = a[0].toTensorVector();
  TORCH_CHECK_VALUE(!parts.empty(), "torch.cat(): expected a non-empty list of Tensors");
  const at::ScalarType type = at::native::result_type(parts);
  const at::TensorOptions options = parts[0].options().dtype(type);
  /* PyTorch lets a tensor of shape [0] go with any other. */
  parts.erase(std::remove_if(parts.begin(), parts.end(),
                             [](const Tensor &part) { return part.dim() == 1 && !part.size(0); }),
              parts.end());
  for (Tensor &part : parts) {
    TORCH_CHECK(part.dim() > 0, "zero-dimensional tensor cannot be concatenated");
    part = part.to(type);
  }
  return parts.empty()
             ? Tensors{at::empty({0}, options)}
             : call(OP(concat), {parts, at::maybe_wrap_dim(a[1].toInt(), parts[0].dim())});
}

Tensors reduce(const Op &op, Values a) {
  const Tensor &x = a[0].toTensor();
  std::vector<int64_t> axes = a[1].isNone() ? std::vector<int64_t>() : a[1].toIntVector();
  at::maybe_wrap_dims(axes, x.dim());
  const at::ScalarType type = !a[3].isNone()                              ? a[3].toScalarType()
                              : at::isIntegralType(x.scalar_type(), true) ? at::kLong
                                                                          : x.scalar_type();
  return call(op, {x.to(type), axes, a[2]});
}

Tensors index_select(Values a) {
  const Tensor &x = a[0].toTensor();
  const Tensor &index = a[2].toTensor();
  const int64_t axis = at::maybe_wrap_dim(a[1].toInt(), x.dim());
  TORCH_CHECK_INDEX(index.dim() <= 1, "index_select(): Index is supposed to be a vector");
  const Tensor out = call(OP(index_select), {at::atleast_1d(x), at::atleast_1d(index), axis})[0];
  return {x.dim() ? out : out.squeeze(0)};
}

Tensors convolution(Values a) {
  const bool is_plain = a[0].toTensor().dim() == 4 && a[0].toTensor().is_contiguous() &&
                        a[1].toTensor().is_contiguous() && !a[6].toBool();
  return is_plain ? call(OP(conv2d), {a[0], a[1], a[2], a[3], a[4], a[5], a[8]}) : Tensors();
}

Tensors batch_norm(Values a) {
  const auto is_float = [](const IValue &x) {
    return x.isTensor() && x.toTensor().defined() && x.toTensor().scalar_type() == at::kFloat;
  };
  if (a[5].toBool() || !std::all_of(a.begin(), a.begin() + 5, is_float)) {
    return {};
  }
  const Tensors results = call(OP(batch_norm), {a[0], a[3], a[4], a[1], a[2], a[7]});
  return {results[0], results[1].resize_({0}), results[2].resize_({0})};
}

/* The rest of these steer the generation of text, between one token and the next. */
Tensors arange(Values a) {
  const Tensor &out = a[3].toTensor();
  int64_t count = 0;
  if (!a[0].isInt() || !a[1].isInt() || !a[2].isInt() || a[2].toInt() != 1 ||
      __builtin_sub_overflow(a[1].toInt(), a[0].toInt(), &count) || count < 0) {
    return {};
  }
  return call(OP(arange), {a[0], a[1], a[2], out.scalar_type()}, out.resize_({count}));
}

Tensors truth(const Op &op, const Tensor &x) {
  return x.scalar_type() == at::kBool && x.numel() ? call(op, {x}) : Tensors();
}

Tensors is_in(Values a) {
  const Tensor &x = a[0].toTensor();
  const Tensor &set = a[1].toTensor();
  if (set.numel() != 1 || set.scalar_type() != at::kLong || x.scalar_type() != at::kLong ||
      set.device() != x.device()) {
    return {};
  }
  return call(a[3].toBool() ? OP(not_equal) : OP(equal), {x, set.squeeze()});
}

/* What the fused op does not do is left to PyTorch's composition of small ones. */
int64_t choose_attention(const Tensor &query, const Tensor &key, const Tensor &value,
                         const std::optional<Tensor> &mask, double dropout, bool,
                         std::optional<double>, bool is_grouped) {
  const bool takes_mask =
      !mask || (!mask->requires_grad() &&
                (mask->scalar_type() == at::kBool || mask->scalar_type() == query.scalar_type()));
  const bool fits = dropout == 0 && !query.is_nested() && query.dim() == 4 && key.dim() == 4 &&
                    value.dim() == 4 && takes_mask && query.sym_numel() > 0 &&
                    value.sym_numel() > 0 && query.sym_size(0) == key.sym_size(0) &&
                    key.sym_sizes().slice(0, 3) == value.sym_sizes().slice(0, 3) &&
                    (is_grouped || query.sym_size(1) == key.sym_size(1));
  return static_cast<int64_t>(fits ? at::SDPBackend::overrideable : at::SDPBackend::math);
}

std::tuple<Tensor, Tensor, Tensor, Tensor, c10::SymInt, c10::SymInt, Tensor, Tensor, Tensor>
attention(const Tensor &query, const Tensor &key, const Tensor &value,
          const std::optional<Tensor> &mask, double dropout, bool is_causal, bool,
          std::optional<double> scale) {
  TORCH_CHECK_NOT_IMPLEMENTED(dropout == 0, "tenon's fused attention has no dropout");
  /* Laid out as the query is, the heads are merged again with no copy. */
  at::DimVector shape(query.sizes());
  shape.back() = value.size(-1);
  const Tensor out =
      at::empty_strided(shape, at::infer_dense_strides(shape, query.strides()), query.options());
  call(OP(attention), {query, key, value, mask, is_causal, scale}, out);
  /* The gradient needs none of the rest. */
  const auto none = [&] { return at::empty({0}, query.options()); };
  return {out, none(), {}, {}, query.size(2), key.size(2), none(), none(), {}};
}

void register_layers(torch::Library &aten) {
  const std::pair<const char *, Kernel> kernels[] = {
      {"mm", [](Values a) { return product(a, 2); }},
      {"bmm", [](Values a) { return product(a, 3); }},
      {"addmm", addmm},
      {"_softmax", [](Values a) { return softmax(OP(softmax), a); }},
      {"_log_softmax", [](Values a) { return softmax(OP(log_softmax), a); }},
      {"native_layer_norm", layer_norm},
      {"gelu", gelu},
      {"cat", cat},
      {"sum.dim_IntList", [](Values a) { return reduce(OP(sum), a); }},
      {"mean.dim", [](Values a) { return reduce(OP(mean), a); }},
      {"index_select", index_select},
      {"convolution_overrideable", convolution},
      {"native_batch_norm", batch_norm},
      {"arange.start_out", arange},
      {"any", [](Values a) { return truth(OP(max), a[0].toTensor()); }},
      {"all", [](Values a) { return truth(OP(min), a[0].toTensor()); }},
      {"isin.Tensor_Tensor", is_in}};
  for (const auto &[name, kernel] : kernels) {
    register_kernel(aten, name, kernel);
  }
  aten.impl("_scaled_dot_product_fused_attention_overrideable", attention);
  at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(choose_attention);
}

} // namespace
