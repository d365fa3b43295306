/* What a host says before a runtime starts: overrides, plugin paths and where warnings go. */
#ifndef TENON_CORE_LOADER_CONFIG_H
#define TENON_CORE_LOADER_CONFIG_H

#include "base/arena.h"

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
  int (*interrupt)(void *user_data);
  void *interrupt_data;
};

tenon_status tn_config_copy(tenon_config *to, const tenon_config *from);

#endif
