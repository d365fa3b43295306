#include "loader/registry.h"

#include "base/error.h"

#define BUILTIN_PREFIX "tenon."
enum { PREFIX_LENGTH = sizeof BUILTIN_PREFIX - 1 };

static tn_word without_prefix(tn_word name) {
  const bool has_prefix = name.length > PREFIX_LENGTH &&
                          tn_word_is((tn_word){name.chars, PREFIX_LENGTH}, BUILTIN_PREFIX);
  return has_prefix ? (tn_word){name.chars + PREFIX_LENGTH, name.length - PREFIX_LENGTH} : name;
}

static tenon_op *builtin_named(const tenon_runtime *runtime, tn_word name) {
  name = without_prefix(name);
  for (size_t i = 0; i < runtime->op_count && !runtime->ops[i]->plugin; i++) {
    if (tn_word_is(name, runtime->ops[i]->bare_name)) {
      return runtime->ops[i];
    }
  }
  return NULL;
}

tenon_op *tn_op_named(const tenon_runtime *runtime, tn_word name) {
  for (size_t i = 0; i < runtime->op_count; i++) {
    if (tn_word_is(name, runtime->ops[i]->schema.name)) {
      return runtime->ops[i];
    }
  }
  return builtin_named(runtime, name);
}

static const tenon_op *own_op_named(const tn_plugin *plugin, tn_word name) {
  const tenon_op *op = plugin->ops;
  while (op && !tn_word_is(name, op->schema.name)) {
    op = op->next;
  }
  return op;
}

const tenon_op *tn_op_meant_by(const tn_plugin *plugin, const char *text) {
  const tn_word name = tn_word_of(text);
  const tenon_op *builtin = builtin_named(plugin->runtime, name);
  const bool is_explicit = without_prefix(name).length < name.length;
  if (builtin && (is_explicit || (tn_op_since(builtin) <= plugin->finding.abi_minor &&
                                  !own_op_named(plugin, name)))) {
    return builtin;
  }
  const tenon_op *op = tn_op_named(plugin->runtime, name);
  return op && (op->plugin || !tn_op_since(op)) ? op : NULL;
}

static void list_op(tenon_runtime *runtime, tenon_op *op) {
  op->index = runtime->op_count++;
  runtime->ops[op->index] = op;
}

/* It keeps its name against a built-in op from after 1.0, which it may well have preceded. */
static tenon_status list_plugin_op(tenon_runtime *runtime, tenon_op *op) {
  const char *name = op->schema.name;
  tenon_op *first = tn_op_named(runtime, tn_word_of(name));
  if (first && !tn_op_since(first)) {
    return tn_finding_note(op->plugin, "skipped its definition of %s: %s has defined that op", name,
                           first->plugin ? first->plugin->finding.name : "the core");
  }
  list_op(runtime, op);
  if (!first) {
    return TENON_OK;
  }
  first->schema.name = tn_arena_format(&runtime->config.arena, BUILTIN_PREFIX "%s", name);
  return first->schema.name
             ? tn_finding_note(op->plugin, "its op %s keeps that name; the built-in op is %s", name,
                               first->schema.name)
             : tn_no_memory();
}

static tenon_status read_needs(tenon_op *op) {
  const char *cursor = op->builtin->needs;
  op->needs = tn_arena_take(&op->runtime->config.arena,
                            (cursor ? strlen(cursor) / 4 + 1 : 0) * sizeof *op->needs);
  if (!op->needs) {
    return tn_no_memory();
  }
  for (tn_word word; tn_next_word(&cursor, ' ', &word);) {
    const bool has_dtype = word.length > 2 && word.chars[word.length - 2] == ':';
    const tenon_op *needed =
        builtin_named(op->runtime, (tn_word){word.chars, word.length - 2 * has_dtype});
    if (!needed) {
      return tn_invalid("%s needs '%.*s', which is no built-in op", op->schema.name, word.length,
                        word.chars);
    }
    op->needs[op->need_count++] = (tn_need){needed, has_dtype ? word.chars[word.length - 1] : 'k'};
  }
  return TENON_OK;
}

static int32_t count_params(const tenon_param *const *params) {
  int32_t count = 0;
  while (params[count]) {
    count++;
  }
  return count;
}

static tenon_status list_ops(tenon_runtime *runtime, const tn_builtin *const *builtins) {
  size_t most = 0;
  while (builtins[most]) {
    most++;
  }
  for (const tn_plugin *plugin = runtime->plugins; plugin; plugin = plugin->next) {
    for (const tenon_op *op = plugin->ops; op; op = op->next) {
      most++;
    }
  }
  runtime->ops = tn_arena_take(&runtime->config.arena, most * sizeof *runtime->ops);
  if (!runtime->ops) {
    return tn_no_memory();
  }
  for (; *builtins; builtins++) {
    const tn_builtin *builtin = *builtins;
    const tenon_schema schema = {.struct_size = sizeof schema,
                                 .name = builtin->name,
                                 .doc = builtin->doc,
                                 .dtypes = builtin->dtypes,
                                 .arguments = builtin->arguments,
                                 .outputs = builtin->outputs,
                                 .argument_count = count_params(builtin->arguments),
                                 .output_count = count_params(builtin->outputs)};
    const tenon_op_definition definition = {sizeof definition, 0, &schema, builtin->infer, NULL};
    tenon_op *op;
    TN_TRY(tn_op_create(runtime, &definition, &op));
    op->indices = builtin->indices;
    op->builtin = builtin;
    list_op(runtime, op);
  }
  runtime->cast = builtin_named(runtime, tn_word_of("cast"));
  for (size_t i = 0; i < runtime->op_count; i++) {
    TN_TRY(read_needs(runtime->ops[i]));
  }
  for (tn_plugin *plugin = runtime->plugins; plugin; plugin = plugin->next) {
    for (tenon_op *op = tn_plugin_is_loaded(plugin) ? plugin->ops : NULL; op; op = op->next) {
      TN_TRY(list_plugin_op(runtime, op));
    }
  }
  return TENON_OK;
}

static bool same_text(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

static bool same_params(const tn_param *a, const tn_param *b, int32_t count) {
  for (int32_t i = 0; i < count; i++) {
    if (a[i].spec.kind != b[i].spec.kind || a[i].spec.flags != b[i].spec.flags ||
        a[i].in_place != b[i].in_place || !same_text(a[i].spec.name, b[i].spec.name) ||
        !same_text(a[i].spec.choices, b[i].spec.choices)) {
      return false;
    }
  }
  return true;
}

/* A kernel written for its plugin's own definition cannot serve another op of the same name. */
static bool expects_other_schema(const tn_kernel *kernel, const tenon_op *op) {
  const tenon_op *own = own_op_named(kernel->plugin, tn_word_of(kernel->spec.op));
  return own && (own->schema.argument_count != op->schema.argument_count ||
                 own->schema.output_count != op->schema.output_count ||
                 !same_params(own->arguments, op->arguments, op->schema.argument_count) ||
                 !same_params(own->outputs, op->outputs, op->schema.output_count));
}

static const char *obstacle(const tn_kernel *kernel, const tenon_op *op, const tn_plugin *backend) {
  if (!op) {
    return builtin_named(kernel->plugin->runtime, tn_word_of(kernel->spec.op))
               ? "the built-in op of that name is from a later ABI than the plugin"
               : "no such op is known";
  }
  if (!backend || !backend->slots) {
    return "no such backend is loaded";
  }
  if (kernel->spec.argument_count > op->schema.argument_count) {
    return "it needs arguments that this core's op lacks";
  }
  return expects_other_schema(kernel, op) ? "another schema has that name" : NULL;
}

static tenon_status place_kernel(tenon_runtime *runtime, tn_kernel *kernel) {
  tenon_kernel *spec = &kernel->spec;
  const tenon_op *op = tn_op_meant_by(kernel->plugin, spec->op);
  const tn_plugin *backend = tn_plugin_named(runtime, tn_word_of(spec->backend));
  const char *why = obstacle(kernel, op, backend);
  if (why) {
    return tn_finding_note(kernel->plugin, "skipped the kernel for '%.100s' on '%.100s': %s",
                           spec->op, spec->backend, why);
  }
  if (spec->argument_count < op->first_release_arguments) {
    spec->argument_count = op->first_release_arguments;
  }
  uint32_t taken = 0;
  const tn_kernel *winner = NULL;
  for (int i = 0; i < TN_DTYPE_COUNT; i++) {
    if ((kernel->dtypes & op->dtypes) >> i & 1) {
      const tn_kernel **place = &backend->slots[tn_slot_index(op, i)].by_layout[spec->layout];
      if (*place) {
        taken |= 1U << i;
        winner = *place;
      } else {
        *place = kernel;
      }
    }
  }
  if (kernel->dtypes & ~op->dtypes) {
    TN_TRY(tn_finding_note(kernel->plugin, "skipped %s for %.200s: the op has no meaning there",
                           spec->op, tn_dtype_mask_text(kernel->dtypes & ~op->dtypes).chars));
  }
  return winner ? tn_finding_note(kernel->plugin, "skipped %s on %s for %.200s: %s came first",
                                  spec->op, spec->backend, tn_dtype_mask_text(taken).chars,
                                  winner->plugin->finding.name)
                : TENON_OK;
}

tenon_status tn_registry_resolve(tenon_runtime *runtime, const tn_builtin *const *builtins) {
  TN_TRY(list_ops(runtime, builtins));
  for (tn_plugin *plugin = runtime->plugins; plugin; plugin = plugin->next) {
    if (tn_plugin_is_loaded(plugin) && plugin->finding.is_backend) {
      plugin->slots = tn_arena_zeroed(&runtime->config.arena,
                                      runtime->op_count * TN_DTYPE_COUNT * sizeof *plugin->slots);
      if (!plugin->slots) {
        return tn_no_memory();
      }
    }
  }
  for (tn_plugin *plugin = runtime->plugins; plugin; plugin = plugin->next) {
    tn_kernel *kernel = tn_plugin_is_loaded(plugin) ? plugin->kernels : NULL;
    for (; kernel; kernel = kernel->next) {
      TN_TRY(place_kernel(runtime, kernel));
    }
  }
  return TENON_OK;
}

const tenon_op *tenon_op_at(const tenon_runtime *runtime, size_t index) {
  return runtime && index < runtime->op_count ? runtime->ops[index] : NULL;
}

tenon_status tn_op_unknown(const tenon_runtime *runtime, tn_word name) {
  tn_guess guess = {NULL, 0};
  for (size_t i = 0; i < runtime->op_count; i++) {
    tn_guess_consider(&guess, name, runtime->ops[i]->schema.name);
  }
  return tn_fail(TENON_NOT_FOUND, "there is no op named '%.*s'%s; `tenon ops` lists them%s",
                 name.length > 100 ? 100 : name.length, name.chars, tn_guess_text(&guess).chars,
                 guess.best ? "" : tn_failures_text(runtime).chars);
}

tenon_status tenon_op_find(const tenon_runtime *runtime, const char *name,
                           const tenon_op **out_op) {
  TN_REQUIRE(runtime);
  TN_REQUIRE(name);
  TN_REQUIRE(out_op);
  const tenon_op *op = tn_op_named(runtime, tn_word_of(name));
  if (!op) {
    return tn_op_unknown(runtime, tn_word_of(name));
  }
  *out_op = op;
  return TENON_OK;
}

const tenon_schema *tenon_op_schema(const tenon_op *op) { return op ? &op->schema : NULL; }

const tenon_finding *tenon_op_plugin(const tenon_op *op) {
  return op && op->plugin ? &op->plugin->finding : NULL;
}

tenon_status tenon_op_find_argument(const tenon_op *op, const char *name, size_t *out_index) {
  TN_REQUIRE(op);
  TN_REQUIRE(name);
  TN_REQUIRE(out_index);
  for (int32_t i = 0; i < op->schema.argument_count; i++) {
    if (strcmp(name, op->arguments[i].spec.name) == 0) {
      *out_index = (size_t)i;
      return TENON_OK;
    }
  }
  tn_guess guess = {NULL, 0};
  tn_text names = {""};
  for (int32_t i = 0; i < op->schema.argument_count; i++) {
    tn_guess_consider(&guess, tn_word_of(name), op->arguments[i].spec.name);
    tn_text_list(&names, op->arguments[i].spec.name);
  }
  return tn_fail(TENON_NOT_FOUND, "%s: there is no argument named '%.100s'%s; it takes %s",
                 op->schema.name, name, tn_guess_text(&guess).chars, names.chars);
}

const tenon_finding *tn_slot_provider(const tn_slot *slots, const tenon_op *op, tenon_dtype dtype) {
  const int index = tn_dtype_index(dtype);
  if (!slots || index < 0) {
    return NULL;
  }
  const tn_slot *slot = &slots[tn_slot_index(op, index)];
  for (int layout = 0; layout < TN_LAYOUT_COUNT; layout++) {
    if (slot->by_layout[layout]) {
      return &slot->by_layout[layout]->plugin->finding;
    }
  }
  return NULL;
}

const tenon_finding *tenon_backend_kernel(const tenon_op *op, const char *backend,
                                          tenon_dtype dtype) {
  const tn_plugin *plugin =
      op && backend ? tn_plugin_named(op->runtime, tn_word_of(backend)) : NULL;
  return plugin ? tn_slot_provider(plugin->slots, op, dtype) : NULL;
}
