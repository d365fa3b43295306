#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cases/machine.h"
#include "../cases/random.h"

#define END_TEXT(array) ((array)[sizeof(array) - 1] = '\0')

typedef enum reception { RECEIVED, ENDED, TIMED_OUT, GARBLED } reception;

static void close_all(const int *descriptors, int count) {
  for (int i = 0; i < count; i++) {
    if (descriptors[i] >= 0) {
      close(descriptors[i]);
    }
  }
}

static bool start(kit_child *child, kit_verdict *verdict) {
  static char name[] = "tenon", command[] = "conform", flag[] = KIT_WORKER_FLAG;
  char *const arguments[] = {name, command, flag, NULL};
  int ends[6] = {-1, -1, -1, -1, -1, -1};
  posix_spawn_file_actions_t actions;
  /* Where it is ignored, the system discards the child's exit status. */
  signal(SIGCHLD, SIG_DFL);
  int error = posix_spawn_file_actions_init(&actions);
  if (!error) {
    if (pipe2(ends, O_CLOEXEC) || pipe2(ends + 2, O_CLOEXEC) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends + 4)) {
      error = errno;
    }
    for (int i = 0; !error && i < 3; i++) {
      error = posix_spawn_file_actions_adddup2(&actions, ends[2 * i + 1], i + 1);
    }
    error = error ? error : posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
    error = error ? error
                  : posix_spawn(&child->pid, "/proc/self/exe", &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
  }
  close_all((const int[]){ends[1], ends[3], ends[5], ends[0], ends[2], ends[4]}, error ? 6 : 3);
  if (error) {
    child->pid = 0;
    return KIT_FAIL(verdict, "error", "cannot start the child process: %s", strerror(error));
  }
  child->pipes[0] = ends[0];
  child->pipes[1] = ends[2];
  child->socket = ends[4];
  return true;
}

static void keep_output(kit_child *child, int which) {
  char text[sizeof child->output];
  const ssize_t got = read(child->pipes[which], text, sizeof text - 1);
  if (got <= 0) {
    close(child->pipes[which]);
    child->pipes[which] = -1;
    return;
  }
  for (ssize_t i = 0; i < got; i++) {
    text[i] = text[i] ? text[i] : ' ';
  }
  text[got] = '\0';
  if (which == 0 && !child->first_stdout[0]) {
    snprintf(child->first_stdout, sizeof child->first_stdout, "%.79s", text);
  }
  const size_t used = strlen(child->output);
  const size_t kept = (size_t)kit_min((int64_t)used, (int64_t)sizeof text - 1 - got);
  memmove(child->output, child->output + used - kept, kept);
  memcpy(child->output + kept, text, (size_t)got + 1);
}

/* Takes in what the child has printed. Returns the events of its socket, or -1 if nothing came. */
static int watch(kit_child *child, int socket, int milliseconds) {
  struct pollfd watched[] = {
      {child->pipes[0], POLLIN}, {child->pipes[1], POLLIN}, {socket, POLLIN}};
  if (poll(watched, 3, milliseconds) <= 0) {
    return -1;
  }
  for (int i = 0; i < 2; i++) {
    if (watched[i].revents) {
      keep_output(child, i);
    }
  }
  return watched[2].revents;
}

static bool has_ended(const kit_child *child) {
  siginfo_t info = {0};
  return waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

static bool is_late(double since, double limit) {
  return limit > 0 && kit_seconds() - since > limit;
}

static reception receive(kit_child *child, void *data, size_t bytes, double limit) {
  const double since = kit_seconds();
  while (bytes) {
    if (watch(child, child->socket, 50) > 0) {
      const ssize_t got = recv(child->socket, data, bytes, 0);
      if (got <= 0) {
        return ENDED;
      }
      data = (char *)data + got;
      bytes -= (size_t)got;
    } else if (has_ended(child)) {
      /* A process that the plugin started may be holding the socket open. */
      return ENDED;
    } else if (is_late(since, limit)) {
      return TIMED_OUT;
    }
  }
  return RECEIVED;
}

/* Gives the wait status. */
static int reap(kit_child *child) {
  int status = 0;
  kill(child->pid, SIGKILL);
  while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR) {
  }
  for (int i = 0; i < 100 && watch(child, -1, 0) == 0; i++) {
  }
  close_all((const int[]){child->socket, child->pipes[0], child->pipes[1]}, 3);
  child->pid = 0;
  return status;
}

static bool await_end(kit_child *child) {
  const double since = kit_seconds();
  while (!has_ended(child)) {
    if (is_late(since, child->timeout)) {
      return false;
    }
    watch(child, -1, 1);
  }
  return true;
}

static void report_end(kit_child *child, reception received, bool may_exit, kit_verdict *verdict) {
  received = received == ENDED && !await_end(child) ? TIMED_OUT : received;
  const int status = reap(child);
  if (received == TIMED_OUT) {
    kit_record_failure(verdict, "hang", "there was no answer for %g s; --timeout sets the limit",
                       child->timeout);
  } else if (received == GARBLED) {
    kit_record_failure(verdict, "crash", "the process's answer was corrupt");
  } else if (WIFSIGNALED(status)) {
    kit_record_failure(verdict, "crash", "the process died of signal %d (%s)", WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
  } else if (!may_exit || WEXITSTATUS(status)) {
    kit_record_failure(verdict, "exit", "the process exited with status %d", WEXITSTATUS(status));
  }
}

/* The plugin shares the child's memory, so nothing that comes back is taken on trust. */
static bool sanitize_survey(kit_survey *survey) {
  END_TEXT(survey->path);
  END_TEXT(survey->name);
  END_TEXT(survey->vendor);
  END_TEXT(survey->version);
  END_TEXT(survey->notes);
  bool sound = (uint32_t)survey->backend_count <= KIT_MAX_BACKENDS &&
               (uint32_t)survey->kernel_count <= KIT_MAX_KERNELS;
  for (int32_t i = 0; sound && i < survey->backend_count; i++) {
    END_TEXT(survey->backends[i].name);
    END_TEXT(survey->backends[i].device.name);
    END_TEXT(survey->backends[i].device.detail);
  }
  for (int32_t i = 0; sound && i < survey->kernel_count; i++) {
    END_TEXT(survey->kernels[i].op);
  }
  return sound;
}

static reception receive_answer(kit_child *child, kit_verdict *verdict, kit_survey *survey) {
  const double slow = child->timeout > 0 ? 300 + 10 * child->timeout : 0;
  reception received = RECEIVED;
  uint32_t word = KIT_SAYS_TICK;
  while (received == RECEIVED && (word == KIT_SAYS_TICK || word == KIT_SAYS_SLOW)) {
    received = receive(child, &word, sizeof word, word == KIT_SAYS_SLOW ? slow : child->timeout);
  }
  if (received == RECEIVED) {
    received =
        word == KIT_SAYS_DONE ? receive(child, verdict, sizeof *verdict, child->timeout) : GARBLED;
  }
  if (received == RECEIVED && survey) {
    received = receive(child, survey, sizeof *survey, child->timeout);
  }
  END_TEXT(verdict->kind);
  END_TEXT(verdict->message);
  END_TEXT(verdict->warning);
  return received == RECEIVED &&
                 (verdict->outcome > KIT_INVALID || (survey && !sanitize_survey(survey)))
             ? GARBLED
             : received;
}

void kit_child_run(kit_child *child, const kit_job *job, kit_verdict *verdict, kit_survey *survey) {
  survey = kit_job_surveys(job) ? survey : NULL;
  child->output[0] = '\0';
  memset(verdict, 0, sizeof *verdict);
  if (child->in_process) {
    kit_do_job(job, verdict, survey);
    return;
  }
  if (!child->pid && !start(child, verdict)) {
    return;
  }
  const reception received =
      kit_send(child->socket, job, sizeof *job) ? receive_answer(child, verdict, survey) : ENDED;
  if (received != RECEIVED) {
    memset(verdict, 0, sizeof *verdict);
    if (survey) {
      memset(survey, 0, sizeof *survey);
    }
    report_end(child, received, false, verdict);
  }
}

void kit_child_stop(kit_child *child) {
  if (child->pid) {
    reap(child);
  }
}

void kit_child_finish(kit_child *child, kit_verdict *verdict) {
  static const kit_job job = {.type = KIT_JOB_SHUTDOWN};
  kit_child_run(child, &job, verdict, NULL);
  if (child->pid) {
    shutdown(child->socket, SHUT_WR);
    report_end(child, ENDED, true, verdict);
  }
}
