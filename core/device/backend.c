#include "device/backend.h"

#include <fenv.h>

#include "base/structs.h"
#include "base/value.h"
#include "device/device.h"
#include "loader/discovery.h"

static tn_text backends_text(const tenon_runtime *runtime, const tn_plugin *but) {
  tn_text text = {""};
  for (const tn_plugin *plugin = runtime->plugins; plugin; plugin = plugin->next) {
    if (plugin->slots && plugin != but) {
      tn_text_list(&text, plugin->finding.name);
    }
  }
  return text.chars[0] ? text : (tn_text){"none"};
}

/* Fails only with the error of a backend that would not start or open, which lists the others. */
static tenon_status unavailable(const tn_plugin *backend, tenon_status status, const char *reason) {
  return tn_fail(status == TENON_OUT_OF_MEMORY ? status : TENON_UNAVAILABLE,
                 "backend %s is not available: %s\n  other backends: %s", backend->finding.name,
                 reason, backends_text(backend->runtime, backend).chars);
}

static tenon_status find_backend(const tenon_runtime *runtime, tn_word name,
                                 tn_plugin **out_backend) {
  tn_plugin *plugin = tn_plugin_named(runtime, name);
  if (plugin && plugin->slots) {
    *out_backend = plugin;
    return TENON_OK;
  }
  tn_guess guess = {NULL, 0};
  for (const tn_plugin *other = runtime->plugins; other; other = other->next) {
    if (other->slots) {
      tn_guess_consider(&guess, name, other->finding.name);
    }
  }
  const int length = name.length > 100 ? 100 : name.length;
  tn_text why = {""};
  if (plugin) {
    tn_text_add(&why, "that plugin only adds kernels");
  } else {
    tn_text_add(&why, "no libtenon_%.*s.so loaded from TENON_PLUGIN_PATH or %s/plugins", length,
                name.chars, tn_install_folder());
  }
  return tn_fail(TENON_NOT_FOUND,
                 "there is no backend named '%.*s'%s: %s%s\n  other backends: %s; "
                 "`tenon doctor` shows the search",
                 length, name.chars, tn_guess_text(&guess).chars, why.chars,
                 tn_failures_text(runtime).chars, backends_text(runtime, NULL).chars);
}

/* A failed start is not remembered: its cause may pass. */
static tenon_status start(tn_plugin *backend) {
  if (tn_backend_is_inherited(backend)) {
    return tn_backend_refuse_child(backend);
  }
  if (backend->device_count) {
    return TENON_OK;
  }
  if (!tn_backend_note_start(backend)) {
    return tn_no_memory();
  }
  tn_context context;
  int32_t count = 0;
  const tenon_status status =
      backend->driver.count_devices(tn_context_init(&context, backend->runtime, backend), &count);
  if (status != TENON_OK || count <= 0) {
    return unavailable(backend, status,
                       status ? tn_context_reason(&context) : "it found no device");
  }
  backend->device_count = count;
  return TENON_OK;
}

tenon_status tn_backend_describe(tn_plugin *backend, int32_t index, tenon_device_info *info) {
  tn_context context;
  tenon_context *ctx = tn_context_init(&context, backend->runtime, backend);
  ctx->device_index = index;
  *info = (tenon_device_info){.struct_size = sizeof *info};
  const tenon_status status = backend->driver.describe_device(ctx, info);
  info->struct_size = sizeof *info;
  info->name[sizeof info->name - 1] = '\0';
  info->detail[sizeof info->detail - 1] = '\0';
  return status ? tn_fail(tn_known_failure(&context, status), "%s", tn_context_reason(&context))
                : TENON_OK;
}

/* What to do with a backend once its driver is up. Each field that is set asks for something. */
typedef struct request {
  int64_t index;
  int32_t *count;
  tenon_device_info *info;
  tenon_device **device;
  void *native; /* the context to open it on */
} request;

static tenon_device *find_open(const tn_plugin *backend, int64_t index) {
  tenon_device *device = backend->runtime->open_devices;
  while (device && !(device->backend == backend && device->index == index)) {
    device = device->next;
  }
  return device;
}

static tenon_status serve_started(tn_plugin *backend, const request *asked) {
  TN_TRY(start(backend));
  if (asked->count) {
    *asked->count = backend->device_count;
    return TENON_OK;
  }
  if (asked->index < 0 || asked->index >= backend->device_count) {
    return tn_fail(
        TENON_NOT_FOUND,
        "there is no device %s:%lld: the index must be from 0 to %d\n  other backends: %s",
        backend->finding.name, (long long)asked->index, backend->device_count - 1,
        backends_text(backend->runtime, backend).chars);
  }
  tenon_device *device = find_open(backend, asked->index);
  if (device && asked->native) {
    return tn_invalid("%s is open already, but a context can be adopted only before its first use",
                      device->name);
  }
  tenon_status status = TENON_OK;
  if (asked->device && device) {
    *asked->device = device;
  } else if (asked->device) {
    status = tn_device_open(backend, (int32_t)asked->index, asked->native, asked->device);
  } else if (asked->info && device) {
    *asked->info = device->info;
  } else if (asked->info) {
    status = tn_backend_describe(backend, (int32_t)asked->index, asked->info);
  }
  return status ? unavailable(backend, status, tenon_last_error()) : TENON_OK;
}

static tenon_status serve(tenon_runtime *runtime, tn_word name, const request *asked) {
  tn_plugin *backend;
  TN_TRY(find_backend(runtime, name, &backend));
  tenon_device *open = asked->device ? find_open(backend, asked->index) : NULL;
  if (open && !asked->native && !tn_device_is_inherited(open)) {
    *asked->device = open;
    return TENON_OK;
  }
  /* A driver loads libraries of its own, which may change the floating-point mode. */
  fenv_t mode;
  fegetenv(&mode);
  tn_mutex_lock(&backend->start_lock);
  const tenon_status status = serve_started(backend, asked);
  tn_mutex_unlock(&backend->start_lock);
  fesetenv(&mode);
  return status;
}

tenon_status tenon_backend_count_devices(tenon_runtime *runtime, const char *backend,
                                         int32_t *out_count) {
  TN_REQUIRE(runtime);
  TN_REQUIRE(backend);
  TN_REQUIRE(out_count);
  return serve(runtime, tn_word_of(backend), &(request){.count = out_count});
}

tenon_status tenon_backend_describe_device(tenon_runtime *runtime, const char *backend,
                                           int32_t index, tenon_device_info *info) {
  TN_REQUIRE(runtime);
  TN_REQUIRE(backend);
  TN_REQUIRE(info);
  TN_TRY(tn_check_struct("info", info, TN_SIZE_THROUGH(tenon_device_info, detail)));
  tenon_device_info whole;
  TN_TRY(serve(runtime, tn_word_of(backend), &(request){.index = index, .info = &whole}));
  tn_struct_write(info, &whole, sizeof whole);
  return TENON_OK;
}

static tenon_status open_named(tenon_runtime *runtime, const char *text, void *native,
                               tenon_device **out_device) {
  request asked = {.device = out_device, .native = native};
  const char *rest = text;
  tn_word name;
  tn_next_word(&rest, ':', &name);
  if (rest && !tn_parse_int(tn_word_of(rest), &asked.index)) {
    return tn_invalid("the backend is '%.100s', but it must be NAME or NAME:INDEX, as in opencl:0\n"
                      "  backends: %s",
                      text, backends_text(runtime, NULL).chars);
  }
  return serve(runtime, name, &asked);
}

static tenon_status open_cached(tenon_runtime *runtime, _Atomic(tenon_device *) *cache,
                                const char *name, tenon_device **out_device) {
  tenon_device *device = *cache;
  if (!device) {
    tenon_device *opened;
    TN_TRY(open_named(runtime, name, NULL, &opened));
    if (atomic_compare_exchange_strong(cache, &device, opened)) {
      device = opened;
    }
  }
  *out_device = device;
  return TENON_OK;
}

tenon_status tn_selected_device(tenon_runtime *runtime, tenon_device **out_device) {
  return open_cached(runtime, &runtime->selected, runtime->first_selection, out_device);
}

tenon_status tn_cpu_device(tenon_runtime *runtime, tenon_device **out_device) {
  return open_cached(runtime, &runtime->cpu, TN_CPU_NAME, out_device);
}

bool tn_cpu_is_selected(const tenon_runtime *runtime) {
  const tenon_device *selected = runtime->selected;
  if (selected) {
    return selected->is_cpu;
  }
  const char *rest = runtime->first_selection;
  tn_word name;
  tn_next_word(&rest, ':', &name);
  return tn_word_is(name, TN_CPU_NAME);
}

tenon_status tenon_device_get(tenon_runtime *runtime, const char *name, tenon_device **out_device) {
  TN_REQUIRE(runtime);
  TN_REQUIRE(out_device);
  return name ? open_named(runtime, name, NULL, out_device)
              : tn_selected_device(runtime, out_device);
}

tenon_status tenon_device_adopt(tenon_runtime *runtime, const char *name, void *native,
                                tenon_device **out_device) {
  TN_REQUIRE(runtime);
  TN_REQUIRE(name);
  TN_REQUIRE(native);
  TN_REQUIRE(out_device);
  return open_named(runtime, name, native, out_device);
}
