/* Locks that a forked child can use, whatever the parent's other threads were doing. */
#ifndef TENON_CORE_BASE_LOCK_H
#define TENON_CORE_BASE_LOCK_H

#include <pthread.h>

#include "base/macros.h"

/* The one lock for short work on shared lists. It is held across fork, so what it guards is whole
 * in the child. Nothing that holds it takes another lock or calls a plugin or the host. */
void tn_lists_lock(void);
void tn_lists_unlock(void);

/* How many forks lie between this process and the one that loaded the library. */
unsigned tn_fork_generation(void);

/* A recursive lock that may be held around plugin calls. A child process gets it unlocked. */
typedef struct tn_mutex {
  pthread_mutex_t mutex;
  atomic_uint generation;
} tn_mutex;

void tn_mutex_init(tn_mutex *mutex);
void tn_mutex_lock(tn_mutex *mutex);
void tn_mutex_unlock(tn_mutex *mutex);

#endif
