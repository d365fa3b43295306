#include "child.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define END_TEXT(array) ((array)[sizeof(array) - 1] = '\0')

typedef enum reception {
  RECEIVED = TN_CHILD_ANSWERED,
  ENDED = TN_CHILD_ENDED,
  TIMED_OUT = TN_CHILD_TIMED_OUT,
  GARBLED
} reception;

static void keep_output(tn_child *process, int pipe, const char *text) {
  kit_child *child = (kit_child *)process;
  if (pipe == 0 && !child->first_stdout[0]) {
    snprintf(child->first_stdout, sizeof child->first_stdout, "%.79s", text);
  }
  char both[2 * sizeof child->output];
  const int length = snprintf(both, sizeof both, "%s%s", child->output, text);
  const int dropped =
      length < (int)sizeof child->output ? 0 : length + 1 - (int)sizeof child->output;
  memcpy(child->output, both + dropped, (size_t)(length - dropped) + 1);
}

static bool start(kit_child *child, kit_verdict *verdict) {
  static char name[] = "tenon", command[] = "conform", flag[] = KIT_WORKER_FLAG;
  char *const arguments[] = {name, command, flag, NULL};
  /* Where it is ignored, the system discards the child's exit status. */
  signal(SIGCHLD, SIG_DFL);
  child->process.on_output = keep_output;
  const int error = tn_child_spawn(&child->process, "/proc/self/exe", arguments, environ);
  return !error ||
         KIT_FAIL(verdict, "error", "cannot start the child process: %s", strerror(error));
}

static reception receive(kit_child *child, void *data, size_t bytes, double limit) {
  return (reception)tn_child_wait(&child->process, data, bytes, limit);
}

static void report_end(kit_child *child, reception received, bool may_exit, kit_verdict *verdict) {
  received = received == ENDED ? receive(child, NULL, 0, child->timeout) : received;
  kit_child_stop(child);
  const int status = child->process.status;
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
               (uint32_t)survey->kernel_count <= KIT_MAX_KERNELS &&
               (uint32_t)survey->primitive_count <= KIT_MAX_PRIMITIVES;
  for (int32_t i = 0; sound && i < survey->backend_count; i++) {
    END_TEXT(survey->backends[i].name);
    END_TEXT(survey->backends[i].device.name);
    END_TEXT(survey->backends[i].device.detail);
  }
  for (int32_t i = 0; sound && i < survey->kernel_count; i++) {
    END_TEXT(survey->kernels[i].op);
  }
  for (int32_t i = 0; sound && i < survey->primitive_count; i++) {
    END_TEXT(survey->primitives[i].op);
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
  if (!child->process.pid && !start(child, verdict)) {
    return;
  }
  const reception received = kit_send(child->process.socket, job, sizeof *job)
                                 ? receive_answer(child, verdict, survey)
                                 : ENDED;
  if (received != RECEIVED) {
    memset(verdict, 0, sizeof *verdict);
    if (survey) {
      memset(survey, 0, sizeof *survey);
    }
    report_end(child, received, false, verdict);
  } else if (child->strict && child->output[0] && verdict->outcome != KIT_INVALID) {
    kit_record_failure(verdict, "message", "the plugin or its driver printed: %.400s",
                       child->output);
  }
}

void kit_child_stop(kit_child *child) {
  if (child->process.pid) {
    tn_child_stop(&child->process, child->timeout);
  }
}

void kit_child_finish(kit_child *child, kit_verdict *verdict) {
  static const kit_job job = {.type = KIT_JOB_SHUTDOWN};
  kit_child_run(child, &job, verdict, NULL);
  if (child->process.pid) {
    shutdown(child->process.socket, SHUT_WR);
    report_end(child, ENDED, true, verdict);
  }
}
