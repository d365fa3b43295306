/* The pool is written here for what the usual libraries lack. OpenMP's does not survive a fork.
 * pthreadpool's workers either sleep at once, so that each of a model's small ops pays to wake
 * them, or spin for tens of milliseconds; and its caller waits even for a worker that has yet to
 * start. */
#include "threads.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

#include "common/clock.h"

/* A host may flush denormals or change the rounding on its own thread and not on ours. Tasks run in
 * the default mode everywhere, so that the bits do not depend on which thread took which range. */
#if defined(__x86_64__)
#include <xmmintrin.h>
enum { DEFAULT_MODE = 0x1f80, MODE_BITS = 0xffc0 };
static uint64_t get_mode(void) { return _mm_getcsr(); }
static void set_mode(uint64_t mode) { _mm_setcsr((unsigned)mode); }
static void relax(void) { _mm_pause(); }
#elif defined(__aarch64__)
enum { DEFAULT_MODE = 0, MODE_BITS = 0x7ffffff };
static uint64_t get_mode(void) {
  uint64_t mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static void set_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
static void relax(void) { __asm__ volatile("yield"); }
#else
#include <fenv.h>
enum { DEFAULT_MODE = FE_TONEAREST, MODE_BITS = 0x7fffffff };
static uint64_t get_mode(void) { return (uint64_t)fegetround(); }
static void set_mode(uint64_t mode) { fesetround((int)mode); }
static void relax(void) {}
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

/* The caller is member 0. Each member starts on the same part of every call, which its cache may
 * still hold, and then takes from the others' parts. */
typedef struct {
  _Alignas(64) _Atomic int64_t next;
  int64_t end;
  sem_t bell; /* rings for a worker when there is a call, and for the caller when the last leaves */
  pthread_t thread;
  struct cpu_pool *pool;
} member;

/* Workers may enter while the gate is open, and the call changes only while it is 0. */
enum { OPEN = 1, ONE_INSIDE = 2 };

typedef struct cpu_pool {
  atomic_uint gate;
  atomic_int size; /* a worker past it ends */
  /* The call. */
  cpu_task task;
  const void *job;
  int64_t least; /* items in a range */
  int wanted, caller_cpu;
  member members[];
} cpu_pool;

/* Spins for as long as a framework takes between two ops, and gives way to any thread that wants
 * the CPU meanwhile. */
static void await(sem_t *bell) {
  const double spin_seconds = 0.001;
  for (const double start = tn_seconds(); tn_seconds() - start < spin_seconds; sched_yield()) {
    for (int i = 0; i < 64; i++, relax()) {
      if (sem_trywait(bell) == 0) {
        return;
      }
    }
  }
  while (sem_wait(bell) != 0) {
  }
}

/* A range is a fraction of what is left, so that the threads finish together. */
static void work(cpu_pool *pool, int first) {
  for (int i = 0; i < pool->wanted; i++) {
    member *part = &pool->members[(first + i) % pool->wanted];
    for (int64_t begin = atomic_load(&part->next); begin < part->end;) {
      const int64_t left = part->end - begin;
      const int64_t length = left / 3 > pool->least ? left / 3
                             : left > pool->least   ? pool->least
                                                    : left;
      if (atomic_compare_exchange_weak(&part->next, &begin, begin + length)) {
        run_range(pool->task, pool->job, begin, begin + length);
        begin = atomic_load(&part->next);
      }
    }
  }
}

/* Linux may wake a worker on its waker's CPU and leave the two there for many calls, at half the
 * speed. The worker moves itself once, and is then free to run anywhere again. */
static void leave_callers_cpu(const cpu_pool *pool) {
  cpu_set_t allowed;
  if (pool->caller_cpu < 0 || sched_getcpu() != pool->caller_cpu ||
      sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < pool->wanted) {
    return;
  }
  cpu_set_t others = allowed;
  CPU_CLR(pool->caller_cpu, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) {
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
}

static bool enter(cpu_pool *pool) {
  unsigned gate = atomic_load(&pool->gate);
  while ((gate & OPEN) && !atomic_compare_exchange_weak(&pool->gate, &gate, gate + ONE_INSIDE)) {
  }
  return gate & OPEN;
}

/* A worker that comes late finds the gate shut, or a later call. */
static void *serve(void *argument) {
  member *self = argument;
  cpu_pool *pool = self->pool;
  const int index = (int)(self - pool->members);
  for (await(&self->bell); index < pool->size; await(&self->bell)) {
    if (!enter(pool)) {
      continue;
    }
    if (index < pool->wanted) {
      leave_callers_cpu(pool);
      work(pool, index);
    }
    if (atomic_fetch_sub(&pool->gate, ONE_INSIDE) == ONE_INSIDE) {
      sem_post(&pool->members[0].bell);
    }
  }
  return NULL;
}

/* A child of fork has none of the pool's threads, and may have been copied in mid-call. It tells
 * its parent's pool and claim from its own by this number. */
static atomic_uint fork_generation = 1;
static bool watching_forks;

static void count_fork(void) { atomic_fetch_add(&fork_generation, 1); }

__attribute__((constructor)) static void watch_forks(void) {
  watching_forks = pthread_atfork(NULL, NULL, count_fork) == 0;
}

static void shrink(cpu_pool *pool, int size) {
  const int before = atomic_exchange(&pool->size, size);
  for (int i = size; i < before; i++) {
    sem_post(&pool->members[i].bell);
    pthread_join(pool->members[i].thread, NULL);
  }
}

/* Workers inherit the affinity and the signal mask. The host's signals are not theirs to take.
 * Under a limit on processes or address space, the pool leaves the host half of what is left. */
static cpu_pool *create_pool(const cpu_threads *threads) {
  cpu_pool *pool =
      aligned_alloc(_Alignof(cpu_pool), sizeof *pool + (size_t)threads->count * sizeof(member));
  if (!pool) {
    return NULL;
  }
  *pool = (cpu_pool){0};
  cpu_set_t own;
  const bool moved = CPU_COUNT(&threads->cpus) > 0 && sched_getaffinity(0, sizeof own, &own) == 0 &&
                     sched_setaffinity(0, sizeof own, &threads->cpus) == 0;
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  for (int i = 0; i < threads->count; pool->size = ++i) {
    member *next = &pool->members[i];
    next->pool = pool;
    sem_init(&next->bell, 0, 0);
    if (i && pthread_create(&next->thread, NULL, serve, next) != 0) {
      shrink(pool, (i + 1) / 2);
      break;
    }
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (moved) {
    sched_setaffinity(0, sizeof own, &own);
  }
  return pool;
}

/* Gives the pool to one call at a time, which clears `holder` when it is done; or NULL. */
static cpu_pool *claim_pool(cpu_threads *threads) {
  const unsigned generation = atomic_load(&fork_generation);
  if (!watching_forks || atomic_exchange(&threads->holder, generation) == generation) {
    return NULL;
  }
  if (threads->generation != generation) {
    threads->pool = create_pool(threads);
    threads->generation = generation;
  }
  cpu_pool *pool = threads->pool;
  if (!pool) {
    atomic_store(&threads->holder, 0);
  }
  return pool;
}

void cpu_threads_run(cpu_threads *threads, uint64_t traffic, int64_t count, cpu_task task,
                     const void *job) {
  const int busy = cpu_threads_for(threads, traffic);
  cpu_pool *pool = count > 1 && busy > 1 ? claim_pool(threads) : NULL;
  if (!pool) {
    run_range(task, job, 0, count);
    return;
  }
  const int size = pool->size, most = busy < size ? busy : size;
  const int wanted = most < count ? most : (int)count;
  pool->task = task;
  pool->job = job;
  pool->least = 1 + count / (int64_t)(1 + traffic / (1 + threads->shares_from / 4));
  pool->wanted = wanted;
  pool->caller_cpu = sched_getcpu();
  for (int64_t i = 0, begin = 0; i < wanted; i++) {
    atomic_store_explicit(&pool->members[i].next, begin, memory_order_relaxed);
    pool->members[i].end = begin += count / wanted + (i < count % wanted);
  }
  atomic_store(&pool->gate, OPEN);
  for (int i = 1; i < wanted; i++) {
    sem_post(&pool->members[i].bell);
  }
  work(pool, 0);
  if (atomic_fetch_sub(&pool->gate, OPEN) != OPEN) {
    await(&pool->members[0].bell);
  }
  atomic_store(&threads->holder, 0);
}

void cpu_threads_stop(cpu_threads *threads) {
  cpu_pool *pool = threads->pool;
  if (pool && threads->generation == atomic_load(&fork_generation)) {
    shrink(pool, 1);
    free(pool);
  }
  threads->pool = NULL;
  threads->generation = 0;
}
