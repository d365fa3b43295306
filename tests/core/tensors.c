/* Tensors, views, copies between devices, and the pool. */
#include "harness.h"

#include <sys/resource.h>
#include <unistd.h>

#include "tests/sanitized.h"

SUITE(tensors);

static const char *const devices[] = {"cpu", "xpu_stub:0", "xpu_stub:1", "custom_device"};
enum { DEVICES = sizeof devices / sizeof devices[0] };

Test(tensors, strided_copies_work_between_any_two_devices) {
  START(NULL);
  for (int from = 0; from < DEVICES; from++) {
    for (int to = 0; to < DEVICES; to++) {
      tenon_tensor *source = counting(devices[from], SHAPE(2, 3));
      tenon_tensor *target = counting(devices[to], SHAPE(3, 3));
      OK(tenon_tensor_copy(view_of(target, 1, SHAPE(3, 2), INTS(3, 1).items),
                           view_of(source, 2, SHAPE(3, 2), INTS(-1, 3).items)));
      HOLDS(target, float, 1, 3, 6, 4, 2, 5, 7, 1, 4);
      tenon_tensor **moved = fresh();
      OK(tenon_tensor_to(source, device(devices[to]), moved));
      cr_assert_eq(tenon_tensor_device(*moved), device(devices[to]));
      HOLDS(*moved, float, 1, 2, 3, 4, 5, 6);
    }
  }
}

Test(tensors, overlapping_copies_and_empty_tensors_work_on_every_device) {
  START(NULL);
  for (int i = 0; i < DEVICES; i++) {
    tenon_tensor *line = counting(devices[i], SHAPE(5));
    OK(tenon_tensor_copy(view_of(line, 1, SHAPE(4), NULL), view_of(line, 0, SHAPE(4), NULL)));
    HOLDS(line, float, 1, 1, 2, 3, 4);
    tenon_tensor **out = fresh();
    OK(tenon_flatten(runtime, counting(devices[i], SHAPE(3, 0)), 0, -1, out, NULL));
    HAS_SHAPE(*out, 0);
    OK(tenon_tensor_read(*out, NULL, 0));
  }
  cr_assert_eq(tenon_fallback_total(runtime), 0);
}

Test(tensors, a_large_permuted_view_reads_in_row_major_order) {
  START(NULL);
  enum { A = 3, B = 70, C = 131 };
  static float got[C][B][A];
  OK(tenon_tensor_read(
      view_of(counting("cpu", SHAPE(A, B, C)), 0, SHAPE(C, B, A), INTS(1, C, B * C).items), got,
      sizeof got));
  int wrong = 0;
  for (int i = 0; i < A * B * C; i++) {
    const int a = i / (B * C);
    const int b = i / C % B;
    wrong += got[i % C][b][a] != (float)(i + 1);
  }
  cr_assert_eq(wrong, 0);
}

Test(tensors, shapes_and_views_are_checked_without_overflow) {
  START(NULL);
  tenon_device *cpu = device("cpu");
  tenon_tensor *base = counting("cpu", SHAPE(4));
  tenon_tensor *out = NULL;
  FAILS(tenon_tensor_create(cpu, TENON_INT8, SHAPE(2, -1), &out), TENON_INVALID_ARGUMENT,
        "[2, -1]");
  FAILS(tenon_tensor_create(cpu, TENON_INT16, SHAPE(0, 1LL << 31, 1LL << 31), &out),
        TENON_INVALID_ARGUMENT, "overflows");
  FAILS(tenon_tensor_create(cpu, TENON_INT8, SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1, 1), &out),
        TENON_INVALID_ARGUMENT, "rank 10");
  FAILS(tenon_tensor_create(cpu, TENON_DTYPE(1, 24, 1), SHAPE(1), &out), TENON_INVALID_ARGUMENT,
        "24 bits");
  FAILS(tenon_tensor_create(cpu, TENON_INT8, SHAPE(1LL << 62), &out), TENON_OUT_OF_MEMORY,
        "4611686018427387904");
  FAILS(tenon_tensor_view(base, 1, SHAPE(4), NULL, &out), TENON_INVALID_ARGUMENT,
        "leaves its storage");
  FAILS(tenon_tensor_view(base, 0, SHAPE(2), INTS(-1).items, &out), TENON_INVALID_ARGUMENT,
        "leaves");
  FAILS(tenon_tensor_view(base, INT64_MAX, SHAPE(1), NULL, &out), TENON_INVALID_ARGUMENT, "leaves");
  FAILS(tenon_tensor_view(base, 0, SHAPE(3), INTS(INT64_MIN).items, &out), TENON_INVALID_ARGUMENT,
        "2^63");
  FAILS(tenon_tensor_read(base, &out, 3), TENON_INVALID_ARGUMENT, "bytes is 3");
  cr_assert_null(out);
}

static void count_release(void *count) { ++*(int *)count; }

Test(tensors, a_wrapped_buffer_is_used_in_place_and_released_once) {
  START(NULL);
  float data[] = {1, 2, 3};
  int released = 0;
  const tenon_buffer buffer = {sizeof buffer, 0, TENON_FLOAT32, SHAPE(3), INTS(-1).items,
                               &data[2],      0, count_release, &released};
  tenon_tensor *reversed;
  tenon_tensor *first;
  OK(tenon_tensor_wrap(device("cpu"), &buffer, &reversed));
  OK(tenon_tensor_view(reversed, -2, SHAPE(1), NULL, &first));
  HOLDS(reversed, float, 3, 2, 1);
  tenon_tensor_release(reversed);
  OK(tenon_full(runtime, SHAPE(1), tenon_scalar_int(9), TENON_FLOAT32, &first, NULL));
  cr_assert(data[0] == 9 && released == 0);
  tenon_tensor_release(first);
  cr_assert_eq(released, 1);
}

Test(tensors, a_misaligned_buffer_serves_as_input_and_output) {
  START(NULL);
  _Alignas(8) char bytes[1 + 2 * sizeof(double)];
  const tenon_buffer buffer = {sizeof buffer, 0, TENON_FLOAT64, SHAPE(2), NULL, bytes, 1};
  tenon_tensor **odd = fresh();
  tenon_tensor **out = fresh();
  OK(tenon_tensor_wrap(device("cpu"), &buffer, odd));
  OK(tenon_full(runtime, SHAPE(2), tenon_scalar_float(0.1), TENON_FLOAT64, odd, NULL));
  OK(tenon_cummax(runtime, *odd, 0, TENON_INT32, out, fresh(), NULL));
  HOLDS(*out, double, 0.1, 0.1);
}

Test(tensors, a_tensor_outlives_the_runtime_handle) {
  START(NULL);
  tenon_tensor *kept = counting("xpu_stub", SHAPE(3));
  START(NULL);
  HOLDS(kept, float, 1, 2, 3);
  FAILS(tenon_flatten(runtime, kept, 0, 0, fresh(), NULL), TENON_INVALID_ARGUMENT,
        "another runtime");
  tenon_tensor **moved = fresh();
  OK(tenon_tensor_to(kept, device("xpu_stub"), moved));
  HOLDS(*moved, float, 1, 2, 3);
}

static tenon_memory_stats after_using(const char *name, int64_t bytes) {
  tenon_tensor *tensor;
  tenon_memory_stats stats = {sizeof stats};
  OK(tenon_tensor_create(device(name), TENON_UINT8, SHAPE(bytes), &tensor));
  tenon_tensor_release(tensor);
  OK(tenon_device_memory(device(name), &stats));
  return stats;
}

Test(tensors, the_pool_reuses_blocks_and_keeps_to_its_limit) {
  START("TENON_POOL_LIMIT", "10000");
  cr_assert_eq(after_using("cpu", 4096).cached_bytes, 4096);
  cr_assert_eq(after_using("cpu", 4000).cached_bytes, 4096, "the block was reused");
  cr_assert_eq(after_using("cpu", 2048).cached_bytes, 4096 + 2048);
  cr_assert_eq(after_using("cpu", 5120).cached_bytes, 2048 + 5120, "the oldest block left");
  const tenon_memory_stats stats = after_using("cpu", 20000);
  cr_assert(stats.cached_bytes == 2048 + 5120 && stats.used_bytes == 0 &&
            stats.peak_bytes == 20000);
}

Test(tensors, the_pool_caches_a_quarter_of_what_the_limit_on_address_space_leaves) {
#ifdef SANITIZED
  cr_skip_test("the sanitizers map memory of their own");
#endif
  enum { BLOCKS = 8, BLOCK = 8 << 20, ROOM = 128 << 20 };
  START(NULL);
  tenon_device *cpu = device("cpu");
  const rlim_t mapped = strtoul(contents("/proc/self/statm"), NULL, 10) * (rlim_t)getpagesize();
  cr_assert_eq(setrlimit(RLIMIT_AS, &(struct rlimit){mapped + ROOM, mapped + ROOM}), 0);
  tenon_tensor *alive[BLOCKS];
  for (int i = 0; i < BLOCKS; i++) {
    OK(tenon_tensor_create(cpu, TENON_UINT8, SHAPE(BLOCK), &alive[i]));
  }
  for (int i = 0; i < BLOCKS; i++) {
    tenon_tensor_release(alive[i]);
  }
  const uint64_t cached = after_using("cpu", BLOCK).cached_bytes;
  cr_assert(cached >= 2 * BLOCK && cached <= ROOM / 4, "%llu", (unsigned long long)cached);
}

Test(tensors, the_pool_empties_itself_before_it_reports_out_of_memory) {
  START("XPU_STUB_MEMORY", "1000000", "TENON_POOL_LIMIT", "2000000");
  cr_assert_gt(after_using("xpu_stub", 600000).cached_bytes, 0);
  cr_assert_eq(after_using("xpu_stub", 999000).cached_bytes, 999000);
  counting("xpu_stub", SHAPE(150000));
  tenon_tensor *tensor;
  FAILS(tenon_tensor_create(device("xpu_stub"), TENON_UINT8, SHAPE(600000), &tensor),
        TENON_OUT_OF_MEMORY, "xpu_stub:0: out of memory for 600000 bytes");
}
