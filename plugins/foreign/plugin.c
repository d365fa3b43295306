/* Makes functions of existing C libraries into ops on the CPU backend, as the manifests that
 * TENON_BINDINGS lists describe them. */
#include <stdlib.h>
#include <string.h>

#include "manifest.h"

enum { PROBLEM_CAPACITY = 768 };

static void destroy_all(manifest *first) {
  while (first) {
    manifest *next = first->next;
    manifest_destroy(first);
    first = next;
  }
}

static bool is_defined(const manifest *earlier, const char *name) {
  for (; earlier; earlier = earlier->next) {
    for (int i = 0; i < earlier->op_count; i++) {
      if (strcmp(earlier->ops[i].schema.name, name) == 0) {
        return true;
      }
    }
  }
  return false;
}

/* A failed load shows only on request, so each problem is a warning too. The latest one stays in
 * ctx->message. */
static void warn(tenon_context *ctx, const char *path, const char *problem) {
  tenon_fail(ctx, TENON_INVALID_ARGUMENT, "%s: %s", path, problem);
  char text[2 * PROBLEM_CAPACITY];
  snprintf(text, sizeof text, "TENON_BINDINGS: %.700s: %s", path, problem);
  ctx->host->log(ctx, TENON_LOG_WARNING, text);
}

static tenon_status register_ops(tenon_context *ctx, manifest *self, const char *path) {
  tenon_status status = TENON_OK;
  for (int i = 0; !status && i < self->op_count; i++) {
    bound_op *op = &self->ops[i];
    if (is_defined(self->next, op->schema.name)) {
      char problem[PROBLEM_CAPACITY];
      snprintf(problem, sizeof problem, "ops[%d].name: skipped, as an earlier manifest defines %s",
               i, op->schema.name);
      warn(ctx, path, problem);
      continue;
    }
    const tenon_op_definition definition = {.struct_size = sizeof definition,
                                            .schema = &op->schema,
                                            .infer = bound_op_infer,
                                            .user_data = op};
    const tenon_kernel kernel = {.struct_size = sizeof kernel,
                                 .op = op->schema.name,
                                 .dtypes = op->schema.dtypes,
                                 .run = bound_op_run,
                                 .backend = "cpu",
                                 .user_data = op};
    status = ctx->host->define_op(ctx, &definition);
    status = status ? status : ctx->host->add_kernel(ctx, &kernel);
    if (status) {
      char problem[PROBLEM_CAPACITY];
      snprintf(problem, sizeof problem, "ops[%d]: %s", i, ctx->message);
      warn(ctx, path, problem);
    }
  }
  return status;
}

/* Whether `path` is also among the NUL-separated entries from `first` up to it. */
static bool is_repeat(const char *first, const char *path) {
  for (; first < path; first += strlen(first) + 1) {
    if (strcmp(first, path) == 0) {
      return true;
    }
  }
  return false;
}

/* A wrong manifest costs only its own ops. The load fails if no manifest was right, so that the
 * error for an unknown op gives the reason. */
static tenon_status load(tenon_context *ctx) {
  const char *setting = ctx->host->setting(ctx, "TENON_BINDINGS");
  if (!setting || !*setting) {
    return TENON_OK;
  }
  char *paths = strdup(setting);
  if (!paths) {
    return tenon_fail(ctx, TENON_OUT_OF_MEMORY, "out of memory");
  }
  manifest *loaded = NULL;
  tenon_status refused = TENON_OK;
  tenon_status status = TENON_OK;
  for (char *rest = paths; rest && !status;) {
    const char *path = strsep(&rest, ":");
    if (!*path || is_repeat(paths, path)) {
      continue;
    }
    char problem[PROBLEM_CAPACITY];
    manifest *next = NULL;
    const tenon_status outcome = manifest_load(path, &next, problem, sizeof problem);
    if (outcome) {
      refused = outcome;
      warn(ctx, path, problem);
      continue;
    }
    next->next = loaded;
    loaded = next;
    status = register_ops(ctx, next, path);
  }
  free(paths);
  if (status) {
    destroy_all(loaded);
    return status;
  }
  ctx->plugin_state = loaded;
  return loaded ? TENON_OK : refused;
}

static void unload(tenon_context *ctx) { destroy_all(ctx->plugin_state); }

const tenon_plugin *tenon_plugin_entry(void) {
  static const tenon_plugin plugin = {
      .struct_size = sizeof plugin,
      .abi_major = TENON_ABI_MAJOR,
      .abi_minor = 0, /* so that no manifest's kernel binds to a later built-in op */
      .name = "foreign",
      .vendor = "Tenon",
      .version = PLUGIN_VERSION,
      .device_class = TENON_CLASS_CPU,
      .load = load,
      .unload = unload};
  return &plugin;
}
