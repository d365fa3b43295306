/* A runtime's start, settings and end. */
#include "device.h"

enum { LONGEST_TRIAL_SECONDS = 3600 };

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
  if (!runtime->first_selection) {
    return tn_no_memory();
  }
  return tn_fallback_set_policy(runtime, tn_setting(runtime, "TENON_FALLBACK"));
}

static void destroy(tenon_runtime *runtime) {
  for (tenon_device *device = runtime->open_devices, *next; device; device = next) {
    next = device->next;
    tn_device_close(device);
  }
  for (tn_plugin *plugin = runtime->plugins; plugin; plugin = plugin->next) {
    tn_plugin_unload(plugin);
  }
  tn_trace_close(runtime);
  tn_fallbacks_free(runtime);
  tn_arena_free(&runtime->config.arena);
  free(runtime);
}

tenon_status tn_runtime_new(const tenon_config *config, tenon_runtime **out_runtime) {
  tenon_runtime *runtime = calloc(1, sizeof *runtime);
  if (!runtime) {
    return tn_no_memory();
  }
  runtime->references = 1;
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

static tenon_status populate(tenon_runtime *runtime) {
  TN_TRY(tn_discover(runtime));
  TN_TRY(tn_registry_resolve(runtime));
  TN_TRY(tn_fallback_set_denied(runtime, tn_setting(runtime, "TENON_DENY_KERNELS")));
  const char *trace = tn_setting(runtime, "TENON_TRACE");
  return trace ? tn_trace_open(runtime, trace) : TENON_OK;
}

tenon_status tenon_runtime_create(const tenon_config *config, tenon_runtime **out_runtime) {
  TN_REQUIRE(out_runtime);
  tenon_runtime *runtime;
  TN_TRY(tn_runtime_new(config, &runtime));
  const tenon_status status = populate(runtime);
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

tenon_status tenon_runtime_set(tenon_runtime *runtime, const char *name, const char *value) {
  TN_REQUIRE(runtime);
  TN_REQUIRE(name);
  value = value && value[0] ? value : NULL;
  if (strcmp(name, "TENON_FALLBACK") == 0) {
    return tn_fallback_set_policy(runtime, value);
  }
  if (strcmp(name, "TENON_DENY_KERNELS") == 0) {
    return tn_fallback_set_denied(runtime, value);
  }
  if (strcmp(name, "TENON_BACKEND") != 0) {
    return tn_invalid("name is '%.100s', but only TENON_BACKEND, TENON_FALLBACK and "
                      "TENON_DENY_KERNELS can change in a runtime; give others to tenon_config_set",
                      name);
  }
  tenon_device *device;
  TN_TRY(tenon_device_get(runtime, value ? value : TN_CPU_NAME, &device));
  runtime->selected = device;
  return TENON_OK;
}

tenon_status tenon_runtime_wait(tenon_runtime *runtime) {
  TN_REQUIRE(runtime);
  tenon_status first = TENON_OK;
  tn_text message = {""};
  for (tenon_device *device = runtime->open_devices; device; device = device->next) {
    /* What the parent queued before a fork is not the child's to wait for. */
    const tenon_status status = tn_device_is_lost(device) ? TENON_OK : tenon_device_wait(device);
    if (status != TENON_OK) {
      tn_text_add(&message, "%s%s", first ? "; and " : "", tenon_last_error());
      first = first ? first : status;
    }
  }
  return first ? tn_fail(first, "%s", message.chars) : TENON_OK;
}

const tenon_finding *tenon_finding_at(const tenon_runtime *runtime, size_t index) {
  const tn_plugin *plugin = runtime ? runtime->plugins : NULL;
  for (; plugin && index; index--) {
    plugin = plugin->next;
  }
  return plugin ? &plugin->finding : NULL;
}

const tenon_finding *tenon_backend_at(const tenon_runtime *runtime, size_t index) {
  for (const tn_plugin *plugin = runtime ? runtime->plugins : NULL; plugin; plugin = plugin->next) {
    if (plugin->slots && index-- == 0) {
      return &plugin->finding;
    }
  }
  return NULL;
}
