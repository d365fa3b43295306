/* Starts a backend's driver when it is first needed, and finds devices by name. */
#ifndef TENON_CORE_DEVICE_BACKEND_H
#define TENON_CORE_DEVICE_BACKEND_H

#include "loader/plugin.h"

tenon_status tn_selected_device(tenon_runtime *runtime, tenon_device **out_device);
tenon_status tn_cpu_device(tenon_runtime *runtime, tenon_device **out_device);
bool tn_cpu_is_selected(const tenon_runtime *runtime);
/* The caller holds the backend's start lock, and its driver has started. */
tenon_status tn_backend_describe(tn_plugin *backend, int32_t index, tenon_device_info *info);

#endif
