// Optimisers' steps. With mixed precision a step updates a float32 master, and rounds that.
#pragma once

#include "creation.h"
#include "sparse.h"

namespace adapter {

inline void sgd(On on, In param, In rate, In grad, Maybe master, bool has_master, Out param_out,
                Out master_out) {
  const Tensor before = has_master ? Tensor(master) : param;
  const Tensor step = make(on, "multiply",
                           {converted(on, grad, before.dtype()),
                            converted(on, Tensor(rate).reshaped({}), before.dtype())});
  const Tensor after =
      run(on, "subtract", {before, step}, {has_master ? master_out : param_out})[0];
  assign(on, has_master ? param_out : nullptr, after);
}

inline void sparse_sgd(On on, In param, In rate, SparseIn grad, Maybe master, bool has_master,
                       Out param_out, Out master_out) {
  if (grad.rows().empty()) {
    assign(on, param_out, param);
    return;
  }
  const Tensor before = has_master ? Tensor(master) : param;
  const Sparse rows = sparse_of(grad, converted(on, grad.value(), before.dtype()));
  const Tensor after = run(on, "sgd_dense_param_sparse_grad", {before, rate, rows.get()},
                           {has_master ? master_out : param_out})[0];
  assign(on, has_master ? param_out : nullptr, after);
}

inline double number_in(In x) { return phi::Scalar(x).to<double>(); }

// Paddle keeps the betas' powers, where Tenon takes the step's number. So the corrections for bias
// go into the rate and epsilon, and the step is one so late that Tenon makes none.
inline Declined adamw(On on, In param, In grad, In rate, In moment1, In moment2, Maybe, In power1,
                      In power2, Maybe master, Maybe skip, Scalar beta1, Scalar beta2,
                      Scalar epsilon, float rate_ratio, float decay, bool has_decay, bool, int64_t,
                      bool has_master, bool are_powers_shared, bool amsgrad, Out param_out,
                      Out moment1_out, Out moment2_out, Out, Out power1_out, Out power2_out,
                      Out master_out) {
  if (amsgrad) {
    return "Tenon's adamw has no amsgrad";
  }
  if (skip && number_in(*skip) != 0) {
    return nullptr;
  }
  const double root = std::sqrt(1 - number_in(power2));
  const double correction = root / (1 - number_in(power1));
  // The moments of a 16-bit parameter are float32, with or without a master.
  const Tensor before =
      converted(on, has_master ? Tensor(master) : param, dtype_of(moment1.dtype()));
  Out updated = has_master ? master_out : moment1.dtype() == param.dtype() ? param_out : nullptr;
  const Tensor after = run(on, "adamw",
                           {before, converted(on, grad, before.dtype()), moment1, moment2,
                            number_in(rate) * rate_ratio * correction, INT64_MAX, beta1, beta2,
                            epsilon.to<double>() * root, has_decay ? decay / correction : 0},
                           {updated, moment1_out, moment2_out})[0];
  assign(on, updated == param_out ? nullptr : param_out, after);
  if (!are_powers_shared) {
    run(on, "multiply", {power1, beta1}, {power1_out});
    run(on, "multiply", {power2, beta2}, {power2_out});
  }
  return nullptr;
}

inline Declined adam(On on, In param, In grad, In rate, In moment1, In moment2, Maybe peak,
                     In power1, In power2, Maybe master, Maybe skip, Scalar beta1, Scalar beta2,
                     Scalar epsilon, bool is_lazy, int64_t threads_from, bool has_master,
                     bool are_powers_shared, bool amsgrad, Out param_out, Out moment1_out,
                     Out moment2_out, Out peak_out, Out power1_out, Out power2_out,
                     Out master_out) {
  return adamw(on, param, grad, rate, moment1, moment2, peak, power1, power2, master, skip, beta1,
               beta2, epsilon, 1, 0, false, is_lazy, threads_from, has_master, are_powers_shared,
               amsgrad, param_out, moment1_out, moment2_out, peak_out, power1_out, power2_out,
               master_out);
}

// Unless it is lazy, a step moves every row, so it is the dense one. The other cases are errors,
// since the CPU's kernel works only in place, which a fallback is not.
inline void sparse_adam(On on, In param, SparseIn rows, In rate, In moment1, In moment2, Maybe peak,
                        In power1, In power2, Maybe master, Maybe skip, Scalar beta1, Scalar beta2,
                        Scalar epsilon, bool is_lazy, int64_t threads_from, bool has_master,
                        bool are_powers_shared, bool amsgrad, Out param_out, Out moment1_out,
                        Out moment2_out, Out peak_out, Out power1_out, Out power2_out,
                        Out master_out) {
  if (is_lazy || amsgrad) {
    fail(TENON_UNSUPPORTED, "adam: a sparse gradient needs lazy_mode=False and amsgrad=False");
  }
  phi::DenseTensor grad;
  full(on, shape_of(param), 0, param.dtype(), &grad);
  add_rows(on, grad, rows, &grad);
  adam(on, param, grad, rate, moment1, moment2, peak, power1, power2, master, skip, beta1, beta2,
       epsilon, false, threads_from, has_master, are_powers_shared, false, param_out, moment1_out,
       moment2_out, peak_out, power1_out, power2_out, master_out);
}

inline std::vector<Row> optimizer_rows() {
  return {
      KERNEL("sgd", "subtract", sgd),
      KERNEL("sgd_dense_param_sparse_grad", "sgd_dense_param_sparse_grad", sparse_sgd),
      PARTIAL("adam", "adamw", adam),
      KERNEL("adam_dense_param_sparse_grad", "adamw", sparse_adam),
      PARTIAL("adamw", "adamw", adamw),
  };
}

} // namespace adapter
