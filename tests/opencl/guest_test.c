/* What a driver may do to the process, and what it may get wrong. These hold on every driver. */
#include <dlfcn.h>
#include <errno.h>
#include <ftw.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fixture.h"
#include "shim.h"

static char cache[] = P_tmpdir "/tenon-cache-XXXXXX";

static void use_empty_cache(void) {
  cr_assert_not_null(mkdtemp(cache));
  setenv("XDG_CACHE_HOME", cache, 1);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place) {
  (void)info, (void)type, (void)place;
  return remove(path);
}

static void clean_up(void) {
  stop();
  nftw(cache, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

TestSuite(guest, .fini = clean_up, .timeout = 300);

static tenon_status fill(int64_t count, tenon_tensor **out) {
  return tenon_full(runtime, 1, &count, tenon_scalar_int(6), TENON_UINT8, out, &on_device);
}

static void expect_a_fill(int64_t count) {
  tenon_tensor *out = NULL;
  OK(fill(count, &out));
  uint8_t *values = download(keep(out));
  cr_assert(values[0] == 6 && values[count - 1] == 6);
  free(values);
}

static volatile sig_atomic_t caught;
static void catch_signal(int number) { caught = number; }

Test(guest, the_hosts_signals_stay_as_it_left_them) {
  static struct sigaction before[NSIG];
  stack_t stack, stack_after;
  use_empty_cache();
  signal(SIGUSR1, catch_signal);
  signal(SIGHUP, SIG_IGN);
  for (int number = 1; number < NSIG; number++) {
    sigaction(number, NULL, &before[number]);
  }
  sigaltstack(NULL, &stack);
  start();
  expect_a_fill(3);
  for (int number = 1; number < NSIG; number++) {
    struct sigaction after = {0};
    sigaction(number, NULL, &after);
    cr_expect_eq(after.sa_handler, before[number].sa_handler, "%s", strsignal(number));
  }
  sigaltstack(NULL, &stack_after);
  cr_expect_eq(stack_after.ss_sp, stack.ss_sp);
  raise(SIGUSR1);
  cr_expect_eq(caught, SIGUSR1);
}

/* PoCL links each kernel again for a large grid. */
Test(guest, kernels_compile_while_the_host_ignores_its_children) {
  use_empty_cache();
  signal(SIGCHLD, SIG_IGN);
  start_with((const char *[]){"TENON_OPENCL_STYLE", "gpu", NULL}, NULL);
  expect_a_fill(3);
  expect_a_fill(4 << 20);
  cr_expect_eq(signal(SIGCHLD, SIG_DFL), SIG_IGN);
}

/* As a container's limit on processes would. */
static void forbid_threads(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAGAIN),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules})) {
    cr_skip_test("this system has no seccomp filters");
  }
}

Test(guest, with_no_thread_to_be_had_the_driver_is_not_started) {
  OK(tenon_runtime_create(NULL, &runtime));
  forbid_threads();
  FAILS(tenon_device_get(runtime, "opencl", &device), TENON_UNAVAILABLE, "threads can start");
}

Test(guest, with_no_process_to_be_had_nothing_is_compiled) {
  use_empty_cache();
  start();
  forbid_threads();
  tenon_tensor *out = NULL;
  FAILS(fill(3, &out), TENON_UNAVAILABLE, "compile a kernel");
}

static void leave_address_space(rlim_t megabytes) {
  char pages[64] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  cr_assert(file && fgets(pages, sizeof pages, file));
  fclose(file);
  const rlim_t used = strtoull(pages, NULL, 10) * getpagesize();
  cr_assert_eq(setrlimit(RLIMIT_AS, &(struct rlimit){used + (megabytes << 20), RLIM_INFINITY}), 0);
}

Test(guest, a_tensor_past_the_address_space_is_an_error) {
  start();
  expect_a_fill(3);
  leave_address_space(200);
  tenon_tensor *out = NULL;
  cr_assert_eq(fill(400 << 20, &out), TENON_OUT_OF_MEMORY);
  expect_a_fill(20 << 20);
}

Test(guest, a_compiler_past_the_address_space_is_an_error) {
  use_empty_cache();
  start();
  tenon_tensor *out = NULL;
  leave_address_space(8);
  FAILS(fill(3, &out), TENON_OUT_OF_MEMORY, "address space");
  leave_address_space(200);
  FAILS(fill(3, &out), TENON_OUT_OF_MEMORY, "address space");
  /* Enough to compile, though PoCL could not also hand over the binary. */
  leave_address_space(480);
  expect_a_fill(3);
}

Test(guest, a_driver_past_the_address_space_is_not_started) {
  OK(tenon_runtime_create(NULL, &runtime));
  leave_address_space(280);
  cr_assert_neq(tenon_device_get(runtime, "opencl", &device), TENON_OK);
  cr_expect(strstr(tenon_last_error(), "address space"), "%s", tenon_last_error());
}

Test(guest, a_wait_that_returns_early_is_not_believed) {
  const char *path = test_library("shim.so");
  shim_controls *shim = dlsym(dlopen(path, RTLD_NOW | RTLD_LOCAL), "shim_state");
  cr_assert_not_null(shim);
  start_with((const char *[]){"TENON_OPENCL_LIBRARY", path, NULL}, NULL);
  shim->waits_return_early = true;
  expect_a_fill(64 << 20);
}

static tenon_status step(tenon_tensor *param, double rate, tenon_tensor *value,
                         tenon_tensor **out) {
  tenon_selected_rows *grad = NULL;
  OK(tenon_selected_rows_create((tenon_ints){(int64_t[]){0}, 1}, 1, value, &grad));
  const tenon_status status = tenon_sgd_dense_param_sparse_grad(
      runtime, param, upload(TENON_FLOAT64, SHAPE(1), &rate), grad, out, &on_device);
  tenon_selected_rows_release(grad);
  return status;
}

/* Half of the elements nearly cancel, which shows any bits that the rate has lost. */
Test(guest, without_fp64_an_everyday_rate_stays_on_the_device_and_keeps_its_bits) {
  enum { WIDTH = 203 };
  static const double rates[] = {0.01, 0.1, -3e-4, 1e-8, 0.5, 0};
  start_with((const char *[]){"TENON_OPENCL_FP64", "0", "TENON_DERIVE", "never", NULL}, NULL);
  for (size_t r = 0; r < COUNT_OF(rates); r++) {
    float old[WIDTH], terms[WIDTH], expected[WIDTH];
    for (int i = 0; i < WIDTH; i++) {
      terms[i] = i == 1 ? INFINITY : (float)(i - 100) / 7;
      old[i] = i % 2 ? (float)i / 3 : (float)(rates[r] * terms[i] * 1.01);
      expected[i] = (float)fma(-rates[r], terms[i], old[i]);
    }
    tenon_tensor *param = upload(TENON_FLOAT32, SHAPE(1, WIDTH), old);
    tenon_tensor *value = upload(TENON_FLOAT32, SHAPE(1, WIDTH), terms);
    FAILS(step(param, 1e-60, value, &param), TENON_UNSUPPORTED, "learning_rate holds");
    OK(step(param, rates[r], value, &param));
    float *actual = download(param);
    for (int i = 0; i < WIDTH; i++) {
      cr_assert(actual[i] == expected[i] || (isnan(actual[i]) && isnan(expected[i])),
                "rate %g, element %d: %a for %a", rates[r], i, actual[i], expected[i]);
    }
    free(actual);
  }
}
