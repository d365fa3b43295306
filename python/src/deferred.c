/* Work that the core's callbacks leave for a thread that holds the GIL. The queues take no lock, so
 * a fork cannot leave one stuck. */
#include "binding.h"

#include <stdatomic.h>

typedef struct message {
  struct message *next;
  char text[];
} message;

static _Atomic(borrowed_buffer *) deferred_releases;
static atomic_bool exiting;
/* A warning belongs to the Python thread whose call caused it; a plugin's own thread has none. */
static _Thread_local message *own_warnings;
static _Atomic(message *) stray_warnings;

void defer_release(void *user_data) {
  borrowed_buffer *ended = user_data;
  ended->next = atomic_load(&deferred_releases);
  while (!atomic_compare_exchange_weak(&deferred_releases, &ended->next, ended)) {
  }
}

static int run_when_called(void *unused) {
  (void)unused;
  PyObject *result = run_deferred(Py_BuildValue(""));
  Py_XDECREF(result);
  return result ? 0 : -1;
}

/* PyGILState_Check would say yes on any thread, once a process has had a second interpreter. */
static bool holds_gil(void) {
  const PyThreadState *running = _PyThreadState_UncheckedGet();
  return running && running == PyGILState_GetThisThreadState();
}

void defer_log(void *user_data, int32_t level, const char *text) {
  (void)user_data;
  const size_t size = strlen(text) + 1;
  const bool wanted = level == TENON_LOG_WARNING && !atomic_load(&exiting);
  message *warning = wanted ? malloc(sizeof *warning + size) : NULL;
  if (!warning) {
    fprintf(stderr, "tenon: %s\n", text);
    return;
  }
  memcpy(warning->text, text, size);
  if (is_detached || holds_gil()) {
    warning->next = own_warnings;
    own_warnings = warning;
  } else {
    warning->next = atomic_load(&stray_warnings);
    while (!atomic_compare_exchange_weak(&stray_warnings, &warning->next, warning)) {
    }
  }
  if (!is_detached) {
    /* The call may be an adapter's, which does not return through this module. */
    Py_AddPendingCall(run_when_called, NULL);
  }
}

void release_deferred(void) {
  /* An owner may own a tensor in turn, to any depth. The outermost call does it all, in a loop. */
  static _Thread_local bool releasing;
  if (!atomic_load_explicit(&deferred_releases, memory_order_relaxed) || releasing) {
    return;
  }
  releasing = true;
  PyObject *type = NULL;
  PyObject *error = NULL;
  PyObject *traceback = NULL;
  PyErr_Fetch(&type, &error, &traceback);
  for (borrowed_buffer *ended = atomic_exchange(&deferred_releases, NULL); ended;) {
    borrowed_buffer *next = ended->next;
    borrowed_release(ended);
    ended = next ? next : atomic_exchange(&deferred_releases, NULL);
  }
  releasing = false;
  PyErr_Restore(type, error, traceback);
}

static int release_when_called(void *unused) {
  (void)unused;
  release_deferred();
  return 0;
}

void release_deferred_soon(void) {
  if (atomic_load(&exiting) || !atomic_load(&deferred_releases)) {
    return;
  }
  /* Waiting for the GIL could deadlock with a consumer that holds a lock of its own. If Python's
   * queue is full, the next call into Tenon releases the buffers. */
  if (holds_gil()) {
    release_deferred();
  } else {
    Py_AddPendingCall(release_when_called, NULL);
  }
}

void stop_deferring(void) { atomic_store(&exiting, true); }

static int issue_warning(const char *text) {
  PyObject *errors = PyImport_ImportModule("tenon._errors");
  PyObject *done = errors ? PyObject_CallMethod(errors, "warn", "N", text_to_python(text)) : NULL;
  const int outcome = done ? 0 : -1;
  Py_XDECREF(errors);
  Py_XDECREF(done);
  return outcome;
}

/* Issues a queue, which is newest first, in the order of its making. */
static PyObject *issue_warnings(message *newest, PyObject *result) {
  message *oldest = NULL;
  while (newest) {
    message *next = newest->next;
    newest->next = oldest;
    oldest = newest;
    newest = next;
  }
  while (oldest) {
    PyObject *type = NULL;
    PyObject *error = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &error, &traceback);
    if (issue_warning(oldest->text) < 0) {
      Py_CLEAR(result);
    }
    if (type) {
      PyErr_Restore(type, error, traceback);
    }
    message *next = oldest->next;
    free(oldest);
    oldest = next;
  }
  return result;
}

PyObject *run_deferred(PyObject *result) {
  release_deferred();
  if (own_warnings) {
    message *queue = own_warnings;
    own_warnings = NULL;
    result = issue_warnings(queue, result);
  }
  if (atomic_load_explicit(&stray_warnings, memory_order_relaxed)) {
    result = issue_warnings(atomic_exchange(&stray_warnings, NULL), result);
  }
  return result;
}
