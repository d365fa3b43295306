/* tenon kernels */
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "support/text.h"

/* A backend's registrations, or what is left of them on one open device. */
typedef struct subject {
  const tenon_runtime *runtime;
  const tenon_finding *backend;
  const tenon_device *device;
} subject;

static const tenon_finding *provider(const subject *s, const tenon_op *op, tenon_dtype dtype) {
  return s->device ? tenon_device_kernel(op, s->device, dtype)
                   : tenon_backend_kernel(op, s->backend->name, dtype);
}

static bool is_derived(const subject *s, const tenon_op *op, tenon_dtype dtype) {
  return !provider(s, op, dtype) &&
         (s->device ? tenon_device_derives(op, s->device, dtype)
                    : tenon_backend_derives(op, s->backend->name, dtype));
}

static void print_json(const subject *s, bool derived, int *printed) {
  const tenon_op *op;
  for (size_t i = 0; (op = tenon_op_at(s->runtime, i)); i++) {
    int count = 0;
    tenon_dtype dtype;
    for (size_t d = 0; (dtype = tenon_dtype_at(d)); d++) {
      if (derived ? !is_derived(s, op, dtype) : !provider(s, op, dtype)) {
        continue;
      }
      if (count == 0) {
        printf("%s\n  {\"backend\": ", (*printed)++ ? "," : "");
        text_json(stdout, s->backend->name);
        fputs(", \"op\": ", stdout);
        text_json(stdout, tenon_op_schema(op)->name);
        fputs(", \"dtypes\": [", stdout);
      }
      printf("%s\"%s\"", count++ ? ", " : "", tenon_dtype_name(dtype));
    }
    if (count) {
      fputs(derived ? "], \"derived\": true}" : "]}", stdout);
    }
  }
}

/* "bfloat16" is "bf16". The 8-bit floats keep what tells them apart. */
static void abbreviate(tenon_dtype dtype, char heading[32]) {
  const char *name = tenon_dtype_name(dtype), *variant = strchr(name, '_');
  if (variant || dtype == TENON_BOOL) {
    snprintf(heading, 32, "%s", variant ? variant + 1 : name);
  } else {
    snprintf(heading, 32, "%.*s%u", dtype == TENON_BFLOAT16 ? 2 : 1, name, tenon_dtype_bits(dtype));
  }
}

/* The 8-bit floats get a column only where a kernel takes them. */
static bool has_column(const subject *s, tenon_dtype dtype) {
  bool has = !strchr(tenon_dtype_name(dtype), '_');
  const tenon_op *op;
  for (size_t i = 0; !has && (op = tenon_op_at(s->runtime, i)); i++) {
    has = provider(s, op, dtype) != NULL;
  }
  return has;
}

/* The headings if `op` is NULL. */
static void print_row(const subject *s, const tenon_op *op) {
  const tenon_finding *other = NULL;
  tenon_dtype dtype;
  if (op) {
    fputs("  ", stdout);
    print_padded(tenon_op_schema(op)->name, 28);
  } else {
    print_padded(s->device ? tenon_device_name(s->device) : s->backend->name, 30);
  }
  for (size_t d = 0; (dtype = tenon_dtype_at(d)); d++) {
    if (has_column(s, dtype)) {
      char heading[32];
      abbreviate(dtype, heading);
      const tenon_finding *from = op ? provider(s, op, dtype) : NULL;
      printf(" %*s", (int)strlen(heading),
             !op                        ? heading
             : from                     ? "x"
             : is_derived(s, op, dtype) ? "d"
                                        : ".");
      other = from && from != s->backend ? from : other;
    }
  }
  if (other) {
    text_terminal_format(stdout, "  (plugin %s)", other->name);
  }
  putchar('\n');
}

static void print_subject(const subject *s, const invocation *call, int *printed) {
  if (call->json) {
    print_json(s, false, printed);
    if (call->derived) {
      print_json(s, true, printed);
    }
    return;
  }
  print_row(s, NULL);
  const tenon_op *op;
  for (size_t i = 0; (op = tenon_op_at(s->runtime, i)); i++) {
    print_row(s, op);
  }
  putchar('\n');
}

static int list_kernels(const invocation *call, tenon_runtime *runtime) {
  const char *wanted = backend_setting();
  subject only = {runtime, find_backend(runtime, wanted ? wanted : "cpu"), NULL};
  bool is_plain_name = only.backend && !(wanted && strchr(wanted, ':'));
  if (wanted && !is_plain_name) {
    tenon_device *device = NULL;
    if (tenon_device_get(runtime, NULL, &device) != TENON_OK) {
      return fail("%s", tenon_last_error());
    }
    only = (subject){runtime, tenon_device_backend(device), device};
  }

  int printed = 0;
  fputs(call->json ? "[" : "", stdout);
  const tenon_finding *backend;
  for (size_t i = 0; (backend = tenon_backend_at(runtime, i)); i++) {
    if (!wanted || backend == only.backend) {
      print_subject(&(subject){runtime, backend, only.device}, call, &printed);
    }
  }
  puts(call->json ? "\n]"
                  : "x has a kernel; d is derived from others; . has neither, and falls back if "
                    "the CPU can run it");

  tenon_device *device = NULL;
  if (!only.backend && tenon_device_get(runtime, NULL, &device) != TENON_OK) {
    return fail("%s", tenon_last_error());
  }
  return EXIT_SUCCESS;
}

const command kernels_command = {
    .name = "kernels",
    .summary = "show which ops and dtypes each backend has kernels for",
    .help = "Usage: tenon kernels [--backend B] [--json [--derived]]\n\n"
            "Shows the op by dtype matrix of every backend, or only of the one that --backend or\n"
            "TENON_BACKEND names. This starts no driver, unless B:INDEX names a device: then the\n"
            "kernels that this device withdraws are left out.\n\n"
            "Options:\n"
            "  --backend B   show only B or B:INDEX\n"
            "  --json        print a list of {\"backend\", \"op\", \"dtypes\": [...]}\n"
            "  --derived     add entries with \"derived\": true to that list\n\n"
            "Example:\n"
            "  tenon kernels --backend xpu_stub\n",
    .options = TAKES_JSON | TAKES_DERIVED,
    .with_runtime = list_kernels,
};
