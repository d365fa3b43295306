/* A library that is loaded before Paddle, and so comes first when Paddle's libraries look up their
 * own functions. It tells the adapter of two things that Paddle does without asking a plugin: it
 * falls back to its CPU, and it sums sparse gradients with the CPU's code, which crashes on a
 * device's memory. It links nothing of Paddle's, and Paddle's objects pass through it unread. */
#ifndef TENON_ADAPTERS_PADDLE_PRELOAD_H
#define TENON_ADAPTERS_PADDLE_PRELOAD_H

#include <stdbool.h>
#include <tenon/tenon.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tenon_paddle_link {
  /* Set before Paddle is imported. */
  tenon_runtime *runtime;
  tenon_device *device;
  /* Set by the adapter, which describes the functions. Each may throw. */
  const char *refusal; /* why it did not start, or NULL */
  void (*lacks_kernel)(const void *name, const void *key);
  bool (*merges_rows)(const void *parts, void *out);
  bool (*adds_rows)(const void *rows, const void *dense, void *out);
} tenon_paddle_link;

TENON_API extern tenon_paddle_link tenon_paddle;

/* Returns NULL, or why not. */
TENON_API const char *tenon_paddle_prepare(tenon_runtime *runtime, const char *device);
/* Likewise, once Paddle is imported and has run an op. */
TENON_API const char *tenon_paddle_verify(void);

#ifdef __cplusplus
}
#endif

#endif
