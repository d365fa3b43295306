/* The runtime and its registry of plugins, ops and kernels. The registry is fixed once
 * tenon_runtime_create returns, which is why dispatch reads it without a lock. */
#ifndef TENON_CORE_RUNTIME_H
#define TENON_CORE_RUNTIME_H

#include <sys/types.h>

#include "base.h"

typedef struct tn_plugin tn_plugin;

/* A setting, or with an empty value a path. */
typedef struct tn_entry {
  struct tn_entry *next;
  const char *name;
  const char *value;
} tn_entry;

struct tenon_config {
  tn_arena arena;
  tn_entry *settings;
  tn_entry *plugins;
  tn_entry *search_paths;
  tenon_log_fn log;
  void *log_data;
};

/* A schema's parameter, ready for dispatch. */
typedef struct tn_param {
  tenon_param spec;
  tenon_value preset; /* the default, or TENON_KIND_NONE; a choice is held as its position */
  const char **choices;
  int32_t choice_count;
  int32_t in_place; /* for an output, the argument that it may be; else -1 */
} tn_param;

/* Of a built-in op's argument that holds indices: each must lie in [0, limit(in)). */
typedef struct tn_index_rule {
  int32_t argument;
  int64_t (*limit)(const tenon_arg *in);
} tn_index_rule;

struct tenon_op {
  tenon_op *next; /* among those that its plugin defined */
  tenon_runtime *runtime;
  tn_plugin *plugin; /* NULL for a built-in op */
  size_t index;
  tenon_schema schema;
  tn_param *arguments;
  tn_param *outputs;
  int32_t key_argument;
  int32_t first_release_arguments;
  uint32_t dtypes; /* mask of the key dtypes that have a meaning */
  tenon_status (*infer)(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out);
  void *user_data;
  tn_index_rule indices;
  atomic_bool denied;
  atomic_uint warned; /* mask of the dtypes whose fallback has been announced */
};

typedef struct tn_kernel {
  struct tn_kernel *next; /* among its plugin's */
  tenon_kernel spec;
  tn_plugin *plugin;
  uint32_t dtypes;
} tn_kernel;

/* What a backend has for one op and dtype. */
typedef struct tn_slot {
  const tn_kernel *by_layout[2];
  const char *withdrawn; /* why a device gave its kernels up */
} tn_slot;

/* A finding, and the plugin behind it if it loaded. */
struct tn_plugin {
  tenon_finding finding;
  tn_plugin *next;
  tenon_runtime *runtime;
  dev_t file_device;
  ino_t file_inode;
  const tenon_plugin *identity; /* the same in every runtime of the process */
  tenon_plugin descriptor;
  tenon_driver driver;
  void *state;
  bool needs_unload;
  tn_kernel *kernels;
  tenon_op *ops;

  /* As a backend. */
  tn_slot *slots;
  tn_mutex start_lock;  /* held to start the driver, and to describe or open a device */
  int32_t device_count; /* 0 until the driver has started */
};

typedef enum { TN_FALLBACK_WARN, TN_FALLBACK_SILENT, TN_FALLBACK_ERROR } tn_fallback_policy;

struct tenon_runtime {
  atomic_size_t references;
  tenon_config config; /* its arena also holds the registry */
  bool debug;
  double trial_seconds;
  int64_t pool_limit; /* -1 for the default */
  const char *first_selection;

  tn_plugin *plugins;
  tenon_op **ops;
  size_t op_count;

  _Atomic(tenon_device *) selected;
  _Atomic(tenon_device *) cpu;
  _Atomic(tenon_device *) open_devices;
  _Atomic tn_fallback_policy fallback_policy;
  struct tn_fallback_count *fallbacks; /* under the lists lock */
  struct tn_trace *trace;
};

static inline size_t tn_slot_index(const tenon_op *op, int dtype_index) {
  return op->index * TN_DTYPE_COUNT + (size_t)dtype_index;
}

static inline bool tn_plugin_is_loaded(const tn_plugin *plugin) {
  return plugin->finding.outcome == TENON_FOUND_LOADED;
}

/* ---- config.c ---- */

tenon_status tn_config_copy(tenon_config *to, const tenon_config *from);
/* NULL for a variable that is unset, hidden or empty. */
const char *tn_setting(const tenon_runtime *runtime, const char *name);
void tn_log(const tenon_runtime *runtime, int32_t level, const char *text);

/* ---- runtime.c ---- */

/* A runtime with its settings read and nothing loaded. */
tenon_status tn_runtime_new(const tenon_config *config, tenon_runtime **out_runtime);
void tn_runtime_retain(tenon_runtime *runtime);

/* ---- discovery.c ---- */

tenon_status tn_discover(tenon_runtime *runtime);
/* Appends a finding whose outcome is TENON_FOUND_FAILED; NULL when memory has run out. */
tn_plugin *tn_finding_add(tenon_runtime *runtime, const char *path, const char *source);
/* Records why the finding is not in use. Fails only for want of memory, as tn_finding_note does. */
TN_PRINTF(4)
tenon_status tn_finding_reject(tn_plugin *plugin, int32_t outcome, const char *advice,
                               const char *format, ...);
TN_PRINTF(2) tenon_status tn_finding_note(tn_plugin *plugin, const char *format, ...);
/* A line for each file that did not load, to end an error about something missing. */
tn_text tn_failures_text(const tenon_runtime *runtime);
/* The folder "tenon" beside the library. */
const char *tn_home_folder(void);

/* ---- loader.c ---- */

/* Loads the finding's file into this process. A fault of the plugin's is recorded in the finding;
 * the status fails only for want of memory. */
tenon_status tn_plugin_load(tn_plugin *plugin);
void tn_plugin_unload(tn_plugin *plugin);
tenon_status tn_host_add_kernel(tenon_context *ctx, const tenon_kernel *kernel);
tenon_status tn_host_define_op(tenon_context *ctx, const tenon_op_definition *definition);

/* ---- trial.c ---- */

/* The same as tn_plugin_load, once the file has loaded safely in a process of its own. */
tenon_status tn_plugin_try_and_load(tn_plugin *plugin);

/* ---- backend.c ---- */

/* Whether the driver was started before a fork that it cannot survive. */
bool tn_backend_is_lost(const tn_plugin *backend);

/* ---- schema.c ---- */

/* Checks a definition and copies it into the runtime. */
tenon_status tn_op_create(tenon_runtime *runtime, const tenon_op_definition *definition,
                          tenon_op **out_op);
/* The position of `text` among the parameter's choices. */
tenon_status tn_param_choose(const tn_param *param, const char *text, int64_t *out_choice);

/* ---- registry.c ---- */

/* Builds the list of ops and each backend's kernel table, once every plugin has loaded. */
tenon_status tn_registry_resolve(tenon_runtime *runtime);
tenon_op *tn_op_named(const tenon_runtime *runtime, tn_word name);
tenon_status tn_op_unknown(const tenon_runtime *runtime, tn_word name);
/* The loaded plugin of that name, or NULL. */
tn_plugin *tn_plugin_named(const tenon_runtime *runtime, tn_word name);
const tenon_finding *tn_slot_provider(const tn_slot *slots, const tenon_op *op, tenon_dtype dtype);

/* ---- context.c ---- */

/* A tenon_context with what the host's services need behind it. */
typedef struct tn_context {
  tenon_context shown;
  tenon_runtime *runtime;
  tn_plugin *plugin;
  tn_arena *arena;            /* where host scratch is allowed */
  struct tn_loading *loading; /* in `load` */
  tenon_device *opening;      /* in `open_device` */
  struct tn_call *launching;  /* in a kernel */
  tenon_device *device;
  char message[TN_MESSAGE_BYTES];
} tn_context;

extern const tenon_host tn_host;

static inline tenon_context *tn_context_init(tn_context *context, tenon_runtime *runtime,
                                             tn_plugin *plugin) {
  context->shown = (tenon_context){.struct_size = sizeof context->shown,
                                   .host = &tn_host,
                                   .plugin_state = plugin ? plugin->state : NULL,
                                   .message = context->message,
                                   .message_capacity = sizeof context->message};
  context->runtime = runtime;
  context->plugin = plugin;
  context->arena = NULL;
  context->loading = NULL;
  context->opening = NULL;
  context->launching = NULL;
  context->device = NULL;
  context->message[0] = '\0';
  return &context->shown;
}

/* The plugin's reason for a failure, safe to print even if it wrote none. */
const char *tn_context_reason(tn_context *context);
/* Gives a service's failure, if it is one, to the plugin that called it. */
tenon_status tn_context_relay(tenon_context *ctx, tenon_status status);

/* A plugin's failure as a status that this release defines. */
static inline tenon_status tn_known_failure(tenon_status status) {
  return status > TENON_OK && status <= TENON_DEVICE_ERROR ? status : TENON_DEVICE_ERROR;
}

/* ---- trace.c ---- */

tenon_status tn_trace_open(tenon_runtime *runtime, const char *path);
void tn_trace_close(tenon_runtime *runtime);
/* Records something that began at `start` and ends now. `details` holds names and values in turn,
 * then NULL. */
void tn_trace_event(tenon_runtime *runtime, const char *category, const char *name, int64_t start,
                    const char *const *details);

/* ---- fallback.c ---- */

typedef enum { TN_NO_KERNEL, TN_WITHDRAWN, TN_DENIED, TN_DECLINED } tn_fallback_cause;

/* Counts a fallback, and announces it if the policy says to. */
tenon_status tn_fallback_record(const tenon_op *op, tenon_dtype dtype, const tn_plugin *backend,
                                tn_fallback_cause cause, const char *reason);
void tn_fallbacks_free(tenon_runtime *runtime);
tenon_status tn_fallback_set_policy(tenon_runtime *runtime, const char *text);
tenon_status tn_fallback_set_denied(tenon_runtime *runtime, const char *text);

#endif
