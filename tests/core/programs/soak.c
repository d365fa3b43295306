/* A million calls with changing shapes, on three backends. The process must be no larger at the end
 * than after the first fifth, give or take what the pools may hold. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <tenon/tenon.h>

enum { CALLS = 1000000, CALLS_PER_ROUND = 4, CHAIN = 100000, SLACK_KIB = 2048 };

static long resident_kib(void) {
  char line[100] = "";
  char *second = line;
  FILE *file = fopen("/proc/self/statm", "r");
  if (file) {
    strtol(fgets(line, sizeof line, file) ? line : "", &second, 10);
    fclose(file);
  }
  return strtol(second, NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

static long heap_kib(void) {
  const struct mallinfo2 heap = mallinfo2();
  return (long)((heap.uordblks + heap.hblkhd) / 1024);
}

static int one_round(tenon_runtime *runtime, tenon_device *device, unsigned *seed) {
  const tenon_options options = {sizeof options, 0, device};
  const int64_t shape[] = {1 + rand_r(seed) % 9, rand_r(seed) % 200};
  tenon_tensor *t[4] = {NULL};
  tenon_list slices = {NULL, 0};
  const int failed =
      tenon_full(runtime, 2, shape, tenon_scalar_int(1), TENON_FLOAT32, &t[0], &options) ||
      tenon_cummin(runtime, t[0], 0, TENON_INT32, &t[1], &t[2], &options) ||
      tenon_stack_grad(runtime, t[1], 0, &slices, &options) ||
      tenon_stack(runtime, slices, 1, &t[3], &options);
  tenon_list_release(&slices);
  for (int i = 0; i < 4; i++) {
    tenon_tensor_release(t[i]);
  }
  return failed;
}

/* Each call reads the last one's result, and nobody waits, on a device that is slower than its
 * host. */
static int chain_grows(tenon_runtime *runtime) {
  tenon_options options = {sizeof options};
  tenon_tensor *last = NULL;
  int failed =
      tenon_device_get(runtime, "xpu_stub:1", &options.device) ||
      tenon_full(runtime, 1, (int64_t[]){40000}, tenon_scalar_int(3), TENON_INT32, &last, &options);
  const long start = heap_kib();
  long most = start;
  for (int call = 0; call < CHAIN && !failed; call++) {
    tenon_tensor *next = NULL;
    failed = tenon_flatten(runtime, last, 0, 0, &next, &options);
    tenon_tensor_release(last);
    last = next;
    most = call % 100 || heap_kib() < most ? most : heap_kib();
  }
  static int32_t values[40000];
  failed = failed || tenon_tensor_read(last, values, sizeof values) || values[39999] != 3;
  tenon_tensor_release(last);
  printf("a chain of %d calls: the heap grew by at most %ld KiB\n", CHAIN, most - start);
  return failed || most > start + SLACK_KIB;
}

int main(void) {
  static const char *const names[] = {"cpu", "custom_device", "xpu_stub"};
  setenv("TENON_FALLBACK", "silent", 1);
  setenv("TENON_POOL_LIMIT", "500000", 1);
  tenon_runtime *runtime = NULL;
  int failed = tenon_runtime_create(NULL, &runtime);
  unsigned seed = 1;
  long early[2] = {0, 0};
  for (int round = 0; round < CALLS / CALLS_PER_ROUND && !failed; round++) {
    tenon_device *device = NULL;
    failed = tenon_device_get(runtime, names[round % 8 ? round % 2 : 2], &device) ||
             one_round(runtime, device, &seed);
    if (round == CALLS / CALLS_PER_ROUND / 5) {
      early[0] = resident_kib();
      early[1] = heap_kib();
    }
  }
  if (failed) {
    fprintf(stderr, "%s\n", tenon_last_error());
  }
  const long late[] = {resident_kib(), heap_kib()};
  failed = failed || chain_grows(runtime);
  tenon_runtime_release(runtime);
  printf("after %d and %d calls: resident %ld and %ld KiB, heap %ld and %ld KiB\n", CALLS / 5,
         CALLS, early[0], late[0], early[1], late[1]);
  failed |= !early[0] || late[0] > early[0] + SLACK_KIB || late[1] > early[1] + SLACK_KIB / 4;
  printf("soak: %d passed, %d failed\n", !failed, !!failed);
  return !!failed;
}
