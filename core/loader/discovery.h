/* Finds plugin files in a fixed order, and keeps a finding for every place and file. */
#ifndef TENON_CORE_LOADER_DISCOVERY_H
#define TENON_CORE_LOADER_DISCOVERY_H

#include "loader/runtime.h"

tenon_status tn_discover(tenon_runtime *runtime);
/* The folder "tenon" beside the library. */
const char *tn_install_folder(void);

#endif
