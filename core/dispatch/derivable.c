#include "dispatch/derivable.h"

#include "device/backend.h"
#include "loader/registry.h"

static const char *const primitives[] = {"copy",    "fill",   "unary",  "binary",
                                         "where",   "reduce", "matmul", "gather",
                                         "scatter", "scan",   "sort",   "random"};

/* The first stands in a set of primitives for what none would mend. */
enum { OUT_OF_REACH = 1 << TN_COUNT(primitives), MOST_DEPTH = 8 };

tenon_status tn_derive_set_policy(tenon_runtime *runtime, const char *text) {
  static const char *const names[] = {"missing", "never", "always"};
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    if (!text || tn_word_is(tn_word_of(text), names[i])) {
      runtime->derive_policy = (tn_derive_policy)i;
      return TENON_OK;
    }
  }
  return tn_invalid("TENON_DERIVE is '%.100s', but it must be missing, never or always", text);
}

static tenon_dtype dtype_for(tn_need need, tenon_dtype key) {
  switch (need.dtype) {
  case 'b': return TENON_BOOL;
  case 'w': return TENON_INT32;
  case 'l': return TENON_INT64;
  case 'c': return tn_compute_dtype(key);
  default: return key;
  }
}

typedef struct search {
  const tn_slot *slots;
  bool heeds_deny_list;
} search;

/* The primitives for want of which the op cannot run. With `by_derivation` its own kernel is no
 * help. */
static uint32_t lacks(const search *in, const tenon_op *op, tenon_dtype dtype, int depth,
                      bool by_derivation) {
  const int index = tn_dtype_index(dtype);
  if (index < 0 || !(op->dtypes >> index & 1) || (in->heeds_deny_list && op->denied) ||
      depth > MOST_DEPTH) {
    return OUT_OF_REACH;
  }
  if (!by_derivation && tn_slot_provider(in->slots, op, dtype)) {
    return 0;
  }
  if (tn_is_widened(op, dtype)) {
    const tenon_op *cast = op->runtime->cast;
    return lacks(in, cast, dtype, depth + 1, false) |
           lacks(in, cast, TENON_FLOAT32, depth + 1, false) |
           lacks(in, op, TENON_FLOAT32, depth + 1, false);
  }
  if (!op->need_count) {
    return op->builtin && op->builtin->primitive ? op->builtin->primitive : OUT_OF_REACH;
  }
  uint32_t lacking = 0;
  for (size_t i = 0; i < op->need_count; i++) {
    lacking |= lacks(in, op->needs[i].op, dtype_for(op->needs[i], dtype), depth + 1, false);
  }
  return lacking;
}

bool tn_can_derive(const tenon_op *op, tenon_dtype dtype, const tn_slot *slots,
                   bool heeds_deny_list) {
  return !lacks(&(search){slots, heeds_deny_list}, op, dtype, 0, true);
}

tenon_status tn_check_need(const tn_call *call) {
  const tn_call *parent = call->parent;
  bool is_listed = tn_is_widened(parent->op, parent->key);
  for (size_t i = 0; !is_listed && i < parent->op->need_count; i++) {
    const tn_need need = parent->op->needs[i];
    is_listed = need.op == call->op && dtype_for(need, parent->key) == call->key;
  }
  return is_listed
             ? TENON_OK
             : tn_fail(TENON_UNSUPPORTED, "the derivation does not list it among its needs for %s",
                       tenon_dtype_name(call->key));
}

static const tn_slot *slots_of(const tenon_op *op, const char *backend) {
  const tn_plugin *plugin =
      op && backend ? tn_plugin_named(op->runtime, tn_word_of(backend)) : NULL;
  return plugin ? plugin->slots : NULL;
}

static int derives(const tenon_op *op, const tn_slot *slots, tenon_dtype dtype) {
  return slots && op->runtime->derive_policy != TN_DERIVE_NEVER &&
         tn_can_derive(op, dtype, slots, true);
}

int tenon_backend_derives(const tenon_op *op, const char *backend, tenon_dtype dtype) {
  return derives(op, slots_of(op, backend), dtype);
}

int tenon_device_derives(const tenon_op *op, const tenon_device *device, tenon_dtype dtype) {
  return op && device && op->runtime == device->runtime && derives(op, device->slots, dtype);
}

int tenon_device_runs(const tenon_op *op, const tenon_device *device, tenon_dtype dtype) {
  if (!op || !device || op->runtime != device->runtime) {
    return 0;
  }
  const bool heeds_deny_list = !device->is_cpu || tn_cpu_is_selected(op->runtime);
  return !(heeds_deny_list && op->denied) &&
         (tenon_device_kernel(op, device, dtype) ||
          (op->runtime->derive_policy != TN_DERIVE_NEVER &&
           tn_can_derive(op, dtype, device->slots, heeds_deny_list)));
}

uint32_t tenon_backend_lacks(const tenon_op *op, const char *backend, tenon_dtype dtype) {
  const tn_slot *slots = slots_of(op, backend);
  return slots ? lacks(&(search){slots, false}, op, dtype, 0, false) : OUT_OF_REACH;
}

const char *tenon_primitive_at(size_t index) {
  return index < TN_COUNT(primitives) ? primitives[index] : NULL;
}

const char *tenon_op_primitive(const tenon_op *op) {
  return op && op->builtin && op->builtin->primitive
             ? primitives[__builtin_ctz(op->builtin->primitive)]
             : NULL;
}
