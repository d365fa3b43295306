#include "testbed.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tenon/ext_opencl.h>

#include "common/clock.h"

void *host_buffer(size_t bytes) {
  enum { HUGE_PAGE = 2 << 20 };
  void *memory = NULL;
  if (posix_memalign(&memory, HUGE_PAGE, bytes + 1) != 0) {
    return NULL;
  }
  madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

/* The CPU backend describes itself as "ISA, N threads". */
static int threads_of(const tenon_device *device) {
  const char *comma = strchr(tenon_device_describe(device)->detail, ',');
  const long threads = comma ? strtol(comma + 1, NULL, 10) : 1;
  return threads > 1 ? (int)threads : 1;
}

bool testbed_open(testbed *s, const char *backend, const char *threads, problem *why) {
  *s = (testbed){0};
  tenon_config *config = NULL;
  const bool failed = tenon_config_create(&config) ||
                      (backend && tenon_config_set(config, "TENON_BACKEND", backend)) ||
                      (threads && tenon_config_set(config, "TENON_NUM_THREADS", threads)) ||
                      tenon_runtime_create(config, &s->runtime) ||
                      tenon_device_get(s->runtime, NULL, &s->device);
  tenon_config_destroy(config);
  if (failed) {
    return PROBLEM(why, "%s", tenon_last_error());
  }
  const void *opencl = tenon_device_extension(s->device, TENON_OPENCL_EXTENSION);
  if (opencl) {
    s->limit = ceiling_on_opencl(opencl, why);
  } else if (strcmp(tenon_device_backend(s->device)->name, "cpu") == 0) {
    s->limit = ceiling_on_host(s->device, threads_of(s->device), why);
  } else {
    s->limit = ceiling_on_driver(s->device, why);
  }
  return s->limit != NULL;
}

void testbed_close(testbed *s) {
  if (s->limit) {
    s->limit->close(s->limit);
  }
  tenon_runtime_release(s->runtime);
  free(s->noise);
}

bool testbed_time_dispatch(testbed *s, int calls, double *out_seconds, problem *why) {
  static const float values[4] = {1, 2, 3, 4};
  static const int64_t square[] = {2, 2};
  float copied[4] = {0};
  tenon_tensor *x = NULL;
  tenon_tensor *out_grad = NULL;
  tenon_tensor *x_grad = NULL;
  bool failed = tenon_tensor_shape_only(TENON_FLOAT32, 2, square, &x) ||
                tenon_tensor_create(s->device, TENON_FLOAT32, 1, &(int64_t){4}, &out_grad) ||
                tenon_tensor_create(s->device, TENON_FLOAT32, 2, square, &x_grad) ||
                tenon_tensor_write(out_grad, values, sizeof values) ||
                tenon_tensor_write(x_grad, copied, sizeof copied);
  const double start = tn_seconds();
  for (int i = 0; i < calls && !failed; i++) {
    failed = tenon_flatten_grad(s->runtime, x, out_grad, &x_grad, NULL);
  }
  failed = failed || tenon_device_wait(s->device);
  *out_seconds = (tn_seconds() - start) / calls;
  failed = failed || tenon_tensor_read(x_grad, copied, sizeof copied);
  tenon_tensor_release(x);
  tenon_tensor_release(out_grad);
  tenon_tensor_release(x_grad);
  if (failed) {
    return PROBLEM(why, "%s", tenon_last_error());
  }
  for (int i = 0; i < 4; i++) {
    if (copied[i] != values[i]) {
      return PROBLEM(why, "element %d of a 4-element flatten_grad is wrong", i);
    }
  }
  return true;
}
