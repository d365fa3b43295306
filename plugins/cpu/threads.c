#include "threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>

/* A host may flush denormals or change the rounding on its own thread and not on ours. Tasks run in
 * the default mode everywhere, so that the bits do not depend on which thread took which range. */
#if defined(__x86_64__)
#include <xmmintrin.h>
enum { DEFAULT_MODE = 0x1f80, MODE_BITS = 0xffc0 };
static uint64_t get_mode(void) { return _mm_getcsr(); }
static void set_mode(uint64_t mode) { _mm_setcsr((unsigned)mode); }
#elif defined(__aarch64__)
enum { DEFAULT_MODE = 0, MODE_BITS = 0x7ffffff };
static uint64_t get_mode(void) {
  uint64_t mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static void set_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
#include <fenv.h>
enum { DEFAULT_MODE = FE_TONEAREST, MODE_BITS = 0x7fffffff };
static uint64_t get_mode(void) { return (uint64_t)fegetround(); }
static void set_mode(uint64_t mode) { fesetround((int)mode); }
#endif

static void run_range(cpu_task task, const void *job, int64_t begin, int64_t end) {
  const uint64_t mode = get_mode();
  const bool unusual = (mode & MODE_BITS) != DEFAULT_MODE;
  if (unusual) {
    set_mode(DEFAULT_MODE);
  }
  task(job, begin, end);
  if (unusual) {
    set_mode(mode);
  }
}

#ifdef CPU_WITHOUT_THREADS

void cpu_threads_run(cpu_threads *threads, uint64_t traffic, int64_t count, cpu_task task,
                     const void *job) {
  (void)threads, (void)traffic;
  run_range(task, job, 0, count);
}

void cpu_threads_stop(cpu_threads *threads) { (void)threads; }

#else
#include <pthreadpool.h>

/* A child of fork has none of the pool's threads, and may have been copied in mid-call. It tells
 * its parent's pool and claim from its own by this number. */
static atomic_uint fork_generation = 1;
static bool watching_forks;

static void count_fork(void) { atomic_fetch_add(&fork_generation, 1); }

__attribute__((constructor)) static void watch_forks(void) {
  watching_forks = pthread_atfork(NULL, NULL, count_fork) == 0;
}

static void *pass_gate(void *gate) {
  pthread_mutex_lock(gate);
  pthread_mutex_unlock(gate);
  return NULL;
}

/* pthreadpool waits for ever for a thread that it failed to create, as under a limit on processes
 * or address space, so find out first how many the system gives. */
static int count_available_threads(int wanted) {
  pthread_t probes[CPU_MAX_THREADS];
  pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
  int started = 0;
  pthread_mutex_lock(&gate);
  while (started < wanted - 1 && pthread_create(&probes[started], NULL, pass_gate, &gate) == 0) {
    started++;
  }
  pthread_mutex_unlock(&gate);
  for (int i = 0; i < started; i++) {
    pthread_join(probes[i], NULL);
  }
  pthread_mutex_destroy(&gate);
  /* At the limit, leave the host some, and allow for probes that the kernel has yet to reap. */
  return started == wanted - 1 ? wanted : 1 + started / 2;
}

/* Workers inherit the affinity and the signal mask. The host's signals are not theirs to take. */
static pthreadpool_t create_pool(const cpu_threads *threads) {
  cpu_set_t own;
  const bool moved = CPU_COUNT(&threads->cpus) > 0 && sched_getaffinity(0, sizeof own, &own) == 0 &&
                     sched_setaffinity(0, sizeof own, &threads->cpus) == 0;
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  const int count = count_available_threads(threads->count);
  pthreadpool_t pool = count > 1 ? pthreadpool_create((size_t)count) : NULL;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (moved) {
    sched_setaffinity(0, sizeof own, &own);
  }
  return pool;
}

/* Gives the pool to one call at a time, which clears `holder` when it is done; or NULL. */
static pthreadpool_t claim_pool(cpu_threads *threads) {
  const unsigned generation = atomic_load(&fork_generation);
  if (!watching_forks || atomic_exchange(&threads->holder, generation) == generation) {
    return NULL;
  }
  if (threads->generation != generation) {
    threads->pool = create_pool(threads);
    threads->generation = generation;
  }
  pthreadpool_t pool = threads->pool;
  if (!pool) {
    atomic_store(&threads->holder, 0);
  }
  return pool;
}

typedef struct {
  _Atomic int64_t next;
  int64_t count;
  int64_t least; /* items in a range */
  int64_t share; /* a range is this fraction of what is left, so the threads finish together */
  cpu_task task;
  const void *job;
  pthread_t caller;
  int caller_cpu, workers;
} queue;

/* Linux may wake a worker on its waker's CPU and leave the two there for many calls, at half the
 * speed. The worker moves itself once, and is then free to run anywhere again. */
static void leave_callers_cpu(const queue *ranges) {
  cpu_set_t allowed;
  if (ranges->caller_cpu < 0 || sched_getcpu() != ranges->caller_cpu ||
      pthread_equal(pthread_self(), ranges->caller) ||
      sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
      CPU_COUNT(&allowed) < ranges->workers) {
    return;
  }
  cpu_set_t others = allowed;
  CPU_CLR(ranges->caller_cpu, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) {
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
}

/* Each worker begins and ends with an operation on `next`. That orders its work with the caller's
 * in a way that ThreadSanitizer sees, which pthreadpool's own futexes do not. */
static void work(void *argument, size_t worker) {
  (void)worker;
  queue *ranges = argument;
  int64_t begin = atomic_load(&ranges->next);
  leave_callers_cpu(ranges);
  while (begin < ranges->count) {
    const int64_t left = ranges->count - begin;
    int64_t length = left / ranges->share;
    length = length > ranges->least ? length : ranges->least;
    length = length < left ? length : left;
    if (atomic_compare_exchange_weak(&ranges->next, &begin, begin + length)) {
      run_range(ranges->task, ranges->job, begin, begin + length);
      begin = atomic_load(&ranges->next);
    }
  }
  atomic_fetch_add(&ranges->next, 0);
}

void cpu_threads_run(cpu_threads *threads, uint64_t traffic, int64_t count, cpu_task task,
                     const void *job) {
  const bool spread = count > 1 && cpu_threads_for(threads, traffic) > 1;
  pthreadpool_t pool = spread ? claim_pool(threads) : NULL;
  if (!pool) {
    run_range(task, job, 0, count);
    return;
  }
  const size_t workers = pthreadpool_get_threads_count(pool);
  queue ranges;
  ranges.count = count;
  ranges.least = 1 + count / (int64_t)(1 + traffic / (1 + threads->shares_from / 24));
  ranges.share = 4 * (int64_t)workers;
  ranges.task = task;
  ranges.job = job;
  ranges.caller = pthread_self();
  ranges.caller_cpu = sched_getcpu();
  ranges.workers = (int)workers;
  atomic_store(&ranges.next, 0);
  /* Idle workers sleep: spinning would take the cores from the host's own threads. */
  pthreadpool_parallelize_1d(pool, work, &ranges, workers, PTHREADPOOL_FLAG_YIELD_WORKERS);
  (void)atomic_load(&ranges.next);
  atomic_store(&threads->holder, 0);
}

void cpu_threads_stop(cpu_threads *threads) {
  if (threads->pool && threads->generation == atomic_load(&fork_generation)) {
    pthreadpool_destroy(threads->pool);
  }
  threads->pool = NULL;
  threads->generation = 0;
}

#endif
