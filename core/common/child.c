#include "common/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"

static void close_all(int first, int second, int third) {
  const int descriptors[] = {first, second, third};
  for (int i = 0; i < 3; i++) {
    if (descriptors[i] >= 0) {
      close(descriptors[i]);
    }
  }
}

int tn_child_spawn(tn_child *child, const char *program, char *const *arguments,
                   char *const *environment) {
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  sigset_t all, none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
  int ends[4][2] = {{-1, -1}, {-1, -1}, {-1, -1}, {-1, -1}}; /* ours and its, for its 0 to 3 */
  const bool connected =
      (!child->on_output || (!pipe2(ends[1], O_CLOEXEC) && !pipe2(ends[2], O_CLOEXEC))) &&
      !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends[3]);
  int error = connected ? 0 : errno;
  /* The copies come first: if the host has closed its standard streams, a source may be 0 to 2. */
  for (int fd = 1; fd < 4 && !error; fd++) {
    error = ends[fd][1] < 0 ? 0 : posix_spawn_file_actions_adddup2(&files, ends[fd][1], fd);
  }
  for (int fd = 0; ends[fd][1] < 0 && fd < 3 && !error; fd++) {
    error = posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
  }
  *child = (tn_child){0, ends[3][0], {ends[1][0], ends[2][0]}, child->on_output};
  error = error ? error
                : posix_spawn(&child->pid, program, &files, child->on_output ? NULL : &attributes,
                              arguments, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  close_all(ends[1][1], ends[2][1], ends[3][1]);
  if (error) {
    close_all(ends[1][0], ends[2][0], ends[3][0]);
    child->pid = 0;
  }
  return error;
}

/* Passes on what the child has printed. Returns the events of `socket`, or -1 if nothing came. */
static int watch(tn_child *child, int socket, int milliseconds) {
  struct pollfd watched[] = {
      {child->pipes[0], POLLIN}, {child->pipes[1], POLLIN}, {socket, POLLIN}};
  if (poll(watched, 3, milliseconds) <= 0) {
    return -1;
  }
  for (int i = 0; i < 2; i++) {
    char text[1024];
    const ssize_t got = watched[i].revents ? read(child->pipes[i], text, sizeof text - 1) : 0;
    if (got > 0) {
      for (ssize_t at = 0; at < got; at++) {
        text[at] = text[at] ? text[at] : ' ';
      }
      text[got] = '\0';
      child->on_output(child, i, text);
    } else if (watched[i].revents) {
      close(child->pipes[i]);
      child->pipes[i] = -1;
    }
  }
  return watched[2].revents;
}

/* An open socket proves nothing, as a process that the host or the plugin forked may hold it. So
 * this looks at the child itself, and before the socket, so as to miss no last answer. */
tn_child_outcome tn_child_wait(tn_child *child, void *data, size_t bytes, double seconds) {
  for (const double since = tn_seconds();;) {
    const bool late = seconds > 0 && tn_seconds() - since > seconds;
    if (!child->ended) {
      child->status = -1;
      child->ended = waitpid(child->pid, &child->status, WNOHANG) != 0;
    }
    if (watch(child, bytes ? child->socket : -1, child->ended ? 0 : bytes ? 10 : 1) > 0) {
      const ssize_t got = recv(child->socket, data, bytes, 0);
      if (got == (ssize_t)bytes) {
        return TN_CHILD_ANSWERED;
      }
      data = got > 0 ? (char *)data + got : NULL;
      bytes = got > 0 ? bytes - (size_t)got : 0;
    } else if (child->ended || late) {
      return child->ended ? TN_CHILD_ENDED : TN_CHILD_TIMED_OUT;
    }
  }
}

void tn_child_stop(tn_child *child, double seconds) {
  if (!child->ended) {
    kill(-child->pid, SIGKILL);
    kill(child->pid, SIGKILL);
    tn_child_wait(child, NULL, 0, seconds);
  }
  for (int i = 0; i < 150 && watch(child, -1, 0) == 0; i++) {
  }
  close_all(child->socket, child->pipes[0], child->pipes[1]);
  child->pid = 0;
}
