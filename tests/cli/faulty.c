/* A backend that goes wrong in the way that the macro FAULT names. All its text is hostile. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <tenon/plugin.h>

#ifndef FAULT
#define FAULT ""
#endif
#define IS(name) (strcmp(FAULT, name) == 0)
#define HOSTILE "\033[2J\"<b>\\\r\nforged\xff\xc2\x9b%n"

#ifdef NEEDS_SDK
int faulty_sdk_start(void);
#endif

static void misbehave(const char *stage) {
  size_t length = strlen(stage);
  const char *how = strncmp(FAULT, stage, length) == 0 ? strchr(FAULT, ' ') : NULL;
  if (how && strcmp(how, " crashes") == 0) {
    raise(SIGSEGV);
  }
  if (how && strcmp(how, " exits") == 0) {
    exit(0);
  }
  while (how && strcmp(how, " hangs") == 0) {
    signal(SIGALRM, SIG_IGN); /* the time limit must not depend on the driver */
    pause();
  }
  printf("chatter from the %s\n", stage);
}

static tenon_status refuse(tenon_context *ctx) {
  return tenon_fail(ctx, TENON_UNAVAILABLE, "%s", HOSTILE);
}

static tenon_status count_devices(tenon_context *ctx, int32_t *out_count) {
  misbehave("driver");
#ifdef NEEDS_SDK
  faulty_sdk_start();
#endif
  *out_count = 1;
  return IS("driver refuses") ? refuse(ctx) : TENON_OK;
}

static tenon_status describe_device(tenon_context *ctx, tenon_device_info *info) {
  (void)ctx;
  snprintf(info->name, sizeof info->name, "%s", HOSTILE);
  memset(info->detail, 'd', sizeof info->detail);
  return TENON_OK;
}

static tenon_status open_device(tenon_context *ctx) {
  return IS("device refuses") ? refuse(ctx) : TENON_OK;
}

static tenon_status allocate(tenon_context *ctx, uint64_t bytes, void **out_handle) {
  (void)bytes, (void)out_handle;
  ctx->host->log(ctx, TENON_LOG_WARNING, HOSTILE);
  return refuse(ctx);
}

static void deallocate(tenon_context *ctx, void *handle, uint64_t bytes) {
  (void)ctx, (void)handle, (void)bytes;
}

static tenon_status copy_in(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes) {
  (void)to, (void)from, (void)bytes;
  return refuse(ctx);
}

static tenon_status copy_out(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes) {
  (void)to, (void)from, (void)bytes;
  return refuse(ctx);
}

static tenon_status kernel(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  (void)in, (void)out;
  return refuse(ctx);
}

static tenon_status infer(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  (void)in, (void)out;
  return refuse(ctx);
}

static tenon_status load(tenon_context *ctx) {
  static const tenon_param type = {sizeof type, TENON_KIND_DTYPE, "dtype", HOSTILE,
                                   TENON_PARAM_KEY};
  static const tenon_param label = {sizeof label, TENON_KIND_STRING, "label",
                                    .default_text = HOSTILE};
  static const tenon_param out = {sizeof out, TENON_KIND_TENSOR, "out", HOSTILE};
  static const tenon_param *const arguments[] = {&type, &label}, *const outputs[] = {&out};
  static const tenon_schema schema = {sizeof schema, 0,       "odd", HOSTILE, NULL,
                                      arguments,     outputs, 2,     1};
  static const tenon_op_definition odd = {sizeof odd, 0, &schema, infer};
  misbehave("load");
  ctx->host->define_op(ctx, &odd);
  tenon_add_kernel(ctx, "full", "float32", kernel);
  tenon_add_kernel(ctx, "op_of_the_future", "float32", kernel);
  return IS("load refuses") ? refuse(ctx) : TENON_OK;
}

const tenon_plugin *tenon_plugin_entry(void) {
  static const tenon_driver driver = {sizeof driver,   0,        count_devices,
                                      describe_device, allocate, deallocate,
                                      copy_in,         copy_out, open_device};
  static tenon_plugin plugin = {sizeof plugin, .vendor = HOSTILE, .version = HOSTILE,
                                .driver = &driver, .load = load};
  plugin.abi_major = IS("future ABI") ? TENON_ABI_MAJOR + 1 : TENON_ABI_MAJOR;
  plugin.name = IS("hostile name") ? HOSTILE : "faulty";
  return &plugin;
}
