// Embeddings and SelectedRows.
#pragma once

#include <paddle/phi/core/selected_rows.h>

#include "registry.h"

namespace adapter {

using SparseIn = const phi::SelectedRows &;
using SparseOut = phi::SelectedRows *;
using Sparse = std::shared_ptr<tenon_selected_rows>;

inline Sparse sparse_of(SparseIn x, const Tensor &value) {
  tenon_selected_rows *made = nullptr;
  check(tenon_selected_rows_create({x.rows().data(), static_cast<int64_t>(x.rows().size())},
                                   x.height(), value.get(), &made));
  return {made, tenon_selected_rows_release};
}

// Runs an op whose output is a SelectedRows. Tenon replaces a value that has the wrong shape.
inline void run_sparse(On on, const char *op, Values arguments, SparseOut out, Dtype dtype,
                       Longs likely_shape) {
  out->mutable_value()->set_type(dtype);
  const Tensor value = allocate(on, out->mutable_value(), likely_shape);
  const Sparse result = sparse_of(*out, value);
  run(on, op, arguments, {result.get()});
  const Tensor written(tenon_tensor_retain(tenon_selected_rows_value(result.get())));
  if (written.get() != value.get()) {
    copy(on, allocate(on, out->mutable_value(), written.shape()), written);
  }
  const tenon_ints rows = tenon_selected_rows_rows(result.get());
  out->set_rows({rows.items, rows.items + rows.count});
  out->set_height(tenon_selected_rows_height(result.get()));
}

inline void full_sr(On on, IntArray shape, Scalar value, Dtype dtype, SparseOut out) {
  run_sparse(on, "full_sr", {shape, element(value, dtype), dtype}, out, dtype, shape.GetData());
}

inline void full_with_tensor_sr(On on, In value, IntArray shape, Dtype dtype, SparseOut out) {
  run_sparse(on, "full_with_tensor_sr", {value, shape, dtype}, out, dtype, shape.GetData());
}

inline void embedding_sparse_grad(On on, In ids, In weight, In grad, int64_t padding,
                                  SparseOut weight_grad) {
  run_sparse(on, "embedding_sparse_grad", {ids, weight, grad, padding}, weight_grad, grad.dtype(),
             {ids.numel(), weight.dims()[1]});
}

inline void merge_selected_rows(On on, SparseIn x, SparseOut out) {
  run_sparse(on, "merge_selected_rows", {sparse_of(x, x.value()).get()}, out, x.dtype(), {0});
}

using SparseIns = const std::vector<const phi::SelectedRows *> &;

inline void add_n_sr(On on, SparseIns terms, SparseOut out) {
  phi::SelectedRows joined;
  TensorList values;
  for (const phi::SelectedRows *term : terms) {
    if (!term->rows().empty()) {
      joined.set_height(term->height());
      joined.mutable_value()->set_type(term->dtype());
      joined.mutable_rows()->insert(joined.rows().end(), term->rows().begin(), term->rows().end());
      values.add(term->value());
    }
  }
  if (!joined.rows().empty()) {
    const Sparse all = sparse_of(joined, make(on, "concat", {values.value()}));
    run_sparse(on, "merge_selected_rows", {all.get()}, out, joined.dtype(), {0});
  }
}

// A step of descent at the rate -1. Without `out`, the sum is new.
inline Tensor add_rows(On on, const Tensor &dense, SparseIn rows, Out out = nullptr) {
  if (rows.rows().empty()) {
    assign(on, out, dense);
    return dense;
  }
  const float rate = -1;
  tenon_tensor *on_host = nullptr;
  check(tenon_tensor_from_host(tenon_paddle.runtime, TENON_FLOAT32, 0, nullptr, &rate, &on_host));
  return run(on, "sgd_dense_param_sparse_grad",
             {dense, Tensor(on_host), sparse_of(rows, rows.value()).get()}, {out})[0];
}

inline void add_n(On on, const std::vector<const phi::TensorBase *> &terms, Out out) {
  Tensor total;
  for (const phi::TensorBase *term : terms) {
    if (phi::DenseTensor::classof(term) && term->has_allocation()) {
      const Tensor next = converted(on, static_cast<In>(*term), dtype_of(out->dtype()));
      total = total ? make(on, "add", {total, next}) : next;
    }
  }
  if (!total) {
    total = make(on, "full", {shape_of(*out), 0, out->dtype()});
  }
  for (const phi::TensorBase *term : terms) {
    if (phi::SelectedRows::classof(term)) {
      total = add_rows(on, total, static_cast<SparseIn>(*term));
    }
  }
  assign(on, out, total);
}

// Null unless the tensor is on the device.
inline const phi::CustomContext *context_of(In x) {
  return x.has_allocation() && x.place().GetType() == phi::AllocationType::CUSTOM
             ? static_cast<phi::CustomContext *>(phi::DeviceContextPool::Instance().Get(x.place()))
             : nullptr;
}

// Eager mode's sums of two gradients of one tensor. Each says whether it did the work.
inline bool merge_gradients(const void *parts, void *out) {
  SparseIns terms = *static_cast<std::remove_reference_t<SparseIns> *>(parts);
  for (const phi::SelectedRows *term : terms) {
    if (const phi::CustomContext *on = context_of(term->value())) {
      add_n_sr(*on, terms, static_cast<SparseOut>(out));
      return true;
    }
  }
  return false;
}

inline bool add_gradients(const void *rows, const void *dense, void *out) {
  In table = *static_cast<const phi::DenseTensor *>(dense);
  const phi::CustomContext *on = context_of(table);
  if (on) {
    add_rows(*on, table, *static_cast<const phi::SelectedRows *>(rows), static_cast<Out>(out));
  }
  return on != nullptr;
}

inline std::vector<Row> sparse_rows() {
  return {
      DIRECT("embedding", "embedding", In, In, int64_t, Out),
      DIRECT("embedding_grad", "embedding_grad", In, In, In, int64_t, Out),
      KERNEL("embedding_sparse_grad", "embedding_sparse_grad", embedding_sparse_grad),
      KERNEL("merge_selected_rows", "merge_selected_rows", merge_selected_rows),
      KERNEL("add_n", "add", add_n),
      KERNEL("add_n_sr", "merge_selected_rows", add_n_sr),
      KERNEL("full_sr", "full_sr", full_sr),
      KERNEL("full_with_tensor_sr", "full_with_tensor_sr", full_with_tensor_sr),
  };
}

} // namespace adapter
