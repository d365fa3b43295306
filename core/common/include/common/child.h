/* Supervises a child process that may crash or hang. It sets no signal handler or timer, and works
 * in a host that has many threads or reaps children itself. */
#ifndef TENON_COMMON_CHILD_H
#define TENON_COMMON_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct tn_child {
  pid_t pid;            /* 0 if none is running */
  int socket, pipes[2]; /* to its descriptor 3, and from its 1 and 2; or -1 */
  /* Gets what it prints on pipe 0 or 1. Without this it is detached: its output goes to /dev/null,
   * and it has default signals and a process group of its own. */
  void (*on_output)(struct tn_child *child, int pipe, const char *text);
  bool ended;
  int status; /* once it has ended: as from waitpid, or -1 if the host took it */
} tn_child;

typedef enum { TN_CHILD_ANSWERED, TN_CHILD_ENDED, TN_CHILD_TIMED_OUT } tn_child_outcome;

/* Set `on_output` first. Returns 0 or an errno value. */
int tn_child_spawn(tn_child *child, const char *program, char *const *arguments,
                   char *const *environment);
/* Waits for `bytes` from the socket or, with none, for the child's end. 0 seconds is no limit. */
tn_child_outcome tn_child_wait(tn_child *child, void *data, size_t bytes, double seconds);
/* Kills it and its group, unless it has ended, and closes the descriptors. A child stuck inside a
 * driver may outlast even SIGKILL, so this wait has a limit too. */
void tn_child_stop(tn_child *child, double seconds);

#endif
