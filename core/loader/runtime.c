#include "loader/runtime.h"

#include "base/error.h"
#include "base/value.h"
#include "loader/load.h"

enum { LONGEST_TRIAL_SECONDS = 3600 };

const char *tn_setting(const tenon_runtime *runtime, const char *name) {
  const tn_entry *entry = runtime->config.settings;
  while (entry && strcmp(entry->name, name) != 0) {
    entry = entry->next;
  }
  const char *value = entry ? entry->value : secure_getenv(name);
  return value && value[0] ? value : NULL;
}

static tenon_status read_settings(tenon_runtime *runtime) {
  const char *text = tn_setting(runtime, "TENON_DEBUG");
  runtime->debug = text && strcmp(text, "0") != 0;

  runtime->trial_seconds = 5;
  text = tn_setting(runtime, "TENON_PLUGIN_TIMEOUT");
  if (text && !(tn_parse_real(tn_word_of(text), &runtime->trial_seconds) &&
                runtime->trial_seconds >= 0 && runtime->trial_seconds <= LONGEST_TRIAL_SECONDS)) {
    return tn_invalid("TENON_PLUGIN_TIMEOUT is '%.100s', but it must be seconds from 0 to %d", text,
                      LONGEST_TRIAL_SECONDS);
  }

  runtime->pool_limit = -1;
  text = tn_setting(runtime, "TENON_POOL_LIMIT");
  if (text && !(tn_parse_int(tn_word_of(text), &runtime->pool_limit) && runtime->pool_limit >= 0)) {
    return tn_invalid("TENON_POOL_LIMIT is '%.100s', but it must be a whole number of bytes", text);
  }

  text = tn_setting(runtime, "TENON_BACKEND");
  runtime->first_selection =
      tn_arena_copy(&runtime->config.arena, text && tn_word_of(text).length ? text : TN_CPU_NAME);
  return runtime->first_selection ? TENON_OK : tn_no_memory();
}

static void destroy(tenon_runtime *runtime) {
  if (runtime->stop) {
    runtime->stop(runtime);
  }
  for (tn_plugin *plugin = runtime->plugins; plugin; plugin = plugin->next) {
    tn_plugin_unload(plugin);
  }
  tn_arena_free(&runtime->config.arena);
  free(runtime);
}

tenon_status tn_runtime_new(const tenon_config *config, const tenon_host *host,
                            tenon_runtime **out_runtime) {
  tenon_runtime *runtime = calloc(1, sizeof *runtime);
  if (!runtime) {
    return tn_no_memory();
  }
  runtime->references = 1;
  runtime->host = host;
  tenon_status status = config ? tn_config_copy(&runtime->config, config) : TENON_OK;
  if (status == TENON_OK) {
    status = read_settings(runtime);
  }
  if (status != TENON_OK) {
    destroy(runtime);
    return status;
  }
  *out_runtime = runtime;
  return TENON_OK;
}

void tn_runtime_retain(tenon_runtime *runtime) {
  atomic_fetch_add_explicit(&runtime->references, 1, memory_order_relaxed);
}

void tenon_runtime_release(tenon_runtime *runtime) {
  if (runtime && atomic_fetch_sub(&runtime->references, 1) == 1) {
    destroy(runtime);
  }
}
