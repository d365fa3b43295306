/* Opens one plugin file, checks its descriptor and collects what it registers. */
#ifndef TENON_CORE_LOADER_LOAD_H
#define TENON_CORE_LOADER_LOAD_H

#include "loader/plugin.h"

/* Loads the finding's file into this process. A fault of the plugin's is recorded in the finding;
 * the status fails only for want of memory. */
tenon_status tn_plugin_load(tn_plugin *plugin);
void tn_plugin_unload(tn_plugin *plugin);
tenon_status tn_host_add_kernel(tenon_context *ctx, const tenon_kernel *kernel);
tenon_status tn_host_define_op(tenon_context *ctx, const tenon_op_definition *definition);

#endif
