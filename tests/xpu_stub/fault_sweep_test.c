/* Fails each step that a job asks of the SDK, one at a time. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "fixture.h"

enum {
  X,
  PADDED,
  GRADIENT,
  MOVED,
  CIRCULAR,
  FLAT,
  PEAK,
  WHERE,
  FILLED,
  STACKED,
  REVERSED,
  COMPACT,
  UNREAD,
  TENSOR_COUNT
};

typedef struct job {
  tenon_runtime *runtime;
  tenon_tensor *t[TENSOR_COUNT];
  tenon_list slices;
  tenon_selected_rows *rows;
  tenon_options second_stream;
} job;

#define TRY(call)                                                                                  \
  if ((call) != TENON_OK) {                                                                        \
    return false;                                                                                  \
  }

/* A read may fail, but may never give wrong data. */
static bool holds(tenon_tensor *tensor, float a, float b, float c) {
  float values[3];
  TRY(tenon_tensor_read(tensor, values, sizeof values))
  cr_assert(values[0] == a && values[1] == b && values[2] == c, "read %g, %g, %g", values[0],
            values[1], values[2]);
  return true;
}

/* Covers uploads, scratch, two streams, two devices, both causes of fallback, strided tensors, and
 * work that is still queued at shutdown. */
static bool run_steps(job *j) {
  tenon_runtime *runtime = j->runtime;
  tenon_tensor **t = j->t;
  tenon_device *first = NULL, *second = NULL;
  const int64_t pads[6] = {1, 1}, shift[6] = {1, -1}, three = 3;
  const tenon_scalar zero = tenon_scalar_int(0), nine = tenon_scalar_int(9);
  TRY(tenon_device_get(runtime, "xpu_stub:0", &first))
  TRY(tenon_device_get(runtime, "xpu_stub:1", &second))
  TRY(tenon_stream_create(first, NULL, &j->second_stream.stream))

  TRY(tenon_tensor_from_host(runtime, TENON_FLOAT32, 5, (int64_t[]){1, 1, 1, 1, 3},
                             (float[]){3, 1, 2}, &t[X]))
  TRY(tenon_pad3d(runtime, t[X], pads, TENON_PAD_REPLICATE, zero, TENON_NCDHW, &t[PADDED], NULL))
  TRY(tenon_pad3d_grad(runtime, t[X], t[PADDED], pads, TENON_PAD_REPLICATE, TENON_NCDHW,
                       &t[GRADIENT], &j->second_stream))
  TRY(tenon_tensor_to(t[GRADIENT], second, &t[MOVED]))
  TRY(tenon_pad3d(runtime, t[MOVED], shift, TENON_PAD_CIRCULAR, zero, TENON_NCDHW, &t[CIRCULAR],
                  NULL))
  TRY(tenon_flatten(runtime, t[CIRCULAR], 0, -1, &t[FLAT], NULL))
  TRY(tenon_cummax(runtime, t[FLAT], 0, TENON_INT64, &t[PEAK], &t[WHERE], NULL))
  TRY(tenon_tensor_create(first, TENON_FLOAT32, 1, &three, &t[FILLED]))
  TRY(tenon_full(runtime, 1, &three, nine, TENON_FLOAT32, &t[FILLED], &j->second_stream))
  TRY(tenon_tensor_create(first, TENON_FLOAT32, 1, &three, &t[COMPACT]))
  TRY(tenon_tensor_view(t[PEAK], 2, 1, &three, (int64_t[]){-1}, &t[REVERSED]))
  TRY(tenon_tensor_copy(t[COMPACT], t[REVERSED]))
  TRY(tenon_stack(runtime, (tenon_list){(tenon_tensor *[]){t[FILLED], t[COMPACT]}, 2}, 1,
                  &t[STACKED], NULL))
  TRY(tenon_stack_grad(runtime, t[STACKED], 1, &j->slices, &j->second_stream))
  TRY(tenon_full_sr(runtime, 1, &three, nine, TENON_FLOAT32, &j->rows, NULL))
  TRY(tenon_tensor_write(t[FILLED], (float[]){5, 6, 7}, 3 * sizeof(float)))
  TRY(tenon_tensor_copy(t[COMPACT], t[FILLED]))
  if (!holds(j->slices.items[0], 9, 9, 9) || !holds(j->slices.items[1], 6, 6, 4) ||
      !holds(tenon_selected_rows_value(j->rows), 9, 9, 9) || !holds(t[COMPACT], 5, 6, 7)) {
    return false;
  }
  TRY(tenon_runtime_wait(runtime))
  TRY(tenon_full(runtime, 1, &three, nine, TENON_FLOAT32, &t[UNREAD], NULL))
  return true;
}

static bool run_job(tenon_runtime *runtime, char error[512]) {
  job j = {.runtime = runtime, .second_stream.struct_size = sizeof(tenon_options)};
  bool ok = run_steps(&j);
  snprintf(error, 512, "%s", ok ? "" : tenon_last_error());
  for (int i = 0; i < TENSOR_COUNT; i++) {
    tenon_tensor_release(j.t[i]);
  }
  tenon_list_release(&j.slices);
  tenon_selected_rows_release(j.rows);
  tenon_stream_release(j.second_stream.stream);
  return ok;
}

static void assert_cpu_works(tenon_runtime *runtime) {
  tenon_options options = {.struct_size = sizeof options};
  tenon_tensor *tensor = NULL;
  OK(tenon_device_get(runtime, "cpu", &options.device));
  OK(tenon_full(runtime, 1, (int64_t[]){3}, tenon_scalar_int(1), TENON_FLOAT32, &tensor, &options));
  cr_assert(holds(tensor, 1, 1, 1));
  tenon_tensor_release(tensor);
}

/* Present in a build with AddressSanitizer. The plugin's report covers the device's side. */
__attribute__((weak)) int __lsan_do_recoverable_leak_check(void);

/* The pool answers a failed allocation by trying again, so only then may a fault pass unseen. */
static void sweep(const char *kind, bool may_be_absorbed) {
  int returned = 0, logged = 0, absorbed = 0;
  for (int n = 1;; n++) {
    char fault[32], error[512];
    fixture r;
    snprintf(fault, sizeof fault, "%s:%d", kind, n);
    fixture_start(&r, "XPU_STUB_FAULT", fault);
    bool failed = !run_job(r.runtime, error);
    if (failed) {
      cr_assert_not_null(strstr(error, "XPU_ERROR"), "%s: %s", fault, error);
      assert_cpu_works(r.runtime);
      /* Each stream that the fault reached reports it once. */
      tenon_runtime_wait(r.runtime);
      int32_t devices = 0;
      /* A driver is started only once, so a failure of that is final. */
      if (tenon_backend_count_devices(r.runtime, "xpu_stub", &devices) == TENON_OK) {
        cr_expect(run_job(r.runtime, error), "after %s: %s", fault, error);
      }
    }
    fixture_stop(&r);
    if (fixture_count(&r, "faults") == 0) {
      cr_assert_not(failed, "%s", error);
      break;
    }
    cr_expect(failed || r.logged_errors || may_be_absorbed, "%s was never reported", fault);
    *(failed ? &returned : r.logged_errors ? &logged : &absorbed) += 1;
  }
  printf("xpu_stub %s faults: %d (%d returned, %d logged where no call could fail, %d absorbed)\n",
         kind, returned + logged + absorbed, returned, logged, absorbed);
  cr_assert(!__lsan_do_recoverable_leak_check || __lsan_do_recoverable_leak_check() == 0);
  cr_assert_geq(returned + absorbed, 5);
}

Test(fault_sweep, each_failed_call_is_reported_and_leaks_nothing) { sweep("call", false); }
Test(fault_sweep, each_failed_kernel_is_reported_and_leaks_nothing) { sweep("launch", false); }
Test(fault_sweep, each_failed_copy_is_reported_and_leaks_nothing) { sweep("copy", false); }
Test(fault_sweep, each_failed_allocation_is_retried_or_reported) { sweep("malloc", true); }
