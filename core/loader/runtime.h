/* The runtime: its settings, and the roots of all that it holds. */
#ifndef TENON_CORE_LOADER_RUNTIME_H
#define TENON_CORE_LOADER_RUNTIME_H

#include "loader/config.h"

typedef struct tn_plugin tn_plugin;

typedef enum { TN_FALLBACK_WARN, TN_FALLBACK_SILENT, TN_FALLBACK_ERROR } tn_fallback_policy;

typedef enum { TN_DERIVE_MISSING, TN_DERIVE_NEVER, TN_DERIVE_ALWAYS } tn_derive_policy;

struct tenon_runtime {
  atomic_size_t references;
  const tenon_host *host;
  void (*stop)(tenon_runtime *runtime); /* undoes what the later rooms did, before plugins unload */
  /* Copies on one device with its kernel for that. TENON_UNSUPPORTED if it has none that can. */
  tenon_status (*copy_by_kernel)(tenon_tensor *to, tenon_tensor *from, tenon_stream *stream);
  tenon_config config; /* its arena also holds the registry */
  bool debug;
  double trial_seconds;
  int64_t pool_limit; /* -1 for the default */
  const char *first_selection;

  tn_plugin *plugins;
  tenon_op **ops;
  size_t op_count;
  const tenon_op *cast;

  _Atomic(tenon_device *) selected;
  _Atomic(tenon_device *) cpu;
  _Atomic(tenon_device *) open_devices;
  _Atomic tn_fallback_policy fallback_policy;
  _Atomic tn_derive_policy derive_policy;
  struct tn_fallback_count *fallbacks; /* under the lists lock */
  struct tn_trace *trace;
};

/* A runtime with its settings read and nothing loaded. */
tenon_status tn_runtime_new(const tenon_config *config, const tenon_host *host,
                            tenon_runtime **out_runtime);
void tn_runtime_retain(tenon_runtime *runtime);

/* NULL for a variable that is unset, hidden or empty. */
const char *tn_setting(const tenon_runtime *runtime, const char *name);

#define TN_CPU_NAME "cpu"

#endif
