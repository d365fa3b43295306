/* Tries a plugin in a process of its own, so that a crash or hang at load costs only that plugin.
 * It spawns and never forks, and needs neither signals nor an exit status: the host may have many
 * threads, and may reap children itself. */
#ifndef TENON_CORE_LOADER_TRIAL_H
#define TENON_CORE_LOADER_TRIAL_H

#include "loader/plugin.h"

/* The same as tn_plugin_load, once the file has loaded safely in a process of its own. */
tenon_status tn_plugin_try_and_load(tn_plugin *plugin);

#endif
