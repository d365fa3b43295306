/* xpu_stub: a simulated discrete accelerator. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "stub.h"

static tenon_status load(tenon_context *ctx) {
  tenon_status status = stub_add_kernels(ctx);
  if (status != TENON_OK) {
    return status;
  }
  ctx->plugin_state = calloc(1, sizeof(stub_state));
  return ctx->plugin_state ? TENON_OK : tenon_fail(ctx, TENON_OUT_OF_MEMORY, "out of host memory");
}

/* Always after a leak, since that is a fault of the host. */
static void report(tenon_context *ctx, xpu_counters c) {
  uint64_t leaks = c.buffers + c.queues + c.events + c.devices;
  const char *wanted = ctx->host->setting(ctx, "XPU_STUB_REPORT");
  if (leaks == 0 && (!wanted || !*wanted || strcmp(wanted, "0") == 0)) {
    return;
  }
  char text[320];
  snprintf(text, sizeof text,
           "report: calls=%" PRIu64 " mallocs=%" PRIu64 " launches=%" PRIu64 " copies=%" PRIu64
           " faults=%" PRIu64 " leaks=%" PRIu64 " (%" PRIu64 " buffers, %" PRIu64
           " queues, %" PRIu64 " events, %" PRIu64 " devices)",
           c.steps[XPU_STEP_CALL], c.steps[XPU_STEP_MALLOC], c.steps[XPU_STEP_LAUNCH],
           c.steps[XPU_STEP_COPY], c.faults, leaks, c.buffers, c.queues, c.events, c.devices);
  ctx->host->log(ctx, TENON_LOG_WARNING, text);
}

static void unload(tenon_context *ctx) {
  stub_state *state = ctx->plugin_state;
  if (state->system) {
    report(ctx, xpu_system_counters(state->system));
    xpu_system_destroy(state->system);
  }
  free(state);
}

const tenon_plugin *tenon_plugin_entry(void) {
  static const tenon_plugin plugin = {
      .struct_size = sizeof plugin,
      .abi_major = TENON_ABI_MAJOR,
      .abi_minor = TENON_ABI_MINOR,
      .name = "xpu_stub",
      .vendor = "Tenon",
      .version = "1.1.0",
      .device_class = TENON_CLASS_XPU,
      .driver = &stub_driver,
      .load = load,
      .unload = unload,
  };
  return &plugin;
}
