/* Each thread's last error. A pthread key holds it: _Thread_local would link the dynamic loader,
 * which aborts when it cannot allocate a thread's block. */
#ifndef TENON_CORE_BASE_ERROR_H
#define TENON_CORE_BASE_ERROR_H

#include "base/macros.h"

/* Room for a device compiler's log. */
#define TN_MESSAGE_BYTES 8192

/* Sets this thread's message. An argument may be tenon_last_error(), to add to it. */
TN_PRINTF(1) __attribute__((cold)) void tn_set_error(const char *format, ...);

/* Macros, so that static analysis sees which status comes back. */
#define tn_fail(status, ...) (tn_set_error(__VA_ARGS__), (status))
#define tn_invalid(...) tn_fail(TENON_INVALID_ARGUMENT, __VA_ARGS__)
#define tn_no_memory() tn_fail(TENON_OUT_OF_MEMORY, "out of host memory")

#define TN_REQUIRE(pointer)                                                                        \
  do {                                                                                             \
    if (!(pointer)) {                                                                              \
      return tn_invalid("%s: %s is NULL, but it is required", __func__, #pointer);                 \
    }                                                                                              \
  } while (0)

#endif
