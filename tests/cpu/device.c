/* The device's settings and memory. */
#include <ftw.h>
#include <sched.h>
#include <sys/stat.h>

#include "core/common/include/common/limits.h"
#include "runtimes.h"

static void expect_refused(setup bad, const char *words) {
  tenon_runtime *tried = runtime_with(bad);
  cr_assert_not(opens_as(tried, ""));
  cr_assert_not_null(strstr(tenon_last_error(), words), "%s", tenon_last_error());
  tenon_runtime_release(tried);
}

Test(settings, a_bad_value_is_an_error_that_gives_the_rule) {
  expect_refused((setup){.isa = "sse9"}, "\"sse9\", but it must be baseline, avx2 or avx512");
  expect_refused((setup){.cache = "-1"}, "TENON_CPU_CACHE_BYTES is \"-1\"");
  const char *counts[] = {"0", "-2", "two", "2x", "1025", "99999999999999999999"};
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
    expect_refused((setup){.threads = counts[i]}, "a whole number from 1 to 1024");
  }
}

Test(settings, the_instruction_set_takes_any_letter_case) {
  tenon_runtime *tried = runtime_with((setup){"BaseLine", "5"});
  cr_assert(opens_as(tried, "baseline, 5 threads"));
  tenon_runtime_release(tried);
}

Test(settings, the_thread_count_follows_the_affinity) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  cr_assert_eq(sched_setaffinity(0, sizeof one, &one), 0);
  tenon_runtime *tried = runtime_with((setup){"baseline"});
  cr_assert(opens_as(tried, "baseline, 1 thread"));
  tenon_runtime_release(tried);
}

static char root[] = "/tmp/tenon-cgroup-XXXXXX";

static void make_root(void) { cr_assert_not_null(mkdtemp(root)); }

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
  (void)facts, (void)kind, (void)place;
  return remove(path);
}

static void remove_root(void) { nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

/* Writes a file under the root, and gives its path. */
static const char *put(const char *name, const char *text) {
  static char path[256];
  snprintf(path, sizeof path, "%s/%s", root, name);
  for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
  FILE *file = fopen(path, "w");
  cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
  return path;
}

TestSuite(quota, .init = make_root, .fini = remove_root);

Test(quota, the_tightest_ancestor_counts_and_rounds_up) {
  put("a/b/cpu.max", "max 100000\n");
  cr_assert_eq(tn_limits_cpus(put("self", "0::/a/b\n"), root), 0);
  put("cpu.max", "800000 100000\n");
  put("a/cpu.max", "250000 100000\n");
  cr_assert_eq(tn_limits_cpus(put("self", "0::/a/b\n"), root), 3);
}

Test(quota, a_version_1_container_sees_its_own_at_the_root) {
  const char *groups = "3:cpuset:/x\n2:cpu,cpuacct:/docker/1f\nnonsense\n";
  put("cpu/cpu.cfs_period_us", "100000\n");
  put("cpu/cpu.cfs_quota_us", "-1\n");
  cr_assert_eq(tn_limits_cpus(put("self", groups), root), 0);
  put("cpu/cpu.cfs_quota_us", "50000\n");
  cr_assert_eq(tn_limits_cpus(put("self", groups), root), 1);
}

Test(quota, memory_is_limited_in_either_version) {
  put("a/b/memory.max", "max\n");
  cr_assert_eq(tn_limits_memory(put("self", "0::/a/b\n"), root), 0);
  put("a/memory.max", "536870912\n");
  cr_assert_eq(tn_limits_memory(put("self", "0::/a/b\n"), root), 512 << 20);
  put("memory/memory.limit_in_bytes", "4096\n");
  cr_assert_eq(tn_limits_memory(put("self", "4:memory:/docker/1f\n"), root), 4096);
}

TestSuite(memory, .init = fixture_start, .fini = fixture_stop);

Test(memory, blocks_start_on_a_line_and_large_ones_on_a_huge_page) {
  const int64_t sizes[] = {1, 63, 4097, (2 << 20) + 1, 9 << 20};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    tenon_tensor **out = slot();
    void *data = NULL;
    OK(tenon_full(runtime, 1, &sizes[i], tenon_scalar_int(1), TENON_UINT8, out, NULL));
    OK(tenon_tensor_data(*out, &data));
    cr_assert_eq((uintptr_t)data % (sizes[i] > 2 << 20 ? 2 << 20 : 64), 0);
  }
}

Test(memory, too_large_a_tensor_is_an_error) {
  cr_assert_eq(tenon_full(runtime, 1, INTS((int64_t)1 << 60).items, tenon_scalar_int(1),
                          TENON_UINT8, slot(), NULL),
               TENON_OUT_OF_MEMORY);
}

/* A tensor's address need only be a multiple of 8, so these straddle the lines that are streamed.
 */
Test(memory, complex128_works_half_way_between_multiples_of_16) {
  enum { COUNT = 4000 };
  static _Alignas(64) double parts[1 + 2 * COUNT];
  static int32_t heads[COUNT];
  tenon_runtime_release(runtime);
  runtime = runtime_with((setup){.threads = "1", .cache = "0"});
  tenon_device *device = NULL;
  tenon_tensor **out = slot();
  const tenon_buffer buffer = {sizeof buffer,     0,    TENON_COMPLEX128, 1,
                               INTS(COUNT).items, NULL, parts + 1};
  OK(tenon_device_get(runtime, NULL, &device));
  OK(tenon_tensor_wrap(device, &buffer, out));
  OK(tenon_full(runtime, 1, buffer.shape, tenon_scalar_complex(1, 2), TENON_COMPLEX128, out, NULL));
  for (int i = 0; i < 2 * COUNT; i++) {
    cr_assert_eq(parts[1 + i], 1 + i % 2);
  }
  tenon_tensor *grad = tensor_of_bytes(TENON_COMPLEX128, INTS(COUNT), parts + 1);
  for (int run = 1; run < 80; run++) {
    for (int i = 0; i < COUNT; i++) {
      heads[i] = i / run * run;
    }
    OK(tenon_cummax_grad(runtime, grad, tensor_of_bytes(TENON_INT32, INTS(COUNT), heads), grad, 0,
                         out, NULL));
    int wrong = 0;
    for (int i = 0; i < 2 * (COUNT - run); i++) {
      wrong += parts[1 + i] != (i / 2 % run ? 0 : run * (1 + i % 2));
    }
    cr_assert_eq(wrong, 0, "runs of %d", run);
  }
}

Test(kernels, cover_each_primitive_in_every_dtype_for_which_it_has_a_meaning) {
  tenon_runtime *on = runtime_with((setup){0});
  int found = 0;
  const tenon_op *op = NULL;
  for (size_t i = 0; (op = tenon_op_at(on, i)); i++) {
    const tenon_schema *schema = tenon_op_schema(op);
    char names[256], *rest = names;
    snprintf(names, sizeof names, "%s",
             schema->dtypes ? schema->dtypes : TENON_BASIC_DTYPES "," TENON_WIDE_UNSIGNED);
    for (const char *name; tenon_op_primitive(op) && (name = strsep(&rest, ",")); found++) {
      tenon_dtype dtype = 0;
      OK(tenon_dtype_parse(name, &dtype));
      cr_expect_not_null(tenon_backend_kernel(op, "cpu", dtype), "%s of %s", schema->name, name);
    }
  }
  cr_expect_gt(found, 0);
  tenon_runtime_release(on);
}
