/* Runs a derivation: a function that makes an op of calls of other ops, on the call's stream.
 *
 * It sees its arguments as a kernel would, on the device and with their strides, but each view is a
 * whole tensor. It checks no status and releases nothing: a failure jumps out of it, and the
 * tensors that it made are released for it. */
#ifndef TENON_CORE_DISPATCH_DERIVE_H
#define TENON_CORE_DISPATCH_DERIVE_H

#include <setjmp.h>

#include "dispatch/call.h"

typedef struct tn_derivation {
  tn_call *call;
  tenon_status status;
  jmp_buf on_failure;
  tenon_tensor **held;
  size_t held_count;
  size_t held_capacity;
  tenon_tensor *results[TENON_MAX_OUTPUTS]; /* of the last op that it ran */
} tn_derivation;

tenon_status tn_derive(tn_call *call);
tenon_status tn_copy_by_kernel(tenon_tensor *to, tenon_tensor *from, tenon_stream *stream);

/* Ends the derivation if the status is a failure. */
void tn_must(tn_derivation *d, tenon_status status);
/* Takes over a reference, and gives the tensor back. */
tenon_tensor *tn_hold(tn_derivation *d, tenon_tensor *tensor);
/* Releases what has been held since held_count was `mark`. */
void tn_release_since(tn_derivation *d, size_t mark);
/* Runs an op, and gives its first output. `to` has an entry for each: a tensor, or NULL for a new
 * one. */
tenon_tensor *tn_run(tn_derivation *d, const tenon_op *op, tenon_tensor *const *to,
                     const tenon_value *arguments, size_t count);

/* NULL for an absent argument. */
static inline tenon_tensor *tn_tensor_of(const tenon_arg *arg) {
  return arg->kind == TENON_KIND_SELECTED_ROWS ? (tenon_tensor *)arg->as.rows->value
         : arg->kind == TENON_KIND_TENSOR      ? (tenon_tensor *)arg->as.tensor
                                               : NULL;
}

/* An argument other than a list or a SelectedRows, as a value to pass on. */
tenon_value tn_value_of(const tenon_arg *arg);

#endif
