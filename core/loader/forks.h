/* Remembers which drivers have started, since those cannot serve a forked child. */
#ifndef TENON_CORE_LOADER_FORKS_H
#define TENON_CORE_LOADER_FORKS_H

#include "loader/plugin.h"

/* False when memory has run out. */
bool tn_backend_note_start(const tn_plugin *backend);
/* Whether the driver was started before a fork that it cannot survive. */
bool tn_backend_is_inherited(const tn_plugin *backend);
/* The error for such a backend. */
tenon_status tn_backend_refuse_child(const tn_plugin *backend);

#endif
