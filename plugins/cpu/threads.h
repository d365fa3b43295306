/* Spreads a kernel's work over a pool of threads that starts on first need. */
#ifndef TENON_CPU_THREADS_H
#define TENON_CPU_THREADS_H

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

enum { CPU_MAX_THREADS = 1024 };

/* Two threads finish no sooner than one with less work than this. */
enum { CPU_WORTH_SHARING = 256 << 10 };

/* Start with all zeros but the first three fields. */
typedef struct {
  int count;
  uint64_t shares_from; /* the least traffic for which threads are woken */
  cpu_set_t cpus;      /* where the workers run; if empty, where the thread that starts them does */
  atomic_uint holder;  /* the fork generation of the call that is using the pool, or 0 */
  unsigned generation; /* the one in which the pool was made, or 0 */
  struct cpu_pool *pool;
} cpu_threads;

typedef void (*cpu_task)(const void *job, int64_t begin, int64_t end);

/* How many threads take a call that reads and writes this many bytes. */
static inline int cpu_threads_for(const cpu_threads *threads, uint64_t traffic) {
  const uint64_t busy = traffic / (threads->shares_from / 2 + (threads->shares_from < 2));
  return busy < 2 ? 1 : busy < (uint64_t)threads->count ? (int)busy : threads->count;
}

/* Runs `task` over ranges that cover [0, count), in the default floating-point mode. Where
 * they are cut depends on the threads, so a task's results must not.
 * While another call has the pool, the calling thread does all the work. */
void cpu_threads_run(cpu_threads *threads, uint64_t traffic, int64_t count, cpu_task task,
                     const void *job);
void cpu_threads_stop(cpu_threads *threads);

#endif
