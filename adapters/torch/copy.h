/* Copies and fills, within a device and across. */
#pragma once

#include <ATen/MemoryOverlap.h>

#include "call.h"

namespace {

/* Of one shape and dtype. Only bits move, so a dtype that Tenon lacks goes as an integer. */
void move(const Tensor &to, const Tensor &from) {
  if (to.dim() > TENON_MAX_RANK) {
    for (int64_t i = 0; i < to.size(0); i++) {
      move(to[i], from[i]);
    }
    return;
  }
  const tenon_dtype dtype =
      dtype_or_zero(to.scalar_type()) ? 0 : TENON_DTYPE(0, 8 * to.itemsize(), 1);
  check(tenon_tensor_copy(view_of(to, dtype).get(), view_of(from, dtype).get()), Invalid::index);
}

/* On one device. */
void convert(const Tensor &to, const Tensor &from) {
  /* Tenon saturates, where PyTorch's users count on -1.0 becoming the byte 255. */
  const bool wraps =
      from.is_floating_point() && at::isIntegralType(to.scalar_type(), false) && to.itemsize() < 4;
  try {
    call(OP(cast),
         {wraps                  ? from.to(at::kInt)
          : from.is_alias_of(to) ? from.clone()
                                 : from,
          to.scalar_type()},
         to);
  } catch (const Declined &) {
    check(tenon_fallback_report(slot(to.device()).device, "aten::copy_", 0,
                                "cast does not take this dtype or rank"));
    move(to, from.cpu().to(to.scalar_type()));
  }
}

/* The same memory, without a pending conjugation or negation. */
Tensor bare(const Tensor &tensor) {
  const Tensor view = tensor.is_conj() ? tensor.conj() : tensor;
  return view.is_neg() ? view._neg_view() : view;
}

Tensor copy_from(const Tensor &source, const Tensor &target, bool) {
  at::assert_no_internal_overlap(target);
  const Tensor to = bare(target);
  const auto whole = [&](const Tensor &from) {
    return from.sizes() == to.sizes() ? from : from.expand(to.sizes());
  };
  const Tensor from = bare(source);
  if (from.scalar_type() == to.scalar_type()) {
    move(to, whole(from));
  } else if (from.device() == to.device()) {
    convert(to, whole(from));
  } else if (to.is_cpu()) {
    /* As with CUDA, the host's side of a transfer converts. */
    to.copy_(from.cpu());
  } else {
    move(to, whole(from.to(to.scalar_type())));
  }
  if (source.is_neg() != target.is_neg()) {
    to.neg_();
  }
  if (source.is_conj() != target.is_conj() && to.is_complex()) {
    at::imag(to).neg_();
  }
  return target;
}

Tensor &fill(Tensor &self, const at::Scalar &value) {
  /* PyTorch's own rules for what fits the dtype. */
  const auto as_element = [&] { return at::scalar_tensor(value, self.scalar_type()); };
  const bool is_plain = self.scalar_type() == at::kFloat && !value.isComplex();
  /* A fill may write one place many times, which an op's output may not. */
  Tensor once = self;
  for (int64_t axis = 0; axis < self.dim(); axis++) {
    once = self.stride(axis) == 0 && self.size(axis) > 1 ? once.narrow(axis, 0, 1) : once;
  }
  try {
    call(OP(full), {once.sizes(), is_plain ? value : as_element().item(), self.scalar_type()},
         once);
  } catch (const Declined &) {
    once.copy_(as_element());
  }
  return self;
}

void register_copies(torch::Library &aten) {
  aten.impl("_copy_from", copy_from);
  aten.impl("fill_.Scalar", fill);
  aten.impl("zero_", [](Tensor &self) -> Tensor & { return fill(self, 0); });
  aten.impl("_local_scalar_dense", [](const Tensor &self) { return self.cpu().item(); });
  for (const auto key : {c10::DispatchKey::Conjugate, c10::DispatchKey::Negative}) {
    (new torch::Library(torch::Library::IMPL, "aten", key, __FILE__, __LINE__))
        ->impl("_copy_from", torch::CppFunction::makeFallthrough());
  }
}

} // namespace
