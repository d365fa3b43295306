#include "loader/config.h"

#include "base/error.h"

tenon_status tenon_config_create(tenon_config **out_config) {
  TN_REQUIRE(out_config);
  tenon_config *config = calloc(1, sizeof *config);
  if (!config) {
    return tn_no_memory();
  }
  *out_config = config;
  return TENON_OK;
}

void tenon_config_destroy(tenon_config *config) {
  if (config) {
    tn_arena_free(&config->arena);
    free(config);
  }
}

/* Appends the entry, or replaces the one of its name. */
static tenon_status put(tn_arena *arena, tn_entry **list, const char *name, const char *value) {
  while (*list && strcmp((*list)->name, name) != 0) {
    list = &(*list)->next;
  }
  tn_entry *entry = tn_arena_take(arena, sizeof *entry);
  if (!entry) {
    return tn_no_memory();
  }
  *entry = (tn_entry){*list ? (*list)->next : NULL, tn_arena_copy(arena, name),
                      tn_arena_copy(arena, value)};
  if (!entry->name || !entry->value) {
    return tn_no_memory();
  }
  *list = entry;
  return TENON_OK;
}

tenon_status tenon_config_set(tenon_config *config, const char *name, const char *value) {
  TN_REQUIRE(config);
  TN_REQUIRE(name);
  if (!name[0] || strchr(name, '=')) {
    return tn_invalid("name is '%.100s', but a variable's name is not empty and has no '='", name);
  }
  return put(&config->arena, &config->settings, name, value);
}

static tenon_status add_path(tenon_config *config, tn_entry **list, const char *path) {
  if (!path[0]) {
    return tn_invalid("path is empty, but it must name a plugin's file or folder");
  }
  return put(&config->arena, list, path, NULL);
}

tenon_status tenon_config_add_plugin(tenon_config *config, const char *path) {
  TN_REQUIRE(config);
  TN_REQUIRE(path);
  return add_path(config, &config->plugins, path);
}

tenon_status tenon_config_add_search_path(tenon_config *config, const char *path) {
  TN_REQUIRE(config);
  TN_REQUIRE(path);
  return add_path(config, &config->search_paths, path);
}

void tenon_config_set_log(tenon_config *config, tenon_log_fn log, void *user_data) {
  if (config) {
    config->log = log;
    config->log_data = user_data;
  }
}

void tenon_config_set_interrupt(tenon_config *config, int (*interrupt)(void *user_data),
                                void *user_data) {
  if (config) {
    config->interrupt = interrupt;
    config->interrupt_data = user_data;
  }
}

static tenon_status put_all(tn_arena *arena, tn_entry **list, const tn_entry *entry) {
  for (; entry; entry = entry->next) {
    TN_TRY(put(arena, list, entry->name, entry->value));
  }
  return TENON_OK;
}

tenon_status tn_config_copy(tenon_config *to, const tenon_config *from) {
  tenon_config_set_log(to, from->log, from->log_data);
  tenon_config_set_interrupt(to, from->interrupt, from->interrupt_data);
  TN_TRY(put_all(&to->arena, &to->settings, from->settings));
  TN_TRY(put_all(&to->arena, &to->plugins, from->plugins));
  return put_all(&to->arena, &to->search_paths, from->search_paths);
}
