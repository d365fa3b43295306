#include "runtime.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define COPY(array, text) snprintf(array, sizeof(array), "%s", text)

static tenon_runtime *runtimes[2];

static const char *derive_setting;

void kit_allow_derivation(bool allowed) {
  derive_setting = allowed ? getenv("TENON_DERIVE") : "never";
  for (int i = 0; i < 2; i++) {
    if (runtimes[i]) {
      tenon_runtime_set(runtimes[i], "TENON_DERIVE", derive_setting);
    }
  }
}

const char *kit_other_thread_count(void) {
  const char *usual = getenv("TENON_NUM_THREADS");
  return usual && strcmp(usual, "3") == 0 ? "1" : "3";
}

tenon_runtime *kit_runtime(const kit_target *target, bool other_tuning, kit_verdict *verdict) {
  tenon_runtime **runtime = &runtimes[other_tuning];
  if (*runtime) {
    return *runtime;
  }
  tenon_config *config = NULL;
  if (tenon_config_create(&config) || tenon_config_set(config, "TENON_FALLBACK", "error") ||
      tenon_config_set(config, "TENON_DENY_KERNELS", NULL) ||
      tenon_config_set(config, "TENON_BACKEND", NULL) ||
      tenon_config_set(config, "TENON_TRACE", NULL) ||
      tenon_config_set(config, "TENON_DERIVE", derive_setting) ||
      tenon_config_set(config, "TENON_POOL_LIMIT", "0") ||
      (other_tuning &&
       (tenon_config_set(config, "TENON_NUM_THREADS", kit_other_thread_count()) ||
        tenon_config_set(config, "TENON_CPU_CACHE_BYTES", KIT_OTHER_CACHE_BYTES))) ||
      (!target->name[0] && tenon_config_add_plugin(config, target->path)) ||
      tenon_runtime_create(config, runtime)) {
    kit_record_failure(verdict, "load", "%s", tenon_last_error());
  }
  tenon_config_destroy(config);
  return *runtime;
}

void kit_release_runtimes(void) {
  for (int i = 1; i >= 0; i--) {
    tenon_runtime_release(runtimes[i]);
    runtimes[i] = NULL;
  }
}

void kit_swap_runtimes(void) {
  static tenon_runtime *aside[2];
  for (int i = 0; i < 2; i++) {
    tenon_runtime *used = runtimes[i];
    runtimes[i] = aside[i];
    aside[i] = used;
  }
}

tenon_device *kit_device(tenon_runtime *runtime, const kit_target *target, const char *backend,
                         int64_t step, kit_verdict *verdict) {
  int32_t count = 0;
  tenon_device *device = NULL;
  if (tenon_backend_count_devices(runtime, backend, &count) == TENON_OK) {
    char name[2 * KIT_NAME_SIZE];
    snprintf(name, sizeof name, "%s:%d", backend,
             step && count ? (int)((target->device + step) % count) : target->device);
    tenon_device_get(runtime, name, &device);
  }
  if (!device) {
    kit_record_failure(verdict, "unavailable", "%s", tenon_last_error());
  }
  return device;
}

static const tenon_finding *find_plugin(tenon_runtime *runtime, const kit_target *target,
                                        kit_verdict *verdict) {
  const tenon_finding *finding;
  for (size_t i = 0; (finding = tenon_finding_at(runtime, i)); i++) {
    if (finding->outcome == TENON_FOUND_LOADED &&
        (target->name[0] ? strcasecmp(finding->name, target->name) == 0
                         : strcmp(finding->source, "host") == 0)) {
      return finding;
    }
  }
  /* The core's own message says why, and lists the backends that there are. */
  int32_t count;
  tenon_backend_count_devices(runtime, target->name, &count);
  kit_record_failure(verdict, "load", "%s", tenon_last_error());
  return NULL;
}

/* A plugin answers for its own kernels on any backend. A backend that is asked for by name also
 * answers for those that other plugins added to it. */
static bool list_kernels(tenon_runtime *runtime, const kit_target *target,
                         const tenon_finding *plugin, const tenon_finding *backend,
                         kit_survey *survey, kit_verdict *verdict) {
  const bool is_own = strcmp(backend->name, plugin->name) == 0;
  tenon_device *device = is_own ? kit_device(runtime, target, backend->name, 0, verdict) : NULL;
  const bool prefers_derived = derive_setting && strcasecmp(derive_setting, "always") == 0;
  const tenon_op *op;
  for (size_t i = 0; verdict->outcome == KIT_PASSED && (op = tenon_op_at(runtime, i)); i++) {
    tenon_dtype dtype;
    for (size_t j = 0; (dtype = tenon_dtype_at(j)); j++) {
      const tenon_finding *owner = tenon_backend_kernel(op, backend->name, dtype);
      const bool derived =
          is_own && (!owner || prefers_derived) && tenon_device_derives(op, device, dtype);
      if (!derived &&
          (!owner || (strcmp(owner->name, plugin->name) != 0 && !(is_own && target->name[0])))) {
        continue;
      }
      if (!device && !(device = kit_device(runtime, target, backend->name, 0, verdict))) {
        return false;
      }
      if (survey->kernel_count == KIT_MAX_KERNELS || survey->backend_count == KIT_MAX_BACKENDS) {
        return KIT_FAIL(verdict, "load", "the kit takes at most %d kernels on %d backends",
                        KIT_MAX_KERNELS, KIT_MAX_BACKENDS);
      }
      const tenon_finding *in_use = tenon_device_kernel(op, device, dtype);
      kit_kernel *kernel = &survey->kernels[survey->kernel_count++];
      COPY(kernel->op, tenon_op_schema(op)->name);
      kernel->dtype = dtype;
      kernel->backend = survey->backend_count;
      kernel->derived = derived;
      kernel->has_own = in_use != NULL;
      kernel->withdrawn = !derived && (!in_use || strcmp(in_use->name, owner->name) != 0);
      kernel->on_cpu = strcmp(backend->name, "cpu") != 0 && tenon_backend_kernel(op, "cpu", dtype);
      kernel->plugin_op = tenon_op_plugin(op) != NULL;
    }
  }
  if (device && survey->backend_count < KIT_MAX_BACKENDS) {
    kit_backend *entry = &survey->backends[survey->backend_count++];
    COPY(entry->name, backend->name);
    entry->device = *tenon_device_describe(device);
    tenon_backend_count_devices(runtime, backend->name, &entry->device_count);
  }
  return verdict->outcome == KIT_PASSED;
}

static void list_primitives(tenon_runtime *runtime, kit_survey *survey) {
  static const tenon_dtype dtypes[] = {TENON_BOOL, TENON_UINT8, TENON_INT32, TENON_INT64,
                                       TENON_FLOAT32};
  const tenon_op *op;
  for (size_t i = 0; (op = tenon_op_at(runtime, i)); i++) {
    const tenon_schema *schema = tenon_op_schema(op);
    const char *name = schema->name + (strncmp(schema->name, "tenon.", 6) == 0 ? 6 : 0);
    for (size_t j = 0; tenon_op_primitive(op) && j < sizeof dtypes / sizeof *dtypes; j++) {
      if (kit_filter_has(schema->dtypes, tenon_dtype_name(dtypes[j])) &&
          (dtypes[j] != TENON_UINT8 || kit_filter_has("cast,full", name)) &&
          survey->primitive_count < KIT_MAX_PRIMITIVES) {
        kit_kernel *kernel = &survey->primitives[survey->primitive_count++];
        COPY(kernel->op, schema->name);
        kernel->dtype = dtypes[j];
      }
    }
  }
}

/* The core never asks a driver for zero bytes, so an empty buffer can only be tried through it. */
static void try_empty_buffer(tenon_device *device, kit_verdict *verdict) {
  tenon_tensor *empty = NULL;
  char nothing = 0;
  if (device && (tenon_tensor_create(device, TENON_UINT8, 1, (const int64_t[]){0}, &empty) ||
                 tenon_tensor_write(empty, &nothing, 0) || tenon_tensor_read(empty, &nothing, 0))) {
    kit_record_failure(verdict, "error", "a buffer of zero bytes: %s", tenon_last_error());
  }
  tenon_tensor_release(empty);
}

void kit_take_survey(const kit_target *target, bool open_devices, kit_survey *survey,
                     kit_verdict *verdict) {
  memset(survey, 0, sizeof *survey);
  kit_allow_derivation(true);
  tenon_runtime *runtime = kit_runtime(target, false, verdict);
  const tenon_finding *plugin = runtime ? find_plugin(runtime, target, verdict) : NULL;
  if (!plugin) {
    return;
  }
  if (!realpath(plugin->path, survey->path)) {
    COPY(survey->path, plugin->path);
  }
  COPY(survey->name, plugin->name);
  COPY(survey->vendor, plugin->vendor);
  COPY(survey->version, plugin->version);
  COPY(survey->notes, plugin->notes);
  survey->abi_major = plugin->abi_major;
  survey->abi_minor = plugin->abi_minor;
  list_primitives(runtime, survey);
  const tenon_finding *backend;
  for (size_t i = 0; open_devices && (backend = tenon_backend_at(runtime, i)); i++) {
    if (!list_kernels(runtime, target, plugin, backend, survey, verdict)) {
      return;
    }
  }
  if (open_devices && plugin->is_backend) {
    try_empty_buffer(kit_device(runtime, target, plugin->name, 0, verdict), verdict);
  }
}
