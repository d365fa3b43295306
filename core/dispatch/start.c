#include "dispatch/start.h"

#include "device/trace.h"
#include "dispatch/derivable.h"
#include "dispatch/derive.h"
#include "dispatch/fallback.h"
#include "dispatch/services.h"
#include "loader/discovery.h"
#include "loader/registry.h"

static void stop(tenon_runtime *runtime) {
  for (tenon_device *device = runtime->open_devices, *next; device; device = next) {
    next = device->next;
    tn_device_close(device);
  }
  tn_trace_close(runtime);
  tn_fallbacks_free(runtime);
}

static tenon_status populate(tenon_runtime *runtime, const tn_builtin *const *builtins) {
  TN_TRY(tn_fallback_set_policy(runtime, tn_setting(runtime, "TENON_FALLBACK")));
  TN_TRY(tn_derive_set_policy(runtime, tn_setting(runtime, "TENON_DERIVE")));
  TN_TRY(tn_discover(runtime));
  TN_TRY(tn_registry_resolve(runtime, builtins));
  TN_TRY(tn_fallback_set_denied(runtime, tn_setting(runtime, "TENON_DENY_KERNELS")));
  const char *trace = tn_setting(runtime, "TENON_TRACE");
  return trace ? tn_trace_open(runtime, trace) : TENON_OK;
}

tenon_status tn_runtime_start(const tenon_config *config, const tn_builtin *const *builtins,
                              tenon_runtime **out_runtime) {
  tenon_runtime *runtime;
  TN_TRY(tn_runtime_new(config, &tn_host, &runtime));
  runtime->stop = stop;
  runtime->copy_by_kernel = tn_copy_by_kernel;
  const tenon_status status = populate(runtime, builtins);
  if (status != TENON_OK) {
    tenon_runtime_release(runtime);
    return status;
  }
  *out_runtime = runtime;
  return TENON_OK;
}

tenon_status tenon_runtime_set(tenon_runtime *runtime, const char *name, const char *value) {
  TN_REQUIRE(runtime);
  TN_REQUIRE(name);
  value = value && value[0] ? value : NULL;
  if (strcmp(name, "TENON_FALLBACK") == 0) {
    return tn_fallback_set_policy(runtime, value);
  }
  if (strcmp(name, "TENON_DERIVE") == 0) {
    return tn_derive_set_policy(runtime, value);
  }
  if (strcmp(name, "TENON_DENY_KERNELS") == 0) {
    return tn_fallback_set_denied(runtime, value);
  }
  if (strcmp(name, "TENON_BACKEND") != 0) {
    return tn_invalid("name is '%.100s', but only TENON_BACKEND, TENON_FALLBACK, TENON_DERIVE and "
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
    const tenon_status status =
        tn_device_is_inherited(device) ? TENON_OK : tenon_device_wait(device);
    if (status != TENON_OK) {
      tn_text_add(&message, "%s%s", first ? "; and " : "", tenon_last_error());
      first = first ? first : status;
    }
  }
  return first ? tn_fail(first, "%s", message.chars) : TENON_OK;
}
