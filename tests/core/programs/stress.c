/* Many threads on shared tensors, devices and pools. It is most telling under ThreadSanitizer,
 * which Criterion's runner does not survive, so it is a plain program. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <tenon/tenon.h>

enum { THREADS = 8, ROUNDS = 300, LENGTH = 512 };

static const char *const devices[] = {"cpu", "xpu_stub:0", "xpu_stub:1", "custom_device"};
static tenon_runtime *runtime;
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

/* Large enough for the CPU plugin's own threads, which all callers share. */
static const char *large_round(int level) {
  const int64_t count = 1 << 20;
  const tenon_options options = {sizeof options, 0, tenon_tensor_device(shared[0])};
  tenon_tensor *filled = NULL;
  void *data = NULL;
  const int failed =
      tenon_full(runtime, 1, &count, tenon_scalar_int(level), TENON_INT64, &filled, &options) ||
      tenon_tensor_data(filled, &data);
  const int wrong = !failed && ((int64_t *)data)[level * (count / ROUNDS)] != level;
  tenon_tensor_release(filled);
  return failed ? tenon_last_error() : wrong ? "a filled element is wrong" : NULL;
}

static void *work(void *number) {
  unsigned seed = (unsigned)(uintptr_t)number;
  const char *fault = NULL;
  for (int round = 0; round < ROUNDS && !fault; round++) {
    fault = round % 50 ? one_round(&seed) : large_round(round);
  }
  if (fault) {
    fprintf(stderr, "thread %u: %s\n", (unsigned)(uintptr_t)number, fault);
  }
  return fault ? number : NULL;
}

static tenon_status share_tensors(void) {
  float values[LENGTH];
  for (int i = 0; i < LENGTH; i++) {
    values[i] = (float)(i + 1);
  }
  tenon_status status = tenon_runtime_create(NULL, &runtime);
  for (int i = 0; i < 4 && !status; i++) {
    tenon_device *device;
    status = tenon_device_get(runtime, devices[i], &device) ||
             tenon_tensor_create(device, TENON_FLOAT32, 1, (int64_t[]){LENGTH}, &shared[i]) ||
             tenon_tensor_write(shared[i], values, sizeof values);
  }
  return status;
}

int main(void) {
  setenv("TENON_FALLBACK", "silent", 1);
  setenv("TENON_POOL_LIMIT", "20000", 1);
  setenv("TENON_BACKEND", "xpu_stub", 1);
  setenv("TENON_NUM_THREADS", "3", 1);
  if (share_tensors()) {
    fprintf(stderr, "%s\n", tenon_last_error());
    return 1;
  }
  pthread_t threads[THREADS];
  for (uintptr_t i = 0; i < THREADS; i++) {
    if (pthread_create(&threads[i], NULL, work, (void *)(i + 1)) != 0) {
      return 1;
    }
  }
  int failed = 0;
  for (int i = 0; i < THREADS; i++) {
    void *fault;
    pthread_join(threads[i], &fault);
    failed += fault != NULL;
  }
  tenon_runtime_release(runtime);
  for (int i = 0; i < 4; i++) {
    tenon_tensor_release(shared[i]);
  }
  printf("stress: %d passed, %d failed\n", THREADS - failed, failed);
  return failed != 0;
}
