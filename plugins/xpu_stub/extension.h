/* What an xpu_stub device gives for get_extension(XPU_STUB_EXTENSION). The SDK is linked into the
 * plugin, so this is how a host makes a queue for tenon_stream_create to adopt, and how another
 * plugin launches device code of its own. A memory handle is an xpu_address. */
#ifndef XPU_STUB_EXTENSION_H
#define XPU_STUB_EXTENSION_H

#include "sdk/xpu.h"

#define XPU_STUB_EXTENSION "xpu_stub.sdk"

typedef struct xpu_stub_extension {
  uint32_t struct_size;
  uint32_t reserved;
  xpu_system *system;
  xpu_device *device;
  /* The queue behind a kernel's ctx->stream. */
  xpu_queue *(*queue_of)(void *stream);
  /* The SDK's functions of these names. */
  xpu_counters (*system_counters)(xpu_system *system);
  xpu_result (*queue_create)(xpu_device *device, xpu_queue **out_queue);
  xpu_result (*queue_synchronize)(xpu_queue *queue);
  void (*queue_destroy)(xpu_queue *queue);
  xpu_result (*launch)(xpu_queue *queue, xpu_kernel kernel, const void *parameters, size_t bytes);
  void *(*access)(xpu_device *device, xpu_address address, uint64_t bytes);
} xpu_stub_extension;

#endif
