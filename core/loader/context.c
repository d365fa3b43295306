#include "loader/context.h"

const char *tn_context_reason(tn_context *context) {
  context->message[sizeof context->message - 1] = '\0';
  return context->message[0] ? context->message : "the plugin failed and gave no reason";
}

tenon_status tn_context_relay(tenon_context *ctx, tenon_status status) {
  if (status == TENON_OK) {
    return TENON_OK;
  }
  /* The device's name will be put in front again when the plugin's own failure is reported. */
  const char *device = ((tn_context *)ctx)->device_name;
  const char *message = tenon_last_error();
  const size_t length = device ? strlen(device) : 0;
  if (length && strncmp(message, device, length) == 0 && message[length] == ':') {
    message += length + 2;
  }
  return tenon_fail(ctx, status, "%s", message);
}
