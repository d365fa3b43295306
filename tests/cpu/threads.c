#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtimes.h"

#include "tests/sanitized.h"

TestSuite(threads, .timeout = 900);

static int count_threads(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
    count += entry->d_name[0] != '.';
  }
  if (tasks) {
    closedir(tasks);
  }
  return count;
}

/* A thread that has been joined can stay listed for a moment. */
static bool thread_count_becomes(int count) {
  for (int i = 0; i < 5000 && count_threads() != count; i++) {
    usleep(1000);
  }
  return count_threads() == count;
}

/* Uses no assertion, so that it can run in a child or on another thread. */
static bool fills_right(tenon_runtime *on, int64_t count, int32_t value) {
  tenon_tensor *out = NULL;
  void *data = NULL;
  bool right = !tenon_full(on, 1, &count, tenon_scalar_int(value), TENON_INT32, &out, NULL) &&
               !tenon_tensor_data(out, &data);
  for (int64_t i = 0; right && i < count; i++) {
    right = ((int32_t *)data)[i] == value;
  }
  tenon_tensor_release(out);
  return right;
}

static void *do_nothing(void *argument) { return argument; }

Test(threads, start_with_the_first_large_call_and_end_with_the_runtime) {
  /* ThreadSanitizer starts a thread of its own along with the first. */
  pthread_t first;
  cr_assert_eq(pthread_create(&first, NULL, do_nothing, NULL), 0);
  pthread_join(first, NULL);
  usleep(100000);
  const int before = count_threads();
  tenon_runtime *on = runtime_with((setup){.threads = "4", .cache = "8000000"});
  /* No op of this dtype makes much work of few elements, as a product or a sort does. */
  check_sample(&(tally){on, .dtypes = "complex64"}, 11);
  cr_assert_eq(count_threads(), before);
  cr_assert(fills_right(on, 1 << 21, 7));
  cr_assert(thread_count_becomes(before + 3));
  tenon_runtime_release(on);
  cr_assert(thread_count_becomes(before));
}

Test(threads, a_build_without_pthreadpool_starts_none) {
  const int before = count_threads();
  tenon_runtime *on =
      runtime_with((setup){.threads = "4", .cache = "0", .plugin = "cpu_one_thread.so"});
  cr_assert(fills_right(on, 1 << 21, 7));
  cr_assert_eq(count_threads(), before);
  tenon_runtime_release(on);
}

Test(threads, at_a_limit_the_host_can_still_start_its_own) {
#ifdef SANITIZED
  cr_skip_test("the sanitizers need unlimited address space");
#endif
  tenon_runtime *on = runtime_with((setup){.threads = "1024", .cache = "0"});
  char pages[32] = "";
  FILE *usage = fopen("/proc/self/statm", "re");
  cr_assert(usage && fgets(pages, sizeof pages, usage));
  fclose(usage);
  const rlim_t most = strtoul(pages, NULL, 10) * (rlim_t)getpagesize() + (200 << 20);
  cr_assert_eq(setrlimit(RLIMIT_AS, &(struct rlimit){most, most}), 0);
  const int before = count_threads();
  cr_assert(fills_right(on, 1 << 16, 7));
  cr_assert(count_threads() > before && count_threads() < 1024);
  pthread_t own;
  cr_assert_eq(pthread_create(&own, NULL, do_nothing, NULL), 0);
  pthread_join(own, NULL);
  tenon_runtime_release(on);
}

typedef struct {
  tenon_runtime *on;
  atomic_bool stop;
  atomic_int calls, wrong;
} crowd;

static void *keep_calling(void *argument) {
  crowd *all = argument;
  while (!all->stop) {
    all->wrong += !fills_right(all->on, 1 << 16, all->calls++);
  }
  return NULL;
}

Test(threads, many_callers_share_one_pool) {
  crowd all = {.on = runtime_with((setup){.threads = "3", .cache = "0"})};
  pthread_t callers[6];
  for (int i = 0; i < 6; i++) {
    cr_assert_eq(pthread_create(&callers[i], NULL, keep_calling, &all), 0);
  }
  while (all.calls < 1500) {
    usleep(1000);
  }
  all.stop = true;
  for (int i = 0; i < 6; i++) {
    pthread_join(callers[i], NULL);
  }
  cr_assert_eq(all.wrong, 0);
  tenon_runtime_release(all.on);
}

Test(threads, a_child_forked_in_mid_call_gets_a_pool_of_its_own) {
#ifdef SANITIZED
  cr_skip_test("the sanitizers' own locks do not survive a fork among threads");
#endif
  crowd all = {.on = runtime_with((setup){.threads = "3", .cache = "0"})};
  pthread_t caller;
  cr_assert(fills_right(all.on, 1 << 16, 1));
  cr_assert_eq(pthread_create(&caller, NULL, keep_calling, &all), 0);
  for (int i = 0; i < 20; i++) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      const bool right = fills_right(all.on, 1 << 16, i) && thread_count_becomes(3);
      tenon_runtime_release(all.on);
      _exit(!right);
    }
    int status = -1;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert_eq(status, 0);
  }
  all.stop = true;
  pthread_join(caller, NULL);
  cr_assert_eq(all.wrong, 0);
  tenon_runtime_release(all.on);
}
