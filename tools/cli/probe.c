#include "probe.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/child.h"

/* A driver takes longer to start than a plugin to load. 0 means no child, for debuggers. */
static double time_limit(void) {
  const char *text = getenv("TENON_PLUGIN_TIMEOUT");
  double seconds = 6 * (text && *text ? strtod(text, NULL) : 5);
  return seconds < 1e6 ? seconds : 1e6;
}

static void ask(tenon_runtime *runtime, const char *backend, bool open_devices, probe *found) {
  int32_t count = 0;
  if (tenon_backend_count_devices(runtime, backend, &count) != TENON_OK) {
    snprintf(found->error, sizeof found->error, "%s", tenon_last_error());
  }
  found->device_count = count < PROBE_MOST_DEVICES ? count : PROBE_MOST_DEVICES;
  for (int32_t i = 0; i < found->device_count; i++) {
    probed_device *device = &found->devices[i];
    char name[128];
    tenon_device *opened = NULL;
    snprintf(name, sizeof name, "%s:%d", backend, i);
    device->info.struct_size = sizeof device->info;
    if (tenon_backend_describe_device(runtime, backend, i, &device->info) != TENON_OK ||
        (open_devices && tenon_device_get(runtime, name, &opened) != TENON_OK)) {
      snprintf(device->error, sizeof device->error, "%s", tenon_last_error());
    }
  }
  found->finished = true;
}

static void explain_death(const char *backend, bool hung, int status, double seconds,
                          probe *found) {
  char how[128];
  if (hung) {
    snprintf(how, sizeof how, "gave no answer in %g s (six times TENON_PLUGIN_TIMEOUT)", seconds);
  } else if (WIFSIGNALED(status)) {
    snprintf(how, sizeof how, "crashed (%s)", strsignal(WTERMSIG(status)));
  } else {
    snprintf(how, sizeof how, "ended the process with code %d", WEXITSTATUS(status));
  }
  found->device_count = 0;
  snprintf(found->error, sizeof found->error,
           "the driver of %s %s as it started; reinstall it, or tell its vendor", backend, how);
}

static void ask_in_child(tenon_runtime *runtime, const char *backend, bool open_devices,
                         probe *found) {
  double seconds = time_limit();
  /* Where it is ignored, the system discards the child's exit status. */
  signal(SIGCHLD, SIG_DFL);
  fflush(NULL);
  tn_child child = {.pid = seconds > 0 ? fork() : -1, .socket = -1, .pipes = {-1, -1}};
  if (child.pid < 0) {
    ask(runtime, backend, open_devices, found);
    return;
  }
  if (child.pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    ask(runtime, backend, open_devices, found);
    tenon_runtime_release(runtime);
    fflush(NULL);
    _exit(0);
  }
  const bool hung = tn_child_wait(&child, NULL, 0, seconds) == TN_CHILD_TIMED_OUT;
  tn_child_stop(&child, seconds);
  if (!found->finished) {
    explain_death(backend, hung, child.status, seconds, found);
  }
}

/* -1 unless the name is plainly NAME or NAME:INDEX. */
static long device_index(const char *name) {
  const char *colon = strchr(name, ':');
  if (!colon) {
    return 0;
  }
  bool is_number = colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
  return is_number ? strtol(colon + 1, NULL, 10) : -1;
}

bool probe_backends(tenon_runtime *runtime, bool open_devices,
                    void (*show)(const tenon_finding *backend, const probe *found, void *context),
                    void *context, problem *why) {
  const char *name = backend_setting() ? backend_setting() : "cpu";
  const tenon_finding *selected = find_backend(runtime, name), *backend;
  long index = device_index(name);
  bool works = false, died = false;
  for (size_t i = 0; (backend = tenon_backend_at(runtime, i)); i++) {
    probe *found =
        mmap(NULL, sizeof *found, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (found == MAP_FAILED) {
      return PROBLEM(why, "out of memory");
    }
    ask_in_child(runtime, backend->name, open_devices, found);
    if (backend == selected && !found->finished) {
      died = true;
      problem_describe(why, "%s", found->error);
    } else if (backend == selected && index >= 0 && index < found->device_count) {
      found->devices[index].selected = true;
      works = !*found->devices[index].error;
    }
    show(backend, found, context);
    munmap(found, sizeof *found);
  }
  /* For anything else that is wrong with the selection, the core has the best words. */
  tenon_device *device = NULL;
  return !died && (works || tenon_device_get(runtime, NULL, &device) == TENON_OK ||
                   PROBLEM(why, "%s", tenon_last_error()));
}
