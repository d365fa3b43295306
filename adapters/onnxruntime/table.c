#include "table.h"

static const translation *const tables[] = {attention_rows, elementwise_rows, index_rows,
                                            layout_rows,    network_rows,     reduce_rows,
                                            window_rows};

static const char *after_word(const char *text) {
  text += strcspn(text, " ");
  return text + strspn(text, " ");
}

static bool is_choice(const char *choices, const char *text) {
  for (size_t length;; choices += length + 1) {
    length = strcspn(choices, "| ");
    if (length == strlen(text) && strncmp(choices, text, length) == 0) {
      return true;
    }
    if (choices[length] != '|') {
      return false;
    }
  }
}

static const char *check_attributes(graph *g, const node *n, const char *rule) {
  for (; rule && *rule; rule = after_word(rule)) {
    const int length = (int)strcspn(rule, "=");
    const char *choices = rule + length + 1;
    const attribute *a = attribute_find(n, arena_print(&g->memory, "%.*s", length, rule));
    for (int64_t i = 0; a && i < (a->text ? 1 : a->ints.count); i++) {
      const char *text =
          a->text ? a->text : arena_print(&g->memory, "%lld", (long long)a->ints.items[i]);
      if (!is_choice(choices, text)) {
        return arena_print(&g->memory, "%s is %s, but the provider takes only %.*s", a->name, text,
                           (int)strcspn(choices, " "), choices);
      }
    }
  }
  return NULL;
}

static const char *check_op(graph *g, tenon_device *device, const tenon_op *op, tenon_dtype dtype) {
  return tenon_device_runs(op, device, dtype)
             ? NULL
             : arena_print(&g->memory, "the device lacks %s for %s", tenon_op_schema(op)->name,
                           tenon_dtype_name(dtype));
}

static const char *check_needs(graph *g, const node *n, const translation *row,
                               tenon_device *device) {
  const char *reason = NULL;
  for (const char *need = row->needs; !reason && *need; need = after_word(need)) {
    const size_t length = strcspn(need, ": ");
    const int letter = need[length] == ':' ? need[length + 1] : '0';
    tenon_dtype dtype = letter == 'b' ? TENON_BOOL : TENON_INT64;
    if (letter != 'b' && letter != 'l') {
      const value *v = letter == 'o' ? n->outputs[0] : input_of(n, (size_t)(letter - '0'));
      dtype = !v ? 0 : (row->flags & WIDENS) && is_half(v->dtype) ? TENON_FLOAT32 : v->dtype;
    }
    reason = dtype ? check_op(g, device, target_op(g->on, need, length), dtype) : NULL;
  }
  if (!reason && (row->flags & WIDENS) && is_half(n->inputs[0]->dtype)) {
    reason = check_op(g, device, g->on->ops[OP_cast], n->inputs[0]->dtype);
  }
  return reason;
}

static const char *check_values(graph *g, value *const *values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (values[i] && !values[i]->dtype) {
      return arena_print(&g->memory,
                         "'%s' is not a tensor of a dtype and rank that the provider takes",
                         values[i]->name);
    }
  }
  return NULL;
}

static bool reads_only_shapes(const node *n) {
  bool any = false;
  for (size_t i = 0; i < n->input_count; i++) {
    const value *v = n->inputs[i];
    if (v && !v->is_shape && !v->constant.host) {
      return false;
    }
    any |= v && v->is_shape;
  }
  return any;
}

/* Sets `out_suits` if nothing but the device stands in the way. */
static const char *check_row(graph *g, node *n, const translation *row, bool *out_suits) {
  if (n->version < row->since || n->version > NEWEST_OPSET) {
    return arena_print(&g->memory, "its version is %d, but the provider knows those from %d to %d",
                       n->version, row->since, NEWEST_OPSET);
  }
  if (!input_of(n, 0) || !output_of(n, 0)) {
    return "its first input or output is absent";
  }
  const char *reason = check_values(g, n->inputs, n->input_count);
  reason = reason ? reason : check_values(g, n->outputs, n->output_count);
  reason = reason ? reason : check_attributes(g, n, row->only);
  reason = reason || !row->objection ? reason : row->objection(n);
  if (reason) {
    return reason;
  }
  if (row->flags & (is_float(n->inputs[0]->dtype) ? INTEGERS : FLOATS)) {
    return arena_print(&g->memory, "the provider has no translation of it for %s",
                       tenon_dtype_name(n->inputs[0]->dtype));
  }
  n->on_host = (row->flags & MEASURES) || ((row->flags & SHAPES) && reads_only_shapes(n) &&
                                           !check_needs(g, n, row, g->on->cpu));
  *out_suits = true;
  return n->on_host ? NULL : check_needs(g, n, row, g->on->device);
}

const char *translate(graph *g, node *n) {
  const char *reason = "the provider has no translation for it";
  bool suits = false;
  for (size_t i = 0; i < COUNT(tables); i++) {
    for (const translation *row = tables[i]; !suits && row->type; row++) {
      if (strcmp(row->type, n->type) != 0 || (reason = check_row(g, n, row, &suits))) {
        continue;
      }
      n->row = row;
      n->op = *row->needs ? target_op(g->on, row->needs, strcspn(row->needs, ": ")) : NULL;
      for (size_t k = 0; n->on_host && k < n->output_count; k++) {
        if (n->outputs[k]) {
          n->outputs[k]->is_shape = true;
        }
      }
      return NULL;
    }
  }
  return reason;
}
