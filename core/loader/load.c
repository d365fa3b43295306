#include "loader/load.h"

#include <dlfcn.h>
#include <fenv.h>

#include "base/structs.h"
#include "loader/context.h"
#include "loader/forks.h"

/* The first refusal during `load`, kept because a plugin may ignore a service's status. */
typedef struct tn_loading {
  tenon_status status;
  tn_text reason;
} tn_loading;

static const char ask_vendor[] = "Ask its vendor for a build that keeps to this plugin ABI.";

static tenon_status record_kernel(tn_plugin *plugin, const tenon_kernel *given) {
  tn_arena *arena = &plugin->runtime->config.arena;
  tn_kernel *kernel = tn_arena_zeroed(arena, sizeof *kernel);
  if (!kernel) {
    return tn_no_memory();
  }
  tenon_kernel *spec = &kernel->spec;
  tn_struct_read(spec, sizeof *spec, given);
  if (!spec->op || !spec->dtypes || !spec->run) {
    return tn_invalid("a kernel for '%.100s' lacks its op, dtypes or run; all three are required",
                      spec->op ? spec->op : "");
  }
  if (!spec->backend && !plugin->descriptor.driver) {
    return tn_invalid("the kernel for '%.100s' names no backend, and the plugin has no driver",
                      spec->op);
  }
  if (spec->layout < 0 || spec->layout >= TN_LAYOUT_COUNT) {
    return tn_finding_note(plugin, "skipped a kernel for '%.100s': layout %d is unknown", spec->op,
                           spec->layout);
  }
  tn_text unknown = {""};
  kernel->plugin = plugin;
  kernel->dtypes = tn_dtype_mask(spec->dtypes, &unknown);
  spec->dtypes = NULL;
  spec->op = tn_arena_copy(arena, spec->op);
  spec->backend = tn_arena_copy(arena, spec->backend ? spec->backend : plugin->finding.name);
  if (!spec->op || !spec->backend) {
    return tn_no_memory();
  }
  if (unknown.chars[0]) {
    TN_TRY(tn_finding_note(plugin, "skipped unknown dtypes of '%.100s': %.400s", spec->op,
                           unknown.chars));
  }
  tn_kernel **end = &plugin->kernels;
  for (; *end; end = &(*end)->next) {
    const tn_kernel *other = *end;
    if ((other->dtypes & kernel->dtypes) && other->spec.layout == spec->layout &&
        tn_word_is(tn_word_of(other->spec.op), spec->op) &&
        tn_word_is(tn_word_of(other->spec.backend), spec->backend)) {
      return tn_invalid("it registers %.100s twice for %s on %.100s, but a key takes one kernel",
                        spec->op, tn_dtype_mask_text(other->dtypes & kernel->dtypes).chars,
                        spec->backend);
    }
  }
  *end = kernel;
  return TENON_OK;
}

static tenon_status record_op(tn_plugin *plugin, const tenon_op_definition *definition) {
  tenon_op *op = NULL;
  const tenon_status status = tn_op_create(plugin->runtime, definition, &op);
  if (status == TENON_UNSUPPORTED) {
    return tn_finding_note(plugin, "skipped %s", tenon_last_error());
  }
  TN_TRY(status);
  op->plugin = plugin;
  tenon_op **end = &plugin->ops;
  for (; *end; end = &(*end)->next) {
    if (strcmp((*end)->schema.name, op->schema.name) == 0) {
      return tn_invalid("it defines the op %s twice", op->schema.name);
    }
  }
  *end = op;
  return TENON_OK;
}

static tenon_status remember(tenon_context *ctx, tenon_status status) {
  tn_loading *loading = ((tn_context *)ctx)->loading;
  if (loading && status != TENON_OK && loading->status == TENON_OK) {
    loading->status = status;
    tn_text_add(&loading->reason, "%s", tenon_last_error());
  }
  return tn_context_relay(ctx, status);
}

tenon_status tn_host_add_kernel(tenon_context *ctx, const tenon_kernel *kernel) {
  tn_context *context = (tn_context *)ctx;
  return remember(ctx, context->loading && kernel
                           ? record_kernel(context->plugin, kernel)
                           : tn_invalid("add_kernel needs a kernel, and works only in `load`"));
}

tenon_status tn_host_define_op(tenon_context *ctx, const tenon_op_definition *definition) {
  tn_context *context = (tn_context *)ctx;
  return remember(ctx, context->loading && definition
                           ? record_op(context->plugin, definition)
                           : tn_invalid("define_op needs a definition, and works only in `load`"));
}

static bool is_plugin_name(const char *name) {
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
  const size_t length = strspn(name, LETTERS "0123456789_-");
  return strspn(name, LETTERS) > 0 && length <= 63 && name[length] == '\0';
}

static const char *driver_fault(const tenon_driver *driver) {
  if (!driver->count_devices || !driver->describe_device || !driver->allocate ||
      !driver->deallocate || !driver->copy_in || !driver->copy_out) {
    return "lacks one of count_devices, describe_device, allocate, deallocate, copy_in, copy_out";
  }
  const int streams = !!driver->create_stream + !!driver->destroy_stream + !!driver->wait_stream;
  const int events = !!driver->record_event + !!driver->queue_event_wait + !!driver->wait_event +
                     !!driver->destroy_event;
  if (streams != 0 && streams != 3) {
    return "has some of the three stream slots, but needs all or none";
  }
  if (events != 0 && (events != 4 || !streams)) {
    return "has event slots, but needs all four of them, and streams";
  }
  if ((!streams && (driver->flush || driver->first_failure)) ||
      (!events && (driver->query_event || driver->time_events))) {
    return "has flush or first_failure without streams, or query_event or time_events without "
           "events";
  }
  if (!driver->allocate_host != !driver->deallocate_host) {
    return "has one of allocate_host and deallocate_host, but needs both or neither";
  }
  return NULL;
}

static tenon_status read_descriptor(tn_plugin *plugin) {
  const tenon_plugin *given = plugin->identity;
  tenon_plugin *descriptor = &plugin->descriptor;
  tenon_finding *finding = &plugin->finding;
  if (!given) {
    return tn_invalid(TENON_PLUGIN_ENTRY_NAME " returned NULL");
  }
  /* Only the size and the version are sure to be there in another major version. */
  finding->abi_major = given->abi_major;
  finding->abi_minor = given->abi_minor;
  if (given->abi_major != TENON_ABI_MAJOR) {
    return tn_invalid("it was built for ABI %u.%u, but this core has ABI %d.%d", given->abi_major,
                      given->abi_minor, TENON_ABI_MAJOR, TENON_ABI_MINOR);
  }
  tn_struct_read(descriptor, sizeof *descriptor, given);
  if (!descriptor->name || !descriptor->load) {
    return tn_invalid("its descriptor, of %u bytes, lacks the required name or load",
                      given->struct_size);
  }
  if (!is_plugin_name(descriptor->name)) {
    return tn_invalid("its name is '%.100s', but a name is up to 63 letters, digits, _ and -, "
                      "and starts with a letter",
                      descriptor->name);
  }
  tn_arena *arena = &plugin->runtime->config.arena;
  const char *name = tn_arena_copy(arena, descriptor->name);
  const char *vendor = tn_arena_copy(arena, descriptor->vendor);
  const char *version = tn_arena_copy(arena, descriptor->version);
  if (!name || !vendor || !version) {
    return tn_no_memory();
  }
  finding->name = name;
  finding->vendor = vendor;
  finding->version = version;
  finding->is_backend = descriptor->driver != NULL;
  if (descriptor->device_class >= 0 && descriptor->device_class <= TENON_CLASS_XPU) {
    finding->device_class = descriptor->device_class;
  }
  if (descriptor->driver) {
    tn_struct_read(&plugin->driver, sizeof plugin->driver, descriptor->driver);
    const char *fault = driver_fault(&plugin->driver);
    return fault ? tn_invalid("its driver %s", fault) : TENON_OK;
  }
  return TENON_OK;
}

static tenon_status run_load(tn_plugin *plugin) {
  tn_loading loading = {TENON_OK, {""}};
  tn_context context;
  tenon_context *ctx = tn_context_init(&context, plugin->runtime, plugin);
  context.loading = &loading;
  const tenon_status status = plugin->descriptor.load(ctx);
  plugin->state = ctx->plugin_state;
  plugin->needs_unload = status == TENON_OK;
  if (loading.status == TENON_OUT_OF_MEMORY) {
    return tn_no_memory();
  }
  if (status != TENON_OK) {
    return tn_finding_reject(plugin, TENON_FOUND_FAILED,
                             "The plugin would not start. See its reason, or ask its vendor.", "%s",
                             tn_context_reason(&context));
  }
  if (loading.status != TENON_OK) {
    tn_plugin_unload(plugin);
    return tn_finding_reject(plugin, TENON_FOUND_FAILED, ask_vendor, "%s", loading.reason.chars);
  }
  plugin->finding.outcome = TENON_FOUND_LOADED;
  return TENON_OK;
}

static tenon_status open_and_load(tn_plugin *plugin) {
  /* NOW finds a missing symbol here and not in mid-call. LOCAL keeps plugins' libraries apart. The
   * handle is never closed: a driver's threads and exit handlers may outlive any runtime. */
  void *library = dlopen(plugin->finding.path, RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    const char *reason = dlerror();
    return tn_finding_reject(plugin, TENON_FOUND_FAILED,
                             "Install what it needs (ldd shows that), or rebuild it here.", "%s",
                             reason ? reason : "dlopen gave no reason");
  }
  const tenon_plugin *(*entry)(void);
  *(void **)&entry = dlsym(library, TENON_PLUGIN_ENTRY_NAME);
  if (!entry) {
    dlerror();
    return tn_finding_reject(plugin, TENON_FOUND_FAILED,
                             "Define that function as <tenon/plugin.h> declares it.",
                             "it does not export " TENON_PLUGIN_ENTRY_NAME);
  }
  plugin->identity = entry();
  const tenon_status status = read_descriptor(plugin);
  if (status == TENON_INVALID_ARGUMENT) {
    return tn_finding_reject(plugin, TENON_FOUND_FAILED, ask_vendor, "%s", tenon_last_error());
  }
  TN_TRY(status);
  const tn_plugin *first = tn_plugin_named(plugin->runtime, tn_word_of(plugin->finding.name));
  if (first) {
    return tn_finding_reject(
        plugin, TENON_FOUND_SHADOWED, "To use this one, put it first in TENON_PLUGIN_PATH.",
        "the name %s is taken by %s", first->finding.name, first->finding.path);
  }
  return run_load(plugin);
}

tenon_status tn_plugin_load(tn_plugin *plugin) {
  /* A library linked with -ffast-math turns denormals off for the thread that loads it. */
  fenv_t mode;
  fegetenv(&mode);
  const tenon_status status = open_and_load(plugin);
  fesetenv(&mode);
  return status;
}

void tn_plugin_unload(tn_plugin *plugin) {
  if (plugin->needs_unload && plugin->descriptor.unload && !tn_backend_is_inherited(plugin)) {
    tn_context context;
    plugin->descriptor.unload(tn_context_init(&context, plugin->runtime, plugin));
  }
  plugin->needs_unload = false;
}
