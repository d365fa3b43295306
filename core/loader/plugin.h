/* What the search found, and what each plugin that loaded has registered. */
#ifndef TENON_CORE_LOADER_PLUGIN_H
#define TENON_CORE_LOADER_PLUGIN_H

#include <sys/types.h>

#include "base/lock.h"
#include "loader/schema.h"

typedef struct tn_kernel {
  struct tn_kernel *next; /* among its plugin's */
  tenon_kernel spec;
  tn_plugin *plugin;
  uint32_t dtypes;
} tn_kernel;

enum { TN_LAYOUT_COUNT = TENON_LAYOUT_VIEWS + 1 };

/* What a backend has for one op and dtype. */
typedef struct tn_slot {
  const tn_kernel *by_layout[TN_LAYOUT_COUNT];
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

static inline bool tn_plugin_is_loaded(const tn_plugin *plugin) {
  return plugin->finding.outcome == TENON_FOUND_LOADED;
}

/* Appends a finding whose outcome is TENON_FOUND_FAILED; NULL when memory has run out. */
tn_plugin *tn_finding_add(tenon_runtime *runtime, const char *path, const char *source);
/* Records why the finding is not in use. Fails only for want of memory, as tn_finding_note does. */
TN_PRINTF(4)
tenon_status tn_finding_reject(tn_plugin *plugin, int32_t outcome, const char *advice,
                               const char *format, ...);
TN_PRINTF(2) tenon_status tn_finding_note(tn_plugin *plugin, const char *format, ...);
/* A line for each file that did not load, to end an error about something missing. */
tn_text tn_failures_text(const tenon_runtime *runtime);
/* The loaded plugin of that name, or NULL. */
tn_plugin *tn_plugin_named(const tenon_runtime *runtime, tn_word name);

#endif
