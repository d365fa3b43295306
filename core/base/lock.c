#include "base/lock.h"

static pthread_mutex_t lists = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint fork_generation;

void tn_lists_lock(void) { pthread_mutex_lock(&lists); }
void tn_lists_unlock(void) { pthread_mutex_unlock(&lists); }

static void enter_child(void) {
  fork_generation++;
  tn_lists_unlock();
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(tn_lists_lock, tn_lists_unlock, enter_child);
}

unsigned tn_fork_generation(void) {
  return atomic_load_explicit(&fork_generation, memory_order_relaxed);
}

void tn_mutex_init(tn_mutex *mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(&mutex->mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
  mutex->generation = tn_fork_generation();
}

void tn_mutex_lock(tn_mutex *mutex) {
  if (mutex->generation != tn_fork_generation()) {
    tn_lists_lock();
    if (mutex->generation != tn_fork_generation()) {
      tn_mutex_init(mutex);
    }
    tn_lists_unlock();
  }
  pthread_mutex_lock(&mutex->mutex);
}

void tn_mutex_unlock(tn_mutex *mutex) { pthread_mutex_unlock(&mutex->mutex); }
