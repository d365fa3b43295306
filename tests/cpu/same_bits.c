/* Every way of running a kernel is right. Unless the op may vary, as the later float ops may, it
 * also gives the bits that the plainest way gives. */
#include "runtimes.h"

TestSuite(same_bits, .timeout = 900);

#define TILE_CASES "tests/cpu/tile-cases.txt"

/* Runs a file of cases, or else a sample of the kit's, and releases the runtime. */
static uint64_t digest_on(tenon_runtime *on, int every, const char *file) {
  tally all = {on};
  if (file) {
    check_file(&all, file);
  } else {
    check_sample(&all, every);
  }
  tenon_runtime_release(on);
  cr_assert(all.passed > 0 && all.declined == 0);
  return all.digest;
}

static void expect_same_bits(setup other, int every, const char *file) {
  tenon_runtime *tried = runtime_with(other);
  if (!opens_as(tried, other.isa ? other.isa : "")) {
    cr_assert_not_null(strstr(tenon_last_error(), "this CPU lacks"), "%s", tenon_last_error());
    tenon_runtime_release(tried);
    fprintf(stderr, "skipped 1 test: this CPU cannot run %s\n",
            other.plugin ? other.plugin : other.isa);
    cr_skip_test("this CPU lacks the instructions");
  }
  cr_expect_eq(digest_on(tried, every, file),
               digest_on(runtime_with((setup){"baseline", "1"}), every, file));
}

static void expect_path_agrees(const char *isa, const char *plugin) {
  expect_same_bits((setup){isa, "1", NULL, plugin}, 11, NULL);
  expect_same_bits((setup){isa, "1", "0", plugin}, 13, NULL);
  digest_on(runtime_with((setup){isa, "1", NULL, plugin}), 0, TILE_CASES);
}

Test(same_bits, on_the_baseline_when_streaming) { expect_path_agrees("baseline", NULL); }
Test(same_bits, with_avx2) { expect_path_agrees("avx2", NULL); }
Test(same_bits, with_avx512) { expect_path_agrees("avx512", NULL); }
Test(same_bits, with_the_64_byte_kernels_on_narrower_instructions) {
  expect_path_agrees("avx512", "cpu_wide.so");
}

Test(same_bits, on_2_threads) { expect_same_bits((setup){NULL, "2", "0"}, 13, NULL); }
Test(same_bits, on_7_threads) { expect_same_bits((setup){NULL, "7", "0"}, 17, NULL); }

Test(same_bits, when_threads_share_the_blocks_of_a_line) {
  expect_same_bits((setup){NULL, "7", "0"}, 0, "tests/cpu/long-cases.txt");
}

Test(same_bits, when_threads_share_tiles) {
  expect_same_bits((setup){NULL, "7", "0"}, 0, TILE_CASES);
}

#ifdef __x86_64__
#include <xmmintrin.h>

Test(same_bits, when_the_host_flushes_denormals_and_rounds_up, .init = fixture_start,
     .fini = fixture_stop) {
  tenon_selected_rows *x = rows_of(
      INTS(0, 0), 1, tensor_of(TENON_FLOAT32, INTS(2, 2), VALUES(0x1p-149, 1, 0x1p-149, 0x1p-30)));
  tenon_selected_rows **merged = rows_slot();
  const unsigned usual = _mm_getcsr();
  const unsigned unusual = usual | 0x8040 | _MM_ROUND_UP;
  _mm_setcsr(unusual);
  const tenon_status status = tenon_merge_selected_rows(runtime, x, merged, NULL);
  const unsigned after = _mm_getcsr();
  _mm_setcsr(usual);
  OK(status);
  cr_assert_eq(after & ~_MM_EXCEPT_MASK, unusual & ~_MM_EXCEPT_MASK);
  EXPECT(tenon_selected_rows_value(*merged), INTS(1, 2), VALUES(0x1p-148, 1));
}
#endif
