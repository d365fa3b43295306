#include "loader/schema.h"

#include "base/error.h"
#include "base/structs.h"
#include "base/value.h"

enum { KNOWN_FLAGS = (TENON_PARAM_OR_NUMBER << 1) - 1 };

static tenon_status check_name(const char *name) {
  const size_t length = name ? strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") : 0;
  if (!length || length > 63 || name[length] || name[0] < 'a') {
    return tn_invalid("the name '%.100s' must be up to 63 lower-case letters, digits and _, and "
                      "start with a letter",
                      name ? name : "");
  }
  return TENON_OK;
}

/* Replaces text that may be NULL with the arena's copy. */
static tenon_status keep(tn_arena *arena, const char **text) {
  if (*text) {
    *text = tn_arena_copy(arena, *text);
    return *text ? TENON_OK : tn_no_memory();
  }
  return TENON_OK;
}

tenon_status tn_param_choose(const tn_param *param, const char *text, int64_t *out_choice) {
  const tn_word word = tn_word_of(text);
  for (int32_t i = 0; i < param->choice_count; i++) {
    if (tn_word_is(word, param->choices[i])) {
      *out_choice = i;
      return TENON_OK;
    }
  }
  tn_text choices = {""};
  for (int32_t i = 0; i < param->choice_count; i++) {
    tn_text_list(&choices, param->choices[i]);
  }
  return tn_invalid("%s is '%.100s', but it must be one of %s", param->spec.name, text,
                    choices.chars);
}

static tenon_status split_choices(tn_arena *arena, tn_param *param) {
  const char *cursor = param->spec.choices;
  param->choices = tn_arena_take(arena, (strlen(cursor) + 1) * sizeof *param->choices);
  if (!param->choices) {
    return tn_no_memory();
  }
  for (tn_word word; tn_next_word(&cursor, ',', &word); param->choice_count++) {
    param->choices[param->choice_count] = tn_arena_format(arena, "%.*s", word.length, word.chars);
    if (!param->choices[param->choice_count]) {
      return tn_no_memory();
    }
  }
  return TENON_OK;
}

static tenon_status read_default(tn_arena *arena, tn_param *param) {
  const tenon_param *spec = &param->spec;
  if (param->choices) {
    param->preset.kind = TENON_KIND_INT;
    return tn_param_choose(param, spec->default_text, &param->preset.as.integer);
  }
  tenon_value value;
  const tenon_status status = tenon_value_parse(spec->kind, spec->default_text, &value);
  if (status != TENON_OK) {
    return tn_fail(status, "the default of %s: %s", spec->name, tenon_last_error());
  }
  param->preset = value;
  bool kept = true;
  if (spec->kind == TENON_KIND_STRING) {
    param->preset.as.string = spec->default_text;
  } else if (spec->kind == TENON_KIND_INT_LIST) {
    const size_t bytes = (size_t)value.as.ints.count * sizeof(int64_t);
    void *items = tn_arena_take(arena, bytes);
    kept = items != NULL;
    param->preset.as.ints.items = kept ? memcpy(items, value.as.ints.items, bytes) : NULL;
  }
  tn_attribute_free(&value);
  return kept ? TENON_OK : tn_no_memory();
}

static uint32_t flags_allowed(int32_t kind, bool is_output) {
  const uint32_t always = TENON_PARAM_OPTIONAL | TENON_PARAM_ADDED_LATER;
  if (is_output) {
    return kind == TENON_KIND_TENSOR ? TENON_PARAM_SAME_BYTES : 0;
  }
  switch (kind) {
  case TENON_KIND_TENSOR:
    return always | TENON_PARAM_KEY | TENON_PARAM_HOST | TENON_PARAM_SHAPE_ONLY |
           TENON_PARAM_ONE_ELEMENT | TENON_PARAM_CAST | TENON_PARAM_BROADCAST |
           TENON_PARAM_OR_NUMBER;
  case TENON_KIND_TENSOR_LIST:
    return always | TENON_PARAM_KEY | TENON_PARAM_HOST | TENON_PARAM_SHAPE_ONLY;
  case TENON_KIND_SELECTED_ROWS: return always | TENON_PARAM_KEY | TENON_PARAM_GROUPED;
  case TENON_KIND_SCALAR: return always | TENON_PARAM_CAST;
  case TENON_KIND_DTYPE: return always | TENON_PARAM_KEY;
  default: return always;
  }
}

static bool flags_conflict(uint32_t flags, int32_t kind) {
  const bool one = flags & TENON_PARAM_ONE_ELEMENT;
  const bool broadcasts = flags & TENON_PARAM_BROADCAST;
  return (broadcasts && (one || (flags & (TENON_PARAM_HOST | TENON_PARAM_SHAPE_ONLY)))) ||
         ((flags & TENON_PARAM_OR_NUMBER) && !broadcasts) ||
         ((flags & TENON_PARAM_SHAPE_ONLY) && (one || (flags & TENON_PARAM_HOST))) ||
         ((flags & TENON_PARAM_KEY) && (one || (flags & TENON_PARAM_OPTIONAL))) ||
         ((flags & TENON_PARAM_CAST) && kind == TENON_KIND_TENSOR && !one);
}

static tenon_status read_param(tn_arena *arena, const tenon_param *given, bool is_output,
                               tn_param *param) {
  tenon_param *spec = &param->spec;
  if (!given) {
    return tn_invalid("one of its parameters is NULL");
  }
  tn_struct_read(spec, sizeof *spec, given);
  spec->struct_size = sizeof *spec;
  param->in_place = -1;
  TN_TRY(check_name(spec->name));
  if (spec->kind > TENON_KIND_DTYPE || (spec->flags & ~(uint32_t)KNOWN_FLAGS)) {
    return tn_fail(TENON_UNSUPPORTED, "%s has a kind or flag from a later ABI", spec->name);
  }
  if (spec->kind <= TENON_KIND_NONE || (is_output && spec->kind > TENON_KIND_SELECTED_ROWS)) {
    return tn_invalid("%s cannot be %s", spec->name, tn_kind_text(spec->kind));
  }
  if ((spec->flags & ~flags_allowed(spec->kind, is_output)) ||
      flags_conflict(spec->flags, spec->kind) ||
      (spec->choices && spec->kind != TENON_KIND_STRING) ||
      (spec->in_place && !(is_output && spec->kind == TENON_KIND_TENSOR))) {
    return tn_invalid("%s is %s, which its flags (%#x), choices or in_place do not suit",
                      spec->name, tn_kind_text(spec->kind), spec->flags);
  }
  const char **texts[] = {&spec->name, &spec->doc, &spec->default_text, &spec->choices,
                          &spec->in_place};
  for (size_t i = 0; i < TN_COUNT(texts); i++) {
    TN_TRY(keep(arena, texts[i]));
  }
  if (spec->choices) {
    TN_TRY(split_choices(arena, param));
  }
  return spec->default_text ? read_default(arena, param) : TENON_OK;
}

/* Replaces the schema's list with one that points into the prepared parameters. */
static tenon_status read_params(tn_arena *arena, const tenon_param *const **list, int32_t count,
                                bool are_outputs, tn_param **out_params) {
  const int32_t most = are_outputs ? TENON_MAX_OUTPUTS : TENON_MAX_ARGUMENTS;
  if (count < 1 || count > most || !*list) {
    return tn_invalid("it has %d %s, but an op has 1 to %d", *list ? count : 0,
                      are_outputs ? "outputs" : "arguments", most);
  }
  tn_param *params = tn_arena_zeroed(arena, (size_t)count * sizeof *params);
  const tenon_param **specs = tn_arena_take(arena, (size_t)count * sizeof *specs);
  if (!params || !specs) {
    return tn_no_memory();
  }
  for (int32_t i = 0; i < count; i++) {
    TN_TRY(read_param(arena, (*list)[i], are_outputs, &params[i]));
    specs[i] = &params[i].spec;
    for (int32_t j = 0; j < i; j++) {
      if (strcmp(specs[i]->name, specs[j]->name) == 0) {
        return tn_invalid("two of its parameters are named %s", specs[i]->name);
      }
    }
  }
  *list = specs;
  *out_params = params;
  return TENON_OK;
}

static tenon_status link_arguments(tenon_op *op) {
  int keys = 0;
  for (int32_t i = 0; i < op->schema.argument_count; i++) {
    const tenon_param *spec = &op->arguments[i].spec;
    op->is_elementwise |= spec->flags & TENON_PARAM_BROADCAST;
    if (spec->flags & TENON_PARAM_KEY) {
      op->key_argument = i;
      keys++;
    }
    if (!(spec->flags & TENON_PARAM_ADDED_LATER)) {
      if (op->first_release_arguments++ != i) {
        return tn_invalid("%s follows an argument that was added later", spec->name);
      }
    } else if (!spec->default_text && !(spec->flags & TENON_PARAM_OPTIONAL)) {
      return tn_invalid("%s was added later, so it needs a default or to be optional", spec->name);
    }
  }
  return keys == 1 ? TENON_OK : tn_invalid("%d arguments have TENON_PARAM_KEY, but one must", keys);
}

static tenon_status link_output(const tenon_op *op, tn_param *output) {
  const uint32_t not_on_device =
      TENON_PARAM_HOST | TENON_PARAM_SHAPE_ONLY | TENON_PARAM_ONE_ELEMENT | TENON_PARAM_OPTIONAL;
  for (int32_t i = 0; output->spec.in_place && i < op->schema.argument_count; i++) {
    const tenon_param *spec = &op->arguments[i].spec;
    if (strcmp(spec->name, output->spec.in_place) == 0 && spec->kind == TENON_KIND_TENSOR &&
        !(spec->flags & not_on_device)) {
      output->in_place = i;
    }
  }
  if (output->in_place < 0 && (output->spec.in_place || output->spec.flags)) {
    return tn_invalid("in_place of %s must name a required tensor argument that is on the device",
                      output->spec.name);
  }
  return TENON_OK;
}

static tenon_status read_schema(tn_arena *arena, tenon_op *op) {
  tenon_schema *schema = &op->schema;
  TN_TRY(keep(arena, &schema->doc));
  TN_TRY(keep(arena, &schema->dtypes));
  tn_text unknown = {""};
  op->dtypes = schema->dtypes ? tn_dtype_mask(schema->dtypes, &unknown) : ~0U;
  if (!op->dtypes) {
    return tn_fail(TENON_UNSUPPORTED, "none of its dtypes (%s) is known", unknown.chars);
  }
  TN_TRY(read_params(arena, &schema->arguments, schema->argument_count, false, &op->arguments));
  TN_TRY(read_params(arena, &schema->outputs, schema->output_count, true, &op->outputs));
  for (int32_t i = 0; i < schema->output_count; i++) {
    TN_TRY(link_output(op, &op->outputs[i]));
  }
  TN_TRY(link_arguments(op));
  for (int32_t i = 0; op->is_elementwise && i < schema->output_count; i++) {
    if (op->outputs[i].spec.kind != TENON_KIND_TENSOR) {
      return tn_invalid("it is elementwise, so %s must be a tensor", op->outputs[i].spec.name);
    }
  }
  return TENON_OK;
}

tenon_status tn_op_create(tenon_runtime *runtime, const tenon_op_definition *definition,
                          tenon_op **out_op) {
  tenon_op_definition given;
  tn_struct_read(&given, sizeof given, definition);
  if (!given.schema || !given.infer) {
    return tn_invalid("an op's definition lacks its schema or infer; both are required");
  }
  tn_arena *arena = &runtime->config.arena;
  tenon_op *op = tn_arena_zeroed(arena, sizeof *op);
  if (!op) {
    return tn_no_memory();
  }
  op->runtime = runtime;
  op->infer = given.infer;
  op->user_data = given.user_data;
  tn_struct_read(&op->schema, sizeof op->schema, given.schema);
  op->schema.struct_size = sizeof op->schema;
  TN_TRY(check_name(op->schema.name));
  TN_TRY(keep(arena, &op->schema.name));
  op->bare_name = op->schema.name;
  const tenon_status status = read_schema(arena, op);
  if (status != TENON_OK) {
    return tn_fail(status, "the op %s: %s", op->schema.name, tenon_last_error());
  }
  *out_op = op;
  return TENON_OK;
}
