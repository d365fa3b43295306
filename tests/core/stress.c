/* Many threads on shared tensors, devices and pools. It is most telling under ThreadSanitizer. */
#include "harness.h"

#include <pthread.h>

SUITE(stress);

enum { THREADS = 8, ROUNDS = 300, LENGTH = 512 };

static const char *const devices[] = {"cpu", "xpu_stub:0", "xpu_stub:1", "custom_device"};
static tenon_tensor *shared[4];

/* Stacks a slice of a shared tensor with a constant, scans the result, and checks every element. */
static const char *one_round(unsigned *seed) {
  const int which = rand_r(seed) % 4;
  const int64_t count = 1 + rand_r(seed) % LENGTH;
  const int level = rand_r(seed) % LENGTH;
  tenon_options options = {sizeof options, 0, tenon_tensor_device(shared[which])};
  tenon_tensor *made[6] = {NULL};
  tenon_device *other = NULL;
  float got[2 * LENGTH];
  const int failed =
      (rand_r(seed) % 2 && tenon_stream_create(options.device, NULL, &options.stream)) ||
      tenon_tensor_view(shared[which], 0, 1, &count, NULL, &made[0]) ||
      tenon_full(runtime, 1, &count, tenon_scalar_int(level), TENON_FLOAT32, &made[1], &options) ||
      tenon_stack(runtime, (tenon_list){made, 2}, 0, &made[2], &options) ||
      tenon_cummax(runtime, made[2], 0, TENON_INT32, &made[3], &made[4], &options) ||
      tenon_device_get(runtime, devices[rand_r(seed) % 4], &other) ||
      tenon_tensor_to(made[3], other, &made[5]) ||
      tenon_tensor_read(made[5], got, 2 * (size_t)count * sizeof(float)) ||
      (level % 8 == 0 && tenon_runtime_wait(runtime)) ||
      tenon_runtime_set(runtime, "TENON_DENY_KERNELS", level % 2 ? "stack" : NULL);
  for (int i = 0; i < 6; i++) {
    tenon_tensor_release(made[i]);
  }
  tenon_stream_release(options.stream);
  if (failed) {
    return tenon_last_error();
  }
  if (level % 16 == 0) {
    tenon_device_trim(other);
  }
  for (int i = 0; i < count; i++) {
    if (got[i] != (float)(i + 1) || got[count + i] != (float)(level > i ? level : i + 1)) {
      return "an element is wrong";
    }
  }
  return NULL;
}

static void *work(void *number) {
  unsigned seed = (unsigned)(uintptr_t)number;
  const char *fault = NULL;
  for (int round = 0; round < ROUNDS && !fault; round++) {
    fault = one_round(&seed);
  }
  return fault ? strdup(fault) : NULL;
}

Test(stress, threads_share_tensors_backends_and_the_pool) {
  START("TENON_FALLBACK", "silent", "TENON_POOL_LIMIT", "20000", "TENON_BACKEND", "xpu_stub");
  for (int i = 0; i < 4; i++) {
    shared[i] = counting(devices[i], SHAPE(LENGTH));
  }
  pthread_t threads[THREADS];
  for (uintptr_t i = 0; i < THREADS; i++) {
    cr_assert_eq(pthread_create(&threads[i], NULL, work, (void *)(i + 1)), 0);
  }
  for (int i = 0; i < THREADS; i++) {
    void *fault;
    pthread_join(threads[i], &fault);
    cr_expect_null(fault, "thread %d: %s", i, (char *)fault);
  }
  cr_assert_gt(tenon_fallback_total(runtime), 0);
}
