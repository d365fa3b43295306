/* Keeps a driver from changing or killing the process. A driver that carries LLVM takes over the
 * signal handlers, and PoCL aborts if it cannot start a thread, collect its linker or find memory.
 */
#ifndef OPENCL_GUARD_H
#define OPENCL_GUARD_H

#include <signal.h>

#include "api.h"

typedef struct opencl_guard {
  sigset_t mask;
  stack_t stack;
} opencl_guard;

/* Goes around each call in which a driver may start or compile. In between, children are collected
 * even if the host ignores SIGCHLD. Afterwards the signals are as the host had them. Guards may
 * overlap. */
void opencl_guard_enter(opencl_guard *guard);
void opencl_guard_leave(const opencl_guard *guard);
/* Until the guard is left. Threads that the driver starts then never take the host's signals. */
void opencl_guard_block_signals(void);

bool opencl_host_ignores_children(void);

/* Fails unless the process has room for that many more threads or processes, and for a compiler.
 * `purpose` is a verb and its object. */
tenon_status opencl_check_room(tenon_context *ctx, long threads, const char *purpose);

#endif
