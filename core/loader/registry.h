/* Joins what the plugins registered into one list of ops and a kernel table for each backend. These
 * are fixed once tenon_runtime_create returns, which is why dispatch reads them without a lock. */
#ifndef TENON_CORE_LOADER_REGISTRY_H
#define TENON_CORE_LOADER_REGISTRY_H

#include "loader/plugin.h"

static inline size_t tn_slot_index(const tenon_op *op, int dtype_index) {
  return op->index * TN_DTYPE_COUNT + (size_t)dtype_index;
}

/* Builds the list of ops and each backend's kernel table, once every plugin has loaded. */
tenon_status tn_registry_resolve(tenon_runtime *runtime, const tn_builtin *const *builtins);
tenon_op *tn_op_named(const tenon_runtime *runtime, tn_word name);
/* The op that a plugin means by a name, as tenon_kernel.op says; or NULL. */
const tenon_op *tn_op_meant_by(const tn_plugin *plugin, const char *name);
tenon_status tn_op_unknown(const tenon_runtime *runtime, tn_word name);
const tenon_finding *tn_slot_provider(const tn_slot *slots, const tenon_op *op, tenon_dtype dtype);

#endif
