/* Turns TENON_CPU_ISA, TENON_NUM_THREADS and TENON_CPU_CACHE_BYTES into a device's set-up. */
#ifndef TENON_CPU_SETTINGS_H
#define TENON_CPU_SETTINGS_H

#include "device.h"

/* A bad value leaves the default in place and its reason in device->bad_setting. */
void cpu_settings_read(tenon_context *ctx, cpu_device *device);

#endif
