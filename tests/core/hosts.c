/* What a framework's adapter needs of the core. */
#include <math.h>

#include "harness.h"

SUITE(hosts);

static tenon_status view_as(tenon_tensor *base, int64_t bytes, tenon_dtype dtype, int64_t count,
                            tenon_tensor **out) {
  return tenon_tensor_view_as(base, bytes, dtype, 1, &count, NULL, out);
}

Test(hosts, an_untyped_block_is_viewed_in_any_dtype) {
  START("TENON_BACKEND", "xpu_stub");
  tenon_tensor **block = fresh();
  tenon_tensor **floats = fresh();
  tenon_tensor **bits = fresh();
  OK(tenon_tensor_create(device(NULL), TENON_UINT8, SHAPE(16), block));
  OK(view_as(*block, 8, TENON_FLOAT32, 2, floats));
  OK(tenon_tensor_write(*floats, (float[]){1, -2}, 8));
  OK(view_as(*floats, 4, TENON_UINT32, 1, bits));
  HOLDS(*bits, uint32_t, 0xc0000000);
  FAILS(view_as(*block, 12, TENON_FLOAT32, 2, fresh()), TENON_INVALID_ARGUMENT, "leaves its");
  FAILS(view_as(*block, 2, TENON_FLOAT32, 2, fresh()), TENON_INVALID_ARGUMENT, "multiple of 4");
}

Test(hosts, a_frameworks_fallback_is_counted_announced_once_and_forbidden_by_the_policy) {
  START("TENON_BACKEND", "xpu_stub");
  char name[] = "aten::fft";
  OK(tenon_fallback_report(device(NULL), name, TENON_FLOAT32, "no such op"));
  OK(tenon_fallback_report(device(NULL), "aten::fft", TENON_FLOAT32, "no such op"));
  name[0] = 'x';
  cr_assert_str_eq(warnings, "aten::fft (float32) falls back to cpu: no such op\n");
  OK(tenon_runtime_set(runtime, "TENON_FALLBACK", "error"));
  FAILS(tenon_fallback_report(device(NULL), "Loop", 0, "no such op"), TENON_UNSUPPORTED,
        "Loop: cannot run on xpu_stub:0: no such op");
  tenon_fallback record = {.struct_size = sizeof record};
  cr_assert(tenon_fallback_at(runtime, 0, &record));
  cr_assert_str_eq(record.op, "aten::fft");
  cr_assert_eq(tenon_fallback_total(runtime), 2);
}

Test(hosts, events_time_their_work) {
  START("TENON_BACKEND", "xpu_stub", "XPU_STUB_DELAY", "20000");
  tenon_stream *own = tenon_device_stream(device(NULL));
  tenon_event *before;
  tenon_event *after;
  OK(tenon_event_record(own, &before));
  OK(tenon_full(runtime, SHAPE(2), tenon_scalar_int(1), TENON_FLOAT32, fresh(), NULL));
  OK(tenon_event_record(own, &after));
  double seconds = 0;
  OK(tenon_event_elapsed(before, after, &seconds));
  cr_assert_geq(seconds, 0.02);
  FAILS(tenon_event_elapsed(after, before, &seconds), TENON_INVALID_ARGUMENT, "after to");
  FAILS(tenon_event_wait_for(after, NAN), TENON_INVALID_ARGUMENT, "0 or more");
  tenon_stream_release(own);
  tenon_event_release(before);
  tenon_event_release(after);
}

Test(hosts, host_memory_comes_from_the_driver_or_the_heap) {
  START("TENON_BACKEND", "xpu_stub");
  const char *names[] = {"xpu_stub", "cpu"};
  for (size_t i = 0; i < 2; i++) {
    void *address;
    OK(tenon_device_allocate_host(device(names[i]), 8, &address));
    OK(tenon_tensor_read(counting(names[i], SHAPE(2)), address, 8));
    cr_assert_eq(((float *)address)[1], 2);
    tenon_device_free_host(device(names[i]), address, 8);
  }
}
