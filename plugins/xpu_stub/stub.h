/* What the files of the plugin share. The plugin adapts the SDK in sdk/ to Tenon's ABI. */
#ifndef XPU_STUB_H
#define XPU_STUB_H

#include <tenon/ops.h>

#include "sdk/xpu.h"

/* Behind ctx->plugin_state. */
typedef struct stub_state {
  xpu_system *system; /* NULL until the driver starts */
} stub_state;

extern const tenon_driver stub_driver;

tenon_status stub_add_kernels(tenon_context *ctx);
/* Reads XPU_STUB_MEMORY, XPU_STUB_DELAY, XPU_STUB_BATCH and XPU_STUB_FAULT. */
tenon_status stub_read_settings(tenon_context *ctx, xpu_simulation *out_simulation);

/* Turns the result of the SDK's function `call` into a status and a message. */
tenon_status stub_check(tenon_context *ctx, const char *call, xpu_result result);
#define STUB_CALL(ctx, call, ...) stub_check(ctx, #call, call(__VA_ARGS__))

xpu_queue *stub_queue(void *stream);
/* The queue of ctx->stream, ready to label what it is given with the number of this work. */
xpu_queue *stub_work_queue(const tenon_context *ctx);

static inline xpu_address stub_address(tenon_memory memory) {
  return (xpu_address)(uintptr_t)memory.handle + memory.offset;
}

#endif
