/* Asks a backend for its devices from a child process, so that a driver that crashes or hangs
 * hides no other backend. */
#ifndef TENON_CLI_PROBE_H
#define TENON_CLI_PROBE_H

#include "command.h"

enum { PROBE_MOST_DEVICES = 1024 };

typedef struct probed_device {
  tenon_device_info info;
  bool selected;
  const char *op;   /* the kernel that gave the right answer, or NULL */
  char error[1024]; /* why it could not be described, opened or trusted, or "" */
} probed_device;

typedef struct probe {
  bool finished;
  bool is_computing; /* the driver has started, and a device is being tried */
  char error[2048];  /* why there are no devices, or "" */
  int32_t device_count;
  probed_device devices[PROBE_MOST_DEVICES];
} probe;

/* Calls `show` with each backend's answer; with `open_devices`, each device was opened and tried
 * too. Returns whether the selected device works. No backend of `runtime` may have started. */
bool probe_backends(tenon_runtime *runtime, bool open_devices,
                    void (*show)(const tenon_finding *backend, const probe *found, void *context),
                    void *context, problem *why);

#endif
