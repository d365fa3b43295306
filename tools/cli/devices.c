/* tenon devices */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "probe.h"
#include "support/text.h"

static void print_size(uint64_t bytes) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double size = (double)bytes;
  size_t unit = 0;
  for (; size >= 1024; unit++) {
    size /= 1024;
  }
  if (bytes) {
    printf("%6.1f %-3s  ", size, units[unit]);
  } else {
    printf("%10s  ", "-");
  }
}

static void start_row(bool selected, const char *name, const tenon_finding *backend) {
  fputs(selected ? "* " : "  ", stdout);
  print_padded(name, 16);
  printf(" %-6s ", class_name(backend->device_class));
}

static void show_rows(const tenon_finding *backend, const probe *found, void *context) {
  (void)context;
  if (found->device_count == 0) {
    start_row(false, backend->name, backend);
    print_size(0);
    text_terminal_format(stdout, "no device: %.*s", (int)strcspn(found->error, "\n"), found->error);
    putchar('\n');
  }
  for (int32_t i = 0; i < found->device_count; i++) {
    const probed_device *device = &found->devices[i];
    char name[128];
    snprintf(name, sizeof name, "%s:%d", backend->name, i);
    start_row(device->selected, name, backend);
    print_size(device->info.memory_bytes);
    text_terminal(stdout, *device->error ? device->error : device->info.name);
    if (*device->info.detail) {
      text_terminal_format(stdout, " (%s)", device->info.detail);
    }
    putchar('\n');
  }
}

static void print_member(const char *key, const char *text) {
  printf(", \"%s\": ", key);
  text_json(stdout, text);
}

static void print_error_member(const char *error) {
  if (*error) {
    print_member("error", error);
  } else {
    fputs(", \"error\": null", stdout);
  }
}

static void show_json(const tenon_finding *backend, const probe *found, void *context) {
  int *shown = context;
  printf("%s\n  {\"backend\": ", (*shown)++ ? "," : "");
  text_json(stdout, backend->name);
  print_member("class", class_name(backend->device_class));
  print_member("vendor", backend->vendor);
  print_member("version", backend->version);
  printf(", \"abi\": \"%d.%d\"", backend->abi_major, backend->abi_minor);
  print_member("path", backend->path);
  print_error_member(found->error);
  fputs(", \"devices\": [", stdout);
  for (int32_t i = 0; i < found->device_count; i++) {
    const probed_device *device = &found->devices[i];
    printf("%s\n    {\"index\": %d", i ? "," : "", i);
    print_member("name", device->info.name);
    print_member("detail", device->info.detail);
    printf(", \"selected\": %s, \"host_memory\": %s, \"memory_bytes\": %" PRIu64
           ", \"max_allocation\": %" PRIu64 ", \"alignment\": %" PRIu64,
           device->selected ? "true" : "false",
           device->info.flags & TENON_DEVICE_HOST_MEMORY ? "true" : "false",
           device->info.memory_bytes, device->info.max_allocation, device->info.alignment);
    print_error_member(device->error);
    putchar('}');
  }
  fputs("]}", stdout);
}

static int list_devices(const invocation *call, tenon_runtime *runtime) {
  problem why;
  int shown = 0;
  if (call->json) {
    putchar('[');
  } else {
    printf("  %-16s %-6s %10s  %s\n", "DEVICE", "CLASS", "MEMORY", "NAME");
  }
  bool works = probe_backends(runtime, false, call->json ? show_json : show_rows, &shown, &why);
  if (call->json) {
    puts("\n]");
  }
  const tenon_finding *finding;
  for (size_t i = 0; (finding = tenon_finding_at(runtime, i)); i++) {
    if (finding->outcome == TENON_FOUND_FAILED) {
      warn_user("skipped %s: %s (see 'tenon doctor')", finding->path, finding->reason);
    }
  }
  return works ? EXIT_SUCCESS : fail("%s", why.text);
}

const command devices_command = {
    .name = "devices",
    .summary = "list the backends and their devices",
    .help = "Usage: tenon devices [--backend B] [--json]\n\n"
            "Lists every backend's devices, or why it has none. A * marks the selected device;\n"
            "if there is no such device, the exit code is 1.\n\n"
            "Options:\n"
            "  --backend B   select B or B:INDEX; overrides TENON_BACKEND\n"
            "  --json        print a list of backends, each with its \"devices\"\n\n"
            "Example:\n"
            "  tenon devices --json\n",
    .options = TAKES_JSON,
    .with_runtime = list_devices,
};
