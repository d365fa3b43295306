/* What the core keeps behind the tenon_context of each call into a plugin. */
#ifndef TENON_CORE_LOADER_CONTEXT_H
#define TENON_CORE_LOADER_CONTEXT_H

#include "base/error.h"
#include "loader/plugin.h"

typedef struct tn_context {
  tenon_context shown;
  tenon_runtime *runtime;
  tn_plugin *plugin;
  tn_arena *arena;            /* where host scratch is allowed */
  struct tn_loading *loading; /* in `load` */
  tenon_device *opening;      /* in `open_device` */
  struct tn_call *launching;  /* in a kernel */
  tenon_device *device;
  const char *device_name;
  tenon_stream *stream;
  char message[TN_MESSAGE_BYTES];
} tn_context;

static inline tenon_context *tn_context_init(tn_context *context, tenon_runtime *runtime,
                                             tn_plugin *plugin) {
  context->shown = (tenon_context){.struct_size = sizeof context->shown,
                                   .host = runtime->host,
                                   .plugin_state = plugin ? plugin->state : NULL,
                                   .message = context->message,
                                   .message_capacity = sizeof context->message};
  context->runtime = runtime;
  context->plugin = plugin;
  context->arena = NULL;
  context->loading = NULL;
  context->opening = NULL;
  context->launching = NULL;
  context->device = NULL;
  context->device_name = NULL;
  context->stream = NULL;
  context->message[0] = '\0';
  return &context->shown;
}

/* The plugin's reason for a failure, safe to print even if it wrote none. */
const char *tn_context_reason(tn_context *context);
/* Gives a service's failure, if it is one, to the plugin that called it. */
tenon_status tn_context_relay(tenon_context *ctx, tenon_status status);

/* A plugin's failure as a status that its version of the ABI defines. */
static inline tenon_status tn_known_failure(const tn_context *context, tenon_status status) {
  const bool knows_lost = context->plugin && context->plugin->finding.abi_minor > 0;
  const tenon_status last = knows_lost ? TENON_DEVICE_LOST : TENON_DEVICE_ERROR;
  return status > TENON_OK && status <= last ? status : TENON_DEVICE_ERROR;
}

#endif
