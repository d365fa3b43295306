/* The fallback policy, the deny list and the counters. */
#ifndef TENON_CORE_DISPATCH_FALLBACK_H
#define TENON_CORE_DISPATCH_FALLBACK_H

#include "loader/plugin.h"

typedef enum {
  TN_NO_KERNEL,
  TN_WITHDRAWN,
  TN_DENIED,
  TN_DECLINED,
  TN_LEFT_TO_HOST
} tn_fallback_cause;

/* Counts a fallback, and announces it if the policy says to. */
tenon_status tn_fallback_record(const tenon_op *op, tenon_dtype dtype, const tn_plugin *backend,
                                tn_fallback_cause cause, const char *reason);
void tn_fallbacks_free(tenon_runtime *runtime);
tenon_status tn_fallback_set_policy(tenon_runtime *runtime, const char *text);
tenon_status tn_fallback_set_denied(tenon_runtime *runtime, const char *text);

#endif
