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

/* The address space that a step needs, with a margin over what PoCL and Intel's runtime take. */
enum {
  ROOM_TO_START_MB = 384,
  ROOM_TO_BUILD_MB = 160,
  ROOM_FOR_FIRST_COMPILE_MB = 448, /* which loads the library of built-in functions */
  ROOM_TO_SAVE_MB = 384            /* PoCL assembles a binary in a buffer of 256 MB */
};

/* These fail unless the process can map that much more, or start that many more threads or
 * processes. `purpose` is a verb and its object. */
tenon_status opencl_check_memory(tenon_context *ctx, int megabytes, const char *purpose);
tenon_status opencl_check_threads(tenon_context *ctx, long threads, const char *purpose);

#endif
