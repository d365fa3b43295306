/* Work that the core's callbacks leave for a thread that holds the GIL. The queues take no lock, so
 * a fork cannot leave one stuck. */
#include "binding.h"

#include <stdatomic.h>

typedef struct message {
  struct message *next;
  char text[];
} message;

static _Atomic(loan *) ended_loans;
static atomic_bool exiting;
/* A warning belongs to the Python thread whose call caused it; a plugin's own thread has none. */
static _Thread_local message *own_warnings;
static _Atomic(message *) stray_warnings;

void defer_loan(void *user_data) {
  loan *ended = user_data;
  ended->next = atomic_load(&ended_loans);
  while (!atomic_compare_exchange_weak(&ended_loans, &ended->next, ended)) {
  }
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
  if (PyGILState_GetThisThreadState()) {
    warning->next = own_warnings;
    own_warnings = warning;
    return;
  }
  warning->next = atomic_load(&stray_warnings);
  while (!atomic_compare_exchange_weak(&stray_warnings, &warning->next, warning)) {
  }
}

void settle_loans(void) {
  if (!atomic_load_explicit(&ended_loans, memory_order_relaxed)) {
    return;
  }
  PyObject *type = NULL;
  PyObject *error = NULL;
  PyObject *traceback = NULL;
  PyErr_Fetch(&type, &error, &traceback);
  for (loan *ended = atomic_exchange(&ended_loans, NULL); ended;) {
    loan *next = ended->next;
    ended->give_back(ended);
    PyMem_Free(ended);
    ended = next;
  }
  PyErr_Restore(type, error, traceback);
}

static int settle_pending(void *unused) {
  (void)unused;
  settle_loans();
  return 0;
}

void settle_loans_soon(void) {
  if (atomic_load(&exiting) || !atomic_load(&ended_loans)) {
    return;
  }
  /* PyGILState_Check would say yes on any thread, once a process has had a second interpreter. */
  const PyThreadState *running = _PyThreadState_UncheckedGet();
  /* Waiting for the GIL could deadlock with a consumer that holds a lock of its own. If Python's
   * queue is full, the next call into Tenon settles the loans. */
  if (running && running == PyGILState_GetThisThreadState()) {
    settle_loans();
  } else {
    Py_AddPendingCall(settle_pending, NULL);
  }
}

void settle_no_more(void) { atomic_store(&exiting, true); }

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

PyObject *settle(PyObject *result) {
  settle_loans();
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
