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

enum { COUNT = 6, VALUE = 3 };

/* Each of these gives back a line whose elements all equal VALUE. */
static const char *const trial_ops[] = {"full", "flatten", "stack", "cummax"};

static tenon_status run_trial_op(tenon_runtime *runtime, size_t which, tenon_tensor *x,
                                 tenon_tensor *out[2], const tenon_options *options) {
  switch (which) {
  case 0:
    return tenon_full(runtime, 1, (int64_t[]){COUNT}, tenon_scalar_int(VALUE),
                      tenon_tensor_dtype(x), out, options);
  case 1: return tenon_flatten(runtime, x, 0, 0, out, options);
  case 2: return tenon_stack(runtime, (tenon_list){&x, 1}, 0, out, options);
  default: return tenon_cummax(runtime, x, 0, TENON_INT64, out, out + 1, options);
  }
}

static bool succeeded(tenon_status status, const char *step, probed_device *found) {
  if (status != TENON_OK) {
    snprintf(found->error, sizeof found->error, "%s failed: %s", step, tenon_last_error());
  }
  return status == TENON_OK;
}

static bool holds(tenon_tensor *tensor, const void *expected, const char *step,
                  probed_device *found) {
  /* Not on the stack: a driver whose wait returned too soon may still write here. */
  static uint32_t actual[COUNT];
  memset(actual, 0, sizeof actual);
  if (succeeded(tenon_tensor_read(tensor, actual, sizeof actual), step, found) &&
      memcmp(actual, expected, sizeof actual) != 0) {
    snprintf(found->error, sizeof found->error,
             "%s gave a wrong answer; update the driver, or tell its vendor", step);
  }
  return !*found->error;
}

/* Copies a line to the device and back, and runs the first of the ops that has a kernel there. */
static void try_dtype(tenon_runtime *runtime, tenon_device *device, tenon_dtype dtype,
                      const void *line, probed_device *found) {
  const tenon_options options = {sizeof options, TENON_CALL_NO_FALLBACK, device};
  const char *copy = "a copy to the device and back";
  tenon_tensor *x = NULL;
  bool goes_on =
      succeeded(tenon_tensor_create(device, dtype, 1, (int64_t[]){COUNT}, &x), copy, found) &&
      succeeded(tenon_tensor_write(x, line, tenon_tensor_bytes(x)), copy, found) &&
      holds(x, line, copy, found);
  for (size_t i = 0; goes_on && i < sizeof trial_ops / sizeof *trial_ops; i++) {
    tenon_tensor *out[2] = {NULL, NULL};
    const tenon_status status = run_trial_op(runtime, i, x, out, &options);
    goes_on = status == TENON_UNSUPPORTED;
    if (!goes_on && succeeded(status, trial_ops[i], found) &&
        holds(out[0], line, trial_ops[i], found)) {
      found->op = trial_ops[i];
    }
    tenon_tensor_release(out[0]);
    tenon_tensor_release(out[1]);
  }
  tenon_tensor_release(x);
}

static void try_device(tenon_runtime *runtime, tenon_device *device, probed_device *found) {
  static const float floats[COUNT] = {VALUE, VALUE, VALUE, VALUE, VALUE, VALUE};
  static const int32_t integers[COUNT] = {VALUE, VALUE, VALUE, VALUE, VALUE, VALUE};
  try_dtype(runtime, device, TENON_FLOAT32, floats, found);
  if (!found->op && !*found->error) {
    try_dtype(runtime, device, TENON_INT32, integers, found);
  }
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
    } else if (opened) {
      found->is_computing = true;
      try_device(runtime, opened, device);
      found->is_computing = false;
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
           "the driver of %s %s as it %s; reinstall it, or tell its vendor", backend, how,
           found->is_computing ? "ran a copy or a kernel" : "started");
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
  bool works = false, is_broken = false;
  for (size_t i = 0; (backend = tenon_backend_at(runtime, i)); i++) {
    probe *found =
        mmap(NULL, sizeof *found, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (found == MAP_FAILED) {
      return PROBLEM(why, "out of memory");
    }
    ask_in_child(runtime, backend->name, open_devices, found);
    if (backend == selected && !found->finished) {
      is_broken = true;
      problem_describe(why, "%s", found->error);
    } else if (backend == selected && index >= 0 && index < found->device_count) {
      found->devices[index].selected = true;
      works = !*found->devices[index].error;
      is_broken = !works && open_devices;
      problem_describe(why, "%s", found->devices[index].error);
    }
    show(backend, found, context);
    munmap(found, sizeof *found);
  }
  /* For anything else that is wrong with the selection, the core has the best words. */
  tenon_device *device = NULL;
  return !is_broken && (works || tenon_device_get(runtime, NULL, &device) == TENON_OK ||
                        PROBLEM(why, "%s", tenon_last_error()));
}
