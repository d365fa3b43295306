#include "job.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../cases/machine.h"
#include "../contract/contract.h"
#include "against_cpu.h"
#include "common/clock.h"
#include "execute.h"
#include "flight.h"
#include "runtime.h"

static void run_case(const kit_job *job, kit_verdict *verdict) {
  kit_allow_leak(job->target.leaks[KIT_LEAK_KERNELS]);
  kit_allow_derivation(job->test.derived);
  kit_refer_to_cpu(job->test.against_cpu ? kit_runtime(&job->target, false, verdict) : NULL);
  (job->test.flight ? kit_fly : kit_execute)(job, verdict);
}

/* Returns whether the case may go on. A device may admit one runtime at a time. */
static bool run_apart(const kit_job *job, kit_verdict *verdict) {
  kit_swap_runtimes();
  run_case(job, verdict);
  kit_release_runtimes();
  kit_swap_runtimes();
  if (verdict->outcome == KIT_FAILED && strcmp(verdict->kind, "unavailable") != 0) {
    return false;
  }
  memset(verdict, 0, sizeof *verdict);
  return true;
}

void kit_do_job(const kit_job *job, kit_verdict *verdict, kit_survey *survey) {
  const kit_target *target = &job->target;
  memset(verdict, 0, sizeof *verdict);
  switch (job->type) {
  case KIT_JOB_LOCATE:
  case KIT_JOB_SURVEY: kit_take_survey(target, job->type == KIT_JOB_SURVEY, survey, verdict); break;
  case KIT_JOB_CASE:
    if (!job->test.restart || run_apart(job, verdict)) {
      run_case(job, verdict);
    }
    break;
  case KIT_JOB_SHUTDOWN: kit_release_runtimes(); break;
  case KIT_JOB_CONTRACT:
    /* A device may admit one user at a time. */
    kit_release_runtimes();
    kit_allow_leak(
        target->leaks[strcmp(kit_check_at(job->check)->name, "restart") == 0 ? KIT_LEAK_RESTART
                                                                             : KIT_LEAK_DRIVER]);
    kit_check_at(job->check)
        ->run(&(kit_subject){target->path, target->device, target->one_device, target->thorough,
                             verdict, target->quick, target->lose, job->timeout});
  }
}

bool kit_send(int socket, const void *data, size_t bytes) {
  while (bytes) {
    const ssize_t sent = send(socket, data, bytes, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) {
      return false;
    }
    data = (const char *)data + (sent > 0 ? sent : 0);
    bytes -= sent > 0 ? (size_t)sent : 0;
  }
  return true;
}

static int channel = -1;

static bool say(uint32_t word) { return kit_send(channel, &word, sizeof word); }

/* Most ticks come too soon after the last to be worth a system call. */
static void tick(bool slow) {
  static _Atomic double last;
  const double now = tn_seconds();
  if (slow || now - last > 0.02) {
    last = slow ? 0 : now;
    say(slow ? KIT_SAYS_SLOW : KIT_SAYS_TICK);
  }
}

static bool receive_job(kit_job *job) {
  for (size_t got = 0; got < sizeof *job;) {
    const ssize_t more = recv(channel, (char *)job + got, sizeof *job - got, 0);
    if (more == 0 || (more < 0 && errno != EINTR)) {
      return false;
    }
    got += more > 0 ? (size_t)more : 0;
  }
  return true;
}

int kit_serve(void) {
  int type = 0;
  /* Away from the low numbers, where a plugin's stray write or close would land. */
  channel = fcntl(KIT_WORKER_SOCKET, F_DUPFD_CLOEXEC, 100);
  if (getsockopt(channel, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0) {
    fputs("tenon conform: " KIT_WORKER_FLAG " is only for the kit's own use\n", stderr);
    return 2;
  }
  close(KIT_WORKER_SOCKET);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  setvbuf(stdout, NULL, _IONBF, 0);
#ifdef M_MMAP_THRESHOLD
  /* Fresh pages for every case would take longer than the cases. */
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
  kit_set_watchdog(tick);
  static kit_survey survey;
  static kit_job job;
  const pid_t self = getpid();
  while (receive_job(&job)) {
    kit_verdict verdict;
    kit_do_job(&job, &verdict, &survey);
    if (getpid() != self) {
      _exit(1);
    }
    if (!say(KIT_SAYS_DONE) || !kit_send(channel, &verdict, sizeof verdict) ||
        (kit_job_surveys(&job) && !kit_send(channel, &survey, sizeof survey))) {
      return 1;
    }
  }
  return 0;
}
