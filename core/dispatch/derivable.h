/* Whether a device's kernels suffice for an op's derivation. It is known before the call begins. */
#ifndef TENON_CORE_DISPATCH_DERIVABLE_H
#define TENON_CORE_DISPATCH_DERIVABLE_H

#include "dispatch/call.h"

tenon_status tn_derive_set_policy(tenon_runtime *runtime, const char *text);

/* Whether the op is derived for this dtype by running it in float32. */
static inline bool tn_is_widened(const tenon_op *op, tenon_dtype dtype) {
  return op->builtin && !op->builtin->keeps_dtype && tn_compute_dtype(dtype) != dtype;
}

bool tn_can_derive(const tenon_op *op, tenon_dtype dtype, const tn_slot *slots,
                   bool heeds_deny_list);
/* Fails unless the call's parent lists it among its needs, which keeps those lists true. */
tenon_status tn_check_need(const tn_call *call);

#endif
