#include "loader/forks.h"

#include "base/error.h"

/* A driver's state is the process's, whichever runtime started it, so this list is too. */
typedef struct started_driver {
  struct started_driver *next;
  const tenon_plugin *identity;
  unsigned generation;
} started_driver;

static started_driver *started_drivers;

static started_driver **find_started(const tn_plugin *backend) {
  started_driver **place = &started_drivers;
  while (*place && (*place)->identity != backend->identity) {
    place = &(*place)->next;
  }
  return place;
}

bool tn_backend_is_inherited(const tn_plugin *backend) {
  tn_lists_lock();
  const started_driver *driver = *find_started(backend);
  const bool lost = driver && driver->generation != tn_fork_generation();
  tn_lists_unlock();
  return lost;
}

bool tn_backend_note_start(const tn_plugin *backend) {
  if (backend->finding.device_class == TENON_CLASS_CPU) {
    return true;
  }
  tn_lists_lock();
  started_driver **place = find_started(backend);
  if (!*place && (*place = malloc(sizeof **place))) {
    **place = (started_driver){NULL, backend->identity, tn_fork_generation()};
  }
  const bool noted = *place != NULL;
  tn_lists_unlock();
  return noted;
}

tenon_status tn_backend_refuse_child(const tn_plugin *backend) {
  return tn_fail(TENON_UNAVAILABLE,
                 "backend %s was started before this process forked, and its driver cannot serve "
                 "the child; start it only after the fork, or spawn the child",
                 backend->finding.name);
}
