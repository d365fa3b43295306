#include "guard.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

/* Dispositions belong to the process, so all runtimes share these. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int depth;
static struct sigaction hosts[NSIG];

static bool discards_children(const struct sigaction *action) {
  return action->sa_handler == SIG_IGN || (action->sa_flags & SA_NOCLDWAIT);
}

bool opencl_host_ignores_children(void) {
  struct sigaction action = {0};
  pthread_mutex_lock(&lock);
  sigaction(SIGCHLD, NULL, &action);
  const bool ignores = discards_children(depth ? &hosts[SIGCHLD] : &action);
  pthread_mutex_unlock(&lock);
  return ignores;
}

static const struct link_map *library_of(const void *address) {
  Dl_info info;
  void *library = NULL;
  return dladdr1(address, &info, &library, RTLD_DL_LINKMAP) ? library : NULL;
}

/* Another thread of the host may set a handler during a guard. Its code was loaded before this
 * plugin, where a driver's comes after, unless the two share LLVM. */
static bool is_hosts_handler(const struct sigaction *action) {
  const struct link_map *owner = library_of((void *)action->sa_handler);
  const struct link_map *library = library_of(&depth);
  while (library && library != owner) {
    library = library->l_prev;
  }
  return library && !strstr(library->l_name, "LLVM");
}

void opencl_guard_enter(opencl_guard *guard) {
  pthread_sigmask(SIG_SETMASK, NULL, &guard->mask);
  sigaltstack(NULL, &guard->stack);
  pthread_mutex_lock(&lock);
  if (depth++ == 0) {
    for (int number = 1; number < NSIG; number++) {
      sigaction(number, NULL, &hosts[number]);
    }
    if (discards_children(&hosts[SIGCHLD])) {
      struct sigaction collecting = hosts[SIGCHLD];
      collecting.sa_flags &= ~SA_NOCLDWAIT;
      collecting.sa_handler = collecting.sa_handler == SIG_IGN ? SIG_DFL : collecting.sa_handler;
      sigaction(SIGCHLD, &collecting, NULL);
    }
  }
  pthread_mutex_unlock(&lock);
}

static void restore(int number) {
  struct sigaction now = {0};
  sigaction(number, NULL, &now);
  if (now.sa_handler != hosts[number].sa_handler && is_hosts_handler(&now)) {
    hosts[number] = now;
  } else if (now.sa_handler != hosts[number].sa_handler || now.sa_flags != hosts[number].sa_flags) {
    sigaction(number, &hosts[number], NULL);
  }
}

void opencl_guard_leave(const opencl_guard *guard) {
  pthread_mutex_lock(&lock);
  depth--;
  for (int number = 1; number < NSIG; number++) {
    if (number != SIGCHLD || depth == 0) {
      restore(number);
    }
  }
  /* A child of the host's that ended meanwhile would stay a zombie. */
  while (depth == 0 && discards_children(&hosts[SIGCHLD]) && waitpid(-1, NULL, WNOHANG) > 0) {
  }
  pthread_mutex_unlock(&lock);
  sigaltstack(&guard->stack, NULL);
  pthread_sigmask(SIG_SETMASK, &guard->mask, NULL);
}

void opencl_guard_block_signals(void) {
  static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
  sigset_t blocked;
  sigfillset(&blocked);
  for (size_t i = 0; i < COUNT_OF(faults); i++) {
    sigdelset(&blocked, faults[i]);
  }
  pthread_sigmask(SIG_BLOCK, &blocked, NULL);
}

static void *pass(void *gate) {
  pthread_mutex_lock(gate);
  pthread_mutex_unlock(gate);
  return NULL;
}

tenon_status opencl_check_memory(tenon_context *ctx, int megabytes, const char *purpose) {
  const size_t bytes = (size_t)megabytes << 20;
  void *room =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) {
    return tenon_fail(ctx, TENON_OUT_OF_MEMORY,
                      "less than %d MB of address space is left, which is too little to %s",
                      megabytes, purpose);
  }
  munmap(room, bytes);
  return TENON_OK;
}

tenon_status opencl_check_threads(tenon_context *ctx, long threads, const char *purpose) {
  pthread_t *trial = calloc(threads + 1, sizeof *trial);
  if (!trial) {
    return opencl_no_host_memory(ctx);
  }
  pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&gate);
  long started = 0;
  while (started < threads && pthread_create(&trial[started], NULL, pass, &gate) == 0) {
    started++;
  }
  pthread_mutex_unlock(&gate);
  for (long i = 0; i < started; i++) {
    pthread_join(trial[i], NULL);
  }
  free(trial);
  return started == threads
             ? TENON_OK
             : tenon_fail(ctx, TENON_UNAVAILABLE,
                          "only %ld more threads can start, but %ld are needed to %s; raise the "
                          "limit on processes or on address space",
                          started, threads, purpose);
}
