/* An optional extension through which the conformance kit checks how a device with streams reports
 * a failure of queued work. No other host uses it. */
#ifndef TENON_EXT_FAULT_H
#define TENON_EXT_FAULT_H

#include "plugin.h"

#define TENON_FAULT_EXTENSION "tenon.fault"

typedef struct tenon_fault_extension {
  uint32_t struct_size;
  uint32_t reserved;
  /* Queues on ctx->stream some work that touches no memory and fails when it runs. It is called as
   * a driver slot is. */
  tenon_status (*queue_failure)(tenon_context *ctx);
} tenon_fault_extension;
TENON_ASSERT_SIZE(tenon_fault_extension, 16);

#endif
